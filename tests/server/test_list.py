"""Lists. Their blocking commands are in test_blocking.py."""

import pytest

from support import raises
from support.replies import NOT_INTEGER, SYNTAX, WRONG_TYPE, wrong_arity

INT64_MAX = 2**63 - 1


def words(text):
    return text.encode().split()


def contents(client, key="l"):
    return client.lrange(key, 0, -1)


def test_pushes_add_one_after_another_at_their_end(client):
    assert client.rpush("l", "c", "d") == 2
    assert client.lpush("l", "b", "a") == 4
    assert (client.rpushx("l", "e"), client.lpushx("l", "0")) == (5, 6)
    assert contents(client) == words("0 a b c d e")
    assert (client.llen("l"), client.type("l")) == (6, "list")


def test_pushx_creates_nothing(client):
    assert (client.lpushx("l", "a"), client.rpushx("l", "a"), client.exists("l")) == (0, 0, 0)


def test_pops_take_from_their_end_and_the_last_removes_the_key(client):
    client.rpush("l", *"abcdef")
    assert (client.lpop("l"), client.rpop("l")) == (b"a", b"f")
    assert client.lpop("l", 0) == []
    assert client.rpop("l", 2) == words("e d")
    assert client.lpop("l", INT64_MAX) == words("b c")
    assert (client.exists("l"), client.lpop("l"), client.lpop("l", 1)) == (0, None, None)


def test_lmpop_takes_from_the_first_list_that_exists(client):
    client.rpush("b", 1, 2, 3)
    client.rpush("c", 4)
    assert client.lmpop(3, "a", "b", "c", "LEFT") == [b"b", [b"1"]]
    assert client.lmpop(3, "a", "b", "c", "RIGHT", "COUNT", 9) == [b"b", [b"3", b"2"]]
    assert client.lmpop(2, "a", "b", "LEFT") is None


def test_lmove_moves_between_lists_and_rotates_one(client):
    client.rpush("l", *"abc")
    assert client.lmove("l", "l", "LEFT", "RIGHT") == b"a"
    assert client.rpoplpush("l", "m") == b"a"
    assert client.lmove("l", "m", "LEFT", "RIGHT") == b"b"
    assert (contents(client), contents(client, "m")) == (words("c"), words("a b"))
    assert (client.lmove("none", "n", "LEFT", "LEFT"), client.exists("n")) == (None, 0)


def test_rotating_a_list_of_one_keeps_its_deadline(client):
    client.rpush("l", "a")
    client.expire("l", 1000)
    assert client.rpoplpush("l", "l") == b"a"
    assert client.ttl("l") > 0


@pytest.mark.parametrize("start, stop, kept", [
    (0, -1, "a b c d"), (1, 2, "b c"), (-2, 100, "c d"), (-100, 0, "a"), (2, 1, ""), (4, 9, ""),
    (0, -5, ""), (-INT64_MAX - 1, INT64_MAX, "a b c d"),
])
def test_lrange_gives_what_ltrim_keeps(client, start, stop, kept):
    client.rpush("l", *"abcd")
    assert client.lrange("l", start, stop) == words(kept)
    assert client.ltrim("l", start, stop) == "OK"
    assert (contents(client), client.exists("l")) == (words(kept), bool(kept))


def test_editing_by_index_and_by_value(client):
    client.rpush("l", *"abab")
    assert client.lset("l", -1, "c") == "OK"
    assert client.linsert("l", "BEFORE", "a", "<") == 5
    assert client.linsert("l", "AFTER", "c", ">") == 6
    assert (client.linsert("l", "AFTER", "z", "!"), client.linsert("m", "AFTER", 1, 2)) == (-1, 0)
    assert client.lrem("l", -1, "a") == 1
    assert contents(client) == words("< a b c >")
    assert [client.lindex("l", i) for i in (0, -1, 5, -6)] == [b"<", b">", None, None]


def test_lpos_counts_ranks_from_either_end(client):
    client.rpush("l", *"abcabca")
    assert (client.lpos("l", "b"), client.lpos("l", "z")) == (1, None)
    assert client.lpos("l", "a", "RANK", 2, "COUNT", 0) == [3, 6]
    assert client.lpos("l", "a", "RANK", -1, "COUNT", 2) == [6, 3]
    assert client.lpos("l", "a", "COUNT", 0, "MAXLEN", 6) == [0, 3]
    assert client.lpos("none", "a", "COUNT", 1) == []


