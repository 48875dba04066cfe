"""A disk that stalls, no descriptors, too little memory, and clients that vanish."""

import contextlib
import os
import pathlib
import resource
import socket
import struct
import time

import pytest

from support import ResponseError, encode, raises_like, wait_until
from support.bystander import Bystander
from support.data_files import wait_for_background
from support.datasets import contents
from support.faults import FILE_WRITES, HOLD, LOG_WRITES, SYNCS, Disk
from support.length import by_length
from support.process import memory_bytes, open_files

pytestmark = pytest.mark.ondol_only

MB = 1 << 20
LIMIT = 64 * MB
RESIDENT_MAX = LIMIT + 38 * MB  # With the least margin.


def errors_among(replies):
    return {str(reply).split()[0] for reply in replies if isinstance(reply, ResponseError)}


def test_a_stalled_sync_holds_up_no_reply(new_server):
    server = new_server(start=False, threads=1)
    disk = Disk(server)
    client = server.start().connect()
    with Bystander(server) as bystander:
        disk.plan(HOLD, SYNCS)
        for command in [("WAITAOF", 1, 0, 10), ("BGREWRITEAOF",), ("BGSAVE",), ("INFO",),
                        ("EVAL", "return redis.call('INCR', 'n')", 0), ("FLUSHALL",)]:
            client.call(*command)
            bystander.wait_for_answers()
        assert disk.calls_seen
        disk.heal()
    assert wait_for_background(client)["aof_rewrites"] == 1


def test_while_the_log_stalls_nobody_hears_of_a_write(new_server):
    server = new_server(start=False, threads=2)
    disk = Disk(server)
    writer, reader = server.start().connect(), server.connect()
    disk.plan(HOLD, LOG_WRITES)
    writer.send("SET", "key", 1)
    wait_until(lambda: disk.calls_seen)
    reader.send("GET", "key")
    assert not writer.has_input(0.05) and not reader.has_input()
    disk.heal()
    assert (writer.read(), reader.read()) == ("OK", b"1")


SET_ALL = "for n = 0, 3999 do redis.call('SET', n, '') end"


@pytest.mark.parametrize("commands", [
    [], [("EXISTS", *range(4000))], [("EVAL", SET_ALL, 0)],
    [("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-random")],
], ids=["expiry", "read of the expired", "script", "eviction"])
def test_a_stalled_snapshot_holds_up_no_reader(new_server, rng, commands):
    """Each of these changes more keys than the snapshot's buffer has room for."""
    server = new_server(start=False, threads=1, appendonly="no", save="")
    disk = Disk(server)
    client, value = server.start().connect(), rng.randbytes(5000)
    client.pipeline(("SET", n, value) for n in range(4000))
    disk.plan(HOLD, FILE_WRITES)
    expiring = [("PEXPIRE", n, 50) for n in range(4000) if not commands or "EXISTS" in commands[0]]
    with Bystander(server, ("GET", "missing")) as bystander:
        try:
            client.transaction([*expiring, ("BGSAVE",)])
            wait_until(lambda: disk.calls_seen)
            time.sleep(0.06)
            client.send_all(commands)
            bystander.wait_for_answers(30)
        finally:
            disk.heal()
    assert not errors_among(client.read_replies(commands))
    assert wait_for_background(client)["rdb_last_bgsave_status"] == "ok"
    if expiring:
        wait_until(lambda: client.dbsize() == 0)


def test_with_no_descriptor_left_those_connected_go_on_and_the_rest_is_refused(new_server):
    server = new_server(threads=2)
    client = server.connect()
    with Bystander(server):
        wait_until(lambda: client.info_fields("clients")["connected_clients"] == 2)
        before = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)
        in_use = sorted(map(int, os.listdir(f"/proc/{server.pid}/fd")))
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (in_use[-1] + 1, before[1]))
        for _ in range(in_use[-1] + 1 - len(in_use) + 1):  # Takes the gaps, and one that may close.
            with contextlib.suppress(ResponseError, ConnectionError):
                server.connect().ping()
        for latecomer in [server.connect() for _ in range(200)]:
            assert latecomer.read_until_closed() == b"-ERR max number of clients reached\r\n"
        with raises_like("Too many open files"):
            client.save()
        client.bgrewriteaof()
        assert wait_for_background(client)["aof_last_bgrewrite_status"] == "err"
        assert client.pipeline([["SET", "key", 1], ["WAITAOF", 1, 0, 0]]) == ["OK", [1, 0]]
        assert client.info_fields()["used_memory_rss"] > 0

        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, before)
        assert server.connect().save() == "OK"
    server.kill()
    assert server.start().connect().get("key") == b"1"


@pytest.fixture
def start_measured(new_server):
    if new_server(threads=1).connect().info_fields("memory")["mem_allocator"] == "sanitizer":
        pytest.skip("a sanitizer's memory is not the program's")
    return lambda **settings: new_server(save="", auto_aof_rewrite_percentage=0, **settings)


def far_writes(count, size):
    return [("SETRANGE", n, size, "x") for n in range(count)]


