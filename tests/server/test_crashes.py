"""Kills and power cuts at random moments: under load, while saving, and while starting again."""

import contextlib
import time
from functools import partial

import pytest

from support import wait_until
from support.data_files import log_parts, wait_for_background
from support.faults import DAWDLE, Disk
from support.ledger import Ledger
from support.length import by_length
from support.threads import run_together

pytestmark = [pytest.mark.ondol_only, pytest.mark.long]


def load_and_kill(server, ledgers, rng, waits_for_sync=False):
    def write(ledger, client):
        with contextlib.suppress(ConnectionError):
            while True:
                ledger.write(client, waits_for_sync)

    def disturb_and_kill():
        try:
            wait_until(lambda: all(each.acknowledged > at for each, at in zip(ledgers, starts)))
            admin = server.connect()
            for _ in range(rng.randint(1, 4)):
                admin.pipeline([[rng.choice(["BGSAVE", "BGREWRITEAOF", "BGREWRITEAOF", "PING"])]])
                time.sleep(rng.random() * 0.02)
        finally:
            server.kill()

    starts = [ledger.sent for ledger in ledgers]
    writers = [partial(write, ledger, ledger.connect(server)) for ledger in ledgers]
    run_together([disturb_and_kill, *writers])
    server.disconnect_all()


def start_and_verify(server, ledgers, rng):
    if rng.random() < 0.2:
        server.start(wait=False)
        time.sleep(rng.random() * 0.02)
        server.kill()
    server.start()
    for ledger in ledgers:
        ledger.verify(server)
    # On a busy machine few rewrites outrun the kill, and the log would grow without end.
    if len(log_parts(server)) > 5:
        admin = server.connect()
        admin.bgrewriteaof()
        wait_for_background(admin)


@pytest.fixture
def ledgers(seed):
    ledgers = [Ledger(number, seed) for number in range(4)]
    yield ledgers
    print(f"{sum(ledger.total_acknowledged for ledger in ledgers)} entries were acknowledged, "
          f"and found after {ledgers[-1].verifications} crashes")


def test_kills_with_default_settings_lose_no_write_and_split_none(new_server, ledgers, rng):
    server = new_server()
    for _ in range(by_length(6, 1000)):
        load_and_kill(server, ledgers, rng)
        start_and_verify(server, ledgers, rng)


@pytest.mark.parametrize("appendfsync", ["always", "everysec"])
def test_power_cuts_lose_no_synced_write_and_split_none(new_server, ledgers, rng, appendfsync):
    server = new_server(start=False, appendfsync=appendfsync)
    disk = Disk(server)
    server.start()
    for _ in range(by_length(4, 200)):
        # A slow disk widens the moments between two calls.
        rng.choice([disk.heal, partial(disk.plan, DAWDLE)])()
        load_and_kill(server, ledgers, rng, waits_for_sync=appendfsync != "always")
        disk.heal()
        if rng.random() < 0.7:  # Otherwise the next run inherits what is not synced.
            disk.cut_power(rng)
        start_and_verify(server, ledgers, rng)
