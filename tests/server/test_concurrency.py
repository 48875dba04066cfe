"""Invariants that hold only if commands are atomic across four workers.

Clients pipeline, since Python's threads alone would rarely keep two workers busy at once.
"""

import random
from functools import partial

import pytest

from support.threads import run_together

CLIENTS = 4
ACCOUNTS = [f"account:{n}" for n in range(12)]


def for_each_client(server, rng, task):
    """Binds `task` to a connection and a generator of its own, once for each client."""
    return [partial(task, server.connect(), random.Random(rng.random())) for _ in range(CLIENTS)]


def open_accounts(server):
    """Returns a function that checks, in two ways, that the total is unchanged."""
    auditor = server.connect()
    auditor.mset(*[word for account in ACCOUNTS for word in (account, 100)])

    def audit():
        views = auditor.pipeline([["MGET", *ACCOUNTS]] * 20)
        views.append(auditor.transaction(["GET", account] for account in ACCOUNTS))
        assert {sum(map(int, view)) for view in views} == {100 * len(ACCOUNTS)}
        return [int(balance) for balance in views[-1]]

    return audit


def test_no_increment_is_lost_or_seen_twice(server):
    counts = run_together([partial(server.connect().pipeline, [["INCR", "n"]] * 5000)
                           for _ in range(CLIENTS)])
    assert all(seen == sorted(seen) for seen in counts)
    assert sorted(sum(counts, [])) == list(range(1, CLIENTS * 5000 + 1))


def test_transfers_in_transactions_keep_the_total(server, rng):
    def transfer(client, rng):
        for _ in range(20):
            pairs = [rng.sample(ACCOUNTS, 2) for _ in range(50)]
            client.pipeline(command for payer, payee in pairs for command in (
                ["MULTI"], ["DECRBY", payer, 7], ["INCRBY", payee, 7], ["EXEC"]))

    audit = open_accounts(server)
    run_together(for_each_client(server, rng, transfer), meanwhile=[audit])
    assert audit() != [100] * len(ACCOUNTS)


def test_transfers_with_watch_keep_the_total_and_never_overdraw(server, rng):
    def transfer(client, rng):
        for _ in range(150):
            payer, payee = rng.sample(ACCOUNTS[:4], 2)
            _, balances = client.pipeline([["WATCH", payer, payee], ["MGET", payer, payee]])
            has, gets = map(int, balances)
            amount = rng.randint(0, has)
            client.transaction([["SET", payer, has - amount], ["SET", payee, gets + amount]])

    audit = open_accounts(server)
    run_together(for_each_client(server, rng, transfer), meanwhile=[audit])
    assert min(audit()) >= 0


def test_watch_guards_a_key_that_the_transaction_does_not_write(server):
    # Each deletes its own key only if the other's is still there, so one of them must fail.
    first, second = server.connect(), server.connect()
    delete_a, delete_b = ([["MULTI"], ["DEL", key], ["EXEC"]] for key in "ab")
    for _ in range(200):
        first.pipeline([["MSET", "a", 1, "b", 1], ["WATCH", "b"]])
        second.watch("a")
        first.send_all(delete_a)
        second.send_all(delete_b)
        outcomes = first.read_replies(delete_a)[-1], second.read_replies(delete_b)[-1]
        assert outcomes in [([1], None), (None, [1])]


def test_mget_never_sees_half_an_mset(server, rng):
    keys = [f"k{n}" for n in range(20)]
    reader = server.connect()

    def write(client, rng):
        for _ in range(10):
            values = [rng.randbytes(rng.choice([1, 30, 300])) for _ in range(30)]
            client.pipeline(
                ["MSET", *[word for key in rng.sample(keys, len(keys)) for word in (key, value)]]
                if rng.random() < 0.9 else ["DEL", *keys] for value in values)

    def read():
        assert all(len(set(view)) == 1 for view in reader.pipeline([["MGET", *keys]] * 30))

    run_together(for_each_client(server, rng, write), meanwhile=[read])


def test_one_msetnx_wins_each_race(server):
    def race(client, name):
        return client.pipeline(["MSETNX", f"{name}:{n}", 1, f"prize:{n}", 1] for n in range(1500))

    wins = run_together([partial(race, server.connect(), name) for name in range(CLIENTS)])
    assert {sum(outcomes) for outcomes in zip(*wins)} == {1}
    assert server.connect().dbsize() == 3000


