"""Tests marked `long` have a quick form, for CI, and a full one, which `make test-long` runs."""

import os

IS_LONG = bool(os.environ.get("LONG"))


def by_length(quick, full):
    return full if IS_LONG else quick
