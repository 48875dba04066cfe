"""MULTI, EXEC, DISCARD and WATCH."""

import time

import pytest

from support import ResponseError, raises, wait_until
from support.replies import NOT_INTEGER, wrong_arity

ABORTED = "EXECABORT Transaction discarded because of previous errors."


def commits(client):
    return client.transaction([["PING"]]) is not None


def test_commands_wait_for_exec(client, connect):
    assert client.multi() == "OK"
    assert client.set("k", 1) == "QUEUED"
    assert client.incr("k") == "QUEUED"
    assert connect().get("k") is None
    assert client.exec() == ["OK", 2]
    assert client.get("k") == b"2"


def test_an_empty_transaction_has_an_empty_reply(client):
    assert client.transaction([]) == []


def test_discard_drops_the_queue(client):
    assert client.pipeline([["MULTI"], ["SET", "k", 1], ["DISCARD"]]) == ["OK", "QUEUED", "OK"]
    assert client.transaction([["GET", "k"]]) == [None]


@pytest.mark.parametrize("name", ["EXEC", "DISCARD"])
def test_ending_needs_a_transaction(client, name):
    with raises(f"ERR {name} without MULTI"):
        client.call(name)


@pytest.mark.parametrize("command, error", [
    (["MULTI"], "ERR MULTI calls can not be nested"),
    (["WATCH", "k"], "ERR WATCH inside MULTI is not allowed"),
])
def test_a_misplaced_command_does_not_spoil_the_transaction(client, command, error):
    replies = client.pipeline([["MULTI"], command, ["INCR", "k"], ["EXEC"]])
    assert replies == ["OK", ResponseError(error), "QUEUED", [1]]


@pytest.mark.parametrize("bad", [["NO-SUCH"], ["GET"], ["CLIENT", "NO-SUCH"], ["SHUTDOWN"]])
def test_a_command_refused_when_queued_aborts_all(client, bad):
    with raises(ABORTED):
        client.transaction([["SET", "a", 1], bad, ["SET", "b", 1]])
    assert client.transaction([["DBSIZE"]]) == [0]


def test_a_malformed_exec_discards_the_transaction(client):
    client.pipeline([["MULTI"], ["SET", "k", 1]])
    with raises("EXECABORT Transaction discarded because of: " + wrong_arity("exec")[4:]):
        client.exec("now")
    assert client.get("k") is None


def test_an_error_when_running_does_not_stop_the_others(client):
    replies = client.transaction([["SET", "a", "x"], ["INCR", "a"], ["INCR", "b"]])
    assert replies == ["OK", ResponseError(NOT_INTEGER), 1]


def test_select_inside_a_transaction_applies_at_once_and_lasts(client):
    replies = client.transaction([["SET", "k", 0], ["SELECT", 1], ["GET", "k"], ["SET", "k", 1]])
    assert replies == ["OK", "OK", None, "OK"]
    assert client.pipeline([["GET", "k"], ["SELECT", 0], ["GET", "k"]]) == [b"1", "OK", b"0"]


def test_commands_on_whole_databases_run_inside_a_transaction(client):
    replies = client.transaction([
        ["SET", "k", 1], ["KEYS", "*"], ["RANDOMKEY"], ["SWAPDB", 0, 1], ["GET", "k"],
        ["SET", "k", 2], ["DBSIZE"], ["FLUSHALL"], ["INCR", "k"],
    ])
    assert replies == ["OK", [b"k"], b"k", "OK", None, "OK", 1, "OK", 1]


def test_queued_arguments_outlive_the_bytes_they_came_in(client, rng):
    values = [rng.randbytes(size) for size in (10, 100_000, 10, 20_000)]
    client.multi()
    for key, value in enumerate(values):
        client.set(key, value)
    client.exec()
    assert client.mget(*range(len(values))) == values


def test_a_transaction_may_touch_thousands_of_keys(client):
    assert client.transaction(["INCR", f"k{n}"] for n in range(10_000)) == [1] * 10_000


def test_a_client_that_leaves_applies_nothing(client, connect):
    with connect() as leaver:
        leaver.pipeline([["WATCH", "k"], ["MULTI"], ["SET", "k", 1]])
    wait_until(lambda: client.info_fields("clients")["connected_clients"] == 2)
    assert client.incr("k") == 1


