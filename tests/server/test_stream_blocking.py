"""XREAD and XREADGROUP with BLOCK."""

import pytest

from support import as_dict, raises, raises_like, wait_until
from support.replies import WRONG_TYPE
from support.streams import fill, numbers, read_group

HOUR_MS = 3_600_000


@pytest.fixture
def block(client, connect):
    """Sends a command on a new connection, and returns that once it is blocked."""
    def blocked_count():
        return client.info_fields("clients")["blocked_clients"]

    def start(command):
        reader, before = connect(), blocked_count()
        reader.send(*command.split())
        wait_until(lambda: blocked_count() > before)
        return reader

    return start


def received(reader):
    return {key.decode(): numbers(entries) for key, entries in as_dict(reader.read()).items()}


def test_every_plain_reader_gets_all_that_a_transaction_adds(client, block):
    fill(client, "s", 2)
    readers = [block("XREAD BLOCK 0 STREAMS other s $ $") for _ in range(2)]
    client.transaction([["XADD", "s", 3, "f", "v"], ["XADD", "s", 4, "f", "v"]])
    assert [received(reader) for reader in readers] == [{"s": [3, 4]}] * 2


def test_a_plain_reader_outwaits_deletion_other_types_and_lower_ids(client, block):
    fill(client, "s", 5)
    reader = block("XREAD BLOCK 0 STREAMS s $")
    client.set("s", "text")
    client.delete("s")
    fill(client, "s", 6)
    assert received(reader) == {"s": [6]}


def test_a_wait_times_out_and_never_starts_in_a_transaction(client):
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    assert client.xread("BLOCK", 1, "STREAMS", "s", "$") is None
    assert read_group(client, "ann", "BLOCK", 1, "CLAIM", HOUR_MS) == []
    assert client.transaction([["XREAD", "BLOCK", 0, "STREAMS", "s", "$"]]) == [None]


def test_consumers_are_served_in_turn(client, block):
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    readers = [block(f"XREADGROUP GROUP g {name} BLOCK 0 STREAMS s >") for name in ("bob", "ann")]
    for number, reader in enumerate(readers, 1):
        client.xadd("s", number, "f", "v")
        assert received(reader) == {"s": [number]}
    assert client.xpending("s", "g")[3] == [[b"ann", b"1"], [b"bob", b"1"]]


@pytest.mark.parametrize("command", ["DEL s", "XGROUP DESTROY s g", "FLUSHALL", "PEXPIRE s 1"])
def test_a_consumer_is_told_when_its_group_goes(client, block, command):
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    reader = block("XREADGROUP GROUP g ann BLOCK 0 STREAMS s >")
    client.call(*command.split())
    with raises_like("^NOGROUP"):
        reader.read()


def test_a_consumer_is_told_when_its_key_changes_type(client, block):
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    reader = block("XREADGROUP GROUP g ann BLOCK 0 STREAMS s >")
    client.set("s", "text")
    with raises(WRONG_TYPE):
        reader.read()


@pytest.mark.parametrize("command", [
    "XNACK s g FAIL IDS 1 1",
    pytest.param(f"XCLAIM s g ann 0 1 IDLE {HOUR_MS - 20}", marks=pytest.mark.ondol_only),
    pytest.param("XGROUP SETID s g 0", marks=pytest.mark.ondol_only),
])
def test_a_claiming_consumer_wakes_without_a_new_entry(client, block, command):
    fill(client, "s", 1)
    client.xgroup("CREATE", "s", "g", 0)
    read_group(client, "ann")
    reader = block(f"XREADGROUP GROUP g bob BLOCK 0 CLAIM {HOUR_MS} STREAMS s >")
    client.call(*command.split())
    assert received(reader) == {"s": [1]}


def test_an_entry_passes_from_one_waiting_consumer_to_the_next_as_it_goes_idle(client, block):
    client.xgroup("CREATE", "s", "g", "$", "MKSTREAM")
    readers = [block(f"XREADGROUP GROUP g {name} BLOCK 0 CLAIM 20 STREAMS s >") for name in "abc"]
    client.xadd("s", 1, "f", "v")
    entries = [as_dict(reader.read())[b"s"][0] for reader in readers]
    assert [(id, count) for id, _, _, count in entries] == [(b"1-0", 0), (b"1-0", 1), (b"1-0", 2)]
    assert all(idle_ms >= 20 for _, _, idle_ms, _ in entries[1:])
