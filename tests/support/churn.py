"""The load of the long run: every feature that holds memory, over data that is bounded but for its
cache entries, which only eviction bounds."""

import itertools

from support.resp import ResponseError, encode

_EXPECTED_ERRORS = ("BUSYGROUP", "EXECABORT")
_LIMITER = "local n = redis.call('INCR', KEYS[1]) redis.call('PEXPIRE', KEYS[1], ARGV[1]) return n"
_LASTING = "EX", 10**6


class Churn:
    """`scale` is how many collections there are of each kind. No short TTL passes `brief_ms`."""

    def __init__(self, server, rng, scale, brief_ms):
        self.server, self.rng, self.scale, self.brief_ms = server, rng, scale, brief_ms
        self.clients = [server.connect(protocol) for protocol in (2, 3, 2, 3)]
        self.clients[1].client("TRACKING", "ON")
        self.listener = server.connect()
        self.listener.subscribe("news")
        self.noise = rng.randbytes(1 << 16)
        self.serials, self.rounds, self.commands = itertools.count(), 0, 0

    def run_round(self):
        self.rounds += 1
        kinds = [self._cache, self._collections, self._atomic, self._large]
        batches = [list(kind()) for kind in self.rng.sample(kinds, len(kinds))]
        for client, batch in zip(self.clients, batches):
            client.send_all(batch)
        self._visit()
        for client, batch in zip(self.clients, batches):
            errors = [str(r) for r in client.read_replies(batch) if isinstance(r, ResponseError)]
            assert [error for error in errors if not error.startswith(_EXPECTED_ERRORS)] == []
            client.pushes.clear()
            self.commands += len(batch)
        while self.listener.has_input():
            self.listener.read_push()

    def _value(self, size):
        return self.noise[(start := self.rng.randrange(1 << 15)):start + self.rng.randint(0, size)]

    def _brief(self):
        return self.rng.randint(1, self.brief_ms)

    # The usual size drifts, which is what strands memory in an allocator.
    def _cache(self):
        size = [300, 20_000, 2000, 8000][self.rounds // self.scale % 4]
        for _ in range(30):
            n = next(self.serials)
            earlier = f"cache:{self.rng.randint(max(n - 100 * self.scale, 0), n)}"
            yield "SET", f"cache:{n}", self._value(size), *_LASTING
            yield "SET", f"brief:{n}", self._value(100), "PX", self._brief()
            yield self.rng.choice(["STRLEN", "STRLEN", "TOUCH", "DEL"]), earlier
        yield "GETLEASE", f"missing:{n}", self._brief()
        yield "CL.THROTTLE", f"throttle:{n}", 5, 100, 1

    def _collections(self):
        rng = self.rng
        for _ in range(4):
            n, word, old = rng.randrange(self.scale), rng.randrange(40), rng.randrange(40)
            yield "HSET", f"hash:{n}", word, self._value(200)
            yield "HPEXPIRE", f"hash:{n}", self._brief(), "FIELDS", 1, old
            yield "SADD", f"set:{n}", word, f"w{old}"
            yield "SPOP", f"set:{n}"
            yield "ZINCRBY", f"zset:{n}", rng.random(), word
            yield "ZREM", f"zset:{n}", old
            yield "RPUSH", f"list:{n}", self._value(100), word
            yield "BLMOVE", f"list:{n}", f"list:{n}", "LEFT", "RIGHT", 1
            yield "LTRIM", f"list:{n}", -20, -1
            yield "SETBIT", f"bitmap:{n}", word * 10_007, rng.randrange(2)
            yield "PFADD", f"sketch:{n}", word
            yield "GEOADD", f"places:{n}", rng.uniform(-90, 90), rng.uniform(-80, 80), word
            yield "BF.ADD", f"bloom:{n}", word
            yield "JSON.SET", f"json:{n}", "$", f'{{"a":[{word}],"b":"{"x" * old}"}}'
            yield "JSON.ARRAPPEND", f"json:{n}", "$.a", old
            yield "XGROUP", "CREATE", f"stream:{n}", "readers", 0, "MKSTREAM"
            yield "XADD", f"stream:{n}", "MAXLEN", 20, "*", "word", word
            yield "XREADGROUP", "GROUP", "readers", word % 3, "STREAMS", f"stream:{n}", ">"
            yield "EXPIRE", f"{rng.choice(['hash', 'set', 'zset', 'json'])}:{n}", 10**6
            yield "DEL", f"stream:{rng.randrange(10 * self.scale)}"

    def _atomic(self):
        for _ in range(5):
            n, serial = self.rng.randrange(self.scale), next(self.serials)
            yield "WATCH", f"counter:{n}"
            yield from [("MULTI",), ("INCR", f"counter:{n}"), ("PUBLISH", "news", n), ("EXEC",)]
            yield from [("MULTI", "ATOMIC"), ("HSET", f"hash:{n}", serial % 40, self._value(200)),
                        ("SADD", "large:0", f"m{n}"), ("LPOP", f"list:{n}"), ("DEL", f"zset:{n}"),
                        ("INCR", self.rng.choice([f"counter:{n}", "large:0"])), ("EXEC",)]
            yield "EVAL", _LIMITER, 1, f"limiter:{n}", self._brief()
        yield "EVAL", f"return {serial}", 0

    def _large(self):
        rng, span = self.rng, 100 * self.scale
        one, other = (f"large:{n}" for n in rng.sample(range(3), 2))
        yield "SADD", one, *[f"m{rng.randrange(span)}" for _ in range(150)]
        yield "ZADD", "ranking", *[rng.randrange(span) for _ in range(200)]
        if rng.random() < 0.05:
            yield rng.choice([
                ("SUNIONSTORE", "result", one, other), ("SINTERCARD", 2, one, other),
                ("ZUNIONSTORE", "result", 2, "ranking", one), ("COPY", one, "result", "REPLACE"),
                ("SORT", one, "ALPHA", "LIMIT", 0, 5), ("DUMP", "ranking"), ("KEYS", "large:*"),
                ("DEL", "result")])

    def _visit(self):
        """A client that leaves something behind it."""
        name = f"visitor:{next(self.serials)}"
        with self.server.connect() as visitor:
            visitor.send_raw(self.rng.choice([
                encode("BLPOP", name, 0), encode("SUBSCRIBE", name), encode("DUMP", "ranking"),
                encode("WATCH", name) + encode("MULTI") + encode("SET", name, 1),
                encode("GETLEASE", name, self._brief()) + encode("GETLEASE", name, 1, "BLOCK", 0),
                encode("SET", name, self._value(30_000))[:-3]]))
