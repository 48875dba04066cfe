"""PING, ECHO, HELLO, RESET, QUIT and the basics of CLIENT."""

import pytest

from support import as_dict, raises
from support.replies import SYNTAX, wrong_arity

BAD_NAME = "ERR Client names cannot contain spaces, newlines or special characters."


def parse_clients(text):
    return [dict(f.split("=", 1) for f in line.split(" ")) for line in text.decode().splitlines()]


def address_of(client):
    return "%s:%d" % client.socket.getsockname()


def test_ping_and_echo(client):
    assert client.ping() == "PONG"
    assert client.ping(b"a\r\n\0") == b"a\r\n\0"
    assert client.echo("") == b""
    with raises(wrong_arity("ping")):
        client.ping("a", "b")


def test_hello_describes_the_connection(client):
    reply = client.hello()
    assert type(reply) is client.by_protocol(list, dict)
    fields = as_dict(reply)
    assert isinstance(fields.pop(b"modules"), list)
    assert fields == {
        b"server": b"redis", b"version": b"8.8.0", b"proto": client.protocol,
        b"id": client.client("ID"), b"mode": b"standalone", b"role": b"master",
    }


def test_hello_switches_protocol_in_the_middle_of_a_pipeline(client):
    # The client refuses a null of the other protocol.
    replies = client.pipeline([["HELLO", 3], ["GET", "k"], ["HELLO", 2], ["GET", "k"]])
    assert [type(reply) for reply in replies] == [dict, type(None), list, type(None)]


def test_hello_takes_a_name_and_the_default_user(client):
    client.hello(3, "AUTH", "default", "anything", "SETNAME", "web")
    assert client.client("GETNAME") == b"web"


@pytest.mark.parametrize("arguments, error", [
    ([1], "NOPROTO unsupported protocol version"),
    ([4], "NOPROTO unsupported protocol version"),
    (["three"], "ERR Protocol version is not an integer or out of range"),
    ([3, "SETNAME"], "ERR Syntax error in HELLO option 'SETNAME'"),
    ([3, "SETNAME", "a b"], BAD_NAME),
])
def test_a_refused_hello_keeps_the_protocol(client, protocol, arguments, error):
    with raises(error):
        client.hello(*arguments)
    assert as_dict(client.hello())[b"proto"] == protocol


def test_reset_makes_the_connection_like_new(client):
    client.pipeline([["SET", "k", 0], ["SELECT", 1], ["CLIENT", "SETNAME", "web"], ["MULTI"]])
    assert client.reset() == "RESET"
    assert client.get("k") == b"0"
    assert client.client("GETNAME") is None
    assert as_dict(client.hello())[b"proto"] == 2


def test_quit_answers_what_came_before_and_runs_nothing_after(client, connect):
    client.send_all([["SET", "before", 1], ["QUIT"], ["SET", "after", 1]])
    assert client.read_until_closed() == b"+OK\r\n+OK\r\n"
    assert connect().keys("*") == [b"before"]


def test_quit_is_not_queued(client):
    client.send_all([["MULTI"], ["QUIT"]])
    assert client.read_until_closed() == b"+OK\r\n+OK\r\n"


def test_ids_grow(connect):
    ids = [connect().client("ID") for _ in range(10)]
    assert ids == sorted(set(ids))


def test_a_name_is_set_and_cleared(client):
    assert client.client("GETNAME") is None
    assert client.client("SETNAME", "web") == "OK"
    for name in ["a b", "a\nb", "é"]:
        with raises(BAD_NAME):
            client.client("SETNAME", name)
    assert client.client("GETNAME") == b"web"
    client.client("SETNAME", "")
    assert client.client("GETNAME") is None


