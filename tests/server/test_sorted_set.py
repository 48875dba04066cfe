import collections
import math

import pytest

from support import as_pairs, raises, raises_like, wait_until
from support.replies import NOT_FLOAT, SYNTAX, WRONG_TYPE
from support.threads import run_together

# One for each form: a block, a tree, and a tree with a member index.
SIZES = [20, 300, 2000]


def scored(reply):
    return [(member, float(score)) for member, score in as_pairs(reply)]


def contents(client, key):
    return scored(client.zrange(key, 0, -1, "WITHSCORES"))


def in_order(scores):
    return sorted(scores.items(), key=lambda pair: (pair[1], pair[0]))


def fill(client, key, scores):
    client.zadd(key, *(word for member, score in scores.items() for word in (score, member)))
    return in_order(scores)


def numbered(size):
    return {b"m%d" % n: n for n in range(size)}


def wait_for_blocked(client, count):
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == count)


def test_ties_are_in_byte_order(client):
    assert client.zadd("z", 1, "b", 1, b"\xff", 1, "", 1, "ab", 1, "a", 0, "last") == 6
    assert client.zrange("z", 0, -1) == [b"last", b"", b"a", b"ab", b"b", b"\xff"]


def test_scores_come_paired_only_in_resp3(client):
    client.zadd("z", 1.5, "a")
    assert client.zrange("z", 0, 0, "WITHSCORES") == client.by_protocol(
        [b"a", b"1.5"], [[b"a", 1.5]])
    assert client.zrank("z", "a", "WITHSCORE") == [0, client.by_protocol(b"1.5", 1.5)]
    assert client.zpopmin("z") == client.by_protocol([b"a", b"1.5"], [b"a", 1.5])


@pytest.mark.parametrize("sent, printed", [
    ("1.0", b"1"), ("-0", b"0"), ("1e-7", b"1e-7"), ("1e19", b"1e+19"), ("+inf", b"inf"),
    ("9007199254740993", b"9007199254740992"), ("1712345678.123456", b"1712345678.123456"),
])
def test_scores_are_printed_as_in_redis(server, sent, printed):
    client = server.connect(2)
    client.zadd("z", sent, "a")
    assert client.zscore("z", "a") == printed


@pytest.mark.parametrize("options, reply, after", [
    ([], 1, {b"down": 1, b"up": 9, b"new": 3}),
    (["CH"], 3, {b"down": 1, b"up": 9, b"new": 3}),
    (["NX"], 1, {b"down": 5, b"up": 5, b"new": 3}),
    (["XX", "CH"], 2, {b"down": 1, b"up": 9}),
    (["GT", "CH"], 2, {b"down": 5, b"up": 9, b"new": 3}),
    (["LT", "XX", "CH"], 1, {b"down": 1, b"up": 5}),
])
def test_zadd_options(client, options, reply, after):
    client.zadd("z", 5, "down", 5, "up")
    assert client.zadd("z", *options, 1, "down", 9, "up", 3, "new") == reply
    assert contents(client, "z") == in_order(after)


def test_refused_changes_change_nothing(client):
    client.zadd("z", "inf", "a")
    with raises(NOT_FLOAT):
        client.zadd("z", 1, "b", "nan", "c")
    with raises("ERR resulting score is not a number (NaN)"):
        client.zincrby("z", "-inf", "a")
    with raises(SYNTAX):
        client.zadd("z", 1, "b", 2)
    assert contents(client, "z") == [(b"a", math.inf)]
    assert client.zadd("missing", "XX", "INCR", 1, "a") is None
    assert client.exists("missing") == 0


@pytest.mark.parametrize("command", [
    "ZADD s 1 a", "ZSCORE s a", "ZRANGE s 0 1", "ZPOPMIN s", "BZPOPMAX s 0", "ZUNIONSTORE d 1 s",
    "ZRANDMEMBER s", "ZSCAN s 0", "ZREMRANGEBYRANK s 0 1", "ZRANGESTORE d s 0 1",
])
def test_wrong_type(client, command):
    client.set("s", "text")
    with raises(WRONG_TYPE):
        client.call(*command.split())


