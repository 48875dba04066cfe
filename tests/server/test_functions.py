"""Libraries of functions."""

import pytest

from support import as_dict, raises, raises_like, wait_until

COUNTERS = """#!lua name=counters
local calls = 0
redis.register_function('add', function(keys, args)
    calls = calls + 1
    return redis.call('INCRBY', keys[1], args[1])
end)
redis.register_function{function_name = 'Calls', callback = function() return calls end,
                        description = 'So far', flags = {'no-writes', 'allow-oom'}}
"""


def library(name, *functions):
    return f"#!lua name={name}\n" + "".join(
        f"redis.register_function('{function}', function() return '{name}' end)\n"
        for function in functions)


def names(client):
    return sorted(as_dict(entry)[b"library_name"].decode() for entry in client.function("LIST"))


@pytest.fixture(autouse=True)
def no_libraries_are_left(server):
    yield
    server.connect().function("FLUSH")


def test_functions_run_and_keep_their_state(client):
    assert client.function("LOAD", COUNTERS) == b"counters"
    assert [client.fcall("add", 1, "n", 5), client.fcall("ADD", 1, "n", 2)] == [5, 7]
    assert client.fcall_ro("calls", 0) == 2
    with raises("ERR Can not execute a script with write flag using *_ro command."):
        client.fcall_ro("add", 1, "n", 1)
    with raises("ERR value is not an integer or out of range script: add, on @user_function:5."):
        client.fcall("add", 1, "n", "x")
    with raises("ERR Function not found"):
        client.fcall("absent", 0)


def test_a_function_sees_nothing_of_a_script(client):
    code = "redis.register_function('f', function() return ARGV end)"
    client.function("LOAD", "#!lua name=a\n" + code)
    client.eval("return 1", 0, "secret")
    with raises_like("nonexistent global variable 'ARGV'"):
        client.fcall("f", 0)


def test_list_and_stats(client):
    client.function("LOAD", COUNTERS)
    client.function("LOAD", library("other", "f"))
    (entry,) = map(as_dict, client.function("LIST", "WITHCODE", "LIBRARYNAME", "count*"))
    assert (entry[b"engine"], entry[b"library_code"]) == (b"LUA", COUNTERS.encode())
    functions = {f[b"name"]: (f[b"description"], sorted(f[b"flags"]))
                 for f in map(as_dict, entry[b"functions"])}
    assert functions == {b"add": (None, []), b"Calls": (b"So far", ["allow-oom", "no-writes"])}
    stats = as_dict(client.function("STATS"))
    assert stats[b"running_script"] is None
    assert as_dict(as_dict(stats[b"engines"])[b"LUA"]) == {
        b"libraries_count": 2, b"functions_count": 3}


@pytest.mark.parametrize("code, error", [
    ("return 1", "Missing library metadata"),
    ("#!lua\n", "Library name was not given"),
    ("#!js name=b\n", "Engine 'js' not found"),
    ("#!lua name=a-b\n", "Library names can only contain"),
    ("#!lua name=a\n", "No functions registered"),
    ("#!lua name=a\n+", "Error compiling function: user_function:2:"),
    (library("a", "g") + "redis.call('PING')", "nonexistent global variable 'call'"),
    (library("a", "g", "g"), "Function already exists in the library"),
    (library("a", "g", "TAKEN"), "Function TAKEN already exists"),
    ("#!lua name=a\nredis.register_function{function_name = 'g'}", "must get a callback"),
])
def test_a_load_that_fails_changes_nothing(client, code, error):
    client.function("LOAD", library("a", "f"))
    client.function("LOAD", library("other", "taken"))
    with raises_like(error):
        client.function("LOAD", "REPLACE", code)
    assert [client.fcall("f", 0), client.fcall("taken", 0)] == [b"a", b"other"]
    with raises("ERR Function not found"):
        client.fcall("g", 0)


def test_an_endless_load_is_stopped(server):
    with raises_like("FUNCTION LOAD timeout"):
        server.connect().function("LOAD", "#!lua name=a\nwhile true do end")


def test_replace_and_delete(client):
    client.function("LOAD", library("a", "old", "kept"))
    with raises("ERR Library 'a' already exists"):
        client.function("LOAD", library("a", "new"))
    client.function("LOAD", "REPLACE", library("a", "new", "kept"))
    client.function("LOAD", library("b", "old"))
    client.flushall()
    assert [client.fcall(name, 0) for name in ("old", "new", "kept")] == [b"b", b"a", b"a"]
    assert client.function("DELETE", "a") == "OK"
    assert names(client) == ["b"]
    with raises("ERR Library not found"):
        client.function("DELETE", "a")


def test_dump_and_restore(client):
    client.function("LOAD", library("a", "f"))
    client.function("LOAD", library("b", "g"))
    payload = client.function("DUMP")
    client.function("DELETE", "a")
    client.function("LOAD", library("c", "h"))
    with raises("ERR Library b already exists"):
        client.function("RESTORE", payload)
    with raises("ERR DUMP payload version or checksum are wrong"):
        client.function("RESTORE", payload[1:], "FLUSH")
    assert names(client) == ["b", "c"]
    client.function("RESTORE", payload, "REPLACE")
    assert names(client) == ["a", "b", "c"]
    client.function("RESTORE", payload, "FLUSH")
    assert names(client) == ["a", "b"]


@pytest.mark.parametrize("through", ["log", "dump", "rewritten log"])
def test_libraries_survive_a_crash(new_server, through):
    server = new_server(appendonly="no" if through == "dump" else "yes")
    client = server.connect()
    for code in (COUNTERS, library("gone", "f")):
        client.function("LOAD", code)
    client.function("DELETE", "gone")
    client.fcall("add", 1, "n", 5)
    if through == "dump":
        client.save()
    elif through == "rewritten log":
        client.bgrewriteaof()
        wait_until(lambda: not client.info_fields("persistence")["aof_rewrite_in_progress"], "it")
    server.kill()
    client = server.start().connect()
    assert (names(client), client.fcall("add", 1, "n", 1)) == (["counters"], 6)
