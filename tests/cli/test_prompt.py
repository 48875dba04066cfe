"""The prompt, in a pseudo-terminal."""

import signal

import pytest

from support import wait_until
from support.cli import Terminal

CTRL_C, CTRL_D, CTRL_U, UP, LEFT, BACKSPACE = "\x03", "\x04", "\x15", "\x1b[A", "\x1b[D", "\x7f"


@pytest.fixture
def history(tmp_path):
    return tmp_path / ".ondolcli_history"


@pytest.fixture
def terminal(server, history):
    with Terminal(server, env={"ONDOLCLI_HISTFILE": history}) as terminal:
        terminal.expect(f"127.0.0.1:{server.port}> ")
        yield terminal


def leave(terminal, keys=CTRL_D):
    terminal.type(keys)
    terminal.finish()


def test_korean_is_edited_by_the_character(terminal, server):
    assert terminal.ask(f"set k 온돌방{BACKSPACE}{LEFT}기") == "OK"
    assert terminal.ask("get k") == '"온기돌"'
    assert server.connect().get("k") == "온기돌".encode()
    leave(terminal, "quit\r")


def test_the_prompt_shows_the_database_and_a_transaction(terminal, server):
    terminal.ask("select 3", "[3]> ")
    terminal.ask("select 99", "[3]> ")
    terminal.ask("multi", "[3](TX)> ")
    terminal.ask("select 4", "[3](TX)> ")
    terminal.ask("discard", "[3]> ")
    terminal.ask("multi", "[3](TX)> ")
    terminal.ask("select 5", "[3](TX)> ")
    assert terminal.ask("exec", "[5]> ") == "1) OK"
    terminal.ask("reset", f"{server.port}> ")
    leave(terminal)


def test_hints_give_what_is_still_to_type(terminal):
    for typed, hint in [
        ("get", " key"),
        ("hset k ", "field value [field value ...]"),
        ("hset k f ", "value [field value ...]"),
        ("expire k 10 ", "[NX|XX|GT|LT]"),
        ("scan 0 type hash count ", "count [MATCH pattern]"),
        ("zrange k 0 1 withscores limit 0 ", "count [BYSCORE|BYLEX] [REV]"),
        ("blpop a b ", "[key ...] timeout"),
        ("xread count 1 streams ", "key [key ...] id [id ...]"),
        ("client setname ", "connection-name"),
    ]:
        terminal.type(CTRL_U + typed)
        wait_until(lambda: f"\x1b[90m{hint}\x1b[0m".encode() in terminal.received, hint)
    leave(terminal, CTRL_U + CTRL_D)


def test_tab_completes_commands_options_and_settings(terminal):
    assert terminal.ask("SET k val keep\t") == "OK"
    assert terminal.ask("strl\tk") == "(integer) 3"
    assert terminal.ask("conf\tg\tmaxmemory-p\t") == '1) "maxmemory-policy"\n2) "noeviction"'
    terminal.type("ZREV\t\t")
    terminal.expect("ZREVRANGEBYLEX")
    terminal.expect("> ZREVRAN")
    leave(terminal, CTRL_U + CTRL_D)


def test_history_lasts_and_holds_no_password(terminal, server, history):
    for line in ["incr n", "auth hunter2", "2 AUTH a hunter2", "auht hunter2", 'auth "hunter2',
                 "hello 9 auth a hunter2", "acl setuser a >hunter2 bad", "acl setusr a >hunter2",
                 "config set maxmemory x requirepass hunter2", "config set requirpass hunter2",
                 "confg set masterauth hunter2", "migrate h 1 k x 1 auth hunter2",
                 "config set maxmemory 0", "echo 한글"]:
        terminal.ask(line, f"{server.port}> ")
    assert terminal.ask(UP * 3) == "(integer) 2"
    leave(terminal)
    assert b"hunter2" not in history.read_bytes()
    assert history.stat().st_mode & 0o777 == 0o600
    with Terminal(server, env={"HOME": history.parent, "ONDOLCLI_HISTFILE": None}) as again:
        again.expect("> ")
        assert again.ask(UP * 2) == '"한글"'


def test_ctrl_c_drops_a_line_or_ends_a_wait_or_leaves(terminal, server):
    client = server.connect()
    terminal.ask("select 1")
    terminal.type("flushall")
    terminal.expect("flushall")
    terminal.type(CTRL_C)
    terminal.expect("\n")
    terminal.expect("> ")
    terminal.type("blpop q 0\r")
    wait_until(lambda: client.info_fields("clients")["blocked_clients"] == 1)
    terminal.type(CTRL_C)
    terminal.expect("[1]> ")
    assert " db=1 " in terminal.ask("client info")
    leave(terminal, CTRL_C)


def test_messages_appear_above_the_line_being_typed(terminal, server, protocol):
    terminal.ask(f"hello {protocol}", f"{server.port}> ")
    terminal.ask("subscribe a b", "(subscribed mode)> ")
    terminal.type("unsubs")
    terminal.expect("unsubs")
    server.connect().publish("a", "안녕")
    terminal.expect('1) "message"\n2) "a"\n3) "안녕"\n')
    terminal.expect("> unsubs")
    terminal.type("cribe\r")
    terminal.expect("(integer) 0\n")
    terminal.expect(f"{server.port}> ")
    terminal.ask("ssubscribe c", "(subscribed mode)> ")
    terminal.type(CTRL_C)
    terminal.expect(f"{server.port}> ")
    terminal.ask("rpush l message a b")
    assert terminal.ask("lrange l 0 -1") == '1) "message"\n2) "a"\n3) "b"'
    leave(terminal)


def test_monitor_shows_text_until_ctrl_c(terminal, server):
    terminal.type("monitor\r")
    terminal.expect("Reading commands")
    server.connect().set("이름", "\x1b")
    terminal.expect('] "SET" "이름" "\\x1b"\n')
    terminal.type(CTRL_C)
    terminal.expect("> ")
    assert terminal.ask("ping") == "PONG"
    leave(terminal)


def test_a_new_connection_is_as_the_lost_one_but_for_its_transaction(terminal, server):
    client = server.connect()
    client.acl("setuser", "ann", "on", ">p", "~*", "+@all")
    terminal.ask("hello 3 setname auth auth ann p", f"{server.port}> ")
    terminal.ask("select 2")
    terminal.ask("multi")
    client.client("kill", "user", "ann")
    terminal.expect("The open transaction has ended")
    terminal.expect("not connected[2]> ")
    assert {"user=ann", "db=2", "resp=3", "multi=-1"} <= set(terminal.ask("client info").split())
    leave(terminal)


def test_the_line_is_drawn_again_after_a_stop(terminal):
    terminal.type("ping")
    terminal.expect("ping")
    for _ in range(2):
        terminal.process.send_signal(signal.SIGCONT)
        terminal.expect("> ping")
    assert terminal.ask("") == "PONG"
    leave(terminal)
