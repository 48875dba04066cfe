"""The JSON commands, one promise at a time. Paths and limits are in test_json_paths.py."""

import json
import struct

import pytest

from support import as_dict, raises, raises_like
from support.replies import SYNTAX, wrong_arity

NO_KEY = "ERR could not perform this operation on a key that doesn't exist"
NO_PATH = "ERR Path does not exist"
TOO_DEEP = "ERR recursion limit exceeded"
EXPECTED = "WRONGTYPE wrong type of path value - expected "
DOCUMENT = b'{"n":1,"s":"ab","b":true,"a":[1,2.5,"x"],"o":{"n":2.5,"a":[]},"z":null}'


@pytest.fixture
def run(client):
    """Runs a JSON command, whose key may be "doc" with DOCUMENT in it."""
    client.call("JSON.SET", "doc", "$", DOCUMENT)

    def run_words(words, *more):
        name, *arguments = words.split()
        return client.call(f"JSON.{name}", *arguments, *more)

    return run_words


@pytest.mark.parametrize("command, reply", [
    ("GET doc", DOCUMENT), ("GET doc $..n", b"[1,2.5]"), ("GET doc ..n", b"1"),
    ("GET doc o.a", b"[]"), ("GET doc $.no", b"[]"), ("GET none $", None),
    ("GET doc n .s n", b'{"n":1,".s":"ab"}'), ("GET doc n $.no", b'{"n":[1],"$.no":[]}'),
    ("GET doc NOESCAPE s", b'"ab"'),
    ("GET doc INDENT _ NEWLINE / SPACE + $.o", b'[/_{/__"n":+2.5,/__"a":+[]/_}/]'),
    ("MGET doc none $.n", [b"[1]", None]), ("MGET doc doc no", [None, None]),
    ("STRLEN doc $.*", [None, 2, None, None, None, None]), ("STRLEN doc s", 2),
    ("STRLEN none", None), ("ARRLEN doc $..a", [3, 0]), ("ARRLEN doc a", 3), ("ARRLEN none", None),
    ("OBJLEN doc", 6), ("OBJLEN doc $['o','n']", [2, None]), ("OBJLEN doc no", None),
    ("OBJKEYS doc o", [b"n", b"a"]), ("OBJKEYS doc $.o", [[b"n", b"a"]]), ("OBJKEYS doc no", None),
    ("ARRINDEX doc $..a 2.5", [1, -1]), ('ARRINDEX doc a "x" -1', 2), ("ARRINDEX doc a 1.0", -1),
    ('ARRINDEX doc a "x" 0 -1', -1), ('ARRINDEX doc a "x" -9 0', 2), ("ARRINDEX doc a 1 1 9", -1),
    ("RESP doc b", "true"), ("RESP doc $.o.a", [["["]]), ("RESP none", None),
    ("DEBUG MEMORY none", 0), ("DEBUG MEMORY none $", []), ("DEBUG MEMORY doc $.s", [3]),
    ("SET doc $ 1 NX", None), ("SET doc $.n 2 NX", None), ("SET doc $.no 2 XX", None),
    ("SET none $ 2 XX", None), ("SET doc $.no.x 2", None), ("SET doc $.n.x 2", None),
    ("MERGE doc $.no.x 2", None), ("DEL doc $.no", 0), ("DEL none", 0), ("CLEAR doc $.s", 0),
    ("ARRPOP doc o.a", None), ("ARRAPPEND doc $.n 1", [None]), ("TOGGLE doc $.no", []),
])
def test_reply_of_a_command_that_changes_nothing(client, run, command, reply):
    client.watch("doc", "none")
    assert run(command) == reply
    assert client.transaction([["JSON.GET", "doc"], ["DBSIZE"]]) == [DOCUMENT, 1]


