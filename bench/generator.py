"""Runs ondol-load, the C load generator, against one server."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .catalog import Step, expand
from .errors import Failure, from_error_reply
from .servers import BUILD, Server

PATH = Path(os.environ.get("ONDOL_LOAD") or BUILD / "ondol-load")
LONGEST_RUN_MS = 600_000  # Bounds the runs that a count or a signal should end.


@dataclass(frozen=True)
class Tally:
    repetitions: int
    commands: int
    nulls: int
    reply_bytes: int
    elapsed_ns: int
    longest_wait_ns: int
    p99_ns: int
    p999_ns: int
    server_cpu_ns: int
    own_cpu_ns: int
    next_seq: int


class Run:
    """A generator process. Inside a `with` block its warm-up is over and it is counting."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)

    def __enter__(self) -> "Run":
        assert self._process.stdout
        self._process.stdout.readline()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def stop(self) -> Tally:
        self._process.terminate()
        return self.wait()

    def wait(self) -> Tally:
        output, errors = self._process.communicate()
        if self._process.returncode == 0:
            return Tally(**json.loads(output))
        message = errors.decode(errors="replace").strip()
        _, refused, reply = message.partition("error reply: ")
        raise from_error_reply(reply) if refused else Failure(message or "the generator was killed")


@dataclass(frozen=True)
class Generator:
    server: Server
    resp3: bool = False
    unix_socket: bool = False

    def start(self, commands: Sequence[str], cpu: int | None = None, **options: int | str) -> Run:
        """Each option is one of the generator's own; `ondol-load --help` lists them."""
        arguments = [] if cpu is None else ["taskset", "--cpu-list", str(cpu)]
        arguments += [str(PATH), f"--server-pid={self.server.pid}", f"--ms={LONGEST_RUN_MS}"]
        arguments += [f"--socket={self.server.socket_path}" if self.unix_socket
                      else f"--port={self.server.port}"]
        arguments += ["--resp3"] if self.resp3 else []
        arguments += ["--tls"] if self.server.tls and not self.unix_socket else []
        arguments += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return Run([*arguments, "--", *commands])

    def run(self, commands: Sequence[str], cpu: int | None = None, **options: int | str) -> Tally:
        with self.start(commands, cpu, **options) as run:
            return run.wait()

    def repeat(self, commands: Sequence[str], count: int, seed: int = 0) -> None:
        """Uses one connection, so that every server gets the same commands in the same order."""
        tally = self.run(commands, count=count, seed=seed, connections=1, pipeline=512)
        if tally.repetitions != count:
            raise Failure(f"the load stopped after {tally.repetitions:,} of {count:,} repetitions")

    def load(self, steps: Sequence[Step], size: int) -> None:
        for seed, step in enumerate(steps):
            count = max(1, round(size * step.times))
            self.repeat(expand(step.commands, size=size, count=count), count, seed)
