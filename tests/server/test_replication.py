"""Ondol as a replica of Ondol."""

import socket

import pytest

from support import raises, raises_like, wait_until
from support.certificates import Authority
from support.datasets import FIELD_DEADLINES, MODULE_TYPES, contents, fill
from support.replication import (
    Proxy, assert_same, catch_up, follow, info, run_mixed_load, syncs, wait_for_link)

pytestmark = pytest.mark.ondol_only

READ_ONLY = "READONLY You can't write against a read only replica."
FOREVER = float("inf")
PAUSE_EXPIRY = ("CLIENT", "PAUSE", 600_000, "WRITE")


@pytest.fixture
def primary(new_server):
    return new_server()


@pytest.fixture
def replica(new_server, primary):
    return follow(new_server(), primary)


def test_a_chain_gets_every_type_and_a_mixed_load_and_logs_them(new_server, primary, rng):
    fill(primary.connect(), FIELD_DEADLINES, MODULE_TYPES)
    middle = new_server()
    middle.connect().set("its own", 1)
    follow(middle, primary)
    run_mixed_load(primary, rng)
    last = follow(new_server(), middle)
    run_mixed_load(primary, rng)
    assert_same(primary, middle, last)
    assert primary.connect().waitaof(0, 1, 0)[1] == 1
    middle.kill()
    assert contents(middle.start()) == contents(primary)


def test_functions_come_with_the_snapshot_and_the_stream(new_server, primary):
    def library(name):
        return (f"#!lua name={name}\nredis.register_function{{function_name='{name}', "
                "callback=function() return 1 end, flags={'no-writes'}}")

    replica, client = new_server(), primary.connect()
    replica.connect().function("LOAD", library("own"))
    client.function("LOAD", library("early"))
    follow(replica, primary)
    client.pipeline([("FUNCTION", "LOAD", library("late")), ("WAIT", 1, 0)])
    replies = replica.connect().pipeline([("FCALL", name, 0) for name in ["early", "late", "own"]])
    assert [str(each) for each in replies] == ["1", "1", "ERR Function not found"]


def test_a_replica_of_a_replica_starts_in_the_streams_database(new_server, primary, replica):
    client = primary.connect()
    client.pipeline([("SELECT", 5), ("SET", "a", 1)])
    catch_up(primary, replica)
    last = follow(new_server(), replica)
    client.set("b", 2)
    assert_same(primary, replica, last)


def test_a_replica_says_what_it_is_and_refuses_writes(primary, replica):
    client, upstream = replica.connect(3), primary.connect()
    upstream.set("k", "v")
    assert upstream.wait(1, 0) == 1
    assert client.get("k") == b"v"
    with raises(READ_ONLY):
        client.set("k", "w")
    with raises_like("READONLY"):
        client.eval("return redis.call('DEL', 'k')", 0)
    assert client.hello(3)[b"role"] == b"replica"
    assert client.role()[:4] == [b"slave", b"127.0.0.1", primary.port, b"connected"]
    assert upstream.role()[2][0][:2] == [b"127.0.0.1", b"%d" % replica.port]
    assert b" flags=S " in upstream.client("LIST", "TYPE", "replica")
    assert client.config_get("replicaof") == f"127.0.0.1 {primary.port}"
    client.config("SET", "replica-read-only", "no")
    assert client.set("k", "w") == "OK"


def test_the_link_to_the_primary_is_a_client_like_any_other(primary, replica):
    def parse(lines):
        return [dict(word.split("=", 1) for word in line.split()) for line in lines.splitlines()]

    client = replica.connect()
    primary.connect().pipeline([("SELECT", 2), ("SET", "k", 1), ("WAIT", 1, 0)])
    own, *_, link = parse(client.client("LIST").decode())
    [far_end] = parse(primary.connect().client("LIST", "TYPE", "replica").decode())
    assert list(link) == list(own) and (link["flags"], link["db"]) == ("M", "2")
    assert (link["addr"], link["laddr"]) == (far_end["laddr"], far_end["addr"])
    assert int(link["tot-net-in"]) > 0 and link["cmd"] in ["set", "replconf", "ping"]
    for way in [("TYPE", "master"), ("ID", link["id"])]:
        assert [each["id"] for each in parse(client.client("LIST", *way).decode())] == [link["id"]]
    assert client.client("KILL", "ID", link["id"]) == 1
    wait_until(lambda: syncs(primary) == (1, 1))


