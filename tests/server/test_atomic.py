"""MULTI ATOMIC and multi-atomic: after a failure, nobody can tell that anything ran."""

import shutil
import time

import pytest

from support import ResponseError, raises, wait_until
from support.data_files import wait_for_background
from support.datasets import MODULE_TYPES, contents, fill
from support.faults import FILE_WRITES, HOLD, Disk
from support.replies import NOT_INTEGER, wrong_arity

pytestmark = pytest.mark.ondol_only

FAILS = ("INCRBY", "nothing", "x")
SPOILED = "EXECABORT Transaction discarded because of previous errors."
LASTING = "ERR '%s' cannot be undone, so it is not allowed in an atomic transaction"


def atomically(client, *commands):
    return client.pipeline([("MULTI", "ATOMIC"), *commands, ("EXEC",)])[-1]


def rolled_back(number, name, error):
    return f"EXECABORT Transaction rolled back because command {number} ('{name}') failed: {error}"


def undo(client, *commands):
    reply = atomically(client, *commands, FAILS)
    assert str(reply) == rolled_back(len(commands) + 1, "incrby", NOT_INTEGER)


def test_it_commits_as_a_plain_transaction_does(client):
    assert atomically(client, ("SET", "k", 1), ("INCR", "k"), ("GET", "k")) == ["OK", 2, b"2"]
    assert atomically(client) == []


def test_the_first_failure_is_named_and_ends_it(client):
    client.set("word", "x")
    replies = client.pipeline([("PING",), ("multi", "atomic"), ("SET", "k", 1), ("INCR", "word"),
                               ("LPUSH", "word", 1), ("EXEC",), ("GET", "k")])
    assert str(replies.pop(5)) == rolled_back(2, "incr", NOT_INTEGER)
    assert replies == ["PONG", "OK", "QUEUED", "QUEUED", "QUEUED", None]


def test_the_next_plain_transaction_is_plain(client):
    undo(client)
    assert client.transaction([("SET", "k", 1), FAILS])[0] == "OK"
    assert client.get("k") == b"1"


@pytest.mark.parametrize("words", [["NOW"], ["ATOMIC", "ATOMIC"]])
def test_other_words_are_refused(client, words):
    with raises(wrong_arity("multi")):
        client.multi(*words)
    assert str(atomically(client, ("MULTI", *words))) == SPOILED


def test_the_selected_database_comes_back(client):
    client.set("k", "zero")
    undo(client, ("SELECT", 1), ("SET", "k", "one"))
    assert client.get("k") == b"zero"
    assert atomically(client, ("SELECT", 1), ("GET", "k")) == ["OK", None]
    assert client.get("k") is None


@pytest.mark.parametrize("command, name", [
    (["FLUSHALL"], "flushall"), (["SWAPDB", 0, 1], "swapdb"), (["BGSAVE"], "bgsave"),
    (["FUNCTION", "FLUSH"], "function|flush"), (["SCRIPT", "FLUSH"], "script|flush"),
    (["CONFIG", "SET", "timeout", 9], "config|set"), (["SUBSCRIBE", "news"], "subscribe"),
    (["SSUBSCRIBE", "news"], "ssubscribe"), (["CLIENT", "SETNAME", "x"], "client|setname"),
    (["AUTH", "x"], "auth"), (["MIGRATE", "", 0, "absent", 0, 1], "migrate"),
])
def test_what_cannot_be_undone_is_refused_when_queued(client, command, name):
    replies = client.pipeline([("MULTI", "ATOMIC"), ("SET", "k", 1), command, ("EXEC",)])
    assert list(map(str, replies[2:])) == [LASTING % name, SPOILED]
    assert client.get("k") is None


def test_what_needs_no_undoing_is_allowed(client):
    replies = atomically(client, ("PING",), ("TIME",), ("INFO",), ("DBSIZE",), ("KEYS", "*"),
                         ("UNWATCH",), ("SCRIPT", "LOAD", "return 1"), ("WAIT", 0, 0))
    assert len(replies) == 8


