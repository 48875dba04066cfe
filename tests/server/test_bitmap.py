"""Strings as bitmaps and bitfields, and the compressed form of sparse ones."""

import functools
import operator

import pytest

from support import raises
from support.replies import SYNTAX, WRONG_TYPE

BAD_OFFSET = "ERR bit offset is not an integer or out of range"


def bytes_with(ones, size):
    data = bytearray(size)
    for one in ones:
        data[one // 8] |= 0x80 >> one % 8
    return bytes(data)


def set_bits(client, key, ones):
    client.pipeline(["SETBIT", key, one, 1] for one in ones)


def test_setbit_returns_the_old_bit_and_pads_with_zeros(client):
    assert [client.setbit("k", 9, bit) for bit in (1, 1, 0, 0)] == [0, 1, 1, 0]
    assert client.setbit("k", 17, 1) == 0
    assert client.get("k") == b"\0\0\x40"
    assert [client.getbit("k", offset) for offset in (16, 17, 10**9)] == [0, 1, 0]


def test_an_integer_is_a_bitmap_of_its_digits(client):
    client.set("k", 10)
    assert client.bitcount("k") == 5
    assert client.setbit("k", 15, 1) == 0
    assert client.incr("k") == 12


@pytest.mark.parametrize("command, error", [
    (["SETBIT", "k", 2**32, 1], BAD_OFFSET),
    (["GETBIT", "k", -1], BAD_OFFSET),
    (["SETBIT", "k", 0, 2], "ERR bit is not an integer or out of range"),
    (["BITPOS", "k", 2], "ERR The bit argument must be 1 or 0."),
    (["BITPOS", "k", 0, 0, "end", "unit"], SYNTAX),
    (["BITCOUNT", "k", 0, "end", "unit"], "ERR value is not an integer or out of range"),
    (["BITCOUNT", "k", 0], SYNTAX),
    (["BITOP", "NOT", "k", "a", "b"], "ERR BITOP NOT must be called with a single source key."),
    (["BITOP", "diff", "k", "a"], "ERR BITOP DIFF must be called with at least two source keys."),
    (["BITFIELD", "k", "SET", "u8", 0, 1, "GET", "u8", -1], BAD_OFFSET),
    (["BITFIELD_RO", "k", "SET", "u8", 0, 1], "ERR BITFIELD_RO only supports the GET subcommand"),
])
def test_a_refused_command_creates_nothing(client, command, error):
    with raises(error):
        client.call(*command)
    assert client.exists("k") == 0


def test_ranges_count_bytes_or_bits_from_either_end(client):
    client.set("k", b"\xff\xf0\x00")
    assert client.bitcount("k", 1, -1) == 4
    assert client.bitcount("k", 5, 9, "BIT") == 5
    assert client.bitpos("k", 0) == 12
    assert client.bitpos("k", 1, -2) == 8
    assert client.bitpos("k", 1, 12, -1, "BIT") == -1


def test_bitpos_finds_a_zero_past_the_end_unless_given_an_end(client):
    client.set("k", b"\xff")
    assert (client.bitpos("k", 0), client.bitpos("k", 0, 0, -1)) == (8, -1)
    assert (client.bitpos("missing", 0), client.bitpos("missing", 1)) == (0, -1)


@pytest.mark.parametrize("count", [3, 3000], ids=["sparse", "dense"])
def test_bitop_agrees_with_set_operations(client, rng, count):
    sizes = {"a": 5000, "b": 9001, "c": 700}
    a, b, c = sets = [{5, 8 * size - 1, *rng.sample(range(8 * size), count)}
                      for size in sizes.values()]
    for key, ones in zip(sizes, sets):
        set_bits(client, key, ones)
    odd = functools.reduce(operator.xor, sets)
    expected = {"AND": a & b & c, "OR": a | b | c, "XOR": odd, "ONE": odd - (a & b & c),
                "DIFF": a - b - c, "DIFF1": (b | c) - a, "ANDOR": a & (b | c)}
    for name, ones in expected.items():
        assert client.bitop(name, "out", *sizes) == 9001
        assert client.get("out") == bytes_with(ones, 9001), name
    assert client.bitop("NOT", "c", "c") == 700
    assert client.get("c") == bytes_with(set(range(5600)) - c, 700)


def test_bitop_replaces_the_deadline_and_deletes_for_an_empty_result(client):
    client.set("out", "x", "EX", 100)
    assert client.bitop("OR", "out", "out", "missing") == 1
    assert client.ttl("out") == -1
    assert client.bitop("OR", "out", "missing") == 0
    assert client.exists("out") == 0


@pytest.mark.parametrize("encoding, start, delta, wrapped, saturated", [
    ("u4", 15, 1, 0, 15), ("u4", 1, -3, 14, 0), ("i8", 127, 2, -127, 127),
    ("i64", -(2**63), -1, 2**63 - 1, -(2**63)), ("u63", 2**63 - 1, 2**63 - 1, 2**63 - 2, 2**63 - 1),
])
def test_bitfield_overflow_wraps_saturates_or_fails(client, encoding, start, delta, wrapped,
                                                    saturated):
    for policy, result in [("WRAP", wrapped), ("SAT", saturated), ("FAIL", None)]:
        replies = client.bitfield("k", "SET", encoding, 3, start, "OVERFLOW", policy,
                                  "INCRBY", encoding, 3, delta, "GET", encoding, 3)
        assert replies[1:] == [result, start if result is None else result]


def test_bitfield_counts_offsets_in_fields_after_a_hash_sign(client):
    assert client.bitfield("k", "SET", "u4", "#0", 15, "SET", "u4", "#1", 7) == [0, 0]
    assert client.get("k") == b"\xf7"
    assert client.bitfield_ro("k", "GET", "i4", 0, "GET", "u8", 4) == [-1, 0x70]


def test_a_sparse_bitmap_is_a_string_to_every_command(client):
    data = bytes_with([1, 80_007], 10_001)
    for key in "abcde":
        set_bits(client, key, [1, 80_007])
    assert (client.type("a"), client.strlen("a")) == ("string", 10_001)
    assert client.mget("a") == [client.get("a")] == [data]
    assert client.getrange("a", -2, -1) == b"\0\1"
    assert client.scan_all("TYPE", "string", "MATCH", "a") == [b"a"]
    assert client.set("a", "x", "IFEQ", data, "GET") == data
    assert (client.append("b", "x"), client.get("b")) == (10_002, data + b"x")
    assert (client.setrange("c", 0, "x"), client.get("c")) == (10_001, b"x" + data[1:])
    assert (client.copy("d", "f"), client.setbit("d", 1, 0), client.get("f")) == (1, 1, data)
    with raises("ERR value is not an integer or out of range"):
        client.incr("e")
    with raises(WRONG_TYPE):
        client.lpush("e", "x")
    assert client.getdel("e") == data


@pytest.mark.ondol_only
def test_a_sparse_bitmap_costs_bytes_until_it_fills(client):
    set_bits(client, "k", range(99_999, 10**6, 100_000))
    client.bitfield("k", "INCRBY", "u8", 500, 3)
    client.bitop("XOR", "copy", "k", "missing")
    assert client.get("copy") == client.get("k")
    assert max(client.memory("USAGE", key) for key in ("k", "copy")) < 200
    set_bits(client, "k", range(0, 10**6, 200))
    assert client.memory("USAGE", "k") > 125_000
    assert client.bitcount("k") == 5012


@pytest.mark.ondol_only
def test_the_last_offset_needs_no_half_gigabyte(client):
    client.setbit("k", 2**32 - 1, 1)
    assert client.bitop("OR", "out", "k", "k") == client.strlen("k") == 2**29
    assert client.bitpos("out", 1) == 2**32 - 1
    assert client.getrange("out", -1, -1) == b"\1"
    assert client.memory("USAGE", "out") < 200


@pytest.mark.ondol_only
@pytest.mark.parametrize("spread", [1000, 10**6], ids=["dense", "sparse"])
def test_bitscan_lists_the_set_bits_in_order(client, rng, spread):
    ones = sorted({0, *rng.sample(range(spread), 300)})
    set_bits(client, "k", ones)
    assert client.scan_all("COUNT", 7, command=("BITSCAN", "k")) == ones
    assert client.bitscan("k", 0) == [b"%d" % ones[10], ones[:10]]
    assert client.bitscan("k", ones[-2], "COUNT", 2) == [b"0", ones[-2:]]
    assert client.bitscan("k", 2**64 - 1) == client.bitscan("missing", 0) == [b"0", []]


@pytest.mark.ondol_only
@pytest.mark.parametrize("arguments, error", [
    (["x"], "ERR invalid cursor"), ([0, "COUNT", 0], SYNTAX), ([0, "MATCH", "*"], SYNTAX),
])
def test_bitscan_refuses_bad_arguments(client, arguments, error):
    client.setbit("k", 1, 1)
    with raises(error):
        client.bitscan("k", *arguments)


@pytest.mark.ondol_only
@pytest.mark.parametrize("source", ["log", "snapshot"])
def test_a_sparse_bitmap_stays_compressed_across_a_restart(new_server, source):
    server = new_server(appendonly="yes" if source == "log" else "no")
    client = server.connect()
    ones = [0, 7, 8, 999_999]
    set_bits(client, "k", ones)
    if source == "snapshot":
        client.save()
    server.restart()
    client = server.connect()
    assert client.get("k") == bytes_with(ones, 125_000)
    assert client.memory("USAGE", "k") < 200
