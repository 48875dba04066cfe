"""Checks on replies that read the same in RESP2 and RESP3."""

import contextlib

import pytest

from support.resp import ResponseError

SYNTAX = "ERR syntax error"
NOT_INTEGER = "ERR value is not an integer or out of range"
NOT_FLOAT = "ERR value is not a valid float"
WRONG_TYPE = "WRONGTYPE Operation against a key holding the wrong kind of value"


def wrong_arity(name):
    return f"ERR wrong number of arguments for '{name}' command"


@contextlib.contextmanager
def raises(text):
    """Expects an error reply with exactly this text."""
    with pytest.raises(ResponseError) as caught:
        yield
    assert str(caught.value) == text


def raises_like(pattern):
    """Expects an error reply in which the regular expression is found."""
    return pytest.raises(ResponseError, match=pattern)


def as_pairs(reply):
    """A list of 2-tuples, from a map, a flat array or an array of pairs."""
    if isinstance(reply, dict):
        return list(reply.items())
    if reply and isinstance(reply[0], list):
        return [(first, second) for first, second in reply]
    return list(zip(reply[::2], reply[1::2], strict=True))


def as_dict(reply):
    pairs = as_pairs(reply)
    result = dict(pairs)
    assert len(result) == len(pairs), "a key is repeated"
    return result
