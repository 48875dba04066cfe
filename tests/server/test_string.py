"""Reading and writing strings. Counters are in test_counters.py, deadlines in test_expiry.py."""

import pytest

from support import as_dict, raises
from support.replies import NOT_INTEGER, SYNTAX, wrong_arity

HELLO_DIGEST = "9555e8555c62dcfd"
OTHER_DIGEST = "0123456789abcdef"


def test_get_returns_the_latest_set(client):
    assert client.get("k") is None
    assert client.set("k", "one") == "OK"
    assert client.set("k", "two") == "OK"
    assert client.get("k") == b"two"


def test_keys_and_values_are_binary_safe(client):
    samples = [b"", b"\0", b"\0\0", b"\r\n", b"a\0b", b"a\0c", b"$-1\r\n", bytes(range(256))]
    for key, value in zip(samples, reversed(samples)):
        client.set(key, value)
    assert client.mget(*samples) == samples[::-1]


def test_keys_and_values_of_every_size_round_trip(client, rng):
    sizes = [*range(4, 300), 1023, 1024, 16383, 16384, 65535, 65536, 200_000]
    data = {rng.randbytes(size): rng.randbytes(rng.choice(sizes)) for size in sizes}
    data.update({b"%d" % size: rng.randbytes(size) for size in sizes})
    client.pipeline(["SET", key, value] for key, value in data.items())
    assert client.pipeline(["GET", key] for key in data) == list(data.values())


def test_one_key_takes_values_of_changing_size(client, rng):
    values = [rng.randbytes(rng.choice([0, 1, 20, 240, 255, 256, 5000])) for _ in range(200)]
    replies = client.pipeline(c for value in values for c in (["SET", "k", value], ["GET", "k"]))
    assert replies[1::2] == values


def test_text_that_resembles_a_number_is_kept_as_it_is(client):
    texts = [b"007", b"+1", b"-0", b" 1", b"1 ", b"1.0", b"-", b"0", b"1\0"]
    texts += [b"%d" % (sign * 2**bits + offset)
              for bits in range(65) for sign in (1, -1) for offset in (-1, 0)]
    client.pipeline(["SET", text, text] for text in texts)
    assert client.mget(*texts) == texts
    assert client.pipeline(["STRLEN", text] for text in texts) == [len(text) for text in texts]


@pytest.mark.parametrize("condition, when_hello, when_missing", [
    (["NX"], False, True),
    (["XX"], True, False),
    (["IFEQ", "hello"], True, False),
    (["IFEQ", "hell"], False, False),
    (["IFNE", "hello"], False, True),
    (["IFNE", "other"], True, True),
    (["IFDEQ", HELLO_DIGEST], True, False),
    (["ifdeq", HELLO_DIGEST.upper()], True, False),
    (["IFDEQ", OTHER_DIGEST], False, False),
    (["IFDNE", HELLO_DIGEST], False, True),
    (["IFDNE", OTHER_DIGEST], True, True),
])
def test_set_writes_only_if_its_condition_holds(client, condition, when_hello, when_missing):
    client.mset("a", "hello", "b", "hello")
    assert client.set("a", "new", *condition) == ("OK" if when_hello else None)
    assert client.set("b", "new", "GET", *condition) == b"hello"
    assert client.mget("a", "b") == [b"new" if when_hello else b"hello"] * 2

    assert client.set("c", "new", *condition) == ("OK" if when_missing else None)
    assert client.set("d", "new", *condition, "GET") is None
    assert client.mget("c", "d") == [b"new" if when_missing else None] * 2


@pytest.mark.parametrize("options, error", [
    ("NX XX", SYNTAX),
    ("NX IFEQ old", SYNTAX),
    ("IFEQ old IFNE new", SYNTAX),
    ("IFEQ", SYNTAX),
    ("EX", SYNTAX),
    ("EX 10 PX 10", SYNTAX),
    ("EX 10 KEEPTTL", SYNTAX),
    ("PERSIST", SYNTAX),
    ("EX ten", NOT_INTEGER),
    ("IFDEQ 12ab", "ERR must be exactly 16 hexadecimal characters"),
])
def test_set_with_bad_options_changes_nothing(client, options, error):
    client.set("k", "old")
    with raises(error):
        client.set("k", "new", *options.split())
    assert client.get("k") == b"old"


