"""Prints Ondol beside Redis and Valkey. docs/benchmarks.md gives the method."""

import argparse
import json
import re
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from . import catalog, generator, report, runner, sweep
from .catalog import Row
from .errors import Failure
from .measures import MEASURES
from .servers import ONDOL, REDIS, VALKEY, find_program
from .trial import CPUS, Method


@dataclass(frozen=True)
class Suite:
    read_rows: Callable[[], list[Row]]
    rounds: int = 3
    round_ms: int = 400
    doubtful_ratio: float = 0
    worst_rows: int = 0  # Shown instead of every row.


SUITES = {
    "main": Suite(catalog.read_rows),
    "situations": Suite(lambda: catalog.read_rows(catalog.WORKLOADS / "situations"), round_ms=250),
    "sweep": Suite(sweep.read_rows, rounds=1, round_ms=25, doubtful_ratio=1.2, worst_rows=30),
}


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _server_names(text: str) -> list[str]:
    known, asked = [ONDOL, REDIS, VALKEY], text.title().split(",")
    if not set(asked) <= set(known):
        raise argparse.ArgumentTypeError("choose among ondol, redis and valkey")
    return [name for name in known if name in asked]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("--suite", choices=SUITES, default="main", help="default: %(default)s")
    add("--groups", type=_pattern, default="", metavar="REGEX", help="only groups that match")
    add("--rows", type=_pattern, default="", metavar="REGEX", help="only rows that match")
    add("--list", action="store_true", help="name the selected rows and run nothing")
    add("--servers", type=_server_names, default="ondol,redis,valkey", metavar="NAME,...",
        help="default: %(default)s")
    add("--quick", action="store_true", help="one short round instead of three")
    add("--round-ms", type=int, metavar="N", help="length of a round")
    add("--scale", type=float, default=1, metavar="X", help="multiply the datasets' sizes by X")
    add("--resp3", action="store_true", help="send load in RESP3")
    add("--unix-socket", action="store_true", help="send load over a Unix socket")
    add("--json", type=Path, metavar="FILE", help="also write every sample to FILE")
    arguments = parser.parse_args()
    if not 0 < arguments.scale <= 10:
        parser.error("--scale must be above 0 and at most 10")
    return arguments


def _select(rows: Sequence[Row], arguments: argparse.Namespace) -> list[Row]:
    for row in rows:
        if row.measure not in MEASURES:
            raise Failure(f"{row.title}: no measure is called {row.measure!r}")
    selected = [row for row in rows
                if arguments.groups.search(row.group.name) and arguments.rows.search(row.name)
                and (ONDOL in arguments.servers or not row.group.ondol_only)]
    if not selected:
        raise Failure("no row matches; --list names them all")
    return selected


def _measure(rows: Sequence[Row], names: Sequence[str], method: Method) -> report.Table:
    programs = [find_program(name) for name in names]
    if not generator.PATH.is_file():
        raise Failure(f"{generator.PATH} does not exist: run make bench")
    if len(CPUS) < 2:
        print("Only one core is usable: servers and load will share it.", file=sys.stderr)
    started, table = time.monotonic(), {}
    for row, results in runner.run(rows, programs, method):
        table[row] = results
        figures = ", ".join(f"{name} {report.show(row, each)}" for name, each in results.items())
        print(f"[{len(table)}/{len(rows)}, {time.monotonic() - started:.0f} s] "
              f"{row.title}: {figures}", file=sys.stderr)
    return {row: table[row] for row in rows}


def main() -> int:
    arguments = _parse_arguments()
    suite = SUITES[arguments.suite]
    everything = suite.read_rows()
    rows = _select(everything, arguments)
    if arguments.list:
        print("\n".join(row.title for row in rows))
        return 0

    rounds = 1 if arguments.quick else suite.rounds
    round_ms = suite.round_ms // 2 if arguments.quick else suite.round_ms
    method = Method(rounds, arguments.round_ms or round_ms, arguments.scale, arguments.resp3,
                    arguments.unix_socket, 0 if arguments.quick else suite.doubtful_ratio)
    table = _measure(rows, arguments.servers, method)
    print(report.worst(table, suite.worst_rows) if suite.worst_rows
          else report.markdown(table, everything))
    if arguments.json:
        document = report.as_json(table) | {"method": asdict(method)}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    results = (result for results in table.values() for result in results.values())
    return int(any(result.setback == runner.FAILED for result in results))


if __name__ == "__main__":
    # Unwinding stops the servers; dying on the spot would leave them running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
