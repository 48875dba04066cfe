"""The memory of the whole process: it stays near the limit, and goes back to the system."""

import pytest

from support import raises, wait_until
from support.datasets import contents, fill
from support.process import memory_bytes

pytestmark = pytest.mark.ondol_only

MB = 1 << 20
LIMIT = 256 * MB


@pytest.fixture
def start(new_server):
    def start_server(**settings):
        server = new_server(appendonly="no", save="", threads=2, **settings)
        client = server.connect()
        if client.info_fields("memory")["mem_allocator"] == "sanitizer":
            pytest.skip("a sanitizer's memory is not the program's")
        return server, client

    return start_server


def each_number(client, count, statement, value=""):
    """Runs a statement for each n, in scripts, which is many times quicker than sending it."""
    at_once = max(1, 1_000_000 // (len(value) + 200))
    for first in range(0, count, at_once):
        last = min(first + at_once, count) - 1
        client.eval(f"for n = {first}, {last} do {statement} end", 0, value)


@pytest.mark.parametrize("count, write, value", [
    (400_000, "redis.call('SET', n, ARGV[1])", "v" * 150),
    (100_000, "redis.call('SET', n, ARGV[1])", "v" * 700),
    (100_000, "redis.call('HSET', n, 'a', ARGV[1], 'b', ARGV[1])", "v" * 300),
], ids=["packed", "heap", "hashes"])
def test_deleting_scattered_keys_gives_their_memory_back(start, count, write, value):
    server, client = start()
    empty = memory_bytes(server.pid)
    each_number(client, count, write, value)
    full = memory_bytes(server.pid)
    each_number(client, count, "if n % 5 > 0 then redis.call('DEL', n) end")
    wait_until(lambda: memory_bytes(server.pid) - empty < 0.35 * (full - empty))
    client.flushall()
    wait_until(lambda: memory_bytes(server.pid) < empty + 8 * MB)


def test_a_large_hash_gives_back_the_memory_of_its_deleted_fields(start):
    server, client = start()
    empty = memory_bytes(server.pid)
    each_number(client, 100_000, "redis.call('HSET', 'hash', n, ARGV[1])", "v" * 700)
    full = memory_bytes(server.pid)
    each_number(client, 100_000, "if n % 5 > 0 then redis.call('HDEL', 'hash', n) end")
    wait_until(lambda: memory_bytes(server.pid) - empty < 0.35 * (full - empty))
    assert client.hmget("hash", *range(0, 100_000, 5)) == [b"v" * 700] * 20_000


def test_compaction_changes_no_value(new_server):
    server = new_server()
    client = server.connect()
    fill(client)
    before = contents(server)
    spent = client.info_fields("stats")["active_defrag_passes"]
    client.memory("PURGE")
    wait_until(lambda: client.info_fields("stats")["active_defrag_passes"] > spent)
    assert contents(server) == before


def test_a_cache_stays_near_its_limit_when_its_values_change_in_size(start):
    server, client = start(maxmemory=LIMIT, **{"maxmemory-policy": "allkeys-random"})
    for size in (3000, 20_000):
        value, at_once = "v" * size, 500_000 // size
        for first in range(0, LIMIT // size, at_once):
            pairs = [part for n in range(first, first + at_once) for part in (f"{size}:{n}", value)]
            assert client.mset(*pairs) == "OK"
    assert client.info_fields("memory")["used_memory"] > 0.85 * LIMIT
    assert memory_bytes(server.pid, "VmHWM") <= 1.15 * LIMIT


def test_a_reply_too_large_for_the_limit_becomes_an_error(start):
    server, client = start(maxmemory=LIMIT)
    client.set("key", "v" * MB)
    replies = client.pipeline([["PING"], ["MGET", *["key"] * 600], ["STRLEN", "key"]])
    assert str(replies.pop(1)).startswith("OOM the command has run")
    assert replies == ["PONG", MB]
    assert memory_bytes(server.pid, "VmHWM") <= 1.15 * LIMIT
    assert len(client.mget(*["key"] * 20)) == 20


def test_a_client_that_never_reads_is_closed_before_it_passes_the_limit(start):
    server, client = start(maxmemory=LIMIT)
    client.set("key", "v" * MB)
    flooder = server.connect()
    with pytest.raises(OSError):
        for _ in range(600):
            flooder.send_raw(b"GET key\r\n" * (MB // 9))
    assert memory_bytes(server.pid, "VmHWM") <= 1.15 * LIMIT
    assert client.strlen("key") == MB


def test_maxmemory_clients_closes_the_largest_that_is_not_spared(server):
    admin, spared, large = server.connect(), server.connect(), server.connect()
    with raises("ERR CONFIG SET failed (possibly related to argument 'maxmemory-clients') - "
                "percentage argument must be less or equal to 100"):
        admin.config("SET", "maxmemory-clients", "101%")
    admin.config("SET", "maxmemory-clients", "4mb")
    closed = admin.info_fields("stats")["evicted_clients"]
    spared.client("NO-EVICT", "ON")
    spared.multi()
    assert spared.set("key", "v" * 5 * MB) == "QUEUED"
    large.send_raw(b"*2\r\n$4\r\nECHO\r\n$9000000\r\n" + b"v" * 200_000)
    wait_until(lambda: admin.info_fields("stats")["evicted_clients"] == closed + 1)
    assert spared.exec() == ["OK"]