GREEDY = {
    "pipeline of unions": [("SADD", 0, *[f"{n}:{'x' * 4000}" for n in range(400)]),
                           *[("SUNIONSTORE", n, 0) for n in range(1, 96)]],
    "far offset": far_writes(1, 200 * MB),
    "copy": [*far_writes(1, 52 * MB), ("COPY", 0, 1)],
    "reply": [*far_writes(1, 52 * MB), ("GET", 0)],
    "sparse bitmap": [("SETBIT", 0, 1600 * MB, 1), ("APPEND", 0, "x"), ("INCR", 0), ("GET", 0)],
}


@pytest.mark.parametrize("commands", GREEDY.values(), ids=GREEDY)
def test_short_commands_that_build_much_stay_within_the_margin(start_measured, commands):
    server = start_measured(maxmemory=LIMIT)
    assert errors_among(server.connect().pipeline(commands)) == {"OOM"}
    assert memory_bytes(server.pid, "VmHWM") <= RESIDENT_MAX


def test_a_request_whose_copies_would_pass_the_margin_is_refused(start_measured):
    server = start_measured(maxmemory=LIMIT)
    client = server.connect()
    with raises_like("^OOM"):
        client.set("k", bytes(28 * MB))
    assert client.set("k", bytes(8 * MB)) == "OK"
    assert memory_bytes(server.pid, "VmHWM") <= RESIDENT_MAX


@pytest.mark.long
@pytest.mark.parametrize("cap", by_length(["as"], ["as", "data"]))
def test_under_a_cap_on_the_process_writes_are_refused_before_it_dies(start_measured, cap):
    server = start_measured(wrapper=["prlimit", f"--{cap}={400 * MB}"], appendonly="no")
    clients = [server.connect() for _ in range(4)]
    with Bystander(server, ("PING",)):
        with raises_like("^OOM"):
            clients[0].eval("for n = 1, 1e9 do redis.call('SETRANGE', n, 5e5, 'x') end", 0)
        clients[0].flushall("SYNC")
        assert errors_among(clients[0].transaction(far_writes(200, 2 * MB))) == {"OOM"}
        for client in clients:
            client.flushall("SYNC")
            assert errors_among(client.pipeline(far_writes(2000, MB // 2))) == {"OOM"}


def vanish(client):
    """Ends the connection with a reset, as when its process is killed with replies unread."""
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def requests(*commands):
    return b"".join(encode(*command) for command in commands)


# None of these changes the data, wherever it is cut short.
LAST_WORDS = [
    requests(("SET", "string", "x" * 100_000))[:-1],
    requests(("WATCH", "string"), ("MULTI",), ("DEL", "set"), ("SET", "string", 2), ("EXEC",))[:-1],
    requests(("BLMOVE", "jobs", "taken", "LEFT", "LEFT", 0), ("DEL", "set")),
    requests(("XREAD", "BLOCK", 0, "STREAMS", "stream", "$")),
    requests(("GETLEASE", "missing", 5), ("GETLEASE", "missing", 5, "BLOCK", 0)),
    requests(("HELLO", 3), ("CLIENT", "TRACKING", "ON", "BCAST"), ("PSUBSCRIBE", "*")),
    requests(*[("SMEMBERS", "set"), ("SORT", "set", "ALPHA"), ("KEYS", "*")] * 2),
    requests(*[("GET", "string")] * 20),
    requests(("EVAL", "for i = 1, 1e4 do end return redis.call('SCARD', 'set')", 0)),
    requests(("SAVE",)), requests(("WAIT", 5, 0)), requests(("WAITAOF", 1, 5, 0)),
    requests(("MONITOR",)), requests(("PSYNC", "?", -1)),
]


@pytest.mark.long
def test_clients_that_vanish_at_any_point_leave_nothing_behind(new_server, rng):
    server = new_server()
    client = server.connect()
    client.pipeline([("SADD", "set", *[f"m{n}" for n in range(12_000)]),
                     ("SET", "string", "x" * MB)])
    before = contents(server)
    with Bystander(server, ("INCR", "n")):
        for number in range(by_length(10, 1000) * len(LAST_WORDS)):
            words, visitor = LAST_WORDS[number % len(LAST_WORDS)], server.connect()
            visitor.send_raw(words[:rng.choice([None, None, rng.randrange(len(words))])])
            visitor.has_input(rng.choice([0, 0.002]))
            rng.choice([vanish, type(visitor).close])(visitor)

    def what_is_held():
        fields = client.info_fields()
        return [fields[name] for name in (
            "blocked_clients", "tracking_clients", "pubsub_patterns", "total_watched_keys",
            "total_blocking_keys", "connected_slaves")] + [fields["connected_clients"] - 2]

    wait_until(lambda: not any(what_is_held()), "the visitors' traces to go")
    wait_until(lambda: sum(name.startswith("socket:") for name in open_files(server.pid)) <= 4)
    assert client.pipeline([("RPUSH", "jobs", 1), ("DEL", "jobs", "n")]) == [1, 2]
    assert contents(server) == before


def test_the_allocator_keeps_its_purging_thread_under_a_limit_on_addresses(start_measured):
    server = start_measured(threads=1, wrapper=["prlimit", f"--as={8192 * MB}"])
    tasks = pathlib.Path(f"/proc/{server.pid}/task")
    wait_until(lambda: "jemalloc_bg_thd\n" in [name.read_text() for name in tasks.glob("*/comm")])
