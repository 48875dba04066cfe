"""Fixtures for tests against the peers, beside those of tests/conftest.py.

    redis_server  a reused Redis 8.8, empty and with default settings
    new_peer      starts a peer for this test alone: `new_peer("valkey", appendonly="yes")`
"""

import contextlib

import pytest

from support.programs import peer_program
from support.shared_server import SharedServer


@pytest.fixture(scope="session")
def shared_redis():
    with contextlib.closing(SharedServer(peer_program("redis-server"))) as shared:
        yield shared


@pytest.fixture
def redis_server(shared_redis):
    yield shared_redis.acquire()
    shared_redis.release()


@pytest.fixture
def new_peer(new_server):
    def make(peer, *arguments, **options):
        binary = peer_program(f"{peer}-server")
        return new_server(*arguments, binary=binary, **{"save": "", **options})

    return make