@pytest.mark.parametrize("command, reply, changes", [
    ("SET doc $..n [0]", "OK", {"n": [0], "o": {"n": [0], "a": []}}),
    ("SET doc new 1 NX", "OK", {"new": 1}), ("SET doc a[-1] 0 XX", "OK", {"a": [1, 2.5, 0]}),
    ("SET doc a [0.1,1,3.14159] FPHA FP16", "OK", {"a": [0.1, 1.0, 3.14]}),
    ("SET doc a [0.123456789] FPHA FP32", "OK", {"a": [0.12345679]}),
    ("SET doc a [[257],[257.0]] FPHA BF16", "OK", {"a": [[257], [256.0]]}),
    ('MERGE doc $ {"o":{"a":null,"p":{"q":null}},"n":[]}', "OK",
     {"o": {"n": 2.5, "p": {}}, "n": []}),
    ('MERGE doc $.new {"x":null}', "OK", {"new": {}}),
    ("MSET doc n 5 doc $.a[0] 8 doc a [] doc $.a[0] 9", "OK", {"n": 5, "a": []}),
    ('MSET doc o {"n":0,"p":{"n":0}} doc $..n 7', "OK", {"n": 7, "o": {"n": 7, "p": {"n": 7}}}),
    ("DEL doc $.a[0,2,0]", 2, {"a": [2.5]}), ("FORGET doc o.*", 2, {"o": {}}),
    ("CLEAR doc $..*", 3, {"n": 0, "a": [], "o": {}}),
    ("TOGGLE doc $.b", [0], {"b": False}), ("TOGGLE doc *", b"false", {"b": False}),
    ('STRAPPEND doc $.s "é"', [4], {"s": "abé"}), ('STRAPPEND doc s ""', 2, {}),
    ("ARRAPPEND doc $..a 7 {}", [5, 2], {"a": [1, 2.5, "x", 7, {}], "o": {"n": 2.5, "a": [7, {}]}}),
    ("ARRAPPEND doc $['a','a'] 7", [4, 4], {"a": [1, 2.5, "x", 7]}),
    ("ARRINSERT doc a -1 7 8", 5, {"a": [1, 2.5, 7, 8, "x"]}),
    ("ARRPOP doc $..a", [b'"x"', None], {"a": [1, 2.5]}),
    ("ARRPOP doc a -9", b"1", {"a": [2.5, "x"]}), ("ARRTRIM doc $..a 1 -2", [1, 0], {"a": [2.5]}),
    ("ARRTRIM doc a 3 9", 0, {"a": []}), ("ARRTRIM doc a -9 9", 3, {}),
])
def test_change(run, command, reply, changes):
    assert run(command) == reply
    expected = json.dumps({**json.loads(DOCUMENT), **changes}, separators=",:", ensure_ascii=False)
    assert run("GET doc").decode() == expected


@pytest.mark.parametrize("command, error", [
    ("GET doc no", NO_PATH), ("GET doc n no", NO_PATH), ("RESP doc no", NO_PATH),
    ("GET doc INDENT", wrong_arity("json.get")), ("TYPE doc n n", wrong_arity("json.type")),
    ("SET none $.a 1", "ERR new objects must be created at the root"),
    ("SET doc $.*.new 1", "Err wrong static path"), ("SET doc $ 1 NX XX", SYNTAX),
    ("SET doc a[3] 1", "ERR array index out of range"),
    ("SET doc $ nonsense", "expected value at line 1 column 1"),
    ("SET doc $ 1 FPHA FP8", "ERR invalid FPHA type"),
    ("SET doc $ [65520.0] FPHA FP16", "value out of range for FP16"),
    ("MSET new $ 1 doc n 2 none a 3", "ERR new objects must be created at the root"),
    ("MSET new $ 1 doc n", wrong_arity("json.mset")),
    ("CLEAR none", NO_KEY), ("TOGGLE none $", NO_KEY), ("STRLEN none $", NO_KEY),
    ("ARRPOP none", NO_KEY), ("NUMINCRBY none $ 1", NO_KEY), ("OBJKEYS none $", NO_KEY),
    ("ARRINDEX none $ 1", NO_PATH), ("OBJLEN none $", NO_PATH + " or not an object"),
    ("NUMINCRBY doc $..n 9223372036854775807", "ERR numeric overflow"),
    ("NUMPOWBY doc $..n 1e9", "ERR result is not a number"),
    ("NUMMULTBY doc n true", "bad input number"), ("TOGGLE doc n", NO_PATH + " or not a bool"),
    ("STRAPPEND doc s 1", EXPECTED + "string"), ('STRAPPEND doc "x"', NO_PATH + " or not a string"),
    ("STRLEN doc n", EXPECTED + "string"), ("OBJLEN doc n", EXPECTED + "object"),
    ("ARRINDEX doc n 1", EXPECTED + "array"), ("ARRLEN doc no", NO_PATH),
    ("ARRLEN doc n", NO_PATH + " or not an array"),
    ("ARRINSERT doc $..a 1 0", "ERR index out of bounds"),
    ("ARRTRIM doc a x 1", "Couldn't parse as integer"),
    ("ARRAPPEND doc a 1 [", "EOF while parsing a value at line 1 column 2"),
    ("DEBUG WHAT", "ERR unknown subcommand - try `JSON.DEBUG HELP`"),
])
def test_an_error_changes_nothing(client, run, command, error):
    with raises(error):
        run(command)
    assert (run("GET doc"), client.dbsize()) == (DOCUMENT, 1)


