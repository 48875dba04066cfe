"""The measures that a row can name. docs/benchmarks.md describes each."""

import os
import subprocess
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .client import Client
from .errors import Failure
from .generator import Generator, Tally
from .servers import Server, peer_program
from .trial import CPUS, Measure, Schedule, Trial, Unfinished

CONNECTIONS = 50
SETTLE_S = 2.0  # Lets a server finish rehashing or compacting, and drop the loader's buffers.
SNAPSHOT_PATIENCE_S = 120
EXPIRY_KEYS, EXPIRY_LEAD_S, EXPIRY_PATIENCE_S = 1000, 0.5, 2.5
GIVE_BACK_S = 10
LATENCY_ROUNDS = 4  # The length of one sample, which needs many commands beyond its percentile.
IDLE_S = 3
PROGRAM_PATIENCE_S = 300
REPLICA_LOAD_ROUNDS, REPLICA_PATIENCE_S = 10, 120


def _timed_round(trial: Trial, generator: Generator, cpu: int | None = None,
                 length: int = 1) -> Tally:
    row, round_ms = trial.row, length * trial.method.round_ms
    # All servers see the same keys, but no round finds in the cache those of the one before.
    seed = zlib.crc32(f"{row.title} {len(trial.samples)}".encode())
    options = {"connections": CONNECTIONS} | dict(row.options)
    tally = generator.run(
        trial.expand(row.commands), cpu, pipeline=row.pipeline, ms=round_ms, seed=seed,
        warm_up_ms=round_ms // 10, first=trial.next_seq, **options)
    if tally.nulls:
        raise Failure(f"{tally.nulls:,} null replies: the commands miss their data")
    trial.next_seq = tally.next_seq
    return tally


def speed(trial: Trial) -> float:
    tally = _timed_round(trial, trial.generator, cpu=CPUS[-1])
    trial.details = {
        "generator_ns": tally.own_cpu_ns / tally.commands,
        "reply_bytes": tally.reply_bytes / tally.commands,
        "server_busy": tally.server_cpu_ns / tally.elapsed_ns,
    }
    return tally.server_cpu_ns / tally.commands


def elapsed_time(trial: Trial) -> float:
    tally = _timed_round(trial, trial.generator)
    return tally.elapsed_ns / tally.commands


def p99(trial: Trial) -> float:
    return _timed_round(trial, trial.generator, CPUS[-1], LATENCY_ROUNDS).p99_ns / 1000


def p999(trial: Trial) -> float:
    return _timed_round(trial, trial.generator, CPUS[-1], LATENCY_ROUNDS).p999_ns / 1000


def _cost_of_program(trial: Trial, *words: object, **environment: str) -> float:
    """The server's CPU time for each of the dataset's `size` things that the program has done."""
    before = trial.server.cpu_ns()
    ended = subprocess.run(
        ["timeout", str(PROGRAM_PATIENCE_S), "taskset", "--cpu-list", str(CPUS[-1]),
         *map(str, words)], capture_output=True, text=True, env=os.environ | environment)
    if ended.returncode != 0:
        raise Failure(f"{words[0]} ended with status {ended.returncode}: {ended.stderr[-300:]}")
    return (trial.server.cpu_ns() - before) / trial.size


def redis_benchmark(trial: Trial) -> float:
    return _cost_of_program(
        trial, peer_program("redis", "redis-benchmark"), "-h", "127.0.0.1", "-p", trial.server.port,
        "-q", "-n", trial.size, "-r", trial.size, "-P", trial.row.pipeline,
        *trial.row.commands[0].split())


def bullmq(trial: Trial) -> float:
    node = peer_program("node", "node")
    return _cost_of_program(trial, node, Path(__file__).parent / "bullmq_jobs.js",
                            trial.server.port, trial.size,
                            NODE_PATH=str(node.parent.parent / "node_modules"))


def idle_cpu(trial: Trial) -> float:
    time.sleep(SETTLE_S)
    before = trial.server.cpu_ns()
    time.sleep(IDLE_S)
    return (trial.server.cpu_ns() - before) / 1000 / IDLE_S


def resident(trial: Trial) -> float:
    return trial.server.resident_bytes() / 1e6


def memory(trial: Trial) -> float:
    before = trial.server.resident_bytes()
    trial.generator.repeat(trial.expand(trial.row.commands), trial.size)
    time.sleep(SETTLE_S * trial.method.scale)
    return (trial.server.resident_bytes() - before) / trial.size


def longest_wait(trial: Trial) -> float:
    reads = trial.expand(trial.row.background)
    with trial.generator.start(reads, connections=1, pipeline=1) as probe:
        trial.generator.repeat(trial.expand(trial.row.commands), 1)
        time.sleep(0.1)  # Work that is put off until after the reply counts too.
        return probe.stop().longest_wait_ns / 1e6


def snapshot_memory(trial: Trial) -> float:
    server, writes = trial.server, trial.expand(trial.row.background)
    with trial.generator.start(writes, connections=CONNECTIONS, pipeline=trial.row.pipeline,
                               warm_up_ms=200) as writers:
        before = peak = server.resident_bytes_with_children()
        deadline = time.monotonic() + SNAPSHOT_PATIENCE_S
        server.call("BGSAVE")
        while server.info("persistence", "rdb_bgsave_in_progress") == "1":
            if time.monotonic() > deadline:
                raise Failure(f"BGSAVE took more than {SNAPSHOT_PATIENCE_S} s")
            peak = max(peak, server.resident_bytes_with_children())
            time.sleep(0.02)
        peak = max(peak, server.resident_bytes_with_children())
        writers.stop()
    if server.info("persistence", "rdb_last_bgsave_status") != "ok":
        raise Failure("BGSAVE failed")
    return 100 * (peak - before) / before


def save(trial: Trial) -> float:
    started = time.monotonic()
    trial.server.call("SAVE")
    return 1000 * (time.monotonic() - started)


def start_up(trial: Trial) -> float:
    if not (trial.server.folder / "dump.rdb").exists():
        trial.server.call("SAVE")
    return restart(trial)


def restart(trial: Trial) -> float:
    server = trial.server
    keys = server.call("DBSIZE")
    server.kill()
    started = time.monotonic()
    server.start()
    elapsed = time.monotonic() - started
    if (loaded := server.call("DBSIZE")) != keys:
        raise Failure(f"saved {keys} keys but loaded {loaded}")
    return 1000 * elapsed


@contextmanager
def _spare_server(trial: Trial) -> Iterator[Server]:
    """An empty server for a replica, with the peers at their fastest."""
    trial.server.call("CONFIG", "SET", "repl-diskless-sync-delay", "0",
                      "client-output-buffer-limit", "replica 0 0 0")
    with Server(trial.server.program, ["--repl-diskless-load", "on-empty-db"]) as spare:
        yield spare


def _synchronise(primary: Server, replica: Server) -> float:
    started = time.monotonic()
    replica.call("REPLICAOF", "127.0.0.1", str(primary.port))
    while replica.info("replication", "master_link_status") != "up":
        if time.monotonic() > started + REPLICA_PATIENCE_S:
            raise Failure(f"no full sync in {REPLICA_PATIENCE_S} s")
        time.sleep(0.005)
    elapsed = time.monotonic() - started
    if replica.call("DBSIZE") != primary.call("DBSIZE"):
        raise Failure("the replica lacks keys")
    return 1000 * elapsed


def full_sync(trial: Trial) -> float:
    with _spare_server(trial) as replica:
        return _synchronise(trial.server, replica)


def replica_delay(trial: Trial) -> float:
    with _spare_server(trial) as replica:
        _synchronise(trial.server, replica)
        trial.generator.run(trial.expand(trial.row.background), connections=CONNECTIONS,
                            pipeline=trial.row.pipeline,
                            ms=REPLICA_LOAD_ROUNDS * trial.method.round_ms)
        started = time.monotonic()
        end = int(trial.server.info("replication", "master_repl_offset"))
        while int(replica.info("replication", "master_repl_offset")) < end:
            if time.monotonic() > started + REPLICA_PATIENCE_S:
                raise Failure("the replica did not catch up")
            time.sleep(0.001)
        return 1000 * (time.monotonic() - started)


def expiry_delay(trial: Trial) -> float:
    trial.server.call("CONFIG", "SET", "notify-keyspace-events", "Ex")
    with Client(trial.server.socket_path) as subscriber:
        subscriber.call("SUBSCRIBE", "__keyevent@0__:expired")
        due_ms = round(1000 * (time.time() + EXPIRY_LEAD_S))
        trial.generator.repeat(trial.expand(trial.row.commands, due_ms=due_ms), EXPIRY_KEYS)
        deadline, events = due_ms / 1000 + EXPIRY_PATIENCE_S, 0
        with suppress(TimeoutError):
            while events < EXPIRY_KEYS and (left_s := deadline - time.time()) > 0:
                subscriber.receive(left_s)
                events += 1
        if events < EXPIRY_KEYS:
            raise Unfinished(f"{events} of {EXPIRY_KEYS:,} in {EXPIRY_PATIENCE_S} s")
        return 1000 * time.time() - due_ms


def memory_kept(trial: Trial) -> float:
    time.sleep(SETTLE_S)
    before = trial.server.resident_bytes()
    # A repetition deletes all but one of a run of neighbouring keys.
    deletions = trial.expand(trial.row.commands)
    trial.generator.repeat(deletions, max(1, trial.size // (len(deletions) + 1)))
    time.sleep(GIVE_BACK_S)
    return 100 * trial.server.resident_bytes() / before


def second_worker(trial: Trial) -> float:
    with Server(trial.server.program, trial.row.data.settings, workers=2) as pair:
        generator = trial.method.generator(pair)
        generator.load(trial.row.data.load, trial.size)
        one, two = _timed_round(trial, trial.generator), _timed_round(trial, generator)
    return (two.commands / two.elapsed_ns) / (one.commands / one.elapsed_ns)


MEASURES = {
    "speed": Measure(speed, "ns", Schedule.ROUNDS, pinned=True),
    "elapsed": Measure(elapsed_time, "ns", Schedule.ROUNDS),
    "p99": Measure(p99, "µs", Schedule.ROUNDS, pinned=True),
    "p99.9": Measure(p999, "µs", Schedule.ROUNDS, pinned=True),
    "redis-benchmark": Measure(redis_benchmark, "ns", Schedule.TURNS, pinned=True),
    "bullmq": Measure(bullmq, "ns", Schedule.TURNS, pinned=True),
    "idle-cpu": Measure(idle_cpu, "µs", Schedule.TOGETHER),
    "resident": Measure(resident, "MB", Schedule.TOGETHER),
    "memory": Measure(memory, "B", Schedule.TOGETHER),
    "longest-wait": Measure(longest_wait, "ms", Schedule.TURNS),
    "snapshot-memory": Measure(snapshot_memory, "%", Schedule.TURNS),
    "save": Measure(save, "ms", Schedule.TURNS),
    "start-up": Measure(start_up, "ms", Schedule.TURNS),
    "restart": Measure(restart, "ms", Schedule.TURNS),
    "full-sync": Measure(full_sync, "ms", Schedule.TURNS),
    "replica-delay": Measure(replica_delay, "ms", Schedule.TURNS),
    "expiry-delay": Measure(expiry_delay, "ms", Schedule.TURNS),
    "memory-kept": Measure(memory_kept, "%", Schedule.TOGETHER),
    "second-worker": Measure(second_worker, "×", Schedule.ROUNDS, higher_is_better=True),
}
