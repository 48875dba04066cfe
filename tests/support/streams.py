"""Streams to test with, and ways to read them that are the same in RESP2 and RESP3."""

from support.replies import as_dict

# No command that Redis accepts can set these, so a log does not bring them back exactly.
UNLOGGED_FIELDS = ("seen-time", "active-time", "iids-duplicates")


def fill(client, key, count):
    """Entries 1-0 to count-0, each with its number in the field `n`."""
    client.pipeline(["XADD", key, n, "n", n] for n in range(1, count + 1))


def numbers(entries):
    """The first halves of the IDs of entries, of rows that start with an ID, or of bare IDs."""
    return [int((item[0] if isinstance(item, list) else item).split(b"-")[0]) for item in entries]


def read_group(client, consumer, *options, key="s", group="g", id=">"):
    reply = client.xreadgroup("GROUP", group, consumer, *options, "STREAMS", key, id)
    return [] if reply is None else as_dict(reply)[key.encode()]


def stream_info(client, key, *options):
    info = as_dict(client.xinfo("STREAM", key, *options))
    return {name.decode(): value for name, value in info.items()}


def whole_stream(client, key, omit=()):
    """All that XINFO tells of a stream, but for its inner layout and the fields in `omit`."""
    def fields(reply):
        return {
            name: [fields(item) for item in value] if name in ("groups", "consumers") else value
            for name, value in ((name.decode(), value) for name, value in as_dict(reply).items())
            if not name.startswith("radix-tree") and name not in omit
        }

    return fields(client.xinfo("STREAM", key, "FULL", "COUNT", 0))


def busy_stream(key, newest=True):
    """Commands that give a stream every kind of state; `newest` adds what needs Redis 8.8."""
    commands = [["XADD", key, f"{n}-{n % 3}", "n", n * 1000, "state", "ok"] for n in range(1, 251)]
    commands += [
        ["XADD", key, f"300-{2**64 - 1}", "other", "x" * 5000, "", ""],
        ["XADD", key, "*", "n", "-7"],
        ["XGROUP", "CREATE", key, "g", 0],
        ["XGROUP", "CREATE", key, "late", "$"],
        ["XGROUP", "CREATECONSUMER", key, "g", "idle"],
        ["XREADGROUP", "GROUP", "g", "ann", "COUNT", 150, "STREAMS", key, ">"],
        ["XREADGROUP", "GROUP", "g", "bob", "COUNT", 20, "STREAMS", key, ">"],
        ["XREADGROUP", "GROUP", "g", "bob", "COUNT", 5, "NOACK", "STREAMS", key, ">"],
        ["XREADGROUP", "GROUP", "g", "bob", "COUNT", 2, "STREAMS", key, 0],
        ["XACK", key, "g", "120-0", "121-1"],
        ["XCLAIM", key, "g", "cy", 0, "123-0", "124-1", "IDLE", 50000, "RETRYCOUNT", 7],
        ["XDEL", key, "110-2", "240-0"],
        ["XTRIM", key, "MAXLEN", "~", 140],
        ["XAUTOCLAIM", key, "g", "dee", 0, 99, "COUNT", 6],
    ]
    return commands + newest * [
        ["XNACK", key, "g", "FAIL", "IDS", 2, "132-0", "130-1"],
        ["XNACK", key, "g", "FATAL", "IDS", 1, "129-0"],
        ["XREADGROUP", "GROUP", "g", "eve", "COUNT", 1, "CLAIM", 0, "STREAMS", key, ">"],
        ["XACKDEL", key, "g", "DELREF", "IDS", 1, "135-0"],
        ["XCFGSET", key, "IDMP-DURATION", 86400, "IDMP-MAXSIZE", 7],
        ["XADD", key, "IDMP", "p", "first", "*", "n", 1],
        ["XADD", key, "IDMPAUTO", "q", "MAXLEN", "~", 145, "ACKED", "*", "n", 2, "m", 3],
    ]