def test_a_replica_hides_what_has_expired_and_leaves_it_to_the_primary(primary, replica):
    upstream, client = primary.connect(), replica.connect()
    upstream.transaction([("SET", "k", 1, "PX", 1), ("HSET", "h", "gone", 1, "stays", 2),
                          ("HPEXPIRE", "h", 1, "FIELDS", 1, "gone"), PAUSE_EXPIRY])
    catch_up(primary, replica)
    wait_until(lambda: client.get("k") is None and client.hget("h", "gone") is None)
    assert client.pipeline([("EXISTS", "k"), ("TTL", "k"), ("KEYS", "*"), ("HKEYS", "h"),
                            ("DBSIZE",)]) == [0, -2, [b"h"], [b"stays"], 2]
    assert set(client.hrandfield("h", -20)) == {b"stays"}
    client.replicaof("NO", "ONE")
    wait_until(lambda: client.dbsize() == 1 and client.hlen("h") == 1)
    upstream.client("UNPAUSE")


def test_a_writable_replica_deletes_the_keys_that_its_clients_gave_a_deadline(primary, replica):
    client, listener = replica.connect(), replica.connect()
    client.config("SET", "replica-read-only", "no", "notify-keyspace-events", "Ex")
    client.select(3)
    listener.subscribe("__keyevent@3__:expired")
    upstream = primary.connect()
    upstream.transaction([("SELECT", 3), ("SET", "theirs", 1, "PX", 1), PAUSE_EXPIRY])
    wait_until(lambda: client.dbsize() == 1)
    client.transaction([("SET", "kept", 1, "PX", 1), ("PERSIST", "kept"),
                        ("SET", "old name", 1, "PX", 20), ("RENAME", "old name", "new name"),
                        *[("SET", n, 1, "PX", 1 + n % 7) for n in range(2000)]])
    assert {listener.read_push()[2] for _ in range(2001)} == {
        b"new name", *(b"%d" % n for n in range(2000))}
    assert client.dbsize() == 2 and client.keys("*") == [b"kept"]
    upstream.client("UNPAUSE")
    wait_until(lambda: client.dbsize() == 1)


def test_a_replicas_own_deadline_outlasts_a_transaction_that_is_rolled_back(replica):
    client = replica.connect()
    client.config("SET", "replica-read-only", "no")
    replies = client.pipeline([
        ("MULTI", "ATOMIC"), ("SET", "brief", "x", "PX", 200), ("EXEC",),
        ("MULTI", "ATOMIC"), ("PERSIST", "brief"), ("RENAME", "missing", "other"), ("EXEC",)])
    assert replies[2] == ["OK"] and "rolled back" in str(replies[-1])
    wait_until(lambda: client.dbsize() == 0)


def test_a_replica_deletes_its_own_keys_while_a_heavy_command_runs(new_server, primary):
    settings = dict(replica_read_only="no", enable_debug_command="yes", heavy_command_threshold=0)
    replica = follow(new_server(**settings), primary)
    client, reader = replica.connect(), replica.connect()
    client.rpush("list", "a", "b")
    client.debug("HOLD-HELPERS", "YES")
    reader.send("LRANGE", "list", 0, -1)
    wait_until(lambda: client.info_fields("stats")["heavy_commands_in_progress"] == 1)
    client.set("brief", 1, "PX", 1)
    wait_until(lambda: client.dbsize() == 1)
    client.debug("HOLD-HELPERS", "NO")
    assert reader.read() == [b"a", b"b"]


