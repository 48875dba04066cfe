"""The command that CONTRIBUTING.md adds still compiles where it says to put it."""

import re
import subprocess

from support.programs import ROOT


def test_the_example_compiles():
    page = (ROOT / "CONTRIBUTING.md").read_text()
    path, code = re.search(r"`(src/\S+\.c)`.*?```c\n(.*?)```", page, re.DOTALL).groups()
    subprocess.run(
        ["cc", "-std=c23", "-D_GNU_SOURCE", "-iquote", "src", "-Wall", "-Werror", "-fsyntax-only",
         "-xc", "-"], input=(ROOT / path).read_text() + code, text=True, cwd=ROOT, check=True)
