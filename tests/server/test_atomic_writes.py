"""Every command that writes is undone by a failing atomic transaction, and kept by a good one."""

import pytest

from support import ResponseError
from support.datasets import contents
from support.length import by_length
from support.replication import assert_same, follow
from support.writes import GROUP, Writes, all_uses, dataset, name_of

pytestmark = pytest.mark.ondol_only

FAILS = ("SELECT", -1)
LASTING = {"flushall", "flushdb", "swapdb", "migrate", "trimslots", "function|delete",
           "function|flush", "function|load", "function|restore"}

# A script runs in an atomic transaction like any command, and with pcall it outlives errors. So
# this goes on where the same commands in the queue would stop at the first one that fails.
RUN_ALL = """
    local at, failed = 1, {}
    while at <= #ARGV do
        local last = at + ARGV[at]
        local reply = redis.pcall(unpack(ARGV, at + 1, last))
        failed[#failed + 1] = type(reply) == 'table' and reply.err and 1 or 0
        at = last + 1
    end
    return failed"""

# A dump shows the order in a collection. Only that of a large table may change.
READ_ALL = """
    local function sorted(items) table.sort(items) return items end
    local function read(key)
        local kind = redis.call('TYPE', key).ok
        if kind == 'list' then return redis.call('LRANGE', key, 0, -1) end
        if kind == 'set' and redis.call('SCARD', key) > 128 then
            return {redis.call('OBJECT', 'ENCODING', key), sorted(redis.call('SMEMBERS', key))}
        end
        if kind == 'hash' and redis.call('HLEN', key) > 512 then
            local fields = sorted(redis.call('HKEYS', key))
            return {fields, redis.call('HMGET', key, unpack(fields)),
                    redis.call('HPEXPIRETIME', key, 'FIELDS', #fields, unpack(fields))}
        end
        return {redis.call('OBJECT', 'ENCODING', key), redis.call('DUMP', key)}
    end
    local all = {}
    for db = 0, 1 do
        redis.call('SELECT', db)
        for _, key in ipairs(sorted(redis.call('KEYS', '*'))) do
            all[#all + 1] = {db, key, redis.call('PEXPIRETIME', key),
                             redis.sha1hex(cmsgpack.pack(read(key)))}
        end
    end
    return all"""


def state(client):
    counts = [line.split(",avg_ttl")[0] for line in client.info_fields("keyspace").values()]
    return client.eval(READ_ALL, 0), counts


def as_script(commands):
    return "EVAL", RUN_ALL, 0, *(word for command in commands for word in (len(command), *command))


def run_atomically(client, commands):
    return client.pipeline([("MULTI", "ATOMIC"), *commands, ("EXEC",)])[-1]


def failed_at(reply):
    """Which command, from 1, a rolled back transaction blames."""
    assert isinstance(reply, ResponseError), reply
    assert str(reply).startswith("EXECABORT Transaction rolled back because command ")
    return int(str(reply).split()[6])


def load(client, rng):
    assert not [reply for reply in client.pipeline(dataset(rng)) if isinstance(reply, Exception)]


def test_every_write_command_has_a_use_or_is_refused(server):
    client = server.connect()
    writes = {name.decode() for name in client.command("LIST", "FILTERBY", "ACLCAT", "write")}
    assert writes - LASTING - {name_of(use) for use in all_uses()} == set()


def test_each_use_is_undone(server, rng):
    client = server.connect()
    writes, waiting = Writes(rng, client), all_uses()
    for _ in range(100):  # Until each has been seen to succeed.
        load(client, rng)
        before, uses, waiting = state(client), waiting, []
        for group in [uses[at:at + 8] for at in range(0, len(uses), 8)]:
            commands = [writes.fill(use) for use in group for _ in range(3)]
            places = [failed_at(run_atomically(client, [command, FAILS])) for command in commands]
            assert state(client) == before, commands
            waiting += [use for n, use in enumerate(group) if 2 not in places[3 * n:3 * n + 3]]
        if not waiting:
            break
    assert waiting == []


@pytest.mark.long
def test_long_mixtures_are_undone(server, rng):
    client = server.connect()
    writes, uses = Writes(rng, client), all_uses()
    for _ in range(by_length(6, 300)):
        load(client, rng)
        for _ in range(8):
            # A few neighbours in the list meet on the same keys, and some others move those about.
            at = rng.randrange(len(uses))
            chosen = uses[at:at + 12] * 3 + rng.sample(uses, 5) + [["RENAME", "key", "key"]]
            commands = [writes.fill(use) for use in rng.choices(chosen, k=rng.choice([3, 10, 60]))]
            before = state(client)
            assert failed_at(run_atomically(client, [as_script(commands), FAILS])) == 2
            assert state(client) == before, commands
            assert isinstance(run_atomically(client, [as_script(commands[:3])]), list)


def test_the_log_and_a_replica_get_only_what_was_kept(new_server, rng):
    primary = new_server(appendonly="yes", save="", multi_atomic="yes")
    replica = follow(new_server(multi_atomic="yes"), primary)
    client = primary.connect()
    writes = Writes(rng, client)
    uses = all_uses()
    load(client, rng)
    rng.shuffle(uses)
    for at in range(0, len(uses), 4):
        kept, undone = ([writes.fill(use) for use in uses[at:at + 4]] for _ in range(2))
        # In one batch, so that what is dropped lies between what is kept.
        replies = client.pipeline([
            ("INCR", "before"), ("MULTI",), ("SELECT", 1), ("INCR", "never"), ("SELECT", 0),
            as_script(undone), FAILS, ("EXEC",), ("MULTI",), as_script(kept), ("EXEC",)])
        assert failed_at(replies[7]) == 5 and isinstance(replies[-1], list)
    assert_same(primary, replica)
    expected = contents(primary)
    assert (1, b"never") not in expected
    primary.kill()
    assert contents(primary.start()) == expected


def test_a_pending_entry_gets_its_turn_back(server):
    client = server.connect()
    client.pipeline([*[("XADD", "s", f"{n}-0", "n", n) for n in range(1, 6)],
                     ("XGROUP", "CREATE", "s", GROUP, 0),
                     ("XREADGROUP", "GROUP", GROUP, "ann", "STREAMS", "s", ">")])
    # Creating a consumer has the stream copied, and the acknowledgement is undone in the copy.
    assert failed_at(run_atomically(client, [
        ("XACK", "s", GROUP, "2-0"), ("XGROUP", "CREATECONSUMER", "s", GROUP, "cy"), FAILS])) == 3
    [[_, entries]] = client.xreadgroup("GROUP", GROUP, "bob", "CLAIM", 0, "STREAMS", "s", ">")
    assert [entry[0] for entry in entries] == [b"%d-0" % n for n in range(1, 6)]
