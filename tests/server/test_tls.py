"""TLS: the handshake, certificates, and that it carries whatever a plain socket does."""

import contextlib
import shutil
import ssl

import pytest

from support import StartupError, as_dict, encode, raises, raises_like, wait_until
from support.certificates import Authority, connect_tls
from support.client import open_socket


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def ours(authority):
    return authority.issue("server")


@pytest.fixture(scope="module")
def alice(authority):
    return authority.context(authority.issue("alice"))


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("strangers"), "strangers")


@pytest.fixture
def tls_server(new_server, free_port, authority, ours):
    return lambda **more: new_server(**authority.settings(ours, tls_port=free_port(), **more))


def is_served(server, context):
    try:
        with connect_tls(server, context) as client:
            return client.ping() == "PONG"
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_values_and_long_pipelines_arrive_whole(tls_server, authority, ours, version, rng):
    context = authority.context(ours)
    context.maximum_version = version
    with connect_tls(tls_server(), context) as client:
        for size in [0, 16383, 16384, 16385, 65536, 200_000, 8_000_000]:
            value = rng.randbytes(size)
            assert client.pipeline([["SET", "k", value], ["GET", "k"]]) == ["OK", value]
        assert client.pipeline([["INCR", "n"]] * 20000) == list(range(1, 20001))
        assert client.pipeline([["GET", "k"], ["QUIT"]]) == [value, "OK"]
        assert client.read_until_closed() == b""


def test_records_may_arrive_in_any_pieces(tls_server, alice, rng):
    server = tls_server()
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    stream = alice.wrap_bio(incoming, outgoing)
    with open_socket(("127.0.0.1", server.settings["tls_port"])) as wire:
        def finish(step):
            while True:
                with contextlib.suppress(ssl.SSLWantReadError):
                    return step()
                while outgoing.pending:
                    wire.sendall(outgoing.read(rng.choice([1, 3, 50, 5000])))
                arrived = wire.recv(65536)
                assert arrived
                incoming.write(arrived)

        finish(stream.do_handshake)
        stream.write(encode("APPEND", "k", "x" * 100_000))
        assert finish(stream.read) == b":100000\r\n"

        # A goodbye in the same packet as a request, while the socket itself stays open.
        stream.write(encode("SET", "last", "word"))
        with contextlib.suppress(ssl.SSLWantReadError):
            stream.unwrap()
        wire.sendall(outgoing.read())
        while wire.recv(65536):
            pass
    assert server.connect().get("last") == b"word"


def test_messages_and_late_replies_reach_a_tls_client(tls_server, alice):
    server = tls_server()
    plain = server.connect()
    with connect_tls(server, alice) as client:
        client.send("BLPOP", "jobs", 0)
        plain.rpush("jobs", "one")
        assert client.read() == [b"jobs", b"one"]
        client.subscribe("news")
        plain.publish("news", "hello")
        assert client.read_push() == [b"message", b"news", b"hello"]


@pytest.mark.parametrize("setting, served", [
    ("yes", [True, False, False]), ("optional", [True, True, False]), ("no", [True, True, True])])
def test_client_certificates(tls_server, authority, alice, strangers, setting, served):
    server = tls_server(tls_auth_clients=setting)
    contexts = [alice, authority.context(), authority.context(strangers.issue("alice"))]
    assert [is_served(server, context) for context in contexts] == served


def test_a_certificate_logs_in_the_user_that_it_names(tls_server, authority, alice, ours):
    server = tls_server(tls_auth_clients_user="CN", requirepass="secret")
    admin = server.connect()
    admin.auth("secret")
    admin.acl("SETUSER", "alice", "on", "+acl|whoami")
    with connect_tls(server, alice) as client:
        assert client.acl("WHOAMI") == b"alice"
        with raises_like("^NOPERM"):
            client.get("k")
    with connect_tls(server, authority.context(ours)) as client, raises_like("^NOAUTH"):
        client.ping()
    assert admin.info_fields("stats")["acl_access_denied_tls_cert"] == 1
    assert as_dict(admin.acl("LOG", 1)[0])[b"reason"] == b"tls-cert"
    admin.acl("SETUSER", "alice", "off")
    with connect_tls(server, alice) as client, raises_like("^NOAUTH"):
        client.ping()


def test_clients_that_never_finish_the_handshake_are_dropped(tls_server, alice):
    server = tls_server()
    address = ("127.0.0.1", server.settings["tls_port"])
    plain = server.connect(address=address)
    plain.send("PING")
    assert b"PONG" not in plain.read_until_closed()
    with open_socket(address) as halfway:
        halfway.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert is_served(server, alice)
    admin = server.connect()
    wait_until(lambda: admin.info_fields("clients")["connected_clients"] == 1)


