"""Random commands get the same replies from Ondol and Redis 8.8, and leave the same data.

SEED=<n> replays a run, COUNT=<n> sets the commands per test, and `-k hash` picks a family.
"""

import os

import pytest

from peers.comparison.family import families
from peers.comparison.modes import MODES
from peers.comparison.run import Run


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", families())
def test_same_as_redis(server, redis_server, family, mode, protocol, seed, rng):
    run = Run(server, redis_server, family, mode, protocol, rng)
    if reports := run.differences(int(os.environ.get("COUNT", 6000))):
        pytest.fail("\n\n".join([f"Replay with SEED={seed}", *reports]), pytrace=False)