def test_only_a_script_that_allows_it_runs_on_a_stale_replica(new_server, free_port):
    client = new_server(replica_serve_stale_data="no").connect()
    client.function("LOAD", "#!lua name=one\nredis.register_function{function_name='one', "
                            "callback=function() return 1 end, flags={'no-writes'}}")
    client.replicaof("127.0.0.1", free_port())
    for request in [("EVAL", "return 1"), ("EVAL_RO", "return 1"), ("FCALL", "one"),
                    ("EVAL", "#!lua flags=no-writes\nreturn 1")]:
        with raises_like("^MASTERDOWN"):
            client.call(*request, 0)
    allowed = "#!lua flags=no-writes,allow-stale\nreturn redis.call(ARGV[1], 'x')"
    assert client.eval(allowed, 0, "ECHO") == b"x"
    with raises_like("^ERR Can not execute the command on a stale replica"):
        client.eval(allowed, 0, "GET")


def test_messages_reach_a_replicas_subscribers_and_not_the_log(primary, replica):
    listener, client = replica.connect(), primary.connect()
    listener.subscribe("news")
    listener.ssubscribe("shard")
    size = info(primary, "persistence")["aof_current_size"]
    client.pipeline([("PUBLISH", "news", 1), ("SPUBLISH", "shard", 2)])
    assert info(primary, "persistence")["aof_current_size"] == size
    client.transaction([("SET", "k", 1), ("PUBLISH", "news", 3)])
    assert [listener.read_push()[2] for _ in range(3)] == [b"1", b"2", b"3"]
    assert primary.restart().connect().get("k") == b"1"


def test_a_link_that_is_cut_anywhere_goes_on_without_a_snapshot(new_server, primary, rng):
    with Proxy(primary, cuts=True) as proxy:
        replica = follow(new_server(), proxy)
        client = primary.connect()
        for cut in range(1, 9):
            catch_up(primary, replica)
            proxy.allowance = 12 * cut + rng.randrange(12)
            client.pipeline([("INCR", "a"), ("MULTI",), ("INCR", "a"), ("SELECT", cut),
                             ("INCR", "b"), ("EXEC",), ("INCR", "c")])
            wait_until(lambda: info(replica)["master_link_status"] == "down")
            proxy.allowance = FOREVER
        catch_up(primary, replica)
        assert replica.connect().client("KILL", "TYPE", "master") == 1
        assert_same(primary, replica)
        assert client.client("KILL", "TYPE", "replica") == 1
        client.incr("a")
        assert_same(primary, replica)
    assert syncs(primary)[0] == 1


def test_a_replica_that_missed_more_than_the_backlog_gets_a_snapshot(new_server, primary):
    with Proxy(primary, cuts=True) as proxy:
        replica = follow(new_server(), proxy)
        proxy.allowance = 0
        primary.connect().pipeline([("SET", n, "x" * 100_000) for n in range(200)])
        wait_until(lambda: int(info(primary)["repl_backlog_histlen"]) < 2 << 20)
        proxy.allowance = FOREVER
        assert_same(primary, replica)
    assert syncs(primary)[0] >= 2


@pytest.mark.parametrize("appendonly", ["yes", "no"])
def test_either_end_may_restart_without_a_snapshot(new_server, appendonly, rng):
    settings = {"appendonly": appendonly, "save": "3600 1"}
    primary = new_server(**settings)
    replica = new_server(replicaof=["127.0.0.1", primary.port], **settings)
    wait_for_link(replica)
    run_mixed_load(primary, rng, 10)
    replica.stop()
    run_mixed_load(primary, rng, 10)
    assert_same(primary, replica.start())
    assert syncs(primary) == (1, 1)
    run_mixed_load(primary.restart(), rng, 10)
    assert_same(primary, replica)
    assert syncs(primary) == (0, 1)


