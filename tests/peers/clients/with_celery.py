"""Runs tasks through Celery, with the server as broker and result store. Argument: port."""

import sys

from celery import Celery, chord
from celery.contrib.testing.worker import start_worker

URL = f"redis://127.0.0.1:{sys.argv[1]}"
app = Celery(broker=f"{URL}/0", backend=f"{URL}/1")


@app.task
def square(number):
    return number * number


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True)
def flaky(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0)
    return task.request.retries


with start_worker(app, perform_ping_check=False, shutdown_timeout=60):
    assert (square.s(3) | square.s()).delay().get() == 81
    assert chord(square.s(n) for n in range(30))(total.s()).get() == 8555
    assert flaky.delay().get() == 2
    assert isinstance(square.delay("text").get(propagate=False), TypeError)
    assert [list(reply.values()) for reply in app.control.ping(timeout=60, limit=1)] == [
        [{"ok": "pong"}]]
print("done")
