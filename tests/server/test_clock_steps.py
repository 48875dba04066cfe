"""The system's clock is set forward or back while the server runs."""

import time

import pytest

from support import wait_until
from support.fake_clock import FakeClock
from support.replication import catch_up, follow

pytestmark = pytest.mark.ondol_only

DAY_S = 86400
steps = pytest.mark.parametrize("step_s", [DAY_S, -DAY_S], ids=["forward", "back"])


@pytest.fixture
def server(new_server):
    return new_server(start=False)


@pytest.fixture
def clock(server):
    return FakeClock(server)


@pytest.fixture
def client(server, clock):
    return server.start().connect()


def now_s(client):
    return int(client.time()[0])


def about(seconds):
    return pytest.approx(seconds, abs=100)


def give_relative_ttls(client):
    """Returns the keys, which like the fields a to d of `hash` have 1000 seconds."""
    client.set("source", 1)
    replies = client.pipeline(line.split() for line in """
        SET ex 1 EX 1000; SET px 1 PX 1000000; SETEX setex 1000 1; MSETEX 1 msetex 1 EX 1000
        SET expire 1; EXPIRE expire 1000; SET getex 1; GETEX getex EX 1000; INCREX increx EX 1000
        SET kept 1 EX 1000; SET kept 2 KEEPTTL; INCR kept; APPEND kept text
        SET old 1 EX 1000; RENAME old renamed; COPY renamed copied
        RPUSH list 1; PEXPIRE list 1000000; RPUSH list 2; CL.THROTTLE limit 0 1 1000
        HSET hash a 1 b 1 plain 1; HEXPIRE hash 1000 FIELDS 1 a; HINCRBY hash a 1; EXPIRE hash 1000
        HGETEX hash EX 1000 FIELDS 1 b; HSETEX hash EX 1000 FIELDS 2 c 1 d 1
        HSETEX hash KEEPTTL FIELDS 1 d 2""".strip().replace("\n", ";").split(";"))
    assert not any(isinstance(reply, Exception) for reply in replies)
    client.restore("restored", 1_000_000, client.dump("source"))
    return "ex px setex msetex expire getex increx kept renamed copied list limit hash restored"


def assert_ttls_stand(client, keys):
    for key in keys.split():
        assert client.ttl(key) == about(1000), key
    assert client.httl("hash", "FIELDS", 5, *"abcd", "plain") == [about(1000)] * 4 + [-1]


@steps
def test_relative_ttls_leave_as_long_as_they_did(client, clock, step_s):
    keys = give_relative_ttls(client)
    clock.set(step_s)
    assert_ttls_stand(client, keys)
    assert now_s(client) == about(time.time() + step_s)
    assert client.expiretime("ex") == about(now_s(client) + 1000)
    assert client.object("IDLETIME", "ex") == about(0)
    client.set("later", 1, "EX", 1000)
    clock.set(0)
    assert_ttls_stand(client, keys + " later")


@steps
def test_a_relative_ttl_still_ends(client, clock, step_s):
    client.set("key", 1, "PX", 300)
    client.hsetex("hash", "PX", 300, "FIELDS", 1, "field", 1)
    clock.set(step_s)
    wait_until(lambda: client.dbsize() == 0, "the keys to expire")


def test_absolute_deadlines_follow_the_clock(client, clock):
    at_s = now_s(client) + 1000
    client.set("exat", 1, "EXAT", at_s)
    client.rpush("list", 1)
    client.expire("list", 1000)
    at_ms = client.pexpiretime("list")
    client.pexpireat("list", at_ms)
    client.hsetex("hash", "EX", 1000, "FIELDS", 2, "relative", 1, "absolute", 1)
    client.hexpireat("hash", at_s, "FIELDS", 1, "absolute")

    clock.set(-DAY_S)
    client.set("after", 1, "EXAT", at_s)
    assert [client.expiretime("exat"), client.expiretime("after")] == [at_s, at_s]
    assert client.pexpiretime("list") == at_ms
    assert client.httl("hash", "FIELDS", 2, "relative", "absolute") == [
        about(1000), about(DAY_S + 1000)]

    clock.set(DAY_S)
    wait_until(lambda: client.dbsize() == 1, "the keys to expire")
    assert client.hkeys("hash") == [b"relative"]


@steps
@pytest.mark.parametrize("log", ["yes", "no"])
def test_the_files_have_the_moved_deadlines(server, clock, step_s, log):
    client = server.start(appendonly=log).connect()
    keys = give_relative_ttls(client)
    client.select(3)
    client.set("elsewhere", 1, "EX", 1000)
    clock.set(step_s)
    client.ping()
    server.kill() if log == "yes" else server.stop()
    client = server.start().connect()
    assert_ttls_stand(client, keys)
    assert client.pipeline([["SELECT", 3], ["TTL", "elsewhere"]])[1] == about(1000)


def test_deadlines_loaded_under_a_wrong_clock_are_right_once_it_is(server, clock, client):
    client.set("key", 1, "EX", 1000)
    server.stop()
    clock.set(-DAY_S)
    client = server.start().connect()
    clock.set(0)
    assert client.ttl("key") == about(1000)


@steps
def test_a_replica_whose_clock_steps_too_keeps_the_ttls(server, clock, client, new_server, step_s):
    replica = new_server(start=False)
    replica_clock = FakeClock(replica)
    follow(replica.start(), server)
    keys = give_relative_ttls(client)
    clock.set(step_s)
    replica_clock.set(step_s)
    catch_up(server, replica)
    assert_ttls_stand(replica.connect(), keys)


@steps
def test_waits_and_leases_keep_their_length(server, clock, client, step_s):
    token = client.getlease("long", 1_000_000)[1]
    popper, heir = server.connect(), server.connect()
    popper.send("BLPOP", "jobs", 1000)
    client.getlease("brief", 300)
    heir.send("GETLEASE", "brief", 1000, "BLOCK", 0)
    client.watch("long")
    clock.set(step_s)
    assert heir.read()[0] == b"lease"
    assert client.transaction([["SET", "long", 1, "LEASE", token]]) == ["OK"]
    client.rpush("jobs", 1)
    assert popper.read() == [b"jobs", b"1"]


@steps
def test_a_writable_replica_still_removes_its_own_keys(server, clock, new_server, step_s):
    client = follow(server.start(replica_read_only="no"), new_server()).connect()
    client.set("own", 1, "PX", 300)
    clock.set(step_s)
    wait_until(lambda: client.dbsize() == 0, "the key to expire")


def test_the_save_rules_go_on_when_the_clock_is_set_back(server, clock):
    client = server.start(save="1 1").connect()
    clock.set(-DAY_S)
    client.set("key", 1)
    wait_until((server.dir / "dump.rdb").exists, "the dump")


def test_a_pause_ends_though_the_clock_is_set_back(clock, client):
    client.client("PAUSE", 200, "WRITE")
    clock.set(-DAY_S)
    assert client.set("key", 1) == "OK"


def test_setting_the_clock_back_neither_lengthens_a_rate_limit_nor_reorders_a_stream(clock, client):
    first = client.xadd("events", "*", "n", 1)
    client.call("CL.THROTTLE", "limit", 0, 1, 1000)
    clock.set(-DAY_S)
    assert client.call("CL.THROTTLE", "limit", 0, 1, 1000) == [1, 1, 0, about(1000), about(1000)]
    assert client.xadd("events", "*", "n", 2) == first[:-1] + b"1"
