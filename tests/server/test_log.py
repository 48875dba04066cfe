"""The log: what was acknowledged is there after a kill, whatever was going on."""

import signal
import time

import pytest

from support import as_dict, raises, raises_like, wait_until
from support.data_files import last_increment, log_folder, log_parts, manifest, wait_for_background
from support.datasets import FIELD_DEADLINES, MODULE_TYPES, contents, fill
from support.faults import HOLD, SYNCS, Disk

pytestmark = pytest.mark.ondol_only


def after_kill(server, **settings):
    server.kill()
    return server.start(**settings).connect()


def test_every_type_survives_a_kill_with_default_settings(new_server):
    server = new_server()
    fill(server.connect(), FIELD_DEADLINES, MODULE_TYPES)
    before = contents(server)
    client = after_kill(server)
    assert contents(server) == before

    assert client.bgrewriteaof() == "Background append only file rewriting started"
    client.set("later", 1)
    assert wait_for_background(client)["aof_rewrites"] == 1
    assert sorted(log_folder(server).iterdir()) == sorted([*log_parts(server), manifest(server)])
    assert after_kill(server).delete("later") == 1
    assert contents(server) == before


def test_a_served_blocking_pop_is_logged(new_server):
    server = new_server()
    popper, pusher = server.connect(), server.connect()
    popper.send("BLMOVE", "jobs", "taken", "LEFT", "LEFT", 0)
    wait_until(lambda: pusher.info_fields("clients")["blocked_clients"] == 1)
    pusher.rpush("jobs", "first", "second")
    assert popper.read() == b"first"
    client = after_kill(server)
    assert [client.lrange(key, 0, -1) for key in ("jobs", "taken")] == [[b"second"], [b"first"]]


def test_replay_does_not_expire_by_the_clock(new_server):
    server = new_server()
    client = server.connect()
    deadline_ms = int(time.time() * 1000) + 300
    client.transaction([
        ["SET", "kept", 1, "PXAT", deadline_ms], ["INCR", "kept"], ["PERSIST", "kept"],
        ["SET", "gone", 1, "PXAT", deadline_ms], ["INCR", "gone"],
        ["HSET", "hash", "kept", 1, "gone", 1],
        ["HPEXPIREAT", "hash", deadline_ms, "FIELDS", 2, "kept", "gone"],
        ["HPERSIST", "hash", "FIELDS", 1, "kept"]])
    expected = client.get("kept"), client.hget("hash", "kept")
    server.kill()
    wait_until(lambda: time.time() * 1000 > deadline_ms + 1)
    client = server.start().connect()
    assert (client.get("kept"), client.hget("hash", "kept")) == expected
    assert (client.get("gone"), client.hget("hash", "gone")) == (None, None)
    assert client.incr("gone") == 1
    assert after_kill(server).pipeline([["GET", "gone"], ["TTL", "gone"]]) == [b"1", -1]


def test_the_log_is_rewritten_once_it_has_grown(new_server):
    server = new_server(auto_aof_rewrite_min_size="50kb")
    client = server.connect()
    client.pipeline([["INCR", "counter"]] * 3000)
    wait_until(lambda: client.info_fields("persistence")["aof_rewrites"] == 1)
    size = sum(part.stat().st_size for part in log_parts(server))
    assert client.info_fields("persistence")["aof_current_size"] == size < 50_000
    assert after_kill(server).get("counter") == b"3000"


def test_the_log_can_be_switched_on_and_off(new_server):
    server = new_server(appendonly="no", save="")
    client = server.connect()
    client.set("before", 1)
    assert list(server.dir.iterdir()) == []
    client.pipeline([["CONFIG", "SET", "appendonly", word] for word in ("yes", "no", "yes")])
    client.set("during", 1)
    assert client.waitaof(1, 0, 0) == [1, 0]
    client = after_kill(server, appendonly="yes")
    assert sorted(client.keys("*")) == [b"before", b"during"]

    client.config("SET", "appendonly", "no")
    client.set("unlogged", 1)
    assert client.info_fields("persistence")["aof_enabled"] == 0
    assert after_kill(server).exists("unlogged") == 0


def test_stopping_completes_a_log_that_is_only_starting(new_server):
    server = new_server(appendonly="no", save="")
    server.connect().pipeline([["SET", "key", 1], ["CONFIG", "SET", "appendonly", "yes"]])
    assert server.restart(appendonly="yes").connect().get("key") == b"1"


def test_waitaof_waits_for_the_sync(new_server):
    server = new_server(start=False, appendfsync="no")
    disk = Disk(server)
    client = server.start().connect()
    disk.plan(HOLD, SYNCS)
    client.set("key", 1)
    assert client.waitaof(1, 0, 20) == [0, 0]
    assert client.transaction([["WAITAOF", 1, 0, 0]]) == [[0, 0]]
    client.send("WAITAOF", 1, 0, 0)
    disk.heal()
    assert client.read() == [1, 0]
    assert client.waitaof(1, 1, 10) == [1, 0]
    server.kill()
    disk.cut_power()
    client = server.start().connect()
    assert client.get("key") == b"1"

    client.config("SET", "appendonly", "no")
    assert client.waitaof(0, 0, 0) == [0, 0]
    with raises("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."):
        client.waitaof(1, 0, 0)
    with raises_like("out of range"):
        client.waitaof(2, 0, 0)


def test_everysec_syncs_by_itself(new_server):
    server = new_server(start=False)
    disk = Disk(server)
    client = server.start().connect()
    for value in range(2):
        client.set("key", value)
        increment = last_increment(server)
        wait_until(lambda: ("sync", increment, increment.stat().st_size) in disk.events())


def test_files_and_folders_are_synced_around_each_rename(new_server):
    server = new_server(start=False, appendfsync="no")
    disk = Disk(server)
    client = server.start().connect()
    client.pipeline([["SET", "key", 1], ["SAVE"], ["BGREWRITEAOF"]])
    wait_for_background(client)
    events = [event for event in disk.events() if ".incr.aof" not in event[1].name]
    renames = [at for at, event in enumerate(events) if event[0] == "rename"]
    assert {events[at][2].suffix for at in renames} == {".rdb", ".manifest"}
    for at in renames:
        _, draft, path = events[at]
        assert (events[at - 1][:2], events[at + 1][:2]) == (("sync", draft), ("sync", path.parent))


def test_clients_are_told_while_the_data_is_loading(new_server, rng):
    server = new_server(appendonly="no")
    value = rng.randbytes(2 << 20)
    server.connect().set("large", value)
    server.stop()
    disk = Disk(server)
    disk.plan(HOLD, SYNCS)
    server.start(wait=False, appendonly="yes")
    wait_until(lambda: disk.calls_seen)
    client = server.connect()
    for command in [["GET", "large"], ["SET", "key", 1], ["PING"], ["SAVE"]]:
        with raises("LOADING Redis is loading the dataset in memory"):
            client.call(*command)
    fields = client.info_fields("persistence")
    assert (fields["loading"], fields["loading_total_bytes"] > len(value)) == (1, True)
    assert as_dict(client.hello())[b"proto"] == 2
    disk.heal()
    server.wait_until_ready()
    assert client.get("large") == value


def test_a_signal_while_loading_leaves_the_files_alone(new_server):
    server = new_server(appendonly="no")
    server.connect().mset(*[word for n in range(50_000) for word in (n, "value" * 20)])
    server.stop()
    server.start(wait=False)
    wait_until(lambda: "Loading" in server.log())
    server.stop(signal.SIGINT)
    assert server.start().connect().dbsize() == 50_000
