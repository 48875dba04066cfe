"""Whatever concurrent clients see, and whatever the files hold, a serial order explains."""

import dataclasses
import shutil
import time
from functools import partial

import pytest

from support.history.search import find_fault
from support.history.workload import Group, Player, record
from support.length import by_length
from support.threads import run_together

pytestmark = [pytest.mark.ondol_only, pytest.mark.long]

PLAYERS_OF_GROUP = 4


class Photographer:
    """Takes dumps, between rewrites of the log. Each is a read of everything, made during SAVE."""

    def __init__(self, server, folder, rng):
        self.server, self.folder, self.rng = server, folder, rng
        self.client, self.dumps = server.connect(), []

    def shoot(self):
        time.sleep(self.rng.random() * 0.1)
        sent_ns = time.time_ns()
        assert self.client.save() == "OK"
        received_ns = time.time_ns()
        path = shutil.copy(self.server.dir / "dump.rdb", self.folder / f"{len(self.dumps)}.rdb")
        self.dumps.append((path, {"sent_ns": sent_ns, "received_ns": received_ns}))
        self.client.pipeline([["BGREWRITEAOF"]])

    def develop(self, viewer, groups, count):
        """For each group, the Operations of `count` of the dumps."""
        views = []
        for at in sorted(self.rng.sample(range(len(self.dumps)), min(count, len(self.dumps)))):
            path, times = self.dumps[at]
            shutil.copy(path, viewer.dir / "dump.rdb")
            looks = record(viewer.start().connect(), [group.look() for group in groups])
            viewer.kill()
            views.append([dataclasses.replace(look, **times) for look in looks])
        return [list(of_group) for of_group in zip(*views)]


@pytest.mark.parametrize("attempt", range(by_length(1, 5)))
@pytest.mark.parametrize("workers", [2, 4, 16])
def test_a_serial_order_explains_replies_dumps_and_the_log(
        new_server, tmp_path, rng, workers, attempt):
    server = new_server(threads=workers, save="")
    groups = [Group(n) for n in range(max(1, workers // PLAYERS_OF_GROUP))]
    photographer = Photographer(server, tmp_path, rng)
    for group in groups:
        group.fill(photographer.client)
    players = [Player(group, server.connect(), rng.random())
               for group in groups for _ in range(PLAYERS_OF_GROUP)]
    rounds = by_length(400, 8000) // len(players)
    played = run_together([partial(player.play, rounds) for player in players],
                          meanwhile=[photographer.shoot])

    viewer = new_server(start=False, threads=1, appendonly="no")
    in_dumps = photographer.develop(viewer, groups, by_length(3, 30))
    server.kill()
    in_log = record(server.start().connect(), [group.look() for group in groups])
    for group, saved, logged in zip(groups, in_dumps, in_log, strict=True):
        history = [each for player, each in zip(players, played) if player.group is group]
        fault = find_fault([*history, saved, [logged]])
        assert fault is None, fault
    print(f"{sum(map(len, played))} operations and {len(in_dumps[0])} dumps")
