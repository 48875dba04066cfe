"""Large, many and careless clients."""

import resource
import time

import pytest

from support import encode, raises, wait_until
from support.process import memory_bytes

MB = 2**20


def skip_bytes(client, count):
    space = bytearray(MB)
    while count > 0:
        received = client.socket.recv_into(space, min(count, MB))
        assert received, "the server closed the connection"
        count -= received


def test_a_large_value_round_trips(server, rng):
    client, value = server.connect(), rng.randbytes(MB + 1) * 20
    client.set("k", value)
    assert client.append("k", "!") == len(value) + 1
    assert client.get("k") == value + b"!"


def test_proto_max_bulk_len_bounds_requests_and_values(server):
    client = server.connect()
    assert client.config_get("proto-max-bulk-len") == str(512 * MB)
    client.config("SET", "proto-max-bulk-len", "1mb")
    assert client.set("k", "x" * MB) == "OK"
    for command in (["APPEND", "k", "x"], ["SETRANGE", "k", MB, "x"]):
        with raises("ERR string exceeds maximum allowed size (proto-max-bulk-len)"):
            client.call(*command)
    assert client.strlen("k") == MB

    client.send_raw(b"*2\r\n$4\r\nECHO\r\n$%d\r\n" % (MB + 1))
    assert client.read_until_closed() == b"-ERR Protocol error: invalid bulk length\r\n"


@pytest.mark.ondol_only
@pytest.mark.parametrize("header", [b"*2\r\n$4\r\nECHO\r\n$536870912\r\nabc", b"*2000000000\r\n"])
def test_a_declared_length_reserves_no_memory(new_server, header):
    server = new_server()
    clients = [server.connect() for _ in range(64)]
    assert [client.ping() for client in clients] == ["PONG"] * 64
    reserved, resident = memory_bytes(server.pid, "VmSize"), memory_bytes(server.pid)
    for client in clients:
        client.send_raw(encode("PING") + header)
        assert client.read() == "PONG"
    assert server.connect().ping() == "PONG"
    # 32 GB were declared; an allocator may take address space a gigabyte at a time.
    assert memory_bytes(server.pid, "VmSize") - reserved < 4096 * MB
    assert memory_bytes(server.pid) - resident < 64 * MB


@pytest.mark.ondol_only
def test_a_client_that_does_not_read_is_paused_until_it_does(server):
    reader, bystander, count = server.connect(), server.connect(), 400
    bystander.set("big", "x" * MB)
    reader.send_all([["INCR", "done"], ["GET", "big"]] * count)

    def has_come_to_rest():
        before = bystander.get("done")
        time.sleep(0.1)
        return before and bystander.get("done") == before

    wait_until(has_come_to_rest)
    assert int(bystander.get("done")) < count // 2

    skip_bytes(reader, sum(len(f":{n + 1}\r\n${MB}\r\n\r\n") + MB for n in range(count)))
    assert reader.get("done") == b"%d" % count


def test_a_million_commands_may_be_written_before_any_reply_is_read(server):
    client, value = server.connect(), "x" * 50
    client.set("k", value)
    for _ in range(100):
        client.send_raw(encode("GET", "k") * 10_000)
    replies = f"$50\r\n{value}\r\n".encode() * 10_000
    assert all(client.read_raw(len(replies)) == replies for _ in range(100))
    assert client.ping() == "PONG"


@pytest.mark.parametrize("pattern", [
    "a*" * 200 + "b", "*?" * 200 + "b", "*[a-z]" * 200 + "b", "*" * 100_000 + "b", "[" * 100_000,
], ids=range(5))
def test_no_pattern_takes_exponential_time(server, pattern):
    client = server.connect()
    client.set("a" * 2000, 1)
    assert client.keys(pattern) == []
    assert client.scan_all("MATCH", pattern) == []


def test_ten_thousand_connections_work(new_server, request):
    limits = _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 10_200:
        pytest.skip(f"this machine allows a process only {hard} open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    request.addfinalizer(lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))

    # The server has to raise the usual soft limit by itself.
    server = new_server(wrapper=["prlimit", "--nofile=1024:"])
    clients = [server.connect()]
    wait_until(lambda: clients[0].info_fields("clients")["connected_clients"] == 1)
    while len(clients) < 10_000:
        clients.append(server.connect())
        if len(clients) % 100 == 0:
            clients[-1].ping()  # Keeps the listen queue from overflowing.
    for client in clients:
        client.send("INCR", "n")
    assert sorted(client.read() for client in clients) == list(range(1, 10_001))
    assert clients[0].info_fields("clients")["connected_clients"] == 10_000


def test_past_maxclients_a_connection_is_refused_with_a_message(server):
    client, second = server.connect(), server.connect()
    rejected = second.info_fields("stats")["rejected_connections"]
    client.config("SET", "maxclients", client.info_fields("clients")["connected_clients"])
    assert server.connect().read_until_closed() == b"-ERR max number of clients reached\r\n"
    assert client.info_fields("stats")["rejected_connections"] == rejected + 1

    second.close()
    wait_until(lambda: client.info_fields("clients")["connected_clients"] == 2)
    assert server.connect().ping() == "PONG"
