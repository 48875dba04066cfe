"""Runs clients at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor


def run_together(tasks, meanwhile=()):
    """Calls each task on a thread of its own, and returns their results.

    Each function of `meanwhile` is called over and over, and at least once, until all the tasks
    have ended. An exception on any thread is raised here.
    """
    ended = threading.Event()

    def repeat(function):
        function()
        while not ended.is_set():
            function()

    with ThreadPoolExecutor(len(tasks) + len(meanwhile)) as pool:
        repeating = [pool.submit(repeat, function) for function in meanwhile]
        try:
            return [future.result() for future in [pool.submit(task) for task in tasks]]
        finally:
            ended.set()
            for future in repeating:
                future.result()
