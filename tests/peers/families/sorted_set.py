import struct

from peers.comparison.family import Command, Family, resize
from peers.comparison.normalisers import scan_page, shape, unordered, unordered_pairs
from peers.comparison.values import (
    INT64_MAX, INT64_MIN, INTEGER_EDGES, NOT_INTEGERS, draw, either, mostly, numbered)

# Around each size at which either server changes its form.
SIZES = [0, 3, 63, 128, 129, 255, 513, 700]


def any_double(rng):
    return repr(struct.unpack("d", rng.randbytes(8))[0])


def decimal(rng):
    return f"{rng.randrange(1, 10 ** rng.randint(1, 19))}e{rng.randint(-25, 8)}"


# There is no minus zero here, nor a weight that would store one: Redis keeps its sign only in a
# large set, and Ondol never.
SCORE = mostly(
    either(range(-3, 10), range(300), lambda rng: repr(rng.uniform(-5, 300))),
    either(any_double, decimal, INTEGER_EDGES,
           ["inf", "-inf", "+inf", "Infinity", "nan", "1e999", "1e-999", ".5", "5.", "0x10", " 1"]),
    0.25)
MEMBER = mostly(
    either(["a", "b", "c"], numbered("m", 8), numbered("m", 700)),
    ["", "1", "2", "-7", "01", b"\xff\0", "x" * 65, "y" * 230, "y" * 231, "z" * 3000])
LIMIT = "[LIMIT index index]"
AGGREGATE = "[AGGREGATE (SUM | MIN | MAX | COUNT)]"


def score_bound(rng):
    number = draw(mostly(SCORE, ["-inf", "+inf", "inf", ""], 0.3), rng)
    return f"({number}" if rng.random() < 0.3 else number


def name_bound(rng):
    return rng.choice(["-", "+", "m1", "+x", *(f"{mark}m{rng.randrange(70)}" for mark in "[[[(((")])


def add(rng, key, numbers):
    return ["ZADD", key, *(word for n in numbers for word in (rng.randrange(300), f"m{n}"))]


def remove(rng, key, numbers):
    return ["ZREM", key, *(f"m{n}" for n in numbers)]


def setup(rng, key):
    def add_equal(rng, key, numbers):
        return ["ZADD", key, *(word for n in numbers for word in (0, f"m{n}"))]

    return (resize(SIZES, add, remove)(rng, key)
            + resize(SIZES, add_equal, remove)(rng, rng.choice(numbered("lex:", 2))))


def combining(name):
    return [
        f"{name} #key... {{{AGGREGATE} [WITHSCORES]}}",
        f"{name} 2 key key {{(WEIGHTS weight weight) {AGGREGATE} [WITHSCORES]}}",
        f"{name} 3 key key key WEIGHTS weight weight weight {AGGREGATE} WITHSCORES",
        f"{name}STORE key #key... {AGGREGATE}",
        f"{name}STORE key 2 key key {{(WEIGHTS positive positive) {AGGREGATE}}}",
    ]


FAMILY = Family(
    groups=["sorted-set"],
    type="zset",
    sample="ZADD key 1 'a' 2.5 'b' 3 'm1'",
    contents=["ZRANGE key 0 -1 WITHSCORES"],
    setup=setup,
    values={
        "score": SCORE,
        "member": MEMBER,
        "score_bound": score_bound,
        "name_bound": name_bound,
        # Ranges of names are defined only where all scores are equal.
        "lex_key": numbered("lex:", 2),
        "weight": mostly([1, 2, -1, 0, "0.1", "-2.5"], ["inf", "-inf", "nan", "1e308"]),
        "positive": mostly([1, 2, "1.1", "2.5"], ["inf", "1e308"]),
        "picks": mostly(range(-5, 6), [-300, 300, INT64_MAX, INT64_MIN, *NOT_INTEGERS]),
        "timeout": mostly([0, 1, "0.5"], [-1, "1e99"]),
    },
    commands=[
        Command("ZADD key (score member)...", weight=4),
        Command("ZADD key {[NX | XX] [GT | LT] [CH]} (score member)...", weight=3),
        Command("ZADD key {[NX | XX] [GT | LT] [CH] INCR} score member", weight=2),
        Command("ZINCRBY key score member", weight=2),
        "ZREM key member...",
        "ZCARD key",
        "ZSCORE key member",
        "ZMSCORE key member...",
        "ZRANK key member [WITHSCORE]",
        "ZREVRANK key member [WITHSCORE]",
        Command("ZRANDMEMBER key [picks [WITHSCORES]]", shape),
        Command("ZRANDMEMBER key 1000", unordered, mangle=False, weight=0.3),
        Command("ZSCAN key 0 [MATCH pattern] [COUNT count]", scan_page(len)),
        Command("ZSCAN lex_key 0 [MATCH pattern] COUNT 1000", scan_page(unordered_pairs)),

        "ZRANGE key index index {[REV] [WITHSCORES]}",
        Command(f"ZRANGE key score_bound score_bound {{BYSCORE [REV] {LIMIT} [WITHSCORES]}}",
                weight=3),
        Command(f"ZRANGE key index index {LIMIT}", weight=0.3),
        "ZREVRANGE key index index [WITHSCORES]",
        f"ZRANGEBYSCORE key score_bound score_bound {{{LIMIT} [WITHSCORES]}}",
        f"ZREVRANGEBYSCORE key score_bound score_bound {{{LIMIT} [WITHSCORES]}}",
        "ZRANGESTORE key key index index [REV]",
        f"ZRANGESTORE key key score_bound score_bound {{BYSCORE [REV] {LIMIT}}}",
        "ZCOUNT key score_bound score_bound",
        "ZREMRANGEBYRANK key index index",
        Command("ZREMRANGEBYSCORE key score_bound score_bound", weight=0.5),

        f"ZRANGE lex_key name_bound name_bound {{BYLEX [REV] {LIMIT} [WITHSCORES]}}",
        f"ZRANGEBYLEX lex_key name_bound name_bound {LIMIT}",
        f"ZREVRANGEBYLEX lex_key name_bound name_bound {LIMIT}",
        Command(f"ZRANGESTORE key lex_key name_bound name_bound {{BYLEX [REV] {LIMIT}}}",
                mangle=False),
        "ZLEXCOUNT lex_key name_bound name_bound",
        Command("ZREMRANGEBYLEX lex_key name_bound name_bound", weight=0.5),

        "ZPOPMIN key [count]",
        "ZPOPMAX key [count]",
        "ZMPOP #key... (MIN | MAX) [COUNT count]",
        Command("BZPOPMIN key... timeout", modes=["multi", "lua"]),
        Command("BZPOPMAX key... timeout", modes=["multi", "lua"]),
        Command("BZMPOP timeout #key... (MIN | MAX) [COUNT count]", modes=["multi", "lua"]),
        # Where they could block, they are given something to pop.
        Command("ZADD key 1 member; ((BZPOPMIN | BZPOPMAX) $key [key] timeout"
                " | BZMPOP timeout 1 $key (MIN | MAX) [COUNT count])",
                weight=2, modes=["plain"], mangle=False),

        *combining("ZUNION"),
        *combining("ZINTER"),
        "ZDIFF #key... [WITHSCORES]",
        "ZDIFFSTORE key #key...",
        "ZINTERCARD #key... [LIMIT count]",
    ],
)
