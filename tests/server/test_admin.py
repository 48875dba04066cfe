"""The basics of CONFIG, INFO, COMMAND, MEMORY USAGE and TIME."""

import time

import pytest

from support import Verbatim, as_dict, raises, wait_until
from support.replies import SYNTAX, wrong_arity
from support.waiting import TIMEOUT_S


def set_failed(name, reason):
    return f"ERR CONFIG SET failed (possibly related to argument '{name}') - {reason}"


def test_config_get_takes_names_and_patterns(client, server):
    reply = client.config("GET", "port", "databas?s", "port", "no-such-setting")
    assert type(reply) is client.by_protocol(list, dict)
    assert as_dict(reply) == {b"port": b"%d" % server.port, b"databases": b"16"}
    assert as_dict(client.config("GET", "MAXCLIENT*")) == {b"maxclients": b"10000"}


def test_config_set_changes_several_settings_for_all_clients(client, connect):
    assert client.config("SET", "MaxClients", 500, "proto-max-bulk-len", 2_000_000) == "OK"
    assert connect().config_get("maxclients") == "500"
    assert connect().config_get("proto-max-bulk-len") == "2000000"


@pytest.mark.parametrize("text, size", [
    ("2000k", 2 * 10**6), ("2048kb", 2**21), ("2m", 2 * 10**6), ("2MB", 2**21), ("1g", 10**9),
    ("5Gb", 5 * 2**30),
])
def test_sizes_take_units(client, text, size):
    client.config("SET", "proto-max-bulk-len", text)
    assert client.config_get("proto-max-bulk-len") == str(size)


@pytest.mark.parametrize("arguments, error", [
    ("no-such 1", "ERR Unknown option or number of arguments for CONFIG SET - 'no-such'"),
    ("databases 3", set_failed("databases", "can't set immutable config")),
    ("maxclients 600", set_failed("maxclients", "duplicate parameter")),
    ("proto-max-bulk-len big", set_failed("proto-max-bulk-len", "argument must be a memory value")),
    ("proto-max-bulk-len 1", set_failed(
        "proto-max-bulk-len", f"argument must be between 1048576 and {2**63 - 1} inclusive")),
    ("proto-max-bulk-len", SYNTAX),
])
def test_config_set_applies_all_or_nothing(client, arguments, error):
    with raises(error):
        client.config("SET", "maxclients", 500, *arguments.split())
    assert client.config_get("maxclients") == "10000"


def test_info_gives_what_clients_look_for(client, server):
    assert type(client.info()) is client.by_protocol(bytes, Verbatim)
    expected = {"redis_version": "8.8.0", "redis_mode": "standalone", "role": "master",
                "loading": 0, "tcp_port": server.port, "process_id": server.pid}
    info = client.info_fields()
    assert {name: info.get(name) for name in expected} == expected


def test_info_selects_sections(client):
    def headings(*sections):
        return [line for line in client.info(*sections).split(b"\r\n") if line.startswith(b"#")]

    assert headings("CLIENTS", "server") == [b"# Server", b"# Clients"]
    assert headings("no-such-section") == []
    assert {b"# Memory", b"# Stats", b"# Keyspace"} <= set(headings()) <= set(headings("all"))


def test_info_counts_the_hashes_that_have_field_deadlines(client):
    def count():
        return int(client.info_fields("keyspace")["db0"].split("subexpiry=")[1])

    for command, expected in [
        ("HSET plain f 1", 0), ("HSETEX a EX 1000 FIELDS 2 f 1 g 2", 1), ("HINCRBY a f 1", 1),
        ("HEXPIRE plain 1000 FIELDS 1 f", 2), ("COPY a b", 3), ("RENAME b plain", 2),
        ("COPY a c DB 1", 2), ("SET plain text", 1), ("SWAPDB 0 1", 1), ("HSET d kept 1", 1),
        ("HDEL c f g", 0),
    ]:
        client.call(*command.split())
        assert count() == expected, command
    client.hsetex("d", "PX", 1, "FIELDS", 1, "brief", 1)
    wait_until(lambda: client.hlen("d") == 1 and count() == 0)


def test_loaded_hashes_count_in_subexpiry(new_server):
    server = new_server(appendonly="no")
    server.connect().pipeline(["HSETEX", key, "EX", 1000, "FIELDS", 1, "f", 1] for key in "ab")
    client = server.restart().connect()
    client.delete("a")
    assert client.info_fields("keyspace")["db0"].endswith(",subexpiry=1")