def test_replies_that_differ_by_protocol(client, run):
    pick = client.by_protocol
    names = [b"integer", b"string", b"boolean", b"array", b"object", b"null"]
    assert run("TYPE doc $.*") == pick(names, [names])
    assert run("TYPE doc o.n") == pick(b"number", [b"number"])
    assert run("TYPE doc no") == run("TYPE none $") == pick(None, [None])
    assert run("NUMINCRBY doc $.a[*] 1") == pick(b"[2,3.5,null]", [2, 3.5, None])
    assert run("NUMMULTBY doc ..n 2") == pick(b"5.0", [2, 5.0])
    assert run("NUMPOWBY doc n 62") == pick(b"%d" % 2**62, [2**62])
    assert run("RESP doc o") == ["{", b"n", pick(b"5", 5.0), b"a", ["["]]


def test_expanded_formats_need_resp3(client, run):
    if client.protocol == 2:
        with raises("ERR FORMAT argument is not supported on RESP2"):
            run("GET doc FORMAT EXPAND $")
        return
    assert run("GET doc FORMAT EXPAND $.o b") == [[{b"n": 2.5, b"a": []}], [True]]
    assert run("GET doc FORMAT EXPAND1 $.a[*] o.a") == [[1, 2.5, b'"x"'], [b"[]"]]
    assert run("ARRPOP doc FORMAT EXPAND $.a") == [b"x"]
    with raises("Legacy paths are supported only with FORMAT STRINGS"):
        run("ARRPOP doc FORMAT EXPAND a")


def test_the_key(client, run):
    assert client.type("doc") == "ReJSON-RL"
    client.set("text", "{}")
    with raises("Existing key has wrong Redis type"):
        run("SET text $ 1")
    assert run("MGET text $") == [None]
    client.expire("doc", 1000)
    assert run('SET doc $ {"a":1,"b":2,"c":3}') == "OK"
    assert client.ttl("doc") > 0
    assert (run("DEL doc a"), run("GET doc")) == (1, b'{"c":3,"b":2}')
    assert (run("DEL doc $.*"), client.exists("doc")) == (2, 0)


def test_writes_are_notified(client, connect, run):
    client.config("SET", "notify-keyspace-events", "Kd")
    listener = connect()
    listener.subscribe("__keyspace@0__:doc")
    for command in ("SET doc n 2", "SET doc n 3 NX", "ARRPOP doc a", "MSET doc n 4", "FORGET doc"):
        run(command)
    events = [listener.read_push()[2] for _ in range(4)]
    assert events == [b"json.set", b"json.arrpop", b"json.mset", b"json.del"]


@pytest.mark.parametrize("text, stored", [
    *[(text, text) for text in [
        "-9223372036854775808", "18446744073709551615", "1.0", "-0.0", "1e308", "5e-324", "1e23",
        "0.00001", "1e-6", "1000000000000000.0", "1e16", "0.30000000000000004", '""', '{"":{}}',
        r'{"a\u0000b":"\u0000\u001f\"\\\n","a":"한😀"}', r'"\\ud800"',
    ]],
    ("18446744073709551616", "1.8446744073709552e19"), ("-0", "-0.0"), ("1E+2", "100.0"),
    ("0.10000000000000001", "0.1"), ("1e-999", "0.0"), ("0." + "0" * 400 + "1e401", "1.0"),
    (r'"\ud83d\ude00\u00e9\/"', '"😀é/"'), ('{"a":1,"b":2,"a":[3]}', '{"a":[3],"b":2}'),
    ("\ufeff {\r\n\t\"a\" : [ 1 ]\r\n}\r\n", '{"a":[1]}'), (" 7 ", "7"), (" 7", "7"),
])
def test_text_is_kept_exactly_or_normalised(run, text, stored):
    run("SET doc $", text)
    assert run("GET doc").decode() == stored


