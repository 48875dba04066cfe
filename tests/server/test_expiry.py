"""Deadlines: setting, keeping, reading and reaching them."""

import time

import pytest

from support import raises, wait_until
from support.replies import NOT_INTEGER
from support.waiting import TIMEOUT_S

FAR = 5_000_000_000  # A Unix time in seconds.


def run(client, line):
    return client.call(*line.split())


def set_expired(client, key):
    client.set(key, 7, "PX", 1)
    time.sleep(0.003)


@pytest.mark.parametrize("command", [
    "SET k 1 EX 1000", "SET k 1 PX 1000000", "SETEX k 1000 1", "PSETEX k 1000000 1",
    "GETEX k EX 1000", "GETEX k PX 1000000", "MSETEX 1 k 1 EX 1000", "MSETEX 1 k 1 PX 1000000",
    "INCREX k EX 1000", "INCREX k PX 1000000", "EXPIRE k 1000", "PEXPIRE k 1000000",
])
def test_a_duration_counts_from_now(client, command):
    client.set("k", 1)
    run(client, command)
    assert 1000 - TIMEOUT_S < client.ttl("k") <= 1000
    assert 1000 - TIMEOUT_S < client.pttl("k") / 1000 <= 1000
    assert client.expiretime("k") == pytest.approx(time.time() + 1000, abs=TIMEOUT_S)


@pytest.mark.parametrize("command", [
    "SET k 1 EXAT {s}", "SET k 1 PXAT {ms}", "GETEX k EXAT {s}", "GETEX k PXAT {ms}",
    "MSETEX 1 k 1 EXAT {s}", "MSETEX 1 k 1 PXAT {ms}", "INCREX k EXAT {s}", "INCREX k PXAT {ms}",
    "EXPIREAT k {s}", "PEXPIREAT k {ms}",
])
def test_an_absolute_deadline_is_kept_exactly_and_a_past_one_deletes(client, command):
    client.set("k", 1)
    run(client, command.format(s=FAR, ms=FAR * 1000))
    assert (client.expiretime("k"), client.pexpiretime("k")) == (FAR, FAR * 1000)
    run(client, command.format(s=1, ms=1))
    assert client.exists("k") == 0


@pytest.mark.parametrize("deadline", [FAR * 1000 + 1, 2**48, 2**62 + 1, 2**63 - 2])
def test_a_deadline_keeps_every_millisecond(client, deadline):
    client.set("k", 1)
    assert client.pexpireat("k", deadline) == 1
    assert client.pexpiretime("k") == deadline


@pytest.mark.parametrize("reader", ["TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"])
def test_readers_tell_no_key_from_no_deadline(client, reader):
    assert client.call(reader, "k") == -2
    client.set("k", 1)
    assert client.call(reader, "k") == -1


@pytest.mark.parametrize("command", [
    "SET k 2 KEEPTTL", "MSETEX 1 k 2 KEEPTTL", "SET k 2 NX", "INCR k", "INCRBYFLOAT k 0.5",
    "INCREX k", "APPEND k x", "SETRANGE k 1000 x", "GETEX k", "RENAME k k",
])
def test_commands_that_keep_the_deadline(client, command):
    client.set("k", 1, "EXAT", FAR)
    run(client, command)
    assert client.expiretime("k") == FAR


@pytest.mark.parametrize("command", [
    "SET k 2", "GETSET k 2", "MSET k 2", "MSETEX 1 k 2", "PERSIST k", "GETEX k PERSIST",
    "RENAME other k", "COPY other k REPLACE",
])
def test_commands_that_drop_the_deadline(client, command):
    client.set("other", 1)
    client.set("k", 1, "EXAT", FAR)
    run(client, command)
    assert client.ttl("k") == -1


def test_the_deadline_travels_with_the_value(client):
    client.set("a", 1, "EXAT", FAR)
    client.rename("a", "b")
    client.copy("b", "c")
    client.move("c", 1)
    client.swapdb(1, 2)
    client.select(2)
    assert client.expiretime("c") == FAR


def test_persist_and_expire_say_whether_they_acted(client):
    assert (client.expire("k", 100), client.persist("k")) == (0, 0)
    client.set("k", 1)
    assert (client.persist("k"), client.expire("k", 100), client.persist("k")) == (0, 1, 1)
    assert (client.expire("k", 0), client.exists("k")) == (1, 0)


@pytest.mark.parametrize("options, without_deadline, earlier, same, later", [
    ("NX", 1, 0, 0, 0), ("XX", 0, 1, 1, 1), ("GT", 0, 0, 0, 1), ("LT", 1, 1, 0, 0),
    ("xx lt", 0, 1, 0, 0),
])
def test_expire_conditions(client, options, without_deadline, earlier, same, later):
    client.set("k", 1)
    assert client.expireat("k", FAR, *options.split()) == without_deadline
    for deadline, applies in [(FAR - 1, earlier), (FAR, same), (FAR + 1, later)]:
        client.set("k", 1, "EXAT", FAR)
        assert client.expireat("k", deadline, *options.split()) == applies
        assert client.expiretime("k") == (deadline if applies else FAR)


