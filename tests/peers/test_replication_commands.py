"""Every command that writes on Ondol has the same effect on real replicas of Redis and Valkey,
and the other way round."""

import dataclasses
import os
import re

import pytest

from peers.comparison.family import families
from peers.comparison.run import SETTINGS, Run
from support import ResponseError, wait_until
from support.datasets import contents, fill
from support.replication import assert_same, catch_up, follow, info

COUNT = int(os.environ.get("COUNT", 900))
LIBRARY = "#!lua name=one\nredis.register_function('one', function() return 1 end)"

# Writes that no family has, since Redis lacks them or they cannot be compared.
OTHER_WRITES = [
    ("SET", "token", "mine"), ("DELIFEQ", "token", "mine"),
    ("XADD", "s", 1, "n", 1), ("XGROUP", "CREATE", "s", "g", "$", "ENTRIESREAD", 9),
    ("XGROUP", "CREATE", "s", "h", 0), ("XGROUP", "SETID", "s", "h", "$", "ENTRIESREAD", 9),
    ("CL.THROTTLE", "limit", 5, 1, 10_000),
    ("FUNCTION", "DELETE", "one"), ("FUNCTION", "FLUSH"), ("FUNCTION", "LOAD", LIBRARY),
]
TESTED_BELOW = {"restore", "restore-asking", "migrate"}
NEVER_WRITE = {"trimslots", "pfdebug"}
ODD_SCORE = re.compile(rb"\(?(\s|[-+]?0x)")
MODULES = ("bf.", "json.")


def is_beyond_valkey(words):
    """What docs/replication.md says cannot be carried."""
    name, *rest = [word.lower() for word in words]
    return (name in [b"xnack", b"xcfgset", b"xidmprecord"]
            or name in [b"xadd", b"xtrim"] and not {b"acked", b"idmp", b"idmpauto"}.isdisjoint(rest)
            or name.startswith((b"z", b"geo")) and any(map(ODD_SCORE.match, rest)))


def for_valkey(command):
    def unless(words):
        return is_beyond_valkey(words) or command.unless and command.unless(words)

    return dataclasses.replace(command, unless=unless)


@pytest.fixture
def primary(new_server):
    return new_server(appendonly="no", **SETTINGS)


@pytest.fixture
def replicas(primary, new_peer):
    return [follow(new_peer(name), primary) for name in ["redis", "valkey"]]


# test_replay.py gives Redis the commands that are left out here.
@pytest.mark.parametrize("name", families())
def test_random_commands_reach_both(primary, replicas, new_peer, name, rng, monkeypatch):
    family = families()[name]
    commands = [for_valkey(command) for command in family.commands if command.name != "failover"]
    monkeypatch.setitem(families(), name, dataclasses.replace(family, commands=commands))
    run = Run(primary, new_peer("redis", **SETTINGS), name, "plain", 2, rng)
    run.differences(COUNT)
    assert_same(primary, *replicas)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
@pytest.mark.parametrize("name", sorted(set(families()) - {"server", "connection"}))
def test_random_commands_reach_ondol(new_server, new_peer, peer, name, rng):
    primary, twin = (new_peer(peer, repl_diskless_sync_delay=0, **SETTINGS) for _ in range(2))
    replica = follow(new_server(appendonly="no"), primary)
    # Neither peer sends every new consumer of a stream, nor Valkey every lengthening of a bitmap.
    # There its own replica is the measure.
    model = follow(new_peer(peer), primary) if name in ["stream", "bitmap"] else primary
    Run(primary, twin, name, "plain", 2, rng).differences(COUNT)
    catch_up(primary, *{replica, model} - {primary})
    assert_same(model, replica)


def test_the_other_writes_reach_both(primary, replicas, new_peer):
    client = primary.connect()
    client.function("LOAD", LIBRARY)
    requests = [*OTHER_WRITES, ("FUNCTION", "RESTORE", client.function("DUMP"), "REPLACE")]
    assert not [each for each in client.pipeline(requests) if isinstance(each, ResponseError)]
    for db, name in enumerate(["redis", "valkey"], start=1):
        source = new_peer(name).connect()
        fill(source)
        client.select(db)
        for ttl, key in enumerate(source.keys("*")):
            client.call("RESTORE-ASKING" if ttl else "RESTORE", key, 10**7 * ttl, source.dump(key))
    client.migrate("127.0.0.1", new_peer("redis").port, "stream", 0, 60_000)
    assert_same(primary, *replicas)


def test_no_write_is_left_out(primary):
    client = primary.connect()
    tested = {command.name for family in families().values() for command in family.commands}
    tested |= {words[0].lower() for words in OTHER_WRITES} | TESTED_BELOW | NEVER_WRITE
    writes = {name.decode().split("|")[0] for name in client.acl("CAT", "write")}
    assert {name for name in writes if not name.startswith(MODULES)} <= tested


def test_an_acked_trim_reaches_valkey_unless_it_passes_over_an_entry(primary, replicas):
    client, (redis, valkey) = primary.connect(), replicas
    client.pipeline([*[("XADD", "s", n, "n", n) for n in range(1, 6)],
                     ("XGROUP", "CREATE", "s", "g", 0),
                     ("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "s", ">"),
                     ("XACK", "s", "g", 1, 2, 4)])
    assert client.xtrim("s", "MAXLEN", 4, "ACKED") == 1
    assert_same(primary, redis, valkey)
    client.xadd("s", "MAXLEN", 0, "ACKED", 6, "n", 6)
    assert_same(primary, redis)
    catch_up(primary, valkey)
    assert valkey.connect().xlen("s") == 5
    wait_until(lambda: info(valkey, "stats")["unexpected_error_replies"] == 1)
    client.pipeline([("XACK", "s", "g", 3, 5), ("XTRIM", "s", "MAXLEN", 0, "ACKED")])
    catch_up(primary, valkey)
    assert contents(valkey) == contents(primary)


def test_a_far_field_deadline_from_valkey_is_applied_and_saved(new_server, new_peer):
    primary = new_peer("valkey", repl_diskless_sync_delay=0)
    replica = follow(new_server(appendonly="no"), primary)
    primary.connect().pipeline([("HSET", "h", "a", 1, "b", 2),
                                ("HPEXPIREAT", "h", 2**47, "FIELDS", 1, "a"),
                                ("HPEXPIREAT", "h", 2**62, "FIELDS", 1, "b")])
    assert_same(primary, replica)
    replica.connect().save()
    client = replica.restart().connect()
    assert client.hpexpiretime("h", "FIELDS", 2, "a", "b") == [2**47, 2**48 - 1]
