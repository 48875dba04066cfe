"""Makes the random commands of one family."""

from typing import Callable, NamedTuple, Optional

from peers.comparison import values
from peers.comparison.syntax import Key, Keyword
from support.resp import to_bytes

_MANGLED_SHARE = 0.1
# None of these is a number, so none can become a short deadline, a long wait or a huge count.
_JUNK = ["", "x", "1x", "1 ", "--1", "nan", "no such option"]


class Step(NamedTuple):
    words: list
    normaliser: Optional[Callable] = None


class Source:
    def __init__(self, name, family, rng, foreign_keys=()):
        self.rng = rng
        self.latest = {}
        own_keys = values.numbered(f"{name}:", 4)
        odd_keys = ["", b"\xfe\r\n", "long" * 70, *foreign_keys, *foreign_keys]
        self._values = {
            **values.COMMON, "own_key": own_keys, "key": values.mostly(own_keys, odd_keys),
            **family.values,
        }

    def draw(self, name):
        drawn = values.draw(self._values[name], self.rng)
        words = drawn if isinstance(drawn, list) else [drawn]
        self.latest[name] = [Key(to_bytes(w)) for w in words] if name.endswith("key") else words
        return self.latest[name]

    def steps_on(self, key, command):
        """One use of a description in which every `key` is the given one."""
        usual, self._values["key"] = self._values["key"], [key]
        steps = self.steps(command)
        self._values["key"] = usual
        return steps

    def steps(self, command, may_mangle=False):
        """One use of a description."""
        first, *others = [generate(self) for generate in command.generators]
        if may_mangle and command.mangle and self.rng.random() < _MANGLED_SHARE:
            first = self._mangle(first, command)
        if command.unless and command.unless([to_bytes(word) for word in first]):
            return []
        return [Step(first, command.normaliser), *map(Step, others)]

    def _mangle(self, words, command):
        at = self.rng.randrange(1, max(len(words), 2))
        before, word, after = words[:at], words[at:at + 1], words[at + 1:]
        junk = [self.rng.choice(_JUNK)]
        # Keys stay, since a family may rely on what only its own commands do to a key.
        spoilt = word if word and isinstance(word[0], Key) else junk
        return self.rng.choice([
            before,
            before + after,
            before + word + word + after,
            before + spoilt + after,
            words + junk,
            words + self._options(command),
            words + self._options(command),
        ])

    def _options(self, command):
        """The end of another use, from a keyword on, to make options repeat and conflict."""
        words = command.generators[0](self)
        starts = [at for at, word in enumerate(words) if at > 0 and isinstance(word, Keyword)]
        return words[self.rng.choice(starts):] if starts else []
