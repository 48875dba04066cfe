"""Channels, patterns and shard channels."""

from functools import partial

import pytest

from support import as_dict, raises_like, wait_until
from support.threads import run_together


def subscribed(client, command, *names):
    client.send(command, *names)
    for name in names:
        assert client.read_push()[:2] == [command.lower().encode(), name.encode()]
    return client


def messages_so_far(subscriber, publisher):
    """All that has been published to a subscriber, which must have the channel "end"."""
    publisher.publish("end", "")
    return list(iter(subscriber.read_push, [b"message", b"end", b""]))


def test_confirmations_count_the_subscriptions(client):
    client.send_all([["SUBSCRIBE", "a", "b", "a"], ["PSUBSCRIBE", "a*"], ["SSUBSCRIBE", "a"],
                     ["UNSUBSCRIBE", "a", "never"], ["PUNSUBSCRIBE"], ["PUNSUBSCRIBE"],
                     ["SUNSUBSCRIBE"], ["UNSUBSCRIBE"], ["UNSUBSCRIBE"]])
    expected = [
        [b"subscribe", b"a", 1], [b"subscribe", b"b", 2], [b"subscribe", b"a", 2],
        [b"psubscribe", b"a*", 3], [b"ssubscribe", b"a", 1],
        [b"unsubscribe", b"a", 2], [b"unsubscribe", b"never", 2],
        [b"punsubscribe", b"a*", 1], [b"punsubscribe", None, 1], [b"sunsubscribe", b"a", 0],
        [b"unsubscribe", b"b", 0], [b"unsubscribe", None, 0],
    ]
    assert [client.read_push() for _ in expected] == expected
    assert client.get("k") is None


def test_a_message_reaches_each_subscriber_in_its_own_protocol_and_any_database(client, connect):
    subscribers = [subscribed(connect(2 + n % 2), "SUBSCRIBE", "news") for n in range(8)]
    body = b"\0\r\n" * 30000
    client.select(5)
    assert (client.publish("news", body), client.publish("other", "x")) == (8, 0)
    assert [s.read_push() for s in subscribers] == [[b"message", b"news", body]] * 8


def test_each_matching_subscription_gets_its_own_copy(client, connect):
    subscriber = subscribed(connect(), "SUBSCRIBE", "end", "news.1")
    subscribed(subscriber, "PSUBSCRIBE", "news.*", "n?ws.[0-9]", "NEWS.*")
    assert client.publish("news.1", "x") == 3
    first, *others = messages_so_far(subscriber, client)
    assert first == [b"message", b"news.1", b"x"]
    assert sorted(others) == [[b"pmessage", b"n?ws.[0-9]", b"news.1", b"x"],
                              [b"pmessage", b"news.*", b"news.1", b"x"]]


def test_shard_channels_are_apart_from_the_others(client, connect):
    subscriber = subscribed(connect(), "SUBSCRIBE", "end")
    subscribed(subscribed(subscriber, "SSUBSCRIBE", "c"), "PSUBSCRIBE", "d*")
    assert [client.publish("c", 1), client.spublish("d", 2), client.spublish("c", 3)] == [0, 0, 1]
    assert messages_so_far(subscriber, client) == [[b"smessage", b"c", b"3"]]


def test_pubsub_describes_the_subscriptions(client, connect):
    subscribed(subscribed(connect(), "SUBSCRIBE", "a", "b"), "PSUBSCRIBE", "a*", "b*")
    subscribed(subscribed(connect(), "SUBSCRIBE", "a"), "PSUBSCRIBE", "a*")
    subscribed(connect(), "SSUBSCRIBE", "s")
    assert sorted(client.pubsub("CHANNELS")) == [b"a", b"b"]
    assert client.pubsub("CHANNELS", "[b-z]") == [b"b"]
    assert as_dict(client.pubsub("NUMSUB", "a", "b", "s")) == {b"a": 2, b"b": 1, b"s": 0}
    assert client.pubsub("NUMPAT") == 2
    assert client.pubsub("SHARDCHANNELS") == [b"s"]
    assert as_dict(client.pubsub("SHARDNUMSUB", "a", "s")) == {b"a": 0, b"s": 1}
    info = client.info_fields()
    assert [info[name] for name in ("pubsub_channels", "pubsub_patterns", "pubsubshard_channels",
                                    "pubsub_clients")] == [2, 2, 1, 3]


