"""The JSON interfaces of client libraries work unchanged."""

import pytest

from peers.programs import run_client_script


@pytest.mark.parametrize("script", ["json_with_redis_py.py", "json_with_node_redis.js"])
def test_json_interface(server, script, protocol):
    assert run_client_script(script, server.port, protocol) == b"done\n"
