"""Configuration: mistakes, settings with no meaning here, and what is locked or renamed."""

import time

import pytest

from support import StartupError, raises, wait_until
from support.resp import ResponseError

pytestmark = pytest.mark.ondol_only


def refusal(new_server, config):
    with pytest.raises(StartupError) as caught:
        new_server(config=config)
    assert caught.value.status == 1
    return str(caught.value)


@pytest.mark.parametrize("typed, meant", [
    ("maxclient", "maxclients"), ("APPENDONYL", "appendonly"), ("require-pass", "requirepass"),
    ("lazyfree_lazy_expire", "lazyfree-lazy-expire"), ("slave-lazy-flsh", "slave-lazy-flush")])
def test_a_misspelt_name_is_met_with_the_nearest(new_server, typed, meant):
    output = refusal(new_server, f"# One\nhz 10\n{typed} hunter2\n")
    assert f"redis.conf, line 3: {typed}: " in output and f"'{meant}'" in output
    assert "hunter2" not in output


@pytest.mark.parametrize("line, reason", [
    ("cluster-enabled yes", "no cluster mode"),
    ("loadmodule /modules/redisearch.so", "redisearch.so: Ondol loads no modules"),
    ("sentinel monitor main 127.0.0.1 1 2", "cannot run as a Sentinel"),
    ("# From an old Mac\rrequirepass secret\r", "lone CR"),
    ("hz often", "integer"),
    ("x" * 10000 + " 1", "no such setting"),
    ("rename-command nosuch other", "no such command"),
    ("rename-command get SET", "another command"),
    ("rename-command get", "wrong number of arguments"),
    ("shutdown-on-sigterm save nosave", "must be one of"),
], ids=lambda text: text[:20])
def test_what_cannot_be_honoured_stops_the_start(new_server, line, reason):
    output = refusal(new_server, line)
    assert "line 1" in output and reason in output


def test_the_built_in_modules_may_be_loaded(new_server):
    client = new_server(config="loadmodule ./a/redisbloom.so\nloadmodule /rejson.so X 1").connect()
    assert client.call("BF.ADD", "filter", "x") == 1


def test_a_setting_with_no_meaning_is_kept_and_reported(new_server):
    client = new_server(config="hz 50\nslave-lazy-flush YES\ncluster-enabled no\n").connect()
    assert client.config_get("hz") == "50"
    assert client.config_get("replica-lazy-flush") == "yes"
    assert client.config("SET", "active-defrag-ignore-bytes", "1kb") == "OK"
    assert client.config_get("active-defrag-ignore-bytes") == "1024"
    with pytest.raises(ResponseError, match="no cluster mode"):
        client.config("SET", "cluster-enabled", "yes")


def test_each_name_is_reported_once(server):
    names = server.connect().call("CONFIG", "GET", "*")[::2]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", ["dir", "dbfilename"])
def test_paths_are_protected(client, name):
    with raises(f"ERR CONFIG SET failed (possibly related to argument '{name}') - "
                "can't set protected config"):
        client.config("SET", name, "elsewhere")


def test_debug_is_locked(client):
    with pytest.raises(ResponseError, match="^ERR DEBUG command not allowed"):
        client.debug("SLEEP", 0)


@pytest.mark.parametrize("leave", ["yes", "local"])
def test_debug_sleeps_and_reloads(new_server, leave):
    server = new_server(enable_debug_command=leave)
    client = server.connect()
    client.rpush("list", "a", "b")
    client.set("key", "value", "EXAT", 4102444800)
    assert client.debug("SLEEP", "0.01") == client.debug("RELOAD") == "OK"
    assert (server.dir / "dump.rdb").exists()
    assert client.lrange("list", 0, -1) == [b"a", b"b"]
    assert client.expiretime("key") == 4102444800
    for words in (["SLEEP", "inf"], ["SLEEP", "-1"], ["SLEEP"], ["SEGFAULT"]):
        with pytest.raises(ResponseError):
            client.debug(*words)


