from peers.comparison.family import Command, Family
from peers.comparison.normalisers import NULL_ARRAY, only_type, shape
from peers.comparison.values import NOT_INTEGERS, either, mostly
from support import as_pairs

_LAST = 2**64 - 1
_CLOCK_FIELDS = {b"idle", b"inactive", b"seen-time", b"active-time"}


def _time(number):
    """Keeps -1 (never) and 0 (released) apart from real times, which are far above them."""
    return number if number < 0 else "a time"


def _info(reply):
    """XINFO's nested maps, without times and the shape of Redis's radix tree."""
    def field(name, value):
        if name in _CLOCK_FIELDS:
            return _time(value)
        if name in (b"groups", b"consumers") and isinstance(value, list):
            return _infos(value)
        if name == b"pending" and isinstance(value, list):
            return [[*rest, time > 0, count] for *rest, time, count in value]
        return None if name.startswith(b"radix-tree") else value

    return [(name, field(name, value)) for name, value in as_pairs(reply)]


def _infos(reply):
    return [_info(item) for item in reply]


def _pending_list(reply):
    return [[*row[:2], _time(row[2]), row[3]] if isinstance(row, list) and len(row) == 4
            and isinstance(row[2], int) else row for row in reply]


def _claimed(reply):
    def entry(id, fields, idle=None, count=None):
        return id, None if fields is NULL_ARRAY else fields, idle is None, count

    return [(key, [entry(*item) for item in entries]) for key, entries in as_pairs(reply)]


def _setup(rng, key):
    """A stream of up to three runs, with groups that have read some of it."""
    size = rng.choice([0, 3, 12, 25, 25, 230])
    commands = [["DEL", key]] + [["XADD", key, n + 1, "n", n] for n in range(size)]
    for group in rng.sample(["g", "h"], rng.randint(1, 2)):
        commands.append(["XGROUP", "CREATE", key, group, 0, "MKSTREAM"])
        for consumer in ("ann", "bob"):
            count = rng.choice([1, 4, 9, 110])
            noack = ["NOACK"] * (rng.random() < 0.3)
            commands.append(["XREADGROUP", "GROUP", group, consumer, "COUNT", count, *noack,
                             "STREAMS", key, ">"])
    return commands


