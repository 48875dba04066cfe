"""Adding to streams, reading them by position, deleting and trimming."""

import time

import pytest

from support import as_dict, raises, raises_like, wait_until
from support.replies import WRONG_TYPE, wrong_arity
from support.streams import fill, numbers, read_group, stream_info

LAST = 2**64 - 1
BAD_ID = "ERR Invalid stream ID specified as stream command argument"
NOT_ABOVE_TOP = "ERR The ID specified in XADD is equal or smaller than the target stream top item"


def test_automatic_ids_follow_the_clock_and_rise(client):
    start_ms = int(time.time() * 1000)
    replies = client.pipeline([["XADD", "s", "*", "f", "v"]] * 300)
    ids = [tuple(map(int, id.split(b"-"))) for id in replies]
    assert ids == sorted(set(ids))
    assert start_ms <= ids[0][0] <= time.time() * 1000
    assert (client.xlen("s"), client.type("s")) == (300, "stream")


def test_automatic_ids_go_on_from_one_in_the_future(client):
    client.xadd("s", f"{2**62}-{LAST}", "f", "v")
    assert client.xadd("s", "*", "f", "v") == b"%d-0" % (2**62 + 1)
    client.xadd("s", f"{LAST}-{LAST}", "f", "v")
    with raises("ERR The stream has exhausted the last possible ID, unable to add more items"):
        client.xadd("s", "*", "f", "v")


def test_ids_may_be_partial_or_padded(client):
    ids = ["0-*", "5", "5-*", "6-*", "007-010"]
    added = [client.xadd("s", id, "f", "v") for id in ids]
    assert added == [b"0-1", b"5-0", b"5-1", b"6-0", b"7-10"]
    for id in ("7-10", "7", "6-*"):
        with raises(NOT_ABOVE_TOP):
            client.xadd("s", id, "f", "v")


def test_a_refused_xadd_makes_no_key(client):
    for id in ("x", "1-", "-1", "1-2-3", "+", LAST + 1, "1-1-*"):
        with raises(BAD_ID):
            client.xadd("s", id, "f", "v")
    with raises("ERR The ID specified in XADD must be greater than 0-0"):
        client.xadd("s", "0-0", "f", "v")
    with raises(wrong_arity("xadd")):
        client.xadd("s", "*", "f", "v", "g")
    assert client.xadd("s", "NOMKSTREAM", "*", "f", "v") is None
    assert client.exists("s") == 0


def test_fields_come_back_as_they_were_sent(client):
    entries = [
        [b"a", b"1", b"b", b"-9223372036854775808"],
        [b"a", b"0012", b"b", b"9223372036854775808"],
        [b"b", b"", b"a", b"\0\r\n"],
        [b"a", b"1", b"a", b"2"],
        [b"n" * 100_000, b"v" * 100_000],
        [b"a", b"12345", b"b", b"-0"],
    ]
    ids = [client.xadd("s", "*", *fields) for fields in entries]
    assert client.xrange("s", "-", "+") == [list(pair) for pair in zip(ids, entries)]


def test_ranges_cross_runs_in_both_directions(client):
    fill(client, "s", 350)
    assert numbers(client.xrange("s", 98, 203)) == list(range(98, 204))
    assert numbers(client.xrevrange("s", 203, 98)) == list(range(203, 97, -1))
    assert numbers(client.xrange("s", "(100", "(103-0")) == [101, 102]
    assert numbers(client.xrevrange("s", "+", "-", "COUNT", 2)) == [350, 349]
    assert client.xrange("s", 9, 8) == client.xrange("missing", "-", "+") == []


def test_xdel_checks_every_id_first_and_leaves_an_empty_stream(client):
    fill(client, "s", 2)
    with raises(BAD_ID):
        client.xdel("s", 1, "x")
    assert client.xdel("s", 1, 2, 2, 3) == 2
    assert (client.xlen("s"), client.exists("s")) == (0, 1)
    with raises(NOT_ABOVE_TOP):
        client.xadd("s", 2, "f", "v")


