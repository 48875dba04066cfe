"""Compressed bitmaps and HyperLogLogs move between Ondol and its peers."""

import pytest


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_peer_restores_compressed_bitmaps_and_sketches(server, new_peer, name, rng):
    ours, theirs = server.connect(), new_peer(name).connect()
    for size in (2000, 10**5, 10**7):
        ones = [0, 9, size, *rng.sample(range(size), size // 10_000)]
        ours.pipeline(["SETBIT", f"bits:{size}", one, 1] for one in ones)
        ours.pfadd(f"sketch:{size}", *range(size // 1000))
    for key in ours.keys("*"):
        theirs.restore(key, 0, ours.dump(key))
        assert theirs.get(key) == ours.get(key)


def test_a_sparse_bitmap_from_redis_is_compressed(server, new_peer):
    ours, theirs = server.connect(), new_peer("redis").connect()
    theirs.pipeline(["SETBIT", "k", one, 1] for one in range(5, 10**6, 100_000))
    ours.restore("k", 0, theirs.dump("k"))
    assert ours.get("k") == theirs.get("k")
    assert ours.memory("USAGE", "k") < 200