def test_a_renamed_key_is_always_in_exactly_one_place(server, rng):
    places = [f"place:{n}" for n in range(5)]
    reader = server.connect()
    reader.set(places[0], "x" * 300)

    def shuffle(client, rng):
        for _ in range(10):
            client.pipeline(["RENAME", *rng.sample(places, 2)] for _ in range(200))

    def count():
        assert set(reader.pipeline([["EXISTS", *places]] * 50 + [["DBSIZE"]] * 5)) == {1}

    run_together(for_each_client(server, rng, shuffle), meanwhile=[count])


@pytest.mark.parametrize("command", ["FLUSHALL", "FLUSHDB ASYNC", "SWAPDB 0 1"])
def test_commands_on_whole_databases_never_split_a_write(server, rng, command):
    keys = [f"k{n}" for n in range(10)]

    def write_and_read(client, rng):
        for _ in range(20):
            commands = [["MSET", *[w for key in keys for w in (key, value)]] if value % 2
                        else ["MGET", *keys] for value in rng.sample(range(1000), 40)]
            assert all(reply == "OK" or len(set(reply)) == 1 for reply in client.pipeline(commands))

    run_together(for_each_client(server, rng, write_and_read),
                 meanwhile=[partial(server.connect().call, *command.split())])


def test_scan_and_keys_miss_nothing_while_the_table_grows_and_shrinks(server):
    stable = {b"stable:%d" % n for n in range(2000)}
    scanner, lister = server.connect(), server.connect()
    scanner.pipeline(["SET", key, 1] for key in stable)

    def churn(client, name):
        batches = [[f"churn:{name}:{batch}:{n}" for n in range(1000)] for batch in range(40)]
        for keys in batches:
            client.mset(*[word for key in keys for word in (key, "")])
        assert [client.delete(*keys) for keys in batches] == [1000] * len(batches)

    def scan():
        assert set(scanner.scan_all("MATCH", "stable:*", "COUNT", 500)) == stable

    def list_keys():
        assert set(lister.keys("stable:*")) == stable

    run_together([partial(churn, server.connect(), name) for name in range(2)],
                 meanwhile=[scan, list_keys])
    assert scanner.dbsize() == len(stable)


def test_one_scan_spans_growth_and_shrinking(server):
    # The same promise without luck: the size changes a hundredfold between two steps.
    client = server.connect()
    stable = {b"stable:%d" % n for n in range(1000)}
    extra = [[b"%d:%d" % (batch, n) for n in range(1000)] for batch in range(100)]
    client.pipeline(["SET", key, 1] for key in stable)

    def scan_on(cursor, until_found):
        while len(found) < until_found:
            cursor, keys = client.scan(cursor, "MATCH", "stable:*", "COUNT", 50)
            found.update(keys)
            if cursor == b"0":
                break
        return cursor

    found = set()
    cursor = scan_on(0, 300)
    client.pipeline(["MSET", *[word for key in keys for word in (key, b"")]] for keys in extra)
    cursor = scan_on(cursor, 600)
    assert client.pipeline(["DEL", *keys] for keys in extra) == [1000] * len(extra)
    scan_on(cursor, len(stable))
    assert found == stable


def test_background_expiry_never_takes_a_key_that_was_renewed(server):
    def renew(client, name):
        keys = [f"{name}:{n}" for n in range(100)]
        for _ in range(20):
            client.pipeline(["SET", key, "brief", "PX", 1] for key in keys)
            client.pipeline(["SET", key, "kept"] for key in keys)
            assert client.mget(*keys) == [b"kept"] * len(keys)

    run_together([partial(renew, server.connect(), name) for name in range(CLIENTS)])


def test_connections_come_and_go_while_others_look_at_them(server):
    observer = server.connect()

    def visit():
        for _ in range(100):
            with server.connect() as visitor:
                visitor.pipeline([["CLIENT", "SETNAME", "visitor"], ["WATCH", "k"], ["INCR", "k"]])

    def observe():
        clients, *_ = observer.pipeline(
            [["CLIENT", "LIST"], ["INFO"], ["CONFIG", "SET", "maxclients", 5000]])
        assert all(line.startswith(b"id=") for line in clients.splitlines())

    run_together([visit] * CLIENTS, meanwhile=[observe])
    assert observer.get("k") == b"%d" % (100 * CLIENTS)