@pytest.mark.parametrize("command", [
    "SET k 1", "MSET k 1", "APPEND k x", "SETRANGE k 0 x", "INCR k", "INCRBYFLOAT k 1", "INCREX k",
    "GETSET k 1", "GETDEL k", "GETEX k EX 100", "DEL k", "UNLINK k", "DELEX k", "EXPIRE k 100",
    "EXPIRE k 0", "PERSIST k", "RENAME k new", "RENAME other k", "COPY other k REPLACE", "MOVE k 1",
    "FLUSHDB", "FLUSHALL ASYNC", "SWAPDB 0 1",
])
def test_a_write_to_a_watched_key_stops_exec(client, connect, command):
    client.pipeline([["SET", "k", 1, "EX", 1000], ["SET", "other", 1], ["WATCH", "idle", "k"]])
    connect().call(*command.split())
    assert client.transaction([["SET", "done", 1]]) is None
    assert client.exists("done") == 0


@pytest.mark.parametrize("command", [
    "GET k", "GETEX k", "TOUCH k", "SET other 1", "SET k 2 NX", "SETNX k 2", "INCR k", "PERSIST k",
    "EXPIRE k 100 XX", "DELEX k IFEQ no", "COPY k other", "DEL missing", "SWAPDB 1 2",
    "COPY k k DB 1",
])
def test_what_changes_no_watched_key_lets_exec_run(client, connect, command):
    client.pipeline([["SET", "k", "text"], ["WATCH", "k", "missing"]])
    connect().pipeline([command.split()])
    assert commits(client)


def test_a_key_that_came_and_went_stops_exec(client):
    client.pipeline([["WATCH", "k"], ["SET", "k", 1], ["DEL", "k"]])
    assert not commits(client)


def test_a_flush_spares_the_watcher_of_a_missing_key(client):
    client.pipeline([["WATCH", "k"], ["FLUSHALL"]])
    assert commits(client)


def test_a_key_that_swapdb_brings_in_stops_exec(client):
    client.pipeline([["SET", "k", 1], ["SELECT", 1], ["WATCH", "k"], ["SWAPDB", 0, 1]])
    assert not commits(client)


def test_a_watch_stays_with_its_database(client, connect):
    client.pipeline([["WATCH", "k"], ["SELECT", 1], ["SET", "k", 1]])
    assert commits(client)
    client.pipeline([["SELECT", 0], ["WATCH", "k"], ["SELECT", 1]])
    connect().set("k", 1)
    assert not commits(client)


def test_a_watched_key_that_expires_stops_exec(client):
    def watched_in_time():
        commands = [["UNWATCH"], ["SET", "k", 1, "PX", 30], ["WATCH", "k"], ["EXISTS", "k"]]
        return client.pipeline(commands)[-1]

    wait_until(watched_in_time)
    time.sleep(0.035)
    assert not commits(client)


def test_a_key_that_had_already_expired_does_not_stop_exec(client):
    client.set("k", 1, "PX", 1)
    time.sleep(0.003)
    client.pipeline([["WATCH", "k"], ["GET", "k"]])
    assert commits(client)


@pytest.mark.parametrize("ending", ["UNWATCH", "MULTI EXEC", "MULTI DISCARD", "RESET"])
def test_what_ends_a_watch(client, ending):
    client.pipeline([["WATCH", "k", "k"], ["SET", "k", 1], *([name] for name in ending.split())])
    client.set("k", 2)
    assert commits(client)


def test_every_watcher_of_a_key_is_told(client, connect):
    watchers = [connect() for _ in range(8)]
    for watcher in watchers:
        watcher.watch("k")
    watchers[3].unwatch()
    client.set("k", 1)
    assert [commits(watcher) for watcher in watchers] == [n == 3 for n in range(8)]


def test_a_stopped_exec_replies_with_a_null_array(client):
    client.pipeline([["WATCH", "k"], ["SET", "k", 1], ["MULTI"]])
    client.send("EXEC")
    expected = client.by_protocol(b"*-1\r\n", b"_\r\n")
    assert client.read_raw(len(expected)) == expected


def test_info_counts_each_watched_key_once(new_server):
    server = new_server()
    clients = [server.connect() for _ in range(3)]
    clients[0].select(15)
    for client in clients:
        client.watch("a", "b")
    assert clients[0].info_fields("clients")["total_watched_keys"] == 4
