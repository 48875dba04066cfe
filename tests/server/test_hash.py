"""Hashes, apart from the deadlines of their fields."""

import collections

import pytest

from support import as_dict, as_pairs, raises
from support.replies import NOT_FLOAT, NOT_INTEGER, SYNTAX, WRONG_TYPE, wrong_arity


def fill(client, key, count):
    fields = {b"f%d" % n: b"v%d" % n for n in range(count)}
    client.hset(key, *(word for pair in fields.items() for word in pair))
    return fields


def test_fields_are_set_read_and_deleted(client):
    assert client.hset("h", "a", 1, "b", "two", "a", 3) == 2
    assert client.hmset("h", "c", "") == "OK"
    assert [client.hsetnx("h", "a", 9), client.hsetnx("h", "d", 9)] == [0, 1]
    assert client.hmget("h", "a", "b", "c", "d", "e") == [b"3", b"two", b"", b"9", None]
    assert [client.hexists("h", "c"), client.hexists("h", "e")] == [1, 0]
    assert [client.hstrlen("h", name) for name in "abce"] == [1, 3, 0, 0]
    assert client.hdel("h", "a", "a", "e") == 1
    assert client.hlen("h") == 3
    assert client.type("h") == "hash"


def test_an_emptied_hash_is_a_missing_key(client):
    client.hset("h", "a", 1)
    assert client.hdel("h", "a") == 1
    assert client.hdel("h", "a") == 0
    assert client.exists("h") == 0
    assert client.hgetall("h") == client.by_protocol([], {})
    assert [client.hget("h", "a"), client.hlen("h"), client.hkeys("h")] == [None, 0, []]


def test_fields_and_values_of_any_size_come_back_unchanged(client, rng):
    words = [rng.randbytes(size) for size in (0, 1, 29, 30, 31, 160, 161, 255, 256, 70000)]
    words += [b"-0", b"007", b"9223372036854775807", b"9223372036854775808", b"-1"]
    for value in words:
        client.hset("h", *(word for name in words for word in (name, value)))
        assert as_dict(client.hgetall("h")) == dict.fromkeys(words, value)


def test_a_small_hash_keeps_the_order_of_insertion(client):
    fields = fill(client, "h", 512)
    client.hset("h", "f7", "longer than before")
    client.hdel("h", "f3")
    client.hset("h", "f3", "last")
    del fields[b"f3"]
    fields.update({b"f7": b"longer than before", b"f3": b"last"})
    assert as_pairs(client.hgetall("h")) == list(fields.items())
    assert client.hkeys("h") == list(fields)
    assert client.hvals("h") == list(fields.values())
    assert client.hscan("h", 0, "COUNT", 1, "NOVALUES") == [b"0", list(fields)]


def test_a_large_hash_is_read_and_scanned_whole(client):
    fields = fill(client, "h", 3000)
    assert as_dict(client.hgetall("h")) == fields
    assert client.hscan("h", 0)[0] != b"0"
    assert as_dict(client.scan_all("COUNT", 100, command=("HSCAN", "h"))) == fields
    matched = client.scan_all("MATCH", "f29?9", "COUNT", 500, "NOVALUES", command=("HSCAN", "h"))
    assert sorted(matched) == [b"f29%d9" % n for n in range(10)]


def test_a_copy_is_independent(client):
    fields = fill(client, "h", 600) | {b"n" * 300: b"v" * 300}
    client.hset("h", b"n" * 300, b"v" * 300)
    client.copy("h", "copy")
    client.delete("h")
    assert as_dict(client.hgetall("copy")) == fields


def test_increments_start_from_zero(client):
    assert [client.hincrby("h", "n", 5), client.hincrby("h", "n", -7)] == [5, -2]
    assert client.hincrbyfloat("h", "x", "1.5e1") == b"15"
    assert client.hincrby("h", "x", 1) == 16
    assert client.hincrbyfloat("h", "n", "0.25") == b"-1.75"


@pytest.mark.ondol_only
def test_decimal_sums_are_exact(client):
    client.hset("h", "price", 128)
    assert client.hincrbyfloat("h", "price", "0.1") == b"128.1"


@pytest.mark.parametrize("start, command, delta, error", [
    (2**63 - 1, "HINCRBY", 1, "ERR increment or decrement would overflow"),
    (-(2**63), "HINCRBY", -1, "ERR increment or decrement would overflow"),
    ("1.5", "HINCRBY", 1, "ERR hash value is not an integer"),
    (1, "HINCRBY", "x", NOT_INTEGER),
    ("pear", "HINCRBYFLOAT", 1, "ERR hash value is not a float"),
    (1, "HINCRBYFLOAT", "nan", NOT_FLOAT),
    (1, "HINCRBYFLOAT", "inf", "ERR value is NaN or Infinity"),
    ("inf", "HINCRBYFLOAT", 1, "ERR increment would produce NaN or Infinity"),
])
def test_a_failed_increment_changes_nothing(client, start, command, delta, error):
    client.hset("h", "n", start)
    with raises(error):
        client.call(command, "h", "n", delta)
    assert client.hget("h", "n") == str(start).encode()


def test_a_field_without_a_value_creates_nothing(client):
    with raises(wrong_arity("hset")):
        client.hset("h", "a", 1, "b")
    assert client.exists("h") == 0


def test_other_types_are_refused(client):
    client.set("s", "text")
    for line in ["HSET a 1", "HMSET a 1", "HSETNX a 1", "HGET a", "HMGET a", "HDEL a", "HLEN",
                 "HEXISTS a", "HSTRLEN a", "HGETALL", "HKEYS", "HVALS", "HINCRBY a 1", "HSCAN 0",
                 "HINCRBYFLOAT a 1", "HRANDFIELD", "HTTL FIELDS 1 a", "HEXPIRE 1 FIELDS 1 a",
                 "HPERSIST FIELDS 1 a", "HGETDEL FIELDS 1 a", "HGETEX FIELDS 1 a",
                 "HSETEX FIELDS 1 a 1"]:
        name, *rest = line.split()
        with raises(WRONG_TYPE):
            client.call(name, "s", *rest)
    assert client.get("s") == b"text"


@pytest.mark.parametrize("size", [20, 1000])
def test_random_fields_come_with_their_values(client, size):
    fields = fill(client, "h", size)
    assert client.hrandfield("h") in fields
    for count in (1, 15, size, size + 1):
        picked = as_dict(client.hrandfield("h", count, "WITHVALUES"))
        assert len(picked) == min(count, size) and picked.items() <= fields.items()
    repeated = as_pairs(client.hrandfield("h", -2 * size, "WITHVALUES"))
    assert len(repeated) == 2 * size and set(repeated) <= fields.items()
    assert [client.hrandfield("none"), client.hrandfield("none", -3)] == [None, []]
    with raises(SYNTAX):
        client.hrandfield("h", 1, "WITHSCORES")


@pytest.mark.ondol_only
def test_random_fields_are_fair(client):
    fields = fill(client, "h", 600)
    picks = collections.Counter(client.hrandfield("h", -50 * len(fields)))
    chi_squared = sum((picks[name] - 50) ** 2 / 50 for name in fields)
    assert chi_squared < 1.5 * len(fields)  # Over eight standard deviations above its mean.


def test_the_packing_settings_only_name_the_encoding(client):
    fill(client, "h", 3)
    assert client.object("ENCODING", "h") == b"listpack"
    client.config("SET", "hash-max-ziplist-entries", 3)
    assert client.config_get("hash-max-listpack-entries") == "3"
    fill(client, "h", 4)
    assert client.object("ENCODING", "h") == b"hashtable"
