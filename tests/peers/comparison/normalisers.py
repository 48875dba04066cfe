"""Functions that strip from a reply what may rightly differ between two servers.

Both replies go through the normaliser, unless they are errors or nulls, and `equivalent` then
compares the results. Without one, replies must be the same on the wire.
"""

from peers.comparison.values import ABSOLUTE_FROM_S
from support import ResponseError, as_pairs
from support.waiting import TIMEOUT_S

NULL_ARRAY = type("NullArray", (), {"__repr__": lambda self: "NullArray"})()  # RESP2's "*-1".
ANYTHING = type("Anything", (), {})()  # Equivalent to all.


class Near:
    def __init__(self, number, tolerance):
        self.number = number
        self.tolerance = tolerance


def equivalent(ours, theirs):
    if ours is ANYTHING or theirs is ANYTHING:
        return True
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, Near):
        return abs(ours.number - theirs.number) <= ours.tolerance
    if isinstance(ours, dict):
        return equivalent(list(ours.items()), list(theirs.items()))
    if isinstance(ours, (list, tuple)):
        return len(ours) == len(theirs) and all(map(equivalent, ours, theirs))
    return repr(ours) == repr(theirs)


def normalised(reply, normaliser):
    if normaliser is None or reply is None or reply is NULL_ARRAY:
        return reply
    if isinstance(reply, ResponseError):
        return reply
    return type(reply), normaliser(reply)


def unordered(reply):
    return sorted(reply, key=repr) if isinstance(reply, list) else reply


def unordered_pairs(reply):
    """For a map, a flat array of pairs or an array of pairs."""
    return unordered(as_pairs(reply))


def shape(reply):
    """Keeps types and lengths alone: for random picks, ids and the like."""
    if isinstance(reply, dict):
        return [shape(item) for pair in reply.items() for item in pair]
    return [shape(item) for item in reply] if isinstance(reply, list) else type(reply)


def only_type(reply):
    return None


def scan_page(normaliser=unordered):
    """For a scan from cursor 0: the elements are compared if both servers finished in one call."""
    return lambda reply: normaliser(reply[1]) if reply[0] == b"0" else ANYTHING


def _times(tolerance, exact_from=float("inf")):
    def normaliser(reply):
        if isinstance(reply, list):
            return [normaliser(item) for item in reply]
        return Near(reply, tolerance) if type(reply) is int and 0 < reply < exact_from else reply

    return normaliser


# For a time or an array of times. Codes such as -1 and -2 stay exact.
ttl_s = _times(TIMEOUT_S)
ttl_ms = _times(TIMEOUT_S * 1000)
deadline_s = _times(TIMEOUT_S, ABSOLUTE_FROM_S)
deadline_ms = _times(TIMEOUT_S * 1000, ABSOLUTE_FROM_S * 1000)
