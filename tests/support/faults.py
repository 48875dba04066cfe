"""Makes a server's disk misbehave, through faults.c."""

import atexit
import functools
import mmap
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

FILE_WRITES, SYNCS, RENAMES, RESERVATIONS, LOG_WRITES = 1, 2, 4, 8, 16
WRITES = FILE_WRITES | LOG_WRITES
ALL_CALLS = WRITES | SYNCS | RENAMES | RESERVATIONS

# DAWDLE makes each call take up to 20 ms, and HOLD makes it wait for the next plan.
PASS, FAIL_ONCE, FAIL_FROM_THEN, KILL, HOLD, DAWDLE = range(6)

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
        self._trace, self._kept = server.scratch / "trace", server.scratch / "kept"
        self.forget()
        control = server.scratch / "control"
        control.write_bytes(bytes(_CONTROL.size))
        with control.open("r+b") as file:
            self._control = mmap.mmap(file.fileno(), 0)
        server.env.update(LD_PRELOAD=str(_library()), FAULT_CONTROL=str(control),
                          FAULT_TRACE=str(self._trace), FAULT_KEPT=str(self._kept),
                          ASAN_OPTIONS="verify_asan_link_order=0")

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

    def _records(self):
        return [line.split("\t") for line in self._trace.read_text().split("\n")[:-1]]

    def events(self):
        """("sync", path, size) and ("rename", path, new path), in order."""
        return [(kind, self._folder / path, int(last) if kind == "sync" else self._folder / last)
                for kind, path, last, *_ in self._records()]

    def forget(self):
        """Between runs of the server: what is there now counts as synced, with no events."""
        self._trace.write_text("")
        shutil.rmtree(self._kept, ignore_errors=True)
        self._kept.mkdir()
        self._sizes, self._listings = {}, {}  # By inode. A listing maps names to inodes.
        for path in [self._folder, *self._folder.rglob("*")]:
            status = path.stat()
            if path.is_dir():
                self._listings[status.st_ino] = _listing(path)
            else:
                self._sizes[status.st_ino] = status.st_size
                os.link(path, self._kept / str(status.st_ino))

    def cut_power(self, rng=None):
        """After a kill: takes every file and folder back to its last sync.

        With `rng`, some of the rest may have reached the disk by itself: a folder's new entries,
        the start of a file's new bytes, or its new length without the bytes.
        """
        for _, _, size, inode, entries in [each for each in self._records() if each[0] == "sync"]:
            words = entries.split("/")
            self._sizes[int(inode)] = int(size)
            self._listings[int(inode)] = dict(zip(words[::2], map(int, words[1::2])))
        self._take_back(self._folder, rng)
        self.forget()

    def _take_back(self, folder, rng):
        present = _listing(folder)
        synced = self._listings.get(folder.stat().st_ino, {})
        durable = rng.choice([synced, present]) if rng else synced
        for name, _ in present.items() - durable.items():
            (shutil.rmtree if (folder / name).is_dir() else os.unlink)(folder / name)
        for name, inode in durable.items() - present.items():
            if (self._kept / str(inode)).exists():  # Or it went while its folder was being synced.
                os.link(self._kept / str(inode), folder / name)
        for path in folder.iterdir():
            if path.is_dir():
                self._take_back(path, rng)
                continue
            status = path.stat()
            size = min(self._sizes.get(status.st_ino, 0), status.st_size)
            if rng:
                size = rng.choice([size, rng.randint(size, status.st_size)])
            os.truncate(path, size)
            if rng:
                os.truncate(path, rng.choice([size, status.st_size]))


def _listing(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}
