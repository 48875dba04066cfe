"""Consumer groups: delivery, pending entries, claiming and lag."""

import pytest

from support import as_dict, raises
from support.streams import busy_stream, fill, numbers, read_group, whole_stream
from support.threads import run_together

HOUR_MS = 3_600_000


@pytest.fixture
def group(client):
    """Entries 1 to 10 in `s`, and the group `g`, which has read none."""
    fill(client, "s", 10)
    client.xgroup("CREATE", "s", "g", 0)


def pending(client, *options):
    """The owner and the delivery count of each pending entry, by its number."""
    rows = client.xpending("s", "g", *options, "-", "+", 1000)
    return {number: (row[1].decode(), row[3]) for number, row in zip(numbers(rows), rows)}


def progress(client):
    info = as_dict(client.xinfo("GROUPS", "s")[0])
    return info[b"entries-read"], info[b"lag"]


def test_each_entry_goes_to_one_consumer_and_is_pending_until_acknowledged(client, group):
    assert numbers(read_group(client, "bob", "COUNT", 2)) == [1, 2]
    assert numbers(read_group(client, "ann", "COUNT", 1)) == [3]
    assert numbers(read_group(client, "ann", "NOACK")) == list(range(4, 11))
    assert read_group(client, "ann") == []
    assert client.xpending("s", "g") == [3, b"1-0", b"3-0", [[b"ann", b"1"], [b"bob", b"2"]]]
    assert client.xack("s", "g", 1, 1, 3, 9) == 2
    assert pending(client) == {2: ("bob", 1)}


def test_a_consumer_reads_its_own_pending_entries_again(client, group):
    read_group(client, "ann", "COUNT", 3)
    client.xdel("s", 2)
    assert read_group(client, "ann", id=1) == [[b"2-0", None], [b"3-0", [b"n", b"3"]]]
    assert read_group(client, "bob", id=0) == []
    assert pending(client) == {1: ("ann", 1), 2: ("ann", 1), 3: ("ann", 2)}


def test_a_missing_group_in_any_stream_delivers_nothing(client, group):
    with raises("NOGROUP No such key 't' or consumer group 'g' in XREADGROUP with GROUP option"):
        client.xreadgroup("GROUP", "g", "ann", "STREAMS", "s", "t", ">", ">")
    assert pending(client) == {}


def test_a_consumer_may_be_called_streams(client, group):
    reply = client.xreadgroup("COUNT", 1, "GROUP", "g", "streams", "STREAMS", "s", ">")
    assert numbers(as_dict(reply)[b"s"]) == [1]


def test_xgroup_moves_and_removes(client, group):
    with raises("BUSYGROUP Consumer Group name already exists"):
        client.xgroup("CREATE", "s", "g", "$")
    read_group(client, "ann", "COUNT", 3)
    client.xgroup("SETID", "s", "g", 2)
    assert numbers(read_group(client, "bob", "COUNT", 1)) == [3]
    assert client.xgroup("DELCONSUMER", "s", "g", "ann") == 2
    assert pending(client) == {3: ("bob", 1)}
    assert [client.xgroup("CREATECONSUMER", "s", "g", name) for name in ("bob", "cy")] == [0, 1]
    assert [client.xgroup("DESTROY", "s", "g") for _ in range(2)] == [1, 0]


def test_xclaim_takes_only_what_has_been_idle(client, group):
    read_group(client, "ann", "COUNT", 3)
    client.xclaim("s", "g", "ann", 0, 2, 3, "IDLE", 2 * HOUR_MS, "JUSTID")
    assert pending(client, "IDLE", HOUR_MS) == {2: ("ann", 1), 3: ("ann", 1)}
    client.xdel("s", 3)
    assert numbers(client.xclaim("s", "g", "bob", HOUR_MS, 1, 2, 3, 4)) == [2]
    assert client.xclaim("s", "g", "cy", 0, 4, 99, "FORCE", "JUSTID", "RETRYCOUNT", 5) == [b"4-0"]
    assert pending(client) == {1: ("ann", 1), 2: ("bob", 2), 4: ("cy", 5)}


