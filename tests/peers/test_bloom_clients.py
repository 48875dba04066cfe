"""The Bloom interfaces of Redis's client libraries work unchanged."""

import pytest

from peers.programs import run_client_script


@pytest.mark.parametrize("script", ["bloom_with_redis_py.py", "bloom_with_node_redis.js"])
def test_client_library(server, script, protocol):
    assert run_client_script(script, server.port, protocol) == b"done\n"