def test_the_setting_makes_every_transaction_atomic(client):
    client.config("SET", "multi-atomic", "yes")
    with raises(rolled_back(2, "incrby", NOT_INTEGER)):
        client.transaction([("SET", "k", 1), FAILS])
    assert client.get("k") is None


def test_the_setting_leaves_a_transaction_of_administration_plain(client):
    client.config("SET", "multi-atomic", "yes")
    as_sentinel = [("SLAVEOF", "NO", "ONE"), ("CONFIG", "REWRITE"),
                   ("CLIENT", "KILL", "TYPE", "pubsub")]
    first, rewrite, last = client.transaction(as_sentinel)
    assert (first, type(rewrite), last) == ("OK", ResponseError, 0)
    for mixed in [[as_sentinel[0], ("SET", "k", 1)], [("SET", "k", 1), as_sentinel[0]]]:
        replies = client.pipeline([("MULTI",), *mixed, ("EXEC",)])
        assert list(map(str, replies[2:])) == [LASTING % "slaveof", SPOILED]
    assert str(atomically(client, *as_sentinel)) == SPOILED


def test_a_log_with_a_plain_transaction_loads_under_the_setting(new_server):
    server = new_server(appendonly="yes")
    server.connect().transaction([("SET", "gone", 1), ("FLUSHALL",), ("SET", "kept", 1)])
    assert server.restart(multi_atomic="yes").connect().keys("*") == [b"kept"]


@pytest.mark.parametrize("ending, error", [
    ("error('no')", "ERR user_script:1: no"), ("return redis.error_reply('MINE no')", "MINE no"),
    ("redis.call('FLUSHALL')", LASTING % "flushall"),
])
def test_a_script_that_fails_is_undone(client, ending, error):
    reply = atomically(client, ("SET", "a", 1), ("EVAL", f"redis.call('SET', 'b', 1) {ending}", 0))
    assert str(reply).startswith(rolled_back(2, "eval", error))
    assert client.dbsize() == 0


def test_a_function_is_undone(client):
    client.function("LOAD", "REPLACE", "#!lua name=atomic\nredis.register_function("
                    "'push', function(keys) return redis.call('RPUSH', keys[1], 1) end)")
    undo(client, ("FCALL", "push", 1, "list"))
    assert atomically(client, ("FCALL", "push", 1, "list")) == [1]
    client.function("FLUSH")


def test_messages_and_notifications_wait_for_the_commit(client, connect):
    listener = connect()
    client.config("SET", "notify-keyspace-events", "EAm")
    listener.psubscribe("*")
    commands = [("SET", "k", 1), ("PUBLISH", "news", "hello"), ("GET", "absent")]
    undo(client, *commands)
    assert atomically(client, *commands) == ["OK", 1, None]
    client.publish("end", "")
    assert [listener.read_push()[2] for _ in range(4)] == [
        b"__keyevent@0__:set", b"news", b"__keyevent@0__:keymiss", b"end"]


def test_only_a_commit_disturbs_a_watcher(client, connect):
    watcher = connect()
    watcher.watch("k")
    undo(client, ("SET", "k", 1))
    assert watcher.transaction([]) == []
    watcher.watch("k")
    atomically(client, ("SET", "k", 1))
    assert atomically(watcher, ("SET", "k", 2)) is None


def test_only_a_commit_invalidates_a_cache(server):
    reader, writer = server.connect(3), server.connect()
    reader.pipeline([("CLIENT", "TRACKING", "ON"), ("GET", "undone"), ("GET", "kept")])
    undo(writer, ("SET", "undone", 1), ("SET", "kept", 1))
    atomically(writer, ("SET", "kept", 1))
    writer.set("undone", 1)
    assert [reader.read_push()[1] for _ in range(2)] == [[b"kept"], [b"undone"]]


