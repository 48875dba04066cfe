"""Uses redis-py as an application would. Arguments: port, protocol."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import redis
import redis.asyncio

OPTIONS = {"host": "127.0.0.1", "port": int(sys.argv[1]), "protocol": int(sys.argv[2])}


def connects(r):
    assert r.ping() is True
    assert r.info()["redis_version"] == "8.8.0"
    assert r.config_get("databases") == {"databases": "16"}
    me = r.client_info()
    assert (me["name"], me["db"], me["lib-name"]) == ("app", 3, "redis-py")
    assert str(r.client_id()) in [client["id"] for client in r.client_list()]
    assert r.command()["mset"]["step_count"] == 2


def caches(r):
    assert r.set("page", b"\0\xff", ex=timedelta(hours=1), nx=True) is True
    assert r.set("page", "other", nx=True) is None
    assert r.getex("page", persist=True) == b"\0\xff"
    assert r.ttl("page") == -1
    assert r.incrbyfloat("price", 1.5) == 1.5
    assert r.mset({f"user:{n}": n for n in range(500)}) is True
    assert r.mget("user:7", "nobody") == [b"7", None]
    assert len(set(r.scan_iter("user:*"))) == 500
    assert r.info("keyspace")["db3"]["keys"] == 502


def pipelines(r):
    for transaction in (True, False):
        pipe = r.pipeline(transaction=transaction).set("n", 1).incr("n").incr("page").get("n")
        stored, count, error, value = pipe.execute(raise_on_error=False)
        assert (stored, count, value) == (True, 2, b"2")
        assert isinstance(error, redis.ResponseError)


def retries_on_conflict(r):
    def add_one(pipe):
        total = int(pipe.get("total") or 0)
        pipe.multi()
        pipe.set("total", total + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: r.transaction(add_one, "total"), range(200)))
    assert r.get("total") == b"200"


async def works_with_asyncio():
    async with redis.asyncio.Redis(**OPTIONS) as r:
        counts = await asyncio.gather(*[r.incr("hits") for _ in range(50)])
    assert sorted(counts) == list(range(1, 51))


with redis.Redis(**OPTIONS, db=3, client_name="app") as connection:
    for use in (connects, caches, pipelines, retries_on_conflict):
        use(connection)
asyncio.run(works_with_asyncio())
print("done")
