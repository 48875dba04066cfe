"""Uses redis-py's Bloom interface. Arguments: port, protocol."""

import sys

import redis

PROTOCOL = int(sys.argv[2])

with redis.Redis(host="127.0.0.1", port=int(sys.argv[1]), protocol=PROTOCOL) as r:
    bf = r.bf()
    assert bf.create("seen", 0.001, 50, expansion=4) is True
    assert (bf.add("seen", "a"), bf.add("seen", "a")) == (1, 0)
    assert all(bf.madd("seen", *range(99)))
    assert bf.mexists("seen", "a", 98, "z") == [1, 1, 0]
    assert (bf.exists("seen", "a"), bf.card("seen")) == (1, 100)
    assert bf.insert("fixed", ["a", "a"], capacity=10, error=0.01, noScale=True) == [1, 0]

    info = bf.info("seen")
    if isinstance(info, dict):
        assert (info[b"Capacity"], info[b"Number of filters"]) == (250, 2)
    else:
        assert (info.capacity, info.filterNum, info.expansionRate) == (250, 2, 4)

    iterator, chunk = bf.scandump("seen", 0)
    while iterator:
        bf.loadchunk("copy", iterator, chunk)
        iterator, chunk = bf.scandump("seen", iterator)
    assert all(bf.mexists("copy", *range(99)))
print("done")
