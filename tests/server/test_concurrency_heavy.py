"""Heavy commands run on helper threads, and are still atomic and in order.

DEBUG HOLD-HELPERS keeps a command with its helper for as long as a test needs, so these tests
show what waits for what by the order of events, whatever the machine's speed.
"""

import contextlib
import json
import socket
from functools import partial

import pytest

from support.datasets import contents
from support.replication import assert_same, follow
from support.resp import ResponseError
from support.server import Server
from support.threads import run_together
from support.waiting import wait_until

pytestmark = pytest.mark.ondol_only

THRESHOLD = 50
SIZE = 300
MEMBERS = [b"m%03d" % n for n in range(SIZE)]
SETTINGS = {"enable_debug_command": "yes", "heavy_command_threshold": THRESHOLD}


def fill(client):
    pairs = [part for n, member in enumerate(MEMBERS) for part in (n, member)]
    replies = client.pipeline([
        ["SADD", "set", *MEMBERS], ["SADD", "half", *MEMBERS[::2]], ["SADD", "tiny", "m001", "x"],
        ["HSET", "hash", *pairs], ["HSET", "wide", "a", "x" * 10000, "b", "y" * 10000],
        ["ZADD", "zset", *pairs], ["ZADD", "names", *(p for m in MEMBERS for p in (0, m))],
        ["RPUSH", "list", *range(SIZE, 0, -1)], ["RPUSH", "long", *["z" * 10000] * 2],
        ["SET", "text", "ab" * 20000], ["SET", "zeros", "\0" * 40000], ["SET", "short", "abc"],
        ["SET", "left", "abc" * 100], ["SET", "right", "bca" * 100],
        ["GEOADD", "geo", *(p for n, m in enumerate(MEMBERS) for p in (n / 1000, 0, m))],
        ["JSON.SET", "doc", "$", json.dumps({"all": list(range(1000)),
                                             "by": {f"k{n}": n for n in range(SIZE)}})],
        *(["XADD", "stream", n + 1, "n", n] for n in range(SIZE)),
        ["XGROUP", "CREATE", "stream", "g", 0],
        ["XREADGROUP", "GROUP", "g", "c", "STREAMS", "stream", ">"],
        ["MSET", *(p for n in range(SIZE) for p in (f"key:{n}", n))]])
    assert not any(isinstance(reply, ResponseError) for reply in replies)


class Bench:
    """A filled server, and a connection that steers and watches its helpers."""

    def __init__(self, server):
        self.server, self.connect, self.admin = server, server.connect, server.connect()
        self.admin.flushall()
        fill(self.admin)

    def stat(self, name):
        return self.admin.info_fields("everything")[name]

    @contextlib.contextmanager
    def held(self):
        self.admin.debug("HOLD-HELPERS", "YES")
        try:
            yield
        finally:
            self.admin.debug("HOLD-HELPERS", "NO")

    def _send_until_rises(self, stat, commands, client):
        client, before = client or self.connect(), self.stat(stat)
        client.send_all(command.split() if isinstance(command, str) else command
                        for command in commands)
        wait_until(lambda: self.stat(stat) > before, f"{stat} to rise")
        return client

    def start(self, *commands, client=None):
        """Sends the commands, and returns their client once one of them is with a helper."""
        return self._send_until_rises("heavy_commands_started", commands, client)

    def park(self, *commands, client=None):
        """The same, once one of them is parked."""
        return self._send_until_rises("blocked_clients", commands, client)

    def wait_for_helpers(self):
        wait_until(lambda: self.stat("heavy_commands_in_progress") == 0, "the helpers")


@pytest.fixture(scope="module", params=[1, 4], ids=["one worker", "four workers"])
def reused_server(request):
    with Server(threads=request.param, **SETTINGS) as server:
        yield server.start()


@pytest.fixture
def bench(reused_server):
    bench = Bench(reused_server)
    yield bench
    bench.wait_for_helpers()
    reused_server.disconnect_all()


