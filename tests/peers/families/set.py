from peers.comparison.family import Command, Family, resize
from peers.comparison.normalisers import scan_page, shape, unordered
from peers.comparison.values import (
    INT64_MIN, INTEGER_EDGES, NOT_INTEGERS, either, mostly, numbered,
)


def add(rng, key, numbers):
    """Integers alone, strings alone, or integers and then strings."""
    integers = list(numbers)
    strings = [f"m{number}" for number in numbers]
    return ["SADD", key, *rng.choice([integers, integers, strings, integers + strings[:3]])]


def remove(rng, key, numbers):
    return ["SREM", key, *numbers, *(f"m{number}" for number in range(rng.choice([3, 1500])))]


FAMILY = Family(
    groups=["set"],
    type="set",
    sample="SADD key (1 | 'a')",
    contents=[Command("SMEMBERS key", unordered)],
    values={
        "member": mostly(
            mostly(range(-2, 8), either(range(1500), INTEGER_EDGES), 0.3),
            either(["a", "b", "", "x" * 70, "y" * 300], numbered("m", 200), NOT_INTEGERS), 0.25),
        "picks": mostly(range(-5, 6), [-600, 100, 600, INT64_MIN, *NOT_INTEGERS]),
        # These stay small enough for Redis to show an order.
        "small_key": numbered("small-set:", 3),
        "small": mostly(range(-3, 9), ["a", "b", 2**40], 0.1),
    },
    setup=resize([0, 3, 3, 127, 128, 129, 512, 513, 1500], add, remove),
    commands=[
        Command("SADD key member...", weight=5),
        Command("SREM key member...", weight=3),
        Command("SMOVE key key member", weight=2),
        "SISMEMBER key member",
        "SMISMEMBER key member...",
        "SCARD key",
        Command("SMEMBERS key", unordered),
        Command("SRANDMEMBER key [picks]", shape, weight=2),
        Command("SPOP key [count]; DEL $key", shape, weight=0.5, mangle=False),
        Command("SSCAN key 0 {(COUNT 100000) [MATCH pattern]}", scan_page()),
        Command("SSCAN key 0 COUNT count", scan_page(), weight=0.3),
        Command("SINTER key...", unordered, weight=2),
        Command("SUNION key...", unordered, weight=2),
        Command("SDIFF key...", unordered, weight=2),
        Command("SINTERCARD #key... [LIMIT count]", weight=2),
        "SINTERSTORE key key...",
        "SUNIONSTORE key key...",
        "SDIFFSTORE key key...",
        Command("SADD small_key small...", weight=2, mangle=False),
        Command("SREM small_key small...", weight=2, mangle=False),
        Command("SMEMBERS small_key", weight=2, mangle=False),
        Command("SSCAN small_key 0 COUNT 1", mangle=False),
    ],
)
