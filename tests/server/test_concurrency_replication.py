"""Replication while many clients write."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ResponseError, wait_until
from support.replication import assert_same, follow, info

pytestmark = pytest.mark.ondol_only


def test_no_acknowledged_write_is_lost_or_repeated_through_syncs_and_a_failover(new_server):
    primary, replica, last = (new_server(repl_backlog_size="64mb") for _ in range(3))
    done = threading.Event()

    def write(client, db):
        """Returns how many increments were acknowledged."""
        client.select(db)
        count = 0
        for n in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            replies = client.pipeline([
                ("INCR", "count"), ("RPUSH", "list", n), ("LTRIM", "list", -9, -1),
                ("MULTI",), ("SADD", "set", n), ("SPOP", "set"), ("EXEC",)])
            count += not isinstance(replies[0], ResponseError)
        return count

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, primary.connect(), n % 2) for n in range(4)]
        try:
            follow(replica, primary)
            follow(last, replica)
            for _ in range(3):
                assert primary.connect().wait(1, 0) == 1
                primary.connect().client("KILL", "TYPE", "replica")
                wait_until(lambda: "state=online" in info(primary).get("slave0", ""))
            assert primary.connect().wait(1, 0) == 1
            primary.connect().failover()
            wait_until(lambda: info(primary).get("master_link_status") == "up")
        finally:
            done.set()
    assert_same(replica, primary, last)
    counts = replica.connect().pipeline([("GET", "count"), ("SELECT", 1), ("GET", "count")])
    assert int(counts[0]) + int(counts[2]) == sum(writer.result() for writer in writers)