def test_a_log_that_is_ahead_of_the_dump_does_not_pass_for_its_position(primary, replica):
    client = primary.connect()
    replica.connect().save()
    client.pipeline([("INCR", "n"), ("WAITAOF", 0, 1, 0)])
    replica.kill()
    assert_same(primary, replica.start(replicaof=["127.0.0.1", primary.port]))


def test_after_a_promotion_the_others_go_on_without_a_snapshot(new_server, primary, replica, rng):
    other = follow(new_server(), primary)
    primary.connect().config("SET", "repl-ping-replica-period", 3600)
    run_mixed_load(primary, rng, 10)
    assert_same(primary, replica, other)
    blocked = primary.connect()
    blocked.send("BLPOP", "handed out", 0)
    wait_until(lambda: int(info(primary, "clients")["blocked_clients"]) == 1)
    replica.connect().replicaof("NO", "ONE")
    follow(other, replica), follow(primary, replica)
    with raises_like("^UNBLOCKED"):
        blocked.read()
    run_mixed_load(replica, rng, 10)
    assert_same(replica, primary, other)
    assert syncs(replica) == (0, 2)


def test_a_former_primary_loses_the_writes_that_only_it_had(primary, replica):
    replica.connect().pipeline([("REPLICAOF", "NO", "ONE"), ("SET", "kept", 1)])
    primary.connect().pipeline([("SET", "lost", 1), ("REPLICAOF", "127.0.0.1", replica.port)])
    assert_same(replica, primary)
    assert primary.connect().keys("*") == [b"kept"]


def test_failover_changes_places_and_loses_nothing(primary, replica):
    client = primary.connect()
    replies = client.pipeline([*[("INCR", "n")] * 1000, ("FAILOVER",), ("INCR", "n")])
    assert [replies[-2], str(replies[-1])] == ["OK", READ_ONLY]
    assert replica.connect().incr("n") == 1001
    assert_same(replica, primary)
    assert syncs(replica) == (0, 1)


def test_a_failover_that_times_out_or_is_aborted_lets_writes_go_on(new_server, primary):
    client = primary.connect()
    with raises("ERR FAILOVER requires connected replicas."):
        client.failover()
    with Proxy(primary) as proxy:
        follow(new_server(), proxy)
        proxy.allowance = 0
        assert client.pipeline([("INCR", "n"), ("FAILOVER", "TIMEOUT", 1), ("INCR", "n"),
                                ("FAILOVER",), ("FAILOVER", "ABORT"), ("INCR", "n")]) == [
            1, "OK", 2, "OK", "OK", 3]


def test_wait_counts_only_replicas_that_have_the_write(new_server, primary, replica):
    client = primary.connect()
    with Proxy(primary) as proxy:
        follow(new_server(appendonly="no"), proxy)
        assert client.pipeline([("SET", "k", 1), ("WAIT", 2, 0), ("WAITAOF", 1, 1, 0)]) == [
            "OK", 2, [1, 1]]
        proxy.allowance = 0
        assert client.pipeline([("SET", "k", 2), ("WAIT", 1, 0), ("WAIT", 2, 20)]) == ["OK", 1, 1]
        client.send("WAIT", 2, 0)
        proxy.allowance = FOREVER
        assert client.read() == 2


def test_too_few_replicas_stop_writes_and_a_lost_link_stops_reads(new_server):
    primary = new_server(min_replicas_to_write=1)
    client = primary.connect()
    with raises("NOREPLICAS Not enough good replicas to write."):
        client.set("k", 1)
    replica = follow(new_server(replica_serve_stale_data="no"), primary)
    wait_until(lambda: client.pipeline([("SET", "k", 1)]) == ["OK"])
    primary.stop()
    wait_until(lambda: info(replica)["master_link_status"] == "down")
    with raises_like("MASTERDOWN"):
        replica.connect().get("k")


