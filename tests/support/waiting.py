"""Waiting for a condition, so that no test depends on the speed of the machine."""

import time

from support.length import by_length

# Generous, for sanitizer builds on a busy machine. Only a failing test waits this long.
TIMEOUT_S = by_length(60, 600)


def wait_until(condition, what=None, timeout_s=TIMEOUT_S):
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.0005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what or 'a condition'}")
        time.sleep(pause_s)
        pause_s = min(1.5 * pause_s, 0.05)
    return result