def test_config_set_loads_renewed_files_and_keeps_connections(tls_server, authority, ours, alice,
                                                              tmp_path):
    def server_name():
        with connect_tls(server, alice) as client:
            return client.socket.getpeercert()["subject"][0][0][1]

    cert, key = (shutil.copy(path, tmp_path) for path in ours)
    server = tls_server(tls_cert_file=cert, tls_key_file=key)
    with connect_tls(server, alice) as client:
        renewed = authority.issue("renewed")
        with raises_like("CONFIG SET failed"):
            client.config("SET", "tls-cert-file", renewed[0])
        assert server_name() == "server"
        client.config("SET", "tls-cert-file", renewed[0], "tls-key-file", renewed[1])
        assert server_name() == "renewed"
        for source, target in zip(ours, renewed):
            shutil.copy(source, target)
        client.config("SET", "tls-cert-file", renewed[0])
        assert server_name() == "server"


def test_protocols_and_ciphers_can_be_narrowed(tls_server, authority, ours, alice):
    server = tls_server(tls_protocols="TLSv1.3", tls_ciphersuites="TLS_AES_128_GCM_SHA256")
    old = authority.context(ours)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    assert not is_served(server, old)
    with connect_tls(server, alice) as client:
        assert client.socket.cipher()[0] == "TLS_AES_128_GCM_SHA256"
        client.config("SET", "tls-protocols", "TLSv1.2 TLSv1.3")
        with raises_like("CONFIG SET failed"):
            client.config("SET", "tls-protocols", "SSLv3")
    assert is_served(server, old)


@pytest.mark.ondol_only
@pytest.mark.parametrize("caching", ["yes", "no"])
def test_a_session_resumes_with_its_user(tls_server, alice, caching):
    server = tls_server(tls_session_caching=caching, tls_auth_clients_user="CN")
    server.connect().acl("SETUSER", "alice", "on", "+@all")
    with connect_tls(server, alice) as first:
        first.ping()
        with connect_tls(server, alice, session=first.socket.session) as second:
            assert second.acl("WHOAMI") == b"alice"
            assert second.socket.session_reused == (caching == "yes")


@pytest.mark.ondol_only
def test_a_start_up_error_names_the_setting_but_no_passphrase(tls_server, authority, alice):
    cert, key = authority.issue("locked", passphrase="sesame")
    locked = {"tls_cert_file": cert, "tls_key_file": key}
    for settings, named in [
            ({"tls_cert_file": "missing.crt"}, "tls-cert-file missing.crt: No such file"),
            ({"tls_key_file": None}, "needs tls-key-file"), ({"tls_key_file": key}, "tls-key-file"),
            ({"tls_ca_cert_file": None}, "tls-ca-cert-file"), ({"tls_ciphers": "x"}, "tls-ciphers"),
            (locked, "tls-key-file"), ({**locked, "tls_key_file_pass": "barley"}, "tls-key-file")]:
        with pytest.raises(StartupError, match=named) as caught:
            tls_server(**settings)
        assert "barley" not in str(caught.value)
    assert is_served(tls_server(**locked, tls_key_file_pass="sesame"), alice)


def test_migrate_reaches_only_a_target_that_it_trusts(tls_server, strangers):
    source, target = tls_server(tls_cluster="yes").connect(), tls_server()
    value = b"x" * 1_000_000
    source.mset("a", value, "b", value)
    address = ["127.0.0.1", target.settings["tls_port"]]
    assert source.migrate(*address, "a", 0, 30000) == "OK"
    assert target.connect().get("a") == value

    target.restart(tls_auth_clients="no", **strangers.settings(strangers.issue("impostor")))
    with raises_like("^IOERR"):
        source.migrate(*address, "b", 0, 30000)
    assert source.exists("b") == 1


def test_passwords_are_still_needed(tls_server, alice):
    with connect_tls(tls_server(requirepass="secret"), alice) as client:
        with raises("NOAUTH Authentication required."):
            client.ping()
        assert client.auth("secret") == "OK"


def test_a_handshake_that_does_not_end_is_cut_off(tls_server, alice):
    server = tls_server(tls_handshake_timeout=1)
    address = ("127.0.0.1", server.settings["tls_port"])
    with connect_tls(server, alice) as client:
        assert client.ping() == "PONG"
        with open_socket(address) as silent, open_socket(address) as slow:
            slow.sendall(b"\x16\x03\x01")
            assert silent.recv(100) == b"" and slow.recv(100) == b""
        assert client.ping() == "PONG"


def test_the_tls_port_changes_while_the_server_runs(tls_server, alice, free_port):
    server = tls_server()
    server.settings["tls_port"] = free_port()
    server.connect().config("SET", "tls-port", server.settings["tls_port"])
    assert is_served(server, alice)
