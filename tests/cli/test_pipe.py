"""--pipe."""

import os

import pytest

from support import encode, wait_until
from support.cli import Mock, Terminal, run_cli

LINES = ["RPUSH l a", 'RPUSH l "한 글"', "RPUSH l ''"]
RESP = [encode("RPUSH", "l", value) for value in ["a", "한 글", ""]]


@pytest.mark.parametrize("text", [
    "\n".join(LINES) + "\n", "\n".join(LINES), "\r\n".join(LINES) + "\r\n", "\r".join(LINES),
    "\ufeff" + "\n\n  # note\n \t".join(LINES) + " \n\n", b"".join(RESP), b"\n".join(RESP),
    b"\xef\xbb\xbf" + RESP[0] + LINES[1].encode() + b"\n#TS:1\r\n" + RESP[2],
    "\n".join(["CLIENT REPLY OFF", *LINES, "CLIENT REPLY ON"]),
])
def test_files_as_people_save_them(server, text):
    assert run_cli(server, "--pipe", input=text).out.endswith("errors: 0, replies: 3\n")
    assert server.connect().lrange("l", 0, -1) == [b"a", "한 글".encode(), b""]


@pytest.mark.parametrize("text, message", [
    ("SET k v\n".encode("utf-16"), "Line 1: the input is UTF-16"),
    ("SET k v\n".encode("utf-16-le"), "Line 1: the input is UTF-16"),
    (RESP[0].replace(b"\r", b""), "Command 1: RESP needs CRLF"),
    (RESP[0].replace(b"\n", b""), "Command 1: RESP needs CRLF"),
    (RESP[0] + RESP[1][:-3], "Command 2: the input ends within this command"),
    (b"*1\r\n$2\r\nPING\r\n", "Command 1: invalid CRLF"),
    ('PING\nSET k "a\nSET k b"\n', "Line 2: a quote is left open"),
    ("SUBSCRIBE a b\nSET k v\n", "Line 1: --pipe cannot subscribe"),
    ("MULTI\nSET k v\n", "The last MULTI has no EXEC"),
])
def test_bad_input_is_named_and_nothing_after_it_runs(server, text, message):
    assert message in run_cli(server, "--pipe", input=text, status=1).err
    assert server.connect().exists("k") == 0


@pytest.mark.parametrize("unit", ["Line", "Command"])
def test_a_failure_is_placed_among_many_commands(server, unit):
    commands = [["SET", f"k{i % 100}", "v" * 200] for i in range(40000)]
    commands[31233] = ["INCRBY", "k1", "가" * 30]
    lines = "".join(" ".join(command) + "\n" for command in commands)
    text = lines if unit == "Line" else b"".join(encode(*words) for words in commands)
    result = run_cli(server, "--pipe", input=text, status=1)
    assert result.out.endswith("errors: 1, replies: 40000\n")
    assert result.err == (f'{unit} 31234: "INCRBY" "k1" "{"가" * 20}"...\n'
                          "  ERR value is not an integer or out of range\n")


def test_a_line_may_be_longer_than_the_server_would_take(server):
    run_cli(server, "--pipe", input="SET k " + "v" * 5_000_000 + "\nQUIT\n")
    assert server.connect().strlen("k") == 5_000_000


def test_failures_within_a_transaction_count_and_show_no_password(server):
    result = run_cli(server, "--pipe", input="MULTI\nSET k v\nINCR k\nEXEC\nAUTH a b\n", status=1)
    assert result.out.endswith("errors: 2, replies: 5\n")
    assert 'Line 4: "EXEC"\n  ERR value is not' in result.err
    assert 'Line 5: "AUTH" ...\n' in result.err


@pytest.mark.parametrize("reply, seconds, message", [
    (b"", 0.05, "No reply for"), (None, 0, "Lost the connection")])
def test_it_says_where_the_replies_stopped(reply, seconds, message):
    with Mock(reply) as mock:
        said = run_cli(mock, "--pipe", "--pipe-timeout", seconds, input="\nINCR n\n", status=1).err
    assert message in said and 'Line 2: "INCR" "n"\n  no reply' in said


def test_long_work_shows_a_bar_and_erases_it(server, tmp_path):
    path = tmp_path / "commands"
    path.write_text("BLPOP q 0.35\nBLPOP q 0.01\n")
    with path.open() as file, Terminal(server, "--pipe", stdin=file) as terminal:
        shown = terminal.finish()
    assert "█" in shown and " commands, " in shown
    assert b"\r\x1b[KAll data transferred" in terminal.received


def test_commands_run_as_they_arrive(server):
    reading, writing = os.pipe()
    with Terminal(server, "--pipe", stdin=reading) as terminal:
        os.close(reading)
        os.write(writing, b"SET k v\nSET j")
        client = server.connect()
        wait_until(lambda: client.exists("k"))
        os.write(writing, b" w\n")
        os.close(writing)
        assert "errors: 0, replies: 2" in terminal.finish()
