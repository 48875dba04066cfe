"""Lists go to each peer and come back unchanged."""

import pytest


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_list_goes_both_ways(server, new_peer, rng, name, depth):
    ours, theirs = server.connect(), new_peer(name).connect()
    for client in (ours, theirs):
        client.config("SET", "list-compress-depth", depth)
    theirs.config("SET", "sanitize-dump-payload", "yes")
    items = [b"%d" % (rng.randrange(-(2**63), 2**63) >> rng.randrange(64)) for _ in range(3000)]
    items += [b"x" * size for size in (0, 63, 64, 244, 245, 4095, 4096, 8178, 8179, 100_000)] * 3
    rng.shuffle(items)
    ours.rpush("l", *items)
    theirs.restore("l", 0, ours.dump("l"))
    assert theirs.lrange("l", 0, -1) == items
    theirs.rpush("native", *items)
    for key in ("l", "native"):
        ours.restore("back", 0, theirs.dump(key), "REPLACE")
        assert ours.lrange("back", 0, -1) == items