def test_items_that_look_like_integers_keep_their_bytes(client):
    items = words("0 -0 1 01 +1 1.0 9223372036854775807 9223372036854775808 -9223372036854775808")
    client.rpush("l", *items, "")
    assert contents(client) == [*items, b""]
    assert [client.lpos("l", item) for item in items] == list(range(len(items)))


@pytest.mark.parametrize("command, error", [
    ("LPOP l -1", "ERR value is out of range, must be positive"),
    ("LPOP l 1 2", wrong_arity("lpop")),
    ("LSET l 2 x", "ERR index out of range"),
    ("LSET none 0 x", "ERR no such key"),
    ("LINDEX l x", NOT_INTEGER),
    ("LINSERT l BESIDE a x", SYNTAX),
    ("LPOS l a COUNT -1", "ERR COUNT can't be negative"),
    ("LPOS l a MAXLEN -1", "ERR MAXLEN can't be negative"),
    ("LMPOP 0 l LEFT", "ERR numkeys should be greater than 0"),
    (f"LMPOP {INT64_MAX} l LEFT", SYNTAX),
    ("LMPOP 1 l LEFT COUNT 0", "ERR count should be greater than 0"),
    ("LMOVE l text LEFT LEFT", WRONG_TYPE),
    ("LMPOP 2 text l LEFT", WRONG_TYPE),
    ("LPUSHX text a", WRONG_TYPE),
])
def test_bad_input_changes_nothing(client, command, error):
    client.rpush("l", "a", "b")
    client.set("text", "v")
    with raises(error):
        client.call(*command.split())
    assert (contents(client), client.get("text"), client.dbsize()) == (words("a b"), b"v", 2)


@pytest.mark.ondol_only
@pytest.mark.parametrize("index", [2**32, -(2**32) - 1, -INT64_MAX - 1])
def test_an_index_past_32_bits_does_not_wrap_around(client, index):
    client.rpush("l", "a", "b")
    assert client.lindex("l", index) is None
    with raises("ERR index out of range"):
        client.lset("l", index, "x")


@pytest.mark.parametrize("depth", [0, 1])
def test_a_long_list_agrees_with_pythons(server, rng, depth):
    client = server.connect()
    client.config("SET", "list-compress-depth", depth)
    model = [b"%d" % n if n % 3 else b"item:%d" % (n % 50) for n in range(6000)]
    model[3000] = rng.randbytes(1 << 20)
    commands = [["RPUSH", "l", *model]]
    for _ in range(300):
        index, item = rng.randrange(len(model)), b"x" * rng.choice([0, 5, 300, 5000])
        commands += [["LSET", "l", index, item], ["LINSERT", "l", "AFTER", item, "new"],
                     ["LREM", "l", 1, "item:3"], ["LMOVE", "l", "l", "LEFT", "RIGHT"]]
        model[index] = item
        model.insert(model.index(item) + 1, b"new")
        if b"item:3" in model:
            model.remove(b"item:3")
        model.append(model.pop(0))
    client.pipeline(commands)
    assert client.copy("l", "m") == 1
    assert contents(client, "m") == model
    assert client.lrange("l", 2990, 3010) == model[2990:3011]


def test_list_compress_depth_saves_memory(server):
    client = server.connect()
    lines = [f"GET /index.html 200 from client {n % 10}" for n in range(20000)]
    client.rpush("plain", *lines)
    client.config("SET", "list-compress-depth", 2)
    client.rpush("compressed", *lines)
    plain, compressed = (client.memory("USAGE", k, "SAMPLES", 0) for k in ("plain", "compressed"))
    assert compressed < plain / 4


def test_the_chunk_size_setting_is_reported_under_both_names(client):
    assert client.config_get("list-max-ziplist-size") == "-2"
    client.config("SET", "list-max-ziplist-size", 128)
    assert client.config_get("list-max-listpack-size") == "128"


def test_settings_that_redis_has_dropped_are_ignored_at_start_up(new_server):
    server = new_server("--list-max-ziplist-entries", "512", "--list-max-ziplist-value", "64")
    assert server.connect().config("GET", "list-max-ziplist-entries") == []


def test_a_move_counts_as_one_change(client):
    client.rpush("from", "a", "b")
    before = client.info_fields("persistence")["rdb_changes_since_last_save"]
    client.lmove("from", "to", "LEFT", "LEFT")
    assert client.info_fields("persistence")["rdb_changes_since_last_save"] == before + 1
