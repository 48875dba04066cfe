"""MIGRATE beside other clients."""

from functools import partial

import pytest

from support import raises_like, wait_until
from support.threads import run_together

pytestmark = pytest.mark.ondol_only


@pytest.fixture
def stalled(new_server):
    """A one-worker server that is moving `k` to a paused target: (source, mover, its target)."""
    def start(*fill):
        source, target = new_server(threads=1), new_server()
        mover, there = source.connect(), target.connect()
        mover.call(*fill)
        there.client("PAUSE", 1_000_000, "WRITE")
        mover.send("MIGRATE", "127.0.0.1", target.port, "k", 0, 1_000_000)
        wait_until(lambda: there.info_fields("clients")["blocked_clients"] == 1, "the RESTORE")
        return source, mover, there

    return start


@pytest.mark.parametrize("fill, write", [("SET k 5", "INCR k"), ("RPUSH k a", "RPUSH k b")])
def test_only_the_writers_of_a_key_wait_for_its_target(stalled, fill, write):
    source, mover, there = stalled(*fill.split())
    other, writer = source.connect(), source.connect()
    assert other.pipeline([["EXISTS", "k"], ["SET", "other", 1], ["DBSIZE"]]) == [1, "OK", 2]
    writer.send(*write.split())
    wait_until(lambda: other.info_fields("clients")["blocked_clients"] == 2, "the writer to wait")
    there.client("UNPAUSE")
    assert [mover.read(), writer.read(), there.exists("k")] == ["OK", 1, 1]


def test_a_change_that_could_not_wait_is_kept(stalled):
    source, mover, there = stalled("RPUSH", "k", "a")
    source.connect().eval("redis.call('RPUSH', 'k', 'b')", 0)
    there.client("UNPAUSE")
    with raises_like("^IOERR .* changed meanwhile"):
        mover.read()
    assert mover.lrange("k", 0, -1) == [b"a", b"b"]


def test_the_move_is_completed_without_its_client(stalled):
    source, mover, there = stalled("SET", "k", 1)
    mover.close()
    there.client("UNPAUSE")
    wait_until(partial(lambda client: client.dbsize() == 0, source.connect()))
    assert there.get("k") == b"1"


def test_the_server_stops_without_waiting_for_the_target(stalled):
    source, _, there = stalled("SET", "k", 1)
    assert source.restart().connect().get("k") == b"1"
    there.client("UNPAUSE")


def test_no_increment_is_lost_to_a_move(server, new_server):
    target = new_server()
    mover, there, moved = server.connect(), target.connect(), []

    def count(client):
        for _ in range(100):
            client.pipeline([["INCR", "n"], ["EVAL", "redis.call('INCR', KEYS[1])", 1, "n"]])

    def move():
        command = ["MIGRATE", "127.0.0.1", target.port, "n", 0, 60_000]
        mover.transaction([command]) if len(moved) % 4 == 3 else mover.call(*command)
        moved.append(int(there.getdel("n") or 0))

    run_together([partial(count, server.connect()) for _ in range(3)], meanwhile=[move])
    assert sum(moved) + int(mover.get("n") or 0) == 600
