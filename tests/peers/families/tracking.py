from peers.comparison.family import Command, Family
from peers.comparison.normalisers import unordered
from support import as_pairs

# Redis remembers what a client read before it stopped tracking, so everything is invalidated then.
STOP = "CLIENT TRACKING OFF; FLUSHALL"


def tracking_info(reply):
    return [(name, unordered(value)) for name, value in as_pairs(reply)]


FAMILY = Family(
    values={"prefix": ["x", "xy", "y", "z:"]},  # No key has one, since BCAST has no set timing.
    expire=[],  # Nor has the invalidation of an expired key.
    commands=[
        Command("CLIENT TRACKING ON {[OPTIN] [OPTOUT] [NOLOOP]}", weight=2),
        Command(f"{STOP}; CLIENT TRACKING ON REDIRECT (999999999 | X)", weight=0.1, mangle=False),
        Command(STOP, weight=0.3, mangle=False),
        Command(f"{STOP}; CLIENT TRACKING ON {{[BCAST] (PREFIX prefix) [PREFIX prefix] [OPTIN]}};"
                " CLIENT TRACKING OFF", weight=0.2, mangle=False),
        Command("CLIENT CACHING (YES | NO); GET key", weight=2),
        "CLIENT GETREDIR",
        Command("CLIENT TRACKINGINFO", tracking_info),
        Command("(GET key | MGET key... | EXISTS key... | STRLEN key | HGET key 'a')", weight=6),
        Command("(SET key value [NX] | DEL key | INCR key | RENAME key key | HSET key 'a' 1"
                " | EXPIRE key seconds | MSET (key value)...)", weight=6),
        Command("FLUSHDB", weight=0.1),
    ],
)
