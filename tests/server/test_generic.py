"""Commands on keys of any type, and on whole databases."""

import pytest

from support import raises
from support.replies import NOT_INTEGER, SYNTAX

SAME_OBJECT = "ERR source and destination objects are the same"
NO_SUCH_DB = "ERR DB index is out of range"
VALUES = pytest.mark.parametrize("value", [b"12", b"text", b"x" * 5000], ids=len)


def fill(client, count):
    keys = [b"key:%d" % n for n in range(count)]
    client.mset(*[word for key in keys for word in (key, 1)])
    return set(keys)


@pytest.mark.parametrize("name", ["DEL", "UNLINK"])
def test_deleting_counts_each_key_once(client, name):
    client.mset("a", 1, "b", 2, "c", 3)
    assert client.call(name, "a", "missing", "b", "a") == 2
    assert client.keys("*") == [b"c"]


@pytest.mark.parametrize("name", ["EXISTS", "TOUCH"])
def test_looking_counts_each_mention(client, name):
    client.set("a", 1)
    assert client.call(name, "a", "missing", "a") == 2


def test_type(client):
    client.mset("text", "a", "number", 1)
    assert [client.type(key) for key in ("text", "number", "no")] == ["string", "string", "none"]


@VALUES
def test_rename_replaces_the_destination(client, value):
    client.mset("a", value, "b", "y" * 300)
    assert client.rename("a", "b") == "OK"
    assert client.rename("b", "b") == "OK"
    assert client.rename("b", "long" * 100) == "OK"
    assert client.mget("a", "b", "long" * 100) == [None, None, value]


def test_renamenx_keeps_the_destination(client):
    client.mset("a", 1, "b", 2)
    assert [client.renamenx("a", to) for to in ("b", "a", "c")] == [0, 0, 1]
    assert client.mget("a", "b", "c") == [None, b"2", b"1"]


@pytest.mark.parametrize("name", ["RENAME", "RENAMENX"])
def test_renaming_needs_a_source(client, name):
    with raises("ERR no such key"):
        client.call(name, "missing", "missing")


@VALUES
def test_a_copy_is_independent(client, value):
    client.set("a", value)
    assert client.copy("a", "b") == 1
    client.setrange("a", 0, "!")
    assert client.mget("a", "b") == [b"!" + value[1:], value]


def test_copy_replaces_only_when_asked(client):
    client.mset("a", 1, "b", 2)
    assert client.copy("missing", "b", "REPLACE") == 0
    assert (client.copy("a", "b"), client.get("b")) == (0, b"2")
    assert (client.copy("a", "b", "REPLACE"), client.get("b")) == (1, b"1")


def test_copy_reaches_another_database(client):
    client.set("a", 1)
    assert client.copy("a", "a", "DB", 15) == 1
    assert client.pipeline([["GET", "a"], ["SELECT", 15], ["GET", "a"]]) == [b"1", "OK", b"1"]


@VALUES
def test_move_takes_only_a_free_name(client, value):
    assert client.move("k", 1) == 0
    client.set("k", value)
    assert (client.move("k", 1), client.exists("k")) == (1, 0)
    client.set("k", "second")
    assert (client.move("k", 1), client.get("k")) == (0, b"second")
    client.select(1)
    assert client.get("k") == value


@pytest.mark.parametrize("command, error", [
    ("COPY k k", SAME_OBJECT), ("COPY k new DB 16", NO_SUCH_DB), ("COPY k new DB", SYNTAX),
    ("MOVE k 0", SAME_OBJECT), ("MOVE k -1", NO_SUCH_DB), ("MOVE k one", NOT_INTEGER),
    ("SELECT 16", NO_SUCH_DB), ("SELECT -1", NO_SUCH_DB), ("SELECT one", NOT_INTEGER),
    ("SWAPDB 0 16", NO_SUCH_DB), ("SWAPDB x 0", "ERR invalid first DB index"),
    ("SWAPDB 0 x", "ERR invalid second DB index"),
    ("FLUSHDB NOW", SYNTAX), ("FLUSHALL SYNC ASYNC", SYNTAX),
    ("SCAN x", "ERR invalid cursor"), (f"SCAN {2**64}", "ERR invalid cursor"),
    ("SCAN 0 COUNT 0", SYNTAX), ("SCAN 0 COUNT x", NOT_INTEGER), ("SCAN 0 MATCH", SYNTAX),
    ("OBJECT SIZE k", "ERR unknown subcommand 'SIZE'. Try OBJECT HELP."),
])
def test_bad_arguments_change_nothing(client, command, error):
    client.set("k", 1)
    with raises(error):
        client.call(*command.split())
    assert client.keys("*") == [b"k"]


