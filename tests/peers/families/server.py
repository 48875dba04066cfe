"""The commands about the server. Where they describe its machinery, only the form is compared."""

from peers.comparison.family import Command, Family
from peers.comparison.normalisers import only_type, shape, unordered, unordered_pairs
from peers.comparison.values import mostly

CLUSTER = """
    ADDSLOTS ADDSLOTSRANGE BUMPEPOCH COUNT-FAILURE-REPORTS COUNTKEYSINSLOT DELSLOTS DELSLOTSRANGE
    FAILOVER FLUSHSLOTS FORGET GETKEYSINSLOT HELP INFO KEYSLOT LINKS MEET MIGRATION MYID MYSHARDID
    NODES REPLICAS REPLICATE RESET SAVECONFIG SET-CONFIG-EPOCH SETSLOT SHARDS SLAVES SLOT-STATS
    SLOTS SYNCSLOTS
""".split()
REQUEST = ("(GET key | SET key value [GET] | MSET (key value)... | ZUNIONSTORE key #key..."
           " | SORT key [STORE key] | EVAL '' #key... | XREAD STREAMS key 0 | PING | NO-SUCH)")


def exact(description, **options):
    return Command(description, mangle=False, **options)


FAMILY = Family(
    values={
        "cluster_command": CLUSTER,
        "name": ["get", "SET", "client|id", "no-such"],
        "setting": ["maxmemory-samples", "slowlog-max-len", "lfu-log-factor", "acllog-max-len"],
        "amount": mostly(range(1, 60), [-1, "1k", "1.5", ""]),
    },
    # Redis counts an expired key until it finds it.
    expire=[],
    commands=[
        Command("SET key value", weight=3),
        "DBSIZE",
        exact(f"COMMAND GETKEYS {REQUEST}", weight=2),
        exact(f"COMMAND GETKEYSANDFLAGS {REQUEST}", weight=2,
              normaliser=lambda reply: [(key, unordered(flags)) for key, flags in reply]),
        exact("COMMAND (INFO name... | DOCS name)", normaliser=only_type),
        exact("COMMAND LIST FILTERBY (PATTERN 'z*' | ACLCAT 'hash' | MODULE X | X X)",
              normaliser=unordered),
        exact("COMMAND [COUNT]", normaliser=only_type, weight=0.01),
        exact("CONFIG GET setting...", normaliser=unordered_pairs),
        Command("CONFIG SET setting amount", weight=2),
        "CONFIG (RESETSTAT | REWRITE)",
        exact("INFO ('clients' | 'keyspace' | X)", normaliser=only_type),
        exact("(LASTSAVE | LOLWUT | LATENCY (DOCTOR | HISTOGRAM 'set'))", normaliser=only_type),
        "LATENCY (LATEST | RESET [name] | (HISTORY | GRAPH) name)",
        Command("SLOWLOG (GET [count] | LEN | RESET)", only_type),
        Command("MEMORY USAGE key [SAMPLES count]", only_type),
        Command("MEMORY (DOCTOR | STATS | MALLOC-STATS | PURGE)", only_type, weight=0.02),
        Command("HOTKEYS (START METRICS (1 CPU | 2 CPU NET | 1 X) [COUNT count] | STOP | RESET)"),
        Command("HOTKEYS GET", only_type),
        Command("MODULE LIST", only_type, weight=0.1),
        exact("MODULE (LOAD | LOADEX | UNLOAD) X", weight=0.1, modes=["lua"]),
        Command("(COMMAND | CONFIG | HOTKEYS | LATENCY | MEMORY | MODULE | SLOWLOG) HELP",
                only_type, weight=0.2),
        "CLUSTER cluster_command [1...]",
        "(ASKING | READONLY | READWRITE | TRIMSLOTS RANGES 1 0 0)",
        exact("DEBUG SLEEP 0", weight=0.1),
        Command("ROLE", shape),
        # These would end the run or outlast it, so they are sent only in forms that do nothing.
        exact("(REPLICAOF | SLAVEOF) (NO ONE | '127.0.0.1' X)"),
        exact("FAILOVER [ABORT | X | TIMEOUT (0 | X)]"),
        exact("REPLCONF (LISTENING-PORT X | CAPA EOF | X X | X)"),
        exact("(SHUTDOWN (ABORT | X | SAVE NOSAVE) | BGSAVE X | SAVE X | BGREWRITEAOF X)"),
        exact("(MONITOR | SYNC | PSYNC '?' -1 | SAVE | SHUTDOWN)", modes=["multi", "lua"]),
        exact("(BGSAVE | BGREWRITEAOF)", modes=["lua"]),
    ],
)
