"""The tools that inspect a server, and a client library's cache, work unchanged."""

import subprocess

import pytest

from peers.programs import redis_cli, run_client_script
from support.programs import peer_program


@pytest.fixture
def filled(server):
    server.connect().pipeline([
        *[["SET", f"small:{n}", n] for n in range(500)], ["SET", "text", "x" * 5000],
        ["RPUSH", "queue", *range(300)], ["HSET", "user", "a", 1, "b", 2], ["SADD", "tags", 1],
        ["ZADD", "scores", 1, "a"], ["XADD", "events", "*", "a", 1]])
    return server


def test_scan(filled):
    assert len(set(redis_cli(filled, "--scan", "--pattern", "small:*").split())) == 500


def test_bigkeys(filled):
    report = redis_cli(filled, "--bigkeys").decode()
    for line in ('"text" has 5000 bytes', '"queue" has 300 items', '"user" has 2 fields',
                 '"events" has 1 entries', "Sampled 506 keys"):
        assert line in report


def test_memkeys(filled):
    assert 'Biggest string found "text" has ' in redis_cli(filled, "--memkeys").decode()


def test_hotkeys(filled):
    client = filled.connect()
    client.config("SET", "maxmemory-policy", "allkeys-lfu")
    client.pipeline([["GET", "small:7"]] * 5000)
    report = redis_cli(filled, "--hotkeys").decode().splitlines()
    assert next(line for line in report if line.startswith("hot key found")).endswith('"small:7"')


def test_stat(filled):
    command = ["stdbuf", "-oL", peer_program("redis-cli"), "-h", "127.0.0.1", "-p", filled.port,
               "--stat"]
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        try:
            _, _, row = (process.stdout.readline().decode() for _ in range(3))
        finally:
            process.kill()
    keys, memory, clients, blocked, requests, _, connections = row.split()
    assert (keys, blocked) == ("506", "0") and memory[-1] in "KM"
    assert min(int(clients), int(requests), int(connections)) > 0


def test_node_redis_client_side_caching(server):
    assert run_client_script("caching_with_node_redis.js", server.port) == b"done\n"
