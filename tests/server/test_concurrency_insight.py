"""What watches commands stays right while they run on many workers."""

from support.threads import run_together

KEYS = [b"k%d" % n for n in range(8)]


def test_a_tracked_cache_never_keeps_a_stale_value(server):
    def write(client):
        return lambda: client.pipeline([["INCR", key] for key in KEYS])

    def follow(client):
        def drop_invalidated():
            while client.pushes:
                for key in client.pushes.popleft()[1]:
                    cache.pop(key, None)

        cache = {}
        client.client("TRACKING", "ON")
        for key in KEYS * 60:
            value = client.get(key)
            drop_invalidated()
            cache[key] = value
        return client, cache, drop_invalidated

    readers = [server.connect(3) for _ in range(3)]
    results = run_together([lambda reader=reader: follow(reader) for reader in readers],
                           meanwhile=[write(server.connect()) for _ in range(2)])
    for client, cache, drop_invalidated in results:
        truth = dict(zip(KEYS, client.mget(*KEYS)))
        drop_invalidated()
        assert cache.items() <= truth.items()


def test_watchers_come_and_go_under_load(server):
    def work(client):
        return lambda: [client.pipeline([["INCR", "n"]] * 20) for _ in range(50)]

    def visit():
        with server.connect(3) as target, server.connect(3) as client:
            client.client("TRACKING", "ON", "BCAST", "REDIRECT", target.client("ID"))
            client.monitor()

    admin = server.connect()
    admin.config("SET", "slowlog-log-slower-than", 0)
    survey = [["HOTKEYS", "START", "METRICS", 1, "CPU"], ["INFO", "everything"], ["SLOWLOG", "GET"],
              ["CLIENT", "LIST"], ["HOTKEYS", "GET"], ["CLIENT", "PAUSE", 1, "WRITE"]]
    admin.config("RESETSTAT")
    run_together([work(server.connect()) for _ in range(3)],
                 meanwhile=[visit, lambda: admin.pipeline(survey)])
    admin.pipeline([["HOTKEYS", "STOP"], ["HOTKEYS", "RESET"], ["CLIENT", "UNPAUSE"]])
    assert admin.get("n") == b"3000"
    assert admin.info_fields("commandstats")["cmdstat_incr"].startswith("calls=3000,")
