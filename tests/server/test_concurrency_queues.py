"""Producers and consumers on four workers: each element goes to exactly one client, in order."""

from functools import partial

import pytest

from support.threads import run_together

PRODUCERS = 3
JOBS = 600  # From each producer.
ALL_JOBS = sorted((producer, n) for producer in range(PRODUCERS) for n in range(JOBS))


def produce(client, producer, command_for):
    for start in range(0, JOBS, 10):
        client.pipeline(command_for(f"{producer}:{n}", n) for n in range(start, start + 10))


def producers(server, command_for):
    return [partial(produce, server.connect(), p, command_for) for p in range(PRODUCERS)]


def parse(jobs):
    return [tuple(map(int, job.split(b":"))) for job in jobs]


def assert_in_order(jobs):
    for producer in range(PRODUCERS):
        own = [job for job in jobs if job[0] == producer]
        assert own == sorted(own)


def take(client, command, count):
    return parse(client.call(*command)[1] for _ in range(count))


def test_each_job_reaches_one_consumer_in_order(server):
    consumers = [partial(take, server.connect(), ["BLPOP", "q", 0], PRODUCERS * JOBS // 4)
                 for _ in range(4)]
    taken = run_together(consumers + producers(server, lambda job, n: ["RPUSH", "q", job]))[:4]
    assert sorted(sum(taken, [])) == ALL_JOBS
    for jobs in taken:
        assert_in_order(jobs)


@pytest.mark.parametrize("pop, push", [
    ("BLPOP", lambda job, n: ["RPUSH", f"q{n % 5}", job]),
    ("BZPOPMIN", lambda job, n: ["ZADD", f"q{n % 5}", n, job]),
], ids=["lists", "sorted sets"])
def test_consumers_of_several_queues_share_all_the_jobs(server, rng, pop, push):
    queues = [f"q{n}" for n in range(5)]
    consumers = [partial(take, server.connect(), [pop, *rng.sample(queues, 5), 0],
                         PRODUCERS * JOBS // 4) for _ in range(4)]
    assert sorted(sum(run_together(consumers + producers(server, push))[:4], [])) == ALL_JOBS
    assert server.connect().dbsize() == 0


def test_no_job_is_lost_to_a_timeout_or_an_unblocking(server):
    taken, clients, meddler = [], [server.connect() for _ in range(4)], server.connect()
    unblock = partial(meddler.pipeline, [["CLIENT", "UNBLOCK", c.client("ID")] for c in clients])

    def poll(client):
        taken.extend(reply[1] for reply in client.pipeline([["BLPOP", "q", 0.001]] * 5) if reply)

    run_together(producers(server, lambda job, n: ["RPUSH", "q", job]),
                 meanwhile=[unblock, *(partial(poll, client) for client in clients)])
    assert sorted(parse(taken + meddler.lrange("q", 0, -1))) == ALL_JOBS


def test_a_line_of_movers_keeps_every_job_in_exactly_one_list(server):
    stages, auditor = [f"stage:{n}" for n in range(4)], server.connect()

    def move(client, source, destination):
        for _ in range(PRODUCERS * JOBS // 20):
            client.pipeline([["BLMOVE", source, destination, "LEFT", "RIGHT", 0]] * 20)

    totals = [0]

    def audit():
        totals.append(sum(auditor.transaction(["LLEN", stage] for stage in stages)))

    movers = [partial(move, server.connect(), *pair) for pair in zip(stages, stages[1:])]
    run_together(movers + producers(server, lambda job, n: ["RPUSH", stages[0], job]),
                 meanwhile=[audit])
    assert totals == sorted(totals)
    jobs = parse(auditor.lrange(stages[-1], 0, -1))
    assert sorted(jobs) == ALL_JOBS
    assert_in_order(jobs)
