"""Linking servers, waiting for them to agree, and a load that is hard to replicate."""

import contextlib
import socket
import threading

from support.datasets import contents
from support.resp import ResponseError
from support.waiting import wait_until


def info(server, section="replication"):
    with server.connect() as client:
        return client.info_fields(section)


def syncs(server):
    """How many full and partial synchronisations the server has given."""
    stats = info(server, "stats")
    return int(stats["sync_full"]), int(stats["sync_partial_ok"])


def wait_for_link(replica):
    wait_until(lambda: info(replica).get("master_link_status") == "up", "the link")


def follow(replica, primary):
    """`primary` is a server, or anything else with a port."""
    replica.connect().replicaof("127.0.0.1", primary.port)
    wait_for_link(replica)
    return replica


def catch_up(primary, *replicas):
    def is_level(replica):
        ours, theirs = info(primary), info(replica)
        return theirs["master_link_status"] == "up" and all(
            ours[name] == theirs[name] for name in ["master_replid", "master_repl_offset"])

    for replica in replicas:
        wait_until(lambda: is_level(replica), "a replica to catch up")


def assert_same(primary, *replicas):
    catch_up(primary, *replicas)
    expected = contents(primary)
    for replica in replicas:
        found = contents(replica)
        for key in {*expected, *found}:
            assert found.get(key) == expected.get(key), f"{key} on port {replica.port}"
        assert int(info(replica, "stats")["unexpected_error_replies"]) == 0, replica.log()


_SCRIPT = """redis.call('SET', KEYS[1], redis.call('TIME')[2])
             return redis.call('SPOP', KEYS[2])"""


def _round(rng, field_deadlines):
    n, word = rng.randrange(20), f"w{rng.randrange(1000)}"
    yield "SELECT", rng.choice([0, 0, 0, 3])
    yield "SADD", f"set:{n}", *(rng.randrange(100) for _ in range(4))
    yield "SPOP", f"set:{n}", 2
    yield "EVAL", _SCRIPT, 2, f"time:{n}", f"set:{n}"
    yield "XADD", "events", "MAXLEN", "~", 100, "*", "word", word
    yield "XGROUP", "CREATE", "events", "readers", 0
    yield "XREADGROUP", "GROUP", "readers", word[:2], "COUNT", 2, "STREAMS", "events", ">"
    yield "SET", f"brief:{n}", word, "PX", rng.randint(1, 5)
    yield "APPEND", f"brief:{rng.randrange(20)}", "+"
    yield "SET", f"lasting:{n}", word, "EX", 10000
    yield "INCRBYFLOAT", f"float:{n}", rng.random()
    yield "RPUSH", f"list:{n}", word, word
    yield "BLMOVE", f"list:{n}", "moved", "LEFT", "RIGHT", 1
    yield "ZADD", f"zset:{n}", rng.random(), word, rng.random(), word + "!"
    yield "BZPOPMIN", f"zset:{n}", 1
    yield "PFADD", "sketch", word
    yield "PFCOUNT", "sketch"
    yield "PUBLISH", "news", word
    yield from [("MULTI",), ("INCR", "count"), ("HSET", f"hash:{n}", word, n), ("EXEC",)]
    if field_deadlines:
        yield "HSETEX", f"hash:{n}", "EX", 10000, "FIELDS", 1, word + "?", n
        yield "HPEXPIRE", f"hash:{n}", rng.randint(1, 5), "FIELDS", 1, word


def run_mixed_load(server, rng, rounds=100, field_deadlines=True, restores=True):
    """Writes that depend on chance, time and waiting. What is short-lived has gone at the end."""
    with server.connect() as client, server.connect() as waiter:
        client.delete("handed")
        waiter.send("BLPOP", "handed", 0)
        commands = [each for _ in range(rounds) for each in _round(rng, field_deadlines)]
        errors = [str(each) for each in client.pipeline(commands)
                  if isinstance(each, ResponseError)]
        assert [error for error in errors if not error.startswith("BUSYGROUP")] == []
        client.select(0)
        client.rpush("handed", "first", "second")
        assert waiter.read() == [b"handed", b"first"]
        if restores:
            client.restore("restored", 10**7, client.dump("handed"), "REPLACE")
        client.set("last to go", 1, "PX", 10)
        wait_until(lambda: not client.exists("last to go"))


class Proxy:
    """Stands between a replica and its primary, and passes on only `allowance` of the primary's
    bytes. Then it holds the link still, or with `cuts` closes it."""

    def __init__(self, primary, allowance=float("inf"), cuts=False):
        self.allowance, self.cuts = allowance, cuts
        self._target = ("127.0.0.1", primary.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = [self._listener]
        self._is_closed = False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._is_closed = True
        _shut(*self._sockets)
        for each in self._sockets:
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                self._sockets.append(near)
                far = socket.create_connection(self._target)
                self._sockets.append(far)
                for ends in [(near, far, False), (far, near, True)]:
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, is_metered):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                while is_metered and len(data) > self.allowance:
                    size, self.allowance = self.allowance, 0
                    sink.sendall(data[:size])
                    data = data[size:]
                    if self.cuts or self._is_closed:
                        raise ConnectionAbortedError
                    wait_until(lambda: self.allowance or self._is_closed)
                if is_metered:
                    self.allowance -= len(data)
                sink.sendall(data)
        _shut(source, sink)


def _shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
