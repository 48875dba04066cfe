"""CLIENT TRACKING tells a client of every change to what it may have cached."""

import pytest

from support import as_dict, raises, wait_until

CHANNEL = b"__redis__:invalidate"


@pytest.fixture
def reader(server):
    return server.connect(3)


@pytest.fixture
def writer(server):
    return server.connect()


def invalidated(client):
    """The keys that the client has been told of since the last call; None stands for all."""
    client.ping()
    client.ping()
    pushes = [client.pushes.popleft() for _ in range(len(client.pushes))]
    assert all(kind == b"invalidate" for kind, _ in pushes)
    return [key for _, keys in pushes for key in keys or [None]]


@pytest.mark.parametrize("change", [
    ["SET", "k", 2], ["DEL", "k"], ["EXPIRE", "k", 100], ["RENAME", "k", "other"],
    ["MOVE", "k", 1], ["EVAL", "redis.call('incr', 'k')", 0],
])
def test_a_change_is_told_once_for_each_read(reader, writer, change):
    writer.set("k", 1)
    reader.client("TRACKING", "ON")
    reader.mget("k", "k", "untouched")
    writer.call(*change)
    assert invalidated(reader) == [b"k"]
    writer.set("k", 3)
    assert invalidated(reader) == []


@pytest.mark.parametrize("key", [b"", b"k", b"\0\r\n" * 500])
def test_a_missing_key_is_tracked_too(reader, writer, key):
    reader.pipeline([["CLIENT", "TRACKING", "ON"], ["EXISTS", key]])
    writer.sadd(key, 1)
    assert invalidated(reader) == [key]


def test_reads_count_inside_scripts_and_transactions(reader, writer):
    reader.client("TRACKING", "ON")
    reader.eval("redis.call('get', 'a')", 1, "declared")
    reader.transaction([["GET", "b"], ["SET", "written", 1]])
    writer.mset("a", 1, "b", 1, "declared", 1, "written", 1)
    assert invalidated(reader) == [b"a", b"b"]


@pytest.mark.parametrize("commands", [
    [["SET", "k", 1, "PX", 20], ["GET", "k"]],
    [["HSETEX", "k", "PX", 20, "FIELDS", 1, "f", 1], ["HGET", "k", "f"]],
])
def test_expiry_is_told_even_with_noloop(reader, commands):
    reader.client("TRACKING", "ON", "NOLOOP")
    reader.transaction(commands)
    assert reader.read_push() == [b"invalidate", [b"k"]]


@pytest.mark.parametrize("flush", [
    ["FLUSHALL"], ["FLUSHDB", "ASYNC"],
    pytest.param(["SWAPDB", 0, 1], marks=pytest.mark.ondol_only),
])
def test_a_flush_invalidates_everything(reader, writer, flush):
    reader.pipeline([["CLIENT", "TRACKING", "ON"], ["GET", "k"]])
    writer.call(*flush)
    assert invalidated(reader) == [None]
    assert writer.info_fields("stats")["tracking_total_keys"] == 0


def test_its_own_write_is_told_after_the_reply(reader):
    reader.client("TRACKING", "ON")
    assert reader.transaction([["GET", "k"], ["INCR", "k"]]) == [None, 1]
    assert not reader.pushes
    assert invalidated(reader) == [b"k"]


@pytest.mark.parametrize("mode", [[], ["BCAST"]])
def test_noloop_leaves_out_its_own_writes(reader, writer, mode):
    reader.client("TRACKING", "ON", "NOLOOP", *mode)
    reader.pipeline([["MGET", "mine", "theirs"], ["SET", "mine", 1]])
    writer.set("theirs", 1)
    assert invalidated(reader) == [b"theirs"]


@pytest.mark.parametrize("mode, answer, tracked", [
    ("OPTIN", "YES", [b"b", b"d", b"e"]), ("OPTOUT", "NO", [b"a", b"c", b"f"]),
])
def test_caching_makes_an_exception_of_one_command_or_transaction(
        reader, writer, mode, answer, tracked):
    caching = ["CLIENT", "CACHING", answer]
    reader.pipeline([["CLIENT", "TRACKING", "ON", mode], ["GET", "a"], caching, ["GET", "b"],
                     ["GET", "c"], caching, ["MULTI"], ["GET", "d"], ["GET", "e"], ["EXEC"],
                     caching, ["GET"], ["GET", "f"]])
    writer.pipeline([["SET", key, 1] for key in "abcdef"])
    assert invalidated(reader) == tracked


