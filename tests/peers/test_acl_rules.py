"""Random rules describe the same user, and allow the same requests, as in Redis."""

RULES = """
    +@all -@all +@read -@read +@write -@write +@fast -@slow +@slow -@dangerous +@admin +@pubsub
    +@connection -@keyspace +@string +@blocking +@geo +@stream +get -get +set -set +sort +client
    -client +client|id -client|kill +config|get -config +select|1 -select +select +xinfo|stream
    ~* resetkeys ~a ~b* %R~a %R~? %W~b %W~[ac] &* resetchannels &a &b* on off >one nopass reset
    clearselectors
""".split() + ["(+@all ~b)", "(+@read %R~*)", "(+@pubsub &c)", "(+@write %W~a %R~b)"]

REQUESTS = [request.split() for request in """
    GET a, SET a 1, SET b 1 GET, DEL a b, STRLEN c, INCR b, MSET a b c d, MSETEX 2 a b c d,
    COPY a b, RENAME b a, LMOVE a b LEFT LEFT, BLMPOP 0 2 b a LEFT, SUNIONSTORE b a, ZUNION 2 a b,
    ZINTERSTORE a 1 b, SORT a STORE b, SORT_RO a, GEORADIUS a 0 0 1 m STORE b, PFCOUNT a,
    GEORADIUSBYMEMBER b m 1 m STOREDIST a, XREAD STREAMS a b 0 0, XREADGROUP GROUP g c STREAMS b >,
    XINFO STREAM a, BITFIELD a GET u8 0, BITFIELD a SET u8 0 1, DELEX b, DELEX b IFEQ x,
    MIGRATE host 1 b 0 0, OBJECT ENCODING c, WATCH a, KEYS *, FLUSHALL, PING, SELECT 1, SELECT 2,
    CLIENT ID, CLIENT KILL x, CONFIG GET x, COMMAND, COMMAND COUNT, HELLO, PUBLISH a b,
    SUBSCRIBE a bb, PSUBSCRIBE b*, PSUBSCRIBE bb*, SPUBLISH c a, SSUBSCRIBE b, SUNSUBSCRIBE c
""".split(",")]


def test_random_rules(new_server, new_peer, rng):
    ours, theirs = new_server().connect(), new_peer("redis").connect()
    history = []
    for _ in range(300):
        history.append(rng.sample(RULES, 3))
        commands = [["ACL", "SETUSER", "u", *history[-1]], ["ACL", "GETUSER", "u"]]
        commands += [["ACL", "DRYRUN", "u", *request] for request in REQUESTS]
        replies = zip(commands, ours.pipeline(commands), theirs.pipeline(commands))
        for command, our, their in replies:
            assert str(our) == str(their), (command, theirs.acl("LIST"), history[-3:])
