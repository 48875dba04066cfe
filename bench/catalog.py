"""Reads the workloads. Each class here mirrors a kind of table in the TOML files."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

from .errors import Failure

WORKLOADS = Path(__file__).parent / "workloads"


@dataclass(frozen=True, eq=False)
class Step:
    """Commands that build data, repeated `times` x the dataset's size, and at least once."""

    commands: Sequence[str]
    times: float = 1


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a fresh server is given before the rows that share it run, in their order."""

    size: int
    load: Sequence[Step] = ()
    settings: Sequence[str] = ()  # Added to the server's command line.
    scales: bool = True  # False where the size is the point of the row.
    defaults: bool = False  # Leaves the workers, the log and saving as each server has them.
    tls: bool = False  # The port speaks TLS.

    def scaled_size(self, scale: float) -> int:
        return max(1, round(self.size * scale)) if self.scales else self.size


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    summary: str = "mean"  # Or "worst" (Ondol's worst against a peer's median), or "none".
    target: float | None = None  # For the summary.
    ondol_only: bool = False


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    group: Group
    data: Dataset
    commands: Sequence[str] = ()
    measure: str = "speed"
    prepare: Sequence[Step] = ()  # Adds to the dataset just before this row.
    background: Sequence[str] = ()  # Load that runs meanwhile, in measures that have any.
    script: str | None = None  # Loaded first; its digest is $sha.
    pipeline: int = 64
    options: Mapping[str, int | str] = field(default_factory=dict)  # Those of ondol-load.
    resp3: bool = False
    unix_socket: bool = False
    target: float | None = None  # How many times better than the best peer.
    limit: float | None = None  # A figure to reach, whatever the peers do.
    in_summary: bool = True

    @property
    def title(self) -> str:
        return f"{self.group.name}: {self.name}"


def expand(commands: Sequence[str], **variables: object) -> list[str]:
    """Fills in $size and the like. A $ that names no variable, as in a JSON path, stays."""
    return [Template(command).safe_substitute(variables) for command in commands]


def _steps(tables: Sequence[dict[str, Any]]) -> list[Step]:
    return [Step(**table) for table in tables]


def _dataset(table: dict[str, Any]) -> Dataset:
    fields: dict[str, Any] = table | {"load": _steps(table.get("load", ()))}
    return Dataset(**fields)


def _row(table: dict[str, Any], groups: dict[str, Group], datasets: dict[str, Dataset]) -> Row:
    data = table["data"]
    fields: dict[str, Any] = table | {
        "group": groups[table["group"]],
        "data": datasets[data] if isinstance(data, str) else _dataset(data),
        "prepare": _steps(table.get("prepare", ())),
    }
    return Row(**fields)


def read_rows(folder: Path = WORKLOADS) -> list[Row]:
    """Returns all rows in the order of their groups. Names are shared among the files."""
    groups: dict[str, Group] = {}
    datasets: dict[str, Dataset] = {}
    rows: list[Row] = []
    path = folder
    try:
        files = {}
        for path in sorted(folder.glob("*.toml")):
            files[path] = file = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            groups |= {table["name"]: Group(**table) for table in file.get("group", ())}
            datasets |= {name: _dataset(table) for name, table in file.get("data", {}).items()}
        for path, file in files.items():
            rows += [_row(table, groups, datasets) for table in file.get("row", ())]
    except KeyError as error:
        raise Failure(f"{path}: {error} is not defined") from error
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise Failure(f"{path}: {error}") from error
    return [row for group in groups.values() for row in rows if row.group is group]
