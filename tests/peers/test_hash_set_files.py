"""Hashes and sets go to each peer and come back, in each encoding that either side writes."""

import pytest

FAR_MS = 4_000_000_000_000
SETS = [
    [3, -70000, 2**40], range(600), ["x", 3, 1], ["x" * 100, "y"], [*range(300), "x"],
    [f"m{n}" for n in range(2000)], range(70_000),
    *([0, edge] for bits in (15, 31) for edge in (2**bits - 1, 2**bits, -2**bits, -2**bits - 1)),
    [-2**63, 2**63 - 1],
]


def transfer(source, target):
    target.restore("k", 0, source.dump("k"), "REPLACE")


@pytest.mark.parametrize("peer_name", ["redis", "valkey"])
def test_sets_both_ways(server, new_peer, peer_name):
    ours, theirs = server.connect(), new_peer(peer_name).connect()
    for source, target in [(ours, theirs), (theirs, ours)]:
        for members in SETS:
            source.delete("k")
            source.sadd("k", *members)
            transfer(source, target)
            assert sorted(target.smembers("k")) == sorted(source.smembers("k"))
        source.delete("k")
        source.sadd("k", "x", 3, 1)
        source.srem("k", "x")
        transfer(source, target)
        assert target.smembers("k") == [b"3", b"1"]


@pytest.mark.parametrize("peer_name", ["redis", "valkey"])
def test_hashes_both_ways(server, new_peer, peer_name):
    ours, theirs = server.connect(3), new_peer(peer_name).connect(3)
    for source, target in [(ours, theirs), (theirs, ours)]:
        for size, padding in [(3, 0), (512, 0), (2000, 0), (5, 300), (500, 60), (200, 78)]:
            names = ["x" * padding + str(n) for n in range(size)]
            source.delete("k")
            source.hset("k", *(word for name in names for word in (name, name)))
            transfer(source, target)
            assert target.hgetall("k") == source.hgetall("k")

            # Deadlines are written in Redis's way, which Valkey does not read.
            if source is ours and peer_name == "valkey":
                continue
            source.hpexpireat("k", FAR_MS + 5, "FIELDS", 1, names[0])
            source.hpexpireat("k", FAR_MS, "FIELDS", 1, names[2])
            transfer(source, target)
            assert target.hgetall("k") == source.hgetall("k")
            assert target.hpexpiretime("k", "FIELDS", 3, *names[:3]) == [FAR_MS + 5, -1, FAR_MS]
