"""A server with one thread, which knows the commands of workload.py.

A state is a dict that is never changed once it is made. It maps a key to an int for a string, to a
tuple for a list, and for a large set to the members that it has besides FILLER. What is known about
a key or a client, such as a deadline, is under a pair: ("deadline", key).
"""

import dataclasses

from support.resp import ResponseError

FILLER = [b"filler:%05d" % n for n in range(12_000)]  # Enough to make a command heavy.


@dataclasses.dataclass(frozen=True)
class Operation:
    """It took effect at one instant between the two times, which are the system clock's."""

    form: str  # "plain", "multi", "atomic" or a kind of script.
    commands: list
    replies: object  # A list, with one for each command. None or "aborted" if EXEC ran nothing.
    sent_ns: int
    received_ns: int


class _Run:
    """One operation on one state, at one time. Its public methods are the commands."""

    def __init__(self, state, client, now_ms):
        self.before = self.state = state
        self.client, self.now_ms = client, now_ms
        self.token = None  # The server's choice, which is taken from the reply.

    def _note(self, name, value):
        if self.state is self.before:
            self.state = dict(self.state)
        if value is None:
            self.state.pop(name, None)
        else:
            self.state[name] = value

    def _forget(self, name):
        if name in self.state:
            self._note(name, None)

    def _write(self, key, value):
        self._note(key, value)
        self._forget(("lease", key))
        for name in [name for name, watched in self.state.items()
                     if name[0] == "watch" and watched == key]:
            self._note(name, "disturbed")

    def _replace(self, key, value):
        self._write(key, value)
        self._forget(("deadline", key))

    def _read(self, key, default=None):
        if self.state.get(("deadline", key), self.now_ms) < self.now_ms:
            self._replace(key, None)
        return self.state.get(key, default)

    def get(self, key):
        value = self._read(key)
        return None if value is None else b"%d" % value

    def mget(self, *keys):
        return [self.get(key) for key in keys]

    def set(self, key, value, *options):
        old = self.get(key)
        if "NX" in options and old is not None:
            return None
        if "LEASE" in options and self.state.get(("lease", key)) != options[-1]:
            return None
        self._replace(key, value)
        if "PXAT" in options:
            self._note(("deadline", key), options[-1])
        return old if "GET" in options else "OK"

    def mset(self, *words):
        for key, value in zip(words[::2], words[1::2]):
            self._replace(key, value)
        return "OK"

    def getdel(self, key):
        old = self.get(key)
        if old is not None:
            self._replace(key, None)
        return old

    def delete(self, key):
        self._note(("lease", key), None)
        return int(self.getdel(key) is not None)

    def getlease(self, key, longer_than_the_test):
        if key in self.state:
            return [b"value", self.get(key)]
        if ("lease", key) in self.state:
            return [b"wait"]
        self._note(("lease", key), self.token)
        return [b"lease", self.token]

    def incr(self, key):
        self._write(key, self._read(key, 0) + 1)
        return self.state[key]

    def incrby(self, key, no_number):
        return ResponseError("ERR")

    def persist(self, key):
        self._read(key)
        had_deadline = ("deadline", key) in self.state
        self._forget(("deadline", key))
        return int(had_deadline)

    def watch(self, key):
        self._note(("watch", self.client), key)
        return "OK"

    def rpush(self, key, item):
        self._write(key, self._read(key, ()) + (b"%d" % item,))
        return len(self.state[key])

    def lrange(self, key, *whole):
        return list(self._read(key, ()))

    def lpop(self, key):
        items = self._read(key, ())
        if items:
            self._write(key, items[1:] or None)
        return items[0] if items else None

    # A wait that timed out began at an instant when there was nothing to take.
    def blpop(self, *keys_and_timeout):
        key = next((key for key in keys_and_timeout[:-1] if self._read(key)), None)
        return key and [key.encode(), self.lpop(key)]

    def blmove(self, source, destination, *left_to_right):
        item = self.lpop(source)
        if item is not None:
            self.rpush(destination, int(item))
        return item

    def _members(self, key):
        return self._read(key, frozenset())

    def sadd(self, key, member):
        is_new = member not in self._members(key)
        if is_new:
            self._write(key, self._members(key) | {member})
        return int(is_new)

    def srem(self, key, member):
        was_there = member in self._members(key)
        if was_there:
            self._write(key, self._members(key) - {member})
        return int(was_there)

    def smove(self, source, destination, member):
        was_there = self.srem(source, member)
        if was_there:
            self.sadd(destination, member)
        return was_there

    def scard(self, key):
        return len(FILLER) + len(self._members(key))

    def sdiff(self, key, other):
        return sorted(self._members(key) - self._members(other))

    def sintercard(self, two, key, other):
        return len(FILLER) + len(self._members(key) & self._members(other))

    def sunionstore(self, destination, key, other):
        self._write(destination, self._members(key) | self._members(other))
        return self.scard(destination)

    def copy(self, source, destination, replace):
        self._write(destination, self._members(source))
        return 1

    def sort(self, key, *greatest_alone):
        return [max(self._members(key) | {FILLER[-1]})]

    def perform(self, operation):
        """Returns the replies."""
        if operation.form in ("multi", "atomic"):
            is_disturbed = self.state.get(("watch", self.client)) == "disturbed"
            self._forget(("watch", self.client))
            if is_disturbed:
                return None
        if operation.commands[0][0] == "GETLEASE":
            self.token = operation.replies[0][-1]
        start = self.before = self.state
        replies = [getattr(self, "delete" if name == "DEL" else name.lower())(*words)
                   for name, *words in operation.commands]
        if operation.form == "atomic" and any(isinstance(r, ResponseError) for r in replies):
            self.state = start
            return "aborted"
        return replies


def _times_ms(state, operation):
    """The times that it can tell apart. A millisecond's slack covers the server's rounding."""
    first, last = operation.sent_ns // 10**6 - 1, operation.received_ns // 10**6 + 1
    deadlines = {state.get(("deadline", command[1]), last) for command in operation.commands}
    return [first, *sorted(deadline + 1 for deadline in deadlines if first <= deadline < last)]


def outcomes(state, client, operation):
    """The states that it can leave, given its replies. One that only read leaves the same dict."""
    for now_ms in _times_ms(state, operation):
        run = _Run(state, client, now_ms)
        if run.perform(operation) == operation.replies:
            yield run.state
