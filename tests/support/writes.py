"""Random uses of every command that writes to keys, on data of every type and form."""

from support.datasets import FAR_MS

# Around the sizes at which a collection changes its form.
SIZES = [1, 3, 30, 64, 127, 128, 129, 511, 512, 513, 700]
KEYS_OF_A_TYPE = 3
GROUP = "readers"


def _members(rng, size):
    numbers = rng.sample(range(800), size)
    text_share = rng.choice([0, 0, 0.02, 0.5, 1])
    return [f"m{n}" if rng.random() < text_share else n for n in numbers]


def _pairs(firsts, seconds):
    return [word for pair in zip(firsts, seconds) for word in pair]


def _collections(rng, n):
    sizes = [rng.choice(SIZES) for _ in range(5)]
    items = _members(rng, sizes[0])
    yield "RPUSH", f"list{n}", *(f"{item}{'.' * rng.choice([0, 0, 30])}" for item in items)
    yield "SADD", f"set{n}", *_members(rng, sizes[1])
    yield "ZADD", f"zset{n}", *_pairs(rng.choices(range(50), k=sizes[2]), _members(rng, sizes[2]))
    fields = _members(rng, sizes[3])
    yield "HSET", f"hash{n}", *_pairs(fields, rng.choices([1, "v", "long" * 50], k=len(fields)))
    if rng.random() < 0.5:
        yield "HPEXPIREAT", f"hash{n}", FAR_MS, "FIELDS", len(fields[::3]), *fields[::3]
    if rng.random() < 0.3:  # What has shrunk is stored differently from what never grew.
        yield "HDEL", f"hash{n}", *fields[20:], "none"
    for id in range(1, min(sizes[4], 260) + 1):
        yield "XADD", f"stream{n}", f"{id}-0", "n", id
    yield "XGROUP", "CREATE", f"stream{n}", GROUP, 0
    yield "XREADGROUP", "GROUP", GROUP, "ann", "COUNT", 150, "STREAMS", f"stream{n}", ">"
    yield "XNACK", f"stream{n}", GROUP, "FAIL", "IDS", 1, "2-0"


def dataset(rng):
    """The commands that make new data for `Writes` to change."""
    commands = [("FLUSHALL",)]
    for n in range(KEYS_OF_A_TYPE):
        commands += [
            *_collections(rng, n),
            ("SET", f"string{n}", rng.choice([7, "few", rng.randbytes(161), rng.randbytes(5000)])),
            ("SET", f"number{n}", n),
            ("SETBIT", f"bits{n}", rng.choice([7, 2000, 20000]), 1),
            ("PFADD", f"sketch{n}", *range(rng.choice([3, 3000]))),
            ("GEOADD", f"places{n}", 13, 38, "here", 15, 37, "there"),
            ("BF.MADD", f"bloom{n}", *range(95)),
            ("JSON.SET", f"json{n}", "$", '{"n":2,"s":"x","b":true,"a":[1,2,3],"o":{"k":1}}'),
        ]
    kinds = ["string", "list", "set", "zset", "hash", "stream", "json"]
    return commands + [("PEXPIREAT", f"{kind}0", FAR_MS) for kind in kinds]


