"""One run of the comparison: rounds of set-up, expiry and random commands."""

from peers.comparison.family import families
from peers.comparison.modes import MODES
from peers.comparison.normalisers import deadline_ms, only_type, unordered
from peers.comparison.pair import Difference, Pair
from peers.comparison.source import Source, Step
from peers.comparison.syntax import Key

_COMMANDS_PER_ROUND = 60
_ROUNDS_PER_DATASET_CHECK = 10
_DIFFERENCES_REPORTED = 5
_DATABASES = 16
# The last rounds have expiry, and the first have keyspace events. Redis's events depend on when it
# happens to find an expired key.
_SHARE_WITH_EXPIRY = 0.7

# What both servers are started with.
SETTINGS = {"enable_debug_command": "yes", "save": ""}


class Run:
    def __init__(self, ondol, redis, name, mode, protocol, rng):
        self._servers = ondol, redis
        self._protocol = protocol
        self._family = families()[name]
        self._wrap = MODES[mode]
        self._rng = rng
        self._commands = [c for c in self._family.commands if c.modes is None or mode in c.modes]
        self._weights = [command.weight for command in self._commands]

        self._typed = {n: family for n, family in families().items() if family.sample}
        self._sources = {n: Source(n, family, rng) for n, family in families().items()}
        self._source = Source(name, self._family, rng, [f"a-{n}" for n in self._typed])

    def differences(self, command_count):
        """Reports on the first few commands that differ. Each difference restarts from empty."""
        reports = {}
        rounds = -(-command_count // _COMMANDS_PER_ROUND) if self._commands else 0
        self._start()
        for rounds_left in reversed(range(rounds)):
            try:
                self._round(has_expiry=rounds_left < rounds * _SHARE_WITH_EXPIRY)
                if rounds_left % _ROUNDS_PER_DATASET_CHECK == 0:
                    self._compare_datasets()
            except Difference as difference:
                reports.setdefault(difference.name, str(difference))
                if len(reports) == _DIFFERENCES_REPORTED:
                    break
                for pair in (self._pair, self._inspector, self._listener):
                    pair.close()
                self._start()
        return list(reports.values())

    def _start(self):
        self._pair = Pair(*self._servers, self._protocol)
        # Connections of its own, so that reading all databases does not disturb the commands.
        self._inspector = Pair(*self._servers, self._protocol, self._pair.history)
        self._listener = Pair(*self._servers, 3, self._pair.history)
        self._listener.compare([Step(["FLUSHALL"]), Step(["PSUBSCRIBE", "__keyevent@*"])])

    def _round(self, has_expiry):
        events = Step(["CONFIG", "SET", "notify-keyspace-events", "" if has_expiry else "EAnoc"])
        self._pair.compare([events, *self._setup_steps()])
        steps = self._expiry_steps() if has_expiry and self._rng.random() < 0.35 else []
        while len(steps) < _COMMANDS_PER_ROUND:
            commands = self._rng.choices(self._commands, self._weights, k=self._rng.randint(1, 5))
            steps += self._wrap(
                [step for c in commands for step in self._source.steps(c, may_mangle=True)])
        self._pair.compare(steps)
        self._pair.compare_pushes()
        self._listener.compare_pushes(self._is_compared)

    def _is_compared(self, event):
        _, _, name = event[-2].partition(b":")
        return name not in self._family.ignored_events

    def _setup_steps(self):
        steps = []
        for name, family in self._typed.items():
            if self._rng.random() < 0.5:
                steps.append(Step(["DEL", f"a-{name}"]))
                steps += self._sources[name].steps_on(f"a-{name}", family.sample)
        (key,) = self._source.draw("own_key")
        if self._rng.random() < 0.3:
            steps.append(Step(["DEL", key]))
        if self._family.setup and self._rng.random() < 0.5:
            steps += map(Step, self._family.setup(self._rng, key))
        return steps

    def _expiry_steps(self):
        """They go in one pipeline with the round's commands. A server with one worker then has no
        time to remove what has expired, and the commands meet it."""
        steps = [step for command in self._family.expire for step in self._source.steps(command)]
        return [Step(step.words, only_type) for step in steps] + [Step(["DEBUG", "SLEEP", 0.002])]

    def _compare_datasets(self):
        def read(steps):
            return self._inspector.compare(steps, record=False)

        listings = read([step for db in range(_DATABASES)
                         for step in (Step(["SELECT", db]), Step(["KEYS", "*"], unordered))])
        for db, listing in enumerate(listings[1::2]):
            if keys := sorted(map(Key, listing)):
                _, *types = read([Step(["SELECT", db])] + [Step(["TYPE", key]) for key in keys])
                read([step for key, type in zip(keys, types) for step in self._dump(key, type)])

    def _dump(self, key, type):
        yield Step(["PEXPIRETIME", key], deadline_ms)
        for name, family in families().items():
            for command in family.contents if family.type == type else ():
                yield from self._sources[name].steps_on(key, command)
