"""Runs jobs through RQ's forking worker. Argument: port."""

import math
import operator
import sys

from redis import Redis
from rq import Queue, Retry, Worker

redis = Redis("127.0.0.1", int(sys.argv[1]))
queue = Queue(connection=redis)
jobs = [queue.enqueue(math.factorial, n) for n in range(10)]
dependent = queue.enqueue(operator.add, 1, 2, depends_on=jobs)
doomed = queue.enqueue(operator.truediv, 1, 0, retry=Retry(max=2))
assert dependent.get_status() == "deferred" and len(queue) == 11

Worker([queue], connection=redis).work(burst=True, logging_level="CRITICAL")

assert [job.return_value() for job in jobs] == [math.factorial(n) for n in range(10)]
assert dependent.return_value() == 3
assert queue.failed_job_registry.get_job_ids() == [doomed.id]
assert "ZeroDivisionError" in doomed.latest_result().exc_string
assert queue.finished_job_registry.count == 11 and len(queue) == 0
print("done")