@pytest.mark.parametrize("command, error", [
    ("EXPIRE k 1 NX XX", "ERR NX and XX, GT or LT options at the same time are not compatible"),
    ("EXPIRE k 1 GT LT", "ERR GT and LT options at the same time are not compatible"),
    ("EXPIRE k 1 SOON", "ERR Unsupported option SOON"),
    ("EXPIRE k 1.5", NOT_INTEGER),
    *[(command, f"ERR invalid expire time in '{command.split()[0].lower()}' command")
      for command in [
          "SET k 2 EX 0", "SET k 2 PXAT -1", f"SET k 2 PX {2**63 - 1}", "SETEX k 0 2",
          "PSETEX k -1 2", "GETEX k EX 0", "MSETEX 1 k 2 EX 0", "INCREX k EX 0",
          f"EXPIRE k {2**63 // 1000}", f"EXPIRE k {-(2**63)}", f"PEXPIRE k {2**63 - 1}",
          f"EXPIREAT k {2**63 - 1}"]],
])
def test_a_bad_deadline_changes_nothing(client, command, error):
    client.set("k", 1)
    with raises(error):
        run(client, command)
    assert (client.get("k"), client.ttl("k")) == (b"1", -1)


@pytest.mark.parametrize("command", [
    "GET k", "MGET k other", "STRLEN k", "GETRANGE k 0 -1", "GETDEL k", "GETEX k PERSIST",
    "GETSET k 1", "DIGEST k", "LCS k other", "SET k 1 NX", "SET k 1 XX", "SET k 1 KEEPTTL GET",
    "SET k 1 IFEQ 7", "SETNX k 1", "MSETNX k 1", "APPEND k 1", "SETRANGE k 1 x", "INCR k",
    "INCRBYFLOAT k 1", "INCREX k", "DELEX k IFEQ 7", "DEL k", "UNLINK k", "EXISTS k", "TOUCH k",
    "TYPE k", "TTL k", "PERSIST k", "EXPIREAT k 5000000000", "RENAME k new", "RENAMENX other k",
    "COPY k new", "COPY other k", "MOVE k 1", "KEYS k", "OBJECT ENCODING k",
])
def test_an_expired_key_is_a_missing_one(client, command):
    probe = [command.split(), ["GET", "k"], ["EXPIRETIME", "k"], ["FLUSHALL"]]
    client.set("other", 7)
    when_missing = client.pipeline(probe)
    client.set("other", 7)
    set_expired(client, "k")
    assert client.pipeline(probe) == when_missing


def test_an_expired_key_is_never_listed(client):
    set_expired(client, "k")
    assert client.scan_all() == []
    set_expired(client, "k")
    assert client.randomkey() is None


def test_a_key_lives_until_its_deadline(client):
    client.set("k", 1, "PX", 50)
    deadline_ms = client.pexpiretime("k")
    wait_until(lambda: not client.exists("k"))
    assert time.time() * 1000 >= deadline_ms


def test_keys_that_nobody_reads_expire_in_every_database(client):
    before = client.info_fields("stats")["expired_keys"]
    for db in (0, 15):
        client.select(db)
        client.pipeline(["SET", f"brief{n}", n, "PX", 1 + n % 30] for n in range(2000))
        client.pipeline([["SET", "lasting", 1, "EX", 1000], ["SET", "forever", 1]])
    wait_until(lambda: client.info_fields("stats")["expired_keys"] == before + 4000)
    assert client.pipeline([["DBSIZE"], ["SELECT", 0], ["DBSIZE"]]) == [2, "OK", 2]


@pytest.mark.ondol_only
def test_a_few_due_keys_are_found_among_many_that_are_not(client):
    client.pipeline(["SET", f"lasting{n}", n, "EX", 1000] for n in range(20_000))
    client.pipeline(["SET", f"brief{n}", n, "PX", 10] for n in range(20))
    wait_until(lambda: client.dbsize() == 20_000)


def test_the_background_follows_a_deadline_that_changes(client):
    client.transaction([
        ["SET", "extended", 1, "PX", 20], ["EXPIRE", "extended", 1000],
        ["SET", "persisted", 1, "PX", 20], ["PERSIST", "persisted"],
        ["SET", "shortened", 1, "EX", 1000], ["PEXPIRE", "shortened", 40],
        ["SET", "old name", 1, "PX", 40], ["RENAME", "old name", "new name"],
        ["SWAPDB", 0, 3], ["SELECT", 3],
    ])
    wait_until(lambda: client.dbsize() == 2)
    assert client.exists("extended", "persisted") == 2


def test_no_key_expires_inside_a_transaction(client):
    replies = client.transaction([["SET", "k", 0, "PX", 1], *[["INCR", "k"]] * 10_000])
    assert replies[-1] == 10_000


SLEEP = ["DEBUG", "SLEEP", 0.05]


@pytest.mark.parametrize("slow", [[SLEEP], [["MULTI"], SLEEP, ["EXEC"]]])
def test_time_moves_on_after_a_slow_command_in_a_pipeline(new_server, slow):
    client = new_server(enable_debug_command="yes").connect()
    *_, early, _, late = client.pipeline([
        ["SET", "a", 1, "EX", 100], *slow, ["PEXPIRETIME", "a"],
        ["SET", "b", 1, "EX", 100], ["PEXPIRETIME", "b"]])
    assert late - early >= 49
