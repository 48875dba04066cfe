"""Streams keep their state on the way to and from both peers."""

import shutil

import pytest

from support import as_dict
from support.streams import UNLOGGED_FIELDS, busy_stream, numbers, read_group, whole_stream

# What Valkey's XINFO lacks.
REDIS_8_FIELDS = (
    "idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added",
    "iids-duplicates", "nacked-count",
)


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_stream_goes_both_ways(server, new_peer, peer):
    ours, theirs = server.connect(), new_peer(peer).connect()
    for key, source, target in [("out", ours, theirs), ("in", theirs, ours)]:
        source.pipeline(busy_stream(key, newest=False))
        target.restore(key, 0, source.dump(key))
        assert whole_stream(ours, key, REDIS_8_FIELDS) == whole_stream(theirs, key, REDIS_8_FIELDS)
        assert ours.xtrim(key, "MAXLEN", "~", 10) == theirs.xtrim(key, "MAXLEN", "~", 10) > 0


def test_released_entries_and_idempotent_ids_come_from_redis(server, redis_server):
    ours, theirs = server.connect(), redis_server.connect()
    *_, first, automatic = theirs.pipeline(busy_stream("s"))
    ours.restore("s", 0, theirs.dump("s"))
    assert whole_stream(ours, "s") == whole_stream(theirs, "s")
    assert ours.xadd("s", "IDMP", "p", "first", "*", "n", 1) == first
    assert ours.xadd("s", "IDMPAUTO", "q", "*", "m", 3, "n", 2) == automatic
    assert numbers(read_group(ours, "ann", "COUNT", 2, "CLAIM", 10**9)) == [130, 129]


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_released_entries_reach_a_peer_as_those_of_a_stand_in(server, new_peer, peer):
    ours, theirs = server.connect(), new_peer(peer).connect()
    ours.pipeline(busy_stream("s"))
    theirs.restore("s", 0, ours.dump("s"))
    assert as_dict(theirs.xpending("s", "g")[3])[b"(released)"] == b"2"

    ours.restore("back", 0, theirs.dump("s"))
    assert whole_stream(ours, "back")["groups"] == whole_stream(ours, "s")["groups"]
    assert numbers(theirs.xautoclaim("s", "g", "ann", 10**9, 120, "JUSTID")[1]) == [129, 130]


@pytest.mark.parametrize("peer, we_write", [
    ("redis", True), ("redis", False), ("valkey", True), ("valkey", False),
])
def test_a_log_rebuilds_the_stream_on_the_other_side(new_server, new_peer, peer, we_write):
    ours, theirs = new_server(start=False), new_peer(peer, appendonly="yes", start=False)
    writer, reader = (ours, theirs) if we_write else (theirs, ours)
    omitted = UNLOGGED_FIELDS + (REDIS_8_FIELDS if peer == "valkey" else ())
    client = writer.start().connect()
    # The peers leave a consumer's reading of its own pending entries out of their logs.
    client.pipeline(command for command in busy_stream("s", newest=peer == "redis")
                    if we_write or command[-3:] != ["STREAMS", "s", 0])
    expected = whole_stream(client, "s", omitted)
    writer.stop()
    shutil.copytree(writer.dir / "appendonlydir", reader.dir / "appendonlydir")
    assert whole_stream(reader.start().connect(), "s", omitted) == expected
