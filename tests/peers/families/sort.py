from peers.comparison.family import Command, Family
from peers.comparison.values import INT64_MAX, INT64_MIN, mostly, numbered

NUMBERS = [*range(-2, 7), "1.0", "-0", "2.5", "1e1", "inf", "-inf"]
ORDER = "[ASC | DESC] [GET get]... [STORE result_key]"


def refill(rng, key):
    """Gives each number a weight of its own, since Redis leaves the order of equal texts open."""
    weights = rng.sample(range(1000), len(NUMBERS))
    return [["DEL", *numbered("sorted:", 3)]] + [
        command for number, weight in zip(NUMBERS, weights) for command in (
            ["SET", f"weight:{number}", weight], ["HSET", f"row:{number}", "f", weight])]


FAMILY = Family(
    values={
        "sorted_key": numbered("sorted:", 3),
        "result_key": ["result", "sorted:0"],
        "number": NUMBERS,
        "score": range(3),
        "word": ["pear", "", "a", "same-start-1", "same-start-2"],
        "by": ["weight:*", "row:*->f", "row:*->g", "row:*", "none:*", "weight:*->"],
        "get": ["#", "weight:*", "row:*->f", "row:*->", "weight:*->f", "constant", "**"],
        "bound": mostly(range(-2, 6), [100, INT64_MAX, INT64_MIN, "x"]),
    },
    setup=refill,
    commands=[
        Command("RPUSH sorted_key number...", weight=2, mangle=False),
        Command("SADD sorted_key number...", weight=2, mangle=False),
        Command("ZADD sorted_key (score number)...", weight=2, mangle=False),
        Command("RPUSH sorted_key word", weight=0.2, mangle=False),
        Command(f"SORT sorted_key {{[ALPHA] [LIMIT bound bound] {ORDER}}}", weight=4),
        Command(f"SORT sorted_key {{(BY by) [LIMIT bound bound] {ORDER}}}", weight=4),
        Command("SORT sorted_key BY 'nosort' STORE result_key [DESC] [LIMIT bound bound]",
                weight=2, mangle=False),
        Command("SORT_RO sorted_key {[ALPHA] [DESC] [GET get] [STORE result_key]}", weight=2),
        Command("DEL result_key; SADD $result_key number...; SORT $result_key ALPHA"
                " BY ('weight:*' | 'row:*->f') [DESC] [LIMIT 1 2]", mangle=False),
        Command("SORT key LIMIT 0 0 ALPHA", weight=0.5),
    ],
)