@pytest.mark.parametrize("text", [
    b"", b" ", b"[1,]", b'{"a":1,}', b"{1:2}", b"[1}", b"01", b"1.", b"-", b"+1", b".5", b"1e",
    b"NaN", b"1e999", b"tru", b"1 2", b'[1]"', b"[1]t", b"1\0", b"\f1", b"/**/1", b"'a'", b'"a',
    b'"\n"', rb'"\x"', rb'"\ud800"', rb'"\ud800\u0041"', rb'"\udc00"', b'"\xff"', b'"\xc0\x80"',
    b'"\xed\xa0\x80"', b'["' + b"x" * 2000 + b'",[1,', b'"' + b"x" * 2000 + b'" 1',
], ids=lambda text: repr(text[:20]))
def test_invalid_text_is_refused(run, text):
    with raises_like(r" at line \d+ column \d+$"):
        run("SET doc $", text)
    assert run("GET doc") == DOCUMENT


def test_doubles_come_back_with_their_shortest_digits(run, rng):
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(2000)]
    doubles = [x for x in doubles if x - x == 0] + [rng.random() for _ in range(2000)]
    run("SET doc $", json.dumps(doubles))

    def digits(text):
        return text.split("e")[0].replace(".", "").strip("-0")

    texts = json.loads(run("GET doc"), parse_float=str)
    assert [(float(t), digits(t)) for t in texts] == [(x, digits(repr(x))) for x in doubles]


def test_nesting_stops_at_128(run):
    def nested(depth):
        return "[" * depth + "]" * depth

    deep = '{"a":%s,"o":{"p":{}}}' % nested(127)
    assert run("SET doc $", deep) == "OK"
    for command in [f"SET doc $ {nested(129)}", f"SET doc $ {nested(100_000)}",
                    f"SET doc o.q {nested(127)}", f"MERGE doc o {nested(128)}",
                    f"ARRAPPEND doc a{'[0]' * 126} []", "SET doc $..[0] [[]]",
                    f'MSET doc o.q {{}} doc o.q.r {nested(126)}',
                    f'MSET doc o.p {{"p":{{"o":1}}}} doc $..o {nested(127)}']:
        with raises(TOO_DEEP):
            run(command)
    assert run("GET doc").decode() == deep


@pytest.mark.parametrize("value", [
    {"name": "Kim", "age": 42, "tags": ["a", "b"], "home": {"city": "Oslo", "lat": 59.91}},
    [{"id": n, "title": f"Product {n}", "price": n / 4, "sold": n % 2 == 0} for n in range(999)],
    {f"user:{n}": n for n in range(5000)}, [n % 10 for n in range(5000)],
    [1 / n for n in range(1, 1537)], {"body": "word " * 1000},
], ids=["profile", "records", "members", "digits", "embedding", "article"])
def test_a_document_takes_at_most_half_more_than_its_text(run, value):
    text = json.dumps(value, separators=",:")
    run("SET doc $", text)
    assert run("DEBUG MEMORY doc") <= 1.5 * len(text)


def test_the_modules_are_named(client):
    for modules in (client.module("LIST"), as_dict(client.hello())[b"modules"]):
        versions = {module[b"name"]: module[b"ver"] for module in map(as_dict, modules)}
        assert versions == {b"bf": 80800, b"ReJSON": 80800}
    assert b"\r\nmodule:name=ReJSON,ver=80800," in client.info("modules")
    assert b"json.get" in client.command("LIST", "FILTERBY", "MODULE", "ReJSON")
    with raises_like("built in"):
        client.module("UNLOAD", "bf")


@pytest.mark.parametrize("value", [7, {"é\0": [1.5]}, {str(n): ["x" * n] for n in range(1100)}],
                         ids=["number", "small", "large"])
def test_copies_are_equal_and_independent(client, run, value):
    run("SET doc $", json.dumps(value))
    text = run("GET doc")
    client.copy("doc", "copied")
    client.restore("restored", 0, client.dump("doc"))
    run("CLEAR doc $.*")
    assert run("MGET copied restored .") == [text, text]
