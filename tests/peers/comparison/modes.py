"""The ways to run a few commands. Each takes their steps and returns the steps to send."""

from peers.comparison.normalisers import normalised
from peers.comparison.source import Step


def plain(steps):
    return steps


def multi(steps):
    def each_by_its_own(replies):
        if len(replies) != len(steps):
            return replies
        return [normalised(reply, step.normaliser) for reply, step in zip(replies, steps)]

    queued = [Step(step.words) for step in steps]
    return [Step(["MULTI"]), *queued, Step(["EXEC"], each_by_its_own)]


_FORWARD = "return redis.pcall(unpack(ARGV))"
_FORWARD_IN_RESP3 = "redis.setresp(3) " + _FORWARD


def lua(steps):
    """Maps and sets lose their order in Lua, so what is normalised is called in RESP2."""
    def forwarded(step):
        speaks_resp3 = step.normaliser is None and len(step.words) % 2
        script = _FORWARD_IN_RESP3 if speaks_resp3 else _FORWARD
        return Step(["EVAL", script, 0, *step.words], step.normaliser)

    return [forwarded(step) for step in steps]


MODES = {"plain": plain, "multi": multi, "lua": lua}


def unwrapped(words):
    """The command that a step of the Lua mode forwards; any other step's own words."""
    return words[3:] if words[1:2] in ([_FORWARD], [_FORWARD_IN_RESP3]) else words
