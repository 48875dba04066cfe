"""The history checker itself: it must tell each kind of fault from a sound history much like it."""

import pytest

from support import ResponseError
from support.history.model import FILLER, Operation
from support.history.search import find_fault


def op(sent_ms, received_ms, commands, replies, form="multi"):
    """`commands` is as "SET a 1; GET a"."""
    def word(text):
        return int(text) if text.isdigit() else text.encode() if text == "m" else text

    words = [tuple(map(word, command.split())) for command in commands.split(";")]
    return Operation(form, words, replies, sent_ms * 10**6, received_ms * 10**6)


def one(sent_ms, received_ms, command, reply):
    return op(sent_ms, received_ms, command, [reply], "plain")


# Each gives a history from one reply. Then come a sound value of that reply, and a faulty one.
CASES = {
    "stale read": (lambda x: [[one(0, 1, "SET a 1", "OK")], [one(2, 3, "GET a", x)]], b"1", None),
    "read from the future": (
        lambda x: [[one(2, 3, "SET a 1", "OK")], [one(0, 1, "GET a", x)]], None, b"1"),
    "lost update": (lambda x: [[one(0, 9, "INCR a", x)], [one(0, 9, "INCR a", 1)]], 2, 1),
    "pipeline out of order": (
        lambda x: [[one(0, 9, "SET a 1", "OK"), one(0, 9, "GET a", x)]], b"1", None),
    "write that comes and goes": (
        lambda x: [[one(0, 9, "SET a 1", "OK")], [one(1, 2, "GET a", b"1")],
                   [one(3, 4, "GET a", x)]], b"1", None),
    "half a transaction": (
        lambda x: [[op(0, 9, "INCR a; INCR b", [1, 1])], [one(0, 9, "MGET a b", [b"1", x])]],
        b"1", None),
    "write inside a script": (
        lambda x: [[op(0, 9, "GET a; GET a", [None, x], "script")], [one(0, 9, "INCR a", 1)]],
        None, b"1"),
    "two orders for two readers": (
        lambda x: [[one(0, 9, "INCR a", 1)], [one(0, 9, "INCR b", 1)],
                   [one(0, 9, "MGET a b", [b"1", None])], [one(0, 9, "MGET a b", [x, b"1"])]],
        b"1", None),
    "order that only a later read tells": (
        lambda x: [[one(0, 5, "MSET a 1 b 1", "OK")], [one(0, 9, "MSET a 2 b 2", "OK")],
                   [one(20, 21, "MGET a b", [b"1", x])]], b"1", b"2"),
    "watch that misses a write": (
        lambda x: [[one(0, 1, "WATCH a", "OK"), op(4, 5, "INCR b", x)], [one(2, 3, "INCR a", 1)]],
        None, [1]),
    "watch that fails for nothing": (
        lambda x: [[one(0, 1, "WATCH a", "OK"), op(4, 5, "INCR b", x)]], [1], None),
    "element taken twice": (
        lambda x: [[one(0, 9, "BLPOP q 1", [b"q", b"7"])], [one(0, 9, "LPOP q", x)],
                   [one(1, 2, "RPUSH q 7", 1)]], None, b"7"),
    "timeout beside an element": (
        lambda x: [[one(0, 1, "RPUSH q 7", 1)], [one(2, 9, "BLPOP q 1", x)]], [b"q", b"7"], None),
    "early expiry": (
        lambda x: [[one(0, 1, "SET a 1 PXAT 50", "OK"), one(2, 40, "GET a", x)]], b"1", None),
    "late expiry": (
        lambda x: [[one(0, 1, "SET a 1 PXAT 50", "OK"), one(60, 70, "GET a", x)]], None, b"1"),
    "return from expiry": (
        lambda x: [[one(0, 1, "SET a 1 PXAT 50", "OK"), one(2, 70, "GET a", None),
                    one(2, 70, "GET a", x)]], None, b"1"),
    "heavy command that sees half a move": (
        lambda x: [[one(0, 1, "SADD s m", 1), one(2, 9, "SMOVE s t m", 1)],
                   [one(2, 9, "SINTERCARD 2 s t", len(FILLER) + x)]], 0, 1),
    "two leases at once": (
        lambda x: [[one(0, 9, "GETLEASE a 999", [b"lease", 5])], [one(0, 9, "GETLEASE a 999", x)]],
        [b"wait"], [b"lease", 6]),
    "fill after an invalidation": (
        lambda x: [[one(0, 1, "GETLEASE a 999", [b"lease", 5]), one(4, 5, "SET a 1 LEASE 5", x)],
                   [one(2, 3, "DEL a", 0)]], None, "OK"),
    "write that outlives its rollback": (
        lambda x: [[op(2, 3, "INCR a; INCRBY a x", "aborted", "atomic"), one(4, 5, "GET a", x)]],
        None, b"1"),
    "rollback of a plain transaction": (
        lambda x: [[op(2, 3, "INCR a; INCRBY a x", [1, ResponseError("ERR")]),
                    one(4, 5, "GET a", x)]], b"1", None),
}


@pytest.mark.parametrize("history, sound, faulty", CASES.values(), ids=CASES)
def test_one_reply_makes_the_difference(history, sound, faulty):
    assert find_fault(history(sound)) is None
    assert "cannot go on" in find_fault(history(faulty))
