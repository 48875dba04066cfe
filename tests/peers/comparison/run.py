"""One run of the comparison: rounds of set-up, expiry and random commands."""

import time

from peers.comparison.family import families
from peers.comparison.modes import MODES
from peers.comparison.normalisers import deadline_ms, unordered
from peers.comparison.pair import Difference, Pair
from peers.comparison.source import Source, Step
from peers.comparison.syntax import Key

_COMMANDS_PER_ROUND = 60
_ROUNDS_PER_DATASET_CHECK = 10
_DIFFERENCES_REPORTED = 5
_DATABASES = 16


class Run:
    def __init__(self, ondol, redis, name, mode, protocol, rng):
        self._connect = lambda *history: Pair(ondol, redis, protocol, *history)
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
                self._round()
                if rounds_left % _ROUNDS_PER_DATASET_CHECK == 0:
                    self._compare_datasets()
            except Difference as difference:
                reports.setdefault(difference.name, str(difference))
                if len(reports) == _DIFFERENCES_REPORTED:
                    break
                self._pair.close()
                self._inspector.close()
                self._start()
        return list(reports.values())

    def _start(self):
        self._pair = self._connect()
        # Connections of its own, so that reading all databases does not disturb the commands.
        self._inspector = self._connect(self._pair.history)
        self._pair.compare([Step(["FLUSHALL"])])

    def _round(self):
        self._pair.compare(self._setup_steps())
        if self._rng.random() < 0.25:
            self._expire_some()
        steps = []
        while len(steps) < _COMMANDS_PER_ROUND:
            commands = self._rng.choices(self._commands, self._weights, k=self._rng.randint(1, 5))
            steps += self._wrap(
                [step for c in commands for step in self._source.steps(c, may_mangle=True)])
        self._pair.compare(steps)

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

    def _expire_some(self):
        steps = [step for command in self._family.expire for step in self._source.steps(command)]
        self._pair.send(steps)  # The replies depend on timing; the outcome does not.
        self._pair.history.extend(step.words for step in steps)
        time.sleep(0.003)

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