def test_setnx_keeps_an_existing_value(client):
    assert client.setnx("k", "first") == 1
    assert client.setnx("k", "second") == 0
    assert client.get("k") == b"first"


def test_getset_and_getdel_return_the_old_value(client):
    assert client.getset("k", "a" * 300) is None
    assert client.getset("k", "b") == b"a" * 300
    assert client.getdel("k") == b"b"
    assert client.getdel("k") is None


@pytest.mark.parametrize("condition, deleted", [
    ([], 1),
    (["IFEQ", "hello"], 1), (["IFEQ", "other"], 0),
    (["IFNE", "hello"], 0), (["IFNE", "other"], 1),
    (["IFDEQ", HELLO_DIGEST], 1), (["IFDEQ", OTHER_DIGEST], 0),
    (["IFDNE", HELLO_DIGEST], 0), (["IFDNE", OTHER_DIGEST], 1),
])
def test_delex_deletes_only_if_its_condition_holds(client, condition, deleted):
    assert client.delex("k", *condition) == 0
    client.set("k", "hello")
    assert client.delex("k", *condition) == deleted
    assert client.exists("k") == 1 - deleted


def test_delex_refuses_a_bad_condition(client):
    client.set("k", "hello")
    with raises("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"):
        client.delex("k", "IF", "hello")
    with raises(wrong_arity("delex")):
        client.delex("k", "IFEQ")
    assert client.exists("k") == 1


@pytest.mark.ondol_only
def test_delifeq_deletes_only_an_equal_value(client):
    assert client.delifeq("lock", 42) == 0
    client.set("lock", 42)
    assert client.delifeq("lock", "042") == 0
    assert client.delifeq("lock", 42) == 1
    assert client.exists("lock") == 0


def test_digest_depends_on_the_text_alone(client):
    assert client.digest("k") is None
    client.mset("k", "hello", "number", 12, "text", 1)
    client.append("text", 2)
    assert client.digest("k") == HELLO_DIGEST.encode()
    assert client.digest("number") == client.digest("text")


def test_mset_lets_the_last_of_a_repeated_key_win(client):
    assert client.mset("a", 1, "b", 2, "a", 3) == "OK"
    assert client.mget("a", "missing", "b", "a") == [b"3", None, b"2", b"3"]


def test_mset_and_mget_take_many_keys(client):
    assert client.mset(*[word for n in range(10_000) for word in (f"k{n}", n)]) == "OK"
    assert client.mget(*[f"k{n}" for n in range(10_000)]) == [b"%d" % n for n in range(10_000)]


@pytest.mark.parametrize("name", ["mset", "msetnx"])
def test_a_key_without_a_value_sets_nothing(client, name):
    with raises(wrong_arity(name)):
        client.call(name, "a", 1, "b")
    assert client.dbsize() == 0


def test_msetnx_sets_all_or_none(client):
    assert client.msetnx("a", 1, "b", 2) == 1
    assert client.msetnx("c", 3, "b", 4) == 0
    assert client.mget("a", "b", "c") == [b"1", b"2", None]


def test_msetex_sets_all_or_none(client):
    assert client.msetex(2, "a", 1, "b", 2, "NX") == 1
    assert client.msetex(2, "c", 3, "b", 3, "NX") == 0
    assert client.msetex(2, "a", 4, "c", 4, "XX") == 0
    assert client.mget("a", "b", "c") == [b"1", b"2", None]
    assert client.msetex(2, "a", 5, "b", 6, "XX") == 1
    assert client.mget("a", "b") == [b"5", b"6"]


@pytest.mark.parametrize("arguments, error", [
    ("0 a b", "ERR invalid numkeys value"),
    ("x a b", "ERR invalid numkeys value"),
    ("2 a b", "ERR wrong number of key-value pairs"),
    ("1 a b NX XX", SYNTAX),
    ("1 a b PERSIST", SYNTAX),
])
def test_msetex_with_bad_arguments_sets_nothing(client, arguments, error):
    with raises(error):
        client.msetex(*arguments.split())
    assert client.dbsize() == 0


