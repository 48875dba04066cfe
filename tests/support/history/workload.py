"""Clients that fight over a few keys, and record what happens.

Every value that is written is unique, and most replies tell of the value before. That leaves few
orders to try, and few in which a fault can hide.
"""

import itertools
import json
import random
import time

from support.history.model import FILLER, Operation
from support.resp import ResponseError

_SCRIPT = """local replies = {}
             for i, command in ipairs(cjson.decode(ARGV[1])) do
                 replies[i] = redis.call(unpack(command))
             end
             return replies"""

# For how many of its commands a script declares the keys.
_DECLARED = {"script": 3, "straying script": 1, "keyless script": 0}


def _requests(form, commands):
    if form in _DECLARED:
        words = [[w.decode() if isinstance(w, bytes) else str(w) for w in c] for c in commands]
        keys = [word for command in commands[:_DECLARED[form]] for word in command
                if isinstance(word, str) and ":" in word]
        return [("EVAL", _SCRIPT, len(keys), *keys, json.dumps(words))]
    opening = {"multi": ("MULTI",), "atomic": ("MULTI", "ATOMIC")}.get(form)
    return [opening, *commands, ("EXEC",)] if opening else commands


def _plain(command, reply):
    if isinstance(reply, ResponseError):
        return ResponseError(str(reply).split()[0])
    if command[0] == "GETLEASE" and reply[0] == b"wait":
        return reply[:1]
    return sorted(reply) if command[0] == "SDIFF" else reply


def _replies(form, commands, last):
    """As the model has them, from the reply to the last of the requests."""
    if form == "plain":
        return [_plain(commands[0], last)]
    if isinstance(last, ResponseError):
        assert form == "atomic" and str(last).startswith("EXECABORT"), last
        return "aborted"
    return last and [_plain(*pair) for pair in zip(commands, last, strict=True)]


def record(client, pipeline):
    """Sends all the (form, commands) at once, and returns their Operations."""
    requests = [_requests(*each) for each in pipeline]
    sent_ns = time.time_ns()
    client.send_all(itertools.chain(*requests))
    return [Operation(*each, _replies(*each, client.read_replies(its_requests)[-1]),
                      sent_ns, time.time_ns()) for each, its_requests in zip(pipeline, requests)]


class Group:
    """The keys of one history. Several groups can load a server, and each is checked alone."""

    def __init__(self, name):
        self.strings = [f"{name}:string:{n}" for n in range(3)]
        self.lists = [f"{name}:list:{n}" for n in range(2)]
        self.sets = [f"{name}:set:{n}" for n in range(2)]
        self.brief, self.leased, self.filler = f"{name}:brief", f"{name}:leased", f"{name}:filler"
        self.values = itertools.count(10**6, 10**6)  # Too far apart for INCR to bridge.

    def fill(self, client):
        client.pipeline(("SADD", key, *FILLER) for key in [*self.sets, self.filler])

    def look(self):
        """A transaction that reads all but what may expire while a file is being loaded."""
        return "multi", [("MGET", *self.strings, self.leased),
                         *(("LRANGE", key, 0, -1) for key in self.lists),
                         *(("SDIFF", key, self.filler) for key in self.sets)]


class Player:
    """One of a group's clients."""

    def __init__(self, group, client, seed):
        self.group, self.client, self.rng = group, client, random.Random(seed)
        self.token = None  # Of its latest lease.

    def play(self, rounds):
        operations = []
        for _ in range(rounds):
            pipeline = [each for _ in range(self.rng.randint(1, 5)) for each in self._turn()]
            for operation in record(self.client, pipeline):
                operations.append(operation)
                if operation.commands[0][0] == "GETLEASE" and operation.replies[0][0] == b"lease":
                    self.token = operation.replies[0][1]
        return operations

    def _turn(self):
        rng, group = self.rng, self.group
        form = rng.choice(["plain"] * 7 + ["multi", "atomic", "watched", *_DECLARED])
        if form == "plain":
            others = [self._timed, self._blocking, self._heavy, self._lease, self._lease_write]
            kind = rng.choice([self._light] * 6 + others)
            return [(form, [kind()])]
        # A heavy command in the middle leaves time for a missing lock to show.
        middle = rng.choice([self._light] * 4 + [self._timed, self._heavy, self._lease_write])
        commands = [self._light(), middle(), self._light()]
        if form == "atomic" and rng.random() < 0.5:  # It fails, and all is undone.
            commands.insert(rng.randint(1, 3), ("INCRBY", group.strings[0], "no number"))
        if form == "watched":
            key = rng.choice(group.strings)
            return [("plain", [("WATCH", key)]), ("plain", [("GET", key)]), ("multi", commands)]
        return [(form, commands)]

    def _light(self):
        rng, group, value = self.rng, self.group, next(self.group.values)
        string, other = rng.sample(group.strings, 2)
        queue, sets = rng.choice(group.lists), rng.sample(group.sets, 2)
        member = b"member:%d" % rng.randrange(4)
        return rng.choice([
            ("GET", string), ("MGET", *group.strings), ("SET", string, value, "GET"),
            ("MSET", string, value, other, value), ("INCR", string), ("INCR", string),
            ("GETDEL", string), ("RPUSH", queue, value), ("LPOP", queue), ("LRANGE", queue, 0, -1),
            ("SADD", sets[0], member), ("SREM", sets[0], member), ("SMOVE", *sets, member),
            ("SCARD", sets[0])])

    def _timed(self):
        key, value = self.group.brief, next(self.group.values)
        deadline = "PXAT", time.time_ns() // 10**6 + self.rng.randint(1, 20)
        return self.rng.choice([
            ("SET", key, value, "GET", *deadline), ("SET", key, value, "NX", *deadline),
            ("GET", key), ("GET", key), ("INCR", key), ("PERSIST", key)])

    def _lease(self):
        return "GETLEASE", self.group.leased, 10**7

    def _lease_write(self):
        if self.token and self.rng.random() < 0.6:
            return "SET", self.group.leased, next(self.group.values), "LEASE", self.token
        return "DEL", self.group.leased

    def _blocking(self):
        lists, timeout = self.rng.sample(self.group.lists, 2), 0.004
        return self.rng.choice([("BLPOP", *lists, timeout),
                                ("BLMOVE", *lists, "LEFT", "RIGHT", timeout)])

    def _heavy(self):
        one, other = self.rng.sample(self.group.sets, 2)
        return self.rng.choice([
            ("SDIFF", one, other), ("SDIFF", one, self.group.filler), ("SINTERCARD", 2, one, other),
            ("SUNIONSTORE", one, one, other), ("COPY", one, other, "REPLACE"),
            ("SORT", one, "ALPHA", "DESC", "LIMIT", 0, 1)])