@pytest.mark.parametrize("options, first_left", [
    ("MAXLEN 120", 231), ("MAXLEN = 349", 2), ("MINID 231", 231), ("MAXLEN 400", 1),
    ("MAXLEN ~ 120", 201), ("MINID ~ 200", 101), ("MINID ~ 201", 201),
    ("MAXLEN ~ 0 LIMIT 199", 101), ("MAXLEN ~ 1 LIMIT 0", 301),
])
def test_trimming_is_exact_or_by_whole_runs(client, options, first_left):
    fill(client, "s", 350)
    assert client.xtrim("s", *options.split()) == first_left - 1
    assert numbers(client.xrange("s", "-", "+")) == list(range(first_left, 351))


def test_xadd_trims_after_adding(client):
    fill(client, "s", 5)
    client.xadd("s", "MAXLEN", 2, 6, "f", "v")
    assert numbers(client.xrange("s", "-", "+")) == [5, 6]
    assert client.xadd("s", "MINID", 8, 7, "f", "v") == b"7-0"
    assert client.xlen("s") == 0


def test_settings_bound_the_size_of_runs(client):
    client.config("SET", "stream-node-max-entries", 10)
    fill(client, "few", 35)
    assert client.xtrim("few", "MAXLEN", "~", 12) == 20
    client.config("SET", "stream-node-max-bytes", 100)
    client.pipeline([["XADD", "large", "*", "f", "v" * 100]] * 5)
    assert client.xtrim("large", "MAXLEN", "~", 2) == 3


@pytest.mark.parametrize("policy, entries, pending", [
    ("KEEPREF", [6], [1, 3]), ("DELREF", [6], []), ("ACKED", [1, 3, 5, 6], [1, 3]),
])
@pytest.mark.parametrize("removal", ["XTRIM s MINID 6", "XDELEX s IDS 5 1 2 3 4 5"])
def test_the_policy_decides_about_what_groups_need(client, removal, policy, entries, pending):
    fill(client, "s", 6)
    client.xgroup("CREATE", "s", "g", 0)
    read_group(client, "ann", "COUNT", 4)
    client.xack("s", "g", 2, 4)
    client.call(*removal.split(), policy)
    assert numbers(client.xrange("s", "-", "+")) == entries
    assert numbers(client.xpending("s", "g", "-", "+", 10)) == pending


def test_trimming_by_acked_finds_what_was_acknowledged_in_a_long_backlog(client):
    fill(client, "s", 3000)
    client.xgroup("CREATE", "s", "g", 0)
    read_group(client, "ann")
    assert client.xtrim("s", "MAXLEN", 10, "ACKED") == 0
    for number in (1500, 2900, 1, 777):
        client.xack("s", "g", number)
        assert client.xtrim("s", "MAXLEN", 10, "ACKED") == 1
        assert client.xrange("s", number, number) == []


def test_xsetid_moves_the_last_id_but_not_below_an_entry(client):
    fill(client, "s", 3)
    with raises_like("smaller than the target stream top item"):
        client.xsetid("s", 2)
    client.xsetid("s", "9-9", "ENTRIESADDED", 20, "MAXDELETEDID", 5)
    assert client.xadd("s", "9-*", "f", "v") == b"9-10"
    info = stream_info(client, "s")
    assert (info["entries-added"], info["max-deleted-entry-id"]) == (21, b"5-0")


def test_a_repeated_idempotent_xadd_adds_nothing(client):
    first = client.xadd("s", "IDMP", "p", "order-1", "*", "f", 1)
    assert client.xadd("s", "IDMP", "p", "order-1", "*", "f", 2) == first
    assert client.xadd("s", "IDMP", "q", "order-1", "*", "f", 1) != first
    automatic = client.xadd("s", "IDMPAUTO", "p", "*", "a", 1, "b", 2)
    assert client.xadd("s", "IDMPAUTO", "p", "*", "b", 2, "a", 1) == automatic
    assert client.xadd("s", "IDMPAUTO", "p", "*", "a", 2, "b", 1) != automatic
    info = stream_info(client, "s")
    names = ["length", "pids-tracked", "iids-tracked", "iids-added", "iids-duplicates"]
    assert [info[name] for name in names] == [4, 2, 4, 4, 2]
    with raises("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs"):
        client.xadd("s", "IDMP", "p", "order-2", f"{2**62}", "f", 1)


