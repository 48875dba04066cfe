"""Which files a server starts from, and which it refuses."""

import os
import shutil
import struct
import time

import pytest

from support import StartupError, raises_like
from support.data_files import bare, check, flip_byte, log_folder, rdb_file, rdb_string
from support.datasets import FAR_MS, FIELD_DEADLINES, MODULE_TYPES, contents, fill
from support.programs import ROOT

pytestmark = pytest.mark.ondol_only

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*"))


def string(key, value):
    return b"\0" + rdb_string(key) + rdb_string(value)


def taken_at(time_s):
    return b"\xfa" + rdb_string(b"ctime") + rdb_string(b"%d" % time_s)


def keys_after_kill(server, **settings):
    if server.process:
        server.kill()
    return sorted(server.start(**settings).connect().keys("*"))


def start_from(new_server, dump):
    server = new_server(start=False, threads=1)
    (server.dir / "dump.rdb").write_bytes(dump)
    return server.start()


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("removed", ["dump.rdb", "appendonlydir"])
def test_files_of_earlier_releases_open_whole(new_server, server, folder, removed):
    old = new_server(start=False)
    shutil.copytree(folder, old.dir, dirs_exist_ok=True, ignore=shutil.ignore_patterns(removed))
    fill(server.connect(), FIELD_DEADLINES, MODULE_TYPES)
    assert check(old.dir)[0] == 0
    assert contents(old.start()) == contents(server)


def test_a_lone_dump_is_loaded_and_becomes_the_start_of_the_log(new_server):
    # Its date is ahead of our clock, and must not make it win a second time.
    server = new_server(start=False)
    dump, future_s = server.dir / "dump.rdb", time.time() + 3600
    dump.write_bytes(rdb_file(taken_at(future_s) + string(b"old", b"1")))
    os.utime(dump, (future_s, future_s))
    server.start().connect().set("new", 1)
    assert keys_after_kill(server) == [b"new", b"old"]
    dump.unlink()
    assert keys_after_kill(server) == [b"new", b"old"]


def test_an_old_dump_wins_over_a_log_that_was_never_written_to(new_server):
    server = new_server()
    server.stop()
    (server.dir / "dump.rdb").write_bytes(rdb_file(taken_at(1e9) + string(b"moved in", b"1")))
    assert keys_after_kill(server) == [b"moved in"]


def test_an_old_dump_loses_to_the_log_and_is_mentioned(new_server):
    server = new_server()
    server.connect().set("logged", 1)
    server.stop()
    (server.dir / "dump.rdb").write_bytes(rdb_file(taken_at(1e9) + string(b"stale", b"1")))
    assert keys_after_kill(server) == [b"logged"]
    assert "# dump.rdb is older than the log" in server.log()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_dump_saved_while_the_log_was_off_wins_and_the_log_is_kept(new_server, restarts):
    server = new_server()
    server.connect().set("logged", 1)
    log = {path: path.read_bytes() for path in log_folder(server).glob("*.aof")}
    if restarts:
        server.restart(appendonly="no")
    server.connect().pipeline(
        [["CONFIG", "SET", "appendonly", "no"], ["SET", "dumped", 1], ["SAVE"]])
    assert keys_after_kill(server, appendonly="yes") == [b"dumped", b"logged"]
    assert "dump.rdb is newer than the log" in server.log()
    assert {path: path.read_bytes() for path in log} == log
    server.connect().set("later", 1)
    assert keys_after_kill(server) == [b"dumped", b"later", b"logged"]


def test_dates_do_not_decide_between_a_log_and_its_own_dump(new_server):
    server = new_server()
    server.connect().pipeline([["SET", "dumped", 1], ["SAVE"], ["SET", "logged", 1]])
    server.kill()
    for path in log_folder(server).iterdir():
        os.utime(path, (1e9, 1e9))
    assert keys_after_kill(server) == [b"dumped", b"logged"]

    backup = shutil.copytree(log_folder(server), server.scratch / "backup")
    server.connect().set("latest", 1)
    server.stop()
    shutil.copytree(backup, log_folder(server), dirs_exist_ok=True, copy_function=shutil.copy)
    assert keys_after_kill(server) == [b"dumped", b"latest", b"logged"]


def test_a_newer_log_is_mentioned_and_kept_when_the_log_is_off(new_server):
    server = new_server(save="")
    server.connect().set("logged", 1)
    assert keys_after_kill(server, appendonly="no") == []
    assert "not loaded because appendonly is off" in server.log()
    assert keys_after_kill(server, appendonly="yes") == [b"logged"]


@pytest.mark.parametrize("preamble", [b"", rdb_file(string(b"a", b"1"), b"REDIS0009")])
def test_the_single_log_of_redis_6_is_taken_over(new_server, preamble):
    server = new_server(start=False)
    log = preamble + bare(["SELECT", 0], ["INCR", "a"], ["HMSET", "h", "f", 1])
    (server.dir / "appendonly.aof").write_bytes(log)
    server.start().connect().incr("a")
    assert keys_after_kill(server) == [b"a", b"h"]
    assert server.connect().get("a") == (b"3" if preamble else b"2")
    assert [path.read_bytes() for path in server.dir.glob("appendonly.aof*")] == [log]


