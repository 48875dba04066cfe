from peers.comparison.family import Command, Family
from peers.comparison.normalisers import only_type, shape, unordered
from peers.comparison.values import mostly

RULES = """
    on off >one <one nopass resetpass reset +@all -@all +@read -@write +get -set +client|id
    -cluster|reset allkeys resetkeys ~acl:[01] %R~acl:* &* resetchannels &news clearselectors
""".split() + ["(+@write ~acl:2)"]
BAD_RULES = ["+no-such", "-@no-such", "#short", "%X~a", "what"]

FAMILY = Family(
    values={
        "user": mostly(["ann", "bob"], ["nobody"]),
        "known_user": ["ann", "bob"],
        "rule": mostly(RULES, BAD_RULES, 0.03),
        "password": ["one", "two"],
        "category": ["hash", "LIST", "sortedset", "transaction", "nothing"],
    },
    commands=[
        Command("ACL SETUSER known_user [rule...]", weight=6, mangle=False),
        Command("ACL SETUSER known_user '(+get' [ON]", weight=0.1, mangle=False),
        Command("ACL DELUSER user...", weight=0.3),
        "ACL GETUSER user",
        "ACL DRYRUN user (GET key | SET key value | PUBLISH 'news' 1 | GET | NO-SUCH)",
        "ACL (LIST | USERS | WHOAMI)",
        Command("ACL (LOAD | SAVE)", weight=0.1, modes=["lua"]),
        Command("ACL CAT category", unordered, mangle=False),
        Command("ACL GENPASS [1 | 128 | 4096 | 4097 | 0]", len),
        Command("ACL LOG [RESET | count]", shape),
        Command("ACL HELP", only_type, weight=0.1),
        Command("AUTH user password; (GET key | SET key value | ACL WHOAMI); AUTH 'default' 'any'",
                weight=3, modes=["plain"], mangle=False),
        Command("AUTH password", weight=0.3, mangle=False),
    ],
)
