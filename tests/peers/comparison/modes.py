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


MODES = {"plain": plain, "multi": multi}
