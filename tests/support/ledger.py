"""Writes whose outcome follows from their number alone, so that any loss shows after a crash."""

import random

from support.resp import ResponseError

WINDOW = 600  # How many of the latest writes each collection keeps: enough to count as large.

_SCRIPT = """local at = 1
             while at <= #ARGV do
                 redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
                 at = at + ARGV[at] + 1
             end
             return 1"""


class Ledger:
    """One client's numbered entries. Each is a transaction or script that changes every type."""

    def __init__(self, number, seed):
        self.name, self.db = f"ledger:{number}", number % 2
        self.rng = random.Random(seed + number)
        self.acknowledged = self.sent = self.total_acknowledged = self.verifications = 0

    def _requests(self, n):
        name, old = self.name, n - WINDOW
        commands = [
            ("INCR", name), ("SET", f"{name}:{n % WINDOW}", n, "EX", 10**6),
            ("RPUSH", f"{name}:list", n), ("LTRIM", f"{name}:list", -WINDOW, -1),
            ("HSET", f"{name}:hash", n, "x" * 50), ("HDEL", f"{name}:hash", old),
            ("SADD", f"{name}:set", n), ("SREM", f"{name}:set", old),
            ("ZADD", f"{name}:zset", n, n), ("ZREM", f"{name}:zset", old),
            ("XADD", f"{name}:stream", "MAXLEN", WINDOW, f"{n}-1", "n", n)]
        if self.rng.random() < 0.7:
            return [self.rng.choice([("MULTI",), ("MULTI", "ATOMIC")]), *commands, ("EXEC",)]
        return [("EVAL", _SCRIPT, 0, *[word for each in commands for word in (len(each), *each)])]

    def write(self, client, waits_for_sync=False):
        """Pipelines a few entries. With `waits_for_sync`, only WAITAOF acknowledges them."""
        numbers = range(self.sent + 1, self.sent + 1 + self.rng.randint(1, 8))
        entries = [self._requests(n) for n in numbers]
        self.sent = numbers[-1]
        client.send_all(request for entry in entries for request in entry)
        for n, entry in zip(numbers, entries):
            reply = client.read_replies(entry)[-1]
            assert not isinstance(reply, ResponseError), reply
            if not waits_for_sync:
                self._acknowledge(n)
        if waits_for_sync and self.rng.random() < 0.5:
            assert client.waitaof(1, 0, 0) == [1, 0]
            self._acknowledge(self.sent)

    def _acknowledge(self, n):
        self.total_acknowledged += n - self.acknowledged
        self.acknowledged = n

    def connect(self, server):
        client = server.connect()
        client.select(self.db)
        return client

    def verify(self, server):
        """The entries up to some number are there whole, and those acknowledged are among them."""
        name = self.name
        with self.connect(server) as client:
            count = int(client.get(name) or 0)
            assert self.acknowledged <= count <= self.sent
            kept = range(max(count - WINDOW, 0) + 1, count + 1)
            *collections, stream, strings = client.pipeline([
                ("LRANGE", f"{name}:list", 0, -1), ("HKEYS", f"{name}:hash"),
                ("SMEMBERS", f"{name}:set"), ("ZRANGE", f"{name}:zset", 0, -1),
                ("XRANGE", f"{name}:stream", "-", "+"),
                ("MGET", *[f"{name}:{n}" for n in range(WINDOW)])])
        for found in [*collections, [fields[1] for _, fields in stream], filter(None, strings)]:
            assert sorted(map(int, found)) == list(kept)
        self.sent = count
        self.verifications += 1
