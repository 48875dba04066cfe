"""Failover of an Ondol primary with two replicas, by three of Redis's Sentinels."""

import os
import subprocess
import sys

import pytest

from support import ResponseError, as_dict, wait_until
from support.programs import peer_program
from support.replication import assert_same, follow, info

SENTINEL = """sentinel monitor main 127.0.0.1 {port} 2
sentinel down-after-milliseconds main 1500
sentinel failover-timeout main 3000
"""
# Sentinel's own pace, quickened.
TIMERS = ["info-period", 200, "ping-period", 100, "ask-period", 100, "publish-period", 100,
          "tilt-trigger", 60000]


class Deployment:
    def __init__(self, new_server):
        self.servers = [new_server(config="", threads=2) for _ in range(3)]
        self.primary = self.servers[0]
        for replica in self.servers[1:]:
            follow(replica, self.primary)
        self.sentinels = [
            new_server("--sentinel", binary=peer_program("redis-server"),
                       config=SENTINEL.format(port=self.primary.port)).connect()
            for _ in range(3)]
        for sentinel in self.sentinels:
            sentinel.sentinel("DEBUG", *TIMERS)
        for sentinel in self.sentinels:
            wait_until(lambda: self._knows_all(sentinel), "the Sentinels to meet")
        self.confirmed = 0

    @staticmethod
    def _knows_all(sentinel):
        replicas = [as_dict(each) for each in sentinel.sentinel("REPLICAS", "main")]
        return (len(sentinel.sentinel("SENTINELS", "main")) == 2
                and [each[b"master-link-status"] for each in replicas] == [b"ok", b"ok"])

    def find_primary(self):
        """As a Sentinel-aware client does."""
        port = int(self.sentinels[0].sentinel("GET-MASTER-ADDR-BY-NAME", "main")[1])
        return next(server for server in self.servers if server.port == port)

    def write(self, replicas):
        """Returns True once 50 more writes have reached that many replicas."""
        with self.find_primary().connect() as client:
            for _ in range(50):
                replies = client.pipeline([("SADD", "done", self.confirmed),
                                           ("WAIT", replicas, 1000)])
                if isinstance(replies[0], ResponseError) or replies[1] != replicas:
                    return False
                self.confirmed += 1
        return True

    def survive(self, fail, recover):
        wait_until(lambda: self.write(replicas=2))
        fail()
        wait_until(lambda: self.find_primary() is not self.primary, "a promotion")
        wait_until(lambda: self.write(replicas=1), "writes to go on")
        recover()
        promoted = self.find_primary()
        wait_until(lambda: info(self.primary).get("master_port") == promoted.port, "a demotion")
        wait_until(lambda: self.write(replicas=2))
        assert_same(promoted, *(each for each in self.servers if each is not promoted))
        assert promoted.connect().scard("done") == self.confirmed
        assert "replicaof" not in promoted.config_path.read_text()
        assert f"replicaof 127.0.0.1 {promoted.port}" in self.primary.config_path.read_text()


def test_a_replica_takes_over_from_a_killed_primary(new_server):
    deployment = Deployment(new_server)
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
