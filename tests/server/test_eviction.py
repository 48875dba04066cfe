"""maxmemory: refusing writes, evicting keys, and what OBJECT tells of a key's use."""

import os

import pytest

from support import as_dict, raises, wait_until
from support.resp import ResponseError

OOM = "OOM command not allowed when used memory > 'maxmemory'."
ORDERS = ["lru", "lfu", "lrm", "random"]
POLICIES = [f"{keys}-{order}" for keys in ("allkeys", "volatile") for order in ORDERS]
VALUE = "v" * 1000


@pytest.fixture
def server(new_server):
    """Not the shared one, which may still be freeing what an earlier test left."""
    return new_server()


def used(client):
    return client.info_fields("memory")["used_memory"]


def evicted(client):
    return client.info_fields("stats")["evicted_keys"]


def fill(client, prefix, count, *options):
    for first in range(0, count, 50):
        replies = client.pipeline(["SET", f"{prefix}:{n}", VALUE, *options]
                                  for n in range(first, first + 50))
        assert set(replies) == {"OK"}


def survivors(client, prefix, count):
    return client.exists(*(f"{prefix}:{n}" for n in range(count)))


def shrink_by(client, size):
    limit = used(client) - size
    client.config("SET", "maxmemory", limit)
    wait_until(lambda: used(client) < limit + 50_000)


