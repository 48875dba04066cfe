"""Each type at ten times the benchmark's size, and with a value of 512 MB, through a rewrite and a
kill. The quick form has the same steps at a thousandth of the size."""

import pytest

from support.bystander import Bystander
from support.data_files import wait_for_background
from support.length import by_length
from support.process import cpu_seconds, memory_bytes

pytestmark = [pytest.mark.ondol_only, pytest.mark.long]

MB = 1 << 20
COUNT = by_length(23_000, 23_000_000)
LAST = COUNT - 1
SIZE = by_length(MB // 2, 512 * MB)


def name(n):
    return b"member:%08d" % n


# What a script does for each n, a command that counts, one that finds the last, and its reply.
KINDS = {
    "strings": ("'SET', name, n", ["DBSIZE"], ["GET", name(LAST)], b"%d" % LAST),
    "expiring strings": ("'SET', name, n, 'EX', 1e6", ["DBSIZE"], ["EXISTS", name(LAST)], 1),
    "hash": ("'HSET', 'k', name, n", ["HLEN", "k"], ["HGET", "k", name(LAST)], b"%d" % LAST),
    "set": ("'SADD', 'k', name", ["SCARD", "k"], ["SISMEMBER", "k", name(LAST)], 1),
    "integer set": ("'SADD', 'k', n * 40", ["SCARD", "k"], ["SISMEMBER", "k", LAST * 40], 1),
    "sorted set": ("'ZADD', 'k', n, name", ["ZCARD", "k"], ["ZRANK", "k", name(LAST)], LAST),
    "list": ("'RPUSH', 'k', name", ["LLEN", "k"], ["LINDEX", "k", LAST // 2], name(LAST // 2)),
    "stream": ("'XADD', 'k', n .. '-1', 'name', name", ["XLEN", "k"], ["XRANGE", "k", LAST, "+"],
               [[b"%d-1" % LAST, [b"name", name(LAST)]]]),
    "bitmap": ("'SETBIT', 'k', n * 150, 1", ["BITCOUNT", "k"], ["GETBIT", "k", LAST * 150], 1),
    "geo": ("'GEOADD', 'k', n % 5000 / 50, n / 3e5, name", ["ZCARD", "k"],
            ["GEOSEARCH", "k", "FROMMEMBER", name(LAST), "BYRADIUS", 0.01, "m"], [name(LAST)]),
    "HyperLogLog": ("'PFADD', 'k', name", ["PFCOUNT", "k"], ["PFADD", "k", name(LAST)], 0),
    "Bloom filter": ("'BF.ADD', 'k', name", ["BF.CARD", "k"], ["BF.EXISTS", "k", name(LAST)], 1),
    "JSON": ("'JSON.SET', 'k', '.' .. name, n", ["JSON.OBJLEN", "k"],
             ["JSON.GET", "k", b"." + name(LAST)], b"%d" % LAST),
}
ESTIMATED = {"HyperLogLog", "Bloom filter"}


def check_now_and_from_the_files(server, check):
    check(server.connect())
    server.kill()
    server.disconnect_all()
    check(client := server.start().connect())
    with Bystander(server, ("GET", "missing")):
        client.bgrewriteaof()
        assert wait_for_background(client)["aof_last_bgrewrite_status"] == "ok"
    server.kill()
    server.disconnect_all()
    check(client := server.start().connect())
    with Bystander(server, ("GET", "missing")):
        client.delete("k")
        client.flushall()


@pytest.mark.parametrize("kind", KINDS)
def test_ten_times_the_benchmarks_elements(new_server, kind):
    write, count, find, found = KINDS[kind]
    server = new_server(threads=1, save="")
    client, step, seconds = server.connect(), 1000, []
    script = (f"for n = ARGV[1], ARGV[1] + {step - 1} do "
              f"local name = ('member:%08d'):format(n) redis.call({write}) end")
    if kind == "JSON":
        client.call("JSON.SET", "k", "$", "{}")
    for first in range(0, COUNT, step):
        client.eval(script, 0, first)
        if first + step in (COUNT // 10 // step * step, COUNT):
            seconds.append(cpu_seconds(server.pid))
    used = client.info_fields("memory")["used_memory"]
    print(f"{used / COUNT:.1f} B each. CPU seconds for the first tenth and for all: {seconds}")

    def check(client):
        assert client.call(*count) == pytest.approx(COUNT, rel=0.04 * (kind in ESTIMATED), abs=0)
        assert client.call(*find) == found

    check_now_and_from_the_files(server, check)


VALUE = object()

# A command that stores the value, one that gives it back, and where it is in that reply.
HOLDERS = {
    "string": (["SET", "k", VALUE], ["GET", "k"], []),
    "key": (["SET", VALUE, 1], ["RANDOMKEY"], []),
    "hash value": (["HSET", "k", "f", VALUE], ["HGET", "k", "f"], []),
    "hash field": (["HSET", "k", VALUE, 1], ["HKEYS", "k"], [0]),
    "set": (["SADD", "k", VALUE], ["SMEMBERS", "k"], [0]),
    "sorted set": (["ZADD", "k", 1, VALUE], ["ZRANGE", "k", 0, -1], [0]),
    "list": (["RPUSH", "k", "first", VALUE], ["LINDEX", "k", 1], []),
    "stream": (["XADD", "k", "*", "f", VALUE], ["XRANGE", "k", "-", "+"], [0, 1, 1]),
    "JSON": (["JSON.SET", "k", "$", VALUE], ["JSON.GET", "k"], []),
}


@pytest.mark.parametrize("write, read, place", HOLDERS.values(), ids=HOLDERS)
def test_a_value_of_the_greatest_size(new_server, rng, write, read, place):
    value = b'"%b"' % (rng.randbytes(MB // 4).hex().encode() * (SIZE // (MB // 2)))[:SIZE - 2]
    server = new_server(threads=1, save="")
    with Bystander(server, ("GET", "missing")):
        server.connect().call(*[value if word is VALUE else word for word in write])
    print(f"Storing it took {memory_bytes(server.pid, 'VmHWM') // MB} MB at the peak")

    def check(client):
        found = client.call(*read)
        for index in place:
            found = found[index]
        is_same = found == value  # Or a failure would print both.
        assert is_same
        client.ping()  # Makes the client drop its copy.

    check_now_and_from_the_files(server, check)