@pytest.mark.parametrize("size", SIZES)
def test_ranks_and_ranges_agree_with_a_sorted_list(client, rng, size):
    scores = {b"m%d" % n: rng.randrange(size // 2) for n in range(size)}
    fill(client, "z", scores)
    for member in rng.sample(list(scores), 20):
        scores[member] += 2.5
        assert float(client.zincrby("z", 2.5, member)) == scores[member]
    members = [member for member, _ in in_order(scores)]

    for rank in rng.sample(range(size), 10):
        assert client.zrank("z", members[rank]) == rank
        assert client.zrevrank("z", members[rank]) == size - 1 - rank
        assert client.zrange("z", rank, rank + 60, "REV") == members[::-1][rank:rank + 61]
        low, high = scores[members[rank]], scores[members[rank]] + size // 10
        inside = [member for member in members if low < scores[member] <= high]
        assert client.zcount("z", f"({low}", high) == len(inside)
        assert client.zrangebyscore("z", f"({low}", high, "LIMIT", 2, -1) == inside[2:]
        assert client.zrevrangebyscore("z", high, f"({low}", "LIMIT", 1, 5) == inside[::-1][1:6]

    assert client.zremrangebyrank("z", 3, -4) == size - 6
    assert client.zrange("z", 0, -1) == members[:3] + members[-3:]


@pytest.mark.parametrize("size", SIZES)
def test_ranges_of_long_names(client, size):
    names = [b"x" * 300 + b"%05d" % n for n in range(size)]
    fill(client, "z", dict.fromkeys(names, 0))
    assert client.zrangebylex("z", b"(" + names[3], b"[" + names[9]) == names[4:10]
    assert client.zrange("z", "+", b"(" + names[-3], "BYLEX", "REV") == names[:-3:-1]
    assert client.zlexcount("z", "-", "+") == size
    assert client.zremrangebylex("z", b"[" + names[1], "+") == size - 1


@pytest.mark.parametrize("command", [
    "ZREM z a b", "ZPOPMAX z 5", "ZREMRANGEBYSCORE z -inf +inf", "ZMPOP 1 z MIN COUNT 2",
    "ZDIFFSTORE z 2 z z", "ZRANGESTORE z z 5 9",
])
def test_an_emptied_sorted_set_is_a_missing_key(client, command):
    client.zadd("z", 1, "a", 2, "b")
    client.call(*command.split())
    assert client.exists("z") == 0


def test_algebra_takes_sets_and_weights(client):
    client.zadd("z", 1, "a", 2, "7", 3, "c")
    client.sadd("numbers", 7, 8)
    assert scored(client.zunion(2, "z", "numbers", "WEIGHTS", 2, 0.5, "WITHSCORES")) == [
        (b"8", 0.5), (b"a", 2), (b"7", 4.5), (b"c", 6)]
    assert scored(client.zinter(2, "z", "numbers", "AGGREGATE", "MAX", "WITHSCORES")) == [(b"7", 2)]
    assert scored(client.zinter(2, "z", "z", "AGGREGATE", "COUNT", "WITHSCORES")) == [
        (b"7", 2), (b"a", 2), (b"c", 2)]
    assert client.zdiff(3, "numbers", "missing", "z") == [b"8"]
    assert client.zintercard(2, "z", "z", "LIMIT", 2) == 2


def test_difference_from_many_small_sets(client):
    pairs = fill(client, "z", numbered(300))
    client.pipeline(["SADD", f"s{n}", f"m{n}"] for n in range(50))
    assert scored(client.zdiff(51, "z", *(f"s{n}" for n in range(50)), "WITHSCORES")) == pairs[50:]


@pytest.mark.parametrize("size", SIZES)
def test_a_store_may_replace_its_input_and_drops_the_deadline(client, size):
    pairs = fill(client, "z", numbered(size))
    client.expire("z", 1000)
    assert client.zunionstore("z", 2, "z", "z") == size
    assert client.zrangestore("z", "z", 1, -1) == size - 1
    assert contents(client, "z") == [(member, 2 * score) for member, score in pairs[1:]]
    assert client.ttl("z") == -1


@pytest.mark.parametrize("size", SIZES)
def test_a_copy_is_independent(client, size):
    pairs = fill(client, "z", {**numbered(size), b"long" * 100: 0.5})
    client.copy("z", "twin")
    client.zremrangebyrank("z", 0, -2)
    assert contents(client, "twin") == pairs


@pytest.mark.parametrize("size", SIZES)
def test_zscan_meets_every_member(client, size):
    pairs = fill(client, "z", numbered(size))
    assert set(scored(client.scan_all(command=("ZSCAN", "z")))) == set(pairs)
    matching = client.scan_all("MATCH", "m1?", command=("ZSCAN", "z"))
    assert set(scored(matching)) == set(pairs[10:20])


def test_zscan_of_a_small_set_is_whole_and_in_order(client):
    pairs = fill(client, "z", numbered(128))
    cursor, page = client.zscan("z", 0, "COUNT", 1)
    assert (cursor, scored(page)) == (b"0", pairs)


@pytest.mark.parametrize("count", [1, 5, 150, 300, 1000])
def test_zrandmember_with_a_positive_count_never_repeats(client, count):
    pairs = fill(client, "z", numbered(300))
    picked = scored(client.zrandmember("z", count, "WITHSCORES"))
    assert len(set(picked)) == len(picked) == min(count, 300) and set(picked) <= set(pairs)


@pytest.mark.ondol_only
@pytest.mark.parametrize("count, times", [(-20000, 1), (10, 2000), (100, 200)])
def test_zrandmember_is_fair(server, count, times):
    client = server.connect(2)
    fill(client, "z", numbered(200))
    replies = client.pipeline([["ZRANDMEMBER", "z", count]] * times)
    tally = collections.Counter(member for reply in replies for member in reply)
    assert len(tally) == 200 and 35 < min(tally.values()) and max(tally.values()) < 180


@pytest.mark.ondol_only
def test_zrandmember_refuses_a_reply_that_could_never_be_sent(client):
    client.zadd("z", 1, "a")
    with raises_like("^ERR"):
        client.zrandmember("z", -10**12)


def test_blocked_clients_are_served_in_order_of_arrival(client, connect):
    first, second, third = connect(), connect(), connect()
    first.send("BZPOPMAX", "other", "z", 0)
    wait_for_blocked(client, 1)
    second.send("BZMPOP", 0, 1, "z", "MIN", "COUNT", 5)
    wait_for_blocked(client, 2)
    third.send("BZPOPMIN", "z", 0)
    wait_for_blocked(client, 3)

    client.zadd("z", 1, "a", 2, "b", 3, "c")
    assert first.read()[:2] == [b"z", b"c"]
    key, popped = second.read()
    assert (key, scored(popped)) == (b"z", [(b"a", 1), (b"b", 2)])
    client.zadd("source", 4, "d")
    client.zunionstore("z", 1, "source")
    assert third.read()[:2] == [b"z", b"d"]


def test_blocking_pops_time_out_and_never_wait_in_a_transaction(client):
    assert client.bzpopmin("z", 0.01) is None
    assert client.transaction([["BZPOPMAX", "z", 0], ["BZMPOP", 0, 1, "z", "MIN"]]) == [None, None]


def test_each_member_goes_to_exactly_one_consumer(server):
    taken = []

    def produce(name):
        client = server.connect(2)
        for n in range(300):
            client.zadd("jobs", n, f"{name}{n}")

    def consume():
        client = server.connect(2)
        taken.extend([client.bzpopmin("jobs", 0)[1] for _ in range(200)])

    run_together([lambda: produce("a"), lambda: produce("b"), consume, consume, consume])
    assert sorted(taken) == sorted(b"%c%d" % (name, n) for name in b"ab" for n in range(300))


@pytest.mark.ondol_only
def test_the_log_replays_pops_that_waited(new_server):
    server = new_server(appendonly="yes")
    client, waiter = server.connect(2), server.connect(2)
    waiter.send("BZMPOP", 0, 2, "other", "z", "MAX", "COUNT", 7)
    wait_for_blocked(client, 1)
    pairs = fill(client, "z", numbered(600))
    waiter.read()
    client.bzpopmin("other", "z", 0)
    client.zmpop(1, "z", "MIN", "COUNT", 2)
    server.kill()
    server.start()
    assert contents(server.connect(2), "z") == pairs[3:-7]


def test_notifications(client, connect):
    listener = connect()
    client.config("SET", "notify-keyspace-events", "Kgz")
    listener.subscribe("__keyspace@0__:z")
    steps = [
        ("ZADD z 1 a 2 b 3 c 4 d", ["zadd"]), ("ZADD z 1 a", []), ("ZINCRBY z 9 a", ["zincr"]),
        ("ZREM z b", ["zrem"]), ("ZUNIONSTORE z 1 z", ["zunionstore"]),
        ("ZRANGESTORE z z 0 -1", ["zrangestore"]), ("BZPOPMAX z 0", ["zpopmax"]),
        ("ZREMRANGEBYRANK z 0 0", ["zremrangebyrank"]), ("ZMPOP 1 z MIN", ["zpopmin", "del"]),
        ("GEOADD z 1 1 a", ["zadd"]), ("GEORADIUS z 1 1 1 km STORE z", ["georadiusstore"]),
        ("ZINTERSTORE z 2 z missing", ["del"]),
    ]
    for command, events in steps:
        client.call(*command.split())
        assert [listener.read_push()[2].decode() for _ in events] == events, command


@pytest.mark.parametrize("limit, default", [("entries", "128"), ("value", "64")])
def test_listpack_settings_have_their_older_names_too(client, limit, default):
    assert client.config_get(f"zset-max-listpack-{limit}") == default
    client.config("SET", f"zset-max-ziplist-{limit}", 7)
    assert client.config_get(f"zset-max-listpack-{limit}") == "7"


def test_object_encoding_gives_the_name_that_redis_would(client):
    fill(client, "small", numbered(128))
    fill(client, "large", numbered(129))
    client.zadd("long", 1, "x" * 65)
    names = [client.object("ENCODING", key) for key in ["small", "large", "long"]]
    assert names == [b"listpack", b"skiplist", b"skiplist"]
