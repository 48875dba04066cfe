"""Users, and what their rules allow."""

import hashlib

import pytest

from support import as_dict, raises, raises_like, wait_until

NO_KEY = "NOPERM No permissions to access a key"
NO_CHANNEL = "NOPERM No permissions to access a channel"
CHANGED = ("NOPERM ACLs rules changed between the moment the transaction was accumulated and the "
           "EXEC call. This command is no longer allowed for the following reason: ")


def no_command(name):
    return f"NOPERM User u has no permissions to run the '{name}' command"


@pytest.fixture
def admin(server):
    admin = server.connect()
    yield admin
    admin.acl("DELUSER", "u")


@pytest.fixture
def user(server, admin):
    """Gives the user `u` more rules, and returns a connection of that user's."""
    def log_in(rules=""):
        admin.acl("SETUSER", "u", "on", ">pw", *rules.split())
        client = server.connect()
        client.auth("u", "pw")
        return client

    return log_in


def wait_until_blocked(admin):
    wait_until(lambda: admin.info_fields("clients")["blocked_clients"] == 1)


@pytest.mark.parametrize("rules, allowed, denied", [
    ("~* +@read -@slow", "GET k", "KEYS *"),
    ("~* +@all -@dangerous +info", "INFO", "CONFIG GET port"),
    ("~* -get +@string -set", "GET k", "SET k v"),
    ("+client -client|kill", "CLIENT ID", "CLIENT KILL ID 1"),
    ("+config|get", "config GET port", "CONFIG SET timeout 0"),
    ("+select|1", "SELECT 1", "SELECT 2"),
    ("+echo|a -echo +echo|B", "ECHO b", "ECHO a"),
    ("+echo|a -@connection +ping", "PING", "ECHO a"),
    ("", "AUTH u pw", "PING"),
    ("+@all ~a:* ~b?", "MSET a:1 x bc a", "MSET a:1 x bcd a"),
    ("+@all ~a\\*", "GET a*", "GET a\\b"),
    ("+@all %R~k", "GET k", "DEL k"),
    ("+@all %W~k", "SET k v", "SET k v GET"),
    ("+@all %W~k", "STRLEN k", "INCR k"),
    ("+@all %R~k", "BITFIELD k GET u8 0", "BITFIELD k SET u8 0 1"),
    ("+@all %R~k* %W~k?", "GET k1", "GETDEL k1"),
    ("+@all %R~from %W~to", "COPY from to", "COPY to from"),
    ("+@all ~a", "ZUNION 1 a", "ZUNION 2 a b"),
    ("+@all ~a", "XREAD STREAMS a 0", "XREAD STREAMS a b 0 0"),
    ("+@all ~a", "SORT a", "SORT a STORE b"),
    ("+@all &n.*", "PUBLISH n.1 other", "PUBLISH other n.1"),
    ("+@all &n.*", "SPUBLISH n.1 x", "SSUBSCRIBE n.1 other"),
    ("+@all &n.*", "PSUBSCRIBE n.*", "PSUBSCRIBE n.1*"),
    ("+get ~a (+set ~b)", "SET b v", "SET a v"),
    ("(+mget ~a) (+mget ~b)", "MGET b", "MGET a b"),
    ("(+get ~a) clearselectors +ping", "PING", "GET a"),
])
def test_rules(admin, user, rules, allowed, denied):
    client = user(rules)
    with raises_like("^NOPERM"):
        client.call(*denied.split())
    client.call(*allowed.split())
    assert admin.acl("DRYRUN", "u", *allowed.split()) == "OK"
    assert admin.acl("DRYRUN", "u", *denied.split()).startswith(b"User u has no permissions to")


def test_a_user_is_described_as_it_can_be_rebuilt(connect, user):
    user("~a* %R~b %W~c %R~c &n +@read -get +config|get +config +select|1 (~z +set)")
    digest = hashlib.sha256(b"pw").hexdigest()
    commands = "-@all +@read -get +config +select|1"
    line = (f"user u on sanitize-payload #{digest} ~a* %R~b ~c resetchannels &n {commands} "
            "(~z resetchannels -@all +set)")
    admin = connect()
    for _ in range(2):
        assert admin.acl("LIST")[1] == line.encode()
        admin.acl("SETUSER", "u", "reset", *line.split()[2:])
    fields = as_dict(admin.acl("GETUSER", "u"))
    assert list(map(as_dict, fields.pop(b"selectors"))) == [
        {b"commands": b"-@all +set", b"keys": b"~z", b"channels": b""}]
    assert sorted(fields.pop(b"flags")) == [b"on", b"sanitize-payload"]
    assert fields == {b"passwords": [digest.encode()], b"commands": commands.encode(),
                      b"keys": b"~a* %R~b ~c", b"channels": b"&n"}
    assert admin.acl("USERS") == [b"default", b"u"]
    assert admin.acl("GETUSER", "nobody") is None


