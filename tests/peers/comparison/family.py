"""What a file in tests/peers/families declares."""

import functools
import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional, Sequence

from peers.comparison import syntax


@dataclass
class Command:
    description: str  # See syntax.py.
    normaliser: Optional[Callable] = None  # For the reply to the description's first command.
    weight: float = 1
    modes: Optional[Sequence[str]] = None  # Limits it to some of modes.py: ["multi"] never blocks.
    mangle: bool = True  # Whether to also send it with words dropped, repeated or spoilt.
    # Given the words as bytes, true for a use that is not to be sent. Say why beside it.
    unless: Optional[Callable] = None

    def __post_init__(self):
        self.generators = syntax.parse(self.description)
        self.name = self.description.split()[0].rstrip(";").lower()


@dataclass
class Family:
    """Wherever a Command is due, its description alone will do."""

    commands: Sequence[Command]
    values: dict = field(default_factory=dict)  # Adds to values.COMMON, or overrides it.

    # The groups of COMMAND DOCS that Ondol has in full, but for `later`: "sort", "client|pause".
    groups: Sequence[str] = ()
    later: Sequence[str] = ()

    # For a family with a type of its own. `sample` makes `key` a small value of that type, for
    # other families to stumble on; `contents` reads all of `key`, to compare datasets.
    type: Optional[str] = None
    sample: Optional[Command] = None
    contents: Sequence[Command] = ()

    # Given a random generator and one of the family's keys, returns commands (lists of words)
    # that run between rounds of random ones. See `resize`.
    setup: Optional[Callable] = None
    # Commands that give something a millisecond to live. The round goes on after its end.
    expire: Sequence[Command] = ("PEXPIRE key 1",)
    # Keyspace events that may rightly differ. Say why beside it.
    ignored_events: Sequence[bytes] = ()

    def __post_init__(self):
        self.commands = [_as_command(command) for command in self.commands]
        self.contents = [_as_command(command) for command in self.contents]
        self.expire = [_as_command(command) for command in self.expire]
        self.sample = self.sample and _as_command(self.sample)


def resize(sizes, add, remove):
    """A set-up that takes a collection to about one of `sizes`, from above or from below.

    `add` and `remove` take (rng, key, numbers) and return the one command that adds or removes
    the elements with those numbers. `numbers` is a range, never empty.
    """
    def setup(rng, key):
        size = rng.choice(sizes)
        kept, dropped = range(size), range(size, max(sizes))
        commands = [add(rng, key, kept)] if kept else []
        return commands + ([remove(rng, key, dropped)] if dropped else [])

    return setup


@functools.cache
def families():
    """Each file's FAMILY, by the name of the file."""
    paths = sorted(Path(__file__).parents[1].glob("families/*.py"))
    return {p.stem: importlib.import_module(f"peers.families.{p.stem}").FAMILY for p in paths}


def _as_command(command):
    return Command(command) if isinstance(command, str) else command
