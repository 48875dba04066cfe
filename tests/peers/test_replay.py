"""The log of random commands gives back the data that they made, in Ondol and in Redis."""

import os
import shutil

import pytest

from peers.comparison.family import families
from peers.comparison.run import Run
from support.data_files import log_folder
from support.datasets import contents


@pytest.mark.parametrize("family", families())
def test_a_log_replays_to_the_same_data(new_server, new_peer, redis_server, family, rng):
    ours = new_server(save="")
    Run(ours, redis_server, family, "multi", 2, rng).differences(int(os.environ.get("COUNT", 1500)))
    expected = contents(ours)
    ours.kill()
    theirs = new_peer("redis", start=False, appendonly="yes")
    shutil.copytree(log_folder(ours), log_folder(theirs))
    assert contents(ours.start()) == expected
    assert contents(theirs.start()) == expected
    ours.connect().save()
    assert contents(ours.restart(appendonly="no")) == expected
