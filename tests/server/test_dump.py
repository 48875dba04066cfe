"""DUMP, RESTORE and MIGRATE."""

import socket

import pytest

from support import ResponseError, raises, raises_like
from support.data_files import crc64, rdb_payload
from support.datasets import FAR_MS, FIELD_DEADLINES, MODULE_TYPES, contents, fill
from support.replies import SYNTAX

TEXT = rdb_payload(b"\0\4text")


def test_restore_makes_a_key_of_a_dump(client):
    assert client.dump("key") is None
    assert client.restore("key", 0, TEXT) == "OK"
    assert (client.get("key"), client.ttl("key")) == (b"text", -1)
    assert client.dump("key")[:-10] == TEXT[:-10]
    with raises("BUSYKEY Target key name already exists."):
        client.restore("key", 0, TEXT)
    client.restore("key", 900_000, TEXT, "REPLACE", "IDLETIME", 1000)
    assert 800 < client.ttl("key") <= 900
    client.restore("key", FAR_MS, TEXT, "ABSTTL", "REPLACE", "FREQ", 5)
    assert client.pexpiretime("key") == FAR_MS
    assert client.restore("key", 1, TEXT, "ABSTTL", "REPLACE") == "OK"
    assert client.dbsize() == 0


@pytest.mark.parametrize("arguments, error", [
    ([-1, TEXT], "ERR Invalid TTL value, must be >= 0"),
    ([0, TEXT, "IDLETIME", -1], "ERR Invalid IDLETIME value, must be >= 0"),
    ([0, TEXT, "FREQ", 256], "ERR Invalid FREQ value, must be >= 0 and <= 255"),
    ([0, TEXT, "FREQ", 1, "IDLETIME", 1], SYNTAX),
    ([0, TEXT[:-1] + b"?"], "ERR DUMP payload version or checksum are wrong"),
    ([0, rdb_payload(b"\0\4text", 99)], "ERR DUMP payload version or checksum are wrong"),
    ([0, ""], "ERR DUMP payload version or checksum are wrong"),
    ([0, rdb_payload(b"\x63\0")], "ERR Bad data format"),
    ([0, rdb_payload(b"\2\0")], "ERR Bad data format"),
], ids=range(9))
def test_a_restore_that_fails_leaves_the_key(client, arguments, error):
    client.set("key", "old")
    with raises(error):
        client.restore("key", *arguments, "REPLACE")
    assert client.get("key") == b"old"


@pytest.mark.ondol_only
def test_a_spoilt_payload_is_refused_or_gives_a_sound_value(server, rng):
    client = server.connect()
    fill(client, FIELD_DEADLINES, MODULE_TYPES)
    payloads = [payload for key in client.keys("*") if len(payload := client.dump(key)) < 500]
    client.flushall()
    for number in range(600):
        data = bytearray(rng.choice(payloads)[:-8])
        data[rng.randrange(len(data) - 2)] = rng.choice([0, 0x7f, 0x80, 0xff, rng.randrange(256)])
        (reply,) = client.pipeline([["RESTORE", number, 0, bytes(data) + crc64(data)]])
        assert reply == "OK" or str(reply) == "ERR Bad data format"
    for key in client.keys("*"):
        assert client.restore("copy", 0, client.dump(key), "REPLACE") == "OK"


@pytest.mark.ondol_only
def test_migrate_moves_every_type_and_both_sides_log_it(new_server):
    source, target = new_server(), new_server()
    client = source.connect()
    fill(client, FIELD_DEADLINES, MODULE_TYPES, [["SELECT", 9], ["FLUSHDB"], ["SELECT", 0]])
    before = contents(source)
    keys = client.keys("*")
    assert client.migrate("127.0.0.1", target.port, "", 0, 60_000, "KEYS", "missing", *keys) == "OK"
    moved = contents(target)
    for server in (source, target):
        server.kill()
        server.start()
    assert (contents(source), contents(target)) == ({}, moved)
    for name, (type, deadline_ms, value) in before.items():
        transit_ms = 60_000 if deadline_ms > 0 else 0
        assert moved[name] == (type, pytest.approx(deadline_ms, abs=transit_ms), value)


def test_migrate_keeps_what_the_target_did_not_take(client, new_server, free_port):
    other = new_server()
    target = other.connect()
    to = "127.0.0.1", other.port
    target.pipeline([["SELECT", 3], ["SET", "taken", "theirs"]])
    client.mset("taken", "ours", "free", "ours")
    assert client.migrate(*to, "missing", 3, 60_000) == "NOKEY"
    with raises_like("^ERR Target instance replied with error: BUSYKEY"):
        client.migrate(*to, "", 3, 60_000, "KEYS", "taken", "free")
    assert client.mget("taken", "free") == [b"ours", None]
    assert target.mget("taken", "free") == [b"theirs", b"ours"]
    assert client.migrate(*to, "taken", 3, 60_000, "COPY", "REPLACE") == "OK"
    assert client.get("taken") == target.get("taken") == b"ours"

    with raises_like("^ERR Target instance replied with error: ERR DB index"):
        client.migrate(*to, "taken", 99, 60_000)
    with raises_like("^IOERR"):
        client.migrate("127.0.0.1", free_port(), "taken", 0, 60_000)
    with socket.create_server(("127.0.0.1", 0)) as silent, raises_like("^IOERR"):
        client.migrate(*silent.getsockname(), "taken", 0, 20)
    with pytest.raises(ResponseError, match="must be set to the empty string"):
        client.migrate(*to, "taken", 0, 0, "KEYS", "free")
    assert client.get("taken") == b"ours"