@pytest.mark.parametrize("rule", [
    "bad", "+nope", "+@nope", "+client|nope", "+client|id|x", "-select|1", "+select|", "<other",
    "#abc", "%~k", "%X~k", "~a b", "(on)", "((+get))", "(+get", "+",
    *(pytest.param(rule, marks=pytest.mark.ondol_only)
      for rule in ["+get|a b", "(~a) +get)"]),
])
def test_a_bad_rule_changes_nothing(admin, user, rule):
    user("+get")
    before = admin.acl("LIST")
    for name in ["u", "new"]:
        with raises_like("^ERR (Error in ACL SETUSER modifier|Unmatched parenthesis)"):
            admin.acl("SETUSER", name, "off", "+set", rule)
    assert admin.acl("LIST") == before


def test_passwords_come_and_go(server, admin, user):
    def accepted():
        return [word for word in ["pw", "two", "three"]
                if server.connect().pipeline([["AUTH", "u", word]]) == ["OK"]]

    client = user("+ping >two #" + hashlib.sha256(b"three").hexdigest())
    assert accepted() == ["pw", "two", "three"]
    for rule, expected in [("<pw", ["two", "three"]), ("resetpass", []),
                           ("!" + "0" * 64, None), ("nopass", ["pw", "two", "three"]),
                           (">two", ["two"]), ("off", [])]:
        changed = admin.pipeline([["ACL", "SETUSER", "u", rule]]) == ["OK"]
        assert (accepted() if changed else None) == expected
    assert client.ping() == "PONG"


def test_narrowing_an_unrestricted_user_holds_at_once(admin, user):
    client = user("~* &* +@all")
    assert client.get("k") is None
    admin.acl("SETUSER", "u", "-get")
    with raises(no_command("get")):
        client.get("k")
    admin.acl("SETUSER", "u", "+@all")
    replies = client.pipeline([["GET", "k"], ["ACL", "SETUSER", "u", "-get"], ["GET", "k"]])
    assert list(map(str, replies)) == ["None", "OK", no_command("get")]


def test_a_denial_spoils_the_transaction(user):
    client = user("~a +@all")
    with raises_like("^EXECABORT"):
        client.transaction([["SET", "a", 1], ["SET", "b", 1]])
    assert client.get("a") is None


@pytest.mark.ondol_only
def test_exec_checks_the_queue_again(admin, user):
    client = user("~* &* +@all")
    client.pipeline([["MULTI"], ["INCR", "a"], ["SET", "b", 1], ["PUBLISH", "c", 1], ["GET", "a"]])
    admin.acl("SETUSER", "u", "-incr", "resetkeys", "~a", "resetchannels")
    assert list(map(str, client.exec())) == [
        CHANGED + "no permission to execute the command or subcommand",
        CHANGED + "no permission to touch the specified keys",
        CHANGED + "no permission to access one of the channels used as arguments", "None"]


def test_scripts_have_their_callers_rights(admin, user):
    client = user("~a +eval +get +sort +publish +multi +exec")
    assert client.eval("return redis.call('get', KEYS[1])", 1, "a") is None
    with raises(NO_KEY):
        client.eval("return 1", 1, "b")
    for request, reason in [(["GET", "b"], NO_KEY), (["PUBLISH", "c", 1], NO_CHANNEL),
                            (["DEL", "a"], no_command("del"))]:
        with raises_like("^" + reason.replace("NOPERM", "ERR ACL failure in script:")):
            client.eval("return redis.call(unpack(ARGV))", 0, *request)
        assert as_dict(admin.acl("LOG", 1)[0])[b"context"] == b"lua"
        assert client.eval("return redis.acl_check_cmd(unpack(ARGV))", 0, *request) is None
    with raises_like("GET option of SORT denied"):
        client.eval("return redis.call('sort', 'a', 'get', '*')", 0)


def test_a_blocked_command_is_checked_again(admin, user):
    client = user("~* &* +@all")
    client.send("BLPOP", "jobs", 0)
    wait_until_blocked(admin)
    admin.acl("SETUSER", "u", "resetkeys")
    admin.rpush("jobs", "one")
    with raises(NO_KEY):
        client.read()
    assert admin.llen("jobs") == 1


