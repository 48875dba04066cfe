"""Half an hour of churn, TTLs, eviction, rewrites and a replica: nothing grows or drifts apart."""

import os
import shutil
import statistics
import time

import pytest

from support import wait_until
from support.churn import Churn
from support.data_files import wait_for_background
from support.datasets import contents
from support.length import IS_LONG, by_length
from support.process import cpu_seconds, memory_bytes, open_files, thread_names
from support.replication import catch_up, follow, info, syncs

pytestmark = [pytest.mark.ondol_only, pytest.mark.long]

MB = 1 << 20
SECONDS = float(os.environ.get("MINUTES", 30)) * 60 if IS_LONG else 2
LIMIT = by_length(10, 256) * MB  # No policy here can evict about 6 MB of it.
BRIEF_MS = by_length(50, 10_000)
CORES = float(os.environ.get("CORES", 2))  # The most that the test and its servers use together.
EVENTS = by_length(6, 60)
ON_DEMAND = {"ondol-helper", "ondol-roamer", "ondol-reaper"}  # Pools of a bounded size.


class Run:
    def __init__(self, primary, replica, rng):
        self.primary, self.replica, self.rng = primary, replica, rng
        self.admin, self.replica_admin = primary.connect(), replica.connect()
        self.commands = 0
        self.resident = []  # Of the primary and of the replica, before each event.

    def _cpu_seconds(self):
        return time.process_time() + cpu_seconds(self.primary.pid) + cpu_seconds(self.replica.pid)

    def _disturb(self, number):
        if number % 6 == 1:
            self.admin.client("KILL", "TYPE", "replica")
        elif number % 6 == 3:  # After a write of its own, it needs a whole snapshot.
            self.replica_admin.pipeline([["REPLICAOF", "NO", "ONE"], ["SET", "stray", 1],
                                         ["REPLICAOF", "127.0.0.1", self.primary.port]])
        else:
            policy = "volatile-" + self.rng.choice(["lru", "lfu", "random", "ttl"])
            self.admin.pipeline([["CONFIG", "SET", "maxmemory-policy", policy],
                                 ["BGREWRITEAOF" if number % 3 == 2 else "BGSAVE"]])

    def load(self, seconds, events):
        churn = Churn(self.primary, self.rng, by_length(20, 500), BRIEF_MS)
        for number in range(events):
            start_s, start_cpu_s = time.monotonic(), self._cpu_seconds()
            while (passed_s := time.monotonic() - start_s) < seconds / events:
                time.sleep(max((self._cpu_seconds() - start_cpu_s) / CORES - passed_s, 0))
                churn.run_round()
            self.resident.append([memory_bytes(each.pid) for each in (self.primary, self.replica)])
            self._disturb(number)
        for client in [*churn.clients, churn.listener]:
            client.close()
        self.commands += churn.commands
        time.sleep(BRIEF_MS / 1000 + by_length(0.1, 2))
        catch_up(self.primary, self.replica)
        wait_for_background(self.admin)

    def handles(self):
        """How many descriptors each server has, and threads that are not started on demand."""
        pids = self.primary.pid, self.replica.pid
        return [count for pid in pids for count in (
            len(open_files(pid)), sum(name not in ON_DEMAND for name in thread_names(pid)))]

    def used_when_empty(self):
        """The bytes that each server has allocated once its data has gone."""
        self.admin.pipeline([["FLUSHALL", "SYNC"], ["SCRIPT", "FLUSH"], ["SLOWLOG", "RESET"]])
        catch_up(self.primary, self.replica)
        clients = self.admin, self.replica_admin
        for client in clients:
            wait_for_background(client)
            wait_until(lambda: not client.info_fields("memory")["lazyfree_pending_objects"])
        return [client.info_fields("memory")["used_memory"] for client in clients]


def test_a_long_run_stays_flat_and_ends_with_equal_data(new_server, rng):
    patience = {"repl_timeout": 600, "auto_aof_rewrite_min_size": LIMIT // 4}
    primary = new_server(maxmemory=LIMIT, maxmemory_policy="volatile-lru", **patience)
    replica = follow(new_server(threads=2, **patience), primary)
    run = Run(primary, replica, rng)

    # Eviction would hide a leak, so the empty servers are compared, after a warm-up and at the end.
    run.load(by_length(0.3, 30), events=6)
    before, handles = run.used_when_empty(), run.handles()
    run.resident.clear()
    run.load(SECONDS, EVENTS)

    figures = run.admin.info_fields()
    peak = memory_bytes(primary.pid, "VmHWM")
    run.admin.config("SET", "maxmemory", 0, "auto-aof-rewrite-percentage", 0)
    wait_for_background(run.admin)
    catch_up(primary, replica)
    data = contents(primary)
    assert contents(replica) == data
    assert info(replica, "stats")["unexpected_error_replies"] == 0
    copy = new_server(start=False)
    os.rmdir(copy.dir)
    shutil.copytree(primary.dir, copy.dir, ignore=shutil.ignore_patterns("dump.rdb", "temp-*"))
    assert contents(copy.start(save="")) == data
    after = run.used_when_empty()

    thirds = [[statistics.median(column) / MB for column in zip(*run.resident[at:at + EVENTS // 3])]
              for at in range(0, EVENTS, EVENTS // 3)]
    names = ["evicted_keys", "expired_keys", "aof_rewrites", "rdb_saves", "aof_current_size"]
    print(f"{run.commands} commands, {len(data)} keys at the end, syncs {syncs(primary)}",
          {name: figures[name] for name in names}, f"Peak of the primary: {peak / MB:.0f} MB",
          f"Resident MB by thirds: {thirds}", f"Empty: {before}, then {after}",
          f"Handles: {handles}, then {run.handles()}", sep="\n")
    assert figures["expired_keys"] and figures["aof_rewrites"] and figures["rdb_saves"]
    wait_until(lambda: all(now <= then for now, then in zip(run.handles(), handles)),
               f"no more handles than {handles}")
    if IS_LONG:
        assert all(used < used_before + 2 * MB for used, used_before in zip(after, before))
        assert figures["evicted_keys"] and peak <= 1.15 * LIMIT
        assert all(last <= 1.05 * middle for middle, last in zip(*thirds[1:]))