def test_info_counts_the_keys_of_each_database(client):
    client.pipeline([["MSET", "a", 1, "b", 2], ["SELECT", 9], ["SET", "c", 3, "EX", 1000]])
    keyspace = {db: text.split(",")[:2] for db, text in client.info_fields("keyspace").items()}
    assert keyspace == {"db0": ["keys=2", "expires=0"], "db9": ["keys=1", "expires=1"]}


def test_info_adds_up_the_counters_of_all_workers(client, connect):
    client.set("k", 1)
    before = client.info_fields("stats")
    for _ in range(8):
        connect(2).pipeline([["GET", "k"], ["MGET", "k", "missing"]])
    after = client.info_fields("stats")
    growth = {"keyspace_hits": 16, "keyspace_misses": 8, "total_connections_received": 8}
    assert {name: after[name] - before[name] for name in growth} == growth
    assert after["total_commands_processed"] - before["total_commands_processed"] >= 16


def test_time_is_the_wall_clock(client):
    seconds, microseconds = client.time()
    assert int(seconds) == pytest.approx(time.time(), abs=TIMEOUT_S)
    assert type(microseconds) is bytes and 0 <= int(microseconds) < 10**6


def test_memory_usage_follows_the_size_of_the_value(client, rng):
    client.mset("small", "x", "large", rng.randbytes(100_000))
    assert client.memory("USAGE", "missing") is None
    assert 0 < client.memory("USAGE", "small") < 100
    assert 100_000 <= client.memory("USAGE", "large", "SAMPLES", 0) < 150_000
    with raises(SYNTAX):
        client.memory("USAGE", "small", "SAMPLES", -1)


def test_command_count_and_list_agree_with_command(server):
    client = server.connect()
    names = {row[0] for row in client.command()}
    assert client.command("COUNT") == len(names)
    assert {name for name in client.command("LIST") if b"|" not in name} == names


def test_command_list_filters(client):
    assert sorted(client.command("LIST", "FILTERBY", "PATTERN", "?etrange")) == [
        b"getrange", b"setrange"]
    assert sorted(client.command("LIST", "FILTERBY", "ACLCAT", "transaction")) == [
        b"discard", b"exec", b"multi", b"unwatch", b"watch"]
    assert client.command("LIST", "FILTERBY", "MODULE", "no-such") == []


def test_command_info_describes_commands_and_subcommands(client):
    get, missing, encoding = client.command("INFO", "GET", "no-such", "object|encoding")
    assert get[:7] == [b"get", 2, ["readonly", "fast"], 1, 1, 1, ["@read", "@string", "@fast"]]
    assert missing is None
    assert encoding[:2] == [b"object|encoding", 3]


def test_command_docs_gives_a_summary_and_a_group(client):
    docs = as_dict(client.command("DOCS", "get", "no-such"))
    assert list(docs) == [b"get"]
    assert as_dict(docs[b"get"])[b"group"] == b"string"
    assert as_dict(docs[b"get"])[b"summary"]


@pytest.mark.parametrize("command, keys", [
    ("GET a", "a"), ("MSET a 1 b 2", "a b"), ("MSETEX 2 a 1 b 2 EX 5", "a b"),
    ("COPY a b DB 1", "a b"), ("OBJECT ENCODING a", "a"),
])
def test_command_getkeys(client, command, keys):
    assert client.command("GETKEYS", *command.split()) == keys.encode().split()


def test_command_getkeysandflags(client):
    assert client.command("GETKEYSANDFLAGS", "RENAME", "a", "b") == [
        [b"a", ["RW", "access", "delete"]], [b"b", ["OW", "update"]]]


@pytest.mark.parametrize("command, error", [
    ("PING", "ERR The command has no key arguments"),
    ("NO-SUCH a", "ERR Invalid command specified"),
    ("GET a b", "ERR Invalid number of arguments specified for command"),
])
def test_command_getkeys_errors(client, command, error):
    with raises(error):
        client.command("GETKEYS", *command.split())


@pytest.mark.parametrize("name", ["client", "command", "config", "memory", "object"])
def test_commands_with_subcommands_have_help(client, name):
    lines = client.call(name, "HELP")
    assert lines[0].startswith(name.upper()) and all(type(line) is str for line in lines)
    with raises(wrong_arity(f"{name}|help")):
        client.call(name, "HELP", "me")


@pytest.mark.ondol_only
def test_there_are_no_modules_to_load_and_no_debugger(client):
    for words in (["MODULE", "LOAD", "x.so"], ["MODULE", "LOADEX", "x.so"],
                  ["MODULE", "UNLOAD", "bf"]):
        with raises("ERR Ondol loads and unloads no modules; bf and ReJSON are built in"):
            client.call(*words)
    assert client.script("DEBUG", "NO") == "OK"
    with raises("ERR Ondol has no Lua debugger"):
        client.script("DEBUG", "YES")
