"""SAVE, BGSAVE and the save rules: a dump is the data of one instant."""

import random
import shutil
import time

import pytest

from support import raises, wait_until
from support.data_files import wait_for_background
from support.datasets import FIELD_DEADLINES, MODULE_TYPES, contents, fill
from support.faults import FILE_WRITES, HOLD, Disk
from support.threads import run_together

pytestmark = pytest.mark.ondol_only


@pytest.fixture
def open_dump(new_server):
    """Starts another server on a copy of a server's dump."""
    def start(server):
        reader = new_server(start=False, appendonly="no", save="", threads=1)
        shutil.copy(server.dir / "dump.rdb", reader.dir)
        return reader.start()

    return start


@pytest.mark.parametrize("extras, header", [
    ([], b"REDIS0011"), (FIELD_DEADLINES[:1], b"REDIS0012"), (FIELD_DEADLINES[1:], b"REDIS0012")])
def test_a_dump_holds_every_type_in_the_oldest_version(new_server, open_dump, extras, header):
    server = new_server(appendonly="no")
    client = server.connect()
    fill(client, extras, MODULE_TYPES)
    assert client.info_fields("persistence")["rdb_changes_since_last_save"] > 0
    assert client.save() == "OK"
    fields = client.info_fields("persistence")
    assert (fields["rdb_changes_since_last_save"], fields["rdb_saves"]) == (0, 1)
    assert client.lastsave() == fields["rdb_last_save_time"]
    assert (server.dir / "dump.rdb").read_bytes()[:9] == header
    assert contents(open_dump(server)) == contents(server)


def test_dumps_taken_during_transfers_balance(new_server, open_dump, seed):
    accounts = 30_000
    server = new_server()
    admin = server.connect()
    admin.mset(*[word for n in range(accounts) for word in (n, 100)])
    admin.hset("vault", *[word for n in range(2000) for word in (n, 0)])

    def transfers(number):
        client, rng = server.connect(), random.Random(seed + number)

        def transfer():
            commands = []
            for _ in range(30):
                source, target = rng.randrange(accounts), rng.randrange(accounts)
                credit = ["INCRBY", target, 7] if rng.random() < 0.9 else [
                    "HINCRBY", "vault", target % 2000, 7]
                commands += [["MULTI"], ["DECRBY", source, 7], credit, ["EXEC"]]
            client.pipeline(commands)

        return transfer

    def audit():
        for _ in range(4):
            admin.save()
            client = open_dump(server).connect()
            balances = client.mget(*range(accounts)) + client.hvals("vault")
            assert sum(map(int, balances)) == 100 * accounts

    run_together([audit], meanwhile=[transfers(number) for number in range(3)])


