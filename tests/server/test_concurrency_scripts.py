"""Scripts beside other clients: atomicity, BUSY, and the ways to end an endless script."""

import pytest

from support import ConnectionClosed, ResponseError, as_dict, raises, raises_like, wait_until
from support.threads import run_together

BUSY = "BUSY Redis is busy running a script. You can only call %s KILL or SHUTDOWN NOSAVE."
ENDLESS = "while true do end"

# It ends once there are ten clients: connecting is one of the few things that BUSY allows.
UNTIL_RELEASED = """
    while not redis.call('INFO', 'clients'):find('connected_clients:%d%d') do end """


@pytest.fixture(params=[1, 4], ids=["one worker", "four workers"])
def server(new_server, request):
    return new_server(threads=request.param, busy_reply_threshold=1, appendonly="yes")


def await_busy(client):
    wait_until(lambda: isinstance(client.pipeline([("PING",)])[0], ResponseError), "BUSY")


def release(server):
    for _ in range(10):
        server.connect()


@pytest.mark.parametrize("script", [
    ENDLESS,
    f"while true do pcall(function() {ENDLESS} end) end",
    f"while true do xpcall(function() {ENDLESS} end, function() {ENDLESS} end) end",
    f"while true do coroutine.resume(coroutine.create(function() {ENDLESS} end)) end",
    f"coroutine.resume(coroutine.create(function() {ENDLESS} end)) redis.call('SET', 'k', 1)",
    "while true do redis.pcall('GET', 'k') end",
    "return ('a'):rep(100):find(('a*'):rep(30) .. 'b')",
    "while true do pcall(string.gsub, ('('):rep(1e7), '%b()', '') end",
])
def test_an_endless_script_is_killed(server, script):
    runner = server.connect()
    runner.send_all([("ECHO", "before"), ("EVAL", script, 0), ("ECHO", "after")])
    others = [server.connect() for _ in range(5)]
    await_busy(others[0])
    for other in others:
        with raises(BUSY % "SCRIPT"):
            other.get("k" * 1000)
    with raises(BUSY % "SCRIPT"):
        others[0].function("KILL")
    others.pop().close()
    assert others[-1].script("KILL") == "OK"
    assert runner.read() == b"before"
    with raises_like("^ERR Script killed by user with SCRIPT KILL"):
        runner.read()
    assert runner.read() == b"after"
    assert runner.eval("for i = 1, 100 do end return redis.call('GET', 'k')", 0) is None
    with raises("NOTBUSY No scripts in execution right now."):
        runner.script("KILL")


def test_an_endless_function_is_described_and_killed(server):
    runner, other = server.connect(), server.connect()
    code = f"redis.register_function('spin', function() {ENDLESS} end)"
    runner.function("LOAD", "#!lua name=a\n" + code)
    runner.send("FCALL", "spin", 0, "argument")
    await_busy(other)
    with raises(BUSY % "FUNCTION"):
        other.script("KILL")
    running = as_dict(as_dict(other.function("STATS"))[b"running_script"])
    assert running[b"command"] == [b"FCALL", b"spin", b"0", b"argument"]
    assert other.function("KILL") == "OK"
    with raises_like("killed by user"):
        runner.read()


def test_a_script_that_has_written_ends_only_with_the_server(server):
    runner, other = server.connect(), server.connect()
    runner.send_all([("SET", "before", 1), ("EVAL", f"redis.call('SET', 'half', 1) {ENDLESS}", 0)])
    await_busy(other)
    with raises_like("^UNKILLABLE "):
        other.script("KILL")
    with raises(BUSY % "SCRIPT"):
        other.shutdown()
    with pytest.raises((ConnectionClosed, ConnectionResetError)):
        other.shutdown("NOSAVE")
    assert server.wait_for_exit() == 0
    assert server.start().connect().mget("before", "half") == [b"1", None]


def test_a_busy_script_stays_atomic(server):
    runner, other, waiter = server.connect(), server.connect(), server.connect()
    waiter.send("BLPOP", "jobs", 0)
    wait_until(lambda: other.info_fields("clients")["blocked_clients"] == 1, "the waiter")
    script = """
        for i = 1, 50 do redis.call('SET', 'brief' .. i, 'v', 'PX', 1) end
        redis.call('RPUSH', 'jobs', 'withdrawn')""" + UNTIL_RELEASED + """
        redis.call('LSET', 'jobs', 0, 'final')
        local kept = 0
        for i = 1, 50 do kept = kept + redis.call('PERSIST', 'brief' .. i) end
        return kept"""
    commands = [("MULTI",), ("INCR", "n"), ("EVAL", script, 0), ("INCR", "n"), ("EXEC",)]
    runner.send_all(commands)
    await_busy(other)
    for i in range(1, 21):
        assert other.watch(f"brief{i}") == "OK"
    assert not waiter.has_input()
    release(server)
    assert runner.read_replies(commands)[-1] == [1, 50, 2]
    assert waiter.read() == [b"jobs", b"final"]
    server.kill()
    client = server.start().connect()
    assert (client.dbsize(), client.get("n")) == (51, b"2")


def test_a_client_may_leave_while_its_script_is_busy(server):
    runner, other = server.connect(), server.connect()
    runner.send("EVAL", UNTIL_RELEASED + "redis.call('SET', 'done', 1)", 0)
    await_busy(other)
    runner.close()
    release(server)
    wait_until(lambda: other.pipeline([("GET", "done")]) == [b"1"], "the script's end")


def test_scripts_are_atomic_beside_commands_and_snapshots(new_server):
    server = new_server()
    move = "redis.call('DECRBY', 'a', ARGV[1]) redis.call('INCRBY', 'b', ARGV[1])"
    reader, saver = server.connect(), server.connect()
    reader.mset("a", 0, "b", 0)

    def mover():
        client = server.connect()
        return lambda: [client.pipeline([("EVAL", move, 0, i)] * 20) for i in range(50)]

    def check():
        assert sum(map(int, reader.mget("a", "b"))) == 0

    run_together([mover() for _ in range(3)], meanwhile=[check, saver.save])
    assert int(reader.get("b")) == 3 * 20 * sum(range(50))
