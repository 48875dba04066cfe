"""A stream's whole state survives a snapshot, the log and DUMP."""

import pytest

from support.streams import UNLOGGED_FIELDS, busy_stream, numbers, read_group, whole_stream

pytestmark = pytest.mark.ondol_only


def check_behaviour(client, key, replies):
    """What XINFO does not show: which messages are duplicates, and the order of release."""
    *_, first, automatic = replies
    assert client.xadd(key, "IDMP", "p", "first", "*", "n", 1) == first
    assert client.xadd(key, "IDMPAUTO", "q", "*", "m", 3, "n", 2) == automatic
    claimed = read_group(client, "ann", "COUNT", 3, "CLAIM", 40000, key=key)
    assert numbers(claimed) == [130, 129, 123]


def test_a_snapshot_keeps_everything(new_server):
    server = new_server(appendonly="no")
    client = server.connect()
    replies = client.pipeline(busy_stream("s"))
    expected = whole_stream(client, "s")
    client.save()
    server.restart(stream_idmp_maxsize=5)
    assert whole_stream(server.connect(), "s") == expected
    check_behaviour(server.connect(), "s", replies)


def test_the_log_rebuilds_the_stream_whatever_the_size_of_runs(new_server):
    server = new_server()
    client = server.connect()
    replies = client.pipeline(busy_stream("s"))
    expected = whole_stream(client, "s", UNLOGGED_FIELDS)
    server.kill()
    server.start(stream_node_max_entries=7)
    assert whole_stream(server.connect(), "s", UNLOGGED_FIELDS) == expected
    check_behaviour(server.connect(), "s", replies)


def test_dump_keeps_everything_even_beside_a_consumer_named_like_the_stand_in(client):
    replies = client.pipeline(busy_stream("s"))
    client.xclaim("s", "g", "(released)", 0, "140-2")
    client.restore("t", 0, client.dump("s"))
    assert whole_stream(client, "t") == whole_stream(client, "s")
    check_behaviour(client, "t", replies)


def test_an_empty_stream_is_kept(client):
    client.xadd("s", "MAXLEN", 0, "5-5", "f", "v")
    client.restore("t", 0, client.dump("s"))
    assert whole_stream(client, "t") == whole_stream(client, "s")


# DUMP of one stream in RDB types 15, 19 and 26, by the version of Redis that wrote it.
OLDER_PAYLOADS = {
    "6.2": (
        "0f011000000000000000010000000000000001c34042404907490000001d0003014000078161020001020100"
        "20010301010401401403dfff0202200a4016600a0c81620281780281630281790208202b0003401600042021"
        "00ff03040001016703000200000000000000020000000000000000125554d7a2010000010000000000000003"
        "0000000000000000125554d7a2010000010103616e6e125554d7a20100000200000000000000020000000000"
        "000000000000000000000300000000000000000900d65f73437e33af9f"),
    "7.0": (
        "13011000000000000000010000000000000001c34042404907490000001d0003014000078161020001020100"
        "20010301010401401403dfff0202200a4016600a0c81620281780281630281790208202b0003401600042021"
        "00ff030400010102000401016703000302000000000000000200000000000000000f5654d7a2010000010000"
        "00000000000300000000000000000f5654d7a2010000010103616e6e0f5654d7a20100000200000000000000"
        "020000000000000000000000000000000300000000000000000a00bc52a3da04180b8a"),
    "8.6": (
        "1a011000000000000000010000000000000001c34042404907490000001d0003014000078161020001020100"
        "20010301010401401403dfff0202200a4016600a0c81620281780281630281790208202b0003401600042021"
        "00ff03040001010200040101670300030200000000000000020000000000000000b45754d7a2010000010000"
        "0000000000030000000000000000b45754d7a2010000010103616e6eb45754d7a2010000b45754d7a2010000"
        "020000000000000002000000000000000000000000000000030000000000000000406440640000000d006ea0"
        "ea4a9b25a130"),
}


@pytest.mark.parametrize("version", OLDER_PAYLOADS)
def test_older_encodings_are_read(client, version):
    client.restore("s", 0, bytes.fromhex(OLDER_PAYLOADS[version]))
    assert client.xrange("s", "-", "+") == [
        [b"1-1", [b"a", b"1"]], [b"3-0", [b"b", b"x", b"c", b"y"]], [b"4-0", [b"a", b"4"]]]
    assert client.xpending("s", "g") == [2, b"2-0", b"3-0", [[b"ann", b"2"]]]
    assert numbers(read_group(client, "bob")) == [4]