def test_a_resp2_subscriber_is_limited_to_a_few_commands(server):
    subscriber = subscribed(server.connect(2), "SUBSCRIBE", "c")
    with raises_like("^ERR Can't execute 'get': only .* are allowed in this context$"):
        subscriber.get("k")
    assert (subscriber.ping(), subscriber.ping("x")) == ([b"pong", b""], [b"pong", b"x"])


def test_a_resp3_subscriber_runs_any_command_and_hears_itself(server):
    client = subscribed(server.connect(3), "SUBSCRIBE", "c")
    assert (client.ping(), client.set("k", "v")) == ("PONG", "OK")
    assert client.transaction([["PUBLISH", "c", "x"], ["GET", "k"]]) == [1, b"v"]
    assert client.read_push() == [b"message", b"c", b"x"]


def test_a_blocked_resp3_subscriber_still_gets_messages(server):
    subscriber, client = subscribed(server.connect(3), "SUBSCRIBE", "c"), server.connect()
    subscriber.send("BLPOP", "k", 0)
    wait_until(lambda: client.info_fields("clients")["blocked_clients"])
    client.publish("c", "x")
    assert subscriber.read_push() == [b"message", b"c", b"x"]


@pytest.mark.parametrize("leave", [lambda client: client.reset(), lambda client: client.close()],
                         ids=["reset", "close"])
def test_leaving_ends_every_subscription(client, connect, leave):
    subscriber = connect()
    for command in ("SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"):
        subscribed(subscriber, command, "c")
    leave(subscriber)
    wait_until(lambda: client.publish("c", "x") + client.spublish("c", "x") == 0)
    assert (client.pubsub("CHANNELS"), client.pubsub("NUMPAT")) == ([], 0)


def test_each_publishers_order_is_kept(server):
    def publish(client, name):
        for start in range(0, 1000, 50):
            numbers = range(start, start + 50)
            client.pipeline(["PUBLISH", f"c{n % 3}", f"{name} {n}"] for n in numbers)

    def listen(client):
        return [client.read_push()[-1].decode().split() for _ in range(3000)]

    listeners = [subscribed(server.connect(), "SUBSCRIBE", "c0", "c1", "c2"),
                 subscribed(server.connect(), "PSUBSCRIBE", "c*")]
    heard = run_together([partial(listen, client) for client in listeners]
                         + [partial(publish, server.connect(), name) for name in "abc"])[:2]
    for messages in heard:
        for name in "abc":
            assert [int(n) for sender, n in messages if sender == name] == list(range(1000))


def test_messages_come_only_between_the_confirmations_and_none_is_lost(server):
    subscriber, publisher = server.connect(2), server.connect()
    counts = {"sent": 0, "heard": 0}

    def publish():
        counts["sent"] += sum(publisher.pipeline([["PUBLISH", "c", "x"]] * 50))

    def come_and_go():
        for _ in range(150):
            subscribed(subscriber, "SUBSCRIBE", "c").send("UNSUBSCRIBE")
            while subscriber.read_push()[0] == b"message":
                counts["heard"] += 1
            assert subscriber.echo("alone") == b"alone"

    run_together([come_and_go], meanwhile=[publish])
    assert counts["heard"] == counts["sent"]


def test_a_message_arrives_before_the_reply_to_a_later_command(server):
    subscriber, publisher = subscribed(server.connect(3), "SUBSCRIBE", "c"), server.connect()
    for n in range(1, 200):
        publisher.publish("c", n)
        subscriber.ping()
        assert len(subscriber.pushes) == n


def test_a_subscriber_that_does_not_read_is_cut_off_alone(server):
    client = server.connect()
    client.config("SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    idle, reader = (subscribed(server.connect(), "SUBSCRIBE", "c") for _ in range(2))
    body = b"x" * 200_000

    def publish():
        receivers = client.publish("c", body)
        assert reader.read_push()[2] == body
        return receivers

    assert any(publish() == 1 for _ in range(1000))
    idle.read_until_closed()
