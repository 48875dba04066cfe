"""Replays the transcript of a folder `shared` beside the project, where there is one."""

import os
import sys
from pathlib import Path

import pytest

from peers.programs import run
from support.programs import ROOT

SHARED = Path(os.environ.get("ONDOL_SHARED") or ROOT.parent / "shared")


@pytest.mark.skipif(not (SHARED / "walkthrough.txt").exists(), reason="there is no transcript")
def test_every_section_passes(new_server):
    result = run(sys.executable, SHARED / "replay", "--port", new_server().port,
                 SHARED / "walkthrough.txt")
    assert result.stdout.endswith(b" passed, 0 failed\n")
