"""HyperLogLog sketches. The comparison in tests/peers checks their bytes against Redis's."""

import pytest

from support import raises

NOT_A_SKETCH = "WRONGTYPE Key is not a valid HyperLogLog string value."
DAMAGED = "INVALIDOBJ Corrupted HLL object detected"
DENSE_SIZE = 12304


def test_pfadd_says_whether_the_sketch_changed(client):
    assert [client.pfadd("k"), client.pfadd("k")] == [1, 0]
    assert [client.pfadd("k", "a", "b"), client.pfadd("k", "b", "a")] == [1, 0]
    assert (client.pfcount("k"), client.pfcount("missing")) == (2, 0)
    client.pfadd("k", "c")
    assert client.pfcount("k") == 3


@pytest.mark.parametrize("count, estimate", [(1000, 1001), (50_000, 50354)])
def test_estimates_are_those_of_redis(client, count, estimate):
    client.pfadd("k", *range(count))
    assert client.pfcount("k") == estimate
    assert (client.strlen("k") == DENSE_SIZE) == (count > 1000)


@pytest.mark.parametrize("sizes", [(10, 20), (1200, 1200), (10, 5000), (5000, 10), (5000, 5000)])
def test_a_merge_counts_as_all_the_elements_added_to_one(client, sizes):
    first, second = range(sizes[0]), range(-sizes[1], 5)
    client.pipeline([["PFADD", "a", *first], ["PFADD", "b", *second], ["EXPIRE", "a", 100],
                     ["PFADD", "both", *first, *second]])
    assert client.pfcount("a", "missing", "b") == client.pfcount("both")
    assert client.pfmerge("a", "b", "missing") == "OK"
    assert client.pfcount("a") == client.pfcount("both")
    assert client.ttl("a") > 0


def test_a_sketch_can_be_copied_as_a_string(client):
    client.pfadd("a", *range(100))
    client.set("b", client.get("a"))
    assert client.pfadd("b", *range(100)) == 0
    assert client.pfcount("b") == client.pfcount("a")


def test_a_setting_limits_the_sparse_encoding(client):
    client.config("SET", "hll-sparse-max-bytes", 30)
    client.pfadd("k", *range(10))
    assert client.strlen("k") == DENSE_SIZE


@pytest.mark.parametrize("value, error", [
    (b"7", NOT_A_SKETCH),
    (b"HYLL\2" + bytes(13), NOT_A_SKETCH),
    (b"HYLL\0" + bytes(100), NOT_A_SKETCH),
    (b"HYLL\1" + bytes(10) + b"\x80\x01", DAMAGED),
])
def test_a_damaged_sketch_gets_an_error_and_stays_as_it_was(client, value, error):
    client.set("k", value)
    for command in (["PFADD", "k", "a"], ["PFCOUNT", "k"], ["PFCOUNT", "missing", "k"],
                    ["PFMERGE", "out", "k"], ["PFMERGE", "k"]):
        with raises(error):
            client.call(*command)
    assert client.mget("k", "out") == [value, None]