READS = """
    KEYS * | SCAN 0 COUNT 1000 | DUMP hash | DUMP wide | DUMP text | SORT list | SORT_RO set ALPHA
    GET text | MGET short text none short | GETRANGE text 1 -2 | SUBSTR text 1 -2 | DIGEST text
    LCS left right IDX | BITCOUNT text | BITPOS zeros 1 | BITSCAN text 0 COUNT 100
    HGETALL hash | HKEYS hash | HVALS hash | HVALS wide | HSCAN hash 0 COUNT 1000
    HRANDFIELD hash 1000 WITHVALUES | LRANGE list 0 -1 | LRANGE long 0 -1 | LPOS list 1
    SMEMBERS set | SSCAN set 0 COUNT 1000 | SRANDMEMBER set 1000 | SINTER set half
    SINTERCARD 2 set half | SUNION set tiny none | SDIFF set half tiny
    ZRANGE zset 0 -1 WITHSCORES | ZREVRANGE zset 0 -1 | ZRANGEBYSCORE zset 5 +inf
    ZREVRANGEBYSCORE zset +inf 5 | ZRANGEBYLEX names - + | ZREVRANGEBYLEX names + -
    ZSCAN zset 0 COUNT 1000 | ZRANDMEMBER zset 1000 | ZUNION 2 zset half | ZINTER 2 zset half
    ZDIFF 2 zset half | ZINTERCARD 2 zset set | GEOSEARCH geo FROMLONLAT 0 0 BYRADIUS 99 km ASC
    GEORADIUS geo 0 0 99 km | GEORADIUS_RO geo 0 0 99 km | GEORADIUSBYMEMBER geo m000 99 km
    GEORADIUSBYMEMBER_RO geo m000 99 km | XRANGE stream - + | XREVRANGE stream + -
    XREAD BLOCK 0 STREAMS none stream 0 0 | XINFO STREAM stream FULL COUNT 0
    XPENDING stream g IDLE 99999999 - + 1000 | JSON.GET doc | JSON.GET doc $..k7 $.all[0]
    JSON.MGET doc none doc $.all | JSON.RESP doc | JSON.OBJKEYS doc $.by | JSON.TYPE doc $..*
    JSON.ARRINDEX doc $.all 999
"""
STORES = """
    SINTERSTORE a set half | ZUNIONSTORE b 2 zset half | ZDIFFSTORE c 2 zset half
    ZRANGESTORE d zset 0 -1 | SORT list STORE e | BITOP XOR f text short none | COPY hash g
    GEOSEARCHSTORE h geo FROMLONLAT 0 0 BYRADIUS 99 km | GEORADIUS geo 0 0 99 km STORE i
    COPY doc doc DB 1 | SORT list DESC STORE list | COPY text long REPLACE
    SDIFFSTORE text set set | SUNIONSTORE set set tiny | ZINTERSTORE zset 2 zset half
    ZREMRANGEBYRANK b 5 200 | ZREMRANGEBYSCORE geo -inf +inf | ZREMRANGEBYLEX names [m1 +
"""


def commands_in(table):
    return [words.split() for line in table.strip().splitlines() for words in line.split("|")]


@pytest.mark.parametrize("protocol", [2, 3])
def test_each_heavy_read_lets_others_by_and_gives_what_it_gives_in_a_transaction(bench, protocol):
    client = bench.connect(protocol)
    for command in commands_in(READS):
        with bench.held():
            bench.start(command, client=client)
            assert bench.admin.get("short") == b"abc"
            assert not client.has_input(), command
        assert client.read() == client.transaction([command])[0], command