def test_a_replica_logs_in(new_server, primary):
    admin = primary.connect()
    admin.acl("SETUSER", "copier", "on", ">s3cret", "+psync", "+replconf")
    admin.set("k", "v")
    admin.config("SET", "requirepass", "other")
    replica = new_server(masteruser="copier", masterauth="wr0ng",
                         replicaof=["127.0.0.1", primary.port])
    wait_until(lambda: "WRONGPASS" in replica.log())
    replica.connect().config("SET", "masterauth", "s3cret")
    wait_for_link(replica)
    assert replica.connect().get("k") == b"v"
    assert "wr0ng" not in replica.log()


def test_a_link_may_use_tls(new_server, free_port, tmp_path, rng):
    authority = Authority(tmp_path)
    settings = authority.settings(authority.issue("server"), tls_replication="yes")
    primary = new_server(tls_port=free_port(), **settings)
    primary.connect().set("big", rng.randbytes(3 << 20))
    replica = new_server(replicaof=["127.0.0.1", primary.settings["tls_port"]], **settings)
    wait_for_link(replica)
    run_mixed_load(primary, rng)
    assert_same(primary, replica)


def test_a_broken_or_unreadable_snapshot_leaves_the_old_data(new_server, primary, rng):
    primary.connect().pipeline([("SELECT", 9), ("SET", "big", rng.randbytes(1 << 20))])
    replica = new_server(databases=4)
    client = replica.connect()
    client.set("old", 1)
    with Proxy(primary, allowance=1 << 19, cuts=True) as proxy:
        client.replicaof("127.0.0.1", proxy.port)
        wait_until(lambda: "Cannot replicate" in replica.log())
        assert client.keys("*") == [b"old"]
        proxy.allowance = FOREVER
        wait_until(lambda: "`databases`" in replica.log())
        assert client.keys("*") == [b"old"]


def test_a_replica_without_keys_shows_nothing_of_a_snapshot_until_it_is_whole(new_server, primary):
    primary.connect().pipeline([("HSET", n, "field", "x" * 100) for n in range(10_000)])
    replica = new_server()
    client = replica.connect()
    with Proxy(primary, allowance=1 << 19) as proxy:
        client.replicaof("127.0.0.1", proxy.port)
        wait_until(lambda: int(info(replica).get("master_sync_read_bytes", 0)) > 1 << 18)
        assert client.pipeline([("DBSIZE",), ("REPLICAOF", "NO", "ONE"), ("DBSIZE",)]) == [
            0, "OK", 0]
    assert_same(primary, follow(replica, primary))


@pytest.mark.parametrize("options, is_streamed, version", [
    ((), False, b"REDIS0011"),
    (("capa", "eof"), False, b"REDIS0011"),
    (("capa", "eof", "version", "8.1.0"), False, b"REDIS0011"),
    (("capa", "eof", "version", "9.0.0"), True, b"VALKEY080"),
    (("capa", "eof", "capa", "rdb-channel-repl"), True, b"REDIS0012")])
def test_a_snapshot_is_streamed_only_if_any_version_will_do(primary, options, is_streamed, version):
    with socket.create_connection(("127.0.0.1", primary.port)) as link:
        link.sendall(" ".join(["REPLCONF rdb-only 1", *options]).encode() + b"\r\nSYNC\r\n")
        _, rest = link.makefile("rb").read().split(b"+OK\r\n", 1)
    head, body = rest.lstrip(b"\n").split(b"\r\n", 1)
    assert head == (b"$EOF:" + body[-40:] if is_streamed else b"$%d" % len(body))
    assert body.startswith(version)


def test_a_snapshot_with_a_library_that_fails_leaves_the_old_data(new_server, primary):
    primary.connect().function("LOAD", f"#!lua name=big\nlocal text = '{'x' * (2 << 20)}'\n"
                                       "redis.register_function('f', function() return text end)")
    replica = new_server(script_memory_limit="1mb")
    client = replica.connect()
    client.set("old", 1)
    client.replicaof("127.0.0.1", primary.port)
    wait_until(lambda: "a library of functions fails" in replica.log())
    assert client.keys("*") == [b"old"]


