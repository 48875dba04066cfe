from peers.comparison.family import Command, Family
from peers.comparison.normalisers import only_type, shape
from peers.comparison.values import mostly
from support import as_dict


def handshake(reply):
    return {name: value for name, value in as_dict(reply).items()
            if name not in (b"id", b"modules")}


FAMILY = Family(
    groups=["connection"],
    values={
        "name": mostly(["web-1", "worker", ""], ["two words", "line\nbreak", "é", "~!"], 0.3),
        "version": mostly([2, 3], [0, 1, 4, -1, "3.0"], 0.3),
    },
    commands=[
        "PING [value]",
        "ECHO value",
        "SELECT db",
        "SET key value",
        "GET key",
        Command("HELLO [version [SETNAME name]]", handshake, modes=["plain", "lua"]),
        Command("RESET", weight=0.3, modes=["plain", "lua"]),
        Command("QUIT", weight=0.1, modes=["lua"]),
        "CLIENT SETNAME name",
        "CLIENT GETNAME",
        "CLIENT SETINFO (LIB-NAME | LIB-VER | LIB) name",
        "CLIENT (NO-EVICT | NO-TOUCH) (ON | OFF)",
        "CLIENT REPLY (ON | X)",
        "CLIENT PAUSE (0 | -1 | X) (WRITE | X); CLIENT UNPAUSE",
        "CLIENT UNBLOCK (999999999 | X) [TIMEOUT | ERROR | X]",
        Command("CLIENT HELP", only_type, weight=0.1),
        Command("CLIENT ID", only_type),
        Command("CLIENT INFO", only_type),
        Command("CLIENT LIST [TYPE (NORMAL | MASTER | REPLICA | PUBSUB) | ID 1...]", only_type),
        "CLIENT KILL (ID 999999999 | ADDR '127.0.0.1:1' | LADDR '127.0.0.1:1' | TYPE MASTER"
        " | MAXAGE 99999)",
        "CLIENT KILL '127.0.0.1:1'",
        Command("TIME", shape),
        "NO-SUCH-COMMAND [name...]",
    ],
)