def test_debug_describes_a_key_without_using_it(new_server, rng):
    client = new_server(enable_debug_command="yes").connect()
    client.rpush("list", *(rng.randbytes(100) for _ in range(10_000)))
    payload = client.dump("list")
    client.restore("idle", 0, payload, "IDLETIME", 500)
    for _ in range(2):
        fields = dict(word.split(":") for word in client.debug("OBJECT", "idle").split()[1:])
        assert (fields["encoding"], int(fields["serializedlength"])) == (
            "quicklist", len(payload) - 11)
        assert int(fields["lru_seconds_idle"]) >= 500
    with pytest.raises(ResponseError, match="^ERR no such key$"):
        client.debug("OBJECT", "missing")


RENAMES = 'rename-command SET Put!\nrename-command config c0nf\nrename-command FLUSHALL ""\n'


def test_a_renamed_command_answers_only_to_its_new_name(new_server):
    client = new_server(config=RENAMES).connect()
    for words in (["SET", "k", "v"], ["SET"], ["CONFIG", "GET", "hz"], ["CONFIG", "NOSUCH"],
                  ["FLUSHALL"], [""]):
        with pytest.raises(ResponseError, match=f"^ERR unknown command '{words[0]}'"):
            client.call(*words)
    assert client.call("PUT!", "k", "v") == "OK"
    assert client.call("c0nf", "GET", "hz") == [b"hz", b"10"]
    assert b"flushall" not in [row[0] for row in client.call("COMMAND")]


def test_scripts_see_the_new_names(new_server):
    client = new_server(config=RENAMES).connect()
    assert client.eval("return redis.call('put!', 'k', 'v')", 0) == "OK"
    for words in ("'flushall'", "'set', 'k', 'other'"):
        with pytest.raises(ResponseError, match="Unknown Redis command"):
            client.eval(f"return redis.call({words})", 0)
    assert client.get("k") == b"v"


def test_a_renamed_command_outlasts_a_pause(new_server):
    server = new_server(config=RENAMES)
    writer, other = server.connect(), server.connect()
    other.client("PAUSE", 600_000, "WRITE")
    writer.send("put!", "k", "v")
    assert not writer.has_input(0.05)
    other.client("UNPAUSE")
    assert writer.read() == "OK"


def test_the_log_does_not_depend_on_renames(new_server):
    server = new_server(config="")
    server.connect().pipeline([["SET", "gone", 1], ["FLUSHALL"], ["SET", "a", 1]])
    server.config_path.write_text(RENAMES)
    client = server.restart().connect()
    client.pipeline([["put!", "b", 2], ["MULTI"], ["put!", "c", 3], ["EXEC"]])
    client.eval("redis.call('put!', 'd', 4)", 0)
    server.kill()
    server.config_path.write_text("")
    assert server.start().connect().mget("gone", *"abcd") == [None, b"1", b"2", b"3", b"4"]


def test_timeout_closes_only_idle_clients(new_server):
    server = new_server()
    blocked, subscribed, monitor, idle, active = (server.connect() for _ in range(5))
    monitor_id = monitor.client("ID")
    monitor.monitor()
    blocked.send("BLPOP", "queue", 0)
    subscribed.call("SUBSCRIBE", "news")
    time.sleep(0.6)  # So that they would be closed before `idle` is.
    idle_id = idle.client("ID")
    active.config("SET", "timeout", 1)
    wait_until(lambda: not server.connect().call("CLIENT", "LIST", "ID", idle_id), "the timeout")
    other = server.connect()
    other.config("SET", "timeout", 0)
    assert other.client("LIST", "ID", monitor_id)
    assert other.publish("news", "x") == other.rpush("queue", "job") == 1
    assert blocked.read() == [b"queue", b"job"]


@pytest.mark.parametrize("words", ["CLUSTER INFO", "CLUSTER SLOTS", "READONLY", "ASKING"])
def test_cluster_commands_are_refused(client, words):
    with raises("ERR This instance has cluster support disabled"):
        client.call(*words.split())


def test_lolwut_gives_the_version(server):
    assert b"Redis ver. 8.8" in server.connect().call("LOLWUT", "VERSION", 5)


def test_rules_may_name_cluster_subcommands(new_server):
    admin = new_server().connect()
    admin.acl("SETUSER", "app", "+@all", "-@admin", "-cluster|nodes")
    for words in (["RESET"], ["NODES"]):
        assert b"has no permissions" in admin.acl("DRYRUN", "app", "CLUSTER", *words)
    assert admin.acl("DRYRUN", "app", "CLUSTER", "SLOTS") == "OK"
