"""Three servers that know nothing of each other: behind twemproxy, a hash ring, and Redlock."""

import bisect
import contextlib
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import Client, wait_until
from support.client import open_socket
from support.programs import peer_prefix

KEYS = [f"key:{n}" for n in range(600)]


@pytest.fixture
def shards(new_server):
    return [new_server(threads=2) for _ in range(3)]


@pytest.fixture
def proxy(shards, free_port, tmp_path):
    port, pool = free_port(), tmp_path / "pool.yml"
    pool.write_text(
        f'pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  hash: murmur\n  hash_tag: "{{}}"\n'
        "  distribution: ketama\n  servers:\n"
        + "".join(f"    - 127.0.0.1:{each.port}:1 shard{n}\n" for n, each in enumerate(shards)))

    def connect():
        with contextlib.suppress(ConnectionError):
            return Client(open_socket(("127.0.0.1", port)))

    with subprocess.Popen([peer_prefix("debian") / "bin/nutcracker", "--conf-file", pool,
                           "--output", tmp_path / "log", "--pid-file", tmp_path / "pid",
                           "--stats-addr", "127.0.0.1", "--stats-port", str(free_port())]) as run:
        try:
            with wait_until(connect, "nutcracker") as client:
                yield client
        finally:
            run.kill()


def assert_spread(shards):
    counts = [shard.connect().dbsize() for shard in shards]
    assert sum(counts) == len(KEYS) and min(counts) > 0


def test_twemproxy_spreads_keys_and_joins_replies(shards, proxy):
    assert proxy.mset(*(part for key in KEYS for part in (key, key.upper()))) == "OK"
    assert_spread(shards)
    assert proxy.mget(*KEYS, "none") == [key.upper().encode() for key in KEYS] + [None]
    assert proxy.delete(*KEYS) == len(KEYS)
    assert proxy.pipeline([
        ("SADD", "{u}a", 1, 2), ("SADD", "{u}b", 2), ("SINTER", "{u}a", "{u}b"),
        ("HSET", "h", "f", 1), ("HGETALL", "h"), ("ZADD", "z", 1.5, "m"), ("ZSCORE", "z", "m"),
        ("EVAL", "return redis.call('INCR', KEYS[1])", 1, "n"),
    ]) == [2, 1, [b"2"], 1, [b"f", b"1"], 1, b"1.5", 1]


def test_a_hash_ring_loses_only_the_keys_of_a_server_that_is_down(shards):
    ring = sorted((zlib.crc32(f"{n}-{point}".encode()), n) for n in range(3) for point in range(99))
    owners = {key: ring[bisect.bisect(ring, (zlib.crc32(key.encode()),)) % len(ring)][1]
              for key in KEYS}
    clients = [shard.connect() for shard in shards]
    for key, owner in owners.items():
        clients[owner].set(key, key)
    assert_spread(shards)
    shards[0].kill()
    assert all(clients[owner].get(key) == key.encode() for key, owner in owners.items() if owner)
    clients[0] = shards[0].start().connect()
    assert all(clients[owner].get(key) == key.encode() for key, owner in owners.items())


RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def agreeing(clients, *command):
    count = 0
    for client in clients:
        with contextlib.suppress(OSError):
            count += client.call(*command) == "OK"
    return count


def test_redlock_excludes_while_a_server_is_down(shards, rng):
    holders, turns = [], []

    def contend(name):
        clients = connections[name]
        while turns.count(name) < 20:
            if agreeing(clients, "SET", "lock", name, "NX", "PX", 600_000) >= 2:
                holders.append(name)
                if len(turns) == 20:
                    shards[0].kill()
                time.sleep(0.001)
                assert holders == [name]
                turns.append(holders.pop())
            agreeing(clients, "EVAL", RELEASE, 1, "lock", name)
            time.sleep(rng.random() / 500)

    connections = {name: [shard.connect() for shard in shards] for name in "abcd"}
    with ThreadPoolExecutor(len(connections)) as pool:
        list(pool.map(contend, connections))
    assert len(turns) == 80 and not shards[0].is_running()


def test_a_server_that_crashes_still_knows_its_locks(shards):
    assert agreeing([shard.connect() for shard in shards[:2]], "SET", "lock", "a", "NX") == 2
    shards[0].kill()
    shards[0].start()
    assert agreeing([shard.connect() for shard in shards], "SET", "lock", "b", "NX") == 1
