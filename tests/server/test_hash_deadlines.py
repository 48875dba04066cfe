"""Hash fields that expire, and the notifications that name fields."""

import pytest

from support import as_dict, raises, wait_until
from support.replies import NOT_INTEGER

FAR_MS = 4_000_000_000_000


def fields(*names):
    return ["FIELDS", len(names), *names]


def subscribe(client, connect, flags, pattern):
    client.config("SET", "notify-keyspace-events", flags)
    listener = connect()
    listener.psubscribe(pattern)
    return listener


def messages(listener, count):
    return [tuple(listener.read_push()[2:]) for _ in range(count)]


def test_a_deadline_is_read_in_every_unit(client):
    client.hset("h", "a", 1, "b", 2)
    assert client.hpexpireat("h", FAR_MS + 1, *fields("a", "none")) == [1, -2]
    assert client.hpexpiretime("h", *fields("a", "b", "none")) == [FAR_MS + 1, -1, -2]
    assert client.hexpiretime("h", *fields("a")) == [FAR_MS // 1000 + 1]
    _, _, seconds, milliseconds = client.transaction([
        ["HEXPIRE", "h", 1000, *fields("a")], ["HPEXPIRE", "h", 2000500, *fields("b")],
        ["HTTL", "h", *fields("a", "b")], ["HPTTL", "h", *fields("a", "b")]])
    assert (seconds, milliseconds) == ([1000, 2001], [1000000, 2000500])
    assert client.httl("missing", *fields("a")) == [-2]


@pytest.mark.parametrize("condition, results", [
    ("NX", [1, 0, 0, 0]), ("XX", [0, 1, 1, 1]), ("GT", [0, 1, 0, 0]), ("LT", [1, 0, 0, 1]),
])
def test_a_condition_is_judged_for_each_field(client, condition, results):
    client.hset("h", "never", 1)
    for name, offset in [("earlier", -1), ("same", 0), ("later", 1)]:
        client.hsetex("h", "PXAT", FAR_MS + offset, "FIELDS", 1, name, 1)
    names = fields("never", "earlier", "same", "later")
    assert client.hpexpireat("h", FAR_MS, *names, condition) == results
    after = client.hpexpiretime("h", *names)
    assert after == [FAR_MS if changed else old for changed, old
                     in zip(results, [-1, FAR_MS - 1, FAR_MS, FAR_MS + 1])]


def test_a_past_deadline_deletes(client):
    client.hset("h", "a", 1, "b", 2, "c", 3)
    assert client.hexpire("h", 0, *fields("a", "a")) == [2, -2]
    assert client.hgetex("h", "PXAT", 1, *fields("b")) == [b"2"]
    assert client.hsetex("h", "EXAT", 1, "FIELDS", 2, "c", 4, "d", 5) == 1
    assert client.exists("h") == 0


@pytest.mark.parametrize("command, keeps", [
    ("HINCRBY h a 1", True), ("HINCRBYFLOAT h a 0.5", True), ("HGETEX h FIELDS 1 a", True),
    ("HSETEX h KEEPTTL FIELDS 1 a 2", True), ("HSETNX h a 2", True), ("HSET h a 2", False),
    ("HSETEX h FIELDS 1 a 2", False), ("HPERSIST h FIELDS 1 a", False),
    ("HGETEX h PERSIST FIELDS 1 a", False),
])
def test_which_commands_keep_a_deadline(client, command, keeps):
    client.hsetex("h", "PXAT", FAR_MS, "FIELDS", 1, "a", 1)
    client.call(*command.split())
    assert client.hpexpiretime("h", *fields("a")) == [FAR_MS if keeps else -1]


def test_hsetex_sets_all_fields_or_none(client):
    assert client.hsetex("h", "FXX", "FIELDS", 1, "a", 0) == 0
    assert client.exists("h") == 0
    assert client.hsetex("h", "FNX", "FIELDS", 1, "a", 1) == 1
    assert client.hsetex("h", "FNX", "FIELDS", 2, "b", 2, "a", 2) == 0
    assert client.hsetex("h", "FXX", "FIELDS", 2, "a", 3, "b", 3) == 0
    assert as_dict(client.hgetall("h")) == {b"a": b"1"}


def test_hgetdel_gives_each_value_once(client):
    client.hset("h", "a", 1, "b", "x" * 500)
    assert client.hgetdel("h", *fields("b", "none", "b", "a")) == [b"x" * 500, None, None, b"1"]
    assert client.exists("h") == 0


@pytest.mark.parametrize("command, error", [
    ("HEXPIRE h x FIELDS 1 a", NOT_INTEGER),
    ("HEXPIRE h -1 FIELDS 1 a", "ERR invalid expire time, must be >= 0"),
    (f"HPEXPIREAT h {2**46} FIELDS 1 a", "ERR invalid expire time in 'hpexpireat' command"),
    ("HEXPIRE h 9 NX XX FIELDS 1 a", "ERR Multiple condition flags specified"),
    ("HEXPIRE h 9 FIELDS 2 a", "ERR wrong number of arguments"),
    ("HEXPIRE h 9 FIELDS 1 a b", "ERR unknown argument: b"),
    ("HEXPIRE h 9 FIELDS 0 a", "ERR Parameter `numFields` should be greater than 0"),
    ("HGETDEL h FIELDS 2 a", "ERR The `numfields` parameter must match the number of arguments"),
    ("HGETEX h FIELDS 1 a EX", "ERR missing expire time"),
    ("HGETEX h EX 1 PERSIST FIELDS 1 a",
     "ERR Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified"),
    (f"HSETEX h FIELDS {2**63 - 1} a 2", "ERR invalid number of fields"),
    ("HSETEX h FIELDS 2 a 2 b", "ERR wrong number of arguments"),
])
def test_bad_arguments_change_nothing(client, command, error):
    client.hset("h", "a", 1)
    with raises(error):
        client.call(*command.split())
    assert [client.hget("h", "a"), client.httl("h", *fields("a"))] == [b"1", [-1]]


def test_fields_expire_untouched_and_take_their_key_along(client, connect):
    listener = subscribe(client, connect, "Ehg", "__keyevent@0__:hexpired")
    listener.psubscribe("__keyevent@0__:del")
    client.transaction([["HSETEX", "old", "PX", 20, "FIELDS", 1, "a", 1], ["RENAME", "old", "h"]])
    assert messages(listener, 2) == [
        (b"__keyevent@0__:hexpired", b"h"), (b"__keyevent@0__:del", b"h")]
    assert client.dbsize() == 0


def test_many_fields_expire_untouched(client):
    before = client.info_fields("stats")["expired_subkeys"]
    client.hset("h", "kept", 1)
    client.hsetex("h", "PX", 20, "FIELDS", 5000, *(word for n in range(5000) for word in (n, n)))
    wait_until(lambda: client.info_fields("stats")["expired_subkeys"] == before + 5000)
    assert client.hkeys("h") == [b"kept"]


@pytest.mark.ondol_only
def test_no_command_sees_an_expired_field_that_is_still_stored(client):
    count = 30000  # Far more than are removed at once.
    pairs = [word for n in range(count) for word in (n, 7)]
    client.hset("h", "kept", 1, *pairs)
    checks = [
        (["HGET", "h", 1], None), (["HEXISTS", "h", 2], 0), (["HTTL", "h", *fields(3)], [-2]),
        (["HKEYS", "h"], [b"kept"]), (["HDEL", "h", 4], 0), (["HPERSIST", "h", *fields(5)], [-2]),
        (["HSCAN", "h", 0, "COUNT", 2 * count], [b"0", [b"kept", b"1"]]),
        (["HINCRBY", "h", 6, 1], 1), (["HSET", "h", 7, 1], 1), (["HSETNX", "h", 8, 1], 1),
        (["HDEL", "h", 6, 7, 8], 3), (["HRANDFIELD", "h", 5], [b"kept"]), (["HLEN", "h"], 1),
    ]
    client.hpexpire("h", 5, *fields(*range(count)))
    wait_until(lambda: client.hexists("h", 0) == 0)
    assert client.transaction([command for command, _ in checks]) == [reply for _, reply in checks]


def test_subkey_notifications_name_the_fields(client, connect):
    listener = subscribe(client, connect, "hSTIV", "*")
    client.hset("h", "a", 1, "b,c", 2)
    assert messages(listener, 5) == [
        (b"__subkeyspace@0__:h", b"hset|1:a,3:b,c"),
        (b"__subkeyevent@0__:hset", b"1:h|1:a,3:b,c"),
        (b"__subkeyspaceitem@0__:h\na", b"hset"),
        (b"__subkeyspaceitem@0__:h\nb,c", b"hset"),
        (b"__subkeyspaceevent@0__:hset|h", b"1:a,3:b,c"),
    ]


def test_subkey_notifications_name_only_what_changed(client, connect):
    client.hset("h", "a", 1, "b", 2, "c", 3)
    listener = subscribe(client, connect, "hS", "*")
    client.pipeline(line.split() for line in [
        "HDEL h none", "HDEL h none c", "HINCRBY h a 1", "HEXPIRE h 1000 FIELDS 2 a none",
        "HPERSIST h FIELDS 2 a b", "HGETDEL h FIELDS 2 none b", "HSETEX h PX 20 FIELDS 1 d 4"])
    assert [message for _, message in messages(listener, 8)] == [
        b"hdel|1:c", b"hincrby|1:a", b"hexpire|1:a", b"hpersist|1:a", b"hdel|1:b", b"hset|1:d",
        b"hexpire|1:d", b"hexpired|1:d"]


@pytest.mark.ondol_only
def test_replaying_the_log_does_not_depend_on_the_time(new_server):
    server = new_server()
    client = server.connect()
    client.transaction(line.split() for line in [
        "HSETEX h PX 30 FIELDS 4 saved 1 extended 2 reborn 3 gone 4", "HPERSIST h FIELDS 1 saved",
        f"HGETEX h PXAT {FAR_MS} FIELDS 1 extended", "HINCRBYFLOAT h extended 0.5",
        "HSET h taken 5 cut 6", "HGETDEL h FIELDS 1 taken", "HEXPIRE h 0 FIELDS 1 cut",
        "HSETEX h PX 30 FIELDS 1 last 1"])
    wait_until(lambda: client.hexists("h", "last") == 0)
    assert client.hincrby("h", "reborn", 10) == 10
    server.kill()
    client = server.start().connect()
    assert as_dict(client.hgetall("h")) == {b"saved": b"1", b"extended": b"2.5", b"reborn": b"10"}
    assert client.hpexpiretime("h", *fields("saved", "extended", "reborn")) == [-1, FAR_MS, -1]
