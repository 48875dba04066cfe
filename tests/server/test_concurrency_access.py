"""Users and certificates that change while other workers serve their clients."""

import contextlib

from support import Client, ResponseError
from support.certificates import Authority, connect_tls
from support.client import open_socket
from support.threads import run_together


def test_no_write_gets_past_a_change_that_has_been_answered(new_server):
    server = new_server()
    admin = server.connect()

    def write():
        with contextlib.suppress(ConnectionError, ResponseError):
            with Client(open_socket(server.address)) as client:
                client.auth("u", "")
                for _ in range(5):
                    client.pipeline([["INCR", "n"]] * 40)

    def change():
        for revoke in [["SETUSER", "u", "-incr"], ["DELUSER", "u"]] * 50:
            admin.acl("SETUSER", "u", "on", "nopass", "~*", "&*", "+@all")
            admin.acl("SETUSER", "default", "on")
            admin.acl("LOG")
            admin.acl(*revoke)
            count = admin.get("n")
            assert admin.get("n") == count

    run_together([change], meanwhile=[write] * 3)


def test_certificates_reload_while_clients_connect(new_server, free_port, tmp_path):
    authority = Authority(tmp_path)
    identity = authority.issue("default")
    server = new_server(**authority.settings(identity, tls_port=free_port(),
                                             tls_auth_clients_user="CN"))
    admin, context = server.connect(), authority.context(identity)

    def visit():
        for _ in range(15):
            with connect_tls(server, context) as client:
                assert client.ping() == "PONG"

    run_together([visit] * 3, meanwhile=[lambda: admin.config("SET", "tls-cert-file", identity[0])])
