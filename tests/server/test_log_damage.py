"""Torn and damaged logs, at start-up and under --check."""

import pytest

from support import StartupError
from support.data_files import (
    bare, block, check, flip_byte, last_increment, log_folder, log_parts, manifest, rdb_file,
    wait_for_background,
)

pytestmark = pytest.mark.ondol_only

TRANSACTION = [["MULTI"], ["SET", "half", 1], ["SET", "other half", 1], ["EXEC"]]


@pytest.fixture
def killed(new_server):
    """A server whose log has three blocks."""
    server = new_server(threads=1, save="")
    client = server.connect()
    for name in ("first", "second", "third"):
        client.set(name, f"value of {name}")
    server.kill()
    return server


def refusal(server):
    with pytest.raises(StartupError) as caught:
        server.start()
    return str(caught.value)


def copies(server):
    return [path.read_bytes() for path in sorted(log_folder(server).glob("*.cut-*"))]


@pytest.mark.parametrize("tail", [
    block(*TRANSACTION)[:-20], block(*TRANSACTION)[:9], bytes(5000),
    block(*TRANSACTION)[:-20] + bytes(4096), bare(*TRANSACTION[:3]), bare(*TRANSACTION)[:-3],
    b"*3\r\n$3\r\nSET\r\n$4\r\nhalf\r\n$9999999999\r\nx",
], ids=["block", "checksum", "zeros", "block, zeros", "transaction", "EXEC", "value"])
def test_a_torn_end_is_set_aside_and_later_writes_last(killed, tail):
    path = last_increment(killed)
    sound = path.read_bytes()
    path.write_bytes(sound + tail)
    status, output = check(killed.dir)
    assert (status, f"torn write at offset {len(sound)}" in output) == (1, True)

    killed.start().connect().set("later", 1)
    assert f"truncated at offset {len(sound)}" in killed.log()
    assert copies(killed) == [tail]
    killed.kill()
    assert sorted(killed.start().connect().keys("*")) == [b"first", b"later", b"second", b"third"]


def test_a_flipped_byte_stops_start_up_until_the_log_is_repaired(killed):
    path = last_increment(killed)
    flip_byte(path, path.read_bytes().index(b"value of second"))
    damaged = path.read_bytes()
    offset = damaged.index(b"#sum", 1)
    message = refusal(killed)
    assert f"{path} is damaged at offset {offset}: the checksum does not match" in message
    assert f"ondol-server --check {path} --repair" in message
    assert (check(path)[0], path.read_bytes()) == (1, damaged)

    assert check(path, "--repair")[0] == check(killed.dir)[0] == 0
    assert copies(killed) == [damaged[offset:]]
    assert killed.start().connect().keys("*") == [b"first"]


def test_no_flipped_byte_passes_for_a_torn_end_or_for_data(tmp_path):
    sound = block(["SET", "a", "1"]) * 2
    path = tmp_path / "log.aof"
    for offset in range(len(sound)):
        path.write_bytes(sound)
        flip_byte(path, offset)
        status, output = check(path)
        # Without its "sum:", a checksum's line is a comment, and the block after it is intact.
        is_comment = offset % (len(sound) // 2) in range(1, 5)
        assert (status, "checksum" in output) == ((0, False) if is_comment else (1, True)), offset


def test_damage_before_the_last_file_takes_the_later_ones_with_it(killed):
    first = last_increment(killed)
    later = block(["SELECT", 0], ["SET", "fourth", 4])
    (log_folder(killed) / "appendonly.aof.2.incr.aof").write_bytes(later)
    with manifest(killed).open("a") as file:
        file.write("file appendonly.aof.2.incr.aof seq 2 type i\n")
    first.write_bytes(first.read_bytes()[:-5])
    assert "stops short" in refusal(killed)
    assert check(first, "--repair")[0] == 0
    assert copies(killed)[1] == later
    assert sorted(killed.start().connect().keys("*")) == [b"first", b"second"]


def test_commands_that_redis_added_are_replayed(killed):
    with last_increment(killed).open("ab") as file:
        file.write(b"#TS:1700000000\r\n" + bare(["SELECT", 0], *TRANSACTION))
        file.write(block(["DEL", "first"]))
    assert killed.start().connect().exists("first", "second", "half", "other half") == 3


@pytest.mark.parametrize("command, reason", [
    (["TS.ADD", "series", 1, 1], "unknown command 'TS.ADD'"),
    (["SELECT", 99], "DB index is out of range"),
    (["LPUSH", "first", 1], "WRONGTYPE"),
    (["SAVE"], "no place in a log"),
])
def test_a_command_that_cannot_be_replayed_stops_start_up(killed, command, reason):
    with last_increment(killed).open("ab") as file:
        file.write(bare(command))
    assert reason in refusal(killed)


def test_a_lost_file_stops_start_up(killed):
    for path in [*log_parts(killed), manifest(killed)]:
        moved = path.rename(killed.scratch / "moved")
        assert path.name in refusal(killed)
        moved.rename(path)
    manifest(killed).write_text("")
    assert "damaged" in refusal(killed)
    manifest(killed).write_text("file ../../elsewhere seq 1 type i\n")
    assert "damaged at line 1" in refusal(killed)


def test_a_manifest_from_an_editor_is_read(killed):
    text = manifest(killed).read_bytes()
    manifest(killed).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"))
    assert killed.start().connect().dbsize() == 3


def test_repair_spares_a_log_in_use_and_whatever_is_no_log(killed):
    killed.start()
    with last_increment(killed).open("ab") as file:
        file.write(b"*1")
    status, output = check(killed.dir, "--repair")
    assert (status, "in use" in output, copies(killed)) == (1, True, [])

    for name, data in [("notes.txt", b"precious"), ("dump.rdb", rdb_file(b"\0\1k\1v")[:-1])]:
        path = killed.scratch / name
        path.write_bytes(data)
        assert (check(path, "--repair")[0], path.read_bytes()) == (1, data)
    assert check(killed.scratch / "missing")[0] == 1


def test_a_copy_of_a_later_increment_is_checked_as_a_log(killed, tmp_path):
    client = killed.start().connect()
    client.bgrewriteaof()
    wait_for_background(client)
    client.set("later", 1)
    copy = tmp_path / "backup"
    copy.write_bytes(last_increment(killed).read_bytes())
    assert copy.read_bytes().startswith(b"#after:")
    status, output = check(copy)
    assert (status, "bytes of log" in output) == (0, True)
