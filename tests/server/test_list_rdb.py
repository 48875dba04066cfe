"""Lists in each encoding that Redis has saved them in."""

import struct

import pytest

from support import raises
from support.payload import length, seal, string


def ziplist(*entries):
    """Each entry is its encoding byte and its data."""
    body, previous = b"", 0
    for entry in entries:
        body, previous = body + bytes([previous]) + entry, 1 + len(entry)
    size = 10 + len(body) + 1
    return string(struct.pack("<IIH", size, size - 1 - previous, len(entries)) + body + b"\xff")


def listpack(*entries):
    body = b"".join(entry + bytes([len(entry)]) for entry in entries)
    return string(struct.pack("<IH", 6 + len(body) + 1, len(entries)) + body + b"\xff")


PLAIN, PACKED = length(1), length(2)


@pytest.mark.parametrize("body", [
    b"\x01" + length(3) + string(b"pear") + b"\xc0\x07" + string(b""),
    b"\x0a" + ziplist(b"\x04pear", b"\xf8", b"\x00"),
    b"\x0e" + length(3) + ziplist(b"\x04pear", b"\xfe\x07") + ziplist() + ziplist(b"\x00"),
    b"\x12" + length(2) + PLAIN + string(b"pear") + PACKED + listpack(b"\x07", b"\x80"),
], ids=["linked list", "ziplist", "quicklist of ziplists", "quicklist of listpacks"])
def test_each_encoding_loads(server, body):
    client = server.connect()
    client.restore("l", 0, seal(body, version=10))
    assert client.lrange("l", 0, -1) == [b"pear", b"7", b""]


@pytest.mark.parametrize("body", [
    b"\x01" + length(0),
    b"\x01" + length(2**62) + string(b"pear"),
    b"\x0a" + ziplist(b"\x3fpear"),
    b"\x12" + length(1) + length(3) + string(b"pear"),
    b"\x12" + length(2) + PACKED + listpack(b"\x07"),
], ids=["empty", "huge count", "entry past the end", "unknown node", "node missing"])
@pytest.mark.ondol_only  # By default Redis does not look inside ziplists.
def test_a_damaged_list_is_refused(server, body):
    client = server.connect()
    with raises("ERR Bad data format"):
        client.restore("l", 0, seal(body, version=10))
    assert client.dbsize() == 0
