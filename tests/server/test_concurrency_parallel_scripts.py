"""Scripts that run without the exclusive gate, and what happens when one strays."""

import pytest

from support import raises_like, wait_until
from support.threads import run_together

TRIAL_RUNS = 100

# Writes, and then does what its argument says.
WRITES_THEN = """
    redis.call('INCR', KEYS[1])
    redis.call('RPUSH', KEYS[2], 'x')
    redis.call('PUBLISH', 'news', 'x')
    if ARGV[1] == 'more' then %s end
    return 'kept'"""


@pytest.fixture
def server(new_server):
    return new_server(threads=4, appendonly="yes")


def counts(client):
    stats = client.info_fields("stats")
    return stats["parallel_scripts"], stats["repeated_scripts"]


def promote(client, script, *arguments):
    sha = client.script("LOAD", script)
    client.pipeline([("EVALSHA", sha, *arguments)] * TRIAL_RUNS)
    assert counts(client) == (0, 0)
    client.evalsha(sha, *arguments)
    assert counts(client) == (1, 0)
    return sha


@pytest.mark.parametrize("stray, reply", [
    ("return redis.call('INCR', 'undeclared')", 1),
    ("return redis.call('DBSIZE')", 2),
    ("return #redis.call('KEYS', '*')", 2),
    ("return #redis.call('SORT', KEYS[2], 'BY', 'weight*', 'LIMIT', 0, 3)", 3),
    ("pcall(redis.call, 'INCR', 'undeclared') return redis.call('GET', 'undeclared')", b"1"),
    ("return coroutine.wrap(function() return redis.pcall('INCR', 'undeclared') end)()", 1),
    ("local sum = 0 for i = 1, 1e6 do sum = sum + 1 end return sum", 10**6),
    ("local ok, text = pcall(string.rep, 'x', 2e7) return #text", 2 * 10**7),
    ("math.randomseed(1) return math.random(1)", 1),
    ("redis.log(redis.LOG_DEBUG, 'once') return 1", 1),
    ("return cjson.encode_max_depth()", 1000),
])
def test_a_script_that_strays_takes_effect_once(server, stray, reply):
    client, listener = server.connect(), server.connect()
    sha = promote(client, WRITES_THEN % stray, 2, "count", "list", "")
    listener.subscribe("news")
    client.config("RESETSTAT")

    commands = [("EVALSHA", sha, 2, "count", "list", word) for word in ("", "more", "")]
    assert client.pipeline(commands) == [b"kept", reply, b"kept"]
    assert counts(client) == (1, 1)
    assert "calls=3," in client.info_fields("commandstats")["cmdstat_evalsha"]
    assert client.info_fields("stats")["total_error_replies"] == 0
    client.publish("news", "end")
    assert [listener.read()[2] for _ in range(4)] == [b"x", b"x", b"x", b"end"]

    server.restart()
    client = server.connect()
    assert (int(client.get("count")), client.llen("list")) == (TRIAL_RUNS + 4,) * 2


READS_THEN_STRAYS = "redis.call('GET', KEYS[1]) return redis.call('GET', ARGV[1])"


def test_a_script_that_strays_is_run_again_under_a_renamed_command(new_server):
    client = new_server(threads=2, config="rename-command EVAL run\n").connect()
    client.set("other", "found")
    commands = [("RUN", READS_THEN_STRAYS, 1, "own", "own")] * (TRIAL_RUNS + 1)
    client.pipeline(commands)
    assert client.pipeline([("RUN", READS_THEN_STRAYS, 1, "own", "other")]) == [b"found"]
    assert counts(client)[1] == 1


def test_client_caching_still_holds_when_a_script_is_run_again(server):
    client = server.connect()
    sha = promote(client, READS_THEN_STRAYS, 1, "own", "own")
    client.client("TRACKING", "ON", "OPTIN")
    client.client("CACHING", "YES")
    client.evalsha(sha, 1, "own", "other")
    assert counts(client) == (1, 1)
    assert client.info_fields("stats")["tracking_total_keys"] == 2


def test_a_failing_script_keeps_its_writes_as_in_redis(server):
    client = server.connect()
    sha = promote(client, WRITES_THEN % "error('no')", 2, "count", "list", "")
    with raises_like("user_script:5: no"):
        client.evalsha(sha, 2, "count", "list", "more")
    assert counts(client) == (2, 0)
    assert int(client.get("count")) == TRIAL_RUNS + 2


def test_a_blocked_client_is_served_before_the_next_command(server):
    client, waiter = server.connect(), server.connect()
    sha = promote(client, "return redis.call('RPUSH', KEYS[1], 'job')", 1, "other")
    waiter.send("BLMOVE", "queue", "active", "LEFT", "LEFT", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    assert client.pipeline([("EVALSHA", sha, 1, "queue"), ("LLEN", "active")]) == [1, 1]
    assert waiter.read() == b"job"


def test_settings_of_cjson_reach_every_script(server):
    client = server.connect()
    sha = promote(client, "return cjson.encode(1 / 3)", 0)
    client.eval("cjson.encode_number_precision(2)", 0)
    assert client.evalsha(sha, 0) == b"0.33"


def test_a_script_that_is_costly_to_undo_goes_back_under_the_gate(server):
    client = server.connect()
    sha = promote(client, "return redis.call('LINSERT', KEYS[1], 'AFTER', 'a', 'b')", 1, "none")
    client.rpush("long", *["a"] * 50_000)
    client.pipeline([("EVALSHA", sha, 1, "long")] * 300)
    assert counts(client) == (2, 0)
    assert client.llen("long") == 50_300


def test_transfers_keep_their_total_while_scripts_stray_and_are_flushed(server, rng):
    accounts = [f"account:{i}" for i in range(8)]
    transfer = """
        redis.call('DECR', KEYS[1])
        if ARGV[1] == 'audited' then redis.call('INCR', 'audits') end
        return redis.call('INCR', KEYS[2])"""
    admin = server.connect()
    admin.mset(*[word for account in accounts for word in (account, 0)])
    batches = [[[("EVAL", transfer, 2, *rng.sample(accounts, 2),
                  "audited" if (batch, i) == (5, 9) else "") for i in range(50)]
                for batch in range(20)] for _ in range(4)]

    def pay(own_batches):
        client = server.connect()
        for number, batch in enumerate(own_batches):
            assert all(isinstance(reply, int) for reply in client.pipeline(batch))
            if number == 12:
                client.script("FLUSH")

    def audit():
        assert sum(map(int, admin.mget(*accounts))) == 0

    run_together([lambda own=own: pay(own) for own in batches], meanwhile=[audit])
    assert admin.get("audits") == b"4"
    assert counts(admin)[0] > 0
