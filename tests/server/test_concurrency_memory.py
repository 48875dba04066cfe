"""Eviction and compaction while other workers write and a snapshot is taken."""

from support.threads import run_together


def test_what_survives_eviction_is_whole_and_is_what_the_log_replays(new_server):
    server = new_server(maxmemory_policy="allkeys-lru")
    admin = server.connect()
    admin.config("SET", "maxmemory", int(admin.info_fields("memory")["used_memory"]) + (6 << 20))

    def value_of(key):
        return key * (1 + len(key) * 997 % 300)

    def writer(name):
        def write():
            client = server.connect()
            for first in range(0, 6000, 100):
                keys = [b"%s:%d" % (name, n) for n in range(first, first + 100)]
                client.pipeline(["SET", key, value_of(key)] for key in keys)
                client.pipeline([["DEL", *keys[::3]], ["HSET", name, first, "v"]])
        return write

    run_together([writer(name) for name in (b"a", b"bb", b"ccc")],
                 meanwhile=[lambda: admin.save()])
    assert int(admin.info_fields("stats")["evicted_keys"]) > 0
    admin.config("SET", "maxmemory", 0)
    keys = sorted(admin.keys("*:*"))
    assert admin.mget(*keys) == [value_of(key) for key in keys]

    server.kill()
    server.start()
    client = server.connect()
    assert sorted(client.keys("*:*")) == keys
