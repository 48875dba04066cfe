"""Sets and their algebra."""

import collections

import pytest

from support import Set, raises
from support.replies import SYNTAX, WRONG_TYPE

# One of each form that a set can take.
SHAPES = {
    "few integers": [*range(-5, 30, 2), 2**63 - 1, -(2**63)],
    "dense integers": range(3000),
    "scattered integers": [n * n * 7**14 // 3 for n in range(2000)],
    "few strings": ["a", 7, "07", "-0", "", "x" * 300, 3],
    "many strings": ["a", *range(0, 900, 3), *(f"m{n}" for n in range(900))],
    "integers, then strings": [*range(0, 2000, 5), "a", *(f"m{n}" for n in range(0, 900, 2))],
}


def fill(client, shape):
    client.sadd(shape, *SHAPES[shape])
    return {str(member).encode() for member in SHAPES[shape]}


def distinct(reply):
    assert len(set(reply)) == len(reply)
    return set(reply)


def test_members_are_added_found_and_removed(client):
    assert client.sadd("s", "a", 1, "a") == 2
    assert client.smismember("s", "a", 1, "01") == [1, 1, 0]
    assert type(client.smembers("s")) is client.by_protocol(list, Set)
    assert [client.srem("s", "a", "b"), client.sismember("s", "a"), client.scard("s")] == [1, 0, 1]
    assert client.type("s") == "set"
    assert [client.srem("s", 1), client.exists("s"), client.srem("s", 1)] == [1, 0, 0]
    assert [client.scard("s"), list(client.smembers("s"))] == [0, []]


def test_a_small_set_has_its_integers_sorted_until_a_string_comes(client):
    client.sadd("s", 30, -1, 2**40, 4)
    assert list(client.smembers("s")) == [b"-1", b"4", b"30", b"%d" % 2**40]
    assert client.object("ENCODING", "s") == b"intset"
    client.sadd("s", "z", 5, "a")
    ordered = [b"-1", b"4", b"30", b"%d" % 2**40, b"z", b"5", b"a"]
    assert list(client.smembers("s")) == ordered
    assert client.sscan("s", 0, "COUNT", 1) == [b"0", ordered]
    assert client.object("ENCODING", "s") == b"listpack"


@pytest.mark.parametrize("shape", SHAPES)
def test_every_form_is_read_scanned_copied_and_emptied(client, shape):
    members = fill(client, shape)
    assert distinct(client.smembers(shape)) == members
    assert set(client.scan_all("COUNT", 200, command=("SSCAN", shape))) == members
    matched = client.scan_all("MATCH", "*7", "COUNT", 200, command=("SSCAN", shape))
    assert set(matched) == {member for member in members if member.endswith(b"7")}
    client.copy(shape, "copy")
    assert client.srem(shape, *members, "none") == len(members)
    assert client.exists(shape) == 0
    assert client.smismember("copy", *members) == [1] * len(members)


@pytest.mark.parametrize("shape", SHAPES)
def test_random_members_are_members(client, shape):
    members = fill(client, shape)
    assert client.srandmember(shape) in members
    for count in (0, 2, len(members) // 2, len(members) + 1):
        picked = distinct(client.srandmember(shape, count))
        assert len(picked) == min(count, len(members)) and picked <= members
    repeated = client.srandmember(shape, -50)
    assert len(repeated) == 50 and set(repeated) <= members

    popped = [client.spop(shape), *client.spop(shape, len(members) // 2)]
    assert client.scard(shape) == len(members) - len(popped)
    assert distinct([*popped, *client.spop(shape, 2**62)]) == members
    assert [client.exists(shape), client.spop(shape), client.srandmember(shape)] == [0, None, None]


@pytest.mark.ondol_only
def test_random_members_are_fair(client):
    members = fill(client, "integers, then strings")
    picks = collections.Counter(client.srandmember("integers, then strings", -40 * len(members)))
    chi_squared = sum((picks[member] - 40) ** 2 / 40 for member in members)
    assert chi_squared < 1.4 * len(members)  # Over eight standard deviations above its mean.


@pytest.mark.ondol_only
def test_a_huge_number_of_picks_is_refused(client):
    client.sadd("s", "x" * 100000)
    client.hset("h", "a", 1)
    for command in (["SRANDMEMBER", "s"], ["HRANDFIELD", "h"]):
        with raises("ERR value is out of range"):
            client.call(*command, -(10**12))
    client.config("SET", "proto-max-bulk-len", "1mb")
    with raises("ERR the reply would be longer than proto-max-bulk-len"):
        client.srandmember("s", -(10**6))
    assert client.ping() == "PONG"


def test_smove(client):
    client.sadd("from", "a", "b")
    client.set("text", 1)
    assert [client.smove("from", "to", "none"), client.exists("to")] == [0, 0]
    assert [client.smove("from", "from", "a"), client.smove("none", "text", "a")] == [1, 0]
    with raises(WRONG_TYPE):
        client.smove("from", "text", "a")
    assert [client.smove("from", "to", "a"), client.smove("from", "to", "b")] == [1, 1]
    assert [client.exists("from"), list(client.smembers("to"))] == [0, [b"a", b"b"]]


@pytest.mark.parametrize("command, operation", [
    ("SINTER", set.intersection), ("SUNION", set.union), ("SDIFF", set.difference),
])
def test_algebra_across_forms(client, rng, command, operation):
    sets = {shape: fill(client, shape) for shape in SHAPES} | {"missing": set()}
    groups = [rng.choices(list(sets), k=rng.randint(1, 4)) for _ in range(15)]
    for names in [["many strings", "few strings"], *groups]:
        expected = operation(*(sets[name] for name in names))
        assert distinct(client.call(command, *names)) == expected
        assert client.call(command + "STORE", "result", *names) == len(expected)
        assert distinct(client.smembers("result")) == expected
        assert client.exists("result") == bool(expected)


def test_a_stored_result_replaces_any_key_and_may_be_a_source(client):
    client.sadd("a", 1, 2, "x")
    client.sadd("b", 2, "x", "y")
    client.set("text", 1, "EX", 1000)
    assert [client.sunionstore("text", "a", "b"), client.ttl("text")] == [4, -1]
    assert client.sdiffstore("a", "a", "b") == 1
    assert list(client.smembers("a")) == [b"1"]


def test_sintercard_stops_at_its_limit(client):
    client.sadd("a", *range(1000))
    client.sadd("b", *range(500, 2000))
    counts = [client.sintercard(2, "a", "b", "LIMIT", limit) for limit in (0, 1, 499, 501)]
    assert counts == [500, 1, 499, 500]
    assert client.sintercard(2, "a", "missing") == 0


@pytest.mark.parametrize("command, error", [
    ("SINTERCARD 0 s", "ERR numkeys should be greater than 0"),
    ("SINTERCARD 2 s", "ERR Number of keys can't be greater than number of args"),
    ("SINTERCARD 1 s LIMIT -1", "ERR LIMIT can't be negative"),
    ("SINTERCARD 1 s LIMIT", SYNTAX),
    ("SPOP s -1", "ERR value is out of range, must be positive"),
    ("SPOP s 1 1", SYNTAX),
    ("SSCAN s 0 NOVALUES", "ERR NOVALUES option can only be used in HSCAN"),
    ("SINTERSTORE s missing text", WRONG_TYPE),
    ("SUNIONSTORE s s text", WRONG_TYPE),
    ("SADD text 1", WRONG_TYPE),
    ("SPOP text", WRONG_TYPE),
    ("SMEMBERS text", WRONG_TYPE),
])
def test_bad_arguments_change_nothing(client, command, error):
    client.sadd("s", "a")
    client.set("text", 1)
    with raises(error):
        client.call(*command.split())
    assert [list(client.smembers("s")), client.get("text")] == [[b"a"], b"1"]


@pytest.mark.ondol_only
def test_the_log_has_the_members_that_were_popped(new_server):
    server = new_server()
    client = server.connect()
    members = fill(client, "many strings")
    popped = {client.spop("many strings"), *client.spop("many strings", 500)}
    fill(client, "few strings")
    client.spop("few strings", 100)
    server.kill()
    client = server.start().connect()
    assert distinct(client.smembers("many strings")) == members - popped
    assert client.exists("few strings") == 0