@pytest.mark.parametrize("value, encoding", [
    ("12", b"int"), (-(2**63), b"int"), ("012", b"embstr"), ("a" * 20, b"embstr"),
    ("a" * 300, b"raw"),
], ids=range(5))
def test_object_encoding_uses_the_names_of_redis(client, value, encoding):
    assert client.object("ENCODING", "k") is None
    client.set("k", value)
    assert client.object("ENCODING", "k") == encoding
    assert client.object("REFCOUNT", "k") == 1


def test_randomkey_reaches_every_key(client):
    assert client.randomkey() is None
    keys = fill(client, 10)
    assert set(client.pipeline([["RANDOMKEY"]] * 1000)) == keys


@pytest.mark.parametrize("pattern, matches", [
    ("*", "cat cot coat Cat c*t c]t ct"),
    ("c?t", "cat cot c*t c]t"),
    ("c*t", "cat cot coat c*t c]t ct"),
    ("c**a*", "cat coat"),
    ("c[ao]t", "cat cot"),
    ("c[^a]t", "cot c*t c]t"),
    ("c[a-n]t", "cat"),
    ("c[n-a]t", "cat"),
    ("c\\*t", "c*t"),
    ("c[\\]]t", "c]t"),
    ("Cat", "Cat"),
    ("c[t", "ct"),
    ("cat?", ""),
    ("", ""),
])
def test_patterns(client, pattern, matches):
    client.pipeline(["SET", key, 1] for key in "cat cot coat Cat c*t c]t ct".split())
    assert sorted(client.keys(pattern)) == sorted(matches.encode().split())
    assert set(client.scan_all("MATCH", pattern)) == set(matches.encode().split())


@pytest.mark.parametrize("options", [[], ["COUNT", 1], ["COUNT", 10**6], ["TYPE", "STRING"]])
def test_scan_returns_every_key(client, options):
    assert client.scan(0, *options) == [b"0", []]
    keys = fill(client, 700)
    assert set(client.scan_all(*options)) == keys


def test_scan_filters_by_type(client):
    fill(client, 10)
    assert client.scan_all("TYPE", "hash") == []


def test_scan_returns_about_as_many_as_asked(client):
    fill(client, 20_000)
    cursor, keys = client.scan(0, "COUNT", 100)
    assert cursor != b"0"
    assert 25 <= len(keys) <= 400


def test_scan_takes_any_cursor(client, rng):
    keys = fill(client, 1000)
    for cursor in [2**64 - 1, 2**63, *(rng.getrandbits(bits) for bits in range(1, 65))]:
        assert set(client.scan(cursor)[1]) <= keys


def test_sixteen_databases_are_separate(client, connect):
    for db in range(16):
        assert client.pipeline([["SELECT", db], ["SET", "k", db, "NX"]]) == ["OK", "OK"]
    assert connect().get("k") == b"0"
    assert (client.get("k"), client.dbsize()) == (b"15", 1)


def test_swapdb_is_seen_by_connected_clients(client, connect):
    other = connect()
    other.select(1)
    keys = fill(other, 100)
    client.set("k", 1)
    assert client.swapdb(0, 1) == "OK"
    assert client.swapdb(0, 0) == "OK"
    assert (set(client.keys("*")), other.keys("*")) == (keys, [b"k"])


@pytest.mark.parametrize("options", [[], ["SYNC"], ["async"]])
def test_flushdb_empties_one_database_and_flushall_all(client, connect, options):
    other = connect()
    other.select(1)
    fill(other, 500)
    fill(client, 500)
    assert client.flushdb(*options) == "OK"
    assert (client.dbsize(), other.dbsize()) == (0, 500)
    assert client.flushall(*options) == "OK"
    assert (other.dbsize(), other.get("key:1")) == (0, None)


def test_the_keyspace_agrees_with_a_dict_while_it_grows_and_shrinks(server, rng):
    client, model = server.connect(), {}
    for set_share in (0.9, 0.5, 0.1):
        commands, expected = [], []
        for _ in range(15_000):
            key = b"k%d" % rng.randrange(10_000)
            if rng.random() < set_share:
                expected.append(model.get(key))
                model[key] = rng.randbytes(rng.choice([0, 3, 16, 100, 300]))
                commands.append(["GETSET", key, model[key]])
            else:
                expected.append(model.pop(key, None))
                commands.append(["GETDEL", key])
        assert client.pipeline(commands) == expected
        assert client.dbsize() == len(model)
        assert sorted(client.keys("*")) == sorted(model)


def test_touch_alone_counts_as_use_for_a_no_touch_client(client, connect):
    client.set("k", "v")
    client.restore("k", 0, client.dump("k"), "REPLACE", "IDLETIME", 5000)
    careful = connect()
    careful.client("NO-TOUCH", "ON")
    careful.get("k")
    assert client.object("IDLETIME", "k") > 4000
    careful.touch("k")
    assert client.object("IDLETIME", "k") < 1000
