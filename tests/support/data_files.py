"""A server's saved files: finding, making and checking them, and waiting for them."""

import struct
import subprocess
import zlib

from support.programs import server_binary
from support.resp import encode
from support.waiting import wait_until


def log_folder(server):
    return server.dir / "appendonlydir"


def manifest(server):
    return log_folder(server) / "appendonly.aof.manifest"


def log_parts(server):
    lines = manifest(server).read_text().splitlines()
    return [log_folder(server) / line.split()[1] for line in lines if line.startswith("file ")]


def last_increment(server):
    return log_parts(server)[-1]


def bare(*commands):
    """Commands as Redis logs them, without a checksum."""
    return b"".join(encode(*command) for command in commands)


def block(*commands):
    """Commands as Ondol logs them."""
    data = bare(*commands)
    line = b"#sum:%d:%08x:" % (len(data), zlib.crc32(data))
    return line + b"%04x\r\n" % (zlib.crc32(line) & 0xffff) + data


def crc64(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95ac9329ac4bc9b5 if crc & 1 else 0)
    return struct.pack("<Q", crc)


def rdb_string(data):
    assert len(data) < 1 << 14
    return (bytes([len(data)]) if len(data) < 64 else struct.pack(">H", 0x4000 | len(data))) + data


def rdb_file(records, header=b"REDIS0011"):
    data = header + records + b"\xff"
    return data + crc64(data) if header >= b"REDIS0005" else data


def rdb_payload(value, version=11):
    data = value + struct.pack("<H", version)
    return data + crc64(data)


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def check(path, *options):
    """Runs `ondol-server --check`, and returns its status and its output."""
    result = subprocess.run([server_binary(), "--check", path, *options], stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True)
    return result.returncode, result.stdout


def wait_for_background(client):
    """Waits until no dump or rewrite is running or scheduled, and returns INFO's fields."""
    def idle():
        fields = client.info_fields("persistence")
        busy = ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
        return not any(fields[name] for name in busy) and fields

    return wait_until(idle, "saving to end")