def test_broadcast_goes_by_prefix_without_any_read(server, reader, writer):
    everything = server.connect(3)
    everything.client("TRACKING", "ON", "BCAST")
    reader.client("TRACKING", "ON", "BCAST", "PREFIX", "user:", "PREFIX", "p")
    keys = [b"user:1", b"user", b"p", b"other"]
    writer.pipeline([["SET", key, 1] for key in keys])
    assert sorted(invalidated(reader)) == [b"p", b"user:1"]
    assert sorted(invalidated(everything)) == sorted(keys)
    assert writer.info_fields("stats")["tracking_total_prefixes"] == 3


def test_broadcast_gathers_a_transaction_into_a_message_for_each_prefix(reader, writer):
    reader.client("TRACKING", "ON", "BCAST", "PREFIX", "a", "PREFIX", "b")
    writer.transaction([["INCR", key] for key in ["a1", "b1", "a2", "c", "a1"]])
    assert sorted(sorted(reader.read_push()[1]) for _ in "ab") == [[b"a1", b"a2"], [b"b1"]]
    assert invalidated(reader) == []


def test_noloop_hears_of_a_key_that_a_woken_client_also_changed(reader, writer):
    reader.client("TRACKING", "ON", "BCAST", "NOLOOP")
    writer.send("BLPOP", "jobs", 0)
    wait_until(lambda: reader.info_fields("clients")["blocked_clients"] == 1)
    reader.transaction([["RPUSH", "jobs", 1], ["SET", "own", 1]])
    assert invalidated(reader) == [b"jobs"]


@pytest.mark.ondol_only
def test_broadcast_keeps_to_the_keys_that_the_user_may_read(new_server):
    server = new_server()
    writer, reader = server.connect(), server.connect(3)
    writer.acl("SETUSER", "app", "on", "nopass", "+@all", "~app:*", "%W~drop:*")
    reader.pipeline([["AUTH", "app", "x"], ["CLIENT", "TRACKING", "ON", "BCAST"]])
    writer.mset("session:secret", 1, "drop:1", 1, "app:1", 1)
    assert invalidated(reader) == [b"app:1"]


def test_a_woken_command_replies_before_the_invalidation_that_it_causes(reader, writer):
    reader.pipeline([["CLIENT", "TRACKING", "ON"], ["LLEN", "to"]])
    reader.send("BLMOVE", "from", "to", "LEFT", "LEFT", 0)
    wait_until(lambda: writer.info_fields("clients")["blocked_clients"] == 1)
    writer.rpush("from", "job")
    assert (reader.read(), list(reader.pushes)) == (b"job", [])
    assert invalidated(reader) == [b"to"]


def test_client_caching_outlasts_turning_tracking_on_again(reader, writer):
    turn_on = ["CLIENT", "TRACKING", "ON", "OPTIN"]
    reader.pipeline([turn_on, ["CLIENT", "CACHING", "YES"], turn_on, ["GET", "k"]])
    writer.set("k", 1)
    assert invalidated(reader) == [b"k"]


def test_redirect(client, connect, writer):
    listener = connect()
    target = listener.client("ID")
    listener.subscribe(CHANNEL)
    client.client("TRACKING", "ON", "REDIRECT", target)
    assert client.client("GETREDIR") == target
    client.get("k")
    writer.pipeline([["SET", "k", 1], ["FLUSHALL"]])
    head = listener.by_protocol([b"message", CHANNEL], [b"invalidate"])
    assert [listener.read_push(), listener.read_push()] == [[*head, [b"k"]], [*head, None]]
    assert invalidated(client) == []


def test_a_broken_redirect_is_reported(server, reader, writer):
    with server.connect() as listener:
        target = listener.client("ID")
        reader.client("TRACKING", "ON", "REDIRECT", target)

    def is_broken():
        reader.get("k")
        writer.set("k", 1)
        return b"broken_redirect" in reader.client("TRACKINGINFO")[b"flags"]

    wait_until(is_broken)
    assert reader.read_push() == [b"tracking-redir-broken", target]
    assert b" flags=tR " in reader.client("INFO")


def test_resp2_without_a_redirect_gets_no_messages(server, writer):
    client = server.connect(2)
    client.pipeline([["CLIENT", "TRACKING", "ON"], ["GET", "k"]])
    writer.set("k", 1)
    assert client.pipeline([["PING"], ["GET", "k"]]) == ["PONG", b"1"]


@pytest.mark.parametrize("stop", [[["CLIENT", "TRACKING", "OFF"]], [["RESET"], ["HELLO", 3]]])
@pytest.mark.parametrize("mode", [[], ["BCAST"]])
def test_stopping(reader, writer, stop, mode):
    reader.pipeline([["CLIENT", "TRACKING", "ON", *mode], ["GET", "k"], *stop])
    writer.set("k", 1)
    assert invalidated(reader) == []
    assert reader.client("GETREDIR") == -1


