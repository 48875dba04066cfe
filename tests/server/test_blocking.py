"""Commands that wait for a list or a sorted set."""

import pytest

from support import raises, wait_until
from support.replies import WRONG_TYPE

ALL_FORMS = [
    "BLPOP k {}", "BRPOP k {}", "BLMPOP {} 1 k LEFT", "BLMOVE k m LEFT LEFT {}",
    "BRPOPLPUSH k m {}", "BZPOPMIN k {}", "BZPOPMAX k {}", "BZMPOP {} 1 k MIN",
]


def blocked_count(client):
    return client.info_fields("clients")["blocked_clients"]


@pytest.fixture
def block(client, connect):
    """Sends a command on a connection, new unless given, and returns that once it is blocked."""
    def start(command, waiter=None):
        before, waiter = blocked_count(client), waiter or connect()
        waiter.send(*command.split())
        wait_until(lambda: blocked_count(client) > before, "the client to block")
        return waiter

    return start


@pytest.mark.parametrize("command, reply, left", [
    ("BLPOP k 0", [b"k", b"a"], [b"b", b"c"]),
    ("BRPOP other k 0", [b"k", b"c"], [b"a", b"b"]),
    ("BLMPOP 0 2 other k RIGHT COUNT 2", [b"k", [b"c", b"b"]], [b"a"]),
    ("BLMOVE k k LEFT RIGHT 0", b"a", [b"b", b"c", b"a"]),
    ("BRPOPLPUSH k m 0", b"c", [b"a", b"b"]),
])
def test_a_waiter_is_served_after_the_whole_push_and_before_the_next_command(
        client, block, command, reply, left):
    waiter = block(command)
    assert client.pipeline([["RPUSH", "k", "a", "b", "c"], ["LRANGE", "k", 0, -1]]) == [3, left]
    assert waiter.read() == reply


def test_sorted_sets_serve_waiters_too(client, block):
    low, high, many = map(block, ["BZPOPMIN k 0", "BZPOPMAX k 0", "BZMPOP 0 1 k MIN COUNT 5"])
    client.zadd("k", 1, "a", 2, "b", 3, "c", 4, "d")
    assert (low.read()[:2], high.read()[:2]) == ([b"k", b"a"], [b"k", b"d"])
    assert [member for member, _ in many.read()[1]] == [b"b", b"c"]
    assert client.exists("k") == 0


def test_waiters_are_served_in_order_of_arrival_across_workers(client, block):
    waiters = [block("BLPOP k 0") for _ in range(12)]
    client.rpush("k", *range(8))
    assert blocked_count(client) == 4
    client.pipeline(["RPUSH", "k", n] for n in range(8, 12))
    assert [int(waiter.read()[1]) for waiter in waiters] == list(range(12))


def test_a_waiter_that_comes_back_goes_last(client, block):
    first, second = block("BLPOP k 0"), block("BLPOP k 0")
    client.rpush("k", "a")
    assert first.read() == [b"k", b"a"]
    block("BLPOP k 0", first)
    client.rpush("k", "b", "c")
    assert (second.read(), first.read()) == ([b"k", b"b"], [b"k", b"c"])


def test_keys_are_tried_in_the_order_given(client):
    client.rpush("low", "l")
    client.rpush("high", "h")
    assert client.blpop("none", "high", "low", 0) == [b"high", b"h"]
    assert client.blpop("none", "high", "low", 0) == [b"low", b"l"]


def test_a_waiter_on_several_keys_takes_one_element_in_its_own_order(client, block):
    waiter = block("BLPOP high low high 0")
    client.transaction([["RPUSH", "low", "l"], ["RPUSH", "high", "h", "i"]])
    assert waiter.read() == [b"high", b"h"]
    assert (client.llen("high"), client.llen("low")) == (1, 1)


@pytest.mark.parametrize("form", ALL_FORMS)
def test_a_fractional_timeout_ends_the_wait(client, form):
    assert client.call(*form.format(0.001).split()) is None
    assert blocked_count(client) == 0


