"""Requests as bytes: inline, pipelined, in pieces, malformed and cut short."""

import socket

import pytest

from support import encode, raises, wait_until
from support.replies import wrong_arity


@pytest.mark.parametrize("line, value", [
    (b"ECHO word\r\n", b"word"),
    (b"echo word\n", b"word"),
    (b"  ECHO \t word  \r\n", b"word"),
    (b'ECHO "two words"\r\n', b"two words"),
    (b'ECHO ""\r\n', b""),
    (b'ECHO "\\x00\\xfF\\n\\r\\t\\a\\b\\"\\\\\\q\\xZZ"\r\n', b'\0\xff\n\r\t\a\b"\\qxZZ'),
    (b"ECHO 'it\\'s \\n'\r\n", b"it's \\n"),
    (b'ECHO a"b c"\r\n', b"ab c"),
    (b"ECHO " + b"x" * 60_000 + b"\r\n", b"x" * 60_000),
], ids=range(9))
def test_inline_commands(client, line, value):
    client.send_raw(line)
    assert client.read() == value


def test_empty_requests_get_no_reply(client):
    client.send_raw(b"\r\n\n   \r\n*0\r\n*-1\r\n")
    assert client.echo("next") == b"next"


def test_command_names_ignore_case(client):
    assert client.pipeline([["sEt", "k", 1], ["get", "k"], ["GET", "K"]]) == ["OK", b"1", None]


def test_replies_keep_the_order_of_a_long_pipeline(client):
    commands = [c for n in range(3000) for c in (["INCR", "n"], ["ECHO", n], ["GET", "n"])]
    expected = [reply for n in range(3000) for reply in (n + 1, b"%d" % n, b"%d" % (n + 1))]
    assert client.pipeline(commands) == expected


def test_a_request_may_be_split_at_any_byte(client):
    request = encode("SET", "key", "a\r\nvalue of 21 bytes.") + b"GET key\r\n"
    for at in range(1, len(request)):
        # The reply to PING shows that the server has read the first part by itself.
        client.send_raw(encode("PING") + request[:at])
        assert client.read() == "PONG"
        client.send_raw(request[at:])
        assert [client.read(), client.read()] == ["OK", b"a\r\nvalue of 21 bytes."]


def test_a_stream_may_arrive_in_any_pieces(client, rng):
    values = [rng.randbytes(rng.choice([0, 5, 300, 17_000, 70_000])) for _ in range(60)]
    commands = [["ECHO", value] for value in values]
    stream, at = b"".join(encode(*command) for command in commands), 0
    while at < len(stream):
        size = rng.choice([1, 2, 50, 4000, 50_000])
        client.send_raw(stream[at:at + size])
        at += size
    assert client.read_replies(commands) == values


def test_an_unknown_command_is_quoted(client):
    with raises("ERR unknown command 'GETT'"):
        client.gett()
    with raises("ERR unknown command 'GETT', with args beginning with: 'a' 'b' "):
        client.gett("a", "b")
    with raises("ERR unknown command ''"):
        client.call("")


def test_quoted_text_cannot_forge_a_reply_or_flood_it(client):
    with raises("ERR unknown command 'a  +OK', with args beginning with: '%s  :1' "):
        client.call("a\r\n+OK", "%s\r\n:1")
    (error,) = client.pipeline([["x" * 10_000, *["y" * 10_000] * 5]])
    assert len(str(error)) < 400


@pytest.mark.parametrize("command", ["GET", "GET a b", "SET a", "MGET", "CLIENT"])
def test_a_wrong_number_of_arguments_keeps_the_connection(client, command):
    with raises(wrong_arity(command.split()[0].lower())):
        client.call(*command.split())
    assert client.ping() == "PONG"


MALFORMED = [
    (b"*x\r\n", "invalid multibulk length"),
    (b"*\r\n", "invalid multibulk length"),
    (b"*+1\r\n", "invalid multibulk length"),
    (b"*01\r\n", "invalid multibulk length"),
    (b"*2147483648\r\n", "invalid multibulk length"),
    (b"*18446744073709551617\r\n", "invalid multibulk length"),
    (b"*1\r\n$x\r\n", "invalid bulk length"),
    (b"*1\r\n$\r\n", "invalid bulk length"),
    (b"*1\r\n$-1\r\n", "invalid bulk length"),
    (b"*1\r\n$536870913\r\n", "invalid bulk length"),
    (b"*1\r\n$18446744073709551620\r\n", "invalid bulk length"),
    (b"*1\r\n:1\r\n", "expected '$', got ':'"),
    (b"*2\r\n$3\r\nGET\r\n*1\r\n", "expected '$', got '*'"),
    (b'SET k "open\r\n', "unbalanced quotes in request"),
    (b"SET k 'closed'too-soon\r\n", "unbalanced quotes in request"),
]


@pytest.mark.parametrize("request_bytes, error", MALFORMED)
def test_a_malformed_request_ends_the_connection(server, request_bytes, error):
    client = server.connect()
    client.send_raw(encode("SET", "before", 1) + request_bytes + encode("SET", "after", 1))
    assert client.read_until_closed() == b"+OK\r\n-ERR Protocol error: %b\r\n" % error.encode()
    assert server.connect().keys("*") == [b"before"]


@pytest.mark.parametrize("start, error", [
    (b"", "too big inline request"),
    (b"*", "too big mbulk count string"),
    # Redis 8.8 keeps waiting for the end of this one.
    pytest.param(b"*1\r\n$", "too big bulk count string", marks=pytest.mark.ondol_only),
])
def test_a_line_without_an_end_is_refused(server, start, error):
    client = server.connect()
    client.send_raw(start + b"1" * (64 * 1024 + 1))
    with raises(f"ERR Protocol error: {error}"):
        client.read()
    assert client.read_until_closed() == b""


@pytest.mark.parametrize("request_bytes", [encode("MSET", "a", 1, "b", 22), b"SET a 1\r\n"])
def test_nothing_of_a_truncated_command_is_applied(server, request_bytes):
    for length in range(1, len(request_bytes)):
        client = server.connect()
        client.send_raw(request_bytes[:length])
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read_until_closed() == b""
    assert server.connect().dbsize() == 0


def test_a_client_that_has_finished_writing_still_gets_its_replies(client):
    client.send_all([["INCR", "n"]] * 100)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read_until_closed() == b"".join(b":%d\r\n" % n for n in range(1, 101))


def test_a_client_may_leave_in_the_middle_of_its_replies(server):
    client = server.connect()
    client.set("big", "x" * 1_000_000)
    for _ in range(8):
        with server.connect() as leaver:
            leaver.send_all([["GET", "big"]] * 10)
            assert leaver.read_raw(1) == b"$"
    wait_until(lambda: client.info_fields("clients")["connected_clients"] == 2)
