"""Uses redis-py's JSON interface as an application would. Arguments: port, protocol."""

import sys

import redis

PROTOCOL = int(sys.argv[2])
USER = {"name": "김민수", "age": 42, "tags": ["a"], "home": {"city": "Oslo"}, "active": True}

with redis.Redis("127.0.0.1", int(sys.argv[1]), protocol=PROTOCOL, decode_responses=True) as r:
    assert {module["name"]: module["ver"] for module in r.module_list()}["ReJSON"] == 80800
    assert "ReJSON" in [module["name"] for module in r.info("modules")["modules"]]
    documents = r.json()
    assert documents.set("user", "$", USER) is True
    assert documents.set("user", "$", {}, nx=True) is None
    assert documents.get("user") == USER
    assert documents.get("user", "$.age", "$..city") == {"$.age": [42], "$..city": ["Oslo"]}
    assert documents.numincrby("user", "$.age", 1) == [43]
    assert documents.arrappend("user", "$.tags", "b", {"c": 1}) == [3]
    assert documents.strappend("user", "!", "$.home.city") == [5]
    assert documents.toggle("user", ".active") in (False, "false")
    assert documents.merge("user", "$", {"home": None}) is True
    assert documents.mset([("a", "$", {"age": 1}), ("user", "$.age", 2)]) is True
    assert documents.mget(["a", "user", "none"], "$.age") == [[1], [2], None]
    pipe = documents.pipeline().delete("user", "$.tags[?(@.c)]").arrlen("user", "$.tags")
    assert pipe.execute() == [1, [2]]
print("done")
