"""What a measure is given, and what it gives back."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from .catalog import Row, expand
from .generator import Generator
from .servers import Server

CPUS = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Method:
    """The choices that hold for a whole run."""

    rounds: int
    round_ms: int
    scale: float
    resp3: bool
    unix_socket: bool
    doubtful_ratio: float = 0  # A row below it is measured again, for longer.

    def generator(self, server: Server) -> Generator:
        return Generator(server, self.resp3, self.unix_socket)


@dataclass
class Trial:
    """One row on one server, which holds the row's dataset."""

    row: Row
    server: Server
    method: Method
    samples: list[float] = field(default_factory=list)  # One for each round so far.
    details: dict[str, float] = field(default_factory=dict)  # Shown in JSON only.
    next_seq: int = 0  # Lets a round go on from where the last one stopped.

    @property
    def size(self) -> int:
        return self.row.data.scaled_size(self.method.scale)

    @property
    def generator(self) -> Generator:
        return Generator(self.server, self.method.resp3 or self.row.resp3,
                         self.method.unix_socket or self.row.unix_socket)

    def expand(self, commands: Sequence[str], **variables: object) -> list[str]:
        if self.row.script:
            variables["sha"] = self.server.call("SCRIPT", "LOAD", self.row.script)
        return expand(commands, size=self.size, **variables)


class Unfinished(Exception):
    """The server did not get there in the time allowed. The text stands in for its figure."""


class Schedule(Enum):
    ROUNDS = auto()  # The servers take turns, once in every round.
    TURNS = auto()  # The servers take one turn each.
    TOGETHER = auto()  # Nothing is timed, so all servers run at once.


@dataclass(frozen=True)
class Measure:
    take: Callable[[Trial], float]
    unit: str
    schedule: Schedule
    pinned: bool = False
    higher_is_better: bool = False
