from peers.comparison.family import Command, Family
from peers.comparison.normalisers import ttl_s
from peers.comparison.values import INT64_MAX, NOT_INTEGERS, either, mostly

# Ondol compresses a string from 161 bytes on, and expands it again as it fills with ones.
NEAR, MIDDLE, FAR = range(40), range(1200, 3000), range(100_000)
FIELD = ("GET encoding field_offset | SET encoding field_offset field_value"
         " | INCRBY encoding field_offset integer | OVERFLOW (WRAP | SAT | FAIL)")


def saturates_a_huge_negative(words):
    """Redis's range check overflows on these, and saturates a narrow field at its maximum."""
    huge = any(word.startswith(b"-") and len(word) > 19 for word in words)
    return huge and b"sat" in map(bytes.lower, words)


FAMILY = Family(
    groups=["bitmap"],
    # Redis does not notify of a BITFIELD that only lengthens its string.
    ignored_events=[b"setbit"],
    values={
        "offset": mostly(either(NEAR, MIDDLE, FAR), [-1, 2**32, INT64_MAX, "#1", *NOT_INTEGERS]),
        "bit": mostly([0, 1, 1], [2, -1, "01"], 0.05),
        "position": mostly(either(range(-9, 9), range(-400, 400), range(-100_000, 100_000)),
                           [INT64_MAX, -INT64_MAX, *NOT_INTEGERS], 0.05),
        "encoding": mostly(lambda rng: rng.choice("iu") + str(rng.choice([1, 3, 8, 13, 32, 63])),
                           ["i64"] * 9 + ["u64", "i65", "i0", "U8", "u", "8", "i08"]),
        "field_offset": mostly(either(NEAR, NEAR, MIDDLE, FAR, ["#0", "#1", "#30"]),
                               [-1, "#-1", "#", 2**32, "#4294967296", "1.0"], 0.03),
        "field_value": mostly(range(-300, 300), [INT64_MAX, -INT64_MAX, 2**31, -(2**31), "x"]),
        "ones": lambda rng: b"\xff" * rng.choice([1, 7, 200, 1500]),
    },
    commands=[
        Command("SETBIT key offset bit", weight=8),
        Command("GETBIT key offset", weight=2),
        Command("BITCOUNT key [position position [BYTE | BIT]]", weight=4),
        Command("BITPOS key bit [position [position [BYTE | BIT]]]", weight=4),
        Command("BITOP (AND | OR | XOR | DIFF | DIFF1 | ANDOR | ONE) key key...", weight=3),
        Command("BITOP NOT key key", weight=0.3),
        Command(f"BITFIELD key ({FIELD})...", weight=6, unless=saturates_a_huge_negative),
        "BITFIELD_RO key (GET encoding field_offset)...",
        # A compressed bitmap is a string to all of these.
        Command("SET key (value | ones)", weight=0.7),
        *(Command(description, weight=0.3) for description in [
            "GET key", "MGET key...", "STRLEN key", "GETRANGE key position position", "TYPE key",
            "APPEND key value", "SETRANGE key count value", "INCR key",
            "DIGEST key", "GETDEL key", "GETEX key PERSIST", "SET key 1 [IFNE value] GET",
            "COPY key key REPLACE", "RENAME key key", "EXPIRE key 100000", "PFCOUNT key"]),
        Command("TTL key", ttl_s),
        Command("DEL key", weight=2),
    ],
)