# A word in lower case is drawn by the method of that name, or else is a key of that kind.
USES = """
    APPEND string value; APPEND bits value; SETRANGE string offset value; SETBIT bits offset bit
    SETBIT string offset bit; BITFIELD bits SET u17 offset small INCRBY i9 offset 3
    BITFIELD string SET i64 offset -1; BITOP XOR key string bits; SET key value
    SET key value EX 9999; SET key value KEEPTTL; SETEX key 9999 value; PSETEX key 9999999 value
    SETNX key value; GETSET string value; GETDEL string; GETEX string PERSIST
    GETEX string PXAT far; MSET key value key value; MSETNX key value; MSETEX 1 key value EX 9999
    INCR number; DECR number; INCRBY number small; DECRBY number small; INCRBYFLOAT number 0.5
    INCREX number; DELEX string; DELIFEQ number 0; CL.THROTTLE limit 5 1 9999
    PFADD sketch member member; PFMERGE sketch sketch; PFCOUNT sketch

    DEL key key; UNLINK key; RENAME key key; RENAMENX key key; COPY key key REPLACE
    COPY key key DB 1; MOVE key 1; EXPIRE key 9999; PEXPIRE key 9999999; EXPIREAT key 1
    PEXPIREAT key far; PERSIST key; RESTORE key 0 payload REPLACE
    RESTORE-ASKING key 9999999 payload REPLACE; SORT set ALPHA STORE key
    SORT list BY number* STORE list

    LPUSH list members; RPUSH list members; LPUSHX list value; RPUSHX list value; LPOP list
    RPOP list count; LSET list 0 value; LSET list -1 value; LTRIM list small -2; LTRIM list 0 count
    LINSERT list BEFORE member value; LREM list 0 member; LMOVE list list LEFT RIGHT
    RPOPLPUSH list list; LMPOP 2 list list LEFT COUNT count; BLPOP list 0; BRPOP list list 0
    BLMOVE list list RIGHT RIGHT 0; BRPOPLPUSH list list 0; BLMPOP 0 1 list RIGHT COUNT count

    SADD set members; SADD set integer; SREM set members; SMOVE set set member; SPOP set
    SPOP set count; SUNIONSTORE set set set; SINTERSTORE key set set; SDIFFSTORE set set set

    HSET hash member value member value; HSET hash pairs; HMSET hash member value
    HSETNX hash member value; HDEL hash members; HINCRBY hash N small; HINCRBYFLOAT hash F 0.5
    HEXPIRE hash 9999 fields; HPEXPIRE hash 9999999 fields; HEXPIREAT hash 1 fields
    HPEXPIREAT hash far fields; HPERSIST hash fields; HGETDEL hash fields
    HGETEX hash PXAT far fields; HSETEX hash EX 9999 FIELDS 1 member value

    ZADD zset small member small member; ZADD zset pairs; ZINCRBY zset 0.25 member
    ZREM zset members; ZPOPMIN zset; ZPOPMAX zset count; ZMPOP 1 zset MIN COUNT count
    BZPOPMIN zset 0; BZPOPMAX zset 0; BZMPOP 0 1 zset MAX; ZREMRANGEBYRANK zset small count
    ZREMRANGEBYSCORE zset small small; ZREMRANGEBYLEX zset - +; ZUNIONSTORE zset 2 zset set
    ZINTERSTORE key 2 zset zset; ZDIFFSTORE zset 2 zset zset; ZRANGESTORE zset zset 0 count
    GEOADD places small small member; GEORADIUS places 14 37 500 KM STORE key
    GEORADIUSBYMEMBER places here 500 KM STOREDIST key
    GEOSEARCHSTORE key places FROMLONLAT 14 37 BYRADIUS 500 KM

    XADD stream * N value; XADD stream MAXLEN count * N 1; XADD stream MAXLEN ~ count * N 1
    XADD stream DELREF MINID id * N 1; XADD stream IDMP P member * N 1; XTRIM stream MINID id
    XTRIM stream MAXLEN count ACKED; XDEL stream id id; XDELEX stream DELREF IDS 2 id id
    XACK stream group id id id; XACKDEL stream group IDS 2 id id; XSETID stream 9999999999999-0
    XNACK stream group FAIL IDS 1 id; XCLAIM stream group member 0 id
    XAUTOCLAIM stream group member 0 id; XREADGROUP GROUP group member COUNT 5 STREAMS stream >
    XGROUP CREATE stream member 0 MKSTREAM; XGROUP DESTROY stream group
    XGROUP SETID stream group id; XGROUP CREATECONSUMER stream group member
    XGROUP DELCONSUMER stream group ann; XCFGSET stream IDMP-DURATION 77
    XIDMPRECORD stream P member id

    BF.ADD bloom member; BF.MADD bloom members; BF.INSERT bloom ITEMS members
    BF.RESERVE key 0.1 10; BF.LOADCHUNK key 1 chunk

    JSON.SET json $.O small; JSON.SET json $ [1]; JSON.MSET json $.P 1 json $.Q 2
    JSON.MERGE json $ {"N":1}; JSON.DEL json $..[0]; JSON.FORGET json $.*; JSON.CLEAR json $.*
    JSON.NUMINCRBY json $.* 1; JSON.NUMMULTBY json $.* 2; JSON.NUMPOWBY json $.* 2
    JSON.STRAPPEND json $.* "Y"; JSON.TOGGLE json $.*; JSON.ARRAPPEND json $.* 4
    JSON.ARRINSERT json $.* 0 5; JSON.ARRPOP json $.*; JSON.ARRTRIM json $.* 1 1
"""

KINDS = ["string", "number", "bits", "sketch", "list", "set", "hash", "zset", "places", "stream",
         "bloom", "json", "limit"]


def all_uses():
    return [use.split() for line in USES.splitlines() for use in line.split(";") if use.strip()]


def name_of(use):
    """As COMMAND LIST gives it."""
    return "|".join(use[:2] if use[0] == "XGROUP" else use[:1]).lower()


class Writes:
    """Fills in uses. The client makes the samples that some of them need, in database 0."""

    def __init__(self, rng, client):
        self.rng = rng
        *_, payload, (_, chunk), _ = client.pipeline([
            ("RPUSH", "sample", 1, 2), ("BF.ADD", "filter", 1), ("DUMP", "sample"),
            ("BF.SCANDUMP", "filter", 0), ("DEL", "sample", "filter")])
        self.draws = {
            "key": lambda: [self.key(rng.choice(KINDS))],
            "value": lambda: [rng.choice([5, "", "word", rng.randbytes(170), rng.randbytes(900)])],
            "member": lambda: _members(rng, 1),
            "members": self.members,
            "fields": lambda: ["FIELDS", len(fields := self.members()), *fields],
            "pairs": lambda: _pairs(range(800), self.members()),
            "integer": lambda: [rng.randrange(800)],
            "small": lambda: [rng.randrange(50)],
            "count": lambda: [rng.choice([1, 2, 20, 100, 1000])],
            "offset": lambda: [rng.choice([0, 3, 150, 1300, 4999, 30000])],
            "bit": lambda: [rng.choice([0, 1, 1])],
            "id": lambda: [f"{rng.randint(1, rng.choice([3, 260]))}-0"],
            "far": lambda: [FAR_MS + rng.randrange(1000)],
            "group": lambda: [GROUP],
            "payload": lambda: [payload],
            "chunk": lambda: [chunk],
        }

    def key(self, kind):
        """One number in a few names a key that the dataset lacks."""
        return f"{kind}{self.rng.choice([0, 0, 0, 1, 1, 2, KEYS_OF_A_TYPE])}"

    def members(self):
        return _members(self.rng, self.rng.choice([1, 2, 10, 200, 800]))

    def fill(self, use):
        command = []
        for word in use:
            if word in KINDS:
                command.append(self.key(word))
            else:
                command += self.draws[word]() if word in self.draws else [word]
        return command