def test_past_the_limit_keys_are_invalidated_early(reader, writer):
    writer.config("SET", "tracking-table-max-keys", 50)
    keys = [b"k%d" % n for n in range(500)]
    reader.pipeline([["CLIENT", "TRACKING", "ON"], *[["GET", key] for key in keys]])
    wait_until(lambda: writer.info_fields("stats")["tracking_total_keys"] == 50)
    early = invalidated(reader)
    assert len(early) == 450
    writer.pipeline([["SET", key, 1] for key in keys])
    assert sorted(early + invalidated(reader)) == sorted(keys)


def test_a_lower_limit_invalidates_without_a_further_read(reader, writer):
    reader.pipeline([["CLIENT", "TRACKING", "ON"], ["MGET", *range(20)]])
    writer.config("SET", "tracking-table-max-keys", 5)
    wait_until(lambda: writer.info_fields("stats")["tracking_total_keys"] == 5)
    assert len(invalidated(reader)) == 15


@pytest.mark.ondol_only
def test_a_key_forgets_readers_that_have_gone(server, reader):
    reader.client("TRACKING", "ON")
    for _ in range(100):
        with server.connect(3) as passing:
            passing.pipeline([["CLIENT", "TRACKING", "ON"], ["GET", "k"], ["RESET"]])
    assert reader.info_fields("stats")["tracking_total_items"] < 30


def test_trackinginfo(client):
    def described():
        info = as_dict(client.client("TRACKINGINFO"))
        return sorted(info[b"flags"]), info[b"redirect"], info[b"prefixes"]

    assert described() == ([b"off"], -1, [])
    client.pipeline([["CLIENT", "TRACKING", "ON", "OPTIN"], ["CLIENT", "CACHING", "YES"]])
    assert described() == ([b"caching-yes", b"on", b"optin"], 0, [])
    client.client("TRACKING", "OFF")
    client.client("TRACKING", "ON", "BCAST", "NOLOOP", "PREFIX", "a")
    assert described() == ([b"bcast", b"noloop", b"on"], 0, [b"a"])


APART = ". Prefixes for a single client must not overlap."
SWITCH = "before disabling tracking for this client, and then re-enabling it with a different mode."


@pytest.mark.parametrize("before, request_, error", [
    ("OFF", "TRACKING MAYBE", "syntax error"),
    ("OFF", "TRACKING ON PREFIX a", "PREFIX option requires BCAST mode to be enabled"),
    ("OFF", "TRACKING ON REDIRECT 0", "The client ID you want redirect to does not exist"),
    ("OFF", "TRACKING ON BCAST OPTIN", "OPTIN and OPTOUT are not compatible with BCAST"),
    ("OFF", "TRACKING ON OPTIN OPTOUT", "You can't specify both OPTIN mode and OPTOUT mode"),
    ("OFF", "TRACKING ON BCAST PREFIX a PREFIX ab",
     "Prefix 'a' overlaps with another provided prefix 'ab'" + APART),
    ("OFF", "TRACKING ON BCAST PREFIX ab PREFIX a",
     "Prefix 'ab' overlaps with another provided prefix 'a'" + APART),
    ("ON BCAST PREFIX a", "TRACKING ON BCAST PREFIX ab",
     "Prefix 'ab' overlaps with an existing prefix 'a'" + APART),
    ("ON", "TRACKING ON BCAST", "You can't switch BCAST mode on/off " + SWITCH),
    ("ON OPTIN", "TRACKING ON OPTOUT", "You can't switch OPTIN/OPTOUT mode " + SWITCH),
    ("ON OPTIN", "CACHING NO",
     "CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode."),
])
def test_errors(reader, before, request_, error):
    reader.client("TRACKING", *before.split())
    with raises("ERR " + error):
        reader.client(*request_.split())


def test_eviction_is_told(new_server):
    server = new_server(**{"maxmemory-policy": "allkeys-random"})
    reader, writer = server.connect(3), server.connect()
    reader.pipeline([["SET", "k", 1], ["CLIENT", "TRACKING", "ON"], ["GET", "k"]])
    writer.pipeline([["CONFIG", "SET", "maxmemory", 1], ["SET", "other", 1]])
    assert reader.read_push() == [b"invalidate", [b"k"]]


def test_caching_ends_with_the_transaction_that_turned_tracking_on(server):
    client = server.connect(protocol=3)
    client.transaction([("CLIENT", "TRACKING", "on", "OPTIN"), ("CLIENT", "CACHING", "YES")])
    assert b"caching-yes" not in client.client("TRACKINGINFO")[b"flags"]
