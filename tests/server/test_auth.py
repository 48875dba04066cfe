"""Passwords, and what guards a server from those who have none."""

import fcntl
import socket
import struct

import pytest

from support import Client, StartupError, as_dict, raises, raises_like

NOAUTH = "NOAUTH Authentication required."
WRONGPASS = "WRONGPASS invalid username-password pair or user is disabled."


@pytest.fixture
def locked(server):
    admin = server.connect()
    admin.config("SET", "requirepass", "secret")
    return server


def test_nothing_runs_before_auth(locked):
    client = locked.connect()
    for command in [["PING"], ["SET", "k", 1], ["MULTI"], ["SUBSCRIBE", "c"], ["ACL", "WHOAMI"]]:
        with raises(NOAUTH):
            client.call(*command)
    for credentials in [["wrong"], [""], ["secret\0"], ["nobody", "secret"], ["DEFAULT", "secret"]]:
        with raises(WRONGPASS):
            client.auth(*credentials)
    assert client.auth("secret") == "OK"
    with raises(WRONGPASS):
        client.auth("wrong")
    assert client.get("k") is None


def test_hello_logs_in_or_changes_nothing(locked):
    client = locked.connect()
    with raises_like("^NOAUTH HELLO must be called"):
        client.hello(3)
    with raises(WRONGPASS):
        client.hello(3, "AUTH", "default", "wrong", "SETNAME", "me")
    assert as_dict(client.hello(2, "AUTH", "default", "secret"))[b"proto"] == 2
    assert client.client("GETNAME") is None


def test_reset_logs_out_even_within_a_pipeline(locked):
    replies = locked.connect().pipeline([["AUTH", "secret"], ["PING"], ["RESET"], ["PING"]])
    assert list(map(str, replies)) == ["OK", "PONG", "RESET", NOAUTH]


def test_a_new_password_holds_for_new_connections_only(server):
    client = server.connect()
    with raises_like("^ERR AUTH <password> called without any password"):
        client.auth("secret")
    assert client.auth("default", "anything") == "OK"
    client.config("SET", "requirepass", "secret")
    late = server.connect()
    with raises(NOAUTH):
        late.ping()
    client.config("SET", "requirepass", "")
    assert late.ping() == "PONG"
    client.config("SET", "requirepass", "secret")
    with raises(NOAUTH):
        late.ping()


@pytest.mark.ondol_only
def test_a_failed_config_set_keeps_the_password_from_acl(new_server):
    server = new_server()
    admin = server.connect()
    admin.acl("SETUSER", "default", ">secret")
    for setting in [["tcp-keepalive", "x"], ["tls-replication", "yes"]]:
        with raises_like("CONFIG SET failed"):
            admin.config("SET", "requirepass", "other", *setting)
        assert server.connect().auth("secret") == "OK"


@pytest.mark.parametrize("start, what", [
    (b"*11\r\n", b"multibulk"), (b"*1\r\n$16385\r\n", b"bulk")])
def test_requests_are_small_before_auth(locked, start, what):
    client = locked.connect()
    client.send_raw(start)
    assert client.read_until_closed() == (
        b"-ERR Protocol error: unauthenticated " + what + b" length\r\n")


@pytest.mark.ondol_only
def test_a_large_request_may_follow_auth_in_one_packet(locked):
    commands = [["AUTH", "secret"], ["RPUSH", "k", *range(20), "x" * 20000]]
    assert locked.connect().pipeline(commands) == ["OK", 21]


def test_a_guest_that_reads_nothing_is_cut_off(locked):
    client = locked.connect()
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            client.send_raw(b"PING\r\n" * 10000)


@pytest.mark.parametrize("head", [b"POST / HTTP/1.1\r\n", b"PUT / HTTP/1.1\r\nhost: example\r\n"])
def test_the_body_of_an_http_request_does_not_run(server, head):
    browser = server.connect()
    browser.send_raw(head + b"\r\nSET k v\r\n")
    browser.read_until_closed()
    assert server.connect().exists("k") == 0


@pytest.fixture
def outside_address():
    """An address of this machine that is not loopback. It is used only as a source."""
    get_address = 0x8915  # SIOCGIFADDR
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            try:
                reply = fcntl.ioctl(probe, get_address, struct.pack("40s", name.encode()))
            except OSError:
                continue
            if reply[20] != 127:
                return socket.inet_ntoa(reply[20:24])
    pytest.skip("this machine has only loopback addresses")


def test_protected_mode_lets_others_in_only_with_a_password(server, outside_address):
    def visit(source=outside_address):
        return Client(socket.create_connection(server.address, source_address=(source, 0)))

    with visit() as visitor:
        assert visitor.read_until_closed().startswith(b"-DENIED Redis is running in protected mode")
    with visit("127.0.0.1") as admin:
        admin.config("SET", "protected-mode", "no")
        with visit() as visitor:
            assert visitor.ping() == "PONG"
        admin.config("SET", "protected-mode", "yes", "requirepass", "secret")
        with visit() as visitor:
            assert visitor.auth("secret") == "OK"


@pytest.mark.ondol_only
@pytest.mark.parametrize("config, arguments", [
    ("requirepass hunter2 hunter2", []), ('requirepass "hunter2', []), ("requirpass hunter2", []),
    ("user alice on >hunter2 hunter2", []), ("user alice <hunter2", []),
    ('requirepass "hunter2\\x00"', []), ("requirepass=hunter2", []),
    ("", ["--requirepass", "hunter2", "hunter2"]), ("", ["--requirepass=hunter2", "x", "y"]),
    ("", ['--requirepass "hunter2']), ("", ["--user", "alice", ">hunter2", "(hunter2"]),
])
def test_start_up_errors_show_no_password(new_server, config, arguments):
    with pytest.raises(StartupError) as caught:
        new_server(*arguments, config=config + "\n")
    assert "hunter2" not in str(caught.value)
