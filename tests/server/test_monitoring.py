"""MONITOR, SLOWLOG, LATENCY and HOTKEYS."""

import re

import pytest

from support import as_dict, raises, wait_until

BUSY_20_MS = """
local function now() local t = redis.call('time') return t[1] * 1e6 + t[2] end
local stop = now() + 20000 while now() < stop do end"""


def address_of(client):
    return "%s:%d" % client.socket.getsockname()


def shown(monitor, count):
    """The next lines, without their times."""
    return [re.fullmatch(r"\d+\.\d{6} (.*)", monitor.read())[1] for _ in range(count)]


def test_monitor_shows_commands_in_order(client, connect):
    monitor = connect()
    assert monitor.monitor() == "OK"
    client.pipeline([["SELECT", 2], ["CONFIG", "GET", "port"], ["NOSUCH"], ["GET"], ["MULTI"],
                     ["set", "k", b'"\\\r\n\0\xff'], ["EXEC"],
                     ["EVAL", "redis.call('del', 'k')", 0]])
    own = f"[2 {address_of(client)}] "
    assert shown(monitor, 6) == [
        own + '"SELECT" "2"', own + '"MULTI"', own + r'"set" "k" "\"\\\r\n\x00\xff"',
        own + '"EXEC"', own + '"EVAL" "redis.call(\'del\', \'k\')" "0"', '[2 lua] "del" "k"']
    assert b" flags=O " in client.client("LIST")


def test_monitor_shows_a_blocked_command_once(client, connect):
    monitor, waiter = connect(), connect()
    monitor.monitor()
    waiter.send("BLPOP", "queue", 0)
    assert shown(monitor, 1)[0].endswith('"BLPOP" "queue" "0"')
    client.pipeline([["RPUSH", "queue", 1], ["PING"]])
    assert [line.split()[2] for line in shown(monitor, 2)] == ['"RPUSH"', '"PING"']


def test_reset_ends_monitoring(client, server):
    monitor = server.connect()
    assert monitor.pipeline([["MONITOR"], ["RESET"]]) == ["OK", "RESET"]
    client.set("k", 1)
    assert monitor.get("k") == b"1"


@pytest.mark.ondol_only
def test_a_monitor_that_does_not_read_is_closed(new_server):
    server = new_server(**{"client-output-buffer-limit": "pubsub 1mb 0 0"})
    client, monitor = server.connect(), server.connect()
    monitor.monitor()
    wait_until(lambda: client.echo(b"x" * 500_000)
               and client.info_fields("stats")["client_output_buffer_limit_disconnections"] == 1)


@pytest.fixture
def logging_all(client):
    client.config("SET", "slowlog-log-slower-than", 0)
    client.slowlog("RESET")
    return client


def logged(client):
    """The arguments of each entry, the oldest first."""
    return [entry[3] for entry in reversed(client.slowlog("GET", -1))]


def test_passwords_show_nowhere(logging_all, server):
    monitor, guest = server.connect(), server.connect()
    monitor.monitor()
    for command in (["AUTH", "nobody", "hunter2"], ["HELLO", 2, "AUTH", "nobody", "hunter2"],
                    ["ACL", "SETUSER", "", "bad rule", ">hunter2"], ["ECHO", "end"]):
        guest.pipeline([command])
    lines = shown(monitor, 1)
    while '"ECHO"' not in lines[-1]:
        lines += shown(monitor, 1)
    for seen in (repr(lines), repr(logged(logging_all))):
        assert "(redacted)" in seen and "hunter2" not in seen


def test_slowlog_entries(logging_all):
    client = logging_all
    client.client("SETNAME", "app")
    now = int(client.time()[0])
    client.set("k", 1)
    (number, at, micros, command, address, name), older = client.slowlog("GET", 2)
    assert (number, command, name) == (older[0] + 1, [b"SET", b"k", b"1"], b"app")
    assert at >= now and micros >= 0 and address.decode() == address_of(client)
    assert client.slowlog("LEN") == 5
    with raises("ERR count should be greater than or equal to -1"):
        client.slowlog("GET", -2)


def test_with_a_threshold_of_zero_every_command_is_logged(logging_all):
    logging_all.config("SET", "slowlog-max-len", 1000)
    logging_all.pipeline([["GET", n] for n in range(3000)])
    assert logged(logging_all) == [[b"GET", b"%d" % n] for n in range(2000, 3000)]


def test_slowlog_shortens_long_commands(logging_all):
    logging_all.sadd("k", b"x" * 130, *range(40))
    command = logged(logging_all)[-1]
    assert command[2] == b"x" * 128 + b"... (2 more bytes)"
    assert command[30:] == [b"27", b"... (12 more arguments)"]


def test_slowlog_lists_a_transaction_by_its_commands(logging_all):
    logging_all.transaction([["INCR", "k"]])
    assert logged(logging_all)[1:] == [[b"MULTI"], [b"INCR", b"k"]]


def test_slowlog_catches_a_slow_command_in_a_pipeline(client):
    client.slowlog("RESET")
    client.pipeline([["GET", "k"], ["EVAL", BUSY_20_MS, 0], ["GET", "k"]])
    (micros,) = [entry[2] for entry in client.slowlog("GET", -1) if entry[3][0] == b"EVAL"]
    assert micros >= 20_000


