"""Users that come from the configuration or from an ACL file."""

import pytest

from support import StartupError, raises_like


@pytest.fixture
def path(tmp_path):
    return tmp_path / "users.acl"


def test_user_lines_in_the_configuration(new_server):
    server = new_server(config='user default off\nuser alice on ">two words" +ping (+get ~a)\n')
    client = server.connect()
    with raises_like("^NOAUTH"):
        client.ping()
    client.auth("alice", "two words")
    assert client.get("a") is None


@pytest.mark.ondol_only
def test_rewritten_users_come_back_under_their_commands_own_names(new_server):
    server = new_server(config='rename-command GET FETCH\nrename-command KEYS ""\n')
    admin = server.connect()
    admin.acl("SETUSER", "élan", "on", ">pw", '~"it\'s"', "%R~\\[", "+get", "(-keys &\x01)")
    before = admin.acl("LIST")
    admin.config("REWRITE")
    client = server.restart().connect()
    assert client.acl("LIST") == before
    client.auth("élan", "pw")
    assert client.fetch("[") is None


def test_saved_users_come_back(new_server, path):
    path.write_text("")
    server = new_server(aclfile=path)
    admin = server.connect()
    admin.acl("SETUSER", "élan", "on", ">pw", '~"quoted"', "%R~\\[", "+select|1", "(&c +@pubsub)")
    before = admin.acl("LIST")
    assert admin.acl("SAVE") == "OK"
    assert path.read_bytes().splitlines() == before
    assert server.restart().connect().acl("LIST") == before


def test_load_replaces_the_users_and_reviews_their_connections(new_server, path):
    path.write_text("user stays on nopass ~* &* +@all\nuser goes on nopass\n")
    server = new_server(aclfile=path)
    admin, stays, goes, listens = (server.connect() for _ in range(4))
    for client, name in [(stays, "stays"), (goes, "goes"), (listens, "stays")]:
        client.auth(name, "")
    stays.get("k")
    listens.subscribe("news")
    path.write_text("user stays on nopass +ping\nuser comes on nopass\n")
    assert admin.acl("LOAD") == "OK"
    assert admin.acl("USERS") == [b"comes", b"default", b"stays"]
    assert goes.read_until_closed() == listens.read_until_closed() == b""
    with raises_like("^NOPERM"):
        stays.get("k")


@pytest.mark.ondol_only
@pytest.mark.parametrize("line, reason", [
    ("user b on +nope", "rule 2 of user 'b': Unknown command"), ("user a", "Duplicate user 'a'"),
    (">hunter2", "should start with user"), ("user b >hunter2 hunter2", "rule 2 of user 'b'"),
    ("user b (+get", "Unmatched parenthesis"), ("u\0s\0", "UTF-16"),
])
def test_a_mistake_in_the_file_changes_nothing(new_server, path, line, reason):
    path.write_text("user old\n")
    server = new_server(aclfile=path)
    path.write_text(f"user a\n{line}\n")
    with raises_like(f"users.acl:2: .*{reason}"):
        server.connect().acl("LOAD")
    assert server.connect().acl("USERS") == [b"default", b"old"]
    with pytest.raises(StartupError, match=reason) as caught:
        server.restart()
    assert "hunter2" not in str(caught.value)


@pytest.mark.ondol_only
def test_a_file_from_an_editor_keeps_requirepass_and_its_permissions(new_server, path):
    path.write_bytes(b"\xef\xbb\xbf# Users\r\n\r\n  USER\talice  ON >pw +PING\r\nuser bob")
    path.chmod(0o600)
    server = new_server(aclfile=path, requirepass="secret")
    client = server.connect()
    with raises_like("^NOAUTH"):
        client.ping()
    assert client.pipeline([["AUTH", "alice", "pw"], ["PING"], ["AUTH", "secret"],
                            ["ACL", "SAVE"]]) == ["OK", "PONG", "OK", "OK"]
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_file_must_exist_and_be_the_only_source(new_server, path):
    with pytest.raises(StartupError, match="No such file"):
        new_server(aclfile=path)
    path.write_text("")
    with pytest.raises(StartupError, match="aclfile|ACL file"):
        new_server(aclfile=path, config="user alice\n")


@pytest.mark.parametrize("action", ["LOAD", "SAVE"])
def test_without_a_file(server, action):
    with raises_like("not configured to use an ACL file"):
        server.connect().acl(action)
