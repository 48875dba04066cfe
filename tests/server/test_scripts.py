"""EVAL and its kin: arguments, replies, errors, flags and the cache."""

import hashlib

import pytest

from support import BigNumber, ResponseError, raises, raises_like, wait_until


def sha1(script):
    return hashlib.sha1(script.encode()).hexdigest()


def fails_with(client, script, text, line=1):
    with raises(f"{text} script: {sha1(script)}, on @user_script:{line}."):
        client.eval(script, 0)


def test_keys_and_arguments_arrive_as_bytes(client):
    assert client.eval("return {KEYS, ARGV}", 1, b"k\0", b"\xff\r\n", 7) == [
        [b"k\0"], [b"\xff\r\n", b"7"]]
    assert client.eval("KEYS.left = 1 return #KEYS + #ARGV", 0) == 0
    assert client.eval("return KEYS.left", 0) is None


@pytest.mark.parametrize("count, error", [
    (-1, "ERR Number of keys can't be negative"),
    (2, "ERR Number of keys can't be greater than number of args"),
    ("one", "ERR value is not an integer or out of range"),
])
def test_a_wrong_count_of_keys_is_refused(client, count, error):
    with raises(error):
        client.eval("return 1", count, "key")


def test_undeclared_keys_just_work(client):
    client.eval("for i = 1, 500 do redis.call('SET', 'made:' .. i, i) end", 0)
    assert client.dbsize() == 500
    assert client.eval("return #redis.call('KEYS', 'made:1*')", 0) == 111


def test_declared_keys_are_seen_as_they_change(client):
    script = """
        local seen = {}
        for i = 1, 40 do
            redis.call('SET', KEYS[1] .. i, i)
            seen[i] = redis.call('INCR', KEYS[1 + i % 2])
            if i % 7 == 0 then redis.call('DEL', KEYS[2]) end
        end
        return seen[40]"""
    assert client.pipeline([("EVAL", script, 2, "a", "b")] * 3) == [20, 40, 60]


@pytest.mark.parametrize("lua, reply", [
    ("3.9", 3), ("-3.9", -3), ("2^53", 2**53), ("true", 1), ("false", None), ("nil", None),
    ("type", None), ("{1, 'a', {2}, nil, 3}", [1, b"a", [2]]), ("{a = 1}", []),
    ("{ok = 'two\\r\\nlines'}", "two  lines"), ("redis.status_reply('FINE')", "FINE"),
    ("setmetatable({}, {__index = function() return 1 end})", []),
])
def test_values_become_replies(client, lua, reply):
    assert client.eval(f"return {lua}", 0) == reply


def test_resp3_types_become_replies(client):
    assert float(client.eval("return {double = 1.5}", 0)) == 1.5
    assert client.eval("return {map = {a = 1}}", 0) == client.by_protocol([b"a", 1], {b"a": 1})
    assert list(client.eval("return {set = {a = true}}", 0)) == [b"a"]
    assert client.eval("return {big_number = '123'}", 0) == client.by_protocol(
        b"123", BigNumber(123))
    assert client.eval("return {verbatim_string = {format = 'txt', string = 'hi'}}", 0) == b"hi"
    assert client.eval("redis.setresp(3) return false", 0) == client.by_protocol(0, False)


def test_replies_become_values_in_the_scripts_own_protocol(client):
    client.hset("h", "f", "v")
    client.zadd("z", 1.5, "m")
    client.sadd("s", "m")
    assert client.eval("""return {redis.call('HGETALL', 'h')[2], redis.call('ZSCORE', 'z', 'm'),
        tostring(redis.call('GET', 'none')), redis.call('PING').ok}""", 0) == [
        b"v", b"1.5", b"false", b"PONG"]
    assert client.eval("""redis.setresp(3) return {redis.call('HGETALL', 'h').map.f,
        redis.call('ZSCORE', 'z', 'm').double * 2, tostring(redis.call('GET', 'none')),
        tostring(redis.call('SMEMBERS', 's').set.m), redis.call('INFO').verbatim_string.format}
        """, 0) == [b"v", 3, b"nil", b"true", b"txt"]


