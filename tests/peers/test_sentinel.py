"""Failover of an Ondol primary with two replicas, by three of Redis's Sentinels, under redis-py."""

import os
import subprocess
import sys

import pytest

from peers.programs import CLIENTS, running
from support import as_dict, wait_until
from support.programs import peer_prefix, peer_program
from support.replication import assert_same, follow, info

SENTINEL = """sentinel monitor main 127.0.0.1 {port} 2
sentinel down-after-milliseconds main 1500
sentinel failover-timeout main 3000
"""
# Sentinel's own pace, quickened.
TIMERS = ["info-period", 200, "ping-period", 100, "ask-period", 100, "publish-period", 100,
          "tilt-trigger", 60000]


class Deployment:
    def __init__(self, new_server, **settings):
        self.servers = [new_server(config="", threads=2, **settings) for _ in range(3)]
        self.primary = self.servers[0]
        for replica in self.servers[1:]:
            follow(replica, self.primary)
        watchers = [new_server("--sentinel", binary=peer_program("redis-server"),
                               config=SENTINEL.format(port=self.primary.port)) for _ in range(3)]
        self.sentinels = [each.connect() for each in watchers]
        self._ports = [each.port for each in watchers]
        self._record = watchers[0].dir / "writes"
        self._record.touch()
        for sentinel in self.sentinels:
            sentinel.sentinel("DEBUG", *TIMERS)
        for sentinel in self.sentinels:
            wait_until(lambda: self._knows_all(sentinel), "the Sentinels to meet")

    @staticmethod
    def _knows_all(sentinel):
        replicas = [as_dict(each) for each in sentinel.sentinel("REPLICAS", "main")]
        return (len(sentinel.sentinel("SENTINELS", "main")) == 2
                and [each[b"master-link-status"] for each in replicas] == [b"ok", b"ok"])

    def find_primary(self):
        port = int(self.sentinels[0].sentinel("GET-MASTER-ADDR-BY-NAME", "main")[1])
        return next(server for server in self.servers if server.port == port)

    def confirmed(self, replicas):
        """The client's writes so far that have reached at least that many replicas."""
        lines = [line.split() for line in self._record.read_bytes().split(b"\n")[:-1]]
        return {number for number, count in lines if int(count) >= replicas}

    def await_writes(self, replicas):
        goal = len(self.confirmed(replicas)) + 20
        wait_until(lambda: len(self.confirmed(replicas)) >= goal, "the client's writes")

    def _is_demoted(self, promoted):
        try:
            return info(self.primary).get("master_port") == promoted.port
        except ConnectionError:  # Sentinel ends a demotion by killing the clients.
            return False

    def survive(self, fail, recover):
        with running(peer_prefix("python") / "bin/python", CLIENTS / "sentinel_writer.py",
                     self._record, *self._ports, env={"PYTHONNOUSERSITE": "1"}):
            self.await_writes(replicas=2)
            fail()
            wait_until(lambda: self.find_primary() is not self.primary, "a promotion")
            self.await_writes(replicas=1)
            recover()
            promoted = self.find_primary()
            wait_until(lambda: self._is_demoted(promoted), "a demotion")
            self.await_writes(replicas=2)
        assert_same(promoted, *(each for each in self.servers if each is not promoted))
        assert self.confirmed(replicas=2) <= set(promoted.connect().smembers("done"))
        assert "replicaof" not in promoted.config_path.read_text()
        assert f"replicaof 127.0.0.1 {promoted.port}" in self.primary.config_path.read_text()


def test_a_replica_takes_over_from_a_killed_primary(new_server):
    deployment = Deployment(new_server, multi_atomic="yes")  # Sentinel sends transactions.
    deployment.survive(deployment.primary.kill, deployment.primary.start)


def rerun_in_own_network(request):
    """Returns False in the run that has a network namespace to itself."""
    own = os.readlink("/proc/self/ns/net")
    if os.environ.get("ONDOL_OUTER_NETWORK", own) != own:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return False
    unshare = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let us make a network namespace")
    result = subprocess.run(
        [*unshare, sys.executable, "-m", "pytest", f"{request.path}::{request.node.name}"],
        env={**os.environ, "ONDOL_OUTER_NETWORK": own, "PATH": os.environ["PATH"] + ":/usr/sbin"},
        capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return True


def test_a_replica_takes_over_from_a_primary_that_is_cut_off(new_server, request):
    if rerun_in_own_network(request):
        return
    deployment = Deployment(new_server)
    port = deployment.primary.port

    def cut_off():
        rules = f"""table inet cut {{
            chain input {{
                type filter hook input priority 0
                tcp dport {port} drop
                tcp sport {port} drop
            }}
        }}\n"""
        subprocess.run(["nft", "--file", "-"], input=rules, text=True, check=True)

    deployment.survive(
        cut_off, lambda: subprocess.run(["nft", "delete", "table", "inet", "cut"], check=True))