@pytest.mark.ondol_only
def test_the_default_limit_leaves_the_machine_a_fifth(client):
    memory = client.info_fields("memory")
    assert memory["total_system_memory"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < memory["maxmemory"] <= 0.8 * memory["total_system_memory"]
    assert memory["maxmemory_policy"] == "noeviction"
    client.config("SET", "maxmemory", 0)
    assert client.info_fields("memory")["maxmemory"] == 0


def test_only_commands_that_need_memory_are_refused(client):
    client.mset("a", 1, "b", 2)
    replies = client.pipeline([["CONFIG", "SET", "maxmemory", 1], ["SET", "c", 3], ["GET", "a"],
                               ["DEL", "b"], ["CONFIG", "SET", "maxmemory", 0], ["SET", "c", 3]])
    assert str(replies.pop(1)) == OOM
    assert replies == ["OK", b"1", 1, "OK", "OK"]


def test_a_transaction_is_refused_as_a_whole(client, connect):
    client.multi()
    client.set("a", 1)
    connect().config("SET", "maxmemory", 1)
    with raises("EXECABORT Transaction discarded because of: " + OOM):
        client.exec()
    client.multi()
    with raises(OOM):
        client.set("a", 1)
    with raises("EXECABORT Transaction discarded because of previous errors."):
        client.exec()
    assert client.transaction([["GET", "a"], ["DEL", "a"]]) == [None, 0]


def test_scripts_are_refused_by_what_they_declare_and_do(client):
    client.config("SET", "maxmemory", 1)
    write = "return redis.call('SET', 'a', 1)"
    assert client.eval("return 1", 0) == 1
    assert client.eval("#!lua flags=no-writes\nreturn 1", 0) == 1
    for script in (write, "#!lua\nreturn 1"):
        with pytest.raises(ResponseError, match="^OOM command not allowed"):
            client.eval(script, 0)
    assert client.exists("a") == 0
    assert client.eval("#!lua flags=allow-oom\n" + write, 0) == "OK"
    assert client.eval("redis.call('DEL', 'a') " + write, 0) == "OK"


@pytest.mark.ondol_only
@pytest.mark.parametrize("removal", [["DEL", "big"], ["FLUSHALL"]])
def test_writes_resume_as_soon_as_something_is_removed(server, removal):
    client = server.connect()
    for first in range(0, 40_000, 1000):
        client.sadd("big", *(f"{n:0100}x" for n in range(first, first + 1000)))
    freed = client.info_fields("memory")["lazyfreed_objects"]
    client.config("SET", "maxmemory", used(client) - 2_000_000)
    with raises(OOM):
        client.set("a", 1)
    assert client.pipeline([removal, ["SET", "a", 1]])[1] == "OK"
    assert client.set("b", 1) == "OK"
    wait_until(lambda: client.info_fields("memory")["lazyfreed_objects"] > freed)


@pytest.mark.parametrize("policy", [*POLICIES, "volatile-ttl"])
def test_each_policy_keeps_writes_going_within_the_limit(server, policy):
    client = server.connect()
    fill(client, "lasting", 100)
    limit = used(client) + 2_000_000
    client.config("SET", "maxmemory", limit, "maxmemory-policy", policy)
    fill(client, "cached", 4000, "EX", 1000)
    assert used(client) < limit + 200_000
    assert evicted(client) == 4100 - client.dbsize() > 1500
    assert client.dbsize() > 500
    assert (survivors(client, "lasting", 100) == 100) == policy.startswith("volatile")


def test_a_volatile_policy_refuses_writes_once_no_key_has_a_deadline(server):
    client = server.connect()
    fill(client, "lasting", 500, "EX", 1000)
    client.pipeline(["PERSIST", f"lasting:{n}"] for n in range(500))
    client.set("doomed", 1, "EX", 1000)
    client.config("SET", "maxmemory-policy", "volatile-lru", "maxmemory", 1)
    wait_until(lambda: client.dbsize() == 500)
    wait_until(lambda: isinstance(client.pipeline([["SET", "lasting:0", 1]])[0], ResponseError))
    assert survivors(client, "lasting", 500) == 500


@pytest.mark.parametrize("policy, doomed, kept", [
    ("allkeys-lru", [0, "IDLETIME", 100], [0]),
    ("allkeys-lru", [0, "IDLETIME", 3_000_000], [0, "IDLETIME", 70_000]),
    ("allkeys-lrm", [0, "IDLETIME", 100], [0]),
    ("allkeys-lfu", [0, "FREQ", 10], [0, "FREQ", 100]),
    ("volatile-ttl", [1_000_000], [2_000_000]),
])
def test_the_policy_decides_which_keys_go(server, policy, doomed, kept):
    client = server.connect()
    client.config("SET", "maxmemory-policy", policy)
    client.set("model", VALUE)
    payload = client.dump("model")
    for n in range(0, 1000, 50):
        client.pipeline(["RESTORE", f"{prefix}:{i}", ttl, payload, *options]
                        for prefix, (ttl, *options) in (("doomed", doomed), ("kept", kept))
                        for i in range(n, n + 50))
    shrink_by(client, 500_000)
    assert survivors(client, "doomed", 1000) < 700
    assert survivors(client, "kept", 1000) > 950


def test_an_eviction_is_notified_and_disturbs_a_watch(client, connect):
    listener, admin = connect(), connect()
    client.config("SET", "notify-keyspace-events", "Ee")
    listener.subscribe("__keyevent@3__:evicted")
    client.select(3)
    client.set("key", 1)
    client.watch("key")
    admin.config("SET", "maxmemory-policy", "allkeys-random", "maxmemory", 1)
    assert listener.read_push()[1:] == [b"__keyevent@3__:evicted", b"key"]
    assert client.transaction([["PING"]]) is None


@pytest.mark.ondol_only
def test_evictions_reach_the_log_also_during_a_rewrite(new_server):
    server = new_server(**{"maxmemory-policy": "allkeys-lru"})
    client = server.connect()
    client.config("SET", "maxmemory", used(client) + 4_000_000)
    fill(client, "early", 4000)
    client.bgrewriteaof()
    fill(client, "late", 3000)
    client.config("SET", "maxmemory", 0)
    wait_until(lambda: not client.info_fields("persistence")["aof_rewrite_in_progress"])
    keys = set(client.keys("*"))
    assert 0 < len(keys) < 4000
    server.kill()
    assert set(server.start().connect().keys("*")) == keys


@pytest.mark.parametrize("idle_s", [0, 1000, 12_000, 70_000, 700_000, 30_000_000])
def test_idle_time_is_kept_to_within_a_percent(client, idle_s):
    client.set("key", 1)
    client.restore("key", 0, client.dump("key"), "REPLACE", "IDLETIME", idle_s)
    assert idle_s <= client.object("IDLETIME", "key") <= 1.01 * idle_s + 30
    client.get("key")
    assert client.object("IDLETIME", "key") < 30
    assert client.object("IDLETIME", "missing") is None


def test_under_lrm_only_a_write_counts_as_use(client):
    client.config("SET", "maxmemory-policy", "allkeys-lrm")
    client.set("key", 1)
    client.restore("key", 0, client.dump("key"), "REPLACE", "IDLETIME", 1000)
    client.get("key")
    assert client.object("IDLETIME", "key") >= 1000
    client.incr("key")
    assert client.object("IDLETIME", "key") < 1000


def test_frequency_is_counted_under_lfu_alone(client):
    client.set("old", 1)
    with pytest.raises(ResponseError, match="^ERR An LFU maxmemory policy is not selected"):
        client.object("FREQ", "old")
    client.config("SET", "maxmemory-policy", "allkeys-lfu", "lfu-decay-time", 0)
    with pytest.raises(ResponseError, match="^ERR An LFU maxmemory policy is selected"):
        client.object("IDLETIME", "old")
    client.set("key", 1)
    assert client.object("FREQ", "key") == 5
    client.pipeline([["GET", "key"]] * 1000)
    assert 10 < client.object("FREQ", "key") < 35
    client.config("SET", "lfu-log-factor", 0)
    client.restore("key", 0, client.dump("key"), "REPLACE", "FREQ", 250)
    client.get("key")
    assert client.object("FREQ", "key") == 251
    client.pipeline([["GET", "key"]] * 10)
    assert client.object("FREQ", "key") == 255


def test_memory_usage_looks_further_with_samples(client):
    client.hset("k", *range(798), "last", "x" * 100_000)
    assert client.memory("USAGE", "k") < 10_000
    assert client.memory("USAGE", "k", "SAMPLES", 400) > 100_000
    assert client.memory("USAGE", "k", "SAMPLES", 0) > 100_000


def test_memory_reports_follow_the_data(client, protocol):
    wait_until(lambda: client.info_fields("memory")["lazyfree_pending_objects"] == 0)
    before = used(client)
    fill(client, "key", 2000)
    stats = as_dict(client.memory("STATS"))
    stats = {name if isinstance(name, str) else name.decode(): n for name, n in stats.items()}
    assert stats["keys.count"] == 2000
    assert 1_500_000 < stats["total.allocated"] - before < 4_000_000
    assert stats["peak.allocated"] >= stats["total.allocated"] - 1000
    assert stats["dataset.bytes"] + stats["overhead.total"] == stats["total.allocated"]
    assert client.memory("PURGE") == "OK"
    assert client.memory("DOCTOR") and client.memory("MALLOC-STATS")
