from peers.comparison.family import Command, Family
from peers.comparison.normalisers import ttl_s
from peers.comparison.values import ABSOLUTE_FROM_S, INT64_MAX, NOT_INTEGERS, mostly, numbered

DEADLINE = "EX seconds | PX milliseconds | EXAT unix_seconds | PXAT unix_milliseconds"
CONDITION = "IFEQ value | IFNE value | IFDEQ digest | IFDNE digest"


def trips_redis_set(words):
    """Redis 8.8 sends two replies for GET with a malformed digest, and refuses "NX IFEQ x" but
    not "IFEQ x NX"."""
    options = [word.upper() for word in words[3:]]
    for at, option in enumerate(options):
        rest = options[at + 1:]
        if option.startswith(b"IFD") and rest and len(rest[0]) != 16 and b"GET" in options:
            return True
        if option.startswith(b"IF") and (b"NX" in rest or b"XX" in rest):
            return True
    return False


def has_past_deadline(words):
    """Ondol's MSETEX deletes the keys at once, and Redis's stores them as expired."""
    return any(option.upper() in (b"EXAT", b"PXAT") and time.isdigit()
               and 0 < int(time) < ABSOLUTE_FROM_S * (1000 if option.upper() == b"PXAT" else 1)
               for option, time in zip(words, words[1:]))


FAMILY = Family(
    groups=["string"],
    type="string",
    sample="SET key value",
    contents=["GET key"],
    values={
        # Those of "hello" and "a", in both cases, and some of the wrong form.
        "digest": mostly(["9555e8555c62dcfd", "9555E8555C62DCFD", "e6c632b61e964e1f"],
                         ["0" * 16, "z" * 16, "9"]),
        "offset": mostly(range(12), [-1, 250, 300, 5000, 2**29 + 1, INT64_MAX, *NOT_INTEGERS]),
        # Decimal sums differ on purpose, so these keys only ever hold exact ones.
        "float_key": numbered("float:", 2),
        "text_key": numbered("text:", 3),
        "text": lambda rng: "".join(rng.choices("abc", k=rng.randrange(25))),
    },
    commands=[
        Command("SET key value", weight=3),
        Command(f"SET key value {{[NX | XX | {CONDITION}] [GET] [{DEADLINE} | KEEPTTL]}}",
                weight=6, unless=trips_redis_set),
        "SETNX key value",
        "SETEX key seconds value",
        "PSETEX key milliseconds value",
        "GETSET key value",
        "MSET (key value)...",
        "MSETNX (key value)...",
        Command(f"MSETEX #(key value)... {{[NX | XX] [{DEADLINE} | KEEPTTL]}}", weight=2,
                unless=has_past_deadline),
        Command("GET key", weight=3),
        "MGET key...",
        "GETDEL key",
        Command(f"GETEX key [{DEADLINE} | PERSIST]", weight=2),
        Command(f"DELEX key [{CONDITION}]", weight=2),
        "DIGEST key",
        "STRLEN key",
        "APPEND key value",
        "SETRANGE key offset value",
        "GETRANGE key index index",
        "SUBSTR key index index",
        "INCR key",
        "DECR key",
        "INCRBY key integer",
        "DECRBY key integer",
        Command("INCREX key {[BYINT integer] [SATURATE] [LBOUND integer] [UBOUND integer]"
                f" [{DEADLINE} | PERSIST] [ENX]}}", weight=4),
        "SET float_key (exact_float | 'pear' | '')",
        Command("INCRBYFLOAT float_key exact_float", weight=2),
        Command("INCREX float_key {(BYFLOAT exact_float) [SATURATE] [LBOUND exact_float]"
                f" [UBOUND exact_float] [{DEADLINE} | PERSIST] [ENX]}}", weight=3),
        "SET text_key text",
        Command("LCS text_key text_key {[LEN] [IDX] [MINMATCHLEN count] [WITHMATCHLEN]}", weight=2),
        Command("LCS key text_key [IDX]", weight=0.3),
        Command("TTL (key | float_key)", ttl_s, weight=3),
        "DEL (key | float_key | text_key)",
    ],
)