def test_rights_without_a_pattern_are_for_the_empty_key(admin, user):
    client = user("+get %R")
    assert client.get("") is None
    with raises_like("^NOPERM"):
        client.get("k")
    assert as_dict(admin.acl("GETUSER", "u"))[b"keys"] == b"%R~"


def test_sort_by_and_get_need_every_key(admin, user):
    client = user("~list +sort (%R~* +get)")
    assert client.sort("list", "BY", "nosort") == []
    for option in ["BY", "GET"]:
        with raises(f"ERR {option} option of SORT denied due to insufficient ACL permissions."):
            client.sort("list", option, "other*")
    admin.acl("SETUSER", "u", "%R~*")
    assert client.sort("list", "BY", "other*", "GET", "other*") == []


def test_deleting_a_user_closes_its_connections(admin, user):
    idle, blocked, itself = user("~* +@all"), user(), user()
    blocked.send("BLPOP", "jobs", 0)
    wait_until_blocked(admin)
    itself.send_all([["ACL", "DELUSER", "u", "nobody"], ["SET", "k", 1]])
    assert [each.read_until_closed() for each in [itself, idle, blocked]] == [b":1\r\n", b"", b""]
    assert admin.pipeline([["RPUSH", "jobs", 1], ["LLEN", "jobs"], ["GET", "k"]]) == [1, 1, None]
    with raises("ERR The 'default' user cannot be removed"):
        admin.acl("DELUSER", "default")


@pytest.mark.parametrize("command", ["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"])
def test_losing_a_channel_closes_its_subscribers(admin, user, command):
    stays, goes = user("+@all &a &b"), user()
    stays.call(command, "a")
    goes.call(command, "b")
    admin.acl("SETUSER", "u", "resetchannels", "&a")
    assert goes.read_until_closed() == b""
    with raises(NO_CHANNEL):
        stays.call(command, "b")


def test_clients_are_listed_and_killed_by_user(admin, user):
    client = user("+acl|whoami")
    assert client.acl("WHOAMI") == b"u"
    assert admin.client("LIST").count(b" user=u ") == 1
    with raises("ERR No such user 'nobody'"):
        admin.client("KILL", "USER", "nobody")
    assert admin.client("KILL", "USER", "u") == 1
    assert client.read_until_closed() == b""


def test_denials_are_logged_and_counted(admin, user):
    client = user("+get +publish +multi")
    before = admin.info_fields("stats")
    for request in ["GET k", "PING", "GET k", "PUBLISH c 1", "AUTH x hunter2", "MULTI", "PING"]:
        client.pipeline([request.split()])
    entries = [as_dict(entry) for entry in admin.acl("LOG")]
    fields = [b"count", b"reason", b"context", b"object", b"username"]
    assert [[entry[field] for field in fields] for entry in entries] == [
        [1, b"command", b"multi", b"ping", b"u"], [1, b"auth", b"toplevel", b"AUTH", b"x"],
        [1, b"channel", b"toplevel", b"c", b"u"], [2, b"key", b"toplevel", b"k", b"u"],
        [1, b"command", b"toplevel", b"ping", b"u"]]
    assert b" user=u " in entries[0][b"client-info"] and "hunter2" not in str(entries)
    stats = admin.info_fields("stats")
    counters = [f"acl_access_denied_{kind}" for kind in ["auth", "cmd", "key", "channel"]]
    assert [stats[name] - before[name] for name in counters] == [1, 2, 2, 1]

    admin.config("SET", "acllog-max-len", 2)
    client.pipeline([["ECHO", 1]])
    assert [len(admin.acl("LOG", count)) for count in [-1, 1, 9]] == [0, 1, 2]
    assert admin.pipeline([["ACL", "LOG", "RESET"], ["ACL", "LOG"]]) == ["OK", []]


def test_new_users_get_the_default_channels(admin, user):
    admin.config("SET", "acl-pubsub-default", "allchannels")
    assert user("+publish").publish("any", 1) == 0


def test_categories_are_listed(admin):
    assert {b"read", b"dangerous"} <= set(admin.acl("CAT"))
    assert sorted(admin.acl("CAT", "TRANSACTION")) == b"discard exec multi unwatch watch".split()
    with raises("ERR Unknown category 'nope'"):
        admin.acl("CAT", "nope")


def test_genpass(admin):
    first, second = admin.acl("GENPASS"), admin.acl("GENPASS")
    assert first != second and len(bytes.fromhex(first.decode())) == 32
    assert [len(admin.acl("GENPASS", bits)) for bits in [1, 5, 4096]] == [1, 2, 1024]
    with raises_like("a positive number up to 4096"):
        admin.acl("GENPASS", 4097)
