"""Starts, watches and stops the servers under test."""

import ctypes
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .client import Client, Reply
from .errors import ErrorReply, Failure

BUILD = Path(__file__).parent.parent / "build"
START_PATIENCE_S = 120


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    workers_flag: str


ONDOL, REDIS, VALKEY = "Ondol", "Redis", "Valkey"


def peer_program(peer: str, name: str) -> Path:
    variable = f"ONDOL_{peer.upper()}"
    path = Path(os.environ.get(variable) or f"${variable}", "bin", name)
    if not path.is_file():
        raise Failure(f"{path} does not exist: set {variable}, or leave out what needs it")
    return path.absolute()


def find_program(name: str) -> Program:
    if name != ONDOL:
        return Program(name, peer_program(name, f"{name.lower()}-server"), "--io-threads")
    path = Path(os.environ.get("ONDOL_SERVER") or BUILD / "ondol-server")
    if not path.is_file():
        raise Failure(f"{path} does not exist: run make, or leave {name} out with --servers")
    return Program(name, path.absolute(), "--threads")


def pin(pid: int, cpus: Iterable[int]) -> None:
    """Pins every thread of the process. Threads that it starts later inherit the same."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cpus)


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _memory_bytes(pid: int, field: str) -> int:
    """Reads the page tables, since the counters in /proc/PID/status are approximate."""
    with suppress(FileNotFoundError, ProcessLookupError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        if found := re.search(rf"^{field}: +(\d+) kB", rollup, re.MULTILINE):
            return int(found[1]) * 1024
    return 0


def _children(parent: int) -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if b"\nPPid:\t%d\n" % parent in Path(f"/proc/{pid}/status").read_bytes():
                children.append(int(pid))
    return children


def _tls_settings(folder: Path, port: int) -> list[str]:
    cert, key = str(folder / "cert"), str(folder / "key")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-subj", "/CN=bench", "-noenc", "-out", cert,
                    "-keyout", key], check=True, capture_output=True)
    return ["--port", "0", "--tls-port", str(port), "--tls-cert-file", cert, "--tls-key-file", key,
            "--tls-auth-clients", "no"]


class Server:
    """A process with a port and a folder of its own, which live as long as a `with` block."""

    _process: "subprocess.Popen[bytes]"

    def __init__(self, program: Program, settings: Sequence[str] = (), workers: int = 1,
                 defaults: bool = False, tls: bool = False) -> None:
        self.program = program
        self.tls = tls
        self.port = _free_port()
        self._temporary = tempfile.TemporaryDirectory(prefix="ondol-bench-")
        self.folder = Path(self._temporary.name)
        self.socket_path = self.folder / "socket"
        port = _tls_settings(self.folder, self.port) if tls else ["--port", str(self.port)]
        alike = [program.workers_flag, str(workers), "--appendonly", "no", "--save", ""]
        self._arguments = [
            str(program.path), *port, "--bind", "127.0.0.1",
            "--unixsocket", str(self.socket_path), "--dir", str(self.folder),
            *([] if defaults else alike), *settings,
        ]

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._temporary.cleanup()

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self) -> None:
        """Returns as soon as the server has loaded what is in its folder and serves it."""
        with open(self.folder / "output", "wb") as output:
            self._process = subprocess.Popen(
                self._arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            self._await_service()
        except BaseException:
            self.kill()
            raise

    def _await_service(self) -> None:
        deadline = time.monotonic() + START_PATIENCE_S
        while self._process.poll() is None and time.monotonic() < deadline:
            # Refused until the server listens, then answered with LOADING.
            with suppress(FileNotFoundError, ConnectionError, ErrorReply):
                self.call("DBSIZE")
                return
            time.sleep(0.002)
        last_words = (self.folder / "output").read_text(errors="replace").strip()[-300:]
        raise Failure(f"did not start: {last_words}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def call(self, *words: str) -> Reply:
        with Client(self.socket_path) as client:
            return client.call(*words)

    def info(self, section: str, field: str) -> str:
        if found := re.search(rf"^{field}:(.*)\r$", str(self.call("INFO", section)), re.MULTILINE):
            return found[1]
        raise Failure(f"INFO {section} has no {field}")

    def cpu_ns(self) -> int:
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime_ns(clock.value)

    def resident_bytes(self) -> int:
        if self._process.poll() is not None:
            raise Failure(f"ended with status {self._process.returncode}")
        return _memory_bytes(self.pid, "Rss")

    def resident_bytes_with_children(self) -> int:
        """Counts once each page that a forked child still shares.

        Children are listed first and read last, so that one which starts or ends meanwhile
        makes this sample too low, never too high.
        """
        return sum(_memory_bytes(pid, "Pss") for pid in [self.pid, *_children(self.pid)])