def test_each_heavy_write_lets_others_by_and_does_what_it_does_in_a_transaction(bench):
    client, replies = bench.connect(), []
    for command in commands_in(STORES):
        with bench.held():
            bench.start(command, client=client)
            assert bench.admin.incr("bystander") == bench.admin.delete("bystander") == 1
            assert not client.has_input(), command
        replies.append(client.read())
    client.delete("stream")  # Its times of delivery differ.
    expected = contents(bench.server)
    client.flushall()
    fill(client)
    client.delete("stream")
    assert client.transaction(commands_in(STORES)) == replies
    assert contents(bench.server) == expected


def test_light_commands_on_large_values_stay_on_the_worker(bench):
    before = bench.stat("heavy_commands_started")
    bench.admin.pipeline(commands_in("""
        LRANGE list 0 9 | LPOS list 299 | ZRANGE zset 5 9 | ZRANGEBYSCORE zset 0 +inf LIMIT 0 5
        SINTER set tiny | SRANDMEMBER set 3 | HSCAN hash 0 | SCAN 0 | GETRANGE text 0 9
        BITPOS text 1 | XRANGE stream - + COUNT 3 | JSON.GET doc $.by.k7 | JSON.ARRLEN doc $.all
        GEOSEARCH geo FROMLONLAT 0 0 BYRADIUS 200 m | SORT list BY nosort LIMIT 0 3"""))
    assert bench.stat("heavy_commands_started") == before


@pytest.mark.parametrize("long_size", [1, 400_000])
def test_replies_keep_their_order_in_a_pipeline(bench, long_size):
    client, long = bench.connect(), b"v" * long_size
    client.set("value", long)
    commands = [["INCR", "n"], ["LRANGE", "list", 0, -1], ["GET", "value"], ["RPOP", "list"]] * 20
    replies = client.pipeline(commands)
    for n in range(20):
        items = [b"%d" % item for item in range(SIZE, n, -1)]
        assert replies[4 * n:4 * n + 4] == [n + 1, items, long, items[-1]]


def test_a_long_reply_follows_what_a_slow_client_has_not_read_yet(bench):
    client, first, second = bench.connect(), b"a" * 12_000, b"b" * 1_000_000
    client.mset("first", first, "second", second)
    commands = ([["GET", "first"]] * 10 + [["GET", "second"]]) * 12
    client.send_all(commands)
    wait_until(lambda: "omem=0" not in bench.admin.client("LIST").decode().splitlines()[-1])
    assert client.read_replies(commands) == ([first] * 10 + [second]) * 12


@pytest.mark.parametrize("write", [
    ["SADD set new"], ["SMOVE set other m000"], ["RENAME set other"],
    ["MULTI", "SADD set new", "EXEC"], [["EVAL", "redis.call('SADD', KEYS[1], 'new')", 1, "set"]],
], ids=["command", "two keys", "rename", "transaction", "script"])
def test_a_writer_of_the_value_waits_and_readers_do_not(bench, write):
    with bench.held():
        reader = bench.start("SMEMBERS set")
        writer = bench.park(*write)
        assert bench.admin.scard("set") == SIZE
    assert sorted(reader.read()) == MEMBERS
    writer.read_replies([["ANY"]] * len(write))
    assert bench.admin.scard("set") != SIZE


def test_a_waiting_writer_goes_before_later_heavy_readers(bench):
    with bench.held():
        first = bench.start("SMEMBERS set", "SMEMBERS set")
        writer = bench.park("SADD set new")
        later = bench.park("SMEMBERS set")
    assert [len(first.read()), len(first.read()), len(later.read())] == [SIZE, SIZE + 1, SIZE + 1]
    assert writer.read() == 1


def test_a_waiting_writer_that_is_killed_holds_up_no_reader(bench):
    writer = bench.connect()
    writer_id = writer.client("ID")
    with bench.held():
        first = bench.start("SMEMBERS set")
        bench.park("SADD set new", client=writer)
        later = bench.park("SMEMBERS set")
        bench.admin.client("KILL", "ID", writer_id)
        wait_until(lambda: bench.stat("heavy_commands_in_progress") == 2)
    assert len(first.read()) == len(later.read()) == SIZE


