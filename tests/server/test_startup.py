"""The command line, configuration files, listening and stopping."""

import os
import signal
import subprocess

import pytest

from support import StartupError, raises
from support.process import listening_addresses
from support.programs import server_binary
from support.replies import SYNTAX
from support.waiting import TIMEOUT_S

ondol_only = pytest.mark.ondol_only


def setting(server, name):
    return server.connect().config_get(name)


def run_program(*arguments):
    return subprocess.run([server_binary(), *arguments], capture_output=True, text=True,
                          timeout=TIMEOUT_S)


@ondol_only
def test_version_names_the_release(server):
    result = run_program("--version")
    assert result.returncode == 0
    assert str(server.connect().info_fields("server")["ondol_version"]) in result.stdout


@ondol_only
def test_help_shows_the_usage():
    result = run_program("--help")
    assert result.returncode == 0
    assert "--port" in result.stdout and "--threads" in result.stdout


@pytest.mark.parametrize("config", [
    b"maxclients 123",
    b"# A comment\n\n   \n\t maxclients \t 123  \n  # Another\n",
    b"# From Windows\r\n\r\nmaxclients 123\r\n",
    b"MaxClients 123\n",
    b'maxclients "123"\n',
    b"maxclients '123'\n",
    b"maxclients 5\nmaxclients 123\n",
    pytest.param(b"\xef\xbb\xbfmaxclients 123\r\n", marks=ondol_only),
    pytest.param(b"\xef\xbb\xbf# A comment\nmaxclients 123\n", marks=ondol_only),
], ids=["bare", "blanks", "crlf", "case", "quotes", "apostrophes", "twice", "bom", "bom-comment"])
def test_a_file_reads_as_people_save_it(new_server, config):
    assert setting(new_server(config=config), "maxclients") == "123"


def test_flags_override_the_file(new_server):
    server = new_server("--MAXCLIENTS", 77, config="maxclients 123\nproto-max-bulk-len 2MB\n")
    assert setting(server, "maxclients") == "77"
    assert setting(server, "proto-max-bulk-len") == str(2 * 2**20)


def test_the_file_may_give_the_port_and_the_folder(new_server, free_port, tmp_path):
    folder, port = tmp_path / "my data", free_port()
    folder.mkdir()
    server = new_server(config=f'port {port}\ndir "{folder}"\n', port=None, dir=None, start=False)
    server.port = port
    assert setting(server.start(), "dir") == str(folder)


def test_an_include_is_read_where_it_stands(new_server, tmp_path):
    (tmp_path / "inner.conf").write_text("maxclients 2\nproto-max-bulk-len 3000000\n")
    (tmp_path / "outer.conf").write_text(f"include {tmp_path}/inner.conf\nmaxclients 50\n")
    in_file = new_server(config=f"proto-max-bulk-len 2000000\ninclude {tmp_path}/outer.conf\n")
    as_flag = new_server(include=tmp_path / "outer.conf")
    for server in (in_file, as_flag):
        assert setting(server, "maxclients") == "50"
        assert setting(server, "proto-max-bulk-len") == "3000000"


@ondol_only
def test_a_file_that_includes_itself_is_refused(new_server, tmp_path):
    (tmp_path / "loop.conf").write_text(f"include {tmp_path}/loop.conf\n")
    with pytest.raises(StartupError, match="loop.conf"):
        new_server(include=tmp_path / "loop.conf")


@pytest.mark.parametrize("line", [
    "maxclients many", "maxclients", "maxclients 1 2", 'maxclients "1', "port 70000",
    pytest.param("maxclient 10", marks=ondol_only),
])
def test_a_bad_line_stops_start_up_and_is_named(new_server, line):
    with pytest.raises(StartupError, match=r"(line |:)3\b") as caught:
        new_server(config=f"# A comment\n\n{line}\n")
    assert caught.value.status == 1


@pytest.mark.parametrize("flags, named", [
    (["--maxclients", "many"], "maxclients"),
    (["--no-such-setting", "1"], "no-such-setting"),
    (["--dir", "no-such-folder"], "no-such-folder"),
    (["--include", "no-such.conf"], "no-such.conf"),
    (["--threads", "-1"], "threads"),
])
def test_a_bad_flag_stops_start_up_and_is_named(new_server, flags, named):
    with pytest.raises(StartupError, match=named) as caught:
        new_server(*flags)
    assert caught.value.status == 1


