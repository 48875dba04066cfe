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
