"""The reference pages say what the tables do."""

import subprocess
from pathlib import Path

import pytest

from support.programs import server_binary

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("topic", ["commands", "settings"])
def test_the_page_is_current(topic):
    printed = subprocess.check_output([server_binary(), "--help", topic], text=True)
    assert (DOCS / f"{topic}.md").read_text() == printed, "run `make docs`"
