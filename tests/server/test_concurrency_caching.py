"""Leases and rate limits on four workers."""

import itertools
from functools import partial

import pytest

from support import wait_until
from support.threads import run_together

pytestmark = pytest.mark.ondol_only


def test_a_thousand_clients_miss_together_and_one_loads(server):
    crowd, watcher = [server.connect() for _ in range(1000)], server.connect()
    for client in crowd:
        client.send("GETLEASE", "page", 1_000_000, "BLOCK", 0)
    wait_until(lambda: watcher.info_fields("clients")["blocked_clients"] == 999)
    loader, = wait_until(lambda: [client for client in crowd if client.has_input()])
    outcome, token = loader.read()
    assert outcome == b"lease"
    assert loader.set("page", "text", "LEASE", token) == "OK"
    assert [client.read() for client in crowd if client is not loader] == [
        [b"value", b"text"]] * 999


def test_no_fill_outlives_an_invalidation(server):
    source, writer = {"version": 0}, server.connect()

    def read_through(client):
        outcome, token = client.getlease("row", 20, "BLOCK", 5)
        if outcome == b"lease":
            version = source["version"]
            client.ping()
            client.set("row", version, "LEASE", token)

    def write():
        for version in range(1, 300):
            source["version"] = version
            writer.delete("row")
            assert writer.get("row") in (None, b"%d" % version)
        assert wait_until(lambda: writer.get("row")) == b"299"

    run_together([write], meanwhile=[partial(read_through, server.connect()) for _ in range(4)])


def test_each_key_is_leased_once(server):
    commands = [["GETLEASE", n, 1_000_000] for n in range(500)]
    replies = run_together([partial(server.connect().pipeline, commands) for _ in range(4)])
    for for_key in zip(*replies):
        assert sorted(outcome for outcome, _ in for_key) == [b"lease", b"wait", b"wait", b"wait"]


def test_a_limit_passes_exactly_its_tokens(server):
    commands = [["CL.THROTTLE", "api", 499, 1, 100_000]] * 300
    replies = run_together([partial(server.connect().pipeline, commands) for _ in range(4)])
    left = [reply[2] for reply in itertools.chain(*replies) if reply[0] == 0]
    assert sorted(left) == list(range(500))
