"""The benchmark counts rightly and fails loudly. No test here looks at a speed."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bench import catalog, generator, report, sweep
from bench.runner import Result

NESTED_REPLY = (b"*7\r\n$8\r\n\r\n-ERR\r\n\r\n$-1\r\n*0\r\n%1\r\n+a\r\n~2\r\n_\r\n,1.5\r\n"
                b":-12\r\n=5\r\ntxt:x\r\n$0\r\n\r\n")
ROOT = Path(catalog.__file__).parent.parent
NOT_DATA = {"cluster", "connection", "pubsub", "scripting", "server", "transactions"}
NOT_SWEPT = {
    "MIGRATE", "WAIT", "WAITAOF",  # Wait for another server or for the disk.
    "RESTORE", "RESTORE-ASKING", "BF.LOADCHUNK",  # Take binary; RESTORE is timed in a script.
    "OBJECT FREQ",  # Needs an LFU policy, which OBJECT IDLETIME refuses.
}


def start_load(*arguments):
    return subprocess.Popen([generator.PATH, "--ms=60000", *arguments], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def tally_of(process):
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    return json.loads(output.splitlines()[-1])


def load_answered_with(pieces):
    """Runs one command against a mock that sends its reply in the given pieces."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        process = start_load(f"--port={listener.getsockname()[1]}", "--probe", "--count=1", "X")
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.recv(100)
            connection.sendall(b"+PONG\r\n")
            connection.recv(100)
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.001)
    return process


@pytest.mark.parametrize("size", [1, 2, 5, len(NESTED_REPLY)])
def test_a_reply_counts_once_however_it_is_cut(size):
    pieces = [NESTED_REPLY[at:at + size] for at in range(0, len(NESTED_REPLY), size)]
    tally = tally_of(load_answered_with(pieces))
    assert (tally["reply_bytes"], tally["nulls"]) == (len(NESTED_REPLY), 2)


@pytest.mark.parametrize("reply, message", [
    (b"*2\r\n:1\r\n-ERR inside EXEC\r\n", "error reply: ERR inside EXEC"),
    (b"+OK\r\n+OK\r\n", "more replies than commands"),
    (b"*2\r\n:1\r\n", "the server closed the connection"),
    (b"hello\r\n", "not a reply: hello"),
])
def test_a_bad_reply_fails_the_run(reply, message):
    process = load_answered_with([reply])
    assert process.communicate(timeout=60)[1] == f"ondol-load: {message}\n"
    assert process.returncode == 1


def test_fields_hold_what_their_expressions_say(redis_server):
    tally = tally_of(start_load(
        f"--port={redis_server.port}", "--count=1001", "--pipeline=7", "--first=5",
        "SET k:<seq*3+1:5> <prev/2%7:1>", "SADD dice <rand(6)+1:1>"))
    client = redis_server.connect()
    numbers = [seq * 3 + 1 for seq in range(5, 1006)]
    assert (tally["commands"], client.dbsize()) == (2002, 1002)
    assert client.mget(*(f"k:{n:05}" for n in numbers)) == [b"%d" % (n // 2 % 7) for n in numbers]
    assert sorted(client.smembers("dice")) == [b"1", b"2", b"3", b"4", b"5", b"6"]


def test_a_batch_larger_than_the_socket_buffers_is_sent_whole(redis_server):
    tally_of(start_load(f"--port={redis_server.port}", "--count=8", "--pipeline=8",
                        "APPEND text <text:1000000>"))
    assert redis_server.connect().strlen("text") == 8_000_000


@pytest.mark.parametrize("field", ["<10:1>", "<100:2>", "<seq>", "<seq/0:1>", "<rand(0):1>", "<"])
def test_a_bad_field_sends_nothing(redis_server, field):
    process = start_load(f"--port={redis_server.port}", "--count=1", f"SET key {field}")
    assert process.communicate(timeout=60)[1].startswith("ondol-load: ")
    assert (process.returncode, redis_server.connect().dbsize()) == (1, 0)


def test_a_fixed_rate_is_kept_and_a_stall_counts_against_all_that_it_delays():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        process = start_load(f"--port={listener.getsockname()[1]}", "--probe", "--rate=1000",
                             "--ms=200", "X")
        with listener.accept()[0] as connection:
            requests = 0
            while connection.recv(100):
                requests += 1
                time.sleep(0.3 if requests == 2 else 0)
                connection.sendall(b"+OK\r\n")
    tally = tally_of(process)
    assert tally["commands"] == requests - 1 == 200
    assert tally["p999_ns"] >= tally["p99_ns"] > 250_000_000


def test_consumers_take_every_job(redis_server):
    tally_of(start_load(f"--port={redis_server.port}", "--count=300", "--connections=2",
                        "--consumers=5", "RPUSH jobs x"))
    assert redis_server.connect().llen("jobs") == 0


def test_reconnecting_takes_a_connection_for_each_batch(new_peer):
    peer = new_peer("redis")
    client = peer.connect()
    client.call("CONFIG", "RESETSTAT")
    tally_of(start_load(f"--port={peer.port}", "--probe", "--count=20", "--reconnect=1", "PING"))
    assert b"total_connections_received:21\r" in client.call("INFO", "stats")


@pytest.mark.parametrize("server, arguments, least", [
    ("Redis", ["--groups=^(?!under)"], 60),
    ("Ondol", ["--suite=sweep", "--groups=small"], 250),
    ("Ondol", ["--suite=situations", "--rows=^(?!.*(10,000|idle))", "--scale=0.002"], 30),
], ids=["main", "sweep", "situations"])
def test_the_rows_run(tmp_path, server, arguments, least):
    subprocess.run([sys.executable, "-m", "bench", f"--servers={server}", "--quick", "--round-ms=1",
                    "--scale=0.01", f"--json={tmp_path / 'out'}", *arguments],
                   cwd=ROOT, check=True)
    rows = json.loads((tmp_path / "out").read_text())["rows"]
    assert len(rows) > least
    assert [row["name"] for row in rows if row["servers"][server]["figure"] is None] == []


def test_the_sweep_leaves_out_no_data_command():
    manual = (ROOT / "docs/commands.md").read_text()
    sections = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", manual, re.MULTILINE | re.DOTALL))
    assert sections.keys() > NOT_DATA
    commands = {name for section in sections.keys() - NOT_DATA for name in re.findall(
        r"^\| `((?:OBJECT |XGROUP |XINFO )?[A-Z._-]+)", sections[section], re.MULTILINE)}
    lines = {command for row in sweep.read_rows() for command in row.commands}
    swept = {" ".join(line.split()[:words]) for line in lines for words in (1, 2)}
    assert {name for name in commands - swept if not name.endswith(" HELP")} == NOT_SWEPT


def test_a_group_is_judged_by_medians_against_the_better_peer_and_only_when_whole():
    first, second = rows = [row for row in catalog.read_rows() if row.group.name == "Atomic"][:2]
    table = {
        first: {"Ondol": Result([1, 10, 99]), "Redis": Result([20]), "Valkey": Result([30])},
        second: {"Ondol": Result([10]), "Redis": Result([90]), "Valkey": Result([45])},
    }

    def summary():
        line = report.markdown(table, rows).splitlines()[-1]
        return [cell.strip() for cell in line.split("|") if cell.strip()]

    assert report.as_json(table)["groups"][0]["ratio"] == pytest.approx(3)
    assert summary()[2:] == ["2.5×", "met"]
    table[first]["Ondol"].setback = "missing"
    assert summary() == ["**Geometric mean, 1 of 2 rows**", "4.50×", "2.5×"]
