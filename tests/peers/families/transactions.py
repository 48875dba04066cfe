from peers.comparison.family import Command, Family

WRITE = ("(SET $key value [NX | XX] | DEL $key | INCR $key | APPEND $key value | GETEX $key PERSIST"
         " | EXPIRE $key seconds | PERSIST $key | RENAME key $key | COPY key $key REPLACE"
         " | MOVE $key db | GET $key | SETRANGE $key 0 value | FLUSHDB | SWAPDB db db)")


def plain(description, weight=1, mangle=False):
    return Command(description, weight=weight, modes=["plain"], mangle=mangle)


FAMILY = Family(
    groups=["transactions"],
    commands=[
        Command("SET key value", weight=2),
        "INCR key",
        "GET key",
        "UNWATCH",
        Command("SELECT db", weight=0.3),
        # Each of these ends outside a transaction, whatever fails on the way.
        plain("WATCH key...", mangle=True),
        plain("(EXEC | DISCARD)", mangle=True),
        plain(f"WATCH key...; {WRITE}; MULTI; INCR key; EXEC", weight=8),
        plain(f"WATCH key; MULTI; {WRITE}; GET $key; (EXEC | DISCARD)", weight=2),
        plain("MULTI; SET key value; (MULTI | WATCH key | UNWATCH | GET | NO-SUCH-COMMAND"
              " | EXEC 1 | DISCARD 1 | CLIENT NO-SUCH | SET key value NO-SUCH); GET $key; EXEC",
              weight=3),
        plain("MULTI; EXEC"),
        Command("(MULTI | EXEC | DISCARD | WATCH key)", modes=["lua"], mangle=False),
    ],
)
