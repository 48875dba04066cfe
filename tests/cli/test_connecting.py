"""Addresses, passwords and TLS, and what the client says when they are wrong."""

import pytest

from support.certificates import Authority
from support.cli import Mock, Terminal, run_cli


@pytest.fixture
def guarded(new_server):
    return new_server(requirepass="p@ss", config="user ann on >a:b ~* +@all", threads=1)


def test_a_refused_connection_says_what_to_try(free_port, tmp_path):
    port = free_port()
    said = run_cli(None, "-p", port, "ping", status=1).err
    assert f"Could not connect to 127.0.0.1:{port}: Connection refused\nIs the server" in said
    assert "unixsocket" in run_cli(None, "-s", tmp_path / "none", "ping", status=1).err


def test_another_protocol_or_silence_is_named():
    with Mock(b"HTTP/1.1 400 Bad Request\r\n") as mock:
        assert "not in Redis's protocol" in run_cli(mock, "ping", status=1).err
    with Mock(b"") as mock:
        assert "No answer from" in run_cli(mock, "-t", 0.05, "-n", 1, "ping", status=1).err


def test_unix_socket_and_shutdown(new_server):
    server = new_server(port=0, unixsocket="s")
    assert run_cli(None, "-s", server.address, "ping").out == "PONG\n"
    result = run_cli(None, "-s", server.address, "shutdown")
    assert (result.out, result.err, server.wait_for_exit()) == ("", "", 0)


def test_each_way_to_give_a_password(guarded):
    def who(*flags, **options):
        return run_cli(guarded, *flags, "acl", "whoami", **options)

    assert who(env={"REDISCLI_AUTH": "p@ss"}).out == "default\n"
    assert "REDISCLI_AUTH" in who("-a", "p@ss").err
    result = who("--user", "ann", "--pass", "a:b", "--no-auth-warning", env={"REDISCLI_AUTH": "x"})
    assert (result.out, result.err) == ("ann\n", "")
    for login in [":p%40ss", "p@ss", "default:p@ss"]:
        assert who("-u", f"redis://{login}@127.0.0.1:{guarded.port}").out == "default\n"
    info = run_cli(None, "-u", f"redis://ann:a:b@[127.0.0.1]:{guarded.port}/3", "-3",
                   "--name", "me", "client", "info").out
    assert {"name=me", "db=3", "user=ann", "resp=3"} <= set(info.split())
    with Terminal(guarded, "--askpass", "ping") as terminal:
        terminal.expect("Password: ")
        terminal.type("p@ss\r")
        assert terminal.finish() == "Password: \nPONG\n"


def test_a_wrong_or_missing_password_says_what_to_try(guarded):
    result = run_cli(guarded, "ping", env={"REDISCLI_AUTH": "no"}, status=1)
    assert result.err.startswith("AUTH failed: WRONGPASS") and "--user" in result.err
    assert "REDISCLI_AUTH" in run_cli(guarded, "ping").err
    result = run_cli(guarded, "--pipe", input="ping\n" * 3, status=1)
    assert result.err.count("NOAUTH") == 1 and "REDISCLI_AUTH" in result.err


def test_a_server_that_hangs_up_within_a_long_request_is_heard(guarded):
    result = run_cli(guarded, "-e", "-x", "set", "k", input=b"v" * 20_000_000, status=1)
    assert "unauthenticated" in result.err or "Lost the connection" in result.err


def test_auth_at_the_prompt_mends_a_failed_start(guarded):
    with Terminal(guarded, "-n", 2) as terminal:
        terminal.expect("not connected")
        terminal.expect("> ")
        assert terminal.ask("auth p@ss", f"{guarded.port}[2]> ") == "OK"


def test_a_needless_password_is_only_a_warning(server):
    result = run_cli(server, "ping", env={"REDISCLI_AUTH": "x"})
    assert result.out == "PONG\n" and "asks for no password" in result.err


def test_a_command_never_runs_in_another_database(server):
    assert "out of range" in run_cli(server, "-n", 99, "set", "k", "v", status=1).err
    assert server.connect().dbsize() == 0


def test_tls(new_server, free_port, tmp_path, rng):
    authority, port = Authority(tmp_path), free_port()
    cert, key = authority.issue("db.test")
    new_server(tls_port=port, **authority.settings((cert, key)))
    trust, identity = ["--tls", "--cacert", authority.cert], ["--cert", cert, "--key", key]

    def run(*arguments, **options):
        return run_cli(None, "-p", port, *arguments, **options)

    value = rng.randbytes(1_000_000)
    run(*trust, *identity, "-x", "set", "k", input=value)
    assert run(*trust, *identity, "--sni", "db.test", "get", "k").stdout == value + b"\n"
    assert "replies: 50000" in run(*trust, *identity, "--pipe", input="incr n\n" * 50000).out
    assert run("-u", f"rediss://127.0.0.1:{port}", "--insecure", *identity, "ping").out == "PONG\n"

    assert "add --tls" in run("ping", status=1).err
    assert "--cert and --key" in run(*trust, "ping", status=1).err
    assert "with --cacert" in run("--tls", *identity, "ping", status=1).err
    assert "with --sni" in run(*trust, *identity, "--sni", "other.test", "ping", status=1).err
    assert "Cannot use --cacert" in run("--tls", "--cacert", key, "ping", status=1).err

    # An authority that the system trusts vouches only for the name in the certificate.
    system = {"SSL_CERT_FILE": authority.cert}
    assert "with --sni" in run("--tls", *identity, "ping", env=system, status=1).err
    assert run("--tls", *identity, "--sni", "db.test", "ping", env=system).out == "PONG\n"