UNDECLARED_WRITE = ["EVAL", "redis.call('SREM', 'set', 'm000')", 0]


@pytest.mark.parametrize("change, left", [
    (["DEL", "set"], 0), (["FLUSHALL"], 0), (["SWAPDB", 0, 1], 0), (["DEBUG", "RELOAD"], SIZE),
    (["SUNIONSTORE", "set", "tiny"], 2), (["SET", "set", 1, "PXAT", 1], 0),
    (UNDECLARED_WRITE, SIZE - 1),
], ids=lambda each: each[0] if isinstance(each, list) else "")
def test_a_read_keeps_its_value_through_a_change_that_does_not_wait(bench, change, left):
    with bench.held():
        reader = bench.start("SMEMBERS set")
        bench.admin.call(*change)
        assert bench.admin.scard("set") == left
    assert sorted(reader.read()) == MEMBERS


def test_expired_fields_of_a_pinned_hash_are_hidden_and_then_removed(bench):
    before = bench.stat("expired_subkeys")
    with bench.held():
        client = bench.start("HPEXPIRE hash 200 FIELDS 1 7", "HKEYS hash")
        wait_until(lambda: bench.admin.hget("hash", 7) is None)
        removed_meanwhile = bench.stat("expired_subkeys") - before
    assert client.read() == [1]
    assert len(client.read()) == SIZE - removed_meanwhile  # None, unless before HKEYS began.
    wait_until(lambda: bench.stat("expired_subkeys") == before + 1)


@pytest.mark.parametrize("write", ["SADD none x", "SADD tiny y", "DEL set", "PEXPIRE set 99999"])
def test_a_store_keeps_writers_from_all_its_sources(bench, write):
    with bench.held():
        storer = bench.start("SUNIONSTORE out set tiny none")
        writer = bench.park(write)
    assert (storer.read(), writer.read()) == (SIZE + 1, 1)


@pytest.mark.parametrize("change, size", [(UNDECLARED_WRITE, SIZE - 1), (["FLUSHALL"], 0)])
def test_a_store_starts_again_if_a_source_changes_under_it(bench, change, size):
    with bench.held():
        storer = bench.start("SUNIONSTORE out set")
        bench.admin.call(*change)
    assert storer.read() == bench.admin.scard("out") == size


def test_a_store_ends_although_its_source_never_stops_changing(bench):
    client, meddler = bench.connect(), bench.connect()
    change = ["EVAL", "redis.call('SADD', 'set', redis.call('INCR', 'n'))", 0]
    run_together([lambda: [client.sunionstore("out", "set") for _ in range(8)]],
                 [partial(meddler.pipeline, [change] * 10)])
    assert client.sdiff("out", "set") == []


def test_removing_a_range_keeps_the_deadline_and_does_not_wait_for_later_readers(bench):
    bench.admin.expire("zset", 9999)
    with bench.held():
        remover = bench.start("ZREMRANGEBYRANK zset 0 199")
        reader = bench.start("ZRANGE zset 0 -1")
        writer = bench.park("ZADD zset -1 new")
    assert (remover.read(), reader.read(), writer.read()) == (200, MEMBERS, 1)
    assert bench.admin.zrange("zset", 0, -1) == [b"new", *MEMBERS[200:]]
    assert bench.admin.ttl("zset") > 0


def test_copy_yields_to_a_destination_that_was_made_meanwhile(bench):
    with bench.held():
        copier = bench.start("COPY set out")
        bench.admin.set("out", "mine")
    assert (copier.read(), bench.admin.get("out")) == (0, b"mine")


def test_restore_reads_its_payload_aside_and_then_looks_at_the_key_again(bench):
    payload = bench.admin.dump("set")
    with bench.held():
        lucky = bench.start(["RESTORE", "a", 100_000, payload])
        late = bench.start(["RESTORE", "b", 0, payload])
        bench.admin.set("b", "mine")
    assert (lucky.read(), sorted(bench.admin.smembers("a"))) == ("OK", MEMBERS)
    assert bench.admin.pttl("a") > 0
    with pytest.raises(ResponseError, match="^BUSYKEY"):
        late.read()


