from peers.comparison.family import Command, Family
from peers.comparison.values import COMMON, INT64_MAX, INT64_MIN, NOT_INTEGERS, either, mostly

END = "(LEFT | RIGHT)"


def regrow(rng, key):
    """Cuts a list down, then grows it to no, one or several chunks."""
    size = rng.choice([0, 0, 3, 130, 1500])
    items = [rng.choice(["a", "b", n, f"item:{n}", "x" * (n % 300)]) for n in range(size)]
    commands = [["LTRIM", key, 0, rng.choice([0, 2, 400])]]
    return commands + ([[rng.choice(["LPUSH", "RPUSH"]), key, *items]] if items else [])


def index_overflows(words):
    """Redis's LSET cuts its index to 32 bits, and may so replace an element that it should not."""
    return any(word.lstrip(b"-").isdigit() and len(word) > 9 for word in words[2:3])


FAMILY = Family(
    groups=["list"],
    type="list",
    sample="RPUSH key item...",
    contents=["LRANGE key 0 -1"],
    values={
        "item": mostly(either(["a", "b", 1], COMMON["value"]), ["y" * 244, "y" * 9000], 0.05),
        "many": mostly(COMMON["count"], [400, INT64_MAX]),
        "rank": mostly(range(-3, 4), [100, -100, INT64_MAX, INT64_MIN, *NOT_INTEGERS]),
        "timeout": mostly([0, 1, 0.001, "1e3"], [-1, -0.0001, "inf", "nan", "1e18", "soon", ""]),
    },
    setup=regrow,
    commands=[
        Command("LPUSH key item...", weight=3),
        Command("RPUSH key item...", weight=3),
        "LPUSHX key item...",
        "RPUSHX key item...",
        "LPOP key [many]",
        "RPOP key [many]",
        f"LMPOP #key... {END} [COUNT many]",
        f"LMOVE key key {END} {END}",
        "RPOPLPUSH key key",
        *(Command(description, modes=["multi", "lua"]) for description in [
            "BLPOP key... timeout", "BRPOP key... timeout", "BRPOPLPUSH key key timeout",
            f"BLMPOP timeout #key... {END} [COUNT many]", f"BLMOVE key key {END} {END} timeout"]),
        # Where they could block, they are given something to pop.
        Command("RPUSH key item; ((BLPOP | BRPOP) $key [key] timeout | BRPOPLPUSH $key key timeout"
                f" | BLMPOP timeout 1 $key {END} [COUNT many]"
                f" | BLMOVE $key key {END} {END} timeout)",
                weight=4, modes=["plain"], mangle=False),
        "LLEN key",
        Command("LINDEX key index", weight=2),
        Command("LSET key index item", weight=2, unless=index_overflows),
        Command("LRANGE key index index", weight=2),
        Command("LTRIM key index index", weight=0.5),
        Command("LINSERT key (BEFORE | AFTER) item item", weight=2),
        Command("LREM key rank item", weight=2),
        Command("LPOS key item {[RANK rank] [COUNT many] [MAXLEN many]}", weight=3),
    ],
)
