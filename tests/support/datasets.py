"""Data of every type in every shape, and a way to read all of any server's data.

tests/fixtures holds what these commands made, so they never change. New data gets its own list.
"""

from support.resp import ResponseError

FAR_MS = 7_000_000_000_000  # In the year 2191, so that saved files keep their keys.


def _strings():
    yield "MSET", "", "no name", b"\x00\xff\r\n", b"\r\n\x00", "empty", "", "k" * 400, "long name"
    for number in [0, -1, 127, -129, 40000, -2**31, 2**31, 2**63 - 1, "007", "1.5"]:
        yield "SET", f"number:{number}", number
    yield "SET", "repetitive", "abc" * 20000
    yield "SET", "varied", bytes(n * n * 7 % 251 for n in range(300))
    yield "SET", "expiring", "soon", "PXAT", FAR_MS
    yield "SETBIT", "sparse", 300_000, 1
    yield "PFADD", "visitors", *range(50)


def _collections(size):
    words = [f"w{n}" if n % 3 else n * 1001 for n in range(size)]
    yield "RPUSH", f"list:{size}", *words, "x" * 100
    yield "SADD", f"set:{size}", *words, "w"
    yield "SADD", f"integers:{size}", *range(-3, 70 * size, 70)
    yield "HSET", f"hash:{size}", *[part for word in words for part in (word, f"{word}!")]
    yield "ZADD", f"zset:{size}", "-inf", "least", *[
        part for n, word in enumerate(words) for part in (n % 7 / 4, word)]
    yield "PEXPIREAT", f"zset:{size}", FAR_MS + size


def _streams():
    for n in range(1, 130):
        yield "XADD", "stream", f"{n}-{n % 3}", "n", n, *(["extra", "x"] if n % 50 == 0 else [])
    yield "XDEL", "stream", "100-1"
    yield "XGROUP", "CREATE", "stream", "workers", 0
    yield "XREADGROUP", "GROUP", "workers", "ann", "COUNT", 3, "STREAMS", "stream", ">"
    yield "XGROUP", "CREATECONSUMER", "stream", "workers", "bob"
    yield "XGROUP", "CREATE", "empty stream", "nobody", "$", "MKSTREAM"


FIELD_DEADLINES = [
    ("HPEXPIREAT", "hash:5", FAR_MS, "FIELDS", 1, "w1"),
    ("HPEXPIREAT", "hash:600", FAR_MS + 1, "FIELDS", 2, "w1", "w2"),
]

# What the peers have only as modules.
MODULE_TYPES = [
    ("BF.RESERVE", "bloom", 0.01, 20),
    ("BF.MADD", "bloom", *range(50)),
    ("JSON.SET", "json", "$", '{"a":[1,2.5,null,true],"b":{"c":"é"}}'),
]


def fill(client, *extras):
    """Stores the types that every peer has, and then runs the lists of commands in `extras`."""
    commands = [*_strings(), *_collections(5), *_collections(600), *_streams(),
                ("GEOADD", "places", 13.36, 38.11, "Palermo"),
                ("SELECT", 9), ("SET", "elsewhere", 9), ("SELECT", 0)]
    commands += [command for extra in extras for command in extra]
    assert not [reply for reply in client.pipeline(commands) if isinstance(reply, ResponseError)]


def _hash(client, key):
    fields = client.hgetall(key)
    [deadlines] = client.pipeline([("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)])
    if isinstance(deadlines, ResponseError) and "unknown command" in str(deadlines):
        deadlines = [-1] * len(fields)  # Redis 7.0 has none.
    deadlines = [min(each, 2**48 - 1) for each in deadlines]  # Only Valkey holds later ones.
    return dict(zip(fields, zip(fields.values(), deadlines)))


def _stream(client, key):
    info = client.xinfo("STREAM", key)
    groups = [(group[b"name"], group[b"last-delivered-id"], group[b"entries-read"],
               [each[b"name"] for each in client.xinfo("CONSUMERS", key, group[b"name"])],
               [(id, owner, count) for id, owner, _, count in
                client.xpending(key, group[b"name"], "-", "+", 10**6)])
              for group in client.xinfo("GROUPS", key)]
    state = info[b"last-generated-id"], info[b"max-deleted-entry-id"], info[b"entries-added"]
    return client.xrange(key, "-", "+"), state, groups


_READERS = {
    "string": lambda client, key: client.get(key),
    "list": lambda client, key: client.lrange(key, 0, -1),
    "set": lambda client, key: sorted(client.smembers(key)),
    "zset": lambda client, key: client.zrange(key, 0, -1, "WITHSCORES"),
    "hash": _hash,
    "stream": _stream,
    "MBbloom--": lambda client, key: (client.call("BF.DEBUG", key),
                                      client.call("BF.MEXISTS", key, *range(500))),
    "ReJSON-RL": lambda client, key: client.call("JSON.GET", key),
}


def contents(server):
    """{(database, key): (type, deadline, value)}, alike for Ondol and the peers."""
    found = {}
    with server.connect(3) as client:
        for name in client.info_fields("keyspace"):
            db = int(name.removeprefix("db"))
            client.select(db)
            for key in client.keys("*"):
                type, deadline = client.pipeline([["TYPE", key], ["PEXPIRETIME", key]])
                found[db, key] = type, deadline, _READERS[type](client, key)
    return found