def test_a_producer_is_remembered_up_to_a_count_and_until_the_limits_change(client):
    def add(token):
        return client.xadd("s", "IDMP", "p", token, "*", "f", "v")

    client.config("SET", "stream-idmp-maxsize", 2)
    a, b, c = add("a"), add("b"), add("c")
    assert (add("b"), add("c")) == (b, c) and add("a") != a
    client.xcfgset("s", "IDMP-MAXSIZE", 2)
    assert add("c") == c
    client.xcfgset("s", "IDMP-MAXSIZE", 3)
    assert add("c") != c


def test_a_record_lapses_by_the_time_in_its_entrys_id(client):
    old, recent = f"{int(time.time() - 4000) * 1000}-0", f"{int(time.time()) * 1000}-0"
    client.config("SET", "stream-idmp-duration", 3600)
    for id in (old, recent):
        client.xadd("s", id, "f", "v")
        client.xidmprecord("s", "p", id, id)
    wait_until(lambda: stream_info(client, "s")["iids-tracked"] == 1)
    assert client.xadd("s", "IDMP", "p", recent, "*", "f", "v") == recent.encode()
    assert client.xadd("s", "IDMP", "p", old, "*", "f", "v") != old.encode()
    with raises("ERR IID already exists for this producer with a different stream ID"):
        client.xidmprecord("s", "p", recent, old)


def test_xread_gives_what_follows_each_id(client):
    fill(client, "a", 3)
    fill(client, "b", 3)
    fill(client, "c", 3)
    reply = as_dict(client.xread("COUNT", 2, "STREAMS", "a", "b", "c", "none", 0, "+", "$", 0))
    assert {key: numbers(entries) for key, entries in reply.items()} == {b"a": [1, 2], b"b": [3]}
    assert client.xread("STREAMS", "a", f"{LAST}-{LAST}") is None


@pytest.mark.parametrize("command", [
    "XADD k * f v", "XLEN k", "XRANGE k - +", "XDEL k 1", "XDELEX k IDS 1 1", "XTRIM k MAXLEN 0",
    "XREAD STREAMS k 0", "XREADGROUP GROUP g c STREAMS k >", "XGROUP CREATE k g 0 MKSTREAM",
    "XACK k g 1", "XPENDING k g", "XINFO STREAM k", "XSETID k 1", "XCFGSET k IDMP-MAXSIZE 1",
])
def test_other_types_are_refused(client, command):
    client.set("k", "v")
    with raises(WRONG_TYPE):
        client.call(*command.split())
    assert client.get("k") == b"v"


def test_changes_are_notified(client, connect):
    listener = connect()
    client.config("SET", "notify-keyspace-events", "Kt")
    listener.subscribe("__keyspace@0__:s")
    steps = [
        ("XGROUP CREATE s g 0 MKSTREAM", "xgroup-create"), ("XADD s 1 f v", "xadd"),
        ("XADD s MAXLEN 1 2 f v", "xadd xtrim"), ("XTRIM s MAXLEN 5", ""),
        ("XREADGROUP GROUP g ann STREAMS s >", "xgroup-createconsumer"),
        ("XNACK s g FAIL IDS 1 2", ""), ("XACKDEL s g IDS 1 2", "xdel"), ("XDEL s 2", ""),
        ("XSETID s 9", "xsetid"), ("XGROUP SETID s g 0", "xgroup-setid"),
        ("XGROUP DELCONSUMER s g ann", "xgroup-delconsumer"),
        ("XGROUP DESTROY s g", "xgroup-destroy"),
    ]
    for command, events in steps:
        client.call(*command.split())
        assert [listener.read_push()[2].decode() for _ in events.split()] == events.split()
