"""Dumps, logs and keys pass between Ondol and each peer, both ways."""

import shutil
import subprocess

import pytest

from support import StartupError
from support.data_files import check, log_folder, manifest, wait_for_background
from support.datasets import FAR_MS, FIELD_DEADLINES, contents, fill
from support.programs import peer_program

each_peer = pytest.mark.parametrize("peer", ["redis", "valkey"])


def deadlines_for(peer):
    """Valkey cannot read Redis's field deadlines, which are the ones that Ondol writes."""
    return FIELD_DEADLINES if peer == "redis" else []


def start_on_copy(server, path):
    copy = shutil.copytree if path.is_dir() else shutil.copy
    copy(path, server.dir / path.name)
    return server.start()


@each_peer
def test_a_peers_dump_is_loaded(new_server, new_peer, peer):
    theirs = new_peer(peer, maxmemory_policy="allkeys-lfu")
    fill(theirs.connect(), FIELD_DEADLINES, [["SAVE"]])
    assert check(theirs.dir)[0] == 0
    ours = start_on_copy(new_server(start=False), theirs.dir / "dump.rdb")
    assert contents(ours) == contents(theirs)


@each_peer
def test_a_peer_loads_our_dump(new_server, new_peer, peer):
    ours = new_server()
    fill(ours.connect(), deadlines_for(peer), [["SAVE"]])
    theirs = start_on_copy(new_peer(peer, start=False), ours.dir / "dump.rdb")
    assert contents(theirs) == contents(ours)


@each_peer
@pytest.mark.parametrize("base", ["none", "snapshot", "commands"])
def test_a_peers_log_is_loaded(new_server, new_peer, peer, base):
    theirs = new_peer(peer, appendonly="yes", aof_timestamp_enabled="yes",
                      aof_use_rdb_preamble="no" if base == "commands" else "yes")
    client = theirs.connect()
    fill(client, FIELD_DEADLINES, [] if base == "none" else [["BGREWRITEAOF"]])
    wait_for_background(client)
    client.transaction([["SPOP", "set:600", 3], ["SET", "later", 1, "EX", 5000]])
    ours = start_on_copy(new_server(start=False), log_folder(theirs))
    assert contents(ours) == contents(theirs)


@each_peer
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_folder_goes_to_a_peer_and_comes_back(new_server, new_peer, peer, is_rewritten):
    ours = new_server()
    client = ours.connect()
    fill(client, deadlines_for(peer), [["BGREWRITEAOF"]] if is_rewritten else [])
    wait_for_background(client)
    client.transaction([["SPOP", "set:600", 3], ["SET", "later", 1, "EX", 5000]])
    expected = contents(ours)
    ours.stop()
    subprocess.run([peer_program(f"{peer}-check-aof"), manifest(ours)], check=True)

    theirs = new_peer(peer, appendonly="yes", dir=ours.dir)
    assert contents(theirs) == expected
    theirs.connect().transaction([["INCR", "later"], ["LPOP", "list:5"]])
    expected = contents(theirs)
    theirs.stop()
    assert contents(ours.start()) == expected


@each_peer
def test_migrate_works_both_ways(new_server, new_peer, peer):
    ours, theirs = new_server(), new_peer(peer)
    fill(ours.connect(), deadlines_for(peer), [["PERSIST", key] for key in
                                               ("expiring", "zset:5", "zset:600")],
         [["SELECT", 9], ["FLUSHDB"]])
    expected = contents(ours)
    for source, target in [(ours, theirs), (theirs, ours)]:
        client = source.connect()
        client.migrate("127.0.0.1", target.port, "", 0, 60_000, "KEYS", *client.keys("*"))
        assert (contents(source), contents(target)) == ({}, expected)


def test_migrate_logs_in(client, new_peer):
    theirs = new_peer("redis", requirepass="secret")
    client.mset("a", 1, "b", 2)
    client.migrate("127.0.0.1", theirs.port, "a", 0, 60_000, "AUTH", "secret")
    client.migrate("127.0.0.1", theirs.port, "b", 0, 60_000, "AUTH2", "default", "secret")
    assert theirs.connect().pipeline([["AUTH", "secret"], ["DBSIZE"]]) == ["OK", 2]


def test_valkeys_field_deadlines_are_restored(client, new_peer):
    theirs = new_peer("valkey").connect()
    theirs.hset("hash", "a", 1, "b", 2)
    theirs.hpexpireat("hash", FAR_MS, "FIELDS", 1, "a")
    client.restore("hash", 0, theirs.dump("hash"))
    assert client.hpexpiretime("hash", "FIELDS", 2, "a", "b") == [FAR_MS, -1]


def test_a_type_that_ondol_lacks_is_refused_by_name(new_server, new_peer):
    theirs = new_peer("redis")
    theirs.connect().pipeline([["SET", "plain", 1], ["ARSET", "an array", 0, "x"], ["SAVE"]])
    with pytest.raises(StartupError, match='key "an array": its type, number'):
        start_on_copy(new_server(start=False), theirs.dir / "dump.rdb")
