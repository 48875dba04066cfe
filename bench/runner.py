"""Takes rows through the servers: one fresh process of each for every dataset."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from .catalog import Row
from .errors import Failure, Missing
from .measures import MEASURES
from .servers import ONDOL, Program, Server, pin
from .trial import CPUS, Method, Schedule, Trial, Unfinished

T = TypeVar("T")
MISSING, FAILED = "missing", "failed"
SECOND_LOOK_ROUNDS, SECOND_LOOK_LENGTH = 3, 3  # The length is in ordinary rounds.


@dataclass
class Result:
    """How one row went on one server."""

    samples: list[float] = field(default_factory=list)
    details: dict[str, float] = field(default_factory=dict)
    setback: str | None = None  # Stands in for the figure.

    @property
    def figure(self) -> float | None:
        return None if self.setback else statistics.median(self.samples)


Results = dict[str, Result]  # By the server's name.


def peer_figures(results: Results) -> list[float]:
    figures = (result.figure for name, result in results.items() if name != ONDOL)
    return [figure for figure in figures if figure is not None]


def ratio(row: Row, results: Results) -> float | None:
    """How many times better Ondol is than the better peer."""
    ours, theirs = results[ONDOL].figure if ONDOL in results else None, peer_figures(results)
    if ours is None or not theirs or min(ours, *theirs) <= 0:
        return None
    return ours / max(theirs) if MEASURES[row.measure].higher_is_better else min(theirs) / ours


@contextmanager
def _setback_recorded(where: str, *results: Result) -> Iterator[None]:
    """Keeps one server's trouble from ending the run."""
    setback = None
    try:
        yield
    except Missing:
        setback = MISSING
    except Unfinished as progress:
        setback = str(progress)
    except (Failure, OSError) as error:
        print(f"FAILED: {where}: {error}", file=sys.stderr)
        setback = FAILED
    for result in results:
        result.setback = result.setback or setback


def _all_at_once(action: Callable[[T], None], items: Sequence[T]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(action, items))


def _run_row(row: Row, servers: Sequence[Server], method: Method, results: Results) -> None:
    measure = MEASURES[row.measure]

    def attempt(trial: Trial, action: Callable[[Trial], None]) -> None:
        name = trial.server.program.name
        if not results[name].setback:
            with _setback_recorded(f"{row.title} on {name}", results[name]):
                action(trial)
            results[name].samples, results[name].details = trial.samples, trial.details

    def prepare(trial: Trial) -> None:
        pin(trial.server.pid, CPUS[:1] if measure.pinned else CPUS)
        trial.generator.load(row.prepare, trial.size)

    def sample(trial: Trial) -> None:
        trial.samples.append(measure.take(trial))

    def take_turns(rounds: int) -> None:
        for _ in range(rounds):
            for trial in trials:
                attempt(trial, sample)

    trials = [Trial(row, server, method) for server in servers if server.program.name in results]
    _all_at_once(lambda trial: attempt(trial, prepare), trials)
    if measure.schedule is Schedule.TOGETHER:
        _all_at_once(lambda trial: attempt(trial, sample), trials)
        return
    take_turns(method.rounds if measure.schedule is Schedule.ROUNDS else 1)
    if (value := ratio(row, results)) and value < method.doubtful_ratio:
        for trial in trials:
            trial.method = replace(method, round_ms=SECOND_LOOK_LENGTH * method.round_ms)
            trial.samples.clear()
        take_turns(SECOND_LOOK_ROUNDS)


def _run_dataset(table: dict[Row, Results], programs: Sequence[Program],
                 method: Method) -> Iterator[tuple[Row, Results]]:
    first_row = next(iter(table))
    data, servers = first_row.data, []

    def affected(name: str) -> list[Result]:
        return [results[name] for results in table.values() if name in results]

    def load(server: Server) -> None:
        name = server.program.name
        with _setback_recorded(f"loading {name} for {first_row.title}", *affected(name)):
            method.generator(server).load(data.load, data.scaled_size(method.scale))

    with ExitStack() as running:
        for program in programs:
            if results := affected(program.name):
                with _setback_recorded(f"{program.name} for {first_row.title}", *results):
                    server = Server(program, data.settings, defaults=data.defaults, tls=data.tls)
                    servers.append(running.enter_context(server))
        _all_at_once(load, servers)
        for row, row_results in table.items():
            _run_row(row, servers, method, row_results)
            yield row, row_results


def run(rows: Sequence[Row], programs: Sequence[Program],
        method: Method) -> Iterator[tuple[Row, Results]]:
    """Yields each row as it is finished, dataset by dataset."""
    for data in dict.fromkeys(row.data for row in rows):
        table = {
            row: {program.name: Result() for program in programs
                  if program.name == ONDOL or not row.group.ondol_only}
            for row in rows if row.data is data
        }
        yield from _run_dataset(table, programs, method)
