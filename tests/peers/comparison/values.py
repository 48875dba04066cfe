"""The words that descriptions draw from.

A value is a sequence to pick from (a list or a range), or a function of a random generator that
returns a word or a list of words. Numbers at and past each boundary belong here, not in
mangling, since only the family knows which of them would block or exhaust a server.
"""

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)

# Deadlines given as absolute times lie past this one, and those given as durations before it.
ABSOLUTE_FROM_S = 4 * 10**9


def draw(value, rng):
    return value(rng) if callable(value) else rng.choice(value)


def mostly(common, rare, rare_share=0.15):
    return lambda rng: draw(rare if rng.random() < rare_share else common, rng)


def either(*values):
    return lambda rng: draw(rng.choice(values), rng)


def numbered(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def random_bytes(*sizes):
    return lambda rng: rng.randbytes(rng.choice(sizes))


NOT_INTEGERS = [INT64_MAX + 1, INT64_MIN - 1, 2**64, "1.0", "+1", "01", "-0", "1e2", "0x1", " 1"]
INTEGER_EDGES = [
    sign * 2**bits + offset for bits in (7, 8, 15, 16, 31, 32, 53) for sign in (1, -1)
    for offset in (-1, 0)
] + [INT64_MAX, INT64_MAX - 1, INT64_MIN, INT64_MIN + 1] * 3

# Each is an error or already past, whether read as seconds or milliseconds.
_NO_DEADLINE = [0, -1, -1000, INT64_MIN, *NOT_INTEGERS]

COMMON = {
    # Besides these, `key` is mostly one of the family's own keys, and `own_key` always.
    "value": either(
        ["a", "b", "hello", ""],
        mostly(range(-3, 12), INTEGER_EDGES + NOT_INTEGERS, 0.4),
        mostly(["a", "b", "a b\r\nc", b"\0\xff"], random_bytes(7, 44, 45, 64, 65, 255, 256, 3000))),
    "integer": mostly(range(-10, 11), INTEGER_EDGES + NOT_INTEGERS, 0.25),
    "index": mostly(range(-8, 9), either(range(-700, 700), INTEGER_EDGES + NOT_INTEGERS), 0.25),
    "count": mostly(range(0, 6), [-1, -3, 100, 1000, *NOT_INTEGERS]),
    # Sums of these are exact in binary and in decimal, so Ondol's INCRBYFLOAT agrees with Redis's.
    "exact_float": mostly(
        lambda rng: rng.randrange(-80, 80) / 8,
        ["3", "1e2", "-2.5E1", ".5", "5.", "+1.5", "-0", "inf", "-inf", "nan", "1e99999", "1,5"]),
    "pattern": ["*", "*", "*1", "?*[0-2]", "*[^1]", "[a-h]*", "*:?", "\\**", "a", "*[", ""],
    "db": mostly([0, 0, 1], [15, 16, -1, 2**31, *NOT_INTEGERS]),
    # Durations are far off and far apart, so that no outcome depends on when a command runs.
    "seconds": mostly(range(10**5, 10**9), [INT64_MAX, INT64_MAX // 1000, *_NO_DEADLINE]),
    "milliseconds": mostly(range(10**8, 10**12), [INT64_MAX, *_NO_DEADLINE]),
    "unix_seconds": mostly(
        range(ABSOLUTE_FROM_S, ABSOLUTE_FROM_S + 4), [1, 10**9, INT64_MAX, *_NO_DEADLINE]),
    "unix_milliseconds": mostly(
        range(ABSOLUTE_FROM_S * 1000, ABSOLUTE_FROM_S * 1000 + 4000, 250),
        [1, 10**12, 2**62, *_NO_DEADLINE]),
}
