from peers.comparison.family import Command, Family
from peers.comparison.modes import MODES
from peers.comparison.normalisers import only_type, unordered
from peers.comparison.values import mostly

# None is empty, since in Redis `*` would not match it.
CHANNEL = mostly(["news", "n1", "a"], [b"\xfe\r\n", "*", "long" * 70])
PUBLISH = "(PUBLISH | SPUBLISH) channel value"
LOOK = "PUBSUB (NUMPAT | (NUMSUB | SHARDNUMSUB) [channel...])"
LIST = "PUBSUB (CHANNELS | SHARDCHANNELS) [pattern]"
KINDS = [("SUBSCRIBE", "UNSUBSCRIBE", "topic"), ("SSUBSCRIBE", "SUNSUBSCRIBE", "topic"),
         ("PSUBSCRIBE", "PUNSUBSCRIBE", "mask")]


def while_subscribed(commands, modes):
    """One name at a time, so that each command has one reply."""
    return [Command(f"{start} {name}; ({commands}); {end} [${name}]", weight=2, mangle=False,
                    # Redis refuses SSUBSCRIBE in a transaction, though not the other two.
                    modes=set(modes) - ({"multi"} if start == "SSUBSCRIBE" else set()))
            for start, end, name in KINDS]


FAMILY = Family(
    groups=["pubsub"],
    values={
        "channel": CHANNEL,
        "topic": CHANNEL,
        "mask": ["n*", "n[0-9]", "?", "", "\\*", "a"],
    },
    commands=[
        PUBLISH,
        LOOK,
        Command(LIST, unordered),
        Command("PUBSUB HELP", only_type, weight=0.1),
        Command("(UNSUBSCRIBE | SUNSUBSCRIBE | PUNSUBSCRIBE) [channel]", mangle=False),
        *while_subscribed(f"{LOOK} | {LIST} | PING [value] | GET key | SET key value",
                          MODES),
        # In RESP2, a message to itself would follow EXEC's reply like one more.
        *while_subscribed(PUBLISH, ["plain"]),
    ],
)
