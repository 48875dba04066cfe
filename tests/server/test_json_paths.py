"""What JSON paths match, and the limits on what they may cost."""

import json

import pytest

from support import raises, raises_like

TOO_MUCH_WORK = "ERR the path takes more work than the limit for this document"
TOO_LARGE = "ERR the reply is larger than the limit for this document"

SHOP = {
    "items": [
        {"id": 0, "name": "Pear", "price": 3, "tags": ["fruit"], "like": "^P"},
        {"id": 1, "name": "Plum jam", "price": 7.5, "tags": [], "sold": True},
        {"id": 2, "name": "김치", "price": 3.0, "tags": ["fruit"], "sold": None, "like": "("},
    ],
    "limit": 5, "n": [0, 1, 2, 3, 4], "a b": 1, "it's": 2, "x-y:z": 3, "é\n": 4, "$x": 5,
}


@pytest.fixture
def client(server):
    return server.connect()


@pytest.fixture
def find(client):
    client.call("JSON.SET", "doc", "$", json.dumps(SHOP))
    return lambda path: json.loads(client.call("JSON.GET", "doc", path))


@pytest.mark.parametrize("path, found", [
    ("$", [SHOP]), (".", SHOP), ("limit", 5), (".n[1]", 1), ('["a b"]', 1), ("$x", 5),
    ("$.['a b']", [1]), (r"$['it\'s']", [2]), ("$.x-y:z", [3]), (r'$["\u00e9\n"]', [4]),
    ("$[ 'limit' , 'none', \"a b\" ]", [5, 1]), ("$.n[-1,0,0,5,-6]", [4, 0, 0]),
    ("$.n[1:3]", [1, 2]), ("$.n[:]", [0, 1, 2, 3, 4]), ("$.n[-2:]", [3, 4]), ("$.n[3:1]", []),
    ("$.n[::2]", [0, 2, 4]), (f"$.n[-{'9' * 30}:{'9' * 30}:{'9' * 30}]", [0]), ("$.n.0", []),
    ("$.items[*].id", [0, 1, 2]), ("$.items.*.tags.*", ["fruit", "fruit"]), ("$[0]", []),
    ("$..price", [3, 7.5, 3.0]), ("$..[4]", [4]), ("$.items[1]..*", [1, "Plum jam", 7.5, [], True]),
    ("$.n[?(@>2)]", [3, 4]), ("$[?@==5]", [5, 5]), ("$..[?(@.sold==true)].id", [1]),
])
def test_path(find, path, found):
    assert find(path) == found


@pytest.mark.parametrize("test, ids", [
    ("@.price == 3", [0, 2]), ("@.price != 3.0", [1]), ("@.price<$.limit", [0, 2]),
    ("7.5e0 <= @.price", [1]), ("@.price >= -1 && @.id > 0", [1, 2]), ("@.name < 'Pl'", [0]),
    ("@.price > '1'", []), ("@.sold", [1, 2]), ("!@.sold", [0]), ("@.sold == null", [2]),
    ("@.sold != true", [0, 2]), ("@.id==0 || @.id==1 && @.price==0", [0]),
    ("(@.id==0 || @.id==1) && @.price==7.5", [1]), ("@.tags == $.items[0].tags", [0, 2]),
    ("@.tags[?(@ == \"fruit\")]", [0, 2]), ("@.* == 0", []), ("@.name =~ '(?i)^p'", [0, 1]),
    (r'@.name =~ "\bjam$"', [1]), (r'@.name =~ "^\\w{2}$"', [2]), ("@.name =~ @.like", [0]),
    ("@.id =~ '1'", []),
])
def test_filter(find, test, ids):
    assert find(f"$.items[?({test})].id") == ids


@pytest.mark.parametrize("path", [
    "", "$.", "$..", "$...a", "$[", "$[]", "$[1", "$[1,]", "$['a]", "$['a\\", "$[a]", "$.a b",
    "$[::0]", "$[::-1]", "$[?(@.a ==)]", "$[?(@.a]", "$[?(1)]", "$[?(@ =~ '(')]", "$[?(@ = 1)]",
    r"$[?(@ =~ '(a)\1')]",
    "$.a\0", b"$.\xff", "$[?" + "(" * 100_000, "$[?" + "!" * 40 + "@]", "$" + "[?@" * 100_000,
    "$" + ".a" * 2**19, "$[?" + "@=~'a'||" * 257 + "@]",
], ids=lambda path: repr(path[:20]))
def test_an_invalid_path_is_refused(client, find, path):
    with raises_like(r"^Error occurred at position \d+"):
        client.call("JSON.DEL", "doc", path)
    assert find(".") == SHOP


@pytest.mark.parametrize("path", [
    "$" + "..*" * 12, "$" + "[0,0]" * 60, "$" + "..*" * 12 + ".none",
    "$" + "..[?$" * 10 + ".none" + "]" * 10, "$..[?(@ =~ '^(a|aa)+$')]",
], ids=["matches", "unions", "no matches", "filters", "pattern"])
def test_a_path_that_would_run_for_ever_is_refused(client, path):
    text = b"[" * 100 + b'"' + b"a" * 100 + b'b"' + b"]" * 100
    client.call("JSON.SET", "doc", "$", text)
    with raises(TOO_MUCH_WORK):
        client.call("JSON.DEL", "doc", path)
    assert client.call("JSON.GET", "doc") == text


def test_counted_repeats_are_paid_for(client):
    client.call("JSON.SET", "doc", "$", json.dumps([("a" * 59_999 + "-") * 2]))
    with raises(TOO_MUCH_WORK):
        client.call("JSON.GET", "doc", "$[?(@ =~ 'a{60000}')]")


def test_a_small_request_cannot_ask_for_gigabytes(client):
    megabyte = json.dumps("x" * 2**20)
    client.call("JSON.SET", "doc", "$", json.dumps([0] * 5000))
    with raises(TOO_LARGE):
        client.call("JSON.GET", "doc", "INDENT", megabyte)
    with raises("ERR copying the value to every match would add more than 256 MiB"):
        client.call("JSON.SET", "doc", "$[*]", megabyte)
    client.call("JSON.SET", "doc", "$[0]", megabyte)
    with raises(TOO_LARGE):
        client.call("JSON.RESP", "doc", "$[" + "0," * 5000 + "0]")


def test_paths_over_all_of_a_large_document_are_within_the_limits(client):
    count = 100_000
    client.call("JSON.SET", "doc", "$", json.dumps([[n % 2] for n in range(count)]))
    assert client.call("JSON.CLEAR", "doc", "$..[?(@ == 1 || @ == 2)]") == count // 2
    assert client.call("JSON.SET", "doc", "$[::2][0]", '"some text"') == "OK"
    assert client.call("JSON.DEL", "doc", "$[?(@[0] =~ 't.*t')]") == count // 2
    assert json.loads(client.call("JSON.GET", "doc")) == [[0]] * (count // 2)
