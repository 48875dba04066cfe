"""ondol-cli prints what redis-cli prints, and works against Redis."""

import pytest

from support import encode
from support.cli import Mock, Terminal, run_cli
from support.programs import peer_program

FORMATS = [[], ["--no-raw"], ["--raw", "-d", "|", "-D", ";"], ["--csv"]]

COMMANDS = r"""
FLUSHALL
SET k "a\"b\\c\n\t\x01\x7f\xff"
GET missing
INCR k
NOSUCHCOMMAND a b
RPUSH l 1 2 3 4 5 6 7 8 9 10 "" 'it\'s'
LRANGE l 0 -1
LRANGE none 0 -1
LPOP none 2
MGET none none
HSET h a 1 b 2
HGETALL h
HGETALL none
SADD s 1 2
SMEMBERS s
SMEMBERS none
ZADD z 1.5 a inf b
ZSCORE z a
ZRANGE z 0 -1 WITHSCORES
XADD x 1-1 f v
XGROUP CREATE x g 0
XREAD STREAMS x 0
XINFO GROUPS x
XINFO STREAM x FULL
COMMAND DOCS hset
COMMAND INFO get
CONFIG HELP
INFO cluster
LATENCY DOCTOR
MULTI
INCR l
HGETALL h
EXEC
EVAL "redis.setresp(3); return {true, false, {double=3.5}, {map={}}, {ok='fine'}}" 0
2 PING
"""

SHAPES = [
    b"+\r\n", b"$0\r\n\r\n", b"*-1\r\n", b",-inf\r\n", b"#f\r\n", b'=9\r\ntxt:a\nb"c\r\n',
    b"$256\r\n" + bytes(range(256)) + b"\r\n",
    b"*101\r\n" + b"*10\r\n" + b":1\r\n" * 110,
    b"%10\r\n" + b"+k\r\n~2\r\n+a\r\n+b\r\n" * 10,
    b"%3\r\n+a\r\n*1\r\n:1\r\n+b\r\n*0\r\n+c\r\n%1\r\n+c\r\n+d\r\n",
    b"%2\r\n*2\r\n:1\r\n:2\r\n+v\r\n:1\r\n*1\r\n*2\r\n:1\r\n:2\r\n",
    b"%1\r\n+a\r\n%1\r\n+c\r\n*2\r\n:1\r\n:2\r\n",
    b"*5\r\n-ERR a\r\n=7\r\ntxt:a\nb\r\n>0\r\n_\r\n>1\r\n#t\r\n",
    b">2\r\n$10\r\ninvalidate\r\n*2\r\n$1\r\nk\r\n$1\r\nl\r\n:1\r\n",
    b">2\r\n$10\r\ninvalidate\r\n_\r\n:1\r\n",
]


def piped(*arguments, **options):
    """What each client prints."""
    return [run_cli(*arguments, program=program, **options).stdout
            for program in [None, peer_program("redis-cli")]]


def on_terminal(*arguments, input_path=None):
    shown = []
    for program in [None, peer_program("redis-cli")]:
        with open(input_path or "/dev/null") as file, \
                Terminal(*arguments, program=program, stdin=file) as terminal:
            terminal.finish()
            shown.append(terminal.received)
    return shown


@pytest.fixture(params=["ondol", "redis"])
def either_server(request):
    return request.getfixturevalue("server" if request.param == "ondol" else "redis_server")


@pytest.mark.parametrize("flags", FORMATS, ids=" ".join)
def test_replies_in_a_pipe(either_server, protocol, flags):
    ours, theirs = piped(either_server, f"-{protocol}", *flags, input=COMMANDS + "GET k\n")
    assert ours == theirs and b"NOSUCHCOMMAND" in ours


def test_replies_on_a_terminal(either_server, protocol, tmp_path):
    path = tmp_path / "commands"
    path.write_text(COMMANDS + "GET k\n")
    ours, theirs = on_terminal(either_server, f"-{protocol}", input_path=path)
    assert ours == theirs and b"(integer) 12" in ours


def test_replies_as_json(redis_server, protocol):
    """Errors and infinities are left out, for which redis-cli prints no valid JSON."""
    lines = [line for line in COMMANDS.splitlines() if not line.startswith(("INCR", "NO", "ZR"))]
    ours, theirs = piped(redis_server, "--json", f"-{protocol}", input="\n".join(lines) + "\nGET k")
    assert ours == theirs


@pytest.mark.parametrize("shape", SHAPES, ids=range(len(SHAPES)))
def test_rare_shapes(shape):
    with Mock(shape) as mock:
        for flags in FORMATS:
            ours, theirs = piped(mock, "-3", *flags, "x")
            assert ours == theirs
        ours, theirs = on_terminal(mock, "-3", "x")
        assert ours == theirs


def test_flags(redis_server, tmp_path):
    script = tmp_path / "script.lua"
    script.write_text("return {KEYS, ARGV}")
    redis_server.connect().mset(*range(10))
    for arguments in [["-r", 2, "-i", 0.001, "ping"], ["-x", "echo"], ["-X", "t", "echo", "t"],
                      ["-n", 3, "dbsize"], ["--eval", script, "a", ",", "b"], ["--eval", script],
                      ["--scan"], ["--no-raw", "--scan", "--pattern", "[24]"], ["quit"],
                      ["-D", ";", "info", "cluster"]]:
        ours, theirs = piped(redis_server, *arguments, input=b"a\0\n")
        assert sorted(ours.split(b"\n")) == sorted(theirs.split(b"\n")), arguments


def test_pipe(redis_server):
    ours, theirs = piped(redis_server, "--pipe", input=encode("SET", "k", 1) * 999 + b"PING\r\n")
    assert ours == theirs
    ours, theirs = piped(redis_server, "--pipe", input=b"SET k\r\n", status=1)
    assert ours == theirs


def test_messages(redis_server, protocol):
    shown = []
    for program in [None, peer_program("redis-cli")]:
        with Terminal(redis_server, f"-{protocol}", "--raw", "subscribe", "a", "b",
                      program=program) as terminal:
            terminal.expect("b\n2\n")
            redis_server.connect().publish("b", "end")
            terminal.expect("end\n")
        lines = terminal.text.splitlines()
        shown.append([line for line in lines if line and "Reading" not in line])
    assert shown[0] == shown[1]


def test_the_prompt_and_the_tools_against_redis(redis_server):
    with Terminal(redis_server) as terminal:
        terminal.expect("> ")
        assert terminal.ask("rpush 목록 a b") == "(integer) 2"
        assert "Did you mean LRANGE?" in terminal.ask("lrnage")
    assert '2 items    "목록"' in run_cli(redis_server, "--bigkeys").out
    assert ' B        "목록"' in run_cli(redis_server, "--memkeys").out
    assert run_cli(redis_server, "--stat", "-r", 1).out.splitlines()[1].split()[0] == "1"
