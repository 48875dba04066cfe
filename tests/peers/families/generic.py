from peers.comparison.family import Command, Family
from peers.comparison.normalisers import (
    deadline_ms, deadline_s, only_type, scan_page, ttl_ms, ttl_s, unordered,
)
from peers.comparison.values import NOT_INTEGERS, mostly
from support.payload import seal, string

# A string, a list, a set and a hash.
PAYLOADS = [seal(b"\0" + string(b"hello")), *(
    seal(bytes([kind, count]) + string(b"a") + string(b"7"))
    for kind, count in [(1, 2), (2, 2), (4, 1)])]

FAMILY = Family(
    groups=["generic"],
    values={
        "type": ["string", "STRING", "hash", "list", "set", "zset", "stream", "nothing"],
        # Redis lets the deadline of a far greater one overflow.
        "ttl": mostly([0, 10**9], [-1, *NOT_INTEGERS]),
        "payload": mostly(PAYLOADS, ["", PAYLOADS[0][:-1], seal(b"\0\1a", version=99)]),
        "round_trip": ["local payload = redis.call('DUMP', KEYS[1])"
                       " return payload and redis.call('RESTORE', KEYS[2], 0, payload, 'REPLACE')"],
    },
    commands=[
        Command("SET own_key value [EX seconds]", weight=6),
        "GET key",
        "WAIT (0 | -1 | X) (0 | 5 | -1 | X)",
        "WAITAOF (0 | 2 | X) (0 | -1 | X) (0 | -1 | X)",
        "DEL key...",
        "UNLINK key...",
        "EXISTS key...",
        "TOUCH key...",
        "TYPE key",
        Command("RENAME key key", weight=2),
        "RENAMENX key key",
        Command("COPY key key {[DB db] [REPLACE]}", weight=3),
        "MOVE key db",
        Command("EXPIRE key seconds [NX | XX | GT | LT] [XX]", weight=2),
        "PEXPIRE key milliseconds [NX | XX | GT | LT]",
        Command("EXPIREAT key unix_seconds [NX | XX | GT | LT]", weight=2),
        Command("PEXPIREAT key unix_milliseconds [NX | XX | GT | LT]", weight=2),
        "PERSIST key",
        Command("TTL key", ttl_s),
        Command("PTTL key", ttl_ms),
        Command("EXPIRETIME key", deadline_s),
        Command("PEXPIRETIME key", deadline_ms),
        Command("KEYS pattern", unordered),
        Command("SCAN 0 {(COUNT 100000) [MATCH pattern] [TYPE type]}", scan_page()),
        Command("SCAN 0 COUNT count", scan_page(), weight=0.3),
        Command("RANDOMKEY", only_type),
        Command("OBJECT (ENCODING | REFCOUNT) key", only_type),
        Command("OBJECT (IDLETIME | FREQ) key", only_type),
        Command("OBJECT HELP", only_type, weight=0.1),
        Command("DUMP key", only_type),
        Command("EVAL round_trip 2 key key", modes=["plain", "multi"], mangle=False),
        Command("(RESTORE | RESTORE-ASKING) key ttl payload"
                " {[REPLACE] [IDLETIME count | FREQ count]}", weight=2),
        Command("RESTORE key unix_milliseconds payload ABSTTL [REPLACE]", mangle=False),
        # Without a key to move, neither server connects.
        Command("MIGRATE '127.0.0.1' 0 'absent' (0 | X) (10 | X) {[COPY] [REPLACE] [X]}",
                weight=0.3, mangle=False),
        Command("SELECT db", weight=0.5),
        Command("SWAPDB db db", weight=0.3),
        Command("FLUSHDB [SYNC | ASYNC]", weight=0.1),
        Command("FLUSHALL [SYNC | ASYNC]", weight=0.05),
    ],
)