def test_other_names_for_the_files(new_server):
    server = new_server(dbfilename="a b.rdb", appenddirname="my log", appendfilename="it's \"é\"")
    server.connect().pipeline([["SET", "a", 1], ["SAVE"], ["SET", "b", 1]])
    assert keys_after_kill(server) == [b"a", b"b"]
    assert sorted(path.name for path in server.dir.iterdir()) == ["a b.rdb", "my log"]
    with pytest.raises(StartupError, match="not a path"):
        new_server(dbfilename="../dump.rdb")


def test_a_folder_in_use_is_refused_to_a_second_server(new_server):
    first = new_server()
    with pytest.raises(StartupError, match=f"{first.dir} is in use by another server"):
        new_server(dir=first.dir)
    guest = new_server(dir=first.dir, appendonly="no", save="").connect()
    for command in [["SAVE"], ["CONFIG", "SET", "appendonly", "yes"]]:
        with raises_like("in use by another server"):
            guest.call(*command)


def ziplist(*items):
    body, previous = b"", 0
    for item in items:
        body += bytes([previous, len(item)]) + item
        previous = 2 + len(item)
    size = 10 + len(body) + 1
    return rdb_string(struct.pack("<IIH", size, size - 1 - previous, len(items)) + body + b"\xff")


def test_the_encodings_of_old_releases_are_read(new_server, server):
    seconds = 2**31 - 1
    old = start_from(new_server, rdb_file(b"".join([
        b"\xfe\0",
        b"\x01\4list\2\1a\xc0\x07",
        b"\x02\3set\2\1a\1b",
        b"\x03\4zset\2\1a\x031.5\1b\xfe",
        b"\x04\4hash\1\1f\1v",
        b"\x09\6zipmap" + rdb_string(b"\1\1f\1\2v..\xff"),
        b"\x0a\7ziplist" + ziplist(b"a", b"b"),
        b"\x0b\6intset" + rdb_string(struct.pack("<IIhh", 2, 2, -1, 5)),
        b"\x0c\7zipzset" + ziplist(b"a", b"1.5"),
        b"\x0d\7ziphash" + ziplist(b"f", b"v"),
        b"\x0e\5quick\2" + ziplist(b"a") + ziplist(b"b"),
        b"\x02\5empty\0",
        b"\xfd" + struct.pack("<i", seconds) + string(b"seconds", b"1"),
        b"\xfc" + struct.pack("<q", FAR_MS) + b"\xf8\5\xf9\5" + string(b"used", b"1"),
        b"\xfc" + struct.pack("<q", 1000) + string(b"expired", b"1"),
        b"\xf7\x81" + bytes(8) + b"\2\2\5\1x\4" + bytes(8) + b"\0",
    ]), b"REDIS0004"))
    server.connect().pipeline([
        ["RPUSH", "list", "a", 7], ["SADD", "set", "a", "b"],
        ["ZADD", "zset", 1.5, "a", "inf", "b"],
        *[["HSET", key, "f", "v"] for key in ("hash", "zipmap", "ziphash")],
        *[["RPUSH", key, "a", "b"] for key in ("ziplist", "quick")],
        ["SADD", "intset", -1, 5], ["ZADD", "zipzset", 1.5, "a"],
        ["SET", "seconds", 1, "EXAT", seconds], ["SET", "used", 1, "PXAT", FAR_MS]])
    assert contents(old) == contents(server)


@pytest.mark.parametrize("dump, reason", [
    (rdb_file(string(b"a", b"1") + b"\x63\3odd"), 'key "odd": its type, number 99,'),
    (rdb_file(b"\7\6series\x81" + bytes.fromhex("4d20c1f93173b008")),
     'key "series": its type, TSDB-'),
    (rdb_file(string(b"a", b"1") * 2), 'key "a" is there twice'),
    (rdb_file(b"\xfe\x20" + string(b"a", b"1")), "database 32"),
    (rdb_file(b"", b"REDIS0099"), "REDIS0099"),
    (rdb_file(string(b"a", b"1"))[:-9], "ends too early"),
    (rdb_file(b"\1\1k\x80\x7f\xff\xff\xff"), "ends too early"),
    (b"", "not an RDB file"),
], ids=["type", "module", "twice", "database", "version", "cut", "count", "empty"])
def test_a_dump_that_cannot_be_loaded_whole_is_refused(new_server, dump, reason):
    with pytest.raises(StartupError, match=reason):
        start_from(new_server, dump)


def test_any_flipped_byte_in_a_dump_is_found(new_server, tmp_path):
    sound = rdb_file(string(b"key", b"value") + b"\x0a\4list" + ziplist(b"a"))
    path = tmp_path / "dump.rdb"
    for offset in range(len(sound)):
        path.write_bytes(sound)
        flip_byte(path, offset)
        assert check(path)[0] == 1, offset
    with pytest.raises(StartupError, match="checksum"):
        start_from(new_server, sound.replace(b"value", b"vAlue"))
