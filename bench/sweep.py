"""Turns the families of sweep.toml into rows: each line, on small, medium and large values."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .catalog import Dataset, Group, Row, Step, expand

PATH = Path(__file__).parent / "sweep.toml"
SIZE_NAMES = ("small", "medium", "large")
PART_PIPELINE, WHOLE_PIPELINES = 128, (128, 16, 4)


@dataclass(frozen=True)
class Family:
    name: str
    load: Sequence[dict[str, Any]]
    part: str = ""
    whole: str = ""
    sizes: Sequence[int] = (10, 500, 20_000)
    keys: Sequence[int] = (4999, 101, 3)
    is_type: bool = True


def _variables(size: int, keys: int) -> dict[str, object]:
    """Fields follow from `seq`, so that the commands of one line agree on key and element.

    The strides are primes, and so `size` x `keys` repetitions meet every pair once.
    """
    digits = len(str(size - 1))
    least = 10 ** (digits - 1) if digits > 1 else 0
    number = f"<seq*613%{keys}:4>"
    return {
        "n": size, "half": size // 2, "value": f"<text:{size}>",
        "k": number, "key": f"key:{number}", "other": f"other:{number}",
        "i": f"<seq*7919%{size}+100000:6>",
        "j": f"<seq*7919%{size}+100000+{size // 2}:6>",
        "turn": f"<seq/{keys}+100000:6>",
        "index": f"<seq*7919%{size - least}+{least}:{digits}>",
    }


def _rows(family: Family, every_type: dict[str, str]) -> Iterator[Row]:
    whole, part = family.whole.splitlines(), family.part.splitlines()
    if family.is_type:
        whole = every_type["whole"].splitlines() + whole
        part = every_type["part"].splitlines() + part
    for name, size, keys, pipeline in zip(SIZE_NAMES, family.sizes, family.keys, WHOLE_PIPELINES):
        variables = _variables(size, keys)
        group = Group(f"{family.name}, {name}")
        load = [Step(expand(step["commands"], **variables), size if step["per"] == "element" else 1)
                for step in family.load]
        data = Dataset(keys, load, scales=False)
        lines = dict.fromkeys(whole, pipeline) | dict.fromkeys(part, PART_PIPELINE)
        for line, depth in lines.items():
            yield Row(line, group, data, expand(line.split("; "), **variables), pipeline=depth,
                      options={"connections": 1})


def read_rows() -> list[Row]:
    file = tomllib.loads(PATH.read_text(encoding="utf-8-sig"))
    return [row for table in file["family"] for row in _rows(Family(**table), file["every_type"])]
