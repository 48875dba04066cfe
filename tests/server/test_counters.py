"""INCR and its kin."""

import pytest

from support import raises
from support.replies import NOT_FLOAT, NOT_INTEGER, SYNTAX

MAX = 2**63 - 1
MIN = -(2**63)


def test_a_missing_counter_starts_at_zero(client):
    assert client.incr("a") == 1
    assert client.decr("b") == -1
    assert client.incrby("c", -7) == -7
    assert client.decrby("d", -7) == 7
    assert client.mget("a", "b", "c", "d") == [b"1", b"-1", b"-7", b"7"]


def test_a_counter_crosses_every_width(client):
    targets = [sign * 2**bits + step for sign in (1, -1) for bits in range(63) for step in (-1, 0)]
    deltas = [after - before for before, after in zip([0, *targets], targets)]
    assert client.pipeline(["INCRBY", "n", delta] for delta in deltas) == targets


def test_text_built_by_append_can_be_counted(client):
    client.append("n", 1)
    client.append("n", 9)
    assert client.incr("n") == 20
    assert client.append("n", "!") == 3


@pytest.mark.parametrize("start, command", [
    (MAX, ["INCR", "n"]), (MIN, ["DECR", "n"]), (1, ["INCRBY", "n", MAX]),
    (-1, ["INCRBY", "n", MIN]), (-2, ["DECRBY", "n", MAX]),
])
def test_overflow_leaves_the_counter_unchanged(client, start, command):
    client.set("n", start)
    with raises("ERR increment or decrement would overflow"):
        client.call(*command)
    assert int(client.get("n")) == start


def test_decrby_refuses_the_number_that_has_no_negative(client):
    with raises("ERR decrement would overflow"):
        client.decrby("n", MIN)
    assert client.exists("n") == 0


@pytest.mark.parametrize("text", ["", "a", " 1", "1 ", "+1", "01", "-0", "1.0", str(MAX + 1)])
def test_only_canonical_integers_count(client, text):
    client.set("stored", text)
    with raises(NOT_INTEGER):
        client.incr("stored")
    with raises(NOT_INTEGER):
        client.incrby("missing", text)
    assert client.mget("stored", "missing") == [text.encode(), None]


@pytest.mark.parametrize("start, delta, total", [
    ("10.5", "0.25", b"10.75"), ("5.0e3", "2.0e2", b"5200"), ("1", "-1", b"0"),
    ("-0.5", ".5", b"0"), ("3", "+1.", b"4"), ("0", "1e18", b"1000000000000000000"),
    pytest.param("128", "0.1", b"128.1", marks=pytest.mark.ondol_only),
    pytest.param("1000000.1", "0.2", b"1000000.3", marks=pytest.mark.ondol_only),
])
def test_incrbyfloat_stores_and_returns_plain_digits(client, start, delta, total):
    client.set("n", start)
    assert client.incrbyfloat("n", delta) == total
    assert client.get("n") == total


@pytest.mark.ondol_only
def test_incrbyfloat_adds_cents_without_drift(client):
    assert client.pipeline([["INCRBYFLOAT", "n", "19.99"]] * 1000)[-1] == b"19990"


@pytest.mark.parametrize("start, delta, error", [
    ("1", "nan", NOT_FLOAT), ("1", "", NOT_FLOAT), ("1", " 1", NOT_FLOAT), ("1", "1\0", NOT_FLOAT),
    ("pear", "1", NOT_FLOAT), ("1 ", "1", NOT_FLOAT),
    ("1", "inf", "ERR increment would produce NaN or Infinity"),
], ids=repr)
def test_incrbyfloat_errors_change_nothing(client, start, delta, error):
    client.set("n", start)
    with raises(error):
        client.incrbyfloat("n", delta)
    assert client.get("n") == start.encode()


@pytest.mark.parametrize("start, options, total, applied", [
    (10, "", 11, 1),
    (10, "BYINT -3", 7, -3),
    (10, "BYINT 5 UBOUND 15", 15, 5),
    (10, "BYINT 6 UBOUND 15", 10, 0),
    (10, "BYINT 6 UBOUND 15 SATURATE", 15, 5),
    (10, "BYINT -20 LBOUND 0", 10, 0),
    (10, "SATURATE LBOUND 0 BYINT -20", 0, -10),
    (100, "UBOUND 10 SATURATE", 10, -90),
    (MAX - 1, "BYINT 5", MAX - 1, 0),
    (MAX - 1, "BYINT 5 SATURATE", MAX, 1),
])
def test_increx_keeps_within_its_bounds(client, start, options, total, applied):
    client.set("n", start)
    assert client.increx("n", *options.split()) == [total, applied]
    assert int(client.get("n")) == total


def test_increx_counts_in_floats(client):
    assert client.increx("n", "BYFLOAT", 1.5) == client.by_protocol([b"1.5"] * 2, [1.5] * 2)
    reply = client.increx("n", "BYFLOAT", 1, "UBOUND", 1.75, "SATURATE")
    assert reply == client.by_protocol([b"1.75", b"0.25"], [1.75, 0.25])


def test_increx_sets_a_deadline_once_with_enx(client):
    client.increx("n", "EXAT", 5_000_000_000, "ENX")
    client.increx("n", "EXAT", 6_000_000_000, "ENX")
    assert client.expiretime("n") == 5_000_000_000
    assert client.increx("n", "PERSIST") == [3, 1]
    assert client.ttl("n") == -1


def test_a_refused_increx_creates_no_key(client):
    assert client.increx("n", "BYINT", 5, "UBOUND", 3, "EX", 100) == [0, 0]
    assert client.exists("n") == 0


@pytest.mark.parametrize("options, error", [
    ("BYINT 1 BYFLOAT 1", SYNTAX),
    ("PERSIST ENX", SYNTAX),
    ("ENX", "ERR ENX flag requires an expiration"),
    ("BYINT 1.5", "ERR Increment is not an integer or out of range"),
    ("BYFLOAT x", "ERR Increment is not a valid float"),
    ("BYFLOAT inf", "ERR BYFLOAT increment cannot be Infinity"),
    ("LBOUND x", "ERR LBOUND is not an integer or out of range"),
    ("BYFLOAT 1 UBOUND x", "ERR UBOUND is not a valid float"),
    ("LBOUND 5 UBOUND 1", "ERR LBOUND can't be greater than UBOUND"),
])
def test_increx_with_bad_options_changes_nothing(client, options, error):
    with raises(error):
        client.increx("n", *options.split())
    assert client.exists("n") == 0
