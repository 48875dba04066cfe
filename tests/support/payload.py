"""Builds DUMP payloads by hand, for encodings that no running server writes any more."""

import struct


def length(number):
    if number < 64:
        return bytes([number])
    if number < 16384:
        return struct.pack(">H", 0x4000 | number)
    return struct.pack(">BQ", 0x81, number)


def string(data):
    return length(len(data)) + data


def seal(body, version=9):
    """Adds the version and the checksum to a type byte and its value."""
    body += struct.pack("<H", version)
    checksum = 0
    for byte in body:
        checksum ^= byte
        for _ in range(8):
            checksum = checksum >> 1 ^ (0x95AC9329AC4BC9B5 if checksum & 1 else 0)
    return body + struct.pack("<Q", checksum)
