"""CONFIG SET of where the server listens and where it saves."""

import socket

import pytest

from support import raises_like, wait_until
from support.data_files import wait_for_background
from support.faults import FILE_WRITES, HOLD, Disk


def assert_closed(server, address):
    with pytest.raises(ConnectionRefusedError):
        server.connect(address=address)


def test_the_port_and_the_addresses_change_under_connected_clients(new_server, free_port):
    server, port = new_server(unixsocket="socket"), free_port()
    client = server.connect()
    assert client.config("SET", "port", port) == "OK"
    assert_closed(server, server.address)
    for _ in range(8):
        assert server.connect(address=("127.0.0.1", port)).info_fields()["tcp_port"] == port

    assert client.config("SET", "bind", "127.0.0.2", "port", server.port) == "OK"
    assert_closed(server, server.address)
    assert server.connect(address=("127.0.0.2", server.port)).ping() == "PONG"
    assert server.connect(address=server.dir / "socket").ping() == "PONG"


@pytest.mark.ondol_only
def test_a_port_that_cannot_be_had_leaves_the_old_one(new_server):
    server = new_server()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, error in [(taken.getsockname()[1], "already in use"), (0, "nothing to listen")]:
            with raises_like(error):
                server.connect().config("SET", "port", port)
            assert server.connect().config_get("port") == str(server.port)


@pytest.mark.ondol_only
def test_the_data_moves_to_another_folder(new_server, tmp_path):
    server = new_server(enable_protected_configs="yes")
    client = server.connect()
    client.set("before", 1)
    with raises_like("while appendonly is on"):
        client.config("SET", "dir", str(tmp_path))
    client.config("SET", "appendonly", "no")
    with raises_like("in use|locked|another"):
        client.config("SET", "dir", str(new_server().dir))
    assert client.config_get("dir") == str(server.dir)
    client.config("SET", "dir", str(tmp_path), "dbfilename", "other.rdb")
    client.save()
    assert (tmp_path / "other.rdb").exists()
    client.config("SET", "appendonly", "yes")
    wait_for_background(client)
    client.set("after", 1)
    server.kill()
    assert server.start(dir=tmp_path, dbfilename="other.rdb").connect().dbsize() == 2
    server.stop()


@pytest.mark.ondol_only
def test_no_path_changes_under_a_snapshot(new_server):
    server = new_server(start=False, appendonly="no", enable_protected_configs="yes")
    disk = Disk(server)
    client = server.start().connect()
    disk.plan(HOLD, FILE_WRITES)
    client.bgsave()
    wait_until(lambda: disk.calls_seen)
    for name in ["dir", "dbfilename"]:
        with raises_like("while a snapshot is being written"):
            client.config("SET", name, "other")
    disk.heal()
