"""The peers take what leases, rate limits and a step of the clock put in the journal."""

import shutil

import pytest

from support.data_files import log_folder
from support.datasets import contents
from support.fake_clock import FakeClock
from support.replication import assert_same, follow


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_replica_and_a_reader_of_the_log_get_the_same_data(new_server, new_peer, peer):
    primary = new_server(start=False, repl_ping_replica_period=3600)
    clock = FakeClock(primary)
    replica, client = follow(new_peer(peer), primary.start()), primary.connect()
    client.set("page", "text", "EX", 1000, "LEASE", client.getlease("page", 100_000)[1])
    client.call("CL.THROTTLE", "limit", 5, 1, 1000)
    client.hsetex("hash", "EX", 1000, "FIELDS", 1, "field", 1)
    clock.set(5000)
    client.ping()
    assert_same(primary, replica)

    reader = new_peer(peer, start=False, appendonly="yes")
    shutil.copytree(log_folder(primary), reader.dir / "appendonlydir")
    assert contents(reader.start()) == contents(primary)
