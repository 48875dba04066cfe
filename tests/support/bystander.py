"""A client that goes about its own business while a test does its worst."""

import time
from concurrent.futures import ThreadPoolExecutor

from support.waiting import wait_until


class Bystander:
    """Within `with`, it keeps sending a command, and any error or hang-up fails the test.

    Its longest wait is printed and never asserted, since that depends on the machine.
    """

    def __init__(self, server, command=("INCR", "bystander")):
        self._client, self._command = server.connect(), command
        self._pool, self._is_done = ThreadPoolExecutor(1), False
        self.answers, self.longest_wait_s = 0, 0

    def __enter__(self):
        self._running = self._pool.submit(self._run)
        self.wait_for_answers()
        return self

    def __exit__(self, error_type, *_):
        try:
            if not error_type:
                self.wait_for_answers()
        finally:
            self._is_done = True
            self._pool.shutdown(wait=not error_type)
        print(f"The bystander waited {self.longest_wait_s * 1000:.0f} ms at most")

    def wait_for_answers(self, count=2):
        """Returns once it has been answered so many more times."""
        goal = self.answers + count
        wait_until(lambda: self.answers >= goal or self._running.done(), "the bystander's answers")
        if self._running.done():
            self._running.result()

    def _run(self):
        while not self._is_done:
            start_s = time.monotonic()
            self._client.call(*self._command)
            self.longest_wait_s = max(self.longest_wait_s, time.monotonic() - start_s)
            self.answers += 1
            time.sleep(0.002)
