"""Redis's own tools and client libraries work unchanged."""

import csv

import pytest

from peers.programs import redis_cli, run, run_client_script
from support import encode
from support.programs import peer_program


@pytest.mark.parametrize("script", ["with_redis_py.py", "with_node_redis.js"])
def test_client_library(server, script, protocol):
    assert run_client_script(script, server.port, protocol) == b"done\n"


def test_redis_cli_runs_commands(server, protocol):
    def cli(*arguments, input=b""):
        return redis_cli(server, f"-{protocol}", "-n", 2, *arguments, input=input)

    assert cli("-x", "SET", "k", input=b"a\0b") == b"OK\n"
    assert cli("--no-raw", "MGET", "k", "missing") == b'1) "a\\x00b"\n2) (nil)\n'
    assert cli(input=b"MULTI\nINCR n\nEXEC\n") == b"OK\nQUEUED\n1\n"
    assert sorted(cli("--scan").split()) == [b"k", b"n"]


def test_redis_cli_builds_its_help_from_command_docs(server):
    assert b"group: string" in redis_cli(server, input=b"help getrange\n").replace(b"\x1b[0m", b"")


@pytest.mark.parametrize("form", [encode, lambda *words: " ".join(words).encode() + b"\r\n"],
                         ids=["resp", "inline"])
def test_redis_cli_pipe_loads_in_bulk(server, form):
    requests = b"".join(form("SET", f"k{n}", f"v{n}") for n in range(100_000))
    assert b"errors: 0, replies: 100000" in redis_cli(server, "--pipe", input=requests)
    assert server.connect().pipeline([["DBSIZE"], ["GET", "k99999"]]) == [100_000, b"v99999"]


@pytest.mark.parametrize("options", ["-P 1", "-P 16 -3", "--threads 2"])
def test_redis_benchmark_runs_without_a_warning(server, options):
    result = run(peer_program("redis-benchmark"), "-h", "127.0.0.1", "-p", server.port, "--csv",
                 "-n", 1600, "-c", 10, "-t", "ping,set,get,incr,mset", *options.split())
    assert result.stderr == b""
    assert [row["test"] for row in csv.DictReader(result.stdout.decode().splitlines())] == [
        "PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"]
    assert int(server.connect().get("counter:__rand_int__")) >= 1600


@pytest.mark.parametrize("name, hint", [
    ("zadd", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]"),
    ("sort", "[LIMIT offset count] [GET get-pattern [GET get-pattern ...]] [ASC|DESC]"),
    ("xread", "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]"),
])
def test_redis_cli_shows_arguments(server, name, hint):
    assert hint.encode() in redis_cli(server, input=f"help {name}\n".encode())