def test_nothing_that_follows_bgsave_reaches_the_dump(new_server, open_dump):
    """The tables shrink, grow, change places and are flushed while the snapshot is held up."""
    count = 40_000
    server = new_server(start=False, threads=1, appendonly="no", save="")
    disk = Disk(server)
    client = server.start().connect()
    client.mset(*[word for n in range(count) for word in (n, n)])
    client.pipeline([["SELECT", 1], ["SET", "swapped", 1], ["SELECT", 2], ["SET", "flushed", 2],
                     ["SELECT", 0]])
    # Deleting in SCAN's order empties some buckets and leaves others unsaved, which then merge.
    doomed = [key for at, key in enumerate(client.scan_all("COUNT", 1000)) if at % 40 < 32]
    disk.plan(HOLD, FILE_WRITES)
    assert client.bgsave() == "Background saving started"
    with raises("ERR Background save already in progress"):
        client.bgsave()
    client.pipeline([["SWAPDB", 1, 3], ["SELECT", 3], ["SET", "swapped", "late"], ["SELECT", 2],
                     ["FLUSHDB"], ["SET", "flushed", "late"], ["SELECT", 0]])
    client.delete(*doomed[:count // 2])
    client.mset(*[word for n in range(count - 1000, count + 1000) for word in (n, "late")])
    disk.heal()
    wait_for_background(client)

    saved = open_dump(server).connect()
    assert saved.dbsize() == count
    assert saved.mget(*range(count)) == [b"%d" % n for n in range(count)]
    assert saved.pipeline([["SELECT", 1], ["GET", "swapped"], ["SELECT", 2], ["GET", "flushed"],
                           ["SELECT", 3], ["DBSIZE"]])[1::2] == [b"1", b"2", 0]


def test_only_the_writers_of_a_large_value_wait_for_it(new_server, open_dump):
    server = new_server(start=False, threads=1, appendonly="no", save="")
    disk = Disk(server)
    client, writer = server.start().connect(), server.connect()
    client.rpush("large", *range(5000))
    client.sadd("expiring", *range(5000))
    client.set("small", 1)
    disk.plan(HOLD, FILE_WRITES)
    client.pipeline([["PEXPIRE", "expiring", 50], ["BGSAVE"]])
    writer.send("RPUSH", "large", "late")
    wait_until(lambda: client.dbsize() == 2)
    assert (client.incr("small"), client.llen("large"), writer.has_input()) == (2, 5000, False)
    disk.heal()
    assert writer.read() == 5001
    wait_for_background(client)
    saved = open_dump(server).connect()
    assert (saved.get("small"), saved.llen("large"), saved.dbsize()) == (b"1", 5000, 2)


def test_a_slow_disk_holds_up_writers_instead_of_filling_memory(new_server, rng):
    server = new_server(start=False, threads=1, appendonly="no", save="")
    disk = Disk(server)
    client, writer = server.start().connect(), server.connect()
    count, value = 2000, rng.randbytes(8000)
    client.pipeline(["SET", n, value] for n in range(count))
    disk.plan(HOLD, FILE_WRITES)
    client.bgsave()
    commands = [["DEL", n] for n in range(count)]
    writer.send_all(commands)
    wait_until(lambda: client.dbsize() < count)
    time.sleep(0.1)
    assert client.dbsize() > count // 2
    disk.heal()
    assert writer.read_replies(commands) == [1] * count


def test_saves_in_a_transaction_come_after_it(new_server, open_dump):
    server = new_server()
    client = server.connect()
    assert client.transaction([["INCR", "a"], ["BGSAVE"], ["BGREWRITEAOF"], ["INCR", "a"]]) == [
        1, "Background saving scheduled", "Background append only file rewriting scheduled", 2]
    assert wait_for_background(client)["aof_rewrites"] == 1
    assert open_dump(server).connect().get("a") == b"2"


def test_save_rules_add_up_and_are_obeyed(new_server):
    server = new_server(config="save 900 1\nsave 1 2\n")
    client = server.connect()
    assert client.config_get("save") == "900 1 1 2"
    client.mset("a", 1, "b", 2)
    wait_until((server.dir / "dump.rdb").exists)
    with raises("ERR CONFIG SET failed (possibly related to argument 'save') - "
                "Invalid save parameters"):
        client.config("SET", "save", "1 2 3")
    assert new_server(config="save 900 1\n", save="").connect().config_get("save") == ""


@pytest.mark.parametrize("rules, options, is_saved", [
    (None, [], True), (None, ["NOSAVE"], False), ("", [], False), ("", ["SAVE", "NOW"], True)])
def test_shutdown_saves_as_it_is_told(new_server, rules, options, is_saved):
    server = new_server(appendonly="no", save=rules)
    client = server.connect()
    client.set("key", 1)
    client.send("SHUTDOWN", *options)
    assert (client.read_until_closed(), server.wait_for_exit()) == (b"", 0)
    assert server.start().connect().exists("key") == is_saved


def test_no_write_is_acknowledged_after_the_last_dump(new_server):
    server = new_server(appendonly="no")
    client, counts = server.connect(), [0]

    def count():
        with pytest.raises(OSError):
            while True:
                counts.append(client.incr("counter"))

    def stop():
        wait_until(lambda: counts[-1] > 50)
        server.process.terminate()

    run_together([count, stop])
    assert server.wait_for_exit() == 0
    assert int(server.start().connect().get("counter")) >= counts[-1]
