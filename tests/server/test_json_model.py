"""Random changes to a document agree with the same changes to Python's lists and dicts.

Sizes lie on both sides of those at which strings, containers and pages change their form.
"""

import copy
import json

import pytest


def text_of(value):
    return json.dumps(value, separators=",:", ensure_ascii=False)


def random_name(rng):
    return f"k{rng.randrange(200)}" + "n" * rng.choice([0] * 50 + [40, 5000])


def random_value(rng, depth=2):
    kind = rng.randrange(9 if depth else 5)
    if kind < 5:
        return [None, rng.random() < 0.5, rng.randrange(-300, 300), rng.randrange(999) / 8,
                'é"' * rng.choice([0, 1, 2, 3, 10, 11, 341, 342])][kind]
    count = rng.choice([0, 1, 2, 3, 5, 64, 65, 150])
    children = [random_value(rng, depth - 1 if count < 9 else 0) for _ in range(count)]
    return children if kind < 7 else {random_name(rng): child for child in children}


def keys_of(container):
    return list(container) if isinstance(container, dict) else list(range(len(container)))


def random_container(rng, root):
    path, value = "$", root
    while rng.random() < 0.7:
        keys = [key for key in keys_of(value) if isinstance(value[key], (list, dict))]
        if not keys:
            break
        key = rng.choice(keys)
        path, value = f"{path}[{key!r}]", value[key]
    return path, value


def remove(container, key):
    """The last member of an object takes the place of a removed one."""
    if isinstance(container, dict):
        members = list(container.items())
        members[list(container).index(key)] = members[-1]
        container.clear()
        container.update(members[:-1])
    else:
        del container[key]


def merged(value, patch):
    if not isinstance(patch, dict):
        return patch
    value = value if isinstance(value, dict) else {}
    for name, child in patch.items():
        if child is not None:
            value[name] = merged(value.get(name), child)
        elif name in value:
            remove(value, name)
    return value


def change_children(rng, path, container):
    keys = keys_of(container)
    chosen = rng.sample(keys, min(len(keys), rng.choice([1, 1, 1, 3, 40])))
    path += repr(chosen)
    action = rng.randrange(3)
    if action == 0:
        for key in sorted(chosen, key=keys.index, reverse=True):
            remove(container, key)
        return "DEL", path
    if action == 1:
        suffix = "s" * rng.choice([1, 700])
        for key in chosen:
            if isinstance(container[key], str):
                container[key] += suffix
        return "STRAPPEND", path, text_of(suffix)
    value = random_value(rng, 2 if len(chosen) == 1 else 0)
    for key in chosen:
        container[key] = copy.deepcopy(value)
    return "SET", path, text_of(value)


def change_array(rng, path, array):
    action, at = rng.randrange(6), rng.randrange(len(array) + 1)
    if action == 0 and at < len(array):
        del array[at]
        return "ARRPOP", path, at
    if action == 1:
        stop = at + rng.randrange(200)
        array[:] = array[at:stop + 1]
        return "ARRTRIM", path, at, stop
    values = [random_value(rng, 0) for _ in range(rng.choice([0, 1, 90]))] + [random_value(rng)]
    array[at:at] = values
    return "ARRINSERT", path, at, *map(text_of, values)


def change_object(rng, path, members):
    if rng.random() < 0.5:
        name = random_name(rng)
        members[name] = random_value(rng)
        return "SET", f"{path}.{name}", text_of(members[name])
    patch = {random_name(rng): rng.choice([None, random_value(rng, 0), {"k1": None, "k2": 1}])
             for _ in range(rng.choice([1, 60]))}
    merged(members, patch)
    return "MERGE", path, text_of(patch)


@pytest.mark.parametrize("start", [list, dict])
def test_a_document_agrees_with_its_model(server, rng, start):
    client = server.connect()
    for _ in range(8):
        # The root's one item keeps a removal from leaving the document empty.
        model = start()
        client.call("JSON.SET", "doc", "$", text_of([model]))
        for _ in range(80):
            path, container = random_container(rng, model)
            path = "$[0]" + path[1:]
            change = change_array if isinstance(container, list) else change_object
            change = change_children if container and rng.random() < 0.5 else change
            name, *arguments = change(rng, path, container)
            client.call(f"JSON.{name}", "doc", *arguments)
            assert client.call("JSON.GET", "doc", path).decode() == text_of([container])
        assert client.call("JSON.GET", "doc").decode() == text_of([model])


def test_nested_matches_are_all_changed(server):
    client = server.connect()
    long = "x" * 2000
    client.call("JSON.SET", "doc", "$", text_of([[[long], [1]], 2]))
    assert client.call("JSON.ARRINSERT", "doc", "$..*", 0, 0) == [3, None, 2, 2, None, None]
    assert json.loads(client.call("JSON.GET", "doc")) == [[0, [0, long], [0, 1]], 2]
    client.call("JSON.ARRPOP", "doc", "$..*")
    assert client.call("JSON.GET", "doc") == b"[[0,[0]],2]"
    assert client.call("JSON.DEL", "doc", "$..[0]") == 1
    assert client.call("JSON.GET", "doc") == b"[2]"


def test_changes_are_replayed_after_a_crash(new_server):
    server = new_server()
    client = server.connect(3)
    client.call("JSON.MSET", "a", "$", '{"n":0.1,"list":[1,2,3]}', "b", "$", "[]")
    client.call("JSON.NUMINCRBY", "a", "$.n", 0.2)
    client.call("JSON.ARRPOP", "a", "FORMAT", "EXPAND", "$.list", 0)
    client.call("JSON.SET", "b", "$", "[3.14159]", "FPHA", "FP16")
    server.kill()
    assert server.start().connect().call("JSON.MGET", "a", "b", ".") == [
        b'{"n":0.30000000000000004,"list":[2,3]}', b"[3.14]"]
