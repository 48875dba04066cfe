"""A disk that fails, fills up, or sees the server die in the middle of a call."""

import itertools
import os
import resource
import shutil

import pytest

from support import ResponseError, StartupError, raises_like, wait_until
from support.data_files import check, last_increment, log_folder, wait_for_background
from support.faults import (
    FAIL_FROM_THEN, FAIL_ONCE, FILE_WRITES, KILL, LOG_WRITES, RENAMES, RESERVATIONS, SYNCS, WRITES,
    Disk,
)

pytestmark = pytest.mark.ondol_only


@pytest.fixture
def server(new_server):
    return new_server(start=False, threads=2)


@pytest.fixture
def disk(server):
    return Disk(server)


def accepts(client, *command):
    return not isinstance(client.pipeline([command])[0], ResponseError)


def live_a_life(server, acknowledged):
    """From the first start through a dump and a rewrite, with writes at each stage."""
    client = server.start().connect()
    for number, command in enumerate([["PING"], ["SAVE"], ["BGREWRITEAOF"], ["PING"]]):
        client.pipeline([command])
        writes = [["MULTI"], ["INCR", f"a{number}"], ["INCR", f"b{number}"], ["EXEC"]]
        if client.pipeline(writes)[-1] == [1, 1]:
            acknowledged.append(number)
        wait_for_background(client)


@pytest.mark.parametrize("action", [FAIL_ONCE, FAIL_FROM_THEN, KILL], ids=["once", "full", "kill"])
def test_a_fault_at_any_call_loses_no_acknowledged_write(server, disk, action):
    server.settings["appendfsync"] = "always"
    for nth in itertools.count(1):
        shutil.rmtree(server.dir)
        server.dir.mkdir()
        disk.forget()
        disk.plan(action, first=nth)
        acknowledged = []
        try:
            live_a_life(server, acknowledged)
        except (StartupError, OSError, AssertionError) as error:
            assert action == KILL or isinstance(error, StartupError), error
            assert not isinstance(error, AssertionError) or "signal 9" in str(error)
        if server.process:
            server.kill()
        was_reached = disk.calls_seen >= nth
        disk.heal()
        if action == KILL:  # The next run builds on what this one had not synced.
            server.start().connect().set("next run", 1)
            server.kill()
        disk.cut_power()

        client = server.start().connect()
        assert client.exists("next run") == (action == KILL), f"after a fault at call {nth}"
        for number in range(4):
            found = client.mget(f"a{number}", f"b{number}")
            allowed = [[b"1", b"1"]] + ([] if number in acknowledged else [[None, None]])
            assert found in allowed, f"after a fault at call {nth}"
        server.kill()
        server.disconnect_all()
        if not was_reached:
            assert nth > 30 and acknowledged == [0, 1, 2, 3]
            return


@pytest.mark.parametrize("left", [b"", b"#sum:2", bytes(30)], ids=["nothing", "torn", "zeros"])
def test_a_power_cut_early_in_a_rewrite_leaves_no_gap(server, disk, left):
    """The new increment has reached the disk, and the end of the one before it has not."""
    client = server.start().connect()
    client.rpush("list", "kept")
    older = last_increment(server)
    synced = older.read_bytes()
    client.rpush("list", "lost")
    disk.plan(FAIL_FROM_THEN, RENAMES, first=2)  # The base is never put in place.
    client.bgrewriteaof()
    assert wait_for_background(client)["aof_last_bgrewrite_status"] == "err"
    client.rpush("list", "after the gap")
    server.kill()
    disk.heal()
    assert check(server.dir)[0] == 0
    older.write_bytes(synced + left)
    assert check(server.dir)[0] == 1

    assert server.start().connect().rpush("list", "later") == 2
    assert any(b"after the gap" in path.read_bytes() for path in log_folder(server).glob("*.cut-*"))
    server.kill()
    assert server.start().connect().lrange("list", 0, -1) == [b"kept", b"later"]


def test_what_save_has_saved_outlasts_a_power_cut(server, disk):
    server.start(appendfsync="no").connect().pipeline([["SET", "key", 1], ["SAVE"]])
    server.kill()
    increment = last_increment(server)
    size = increment.stat().st_size
    disk.cut_power()
    os.truncate(increment, size)  # A length may reach the disk without its bytes.
    assert server.start().connect().get("key") == b"1"


def test_a_disk_that_fills_up_refuses_writes_before_they_happen(server, disk):
    client = server.start().connect()
    disk.plan(FAIL_FROM_THEN, RESERVATIONS)
    count = next(n for n in range(10_000) if not accepts(client, "SET", n, "x" * 5000))
    assert client.dbsize() == count > 0
    with raises_like("^MISCONF Errors writing to the AOF file: No space left on device"):
        client.delete(0)
    with raises_like("^EXECABORT"):
        client.transaction([["GET", 0], ["DEL", 0]])
    assert client.transaction([["STRLEN", 0]]) == [5000]
    assert client.info_fields("persistence")["aof_last_write_status"] == "err"

    disk.heal()
    wait_until(lambda: accepts(client, "SET", "again", 1))
    server.kill()
    assert server.start().connect().dbsize() == count + 1