def _repeats_a_key(words):
    """In RESP3 the reply would be a map with that key twice, which no client can hold."""
    lowered = [word.lower() for word in words]
    rest = words[lowered.index(b"streams") + 1:] if b"streams" in lowered else []
    keys = rest[:len(rest) // 2]
    return len(keys) != len(set(keys))


def _unfit_for_a_group(words):
    """Redis takes the highest ID for ">"."""
    return _repeats_a_key(words) or b"%d-%d" % (_LAST, _LAST) in words


_ODD_IDS = [
    "0", "0-0", "0-1", "007", "+5", "5-", "-5", "1-2-3", "x", "", "-", "+", "$", "(3", _LAST,
    f"{_LAST}-{_LAST}", f"5-{_LAST}", f"{_LAST + 1}-0",
]
_ID = mostly(either(range(1, 14), range(1, 27), ["100", "101-0", "200", "300-0", "300-1"]),
             _ODD_IDS, 0.04)
_TRIM = "(MAXLEN [= | ~] length | MINID [= | ~] id)"
_APPROXIMATE_TRIM = "(MAXLEN ~ length | MINID ~ id) LIMIT limit"
_POLICY = "[KEEPREF | DELREF | ACKED]"

FAMILY = Family(
    groups=["stream"],
    type="stream",
    sample="XADD key 1-1 field text",
    contents=[Command("XINFO STREAM key FULL COUNT 0", _info)],
    setup=_setup,
    values={
        "id": _ID,
        "new_id": mostly(["300-*"], either(_ID, ["0-*", "5-*", "1-1-*", "-*", "301-5"]), 0.2),
        "bound": either(_ID, ["-", "+"], ["(0", "(5", "(5-0", "(100", "(+", f"({_LAST}-{_LAST}"]),
        "field": ["n", "n", "n", "m", ""],
        # Short, so that runs end by count: only then do they end where Redis's do.
        "text": ["a", "", "12", "-4096", "0012", "9223372036854775807", b"\0\r\n"],
        "group": mostly(["g", "g", "h"], ["other", ""], 0.05),
        "consumer": ["ann", "bob", "cy", ""],
        "length": mostly(either(range(30), [99, 100, 130, 131, 229, 1000]), [-1, "x"], 0.05),
        "limit": [0, 1, 99, 100, 150, 1000, -1],
        # Either every entry has been idle so long, or none that is not released.
        "idle": mostly([0, 0, 10**9], [-1, "x"], 0.05),
        "number": mostly(range(0, 40), [-1, -2, 1000, *NOT_INTEGERS], 0.1),
        # Never too high: Redis would go on to count more entries than there are, and we stop.
        "read_count": [0, 0, -1, -2, "x"],
        "name": mostly(["p", "q"], [""], 0.05),
    },
    commands=[
        Command("XADD key new_id (field text)...", weight=2),
        Command(f"XADD key {{[NOMKSTREAM] {_POLICY} [{_TRIM} | {_APPROXIMATE_TRIM}]}} new_id "
                "(field text)...", weight=2),
        Command("XADD key [IDMP name name | IDMPAUTO name] * field text; DEL $key", shape,
                weight=0.2, mangle=False),
        f"XTRIM key {{({_TRIM} | {_APPROXIMATE_TRIM}) {_POLICY}}}",
        "XLEN key",
        "XRANGE key bound bound [COUNT count]",
        "XREVRANGE key bound bound [COUNT count]",
        "XDEL key id...",
        f"XDELEX key {{{_POLICY} (IDS #id...)}}",
        f"XACKDEL key group {{{_POLICY} (IDS #id...)}}",
        Command("XSETID key (id | 300-9) [MAXDELETEDID id]", weight=0.3),
        Command("XSETID key id {(ENTRIESADDED number) [MAXDELETEDID id]}; DEL $key", weight=0.1),
        "XCFGSET key {[IDMP-DURATION number] [IDMP-MAXSIZE number]}",
        Command("XIDMPRECORD key name name ('x' | 999 | 0)", weight=0.2, mangle=False),
        Command("XREAD [COUNT count] STREAMS (key (id | '$' | +) | key key id (id | +))",
                unless=_repeats_a_key),
        Command("XREAD BLOCK (0 | 5 | -1 | 'x') STREAMS key (id | '$')", modes=["multi", "lua"],
                unless=_repeats_a_key),
        Command("XREADGROUP {(GROUP group consumer) [COUNT count] [NOACK] [CLAIM idle]} "
                "STREAMS (key > | key > | key id | key key > (> | 0))",
                _claimed, weight=4, unless=_unfit_for_a_group),
        Command("XREADGROUP GROUP group consumer BLOCK 0 STREAMS key >", modes=["multi", "lua"],
                unless=_repeats_a_key),
        "XGROUP CREATE key group (id | '$') {[MKSTREAM] [ENTRIESREAD read_count]}",
        Command("XGROUP SETID key group '$' ENTRIESREAD number", weight=0.3, mangle=False),
        Command("XGROUP SETID key group (id | '$') [ENTRIESREAD read_count]", weight=0.5),
        Command("XGROUP DESTROY key group", weight=0.2),
        "XGROUP CREATECONSUMER key group consumer",
        Command("XGROUP DELCONSUMER key group consumer", weight=0.4),
        "XACK key group id...",
        Command("XNACK key group (SILENT | FAIL | FATAL) {(IDS #id...) [RETRYCOUNT number] "
                "[FORCE]}", weight=2),
        "XPENDING key group",
        Command("XPENDING key group [IDLE idle] bound bound count [consumer]", _pending_list,
                weight=2),
        Command("XCLAIM key group consumer idle id... {[IDLE 0] [RETRYCOUNT number] [FORCE] "
                "[JUSTID] [LASTID id]}", weight=2, mangle=False),
        "XAUTOCLAIM key group consumer (0 | 1000000000) bound {[COUNT count] [JUSTID]}",
        Command("XINFO STREAM key [FULL [COUNT count]]", _info),
        Command("XINFO GROUPS key", weight=3),
        Command("(XINFO | XGROUP) HELP", only_type, weight=0.1),
        Command("XINFO CONSUMERS key group", _infos),
    ],
)
