"""GETLEASE and SET with LEASE."""

import pytest

from support import raises, raises_like, wait_until
from support.data_files import last_increment
from support.replication import catch_up, follow
from support.replies import WRONG_TYPE

pytestmark = pytest.mark.ondol_only

LONG_MS = 1_000_000


def take(client, key="k", duration_ms=LONG_MS):
    outcome, token = client.getlease(key, duration_ms)
    assert outcome == b"lease"
    return token


def lease_count(client):
    return client.info_fields("stats")["leases"]


@pytest.fixture
def wait(client, connect):
    """Returns a new connection that is blocked on the lease of `k`."""
    def start():
        def blocked():
            return client.info_fields("clients")["blocked_clients"]

        before, waiter = blocked(), connect()
        waiter.send("GETLEASE", "k", LONG_MS, "BLOCK", 0)
        wait_until(lambda: blocked() > before, "the client to block")
        return waiter

    return start


def test_one_caller_fills_a_missing_key(client, connect):
    token = take(client)
    outcome, left_ms = connect().getlease("k", 5)
    assert outcome == b"wait" and LONG_MS // 2 < left_ms <= LONG_MS
    assert [client.dbsize(), client.exists("k"), client.get("k")] == [0, 0, None]
    assert connect().set("k", "v", "EX", 1000, "LEASE", token) == "OK"
    assert client.getlease("k", 5) == [b"value", b"v"]
    assert client.ttl("k") > 0
    assert client.set("k", "again", "LEASE", token) is None
    assert lease_count(client) == 0


@pytest.mark.parametrize("wrong", [0, 1, "", "text"])
def test_a_wrong_token_stores_nothing_and_leaves_the_lease(client, wrong):
    assert client.set("k", "v", "LEASE", wrong) is None
    token = take(client)
    assert client.set("k", "v", "LEASE", wrong) is None
    assert client.set("other", "v", "LEASE", token) is None
    assert client.set("k", "v", "LEASE", token) == "OK"


@pytest.mark.parametrize("command", [
    "DEL k", "DEL other k", "UNLINK k", "GETDEL k", "DELEX k", "DELEX k IFEQ 1", "DELIFEQ k 1",
    "EXPIRE k 0", "SET k 1", "SET k 1 XX", "SET k 1 PXAT 1", "MSET a 1 k 1", "INCR k", "RPUSH k 1",
    "HDEL k field", "RENAME other k", "COPY other k", "SUNIONSTORE k nothing", "SORT no STORE k",
    "EVAL redis.call('del','k') 0", "FLUSHDB", "FLUSHALL", "SWAPDB 0 1", "SWAPDB 1 0",
])
def test_any_write_revokes_the_lease(client, command):
    if "other" in command:
        client.set("other", 1)
    token = take(client)
    client.call(*command.split())
    assert lease_count(client) == 0
    assert client.set("k", "stale", "LEASE", token) is None


def test_reads_and_other_databases_leave_the_lease(client):
    token = take(client)
    client.pipeline(line.split() for line in [
        "GET k", "TOUCH k", "COPY k other", "SUNIONSTORE other k", "SELECT 1", "DEL k",
        "GETLEASE k 1000", "FLUSHDB", "SWAPDB 1 2", "SET k 1", "SELECT 0"])
    assert client.set("k", "v", "LEASE", token) == "OK"


def test_a_lease_lapses_and_is_freed(client):
    token = take(client, duration_ms=1)
    wait_until(lambda: lease_count(client) == 0)
    assert client.set("k", "v", "LEASE", token) is None
    assert take(client) != token


def test_an_expired_key_can_be_leased(client):
    client.set("k", "old", "PX", 1)
    _, token = wait_until(lambda: (reply := client.getlease("k", LONG_MS))[0] == b"lease" and reply)
    assert client.set("k", "new", "LEASE", token) == "OK"


