from peers.comparison.family import Command, Family, resize
from peers.comparison.normalisers import (
    deadline_ms, deadline_s, scan_page, shape, ttl_ms, ttl_s, unordered, unordered_pairs,
)
from peers.comparison.values import INT64_MIN, NOT_INTEGERS, mostly, numbered

CONDITION = "[NX | XX | GT | LT]"
DEADLINE = "EX seconds | PX milliseconds | EXAT unix_seconds | PXAT unix_milliseconds"
NAMES = ["a", "b", "c", "7", "", "x" * 70, "y" * 300]

FAMILY = Family(
    groups=["hash"],
    type="hash",
    sample="HSET key 'a' value",
    contents=[
        Command("HGETALL key", unordered_pairs),
        Command("HPEXPIRETIME key FIELDS 5 'a' 'b' 'c' 7 'f1'", deadline_ms),
    ],
    values={
        "field": mostly(NAMES, numbered("f", 600), 0.25),
        "picks": mostly(range(-5, 6), [-600, 100, 600, INT64_MIN, *NOT_INTEGERS]),
        # Redis shows the order of insertion while a hash is small and has no deadlines.
        "small_key": numbered("small-hash:", 2),
        "small": numbered("", 12) + numbered("f", 12),
        # Decimal sums differ on purpose, so these keys only ever hold exact ones.
        "float_key": numbered("float-hash:", 2),
    },
    # Redis's writes may still find an expired field, so each is read first.
    expire=["HSET own_key 'kept' 1; HPEXPIRE $own_key 1 FIELDS 1 field; DEBUG SLEEP 0.002;"
            " HGET $own_key $field", "PEXPIRE key 1"],
    setup=resize(
        [0, 3, 3, 40, 512, 513, 600],
        add=lambda rng, key, numbers: ["HSET", key, *(w for n in numbers for w in (f"f{n}", n))],
        remove=lambda rng, key, numbers: ["HDEL", key, *(f"f{n}" for n in numbers)]),
    commands=[
        Command("HSET key (field value)...", weight=6),
        "HMSET key (field value)...",
        "HSETNX key field value",
        Command("HGET key field", weight=2),
        "HMGET key field...",
        "HEXISTS key field",
        "HSTRLEN key field",
        "HLEN key",
        Command("HDEL key field...", weight=2),
        Command("HINCRBY key field integer", weight=2),
        "HSET float_key ('a' | 'b') (exact_float | 'pear')",
        "HINCRBYFLOAT float_key ('a' | 'b' | 'c') exact_float",
        Command("HGETALL key", unordered_pairs),
        Command("HKEYS key", unordered),
        Command("HVALS key", unordered),
        Command("HRANDFIELD key [picks [WITHVALUES]]", shape, weight=2),
        Command("HSCAN key 0 {(COUNT 100000) [MATCH pattern] [NOVALUES]}", scan_page()),
        Command("HSCAN key 0 COUNT count", scan_page(), weight=0.3),
        Command("HSET small_key (small small)...", mangle=False),
        Command("HDEL small_key small...", mangle=False),
        Command("HGETALL small_key", mangle=False),
        Command("HVALS small_key", mangle=False),
        Command("HSCAN small_key 0 COUNT 1", mangle=False),
        f"HEXPIRE key seconds {{{CONDITION} (FIELDS #field...)}}",
        f"HPEXPIRE key milliseconds {{{CONDITION} (FIELDS #field...)}}",
        f"HEXPIREAT key unix_seconds {CONDITION} {CONDITION} FIELDS #field...",
        f"HPEXPIREAT key unix_milliseconds {CONDITION} FIELDS #field...",
        Command("HTTL key FIELDS #field...", ttl_s),
        Command("HPTTL key FIELDS #field...", ttl_ms),
        Command("HEXPIRETIME key FIELDS #field...", deadline_s),
        Command("HPEXPIRETIME key FIELDS #field...", deadline_ms),
        "HPERSIST key FIELDS #field...",
        "HGETDEL key FIELDS #field...",
        Command(f"HGETEX key {{[{DEADLINE} | PERSIST] (FIELDS #field...)}}", weight=2),
        Command(f"HSETEX key {{[FNX | FXX] [{DEADLINE} | KEEPTTL] (FIELDS #(field value)...)}}",
                weight=4),
    ],
)
