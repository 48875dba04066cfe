"""Fixtures for all tests that talk to a server.

    client      a connection to `server`; the test runs once in RESP2 and once in RESP3
    connect     makes further connections to `server`, in the protocol of `client`
    server      a reused four-worker server, empty and with default settings
    new_server  starts a server for this test alone; see support.Server for its arguments
    free_port   reserves a further loopback port
    seed, rng   a fresh seed, which a failure prints and SEED=<n> replays, and its generator

A test fails if one of its servers dies, exits with an error or prints a sanitizer report.
"""

import contextlib
import os
import random

import pytest

pytest.register_assert_rewrite("support")

from support.ports import Port  # noqa: E402
from support.programs import is_peer, server_binary  # noqa: E402
from support.server import Server  # noqa: E402
from support.shared_server import SharedServer  # noqa: E402

_SERVERS = pytest.StashKey[list]()
_LOG_TAIL_CHARACTERS = 4000


@pytest.fixture(scope="session")
def shared_server():
    with contextlib.closing(SharedServer()) as shared:
        yield shared


@pytest.fixture
def server(shared_server, request):
    server = shared_server.acquire()
    request.node.stash.setdefault(_SERVERS, []).append(server)
    yield server
    shared_server.release()


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def protocol(request):
    return request.param


@pytest.fixture
def client(server, protocol):
    return server.connect(protocol)


@pytest.fixture
def connect(server, protocol):
    return lambda protocol=protocol: server.connect(protocol)


@pytest.fixture
def new_server(request):
    """With `start=False` the test can fill `server.dir` first, then call `server.start()`."""
    with contextlib.ExitStack() as servers:
        def make(*arguments, start=True, **options):
            server = servers.enter_context(Server(*arguments, **{"threads": 4, **options}))
            request.node.stash.setdefault(_SERVERS, []).append(server)
            return server.start() if start else server

        yield make


@pytest.fixture
def free_port(request):
    def reserve():
        port = Port()
        request.addfinalizer(port.release)
        return port.number

    return reserve


@pytest.fixture
def seed():
    value = int(os.environ.get("SEED") or random.SystemRandom().randrange(10**9))
    print(f"SEED={value}")
    return value


@pytest.fixture
def rng(seed):
    return random.Random(seed)


def pytest_runtest_setup(item):
    if item.get_closest_marker("ondol_only") and is_peer(server_binary()):
        pytest.skip("the server under test is a peer")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Shows the servers' logs with a failure."""
    report = (yield).get_result()
    if report.failed and call.when == "call":
        for server in item.stash.get(_SERVERS, []):
            if server.scratch.exists() and not is_peer(server.binary):
                title = f"Log of the server on port {server.port}"
                report.sections.append((title, server.log()[-_LOG_TAIL_CHARACTERS:]))
