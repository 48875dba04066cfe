"""A connection to each server, and the report of a reply in which they differ."""

import collections
import itertools

from peers.comparison.modes import unwrapped
from peers.comparison.normalisers import NULL_ARRAY, equivalent, normalised
from peers.comparison.source import Step
from peers.comparison.syntax import Key
from support.resp import encode, to_bytes

_RELATED_COMMANDS_SHOWN = 8


class Difference(Exception):
    def __init__(self, name, report):
        super().__init__(report)
        self.name = name


class Pair:
    def __init__(self, ondol, redis, protocol, history=None):
        self.history = collections.deque(maxlen=3000) if history is None else history
        self._clients = [server.connect(protocol) for server in (ondol, redis)]
        for client in self._clients:
            client.reader.null_array = NULL_ARRAY

    def close(self):
        for client in self._clients:
            client.close()

    def _send(self, steps):
        """Returns both servers' lists of replies."""
        replies = [], []
        # Redis 8.8 may never answer an AUTH that comes in a pipeline.
        for is_auth, run in itertools.groupby((step.words for step in steps), _is_auth):
            for commands in ([words] for words in run) if is_auth else [list(run)]:
                for so_far, more in zip(replies, self._pipeline(commands)):
                    so_far += more
        return replies

    def _pipeline(self, commands):
        requests = b"".join([encode(*command) for command in commands])
        for client in self._clients:
            client.send_raw(requests)
        return [_read_replies(name, client, commands)
                for name, client in zip(["Ondol", "Redis"], self._clients)]

    def compare(self, steps, record=True):
        """Raises a Difference at the first one, or returns the replies."""
        ours, theirs = self._send(steps)
        for at, (step, our, their) in enumerate(zip(steps, ours, theirs)):
            if not _agree(our, their, step.normaliser):
                raise self._difference(*_narrow(steps[:at + 1], our, their))
            if record:
                self.history.append(step.words)
        return ours

    def compare_pushes(self, is_wanted=lambda push: True):
        """Compares the messages that have come, in RESP3, since the last time."""
        self.compare([Step(["PING"])], record=False)
        ours, theirs = ([push for push in client.pushes if is_wanted(push)]
                        for client in self._clients)
        for client in self._clients:
            client.pushes.clear()
        for at, (our, their) in enumerate(itertools.zip_longest(ours, theirs)):
            if our != their:
                about = (our or their)[-1]
                words = ["(pushes)", *([Key(about)] if isinstance(about, bytes) else [])]
                start = max(at - 1, 0)
                raise self._difference(words, ours[start:at + 2], theirs[start:at + 2])

    def _difference(self, words, our, their, queued_after=0):
        earlier = list(self.history)[:len(self.history) - queued_after]
        keys = {word for word in words if isinstance(word, Key)}
        related = [past for past in earlier if not keys or _bears_on(past, keys)]
        lines = [_show_command(words), f"  Ondol: {_show(our)}", f"  Redis: {_show(their)}"]
        if isinstance(our, list) and isinstance(their, list) and len(repr(our)) > 300:
            lines += [f"  Ondol alone has: {_show([x for x in our if x not in their])}",
                      f"  Redis alone has: {_show([x for x in their if x not in our])}"]
        lines.append("  after:")
        lines += [f"    {_show_command(past)}" for past in related[-_RELATED_COMMANDS_SHOWN:]]
        return Difference(to_bytes(words[0]).lower(), "\n".join(lines))


def _is_auth(words):
    return words[0] in ("AUTH", "auth")


def _read_replies(server_name, client, commands):
    replies = []
    try:
        for command in commands:
            replies += client.read_replies([command])
    except (OSError, AssertionError):
        print(f"{server_name} gave no valid reply to the last of:",
              *map(_show_command, commands[:len(replies) + 1]), sep="\n  ")
        raise
    return replies


def _agree(our, their, normaliser):
    if repr(our) == repr(their):
        return True
    if type(our) is not type(their):
        return False
    return equivalent(normalised(our, normaliser), normalised(their, normaliser))


def _narrow(steps, our, their):
    """For an EXEC, finds the queued command whose replies differ."""
    last = steps[-1]
    if last.words == ["EXEC"] and last.normaliser and type(our) is type(their) is list:
        if len(our) == len(their):
            same = list(map(equivalent, last.normaliser(our), last.normaliser(their)))
            at = same.index(False)
            return steps[at - len(our) - 1].words, our[at], their[at], len(our) - at
    return unwrapped(last.words), our, their


def _bears_on(words, keys):
    name, *arguments = map(to_bytes, words)
    return name.upper() in (b"SELECT", b"SWAPDB", b"FLUSHDB") or not keys.isdisjoint(arguments)


def _show(reply, limit=300):
    text = repr(reply)
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text)} characters)"


def _show_command(words):
    def show_word(word):
        text = repr(word[:40])[2:-1] + (f"...({len(word)} bytes)" if len(word) > 40 else "")
        return text if text and " " not in text else f'"{text}"'

    shown = " ".join(show_word(to_bytes(word)) for word in words[:24])
    return shown + (f" ... ({len(words)} words)" if len(words) > 24 else "")
