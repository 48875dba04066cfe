"""Writes through redis-py's Sentinel client until it is killed. For each write that is answered,
it adds a line to a file: the number written, and how many replicas WAIT counted.

usage: sentinel_writer.py FILE SENTINEL_PORT ...
"""

import contextlib
import sys
import time

import redis

sentinel = redis.Sentinel([("127.0.0.1", int(port)) for port in sys.argv[2:]], socket_timeout=1)
primary = sentinel.master_for("main")
with open(sys.argv[1], "w", buffering=1) as record:
    for number in range(100_000):
        with contextlib.suppress(redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError):
            _, replicas = primary.pipeline(False).sadd("done", number).wait(2, 20).execute()
            print(number, replicas, file=record)
        time.sleep(0.002)