def test_a_command_that_cannot_be_applied_is_reported(primary, replica):
    replica.connect().pipeline([("CONFIG", "SET", "replica-read-only", "no"), ("SET", "k", "x")])
    primary.connect().pipeline([("SET", "fine", 1), ("LPUSH", "k", 1), ("WAIT", 1, 0)])
    assert "cannot apply LPUSH k: WRONGTYPE" in replica.log()
    assert int(info(replica, "stats")["unexpected_error_replies"]) == 1


@pytest.mark.parametrize("stalls_in_snapshot", [True, False])
def test_the_stream_for_a_stalled_replica_waits_on_the_disk(new_server, stalls_in_snapshot, rng):
    primary, replica = new_server(appendonly="no", save=""), new_server(appendonly="no", save="")
    client = primary.connect()
    client.set("big", rng.randbytes(1 << 20))
    with Proxy(primary, allowance=1 << 19 if stalls_in_snapshot else FOREVER) as proxy:
        replica.connect().replicaof("127.0.0.1", proxy.port)
        wait_until(lambda: proxy.allowance == 0 or info(replica)["master_link_status"] == "up")
        proxy.allowance = 0
        value = rng.randbytes(1_000_003)
        for n in range(70):
            client.pipeline([("SET", n % 5, value), ("INCR", "n")])
        wait_until(lambda: int(info(primary)["repl_backlog_histlen"]) < 5 << 20)
        assert int(info(primary)["repl_backlog_on_disk"]) > 0
        proxy.allowance = FOREVER
        assert_same(primary, replica)
    assert syncs(primary) == (1, 0)
    wait_until(lambda: int(info(primary)["repl_backlog_on_disk"]) == 0)
    assert list(primary.dir.iterdir()) == list(replica.dir.iterdir()) == []


@pytest.mark.parametrize("policy", ["allkeys-lru", "noeviction"])
def test_a_stalled_replica_displaces_no_keys(new_server, policy, rng):
    primary = new_server(threads=1, save="")
    client = primary.connect()
    client.pipeline([("SET", n, n) for n in range(1000)])
    with Proxy(primary) as proxy:
        follow(new_server(), proxy)
        proxy.allowance = 0
        limit = client.info_fields("memory")["used_memory"] + (3 << 20)
        client.config("SET", "maxmemory", limit, "maxmemory-policy", policy)
        value = rng.randbytes(10_000)
        for _ in range(1500):
            client.set("busy", value)
        figures = client.info_fields()
        assert figures["used_memory"] > limit and figures["mem_not_counted_for_evict"] > 2 << 20
        assert figures["evicted_keys"] == 0 and client.dbsize() == 1001


def test_a_replica_past_the_lag_limit_starts_over(new_server):
    primary = new_server(appendonly="no", repl_lag_limit="1mb")
    with Proxy(primary) as proxy:
        replica = follow(new_server(), proxy)
        proxy.allowance = 0
        primary.connect().pipeline([("SET", "k", "x" * 1_000_000)] * 30)
        wait_until(lambda: "repl-lag-limit" in primary.log())
        proxy.allowance = FOREVER
        assert_same(primary, replica)


def test_bad_requests_are_refused(client):
    for request, error in [
            (("REPLICAOF", "127.0.0.1", 65536), "ERR Invalid master port"),
            (("REPLICAOF", "a\r\nb", 1), "ERR Invalid master host"),
            (("REPLCONF", "capa"), "ERR syntax error"),
            (("REPLCONF", "what", 1), "ERR Unrecognized REPLCONF option: what"),
            (("REPLCONF", "rdb-filter-only", "x"), "ERR Unsupported rdb-filter-only option: x"),
            (("PSYNC", "?", "x"), "ERR value is not an integer or out of range"),
            (("FAILOVER", "ABORT"), "ERR No failover in progress.")]:
        with raises(error):
            client.call(*request)
    assert client.wait(0, 0) == 0
