"""What the kernel says about a server's process."""

import contextlib
import ipaddress
import os
import struct
from pathlib import Path

_TCP_LISTEN = "0A"


def memory_bytes(pid, field="VmRSS"):
    """A line of /proc/PID/status: VmRSS (resident), VmHWM (its peak), VmSize (reserved)."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field + ":"))


def cpu_seconds(pid):
    """Of all its threads, user and kernel."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def thread_names(pid):
    names = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has ended meanwhile.
            names.append((task / "comm").read_text().strip())
    return names


def open_files(pid):
    """The targets of the process's file descriptors."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            targets.append(os.readlink(link))
        except FileNotFoundError:
            continue  # Closed since it was listed.
    return targets


def listening_addresses(pid):
    """The set of (address, port) on which the process accepts TCP connections."""
    files = set(open_files(pid))
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {_address(row[1]) for row in rows
            if row[3] == _TCP_LISTEN and f"socket:[{row[9]}]" in files}


def _address(text):
    host, port = text.split(":")
    # The kernel prints an address as 32-bit words in the machine's byte order.
    words = [int(host[at:at + 8], 16) for at in range(0, len(host), 8)]
    return str(ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))), int(port, 16)
