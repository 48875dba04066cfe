"""Keyspace notifications."""

import pytest

from support import raises_like, wait_until


class Listener:
    def __init__(self, server):
        self.client, self.subscriber = server.connect(), server.connect()
        self.subscriber.psubscribe("*")

    def messages(self, classes, commands):
        """The (channel, message) pairs that commands, joined by semicolons, cause."""
        self.client.config("SET", "notify-keyspace-events", classes)
        for command in filter(None, commands.split(";")):
            self.client.call(*command.split())
        self.client.publish("end", "")
        pushes = iter(self.subscriber.read_push, [b"pmessage", b"*", b"end", b""])
        return [(channel.decode(), message.decode()) for _, _, channel, message in pushes]

    def events(self, classes, commands):
        """The same as "event key, event key"."""
        messages = self.messages("E" + classes, commands)
        return ", ".join(f"{channel.split(':', 1)[1]} {key}" for channel, key in messages)


@pytest.fixture
def listener(server):
    return Listener(server)


def test_k_and_e_choose_the_channels(listener):
    space, event = ("__keyspace@3__:k", "set"), ("__keyevent@3__:set", "k")
    assert listener.messages("", "SELECT 3; SET k v") == []
    assert listener.messages("A", "SET k v") == listener.messages("KE", "SET k v") == []
    assert listener.messages("K$", "SET k v") == [space]
    assert listener.messages("E$", "SET k v") == [event]
    assert listener.messages("KEA", "SET k v") == [space, event]


@pytest.mark.parametrize("letter, events", [
    ("g", "del a"), ("$", "set a"), ("l", "rpush b"), ("s", "sadd c"), ("h", "hset d"),
    ("z", "zadd e"), ("t", "xadd f"), ("m", "keymiss g"),
    ("n", "new a, new b, new c, new d, new e, new f"),
    ("A", "set a, rpush b, sadd c, hset d, zadd e, xadd f, del a"),
])
def test_each_class_has_its_own_events(listener, letter, events):
    commands = "SET a 1; RPUSH b 1; SADD c 1; HSET d f 1; ZADD e 1 m; XADD f * f 1; GET g; DEL a"
    assert listener.events(letter, commands) == events


@pytest.mark.parametrize("command, events", [
    ("LPUSH l x y", "lpush l"),
    ("RPUSHX l x", "rpush l"),
    ("LPUSH m x", "new m, lpush m"),
    ("LPOP l", "lpop l"),
    ("RPOP l 5", "rpop l, del l"),
    ("BLPOP m l 0", "lpop l"),
    ("LMPOP 1 l RIGHT COUNT 2", "rpop l, del l"),
    ("LMOVE l m LEFT RIGHT", "new m, rpush m, lpop l"),
    ("LPOP l; RPOPLPUSH l l", "lpop l, lpush l, rpop l"),
    ("LPOP l; RPOPLPUSH l m", "lpop l, new m, lpush m, rpop l, del l"),
    ("LSET l 0 x; LINSERT l AFTER x y", "lset l, linsert l"),
    ("LREM l 0 1; LREM l 0 2", "lrem l, lrem l, del l"),
    ("LTRIM l 0 -1; LTRIM l 1 0", "ltrim l, ltrim l, del l"),
    ("LPUSHX m x; LPOP m; LPOP l 0; LREM l 0 x; LINSERT l AFTER x y", ""),
    ("SORT l STORE m; SORT none STORE m", "new m, sortstore m, keymiss none, del m"),
    ("SORT l STORE s", "overwritten s, type_changed s, sortstore s"),
    ("SORT l BY w*", "keymiss w1, keymiss w2"),
    ("SET s w", "overwritten s, set s"),
    ("SET l w", "overwritten l, type_changed l, set l"),
    ("SET s w EX 100; PERSIST s", "overwritten s, set s, expire s, persist s"),
    ("APPEND s w; INCR n", "append s, new n, incrby n"),
    ("MSETEX 2 s 1 t 2 EX 100", "overwritten s, expire s, set s, new t, expire t, set t"),
    ("RENAME s t", "new t, rename_from s, rename_to t"),
    ("RENAME s l", "new l, rename_from s, rename_to l, overwritten l, type_changed l"),
    ("MOVE s 1", "new s, move_from s, move_to s"),
    ("COPY s t; COPY s t REPLACE", "new t, copy_to t, new t, copy_to t, overwritten t"),
    ("EXPIRE s 0", "del s"),
    ("MGET s t; EXISTS u", "keymiss t, keymiss u"),
    ("FLUSHALL", ""),
])
def test_the_events_of_a_command(listener, command, events):
    listener.events("", "RPUSH l 1 2; SET s v")
    assert listener.events("Anmoc", command) == events


def test_renaming_or_moving_a_key_is_announced_at_both_ends(listener):
    assert listener.events("g", "SET s v; RENAME s t") == "rename_from s, rename_to t"
    assert listener.messages("Eg", "SET k v; MOVE k 1") == [
        ("__keyevent@0__:move_from", "k"), ("__keyevent@1__:move_to", "k")]


def test_restore_announces_what_it_displaced_last(listener):
    listener.events("Anoc", "RPUSH l 1; SET s v")
    listener.client.restore("l", 0, listener.client.dump("s"), "REPLACE")
    assert listener.events("Anoc", "") == "new l, restore l, overwritten l, type_changed l"


def test_expiry_is_announced_once_without_any_access(listener):
    listener.client.config("SET", "notify-keyspace-events", "Ex")
    listener.client.set("k", "v", "PX", 1)
    assert listener.subscriber.read_push()[2:] == [b"__keyevent@0__:expired", b"k"]
    assert listener.events("x", "GET k") == ""


def test_serving_a_waiter_is_announced_after_the_push(listener, server):
    server.connect().send("BLPOP", "k", 0)
    wait_until(lambda: listener.client.info_fields("clients")["blocked_clients"])
    assert listener.events("A", "RPUSH k a") == "rpush k, lpop k, del k"


@pytest.mark.parametrize("letter, messages", [
    ("S", [("__subkeyspace@0__:k", "hset|1:f,2:gg")]),
    ("T", [("__subkeyevent@0__:hset", "1:k|1:f,2:gg")]),
    ("I", [("__subkeyspaceitem@0__:k\nf", "hset"), ("__subkeyspaceitem@0__:k\ngg", "hset")]),
    ("V", [("__subkeyspaceevent@0__:hset|k", "1:f,2:gg")]),
])
def test_subkey_channels_name_the_fields(listener, letter, messages):
    assert listener.messages("A" + letter, "HSET k f 1 gg 2; SET s v") == messages


def test_the_setting_is_normalised_and_checked(client):
    client.config("SET", "notify-keyspace-events", "Elg$K")
    with raises_like("Invalid event class character"):
        client.config("SET", "notify-keyspace-events", "KE?")
    assert client.config_get("notify-keyspace-events") == "g$lKE"