@pytest.mark.parametrize("lua, text", [
    ("2^53 - 1", b"9007199254740991"), ("-2^53", b"-9007199254740992"),
    ("1e15", b"1000000000000000"), ("0.1", b"0.1"), ("1/0", b"inf"),
])
def test_numbers_reach_commands_exactly(client, lua, text):
    assert client.eval(f"return redis.call('ECHO', {lua})", 0) == text


@pytest.mark.parametrize("script, text", [
    ("error('boom')", "ERR user_script:1: boom"),
    ("error({err = 'MINE boom'})", "MINE boom"),
    ("error({})", "ERR unknown error"),
    ("error()", "ERR nil"),
    ("redis.call()", "ERR Please specify at least one argument for this redis lib call"),
    ("redis.call('NOPE')", "ERR Unknown Redis command called from script"),
    ("redis.call('GET')", "ERR Wrong number of args calling Redis command from script"),
    ("redis.call('GET', {})", "ERR Lua redis lib command arguments must be strings or integers"),
    ("redis.call('MULTI')", "ERR This Redis command is not allowed from script"),
    ("redis.call('EVAL', '', 0)", "ERR This Redis command is not allowed from script"),
    ("redis.call('INCRBY', 'a', 'x')", "ERR value is not an integer or out of range"),
    ("redis.setresp(4)", "ERR RESP version must be 2 or 3."),
    ("redis.log(9, 'a')", "ERR Invalid log level."),
    ("redis.acl_check_cmd('nope')", "ERR Invalid command passed to redis.acl_check_cmd()"),
])
def test_an_error_says_where_it_happened(client, script, text):
    fails_with(client, script, text)


def test_errors_can_be_caught_and_returned(client):
    bad = "'INCRBY', 'a', 'x'"
    text = "ERR value is not an integer or out of range"
    assert client.eval(f"return redis.pcall({bad}).err", 0) == text.encode()
    assert client.eval(f"return select(2, pcall(redis.call, {bad}))", 0) == text.encode()
    for script, error in [(f"return redis.pcall({bad})", text),
                          ("return redis.error_reply('alone')", "ERR alone"),
                          ("return redis.error_reply('\\r\\nalone\\n')", "ERR alone"),
                          ("return redis.error_reply('MINE \\na b')", "MINE a b"),
                          ("return redis.error_reply('-MINE a\\r\\nb')", "MINE a  b")]:
        with raises(error):
            client.eval(script, 0)
    assert isinstance(client.eval("return {1, {err = 'E inside'}}", 0)[1], ResponseError)
    with raises_like(r"^ERR Error compiling script \(new function\): user_script:1: "):
        client.eval("return +", 0)


def test_a_passed_on_error_is_counted_once(client):
    before = client.info_fields("stats")["total_error_replies"]
    client.pipeline([("EVAL", f"return redis.{how}('INCRBY', 'a', 'x')", 0)
                     for how in ("call", "pcall")])
    assert client.info_fields("stats")["total_error_replies"] == before + 2


def test_select_lasts_only_for_the_script(client):
    client.eval("redis.call('SELECT', 3) redis.call('SET', 'k', 'there')", 0)
    assert client.get("k") is None
    client.select(3)
    assert client.get("k") == b"there"


def test_time_stands_still(client):
    script = """
        redis.call('SET', 'k', 'v', 'PX', 1)
        local start = os.clock()
        while os.clock() - start < 0.02 do end
        return redis.call('GET', 'k')"""
    assert client.eval(script, 0) == b"v"


def test_a_blocking_command_does_not_wait(client):
    assert client.eval("return redis.call('BLPOP', 'empty', 0)", 0) is None


def test_blocked_clients_are_served_after_the_whole_script(client, connect):
    waiter = connect()
    waiter.send("BLPOP", "jobs", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1, "the waiter")
    assert client.eval("""redis.call('RPUSH', 'jobs', 'first') redis.call('LPOP', 'jobs')
                          return redis.call('RPUSH', 'jobs', 'second')""", 0) == 1
    assert waiter.read() == [b"jobs", b"second"]


def test_scripts_run_in_transactions_and_disturb_watches(client, connect):
    script = "return redis.call('INCR', 'n')"
    assert client.transaction([("EVAL", script, 0), ("INCR", "n")] * 2) == [1, 2, 3, 4]
    client.watch("n")
    connect().eval(script, 0)
    assert client.transaction([("GET", "n")]) is None