def test_a_timeout_is_not_cut_short_and_leaves_other_waiters_alone(client, block):
    patient = block("BLPOP k 1000")
    before, _, after = client.pipeline([["TIME"], ["BLPOP", "k", 0.05], ["TIME"]])
    assert (int(after[0]) - int(before[0])) * 10**6 + int(after[1]) - int(before[1]) >= 49_000
    client.rpush("k", "a")
    assert patient.read() == [b"k", b"a"]


@pytest.mark.parametrize("timeout, error", [
    (-1, "ERR timeout is negative"),
    ("soon", "ERR timeout is not a float or out of range"),
    ("1e18", "ERR timeout is out of range"),
])
def test_a_bad_timeout_pops_nothing(client, timeout, error):
    client.rpush("k", "a")
    with raises(error):
        client.blpop("k", timeout)
    assert client.llen("k") == 1


def test_commands_behind_a_blocked_one_wait_their_turn(client, connect):
    waiter = connect()
    commands = [["BLPOP", "k", 0], ["INCR", "n"], ["BLPOP", "k", 0], ["INCR", "n"]]
    waiter.send_all(commands)
    wait_until(lambda: blocked_count(client) == 1)
    assert client.get("n") is None
    client.rpush("k", "a", "b")
    assert waiter.read_replies(commands) == [[b"k", b"a"], 1, [b"k", b"b"], 2]


def test_client_unblock_ends_a_wait_as_a_timeout_or_an_error(client, connect, block):
    waiter = connect()
    waiter_id = waiter.client("ID")
    assert client.client("UNBLOCK", waiter_id) == 0
    block("BLPOP k 0", waiter)
    assert client.client("UNBLOCK", waiter_id) == 1
    assert waiter.read() is None
    block("BLPOP k 0", waiter)
    assert client.client("UNBLOCK", waiter_id, "ERROR") == 1
    assert client.pipeline([["RPUSH", "k", "a"], ["LLEN", "k"]]) == [1, 1]
    with raises("UNBLOCKED client unblocked via CLIENT UNBLOCK"):
        waiter.read()


def test_a_client_that_has_gone_gets_nothing(client, block):
    gone, stays = block("BLPOP k 0"), block("BLPOP k 0")
    gone.close()
    wait_until(lambda: blocked_count(client) == 1)
    client.rpush("k", "a", "b")
    assert (stays.read(), client.lrange("k", 0, -1)) == ([b"k", b"a"], [b"b"])


def test_a_client_that_has_gone_with_requests_unread_gets_nothing(client, block):
    gone = block("BLPOP k 0")
    gone.send_all([["PING"]] * 10)
    gone.close()
    wait_until(lambda: blocked_count(client) == 0)
    assert client.pipeline([["RPUSH", "k", "a"], ["LLEN", "k"]]) == [1, 1]


def test_a_client_that_was_just_killed_gets_nothing(client, connect, block):
    waiter = connect()
    waiter_id = waiter.client("ID")
    block("BLPOP k 0", waiter)
    commands = [["CLIENT", "KILL", "ID", waiter_id], ["RPUSH", "k", "a"], ["LLEN", "k"]]
    assert client.pipeline(commands) == [1, 1, 1]


def test_nothing_blocks_inside_a_transaction(client):
    assert client.transaction(form.format(0).split() for form in ALL_FORMS) == [None] * 8


def test_waiters_see_only_the_outcome_of_a_transaction(client, block):
    waiter = block("BLPOP k 0")
    client.transaction([["RPUSH", "k", "undone"], ["DEL", "k"]])
    assert client.transaction([["RPUSH", "k", "a"], ["LPUSH", "k", "b"], ["LLEN", "k"]])[2] == 2
    assert waiter.read() == [b"k", b"b"]


