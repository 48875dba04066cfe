"""Each limit that the manual states: just under it works, and far over it is refused.

The server has one worker, which a bystander shares. The quick form lowers the limits that are
settings, and leaves out what is slow to reach.
"""

import contextlib
import json

import pytest

from support import ResponseError, encode, raises_like
from support.bystander import Bystander
from support.length import by_length

pytestmark = [pytest.mark.ondol_only, pytest.mark.long]

MB = 1 << 20
BULK = by_length(1, 512) * MB
INPUT = by_length(2, 1024) * MB
LUA = by_length(16, 1024) * MB
UNSENT = by_length(1, 32) * MB
TRACKED = by_length(1000, 1_000_000)
LCS_SIDE = int((BULK // 4) ** 0.5) - 1
LOWERED = {"proto_max_bulk_len": BULK, "client_query_buffer_limit": INPUT,
           "script_memory_limit": LUA, "tracking_table_max_keys": TRACKED,
           "client_output_buffer_limit": ["pubsub", UNSENT, 0, 0]}


@pytest.fixture
def server(new_server):
    # The bystander waits for a slow script, where it would otherwise get BUSY.
    server = new_server(threads=1, save="", appendonly="no", busy_reply_threshold=0,
                        **by_length(LOWERED, {}))
    with Bystander(server):
        yield server


def nested(depth):
    return "[" * depth + "]" * depth


def lua(script):
    return lambda n: [("EVAL", script, 0, n)]


def at_path(path, document="[1]"):
    return lambda n: [("JSON.SET", "doc", "$", document), ("JSON.TYPE", "doc", path(n))]


# Commands for a size, a size just under the limit, one far over it, and the error for that.
REFUSALS = {
    "SETRANGE": (lambda n: [("SETRANGE", "k", n - 1, "x")], BULK, 2**60, "maximum allowed size"),
    "SETBIT": (lambda n: [("SETBIT", "k", n - 1, 1)], 8 * BULK, 2**60, "out of range"),
    "BITFIELD": (lambda n: [("BITFIELD", "k", "SET", "u8", n - 8, 1)], 8 * BULK, 2**60,
                 "out of range"),
    "LCS": (lambda n: [("MSET", "a", "x" * n, "b", "y" * n), ("LCS", "a", "b")],
            LCS_SIDE, 1000 * LCS_SIDE, "exceeds proto-max-bulk-len"),
    "size of picks": (lambda n: [("SADD", "k", "x" * (BULK // 128)), ("SRANDMEMBER", "k", -n)],
                      127, 10**7, "longer than proto-max-bulk-len"),
    "databases": (lambda n: [("SELECT", n - 1)], 16, 2**30, "out of range"),
    "Bloom filter": (lambda n: [("DEL", "k"), ("BF.RESERVE", "k", f"1e-{n}", by_length(9, 2**27))],
                     by_length(300, 12), by_length(400, 300), "ERR"),
    "idempotent IDs": (lambda n: [("XADD", "k", "*", 1, 1), ("XCFGSET", "k", "IDMP-MAXSIZE", n)],
                       10_000, 10**9, "IDMP-MAXSIZE"),
    "JSON nesting": (lambda n: [("JSON.SET", "doc", "$", nested(n))], 128, 500_000, "recursion"),
    "path patterns": (at_path(lambda n: "$" + "[?(@ =~ 'a')]" * n), 256, 50_000, "position"),
    "path nesting": (at_path(lambda n: "$[?" + "(" * n + "@" + ")" * n + "]"), 31, 400_000,
                     "position"),
    "path work": (at_path(lambda n: "$" + "..*" * n + ".a", nested(100)), 3, 50, "more work"),
    "path matches": (at_path(lambda n: "$" + "[0,0,0,0,0,0,0,0,0]" * n, nested(30)),
                     by_length(4, 6), 25, "more work"),
    "pattern work": (lambda n: at_path(lambda _: "$[?(@ =~ '^(a|aa)*$')]",
                                       json.dumps(["a" * n + "b"]))(n), 20, 100_000, "more work"),
    "Lua memory": (lua("local t, s = {}, ('x'):rep(2^20) "
                       "for i = 1, ARGV[1] do t[i] = s .. i end"),
                   LUA // MB * 9 // 10 - 4, 10**6, "not enough memory"),
    "Lua reply nesting": (lua("local t = {} for i = 2, ARGV[1] do t = {t} end return t"),
                          1000, 100_000, "stack limit|nest"),
    "cmsgpack nesting": (lua("cmsgpack.unpack(('\\145'):rep(ARGV[1] - 1) .. '\\144')"),
                         1000, 10**6, "nest|deep"),
    "cjson nesting": (lua("cjson.decode(('['):rep(ARGV[1]) .. (']'):rep(ARGV[1]))"),
                      1000, 10**6, "nested"),
    "Lua pattern": (lua("('a'):rep(ARGV[1]):find(('a?'):rep(ARGV[1]))"), 2000, 10**6, "complex"),
    "library loading": (lambda n: [(
        "FUNCTION", "LOAD", "REPLACE",
        f"#!lua name=l\nfor i = 1, {n} do end redis.register_function('f', function() end)")],
        1000, 10**15, "timeout"),
}
FULL_FORM_ONLY = {
    "path size": (at_path(lambda n: "$." + "a" * (n - 2)), MB, 100 * MB, "long"),
    "SRANDMEMBER": (lambda n: [("SADD", "k", 1), ("SRANDMEMBER", "k", -n)], 10**7, 2**60, "range"),
    "HRANDFIELD": (lambda n: [("HSET", "k", 1, 1), ("HRANDFIELD", "k", -n)], 10**7, 2**60, "range"),
    "ZRANDMEMBER": (lambda n: [("ZADD", "k", 1, 1), ("ZRANDMEMBER", "k", -n)], 10**7, 2**60,
                    "range"),
    "JSON reply": (lambda n: [("JSON.SET", "doc", "$", json.dumps(["x" * MB])),
                              ("JSON.GET", "doc", "$[" + ",".join("0" * n) + "]")],
                   256, 100_000, "large"),
    "JSON copies": (lambda n: [("JSON.SET", "doc", "$", json.dumps([0] * n)),
                               ("JSON.SET", "doc", "$[*]", json.dumps("x" * MB))],
                    255, 100_000, "ERR"),
}
CASES = REFUSALS | by_length({}, FULL_FORM_ONLY)


def errors_of(client, commands):
    """Its replies may be too deep or too many to parse, so they are only skimmed."""
    client.send_all([*commands, ("ECHO", "the end")])
    head, tail = b"", b""
    while not tail.endswith(b"\r\nthe end\r\n"):
        received = client.socket.recv(MB)
        assert received, "the server closed the connection"
        head, tail = (head + received[:MB - len(head)]), (tail + received)[-20:]
    return [line.decode() for line in head.split(b"\r\n") if line.startswith(b"-")]


@pytest.mark.parametrize("commands, under, over, error", CASES.values(), ids=CASES)
def test_a_command_past_a_limit_gets_an_error(server, commands, under, over, error):
    client = server.connect()
    assert errors_of(client, commands(under)) == []
    with raises_like(error):
        raise ResponseError(*errors_of(client, commands(over)))


def send_until_closed(client, data, times):
    """Returns what the server said before it hung up."""
    with contextlib.suppress(ConnectionError):
        for _ in range(times):
            client.send_raw(data)
    return client.read_until_closed()


def test_the_size_of_an_argument(server):
    client = server.connect()
    assert client.set("k", bytes(BULK)) == "OK"
    request = b"*2\r\n$4\r\nECHO\r\n$%d\r\n" % (1000 * BULK)
    assert b"invalid bulk length" in send_until_closed(client, request, 1)


def test_the_number_of_arguments(server):
    client, count = server.connect(), by_length(100_000, 10_000_000)
    client.send_raw(b"*%d\r\n$6\r\nEXISTS\r\n" % (count + 1) + b"$1\r\nk\r\n" * count)
    assert client.read() == 0
    assert b"invalid multibulk length" in send_until_closed(client, b"*%d\r\n" % 2**40, 1)


def test_the_length_of_an_inline_request(server):
    client = server.connect()
    client.send_raw(b"ECHO " + b"x" * 65_000 + b"\r\n")
    assert len(client.read()) == 65_000
    assert b"too big inline request" in send_until_closed(client, b"x" * MB, 1000)


@pytest.mark.parametrize("under, over", [
    (["AUTH", "x" * 16_384], b"*2\r\n$4\r\nAUTH\r\n$500000000\r\n"),
    (["AUTH", *"x" * 9], b"*500000000\r\n"),
], ids=["size", "count"])
def test_what_may_be_sent_before_logging_in(server, under, over):
    server.connect().config("SET", "requirepass", "secret")
    guest = server.connect()
    with raises_like("^(WRONGPASS|ERR syntax)"):
        guest.call(*under)
    assert b"Protocol error: unauthenticated" in send_until_closed(guest, over, 1)


def test_the_input_that_may_wait(server):
    client, pusher = server.connect(), server.connect()
    request, count = encode("EXISTS", "k" * (MB // 8)), INPUT // (MB // 8) - 1
    client.send("BLPOP", "jobs", 0)
    for _ in range(count):
        client.send_raw(request)
    pusher.rpush("jobs", 1)
    assert [client.read() for _ in range(count + 1)] == [[b"jobs", b"1"]] + [0] * count
    client.send("BLPOP", "jobs", 0)
    assert send_until_closed(client, request, 100 * count) == b""


def test_the_messages_that_may_wait(server):
    listener, publisher = server.connect(), server.connect()
    listener.subscribe("news")
    message, count = b"x" * (UNSENT // 64), 63
    assert publisher.pipeline([("PUBLISH", "news", message)] * count) == [1] * count
    assert all(listener.read_push()[2] == message for _ in range(count))
    assert any(publisher.publish("news", message) == 0 for _ in range(100 * count))


def test_the_keys_that_are_tracked(server):
    reader, observer = server.connect(3), server.connect()
    reader.client("TRACKING", "ON")
    for start in range(0, 3 * TRACKED, 1000):
        reader.mget(*range(start, start + 1000))
        assert bool(reader.pushes) <= (start >= TRACKED)
        reader.pushes.clear()
    assert observer.info_fields("stats")["tracking_total_keys"] <= TRACKED


def test_the_scripts_and_error_codes_that_are_remembered(server):
    client = server.connect()
    for count, kept in [(120, (120, 120)), (by_length(2000, 100_000), (500, 128))]:
        client.pipeline(("EVAL", f"return {{err = 'E{n} no'}}", 0) for n in range(count))
        assert kept == (client.info_fields("memory")["number_of_cached_scripts"],
                        len(client.info_fields("errorstats")))
