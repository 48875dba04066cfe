"""SORT and SORT_RO."""

import pytest

from support import raises
from support.replies import NOT_INTEGER, SYNTAX, WRONG_TYPE


def words(text):
    return [None if word == b"-" else word for word in text.encode().split()]


@pytest.fixture
def people(client):
    client.rpush("ids", 2, 3, 1, 10)
    client.mset("age:1", 30, "age:2", 4, "age:3", 200, "name:1", "cy", "name:2", "bo")
    client.hset("user:1", "city", "Oslo")
    client.hset("user:3", "city", "Bern")
    return client


@pytest.mark.parametrize("options, result", [
    ("", "1 2 3 10"),
    ("DESC LIMIT 1 2", "3 2"),
    ("ALPHA", "1 10 2 3"),
    ("LIMIT -5 -1", "1 2 3 10"),
    ("LIMIT 4 1", ""),
    ("BY age:*", "10 2 1 3"),
    ("BY age:* ALPHA", "10 3 1 2"),
    ("BY user:*->city ALPHA DESC LIMIT 0 2", "1 3"),
    ("BY nothing:* DESC", "3 2 10 1"),
    ("BY nosort", "2 3 1 10"),
    ("BY nosort DESC LIMIT 1 2", "1 3"),
    ("LIMIT 0 3 GET # GET name:* GET user:*->city", "1 cy Oslo 2 bo - 3 - Bern"),
    ("LIMIT 0 1 GET user:* GET name:*->city GET fixed", "- - -"),
])
def test_options(people, options, result):
    assert people.sort("ids", *options.split()) == words(result)
    assert people.sort_ro("ids", *options.split()) == words(result)


def test_patterns_work_inside_a_transaction(people):
    assert people.transaction([["SORT", "ids", "BY", "age:*"]]) == [words("10 2 1 3")]


def test_sets_and_sorted_sets_sort_by_their_members(client):
    client.sadd("set", 2.5, -1, "1e1")
    client.zadd("zset", 1, "b", 2, "c", 3, "a")
    assert client.sort("set") == words("-1 2.5 1e1")
    assert client.sort("zset", "ALPHA") == words("a b c")
    assert client.sort("zset", "BY", "nosort", "DESC", "LIMIT", 1, 5) == words("c b")


def test_store_replaces_the_destination_and_an_empty_result_deletes_it(people):
    people.set("out", "old", "EX", 1000)
    assert people.sort("ids", "GET", "name:*", "STORE", "out") == 4
    assert (people.lrange("out", 0, -1), people.ttl("out")) == ([b"cy", b"bo", b"", b""], -1)
    assert people.sort("ids", "STORE", "ids") == 4
    assert people.lrange("ids", 0, -1) == words("1 2 3 10")
    assert (people.sort("none", "STORE", "out"), people.exists("out")) == (0, 0)


def test_a_script_gets_an_unsorted_set_in_byte_order(client):
    client.sadd("set", *"dbca")
    script = "return redis.call('SORT', KEYS[1], 'BY', 'nosort')"
    assert client.eval(script, 1, "set") == words("a b c d")


def test_an_unsorted_set_is_stored_in_byte_order(client):
    client.sadd("set", *"dbca")
    client.sort("set", "BY", "nosort", "STORE", "out")
    assert client.lrange("out", 0, -1) == words("a b c d")


@pytest.mark.parametrize("command, error", [
    ("SORT ids BY name:* STORE ids", "ERR One or more scores can't be converted into double"),
    ("SORT ids LIMIT 0", SYNTAX),
    ("SORT ids LIMIT 0 x STORE ids", NOT_INTEGER),
    ("SORT_RO ids STORE ids", SYNTAX),
    ("SORT user:1 STORE ids", WRONG_TYPE),
])
def test_bad_input_changes_nothing(people, command, error):
    with raises(error):
        people.call(*command.split())
    assert people.lrange("ids", 0, -1) == words("2 3 1 10")


def test_a_long_list_sorts_as_python_does(server, rng):
    client = server.connect()
    numbers = [rng.choice([rng.randrange(-999, 999), rng.uniform(-1e9, 1e9)]) for _ in range(5000)]
    texts = [str(number).encode() for number in numbers]
    client.rpush("l", *texts)
    assert client.sort("l") == sorted(texts, key=float)
    assert client.sort("l", "DESC") == sorted(texts, key=float, reverse=True)
    assert client.sort("l", "BY", "none:*") == sorted(texts)
    assert client.sort("l", "ALPHA", "DESC") == sorted(texts, reverse=True)
    client.mset(*[word for text in texts for word in (b"w:" + text, -float(text))])
    assert client.sort("l", "BY", "w:*") == sorted(texts, key=float, reverse=True)


@pytest.mark.ondol_only
def test_the_log_keeps_a_result_that_hung_on_the_order_of_a_set(new_server):
    server = new_server()
    client = server.connect()
    client.sadd("set", *[f"m{n}" for n in range(3000)])
    client.sort("set", "BY", "none:*", "ALPHA", "STORE", "out")
    before = client.lrange("out", 0, -1)
    server.kill()
    assert server.start().connect().lrange("out", 0, -1) == before