def test_client_info_describes_this_connection(client, server):
    client.pipeline([["SELECT", 2], ["CLIENT", "SETNAME", "web"],
                     ["CLIENT", "SETINFO", "LIB-NAME", "lib"],
                     ["CLIENT", "SETINFO", "lib-ver", "1.2"]])
    expected = {
        "id": str(client.client("ID")), "addr": address_of(client),
        "laddr": f"127.0.0.1:{server.port}", "name": "web", "db": "2", "flags": "N", "multi": "-1",
        "cmd": "client|info", "user": "default", "resp": str(client.protocol), "lib-name": "lib",
        "lib-ver": "1.2",
    }
    (info,) = parse_clients(client.client("INFO"))
    assert {name: info.get(name) for name in expected} == expected


@pytest.mark.parametrize("option, flag", [("NO-EVICT", "e"), ("NO-TOUCH", "T")])
def test_switches_show_as_flags(client, option, flag):
    for setting, flags in [("ON", flag), ("off", "N")]:
        assert client.client(option, setting) == "OK"
        assert parse_clients(client.client("INFO"))[0]["flags"] == flags


def test_client_list_shows_the_connections_of_all_workers(client, connect):
    names = {}
    for name in "abcdefgh":
        _, other_id = connect().pipeline([["CLIENT", "SETNAME", name], ["CLIENT", "ID"]])
        names[str(other_id)] = name

    def listed(*options):
        return {c["id"]: c["name"] for c in parse_clients(client.client("LIST", *options))}

    assert names.items() <= listed().items()
    assert listed("TYPE", "normal") == listed()
    assert listed("TYPE", "pubsub") == {}
    assert listed("ID", *names) == names


def test_client_kill_closes_the_connection_it_names(client, connect):
    by_id, by_address, by_old_form, spared = victims = [connect() for _ in range(4)]
    ids = [victim.client("ID") for victim in victims]
    assert client.client("KILL", "ID", ids[0]) == 1
    assert client.client("KILL", "ADDR", address_of(by_address)) == 1
    assert client.client("KILL", address_of(by_old_form)) == "OK"
    assert client.client("KILL", "ID", ids[3], "MAXAGE", 1000) == 0
    assert [c.read_until_closed() for c in (by_id, by_address, by_old_form)] == [b""] * 3
    assert spared.ping() == "PONG"


@pytest.mark.parametrize("filter", ["TYPE normal", "USER default", "LADDR 127.0.0.1:{port}"])
def test_client_kill_spares_its_sender_unless_told(client, connect, server, filter):
    words = filter.format(port=server.port).split()
    own_id, other = client.client("ID"), connect()
    assert client.client("KILL", *words, "ID", own_id) == 0
    assert client.client("KILL", *words, "ID", other.client("ID")) == 1
    assert client.client("KILL", *words, "ID", own_id, "SKIPME", "no") == 1
    assert client.read_until_closed() == b""


def test_client_reply_silences_replies(client):
    client.send_all([
        ["CLIENT", "REPLY", "SKIP"], ["INCR", "n"], ["INCR", "n"],
        ["CLIENT", "REPLY", "OFF"], ["INCR", "n"], ["NO-SUCH"], ["CLIENT", "REPLY", "ON"],
        ["INCR", "n"],
    ])
    assert [client.read() for _ in range(3)] == [2, "OK", 4]


@pytest.mark.parametrize("arguments, error", [
    ("NO-SUCH", "ERR unknown subcommand 'NO-SUCH'. Try CLIENT HELP."),
    ("ID 1", wrong_arity("client|id")),
    ("REPLY MAYBE", SYNTAX),
    ("NO-EVICT MAYBE", SYNTAX),
    ("SETINFO colour red", "ERR Unrecognized option 'colour'"),
    ("SETINFO lib-name é", "ERR lib-name cannot contain spaces, newlines or special characters."),
    ("LIST TYPE odd", "ERR Unknown client type 'odd'"),
    ("LIST ID x", "ERR Invalid client ID"),
    ("KILL 127.0.0.1:1", "ERR No such client"),
    ("KILL ID 0", "ERR client-id should be greater than 0"),
])
def test_client_errors(client, arguments, error):
    with raises(error):
        client.client(*arguments.split())