def test_a_key_read_after_its_own_write_stays_tracked(server):
    reader = server.connect(3)
    reader.pipeline([("CLIENT", "TRACKING", "ON", "NOLOOP"), ("GET", "k")])
    atomically(reader, ("SET", "k", 1), ("GET", "k"))
    server.connect().set("k", 2)
    assert reader.read_push()[1] == [b"k"]


def test_only_a_commit_wakes_a_blocked_client(client, connect):
    waiter = connect()
    waiter.send("BLPOP", "jobs", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    undo(client, ("RPUSH", "jobs", "undone"))
    assert atomically(client, ("RPUSH", "jobs", "kept"), ("LLEN", "jobs")) == [1, 1]
    assert waiter.read() == [b"jobs", b"kept"]


def test_leases_are_neither_granted_nor_revoked(client):
    _, token = client.getlease("held", 100_000)
    undo(client, ("DEL", "held"), ("GETLEASE", "free", 100_000))
    undo(client, ("SET", "held", "undone", "LEASE", token))
    assert client.getlease("free", 100_000)[0] in ("lease", b"lease")
    assert atomically(client, ("SET", "held", 1, "LEASE", token),
                      ("SET", "held", 2, "LEASE", token)) == ["OK", None]


def test_nothing_reaches_the_log_or_counts_as_a_change(new_server):
    server = new_server(appendonly="yes")
    client = server.connect()
    client.pfadd("sketch", 1, 2)

    def traces():
        return (client.info_fields("persistence")["rdb_changes_since_last_save"],
                client.get("sketch"), [path.read_bytes() for path in server.dir.glob("*/*.aof")])

    before = traces()
    undo(client, ("SET", "k", 1), ("PFCOUNT", "sketch"), ("PFADD", "sketch", 3))
    assert traces() == before


def test_what_expires_on_the_way_expires_once_afterwards(new_server):
    server = new_server(threads=1, appendonly="yes", notify_keyspace_events="Exh")
    client, listener = server.connect(), server.connect()
    client.pipeline([("HSET", "hash", "brief", 1, "lasting", 2), ("SADD", "read", 1)])
    listener.psubscribe("*expired")
    # The script outlasts the deadlines. The pings put EXEC in the next batch, at a later time.
    wait = "for i = 1, 3e6 do end"
    steps = [("PEXPIRE", "read", 1), ("SET", "written", "old", "PX", 1),
             ("HPEXPIRE", "hash", 1, "FIELDS", 1, "brief"), ("EVAL", wait, 0), ("MULTI", "ATOMIC"),
             *[("PING",)] * 40, ("SCARD", "read"), ("APPEND", "written", "new"),
             ("HGETALL", "hash"), FAILS, ("EXEC",)]
    assert str(client.pipeline(steps)[-1]) == rolled_back(44, "incrby", NOT_INTEGER)
    assert sorted(listener.read_push()[3] for _ in range(3)) == [b"hash", b"read", b"written"]
    stats = client.info_fields("stats")
    assert (stats["expired_keys"], stats["expired_subkeys"]) == (2, 1)
    expected = {(0, b"hash"): ("hash", -1, {b"lasting": (b"2", -1)})}
    assert contents(server) == expected
    server.kill()
    assert contents(server.start()) == expected


def test_a_deadline_that_comes_back_is_kept(client):
    client.pipeline([("SET", "k", 1, "PX", 300), ("HSETEX", "h", "PX", 300, "FIELDS", 1, "f", 1)])
    undo(client, ("PERSIST", "k"), ("HPERSIST", "h", "FIELDS", 1, "f"), ("DEL", "k", "h"))
    time.sleep(0.3)
    wait_until(lambda: client.dbsize() == 0)


def test_a_snapshot_in_progress_sees_nothing(new_server):
    server = new_server(start=False, appendonly="no", save="")
    disk = Disk(server)
    client = server.start().connect()
    fill(client, MODULE_TYPES)
    expected = contents(server)
    disk.plan(HOLD, FILE_WRITES)
    client.bgsave()
    changes = [("HDEL", "hash:5", "w1"), ("RENAME", "set:5", "new"), ("DEL", "json", "varied")]
    undo(client, *changes)
    # The snapshot may have these large ones pinned, and then the transaction waits for it.
    commands = [("MULTI", "ATOMIC"), ("RPOP", "list:600"), ("DEL", "hash:600"),
                ("RENAME", "zset:600", "moved"), ("ZPOPMIN", "moved"), FAILS, ("EXEC",)]
    client.send_all(commands)
    disk.heal()
    assert str(client.read_replies(commands)[-1]) == rolled_back(5, "incrby", NOT_INTEGER)
    wait_for_background(client)
    reader = new_server(start=False, appendonly="no", save="")
    shutil.copy(server.dir / "dump.rdb", reader.dir)
    assert contents(reader.start()) == contents(server) == expected


def test_a_large_value_is_not_copied(new_server):
    client = new_server(appendonly="no", save="").connect()
    client.eval("""for i = 1, 30000 do
        local word = string.rep('w', 40) .. i
        redis.call('HSET', 'hash', word, i) redis.call('SADD', 'set', word)
        redis.call('ZADD', 'zset', i, word) redis.call('RPUSH', 'list', word)
        redis.call('XADD', 'stream', i, 'word', word) redis.call('APPEND', 'string', word)
        redis.call('SETBIT', 'sparse', i * 100000, 1)
    end""", 0)
    member = "w" * 40 + "7"
    changes = [
        ("HSET", "hash", "f", 1), ("HDEL", "hash", member), ("SADD", "set", 1), ("SPOP", "set"),
        ("ZINCRBY", "zset", 1, member), ("ZPOPMIN", "zset"), ("RPOPLPUSH", "list", "list"),
        ("LTRIM", "list", 5, -1), ("XADD", "stream", "MAXLEN", 29990, "*", "f", 1),
        ("XDEL", "stream", 500), ("EXPIRE", "stream", 100), ("SETRANGE", "string", 9, "x"),
        ("APPEND", "string", "x"), ("SETBIT", "string", 0, 1), ("SETBIT", "sparse", 1, 1),
        ("RENAME", "hash", "other"), ("HSET", "other", "g", 1), ("DEL", "set")]
    first, *_, last = atomically(client, ("INFO", "memory"), *changes, ("INFO", "memory"))
    before, after = (int(text.split(b"used_memory:")[1].split()[0]) for text in (first, last))
    assert after - before < client.memory("USAGE", "stream") / 4


def test_it_is_undone_rather_than_pass_the_memory_limit(new_server):
    client = new_server(appendonly="no", save="", threads=1, maxmemory="128mb").connect()
    if client.info_fields("memory")["mem_allocator"] == "sanitizer":
        pytest.skip("a sanitizer's memory is not the program's")
    client.set("large", "v" * 2**20)
    copies = [("COPY", "large", f"copy{n}") for n in range(400)]
    assert "failed: OOM the transaction and the means" in str(atomically(client, *copies))
    reply = atomically(client, ("SET", "k", 1), ("MGET", *["large"] * 400))
    assert str(reply) == rolled_back(2, "mget", "OOM its reply does not fit in 'maxmemory'.")
    assert client.keys("*") == [b"large"]


def test_a_hash_that_was_once_large_keeps_its_order_through_growth_that_is_undone(client):
    fields = [f"field:{n}" for n in range(800)]
    grow = ("HSET", "hash", *[word for field in fields for word in (field, 1)])
    client.pipeline([grow, ("HDEL", "hash", *fields[40:])])
    before = client.hkeys("hash")
    reply = client.pipeline([("MULTI", "ATOMIC"), grow, ("SELECT", -1), ("EXEC",)])[-1]
    assert str(reply).startswith("EXECABORT")
    assert client.hkeys("hash") == before
