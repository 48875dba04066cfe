"""Commands from the command line and from standard input, and how replies are printed."""

import json
import re

import pytest

from support import wait_until
from support.cli import Mock, Terminal, run_cli
from support.programs import ROOT


def test_a_pipe_gets_bare_values_and_a_terminal_gets_types(server):
    server.connect().rpush("l", "a b", 2)
    assert run_cli(server, "lrange", "l", 0, -1).out == "a b\n2\n"
    with Terminal(server, "lrange", "l", 0, -1) as terminal:
        assert terminal.finish() == '1) "a b"\n2) "2"\n'


@pytest.mark.parametrize("value, shown", [
    ("온돌 é 日本 👩‍👧".encode(), '"온돌 é 日本 👩‍👧"'),
    ('한\n"글"\\\x1b[2J\x7f'.encode(), r'"한\n\"글\"\\\x1b[2J\x7f"'),
    ("가\u009b\u202e나".encode(), r'"가\xc2\x9b\xe2\x80\xae나"'),
    ("한".encode() + b"\xff", r'"\xed\x95\x9c\xff"'),
    (b"\xed\x95", r'"\xed\x95"'),
    (b"\xed\xa0\x80\xc0\x80", r'"\xed\xa0\x80\xc0\x80"'),
])
def test_utf8_is_text_and_what_is_shown_can_be_typed_back(server, value, shown):
    client = server.connect()
    client.set("k", value)
    assert run_cli(server, "--no-raw", "get", "k").out == shown + "\n"
    assert run_cli(server, "get", "k").stdout == value + b"\n"
    run_cli(server, input=f"set copy {shown}")
    assert client.get("copy") == value


@pytest.mark.parametrize("flags", [[], ["--raw"], ["--csv"], ["--json"], ["-e"]])
@pytest.mark.parametrize("kind", [b"+", b"-", b",", b":", b"$6\r\n", b"=10\r\ntxt:"])
def test_no_reply_sends_control_bytes_to_a_terminal(flags, kind):
    with Mock(kind + b"\x1b]\xc2\x9b\x07x\r\n") as mock, Terminal(mock, *flags, "x") as terminal:
        terminal.finish(status=int(flags == ["-e"] and kind == b"-"))
    assert terminal.received.isascii() and terminal.received.decode().strip().isprintable()
    assert b"x9b" in terminal.received


def test_json_is_valid_whatever_the_reply():
    reply = b'%2\r\n:1\r\n*4\r\n,inf\r\n-ERR "x"\r\n_\r\n(12\r\n*2\r\n+a\r\n+b\r\n$2\r\n\x00\n\r\n'
    with Mock(reply) as mock:
        assert json.loads(run_cli(mock, "--json", "x").out) == {
            "1": ["inf", {"error": 'ERR "x"'}, None, 12], "a,b": "\0\n"}


@pytest.mark.parametrize("reply, shown", [
    (b"(123456789012345678901\r\n", "(big number) 123456789012345678901"),
    (b"!5\r\nERR x\r\n", "(error) ERR x"),
    (b"|1\r\n+a\r\n*1\r\n+b\r\n*1\r\n|0\r\n:1\r\n", "1) (integer) 1"),
    (b"*1\r\n" * 100000 + b":1\r\n", "1) " * 8192 + "(error) nested too deeply to print"),
], ids=["big number", "long error", "attributes", "deep"])
def test_shapes_that_redis_cli_cannot_print(reply, shown):
    with Mock(reply) as mock:
        assert run_cli(mock, "--no-raw", "x").out == shown + "\n"


def test_x_reads_any_bytes_and_a_long_reply_comes_whole(server, rng):
    value = rng.randbytes(3_000_000)
    run_cli(server, "-x", "set", "k", input=value)
    assert run_cli(server, "-D", "", "get", "k").stdout == value
    run_cli(server, "-X", "?", "set", "j", "?", "ex", 100, input="v\n")
    assert server.connect().get("j") == b"v\n"


def test_arguments_may_look_like_flags(server):
    assert run_cli(server, "echo", "--raw").out == "--raw\n"


def test_repeats(server):
    assert run_cli(server, "-r", 3, "-i", 0.001, "incr", "n").out == "1\n2\n3\n"
    assert run_cli(server, "-r", 0, "incr", "n").out == ""
    with Terminal(server, "-r", -1, "-i", 0.001, "incr", "n") as terminal:
        terminal.expect("(integer) 10\n")