def test_a_missing_file_stops_start_up_and_is_named(new_server):
    server = new_server(config="", start=False)
    server.config_path.unlink()
    with pytest.raises(StartupError, match="redis.conf"):
        server.start()


@ondol_only
def test_by_default_only_loopback_is_served(new_server):
    server = new_server()
    hosts = {host for host, _ in listening_addresses(server.pid)}
    assert {"127.0.0.1"} <= hosts <= {"127.0.0.1", "::1"}
    assert {host.lstrip("-") for host in setting(server, "bind").split()} <= {"127.0.0.1", "::1"}


def test_bind_takes_several_addresses(new_server):
    server = new_server(bind=["127.0.0.1", "127.0.0.2"])
    addresses = {("127.0.0.1", server.port), ("127.0.0.2", server.port)}
    assert listening_addresses(server.pid) == addresses
    assert [server.connect(address=address).ping() for address in addresses] == ["PONG"] * 2


def test_a_port_in_use_stops_start_up(new_server):
    first = new_server()
    second = new_server(port=first.port, start=False).start(wait=False)
    assert second.wait_for_exit() == 1
    assert str(first.port) in second.log() and "in use" in second.log()


def test_a_unix_socket_serves_the_same_data_and_is_removed_at_exit(new_server):
    server = new_server(unixsocket="s.sock")
    server.connect().set("k", 1)
    assert server.connect(address=server.dir / "s.sock").get("k") == b"1"
    server.stop()
    assert not (server.dir / "s.sock").exists()


def test_port_zero_leaves_only_the_unix_socket(new_server):
    server = new_server(port=0, unixsocket="s.sock", unixsocketperm=600)
    assert listening_addresses(server.pid) == set()
    assert (server.dir / "s.sock").stat().st_mode & 0o777 == 0o600


def test_after_a_kill_the_port_and_the_socket_are_taken_again(new_server):
    server = new_server(unixsocket="s.sock")
    server.connect().ping()
    server.kill()
    server.restart()
    assert server.connect(address=server.dir / "s.sock").ping() == "PONG"


@ondol_only
@pytest.mark.parametrize("threads", [1, 3, 16])
def test_any_number_of_workers_serves_one_dataset(new_server, threads):
    server = new_server(threads=threads)
    assert setting(server, "threads") == str(threads)
    assert [server.connect().incr("n") for _ in range(20)] == list(range(1, 21))


@ondol_only
def test_by_default_there_is_a_worker_for_each_usable_core(new_server):
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    assert setting(new_server(threads=None, wrapper=one_core), "threads") == "1"


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_server_cleanly_whatever_clients_are_doing(new_server, signal_number):
    server = new_server()
    idle, in_transaction, half_sent, not_reading = (server.connect() for _ in range(4))
    in_transaction.pipeline([["SET", "k", "x" * 100_000], ["WATCH", "k"], ["MULTI"], ["GET", "k"]])
    half_sent.send_raw(b"*2\r\n$3\r\nGET\r\n$5\r\nab")
    not_reading.send_all([["GET", "k"]] * 200)
    idle.ping()
    server.process.send_signal(signal_number)
    assert server.wait_for_exit() == 0
    assert idle.read_until_closed() == b""


@pytest.mark.parametrize("options", ["", "NOSAVE", "nosave now force"])
def test_shutdown_stops_the_server_without_a_reply(new_server, options):
    server = new_server()
    client = server.connect()
    client.send("SHUTDOWN", *options.split())
    assert client.read_until_closed() == b""
    assert server.wait_for_exit() == 0


@pytest.mark.parametrize("options, error", [
    ("SOON", SYNTAX), ("SAVE NOSAVE", SYNTAX), ("ABORT", "ERR No shutdown in progress."),
])
def test_a_refused_shutdown_leaves_the_server_running(client, options, error):
    with raises(error):
        client.shutdown(*options.split())
    assert client.ping() == "PONG"