@pytest.mark.parametrize("slow", [
    ["GET", "big"], ["SET", "k", b"x" * 30_000_000], ["SADD", "set", *range(0, 10**9, 10**4)],
], ids=lambda command: command[0])
def test_slowlog_catches_a_command_that_is_seldom_timed(server, slow):
    client = server.connect()
    client.config("SET", "slowlog-log-slower-than", 1000)
    client.set("big", b"x" * 30_000_000 if slow[0] == "GET" else 1)
    small = [slow[0], "small", 1][:len(slow)]
    client.pipeline([small] * 5000)
    client.slowlog("RESET")
    client.pipeline([["PING"], small, slow, small, ["PING"]])
    assert [word.encode() for word in slow[:2]] in [command[:2] for command in logged(client)]


def test_latency_monitor(client):
    client.latency("RESET")
    client.eval(BUSY_20_MS, 0)
    assert client.latency("LATEST") == []
    client.config("SET", "latency-monitor-threshold", 15)
    client.eval(BUSY_20_MS, 0)
    (latest,) = [event for event in client.latency("LATEST") if event[0] == b"command"]
    assert latest[3] >= 20
    assert client.latency("HISTORY", "command")[-1] == latest[1:3]
    assert client.latency("GRAPH", "command").startswith(b"command - high ")
    assert b" latency spikes" in client.latency("DOCTOR")
    assert client.latency("RESET", "command", "nosuch") == 1
    assert client.latency("HISTORY", "command") == []
    with raises("ERR No samples available for event 'command'"):
        client.latency("GRAPH", "command")


def test_latency_histogram_counts_every_call(client):
    client.config("RESETSTAT")
    client.pipeline([["GET", "k"]] * 5000)
    commands = as_dict(client.latency("HISTOGRAM", "GET", "config", "set", "nosuch"))
    assert sorted(commands) == [b"config|resetstat", b"get"]
    get = as_dict(commands[b"get"])
    counts = list(as_dict(get[b"histogram_usec"]).values())
    assert get[b"calls"] == counts[-1] == 5000 and counts == sorted(counts)


@pytest.fixture
def hotkeys(client):
    yield lambda: as_dict(client.hotkeys("GET")[0])
    client.pipeline([["HOTKEYS", "STOP"], ["HOTKEYS", "RESET"]])


def test_hotkeys_finds_the_hot_among_many(client, hotkeys):
    assert client.hotkeys("GET") is None
    client.hotkeys("START", "METRICS", 2, "CPU", "NET", "COUNT", 2)
    for start in range(0, 10_000, 100):
        client.pipeline([["MGET", *range(start, start + 100)], ["SET", "hot", b"x" * 1000],
                         ["SET", "warm", b"x" * 500]])
    client.eval_ro("return redis.call('get', 'hot')", 0)
    assert client.hotkeys("STOP") == "OK"
    result = hotkeys()
    assert result[b"tracking-active"] == 0
    assert result[b"by-net-bytes"][::2] == [b"hot", b"warm"]
    assert result[b"by-net-bytes"][3] == 100 * 536
    assert len(result[b"by-cpu-time-us"]) == 4
    client.get("hot")
    assert hotkeys() == result


def test_hotkeys_stops_after_its_duration(server):
    client = server.connect(3)
    client.hotkeys("START", "METRICS", 1, "NET", "DURATION", 1, "SAMPLE", 10)
    wait_until(lambda: client.hotkeys("GET")[0][b"tracking-active"] == 0)
    assert b"by-cpu-time-us" not in client.hotkeys("GET")[0]
    assert client.pipeline([["HOTKEYS", word] for word in ("STOP", "RESET", "GET")]) == [
        None, "OK", None]


@pytest.mark.parametrize("arguments, error", [
    ("COUNT 1", "METRICS parameter is required"),
    ("METRICS 0", "METRICS count must be > 0 and <= 2"),
    ("METRICS 2 CPU", "METRICS count does not match number of metric types provided"),
    ("METRICS 2 CPU cpu", "METRICS CPU defined more than once!"),
    ("METRICS 1 RAM", "METRICS no valid metrics passed. Supported: CPU|NET"),
    ("METRICS 1 CPU COUNT 65", "COUNT must be between 1 and 64"),
    ("METRICS 1 CPU SAMPLE 0", "SAMPLE ratio must be positive"),
    ("METRICS 1 CPU SLOTS 1 1", "SLOTS parameter cannot be used in non-cluster mode"),
])
def test_hotkeys_errors(server, arguments, error):
    with raises("ERR " + error):
        server.connect().hotkeys("START", *arguments.split())


def test_a_blocked_command_is_logged_once_it_has_ended(new_server):
    server = new_server()
    client, waiter = server.connect(), server.connect()
    client.config("SET", "slowlog-log-slower-than", 0)
    waiter.send("BLPOP", "k", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"])
    assert not [entry for entry in client.slowlog("GET", -1) if entry[3][0] == b"BLPOP"]
    client.lpush("k", "v")
    waiter.read()
    assert len([entry for entry in client.slowlog("GET", -1) if entry[3][0] == b"BLPOP"]) == 1


def test_a_blocked_command_that_fails_is_counted(new_server):
    server = new_server()
    client, waiters = server.connect(), [server.connect() for _ in range(4)]
    for waiter in waiters:
        client.config("RESETSTAT")
        client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
        waiter.send("XREADGROUP", "GROUP", "g", "c", "BLOCK", 0, "STREAMS", "s", ">")
        wait_until(lambda: client.info_fields("clients")["blocked_clients"])
        client.xgroup("DESTROY", "s", "g")
        assert b"failed_calls=1" in client.info("commandstats")


def test_percentiles_read_back_as_plain_numbers(new_server):
    client, name = new_server().connect(), b"latency-tracking-info-percentiles"
    client.config("SET", name, "0.0 50.0 99.90")
    assert as_dict(client.config("GET", name)) == {name: b"0 50 99.9"}
