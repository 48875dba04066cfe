"""CL.THROTTLE."""

import pytest

from support import raises, raises_like, wait_until
from support.replies import WRONG_TYPE

pytestmark = pytest.mark.ondol_only


def throttle(client, *arguments):
    return client.call("CL.THROTTLE", "k", *arguments)


def test_the_example_of_redis_cell(client):
    assert throttle(client, 15, 30, 60) == [0, 16, 15, -1, 2]


def test_a_burst_passes_and_then_nothing(client):
    replies = client.transaction([["CL.THROTTLE", "k", 2, 2, 200]] * 5)
    assert replies == [[0, 3, 2, -1, 100], [0, 3, 1, -1, 200], [0, 3, 0, -1, 300],
                       [1, 3, 0, 100, 300], [1, 3, 0, 100, 300]]
    assert 200 < client.ttl("k") <= 300


def test_a_quantity_is_taken_whole_or_not_at_all(client):
    replies = client.transaction(["CL.THROTTLE", "k", 4, 1, 100, n] for n in [0, 6, 3, 3, 0, 2])
    assert replies == [[0, 5, 5, -1, 0], [1, 5, 5, -1, 0], [0, 5, 2, -1, 300],
                       [1, 5, 2, 100, 300], [0, 5, 2, -1, 300], [0, 5, 0, -1, 500]]
    assert throttle(client, 4, 1, 100, 2**63 - 1)[:4] == [1, 5, 0, -1]


def test_tokens_come_back_and_the_key_goes(client):
    replies = client.transaction([["CL.THROTTLE", "k", 0, 50, 1]] * 2)
    assert [reply[0] for reply in replies] == [0, 1]
    wait_until(lambda: throttle(client, 0, 50, 1)[0] == 0)
    wait_until(lambda: client.dbsize() == 0)


def test_the_key_holds_the_time_of_reset_in_nanoseconds(client):
    client.set("k", (int(client.time()[0]) + 1000) * 10**9)
    assert throttle(client, 0, 1, 1) == pytest.approx([1, 1, 0, 1000, 1000], rel=0.1)
    client.set("k", -(2**63))
    assert throttle(client, 0, 1, 1) == [0, 1, 0, -1, 1]


@pytest.mark.parametrize("arguments, error", [
    ("1 0 1", "Zero rates"), ("1 1 0", "Zero rates"), ("-1 1 1", "positive"),
    ("1 1 1 -1", "positive"), ("x 1 1", "positive"), ("1 1 1 1 1", "wrong number"),
    ("1 1000000001 1", "nanosecond"), (f"{2**63 - 1} 1 1", "100 years"),
    (f"1 1 {2**63 - 1}", "100 years"),
])
def test_bad_arguments(client, arguments, error):
    with raises_like(error):
        throttle(client, *arguments.split())


def test_another_value_is_left_alone(client):
    client.set("k", "text")
    with raises_like("not an integer"):
        throttle(client, 1, 1, 1)
    client.delete("k")
    client.rpush("k", 1)
    with raises(WRONG_TYPE):
        throttle(client, 1, 1, 1)


def test_a_limit_survives_a_crash(new_server):
    server = new_server()
    throttle(server.connect(), 1, 1, 1000)
    before = server.connect().pipeline([["GET", "k"], ["PEXPIRETIME", "k"]])
    server.kill()
    assert server.start().connect().pipeline([["GET", "k"], ["PEXPIRETIME", "k"]]) == before
