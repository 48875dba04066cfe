from peers.comparison.family import Command, Family
from peers.comparison.normalisers import ttl_s


def elements(rng):
    """Enough, at times, to make a sketch dense at once or in a few steps."""
    return [rng.randrange(20_000) for _ in range(rng.choice([1, 3, 30, 300, 2000]))]


FAMILY = Family(
    groups=["hyperloglog"],
    later=["pfdebug", "pfselftest"],
    values={"elements": elements},
    commands=[
        Command("PFADD key [value...]", weight=4),
        Command("PFADD key elements", weight=3),
        Command("PFCOUNT key", weight=3),
        Command("PFCOUNT key...", weight=2),
        Command("PFMERGE key [key...]", weight=2),
        Command("GET key", weight=2),
        Command("SET key value", weight=0.2),
        Command("EXPIRE key 100000", weight=0.3),
        Command("TTL key", ttl_s, weight=0.3),
        Command("DEL key", weight=2),
    ],
)
