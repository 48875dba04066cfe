"""CLIENT PAUSE holds commands back without losing them, and keeps the data as it is."""

import time

import pytest

from support import raises, wait_until

LONG_MS = 3_600_000


@pytest.fixture
def paused(server):
    """A connection that may pause writes for long; the pause ends with the test."""
    admin = server.connect()
    yield admin
    admin.client("UNPAUSE")


@pytest.mark.parametrize("commands, replies", [
    ([["SET", "k", 2], ["GET", "k"]], ["OK", b"2"]),
    ([["PUBLISH", "channel", "x"]], [0]),
    ([["EVAL", "return redis.call('incr', 'k')", 0]], [2]),
])
def test_writes_wait_and_reads_go_on(client, paused, commands, replies):
    client.set("k", 1)
    assert paused.client("PAUSE", LONG_MS, "WRITE") == "OK"
    client.send_all(commands)
    assert not client.has_input(0.05)
    assert paused.get("k") == b"1"
    paused.client("UNPAUSE")
    assert client.read_replies(commands) == replies


def test_a_client_that_is_held_back_counts_as_blocked(client, paused):
    paused.client("PAUSE", LONG_MS, "WRITE")
    client.send("SET", "k", 1)
    wait_until(lambda: paused.info_fields("clients")["blocked_clients"] == 1)
    assert b" flags=b " in paused.client("LIST")
    paused.client("UNPAUSE")
    assert client.read() == "OK"
    assert paused.info_fields("clients")["blocked_clients"] == 0


def test_a_transaction_waits_only_if_it_writes(client, paused):
    client.pipeline([["MULTI"], ["INCR", "k"]])
    paused.client("PAUSE", LONG_MS, "WRITE")
    client.send("EXEC")
    assert paused.transaction([["GET", "k"]]) == [None]
    assert not client.has_input(0.05)
    paused.client("UNPAUSE")
    assert client.read() == [1]


def test_scripts_that_declare_no_writes_go_on(client, paused):
    script = "#!lua flags=no-writes\nreturn 1"
    client.function("LOAD", "#!lua name=l\nredis.register_function('writes', function() end)\n"
                    "redis.register_function{function_name = 'reads', flags = {'no-writes'},"
                    " callback = function() return 1 end}")
    reading = [["EVAL", script, 0], ["EVALSHA", client.script("LOAD", script), 0],
               ["FCALL", "reads", 0]]
    client.pipeline([["MULTI"], *reading, ["FCALL", "writes", 0]])
    paused.client("PAUSE", LONG_MS, "WRITE")
    client.send("EXEC")
    assert paused.pipeline(reading) == paused.transaction(reading) == [1, 1, 1]
    assert not client.has_input(0.05)
    paused.client("UNPAUSE")
    assert client.read() == [1, 1, 1, None]


@pytest.mark.parametrize("mode", [[], ["ALL"], ["write"]])
def test_a_pause_ends_by_itself_and_never_early(client, mode):
    replies = client.pipeline([["TIME"], ["CLIENT", "PAUSE", 60, *mode], ["SET", "k", 1], ["TIME"]])
    before, after = (int(seconds) * 10**6 + int(micros) for seconds, micros in replies[::3])
    assert after - before >= 59_000


def test_a_shorter_pause_does_not_end_a_longer_one(client, paused):
    paused.pipeline([["CLIENT", "PAUSE", LONG_MS, "WRITE"], ["CLIENT", "PAUSE", 1, "WRITE"]])
    client.send("SET", "k", 1)
    assert not client.has_input(0.05)


def test_expired_keys_are_hidden_but_stay(client, paused):
    expired = client.info_fields("stats")["expired_keys"]
    paused.transaction([["SET", "k", 1, "PX", 20], ["CLIENT", "PAUSE", LONG_MS, "WRITE"]])
    time.sleep(0.05)
    assert client.pipeline([["GET", "k"], ["TTL", "k"], ["DBSIZE"]]) == [None, -2, 1]
    assert client.info_fields("stats")["expired_keys"] == expired
    paused.client("UNPAUSE")
    wait_until(lambda: client.dbsize() == 0)


@pytest.mark.parametrize("arguments, error", [
    (["x"], "ERR timeout is not an integer or out of range"),
    ([-1], "ERR timeout is negative"),
    ([1, "read"], "ERR CLIENT PAUSE mode must be WRITE or ALL"),
])
def test_bad_arguments(client, arguments, error):
    with raises(error):
        client.client("PAUSE", *arguments)
