"""Replication between Ondol and Redis 7.0, Redis 8.8 and Valkey."""

import pytest

from peers.programs import redis_cli
from support import wait_until
from support.certificates import Authority
from support.datasets import FIELD_DEADLINES, contents, fill
from support.programs import peer_prefix
from support.replication import (
    assert_same, catch_up, follow, info, run_mixed_load, syncs, wait_for_link)

PROMPT = {"repl_diskless_sync_delay": 0, "repl_ping_replica_period": 3600}


@pytest.fixture
def start(new_server, new_peer):
    def make(name, **settings):
        if name == "ondol":
            return new_server(repl_ping_replica_period=3600, **settings)
        if name == "redis-7.0":
            binary = peer_prefix("debian") / "bin/redis-server"
            return new_server(binary=binary, save="", **PROMPT, **settings)
        return new_peer(name, **PROMPT, **settings)

    return make


@pytest.mark.parametrize("diskless", ["yes", "no"], ids=["eof-mark", "length"])
@pytest.mark.parametrize("peer", ["redis-7.0", "redis", "valkey"])
def test_ondol_follows(start, peer, diskless, rng):
    primary, deadlines = start(peer, repl_diskless_sync=diskless), peer != "redis-7.0"
    fill(primary.connect(), FIELD_DEADLINES if deadlines else [])
    replica = follow(start("ondol"), primary)
    # Redis 7.0 does not send a group's entries-read, so even its own replica differs from it.
    model = follow(start(peer), primary) if peer == "redis-7.0" else primary
    run_mixed_load(primary, rng, field_deadlines=deadlines)
    assert primary.connect().wait(1, 0) >= 1
    primary.connect().client("KILL", "TYPE", "replica")
    run_mixed_load(primary, rng, 10, field_deadlines=deadlines)
    catch_up(primary, *{replica, model} - {primary})
    assert_same(model, replica)
    assert syncs(primary) == ((1, 1) if model is primary else (2, 2))


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_ondol_leads(start, peer, rng):
    primary = start("ondol")
    fill(primary.connect(), FIELD_DEADLINES)
    replica = follow(start(peer), primary)
    assert "receiving streamed RDB" in replica.log()
    run_mixed_load(primary, rng)
    assert primary.connect().wait(1, 0) == 1
    primary.connect().client("KILL", "TYPE", "replica")
    run_mixed_load(primary, rng, 10)
    assert_same(primary, replica)
    assert syncs(primary) == (1, 1)


@pytest.mark.parametrize("first, second", [("redis", "ondol"), ("ondol", "redis"),
                                           ("ondol", "valkey"), ("ondol", "ondol")])
def test_evictions_reach_a_replica(start, first, second, rng):
    primary = start(first)
    replica, client = follow(start(second, maxmemory="1mb"), primary), primary.connect()
    limit = info(primary, "memory")["used_memory"] + (8 << 20)
    client.config("SET", "maxmemory-policy", "allkeys-random", "maxmemory", limit)
    for n in range(200):
        client.pipeline([("SET", n, rng.randbytes(100_000)), ("WAIT", 1, 0)])
    client.config("SET", "maxmemory", 0)
    assert info(primary, "stats")["evicted_keys"] > 0
    assert_same(primary, replica)


@pytest.mark.parametrize("first, last", [("redis", "valkey"), ("valkey", "redis")])
def test_the_peers_replicate_each_other_through_ondol(start, first, last, rng):
    primary = start(first)
    fill(primary.connect(), FIELD_DEADLINES)
    middle = follow(start("ondol"), primary)
    replica = follow(start(last), middle)
    run_mixed_load(primary, rng, restores=False)  # Neither reads the other's DUMP.
    assert_same(primary, middle, replica)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_failover_moves_to_ondol_and_back_without_a_snapshot(start, peer, rng):
    old = start(peer)
    new = follow(start("ondol"), old)
    for primary, replica in [(old, new), (new, old)]:
        run_mixed_load(primary, rng, 20)
        catch_up(primary, replica)
        primary.connect().failover("TO", "127.0.0.1", replica.port)
        wait_until(lambda: info(primary).get("master_link_status") == "up")
        run_mixed_load(replica, rng, 20)
        assert_same(replica, primary)
    assert syncs(old) == (1, 1) and syncs(new) == (0, 1)


@pytest.mark.parametrize("first, second", [("redis", "ondol"), ("ondol", "redis"),
                                           ("valkey", "ondol"), ("ondol", "valkey")])
def test_a_link_may_use_tls_and_a_login(start, first, second, free_port, tmp_path, rng):
    authority, port = Authority(tmp_path), free_port()
    tls = authority.settings(authority.issue("server"), tls_replication="yes")
    primary = start(first, tls_port=port, **tls)
    primary.connect().acl("SETUSER", "copier", "on", ">s3cret", "+psync", "+replconf", "+ping")
    fill(primary.connect(), [("SET", "big", rng.randbytes(3 << 20))])
    replica = start(second, masteruser="copier", masterauth="s3cret",
                    replicaof=["127.0.0.1", port], **tls)
    wait_for_link(replica)
    run_mixed_load(primary, rng, 10)
    assert_same(primary, replica)
    assert b" user=copier " in primary.connect().client("LIST", "TYPE", "replica")


def test_redis_cli_fetches_the_functions_alone(start, new_peer):
    server, copy = start("ondol"), new_peer("redis", start=False)
    library = "#!lua name=one\nredis.register_function('one', function() return 1 end)"
    server.connect().pipeline([("SET", "k", 1), ("FUNCTION", "LOAD", library)])
    redis_cli(server, "--functions-rdb", copy.dir / "dump.rdb")
    assert copy.start().connect().pipeline([("FCALL", "one", 0), ("DBSIZE",)]) == [1, 0]


def test_redis_cli_fetches_a_snapshot(start, new_peer):
    server, copy = start("ondol"), new_peer("redis", start=False)
    fill(server.connect(), FIELD_DEADLINES)
    redis_cli(server, "--rdb", copy.dir / "dump.rdb")
    assert contents(copy.start()) == contents(server)
