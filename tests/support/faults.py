"""Makes a server's disk misbehave, through faults.c."""

import atexit
import functools
import mmap
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

FILE_WRITES, SYNCS, RENAMES, RESERVATIONS, LOG_WRITES = 1, 2, 4, 8, 16
WRITES = FILE_WRITES | LOG_WRITES
ALL_CALLS = WRITES | SYNCS | RENAMES | RESERVATIONS

PASS, FAIL_ONCE, FAIL_FROM_THEN, KILL, HOLD = range(5)

_CONTROL = struct.Struct("=4i")


@functools.cache
def _library():
    folder = tempfile.mkdtemp(prefix="ondol-faults-")
    atexit.register(shutil.rmtree, folder)
    library, source = Path(folder) / "faults.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


class Disk:
    """The disk of a server that has not been started yet. At first nothing goes wrong."""

    def __init__(self, server):
        self._folder = server.dir
        self._trace = server.scratch / "trace"
        self._trace.touch()
        control = server.scratch / "control"
        control.write_bytes(bytes(_CONTROL.size))
        with control.open("r+b") as file:
            self._control = mmap.mmap(file.fileno(), 0)
        server.env.update(LD_PRELOAD=str(_library()), FAULT_CONTROL=str(control),
                          FAULT_TRACE=str(self._trace), ASAN_OPTIONS="verify_asan_link_order=0")

    def plan(self, action, calls=ALL_CALLS, first=1):
        """From the `first` of those calls on, counted from now."""
        self._control[4:8] = bytes(4)
        self._control[8:] = struct.pack("=2i", first, 0)
        self._control[:8] = struct.pack("=2i", action, calls)

    def heal(self):
        self.plan(PASS, 0)

    @property
    def calls_seen(self):
        return _CONTROL.unpack(self._control)[3]

    def events(self):
        """("sync", path, size) and ("rename", path, new path), in order."""
        lines = [line.split("\t") for line in self._trace.read_text().splitlines()]
        return [(kind, self._folder / path, int(last) if kind == "sync" else self._folder / last)
                for kind, path, last in lines]

    def forget(self):
        self._trace.write_text("")

    def cut_power(self):
        """After a kill: takes from the log's increments whatever was not synced."""
        synced = {path: size for kind, path, size in self.events() if kind == "sync"}
        for path in self._folder.glob("*/*.incr.aof"):
            with path.open("r+b") as file:
                file.truncate(synced.get(path, 0))
