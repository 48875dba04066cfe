"""--scan, --bigkeys, --memkeys and --stat."""

from support.cli import Terminal, run_cli


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_scan_lists_every_key(server):
    keys = [f"k{i}" for i in range(3000)]
    server.connect().mset(*[word for key in keys + ["한\x1b"] for word in (key, 1)])
    assert set(run_cli(server, "--scan").out.split()) == {*keys, "한\x1b"}
    matching = run_cli(server, "--scan", "--pattern", "k1?", "--count", 500, "-i", 0.001).out
    assert sorted(matching.split()) == keys[10:20]
    with Terminal(server, "--scan", "--pattern", "한*") as terminal:
        assert '"한\\x1b"\n' in terminal.finish()


def test_bigkeys_gives_each_type_and_its_biggest_keys(server):
    assert run_cli(server, "--bigkeys").out == "0 keys in database 0\n"
    client = server.connect()
    client.mset(*[word for i in range(1993) for word in (f"k{i}", "v")])
    client.mset("큰\n", "x" * 3072, "second", "x" * 900, "third", "xx")
    client.rpush("short", 1)
    client.rpush("long", *range(1234))
    client.hset("h", "a", 1, "b", 2)
    client.xadd("x", "*", "a", 1)
    table = rows(run_cli(server, "--bigkeys", "--count", 100).out)
    assert table == [
        "2,000 keys in database 0", "",
        "Type Keys Share Total Average",
        "string 1,996 99.8% 5.8 KiB 3 B",
        "list 2 0.1% 1,235 items 618 items",
        "hash 1 0.1% 2 fields 2 fields",
        "stream 1 0.1% 1 entries 1 entries", "",
        "Biggest Size Key",
        'string 3.0 KiB "큰\\n"', 'string 900 B "second"', 'string 2 B "third"',
        'list 1,234 items "long"', 'list 1 items "short"',
        'hash 2 fields "h"', 'stream 1 entries "x"']


def test_memkeys_measures_memory(server):
    client = server.connect()
    client.sadd("s", "a", "b")
    assert f'set {client.memory("usage", "s")} B "s"' in rows(run_cli(server, "--memkeys").out)


def test_ctrl_c_gives_the_table_so_far(server):
    server.connect().mset(*range(4000))
    with Terminal(server, "--bigkeys", "--count", 1, "-i", 0.1) as terminal:
        terminal.expect("░")
        terminal.type("\x03")
        assert "seen so far" in terminal.finish(status=1)


def test_a_refusal_is_reported_not_counted_as_nothing(server):
    client = server.connect()
    client.set("k", "v")
    client.acl("setuser", "ann", "on", ">p", "~*", "+scan", "+type")
    for tool in ["--bigkeys", "--stat"]:
        result = run_cli(server, "--user", "ann", "-a", "p", tool, status=1)
        assert "NOPERM" in result.err and result.out == ""


def test_stat_counts_all_databases(server):
    client = server.connect()
    client.mset(*range(2400))
    client.move(0, 5)
    heading, first, second = rows(run_cli(server, "--stat", "-r", 2, "-i", 0.01).out)
    assert heading == "Keys Memory Clients Blocked Commands/s Hits Connects/s"
    assert first.startswith("1,200 ") and first.endswith(" 0 - - -")
    assert int(second.split()[5].replace(",", "")) > 0
