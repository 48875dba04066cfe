"""Random commands get the same replies from Ondol and Redis 8.8, and leave the same data.

SEED=<n> replays a run, COUNT=<n> sets the commands per test, and `-k hash` picks a family.
"""

import os
import random

import pytest

from peers.comparison.family import families
from peers.comparison.modes import MODES
from peers.comparison.run import SETTINGS, Run


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", families())
def test_same_as_redis(new_server, new_peer, family, mode, protocol, seed, rng):
    ondol = new_server(threads=rng.choice([1, 4]), **SETTINGS)
    run = Run(ondol, new_peer("redis", **SETTINGS), family, mode, protocol, rng)
    if reports := run.differences(int(os.environ.get("COUNT", 6000))):
        pytest.fail("\n\n".join([f"Replay with SEED={seed}", *reports]), pytrace=False)


@pytest.mark.parametrize("mode", MODES)
def test_the_comparison_notices_a_server_that_swaps_two_commands(new_peer, mode):
    swap = [("INCR", "SPARE"), ("DECR", "INCR"), ("SPARE", "DECR")]
    renames = "".join(f"rename-command {a} {b}\n" for a, b in swap)
    servers = new_peer("redis", config=renames, **SETTINGS), new_peer("redis", **SETTINGS)
    reports = Run(*servers, "string", mode, 2, random.Random(0)).differences(3000)
    assert {"INCR", "DECR"} <= {report.split()[0].upper() for report in reports}