def test_eval_parts_keys_from_arguments_at_the_comma(server, tmp_path):
    script = tmp_path / "script.lua"
    script.write_bytes(b"\xef\xbb\xbfreturn {#KEYS,\r\n KEYS[2], ARGV}\r\n")
    assert run_cli(server, "--eval", script, "a", "b", ",", "c", ",").out == "2\nb\nc\n,\n"
    assert "No such file" in run_cli(server, "--eval", tmp_path / "none", status=1).err


def test_an_error_reply_fails_only_with_e(server):
    assert run_cli(server, "incr").out.startswith("ERR wrong number")
    result = run_cli(server, "-e", "-r", 2, "incr", status=1)
    assert (result.out, result.err) == ("", "ERR wrong number of arguments for 'incr' command\n")
    assert run_cli(server, "-e", input="incr\nping\n", status=1).out.endswith("PONG\n")


def test_lines_of_standard_input_share_a_connection(server):
    result = run_cli(server, input='select 1\r\n\n# note\n2 incr n\nget "n\nget n\nquit\nping\n')
    assert result.out == "OK\n1\n2\n2\n"
    assert result.err.startswith("Line 5: a quote is left open")


def test_lines_stop_when_the_connection_is_lost(server):
    lines = "client kill type normal skipme no\nset k v\n"
    assert "Lost the connection" in run_cli(server, input=lines, status=1).err
    assert server.connect().exists("k") == 0


@pytest.mark.parametrize("typed, meant", [
    ("ZREVVRANGE", "ZREVRANGE"), ("INCRFLOAT", "INCRBYFLOAT"), ("BFEXISTS", "BF.EXISTS"),
    ("gte", "GET"), ("client lsit", "CLIENT LIST"), ("configget", "CONFIG GET"),
    ("frobnicate", None), ("client frobnicate", None),
])
def test_an_unknown_command_gets_a_suggestion(server, typed, meant):
    result = run_cli(server, *typed.split())
    assert result.out.startswith("ERR unknown ")
    assert result.err == (f"Did you mean {meant}?\n" if meant else "")


def test_help_needs_no_server():
    with Mock() as mock:
        assert "  GET key\n  summary: " in run_cli(mock, "help", "get").out
        assert "  CLIENT SETNAME " in run_cli(mock, "help", "CLIENT").out
        assert "group: connection" in run_cli(mock, "help", "client", "list").out
        assert "  HSET " in run_cli(mock, "help", "@hash").out
        assert "@sorted-set" in run_cli(mock, "help").out
        assert "Did you mean HGETALL?" in run_cli(mock, "help", "hgetal").err


def test_subscribing_prints_messages_as_they_come(server, protocol):
    with Terminal(server, f"-{protocol}", "psubscribe", "a*", "b*") as terminal:
        terminal.expect("Reading messages")
        server.connect().publish("b1", "안녕")
        terminal.expect('1) "pmessage"\n2) "b*"\n3) "b1"\n4) "안녕"\n')


def test_monitor_writes_each_line_at_once_into_a_file(server, tmp_path):
    path = tmp_path / "out"
    with path.open("wb") as out, Terminal(server, "monitor", stdout=out):
        wait_until(lambda: path.read_text() == "OK\n")
        server.connect().get("é")
        wait_until(lambda: path.read_text().endswith(r'"GET" "\xc3\xa9"' + "\n"))


def test_output_that_cannot_be_written_is_a_failure(server):
    with open("/dev/full", "wb") as full, Terminal(server, "ping", stdout=full) as terminal:
        assert "No space left" in terminal.finish(status=1)


@pytest.mark.parametrize("arguments, message", [
    (["--nonsense"], "There is no option --nonsense."), (["-n"], "-n needs a value."),
    (["-p", "70000"], "'70000' is not a valid port."), (["-i", "1s"], "'1s' is not a valid"),
    (["-u", "http://x"], "A URI starts with"), (["--scan", "x*"], "take no command"),
    (["--user", "ann"], "--user needs a password"), (["--cacert", "x"], "need --tls"),
])
def test_a_wrong_command_line_says_what_is_wrong(server, arguments, message):
    assert message in run_cli(server, *arguments, status=1).err


def test_the_man_page_has_every_flag_of_the_help():
    page = (ROOT / "packaging/ondol-cli.1").read_text().replace("\\-", "-").replace("\\fP", " ")
    flags = re.compile(r"(?<![\w-])--?[A-Za-z2-3][a-z-]*")
    assert set(flags.findall(run_cli(None, "--help").out)) <= set(flags.findall(page))