def test_xautoclaim_scans_in_steps_and_reports_deleted_entries(client, group):
    read_group(client, "ann", "COUNT", 5)
    client.xdel("s", 2)
    assert client.xautoclaim("s", "g", "bob", 0, "-", "COUNT", 3, "JUSTID") == [
        b"4-0", [b"1-0", b"3-0"], [b"2-0"]]
    cursor, entries, deleted = client.xautoclaim("s", "g", "bob", 0, "(4")
    assert (cursor, numbers(entries), deleted) == (b"0-0", [5], [])
    assert pending(client) == {1: ("bob", 1), 3: ("bob", 1), 4: ("ann", 1), 5: ("bob", 2)}


def test_xnack_releases_entries_and_sets_their_counts(client, group):
    read_group(client, "ann", "COUNT", 4)
    for number, mode in enumerate(["SILENT", "FAIL", "FATAL"], 1):
        assert client.xnack("s", "g", mode, "IDS", 2, number, 9) == 1
    assert client.xnack("s", "g", "FAIL", "IDS", 2, 9, 99, "FORCE", "RETRYCOUNT", 6) == 1
    assert pending(client) == {
        1: ("", 0), 2: ("", 1), 3: ("", 2**63 - 1), 4: ("ann", 1), 9: ("", 6)}
    assert numbers(client.xautoclaim("s", "g", "bob", HOUR_MS, 0)[1]) == [1, 2, 3, 9]
    assert pending(client)[3] == ("bob", 2**63 - 1)


def test_claim_gives_released_then_idle_then_new_entries(client, group):
    read_group(client, "ann", "COUNT", 8)
    client.xclaim("s", "g", "ann", 0, 1, "IDLE", 2 * HOUR_MS)
    client.xclaim("s", "g", "ann", 0, 2, 7, "IDLE", 3 * HOUR_MS)
    client.xnack("s", "g", "FAIL", "IDS", 2, 5, 4)
    client.xdel("s", 7)
    entries = read_group(client, "bob", "COUNT", 5, "CLAIM", HOUR_MS)
    assert numbers(entries) == [5, 4, 2, 1, 9]
    assert [entry[3] for entry in entries] == [1, 1, 2, 2, 0]
    assert entries[2][2] >= 3 * HOUR_MS and entries[4][2] == 0


def test_xackdel_waits_for_the_last_group(client, group):
    client.xgroup("CREATE", "s", "h", 0)
    read_group(client, "ann", "COUNT", 2)
    read_group(client, "ann", "COUNT", 1, group="h")
    assert client.xackdel("s", "g", "ACKED", "IDS", 3, 1, 2, 3) == [2, 2, -1]
    assert client.xackdel("s", "h", "ACKED", "IDS", 1, 1) == [1]
    assert client.xlen("s") == 9


def test_lag_follows_reads_and_trims(client, group):
    assert progress(client) == (None, 10)
    read_group(client, "ann", "COUNT", 2)
    assert progress(client) == (2, 8)
    client.xtrim("s", "MAXLEN", 4)
    assert progress(client) == (2, 4)
    read_group(client, "ann", "COUNT", 1)
    assert progress(client) == (7, 3)
    client.xtrim("s", "MAXLEN", 0)
    assert progress(client)[1] == 0


def test_lag_is_unknown_while_a_deletion_lies_ahead(client, group):
    read_group(client, "ann", "COUNT", 3)
    client.xdel("s", 2)
    assert progress(client) == (3, 7)
    client.xdel("s", 6)
    assert progress(client) == (3, None)
    read_group(client, "ann")
    assert progress(client) == (10, 0)


def test_reading_for_a_group_does_not_disturb_watch(client, group):
    client.watch("s")
    read_group(client, "ann", "COUNT", 1)
    assert client.transaction([["XACK", "s", "g", 1]]) == [1]


def test_a_copy_has_all_the_state_and_shares_none(client):
    client.pipeline(busy_stream("s"))
    expected = whole_stream(client, "s")
    client.copy("s", "t")
    client.xgroup("DESTROY", "s", "g")
    client.delete("s")
    assert whole_stream(client, "t") == expected


def test_concurrent_consumers_get_each_entry_once(server):
    client, received = server.connect(), []
    fill(client, "s", 2000)
    client.xgroup("CREATE", "s", "g", 0)

    def consumer(name):
        own = server.connect()

        def consume():
            while entries := read_group(own, name, "COUNT", 17):
                received.extend(numbers(entries))
                assert own.xack("s", "g", *(id for id, _ in entries)) == len(entries)

        return consume

    run_together([consumer(name) for name in "abcd"])
    assert sorted(received) == list(range(1, 2001))
    assert client.xpending("s", "g")[0] == 0