def test_waiters_get_the_value(client, wait):
    token = take(client)
    waiters = [wait(), wait()]
    client.set("k", "v", "LEASE", token)
    assert [waiter.read() for waiter in waiters] == [[b"value", b"v"]] * 2


@pytest.mark.parametrize("command", ["DEL k", "FLUSHALL", "SWAPDB 0 1"])
def test_the_first_waiter_inherits_a_revoked_lease(client, wait, command):
    take(client)
    first, second = wait(), wait()
    client.call(*command.split())
    outcome, token = first.read()
    assert outcome == b"lease"
    first.set("k", "v", "LEASE", token)
    assert second.read() == [b"value", b"v"]


def test_a_waiter_inherits_a_lapsed_lease(client):
    token = take(client, duration_ms=30)
    assert client.getlease("k", LONG_MS, "BLOCK", 0)[0] == b"lease"
    assert client.set("k", "v", "LEASE", token) is None


def test_a_wait_that_cannot_go_on_says_how_long_is_left(client):
    take(client)
    replies = [client.getlease("k", 5, "BLOCK", 1),
               client.transaction([["GETLEASE", "k", 5, "BLOCK", 0]])[0],
               client.eval("return redis.call('getlease', 'k', 5, 'block', 0)", 0)]
    assert all(outcome == b"wait" and left_ms > LONG_MS // 2 for outcome, left_ms in replies)


def test_another_type_is_an_error_also_to_a_waiter(client, wait):
    take(client)
    waiter = wait()
    client.rpush("k", 1)
    for attempt in [waiter.read, lambda: client.getlease("k", 5)]:
        with raises(WRONG_TYPE):
            attempt()


@pytest.mark.parametrize("command, error", [
    ("GETLEASE k 0", "invalid lease time"), ("GETLEASE k 2147483648", "invalid lease time"),
    ("GETLEASE k x", "not an integer"), ("GETLEASE k 1 BLOCK", "syntax"),
    ("GETLEASE k 1 BLOCK -1", "negative"), ("SET k v LEASE", "syntax"),
    ("SET k v GET LEASE 1", "syntax"), ("MSETEX 1 k v LEASE 1", "syntax"),
])
def test_bad_arguments(client, command, error):
    with raises_like(error):
        client.call(*command.split())


def test_leases_take_bounded_memory(client):
    client.config("SET", "lease-max-memory", 10_000)
    replies = client.pipeline(["GETLEASE", n, LONG_MS] for n in range(100))
    assert 10 < lease_count(client) < 100 and str(replies[-1]).startswith("OOM too many leases")
    assert client.set(0, "v", "LEASE", replies[0][1]) == "OK"
    take(client)


def test_taking_a_lease_needs_the_permission_to_write_the_key(new_server):
    client = new_server().connect()
    client.acl("SETUSER", "app", "on", "nopass", "+@string", "~own", "%R~shared")
    client.auth("app", "any")
    take(client, "own")
    with raises_like("^NOPERM"):
        client.getlease("shared", 5)


def test_leases_are_neither_saved_nor_replicated(new_server):
    primary = new_server()
    replica, client = follow(new_server(), primary), primary.connect()
    client.set("filled", "v", "LEASE", take(client, "filled"))
    token = take(client)
    catch_up(primary, replica)
    assert b"LEASE" not in last_increment(primary).read_bytes().upper()
    assert replica.connect().getlease("filled", 5) == [b"value", b"v"]
    with raises_like("^READONLY"):
        replica.connect().getlease("k", 5)
    assert primary.restart().connect().set("k", "v", "LEASE", token) is None


def test_becoming_a_replica_revokes_every_lease(new_server, free_port):
    server = new_server()
    client, waiter = server.connect(), server.connect()
    token = take(client)
    waiter.send("GETLEASE", "k", 5, "BLOCK", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    client.replicaof("127.0.0.1", free_port())
    with raises_like("^UNBLOCKED"):
        waiter.read()
    client.replicaof("NO", "ONE")
    assert client.set("k", "v", "LEASE", token) is None
