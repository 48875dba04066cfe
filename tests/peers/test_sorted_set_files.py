"""Sorted sets go to each peer and come back, in each encoding that either side writes."""

import pytest

SCORES = [0, -1, 4096, 2**40, 2**62, 2**63, "0.1", "-1.5e-9", "1e23", "inf", "-inf"]


@pytest.mark.parametrize("peer_name", ["redis", "valkey"])
def test_dump_and_restore_both_ways(server, new_peer, peer_name, rng):
    ours, theirs = server.connect(3), new_peer(peer_name).connect(3)
    for size, padding in [(1, 0), (128, 0), (129, 0), (3000, 0), (20, 64), (200, 400)]:
        members = ["x" * padding + str(n) for n in range(size)]
        words = [word for member in members for word in (rng.choice(SCORES), member)]
        for source, target in [(ours, theirs), (theirs, ours)]:
            source.delete("z")
            source.zadd("z", *words)
            target.restore("z", 0, source.dump("z"), "REPLACE")
            expected = source.zrange("z", 0, -1, "WITHSCORES")
            assert target.zrange("z", 0, -1, "WITHSCORES") == expected
            assert target.zrank("z", expected[-1][0]) == size - 1
