"""Atomic transactions on four workers: no client, snapshot or replica sees one that is undone."""

import random

import pytest

from support import ResponseError, wait_until
from support.datasets import contents
from support.replication import assert_same, follow
from support.threads import run_together

pytestmark = pytest.mark.ondol_only

ACCOUNTS = [f"account{n}" for n in range(6)]
FAILS = ("INCR", "word")


def transfer(rng, fails):
    """Whatever is to be undone is marked as poison."""
    payer, payee = rng.sample(ACCOUNTS, 2)
    mark = "poison" if fails else f"fine{rng.randrange(700)}"
    return [("MULTI", "ATOMIC"), ("DECRBY", payer, 5), ("HINCRBY", "turnover", mark, 1),
            ("SADD", "marks", mark), ("ZINCRBY", "ranks", 1, mark), ("RPUSH", "jobs", mark),
            ("XADD", "events", "MAXLEN", 150, "*", "mark", mark), ("PUBLISH", "news", mark),
            ("RENAME", "marks", "aside"), ("RENAME", "aside", "marks"),
            FAILS if fails else ("INCRBY", payee, 5), ("EXEC",)]


def test_nobody_sees_what_is_undone(new_server, seed):
    server = new_server(appendonly="yes")
    replica = follow(new_server(), server)
    reader, saver, listener, consumer = (server.connect() for _ in range(4))
    reader.mset("word", "x", *(word for account in ACCOUNTS for word in (account, 0)))
    listener.subscribe("news")
    jobs = []

    def teller(number):
        client, rng = server.connect(), random.Random(seed + number)

        def run():
            kept = 0
            for _ in range(40):
                plans = [rng.random() < 0.5 for _ in range(5)]
                replies = client.pipeline([each for plan in plans for each in transfer(rng, plan)])
                assert [isinstance(reply, ResponseError) for reply in replies[11::12]] == plans
                kept += plans.count(False)
            return kept

        return run

    def check():
        balances, *poison = reader.pipeline([
            ("MGET", *ACCOUNTS), ("HEXISTS", "turnover", "poison"), ("EXISTS", "aside"),
            ("SISMEMBER", "marks", "poison"), ("ZSCORE", "ranks", "poison")])
        assert (sum(map(int, balances)), poison) == (0, [0, 0, 0, None])

    def consume():
        jobs.extend((consumer.blpop("jobs", 0.01) or [])[1:])

    kept = sum(run_together([teller(n) for n in range(4)], meanwhile=[check, consume, saver.save]))
    jobs += reader.lrange("jobs", 0, -1)
    assert len(jobs) == kept == sum(map(int, reader.hvals("turnover")))
    assert sorted(listener.read_push()[2] for _ in range(kept)) == sorted(jobs)
    assert_same(server, replica)
    expected = contents(server)
    assert "poison" not in f"{expected} {jobs}"
    server.kill()
    assert contents(server.start()) == expected


def test_failures_never_disturb_a_watcher(new_server):
    server = new_server()
    watcher, spoilers = server.connect(), [server.connect() for _ in range(3)]
    watcher.set("word", "x")
    spoil = [("MULTI", "ATOMIC"), ("INCRBY", "count", 1000), FAILS, ("EXEC",)] * 5

    def count():
        for n in range(1, 201):
            watcher.watch("count")
            assert watcher.transaction([("INCR", "count")]) == [n]

    run_together([count], meanwhile=[lambda each=each: each.pipeline(spoil) for each in spoilers])


@pytest.mark.parametrize("threads", [1, 4])
def test_a_busy_script_is_undone(new_server, threads):
    server = new_server(threads=threads, busy_reply_threshold=1, appendonly="yes")
    runner, other, listener = (server.connect() for _ in range(3))
    listener.subscribe("news")
    # Connecting is one of the few things that BUSY allows, so that is what ends the script.
    script = """redis.call('HSET', 'hash', 'f', 'poison') redis.call('PUBLISH', 'news', 'poison')
        while not redis.call('INFO', 'clients'):find('connected_clients:%d%d') do end
        redis.call('HSET', 'hash', 'g', 'poison') error('no')"""
    commands = [("HSET", "hash", "f", "fine"), ("MULTI", "ATOMIC"), ("EVAL", script, 0), ("EXEC",)]
    runner.send_all(commands)
    wait_until(lambda: isinstance(other.pipeline([("PING",)])[0], ResponseError), "BUSY")
    other.watch("hash")
    for _ in range(10):
        server.connect()
    assert str(runner.read_replies(commands)[-1]).startswith("EXECABORT Transaction rolled back")
    assert other.transaction([("PUBLISH", "news", "fine")]) == [1]
    assert listener.read_push()[2] == b"fine"
    server.kill()
    assert server.start().connect().hgetall("hash") == [b"f", b"fine"]