def test_an_element_travels_down_a_chain_of_moves_at_once(client, block):
    last = block("BLMOVE c d LEFT LEFT 0")
    first, second = block("BRPOPLPUSH a b 0"), block("BLMOVE b c LEFT LEFT 0")
    assert client.pipeline([["RPUSH", "a", "x"], ["KEYS", "*"]]) == [1, [b"d"]]
    assert [waiter.read() for waiter in (first, second, last)] == [b"x"] * 3


def test_a_ring_of_moves_ends(client, block):
    there, back = block("BRPOPLPUSH a b 0"), block("BRPOPLPUSH b a 0")
    client.rpush("a", "x")
    assert (there.read(), back.read(), client.keys("*")) == (b"x", b"x", [b"a"])


def test_a_move_to_the_wrong_type_leaves_the_element_for_the_next_waiter(client, block):
    mover, popper = block("BRPOPLPUSH k text 0"), block("BLPOP k 0")
    client.set("text", "v")
    client.rpush("k", "a")
    with raises(WRONG_TYPE):
        mover.read()
    assert popper.read() == [b"k", b"a"]


def test_a_waiter_waits_on_while_its_key_has_another_type(client, block):
    for_list, for_zset = block("BLPOP k 0"), block("BZPOPMIN k 0")
    client.pipeline([["SET", "k", "v"], ["FLUSHALL"], ["ZADD", "k", 1, "z"], ["RPUSH", "k", "a"]])
    assert (for_zset.read()[1], for_list.read()[1]) == (b"z", b"a")


@pytest.mark.parametrize("commands", [
    ["RPUSH m 1", "RENAME m k"],
    ["RPUSH m 1", "COPY m k"],
    ["RPUSH m 1", "SORT m STORE k"],
    ["RPUSH m 1", "LMOVE m k LEFT LEFT"],
    ["SELECT 1", "RPUSH k 1", "MOVE k 0"],
    ["SELECT 1", "RPUSH k 1", "SWAPDB 0 1"],
], ids=lambda commands: commands[-1].split()[0])
def test_any_way_that_a_list_arrives_wakes_a_waiter(client, block, commands):
    waiter = block("BLPOP k 0")
    client.pipeline(command.split() for command in commands)
    assert waiter.read() == [b"k", b"1"]


def test_a_key_in_another_database_wakes_nobody(client, block):
    block("BLPOP k 0")
    assert client.pipeline([["SELECT", 1], ["RPUSH", "k", "a"], ["LLEN", "k"]]) == ["OK", 1, 1]
    assert blocked_count(client) == 1


def test_serving_a_move_disturbs_those_who_watch_its_destination(client, connect, block):
    mover = block("BRPOPLPUSH k m 0")
    client.watch("m")
    connect().rpush("k", "a")
    assert mover.read() == b"a"
    assert client.transaction([["LLEN", "m"]]) is None


@pytest.mark.ondol_only
def test_the_log_keeps_what_waiters_took(new_server):
    server = new_server()
    client, waiters = server.connect(), []
    for command in ("BRPOP j k 0", "BLMPOP 0 1 k LEFT COUNT 2", "BLMOVE k m LEFT RIGHT 0",
                    "BRPOPLPUSH k m 0"):
        waiters.append(server.connect())
        waiters[-1].send(*command.split())
        wait_until(lambda: blocked_count(client) == len(waiters))
    client.rpush("k", *"abcdef")
    server.kill()
    client = server.start().connect()
    assert (client.lrange("k", 0, -1), client.lrange("m", 0, -1)) == ([b"d"], [b"e", b"c"])


def test_info_counts_each_awaited_key_once(client, connect, block):
    elsewhere = connect()
    elsewhere.select(1)
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    block("BLPOP a b 0")
    block("BLPOP a 0", elsewhere)
    block("BZPOPMIN a 0")
    block("XREAD BLOCK 0 STREAMS b $")
    for consumer in "xy":
        block(f"XREADGROUP GROUP g {consumer} BLOCK 0 STREAMS s >")
    fields = client.info_fields("clients")
    assert (fields["total_blocking_keys"], fields["total_blocking_keys_on_nokey"]) == (4, 1)