def test_append_builds_a_value_piece_by_piece(client):
    pieces = [b"%d," % n for n in range(2000)]
    lengths = client.pipeline(["APPEND", "log", piece] for piece in pieces)
    assert lengths[:3] == [2, 4, 6]
    assert client.get("log") == b"".join(pieces)
    assert client.strlen("log") == lengths[-1]


def test_append_of_nothing_creates_the_key(client):
    assert client.strlen("k") == 0
    assert client.append("k", "") == 0
    assert client.get("k") == b""


@pytest.mark.parametrize("start, end, part", [
    (0, 3, b"0123"), (-3, -1, b"789"), (0, -1, b"0123456789"), (8, 100, b"89"), (5, 2, b""),
    (10, 20, b""), (-1, -5, b""), (-100, 1, b"01"), (0, -100, b"0"),
    (-(2**63), 2**63 - 1, b"0123456789"),
])
def test_getrange_clamps_its_bounds(client, start, end, part):
    client.set("k", "0123456789")
    assert client.getrange("k", start, end) == part
    assert client.substr("k", start, end) == part
    assert client.getrange("missing", start, end) == b""


@pytest.mark.parametrize("old, offset, patch, new", [
    ("hello", 1, "ipp", b"hippo"),
    ("hello", 4, "ish", b"hellish"),
    ("hello", 7, "!", b"hello\0\0!"),
    ("hello", 99, "", b"hello"),
    (1234, 1, 9, b"1934"),
    ("", 1000, "x", b"\0" * 1000 + b"x"),
], ids=range(6))
def test_setrange_overwrites_and_pads(client, old, offset, patch, new):
    client.set("k", old)
    assert client.setrange("k", offset, patch) == len(new)
    assert client.get("k") == new


def test_setrange_creates_a_key_only_to_write_something(client):
    assert client.setrange("k", 5, "") == 0
    with raises("ERR offset is out of range"):
        client.setrange("k", -1, "x")
    with raises("ERR string exceeds maximum allowed size (proto-max-bulk-len)"):
        client.setrange("k", 512 * 2**20, "x")
    assert client.exists("k") == 0
    assert client.setrange("k", 2, "x") == 3
    assert client.get("k") == b"\0\0x"


def test_lcs_finds_the_subsequence_and_its_parts(client):
    client.mset("a", "warm stone floor", "b", "a stoned flour")
    assert client.lcs("a", "b") == b"a stone flor"
    assert client.lcs("a", "b", "LEN") == 12
    assert client.lcs("a", "missing") == b""
    assert as_dict(client.lcs("a", "b", "IDX")) == {b"len": 12, b"matches": [
        [[15, 15], [13, 13]], [[14, 14], [11, 11]], [[10, 12], [8, 10]], [[4, 9], [1, 6]],
        [[1, 1], [0, 0]]]}
    assert as_dict(client.lcs("a", "b", "IDX", "MINMATCHLEN", 4, "WITHMATCHLEN")) == {
        b"len": 12, b"matches": [[[4, 9], [1, 6], 6]]}
    with raises("ERR If you want both the length and indexes, please just use IDX."):
        client.lcs("a", "b", "LEN", "IDX")


def test_lcs_refuses_a_table_past_the_size_limit(client):
    client.mset("a", "a" * 100_000, "b", "b" * 100_000)
    with raises("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"):
        client.lcs("a", "b")


@pytest.mark.parametrize("command, flags", [
    ("SET k v NX", "OW update"), ("SET k v IFEQ v", "RW update"),
    ("SET k v GET", "RW access update"), ("DELEX k", "RM delete"), ("DELEX k IFNE v", "RW delete"),
    ("BITFIELD k OVERFLOW SAT GET u8 0", "RO access"),
    ("BITFIELD k GET u8 0 SET u8 0 1", "RW access update"),
])
def test_options_decide_what_a_command_is_said_to_do_with_its_key(client, command, flags):
    assert client.command("GETKEYSANDFLAGS", *command.split()) == [[b"k", flags.split()]]