@pytest.mark.parametrize("command", ["'SET', 'k', 1", "'PUBLISH', 'c', 1", "'PFCOUNT', 'k'"])
def test_read_only_scripts_cannot_write(client, command):
    script = f"return redis.call({command})"
    for request in [("EVAL_RO", script), ("EVALSHA_RO", sha1(script)),
                    ("EVAL", "#!lua flags=no-writes\n" + script)]:
        with raises_like("^ERR Write commands are not allowed from read-only scripts"):
            client.call(*request, 0)


def test_shebangs(client):
    assert client.eval_ro("#!lua flags=no-writes,allow-oom\r\nreturn 1", 0) == 1
    fails_with(client, "#!lua\nerror('x')", "ERR user_script:2: x", line=2)
    with raises("ERR Can not execute a script with write flag using *_ro command."):
        client.eval_ro("#!lua\nreturn 1", 0)
    for line, error in [("#!lua", "Invalid script shebang"),
                        ("#!js\n", "Unexpected engine in script shebang: #!js"),
                        ("#!lua a=1\n", "Unknown lua shebang option: a=1"),
                        ("#!lua flags=a\n", "Unexpected flag in script shebang: a")]:
        with raises(f"ERR {error}"):
            client.eval(line, 0)


@pytest.mark.ondol_only
def test_a_byte_order_mark_is_passed_over(client):
    assert client.eval("\ufeffreturn 1", 0) == client.eval("\ufeff#!lua\r\nreturn 1", 0) == 1


def test_the_cache(client):
    digest = client.script("LOAD", "return 'cached'")
    assert digest.decode() == sha1("return 'cached'")
    assert client.evalsha(digest.upper(), 0) == b"cached"
    assert client.script("EXISTS", digest, "0" * 40, "short") == [1, 0, 0]
    assert client.script("FLUSH", "ASYNC") == "OK"
    with raises("NOSCRIPT No matching script. Please use EVAL."):
        client.evalsha(digest, 0)


def test_only_recent_scripts_of_eval_are_kept(new_server):
    client = new_server().connect()
    client.script("LOAD", "return 'loaded'")
    for i in range(1000):
        client.pipeline([("EVAL", f"return {i}", 0), ("EVAL", "return 'often'", 0)])
    scripts = ["return 'loaded'", "return 'often'", "return 999", "return 0"]
    assert client.script("EXISTS", *map(sha1, scripts)) == [1, 1, 1, 0]
    info = client.info_fields()
    assert (info["number_of_cached_scripts"], info["evicted_scripts"]) == (501, 501)


def test_the_log_has_effects_and_not_scripts(new_server):
    server = new_server(appendonly="yes")
    client = server.connect()
    client.sadd("pool", *range(100))
    with raises_like("later"):
        client.eval("""redis.call('SET', 'drawn', redis.call('SPOP', 'pool'))
                       redis.call('SELECT', 1) redis.call('SET', 'k', 'v') error('later')""", 0)
    drawn = client.get("drawn")
    client.set("after", 1)
    server.kill()
    log = b"".join(path.read_bytes() for path in server.dir.rglob("*.incr.aof"))
    assert b"EVAL" not in log and (log.count(b"MULTI"), log.count(b"EXEC")) == (1, 1)
    client = server.start().connect()
    assert (client.mget("drawn", "after"), client.sismember("pool", drawn)) == ([drawn, b"1"], 0)
    client.select(1)
    assert client.get("k") == b"v"


def test_the_rest_of_the_interface(client):
    assert client.eval("return redis.sha1hex('abc')", 0).decode() == sha1("abc")
    assert client.eval("return {redis.REDIS_VERSION, redis.REDIS_VERSION_NUM}", 0) == [
        b"8.8.0", 0x080800]
    assert client.eval("""redis.set_repl(redis.REPL_ALL)
        return {redis.replicate_commands(), redis.acl_check_cmd('GET', 'k')}""", 0) == [1, 1]


@pytest.mark.ondol_only
def test_the_interface_is_also_named_server(server, client):
    client.eval("server.log(server.LOG_WARNING, 'from', server.call('ECHO', 'a\\nscript'), 7)", 0)
    wait_until(lambda: any("from a" in line and "script 7" in line
                           for line in server.log().splitlines()), "the line")