@pytest.mark.parametrize("size", [5000, 3_000_000], ids=["small", "larger than the reserve"])
def test_a_write_that_meets_a_limit_on_file_size_changes_nothing(new_server, size):
    server = new_server(wrapper=["prlimit", f"--fsize={20 * size}"])
    client = server.connect()
    replies = [client.pipeline([["SET", n, "x" * size]])[0] for n in range(21)]
    assert str(replies[-1]).startswith("MISCONF")
    assert all(str(reply).startswith(("OK", "MISCONF")) for reply in replies)
    assert client.dbsize() == replies.count("OK") > 10
    server.kill()
    assert server.start().connect().dbsize() == replies.count("OK")


def test_a_write_larger_than_the_reserve_is_refused_by_a_full_disk(server, disk):
    client = server.start().connect()
    client.set("key", "small")
    disk.plan(FAIL_FROM_THEN, RESERVATIONS)
    with raises_like("^MISCONF"):
        client.set("key", "x" * 3_000_000)
    assert client.get("key") == b"small"
    wait_until(lambda: accepts(client, "SET", "key", "small again"))


def test_a_write_that_cannot_be_logged_is_not_acknowledged(server, disk, protocol):
    client, popper = server.start().connect(protocol), server.connect(protocol)
    client.hset("hash", "field", "-\r\n")
    popper.send("BLPOP", "jobs", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    disk.plan(FAIL_FROM_THEN, LOG_WRITES)
    replies = client.pipeline([["RPUSH", "jobs", 1], ["HGETALL", "hash"], ["MULTI"],
                               ["GET", "missing"], ["INCR", "counter"], ["EXEC"]])
    assert [str(reply)[:5] for reply in (replies[0], replies[-1])] == ["IOERR"] * 2
    with raises_like("^IOERR The command has run"):
        popper.read()
    assert client.hget("hash", "field") == b"-\r\n"

    disk.heal()
    wait_until(lambda: accepts(client, "SET", "again", 1))
    server.kill()
    assert check(server.dir)[0] == 0
    assert server.start().connect().exists("hash", "again") == 2


def test_a_limit_on_file_size_is_a_full_disk(new_server):
    server = new_server()
    client = server.connect()
    _, unlimited = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (100_000, unlimited))
    count = next(n for n in range(100) if not accepts(client, "SET", n, "x" * 5000))
    assert client.strlen(0) == 5000
    server.kill()
    assert server.start().connect().dbsize() == count


def test_after_a_failed_sync_the_log_is_written_anew(server, disk):
    client = server.start(appendfsync="always").connect()
    client.set("before", 1)
    disk.plan(FAIL_ONCE, SYNCS)
    with raises_like("^IOERR"):
        client.set("unsure", 1)
    wait_until(lambda: accepts(client, "SET", "after", 1))
    assert wait_for_background(client)["aof_rewrites"] == 1
    server.kill()
    disk.cut_power()
    assert server.start().connect().exists("before", "after") == 2


def test_a_dump_that_fails_stops_no_write_while_the_log_is_on(server, disk):
    client = server.start().connect()
    client.pipeline([["SET", "old", 1], ["SAVE"], ["SET", "new", 1]])
    saved = (server.dir / "dump.rdb").read_bytes()
    disk.plan(FAIL_FROM_THEN, FILE_WRITES)
    with raises_like("^ERR Cannot write dump.rdb: No space left"):
        client.save()
    assert client.info_fields("persistence")["rdb_last_bgsave_status"] == "err"
    assert client.set("newer", 1) == "OK"
    server.stop()
    assert [path.read_bytes() for path in server.dir.glob("*.rdb")] == [saved]
    disk.heal()
    assert server.start().connect().dbsize() == 3


def test_with_the_log_off_a_dump_that_fails_stops_writes_and_shutdown(server, disk):
    client = server.start(appendonly="no").connect()
    client.set("key", 1)
    disk.plan(FAIL_FROM_THEN, WRITES)
    with raises_like("^ERR Errors trying to SHUTDOWN"):
        client.shutdown()
    with raises_like("^MISCONF"):
        client.set("key", 2)
    assert client.get("key") == b"1"
    disk.heal()
    wait_until(lambda: accepts(client, "SET", "key", 3))

    disk.plan(FAIL_FROM_THEN, WRITES)
    client.send("SHUTDOWN", "FORCE")
    assert server.wait_for_exit() == 0
    disk.heal()
    assert server.start().connect().get("key") == b"1"