def test_a_store_wakes_waiters_disturbs_watchers_and_notifies(bench):
    watcher, listener = bench.connect(), bench.connect()
    bench.admin.config("SET", "notify-keyspace-events", "Kl")
    listener.subscribe("__keyspace@0__:out")
    with bench.held():
        storer = bench.start("SORT list STORE out")
        waiter = bench.park("BLPOP out 0")
        watcher.watch("out")
    assert (storer.read(), waiter.read()) == (SIZE, [b"out", b"1"])
    assert watcher.transaction([["PING"]]) is None
    assert [listener.read_push()[2] for _ in range(2)] == [b"sortstore", b"lpop"]
    bench.admin.config("SET", "notify-keyspace-events", "")


def test_a_store_does_not_land_during_a_pause(bench):
    with bench.held():
        storer = bench.start("SUNIONSTORE out set")
        bench.admin.client("PAUSE", 600_000, "WRITE")
    wait_until(lambda: bench.stat("blocked_clients") == 1)
    assert bench.admin.exists("out") == 0
    bench.admin.client("UNPAUSE")
    assert storer.read() == SIZE


def test_a_tracking_client_gets_no_reply_older_than_an_invalidation(bench):
    client = bench.connect(3)
    client.client("TRACKING", "ON", "BCAST", "PREFIX", "set")
    with bench.held():
        bench.start("SMEMBERS set", client=client)
        bench.admin.call(*UNDECLARED_WRITE)
    assert client.read_push() == [b"invalidate", [b"set"]]
    assert len(client.read()) == SIZE - 1


def test_a_heavy_command_is_counted_shown_and_logged_once(bench):
    admin, monitor = bench.admin, bench.connect()
    admin.config("RESETSTAT")
    admin.config("SET", "slowlog-log-slower-than", 0)
    admin.slowlog("RESET")
    monitor.monitor()
    admin.mget("text", "none", "short")
    with pytest.raises(ResponseError, match="can't be converted into double"):
        admin.sort("set")
    admin.echo("end")
    admin.config("SET", "slowlog-log-slower-than", 10000)
    assert [monitor.read().split('"')[1] for _ in range(3)] == ["MGET", "SORT", "ECHO"]
    logged = [entry[3][0] for entry in admin.slowlog("GET", -1)]
    assert (logged.count(b"MGET"), logged.count(b"SORT")) == (1, 1)
    info = admin.info_fields("everything")
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (3, 1)
    assert info["cmdstat_mget"].startswith("calls=1,") and "failed_calls=1" in info["cmdstat_sort"]
    assert info["errorstat_ERR"] == "count=1"


def test_a_user_with_a_rule_for_one_first_argument_gets_the_reply(bench):
    bench.admin.acl("SETUSER", "narrow", "on", "nopass", "~*", "+smembers|set")
    client = bench.connect()
    client.auth("narrow", "any")
    assert sorted(client.smembers("set")) == MEMBERS


def test_a_skipped_reply_stays_skipped(bench):
    client = bench.connect()
    client.send_all([["CLIENT", "REPLY", "SKIP"], ["SMEMBERS", "set"], ["ECHO", "next"]])
    assert client.read() == b"next"


def test_a_client_that_has_only_closed_its_side_gets_its_replies(bench):
    with bench.held():
        client = bench.start("SUNIONSTORE out set", "SCARD out")
        client.socket.shutdown(socket.SHUT_WR)
    assert client.read_until_closed() == b":%d\r\n" % SIZE * 2


