"""Job queues and a metrics exporter do real work on a server with default settings."""

import http.client
import json
import sys

import pytest

from peers.programs import CLIENTS, run, run_client_script, running
from support import wait_until
from support.programs import peer_prefix


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.mark.parametrize("script", ["with_bullmq.js", "with_ioredis.js"])
def test_node_application(server, script):
    assert run_client_script(script, server.port) == b"done\n"


@pytest.mark.parametrize("script", ["with_celery.py", "with_rq.py"])
def test_python_application(server, script):
    assert run(sys.executable, CLIENTS / script, server.port).stdout == b"done\n"


def test_sidekiq(server):
    client = server.connect()
    with running("sidekiq", "--require", CLIENTS / "sidekiq_jobs.rb",
                 env={"REDIS_URL": f"redis://127.0.0.1:{server.port}"}) as sidekiq:
        wait_until(lambda: client.llen("squares") == 101 and client.zcard("dead"), "the jobs")
        wait_until(lambda: client.scard("processes") == 1, "a heartbeat")
        sidekiq.terminate()
        wait_until(lambda: client.get("stat:processed") == b"102", "the last statistics")
    assert sorted(map(int, client.lrange("squares", 0, -1))) == [n * n for n in range(1, 102)]
    assert json.loads(client.zrange("dead", 0, 0)[0])["error_message"] == "never"


def scrape(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    except ConnectionError:
        return None
    finally:
        connection.close()
    samples = (line.rsplit(" ", 1) for line in lines if line.startswith("redis_"))
    return {name.removeprefix("redis_"): float(value) for name, value in samples}


def test_prometheus_exporter(server, free_port):
    port = free_port()
    server.connect().pipeline([
        ["SET", "a", 5, "EX", 3600], ["GET", "a"], ["GET", "b"], ["LPUSH", "a", "x"],
        ["RPUSH", "jobs", 1, 2, 3], ["XADD", "log", "*", "f", "v"],
        ["XGROUP", "CREATE", "log", "readers", 0]])
    program = peer_prefix("debian") / "bin/prometheus-redis-exporter"
    with running(program, f"-redis.addr=redis://127.0.0.1:{server.port}",
                 f"-web.listen-address=127.0.0.1:{port}", "-check-keys=jo*", "-check-streams=log",
                 "-export-client-list", "-include-config-metrics") as exporter:
        metrics = wait_until(lambda: exporter.poll() is None and scrape(port), "the exporter")
    expected = {
        "up": 1, 'exporter_last_scrape_error{err=""}': 0, "connected_clients": 2,
        'db_keys{db="db0"}': 3, 'db_keys_expiring{db="db0"}': 1,
        'commands_total{cmd="get"}': 2, 'commands_failed_calls_total{cmd="lpush"}': 1,
        'errors_total{err="WRONGTYPE"}': 1, "keyspace_hits_total": 1, "keyspace_misses_total": 1,
        'key_size{db="db0",key="jobs"}': 3, 'stream_length{db="db0",stream="log"}': 1,
        'stream_groups{db="db0",stream="log"}': 1, "connected_slaves": 0, "evicted_keys_total": 0,
        "blocked_clients": 0, "loading_dump_file": 0}
    expected["config_maxclients"] = int(server.connect().config_get("maxclients"))
    assert {name: metrics.get(name) for name in expected} == expected
    assert metrics["memory_used_bytes"] > 0
    assert {"slowlog_length", "memory_max_bytes", "uptime_in_seconds"} <= metrics.keys()