@pytest.mark.parametrize("command", ["SMEMBERS set", "SUNIONSTORE out set", "KEYS *"])
def test_a_killed_client_leaves_nothing_behind(bench, command):
    client = bench.connect()
    client_id = client.client("ID")
    with bench.held():
        bench.start(command, client=client)
        bench.admin.client("KILL", "ID", client_id)
        assert client.read_until_closed() == b""
    assert (bench.admin.sadd("set", "new"), bench.admin.exists("out")) == (1, 0)


def test_readers_and_stores_see_whole_transactions(bench):
    """Members move between two sets, whose union therefore never changes."""
    def move(client):
        for member in MEMBERS[:40]:
            client.transaction([["SREM", "set", member], ["SADD", "moved", member]])
            client.smove("moved", "set", member)

    def read(client):
        assert sorted(client.sunion("moved", "set")) == MEMBERS
        assert len(client.keys("key:*")) == SIZE

    def store(client, name):
        assert client.sunionstore(name, "moved", "set") == SIZE
        assert client.zunionstore("sum", 3, "sum", "moved", "set") == SIZE

    def save(client):
        with contextlib.suppress(ResponseError):
            client.bgsave()
        client.memory("PURGE")

    run_together([partial(move, bench.connect())],
                 [partial(read, bench.connect()), partial(read, bench.connect()),
                  partial(store, bench.connect(), "a"), partial(store, bench.connect(), "b"),
                  partial(save, bench.connect())])
    assert len(set(bench.admin.zrange("sum", 0, -1, "WITHSCORES")[1::2])) == 1


def test_concurrent_stores_into_their_own_source_lose_nothing(bench):
    def add(client):
        for _ in range(15):
            client.zunionstore("sum", 2, "sum", "set")

    run_together([partial(add, bench.connect()) for _ in range(4)])
    assert bench.admin.zscore("sum", MEMBERS[0]) == b"60"


def test_stores_reach_the_log_and_a_replica_whose_readers_hold_up_only_its_stream(new_server):
    primary = Bench(new_server(**SETTINGS))
    replica = Bench(new_server(**SETTINGS))
    follow(replica.server, primary.server)
    with replica.held():
        reader = replica.start("SMEMBERS set")
        primary.admin.sadd("set", "new")
        primary.admin.pipeline(commands_in(STORES))
        assert replica.admin.scard("set") == SIZE
        assert replica.admin.dbsize() > 0
    assert sorted(reader.read()) == MEMBERS
    assert_same(primary.server, replica.server)
    expected = contents(primary.server)
    primary.server.kill()
    assert contents(primary.server.start()) == expected


def test_the_server_stops_with_heavy_commands_under_way(new_server):
    bench = Bench(new_server(**SETTINGS))
    bench.admin.debug("HOLD-HELPERS", "YES")
    for command in ["SMEMBERS set", "SUNIONSTORE out set", "KEYS *"] * 3:
        bench.start(command)
    bench.park("SADD set new")
    bench.server.stop()
    assert bench.server.start().connect().scard("set") == SIZE


@pytest.mark.parametrize("removal", [
    ["DEL", "big"], ["SET", "big", "small"], ["PEXPIRE", "big", 1], ["FLUSHALL"],
    ["RENAME", "other", "big"], ["CONFIG", "SET", "maxmemory", 1],
], ids=lambda command: command[0])
@pytest.mark.parametrize("make", [
    ["SADD", "big", *(f"m{n:0150}" for n in range(5000))], ["SET", "big", "x" * 5_000_000],
    ["RPUSH", "big", *["x" * 1_000_000] * 5]], ids=["set", "string", "list"])
def test_a_large_value_is_freed_in_the_background(new_server, make, removal):
    client = new_server(threads=1, maxmemory_policy="allkeys-lru").connect()
    client.pipeline([make, ["SET", "other", 1]])
    wait_until(lambda: client.info_fields("memory")["lazyfree_pending_objects"] == 0)
    before = client.info_fields("memory")["lazyfreed_objects"]
    client.call(*removal)
    wait_until(lambda: client.info_fields("memory")["lazyfreed_objects"] > before)
