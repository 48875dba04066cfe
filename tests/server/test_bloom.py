"""Bloom filters. No peer has them built in, so the bits are checked against a model."""

import math
import struct

import pytest

from support import as_dict, payload, raises
from support.replies import WRONG_TYPE, wrong_arity

pytestmark = pytest.mark.ondol_only


def murmur(data, seed, width):
    """MurmurHash2 for a width of 4 bytes, and MurmurHash64A for 8."""
    mask = (1 << 8 * width) - 1
    factor, shift, ends = (0xC6A4A7935BD1E995, 47, (47, 47)) if width == 8 else (
        0x5BD1E995, 24, (13, 15))
    state = seed ^ (len(data) * factor & mask if width == 8 else len(data))
    for start in range(0, len(data), width):
        word = int.from_bytes(data[start:start + width], "little")
        if start + width > len(data):
            state = (state ^ word) * factor & mask
            break
        word = word * factor & mask
        word = (word ^ word >> shift) * factor & mask
        state = ((state ^ word) * factor if width == 8 else state * factor ^ word) & mask
    state = (state ^ state >> ends[0]) * factor & mask
    return state ^ state >> ends[1]


def layer_bytes(items, bits, hashes, width=8):
    field = 0
    for item in items:
        start = murmur(item, 0xC6A4A7935BD1E995 if width == 8 else 0x9747B28C, width)
        stride = murmur(item, start, width)
        for i in range(hashes):
            field |= 1 << (start + i * stride) % 2**64 % bits
    return field.to_bytes(bits // 8, "little")


@pytest.fixture
def bf(client):
    """Runs a BF command that is given as text, with any further arguments."""
    return lambda text, *more: client.call(*f"BF.{text}".split(), *more)


def scandump(client, key):
    chunks = [client.call("BF.SCANDUMP", key, 0)]
    while chunks[-1][0]:
        chunks.append(client.call("BF.SCANDUMP", key, chunks[-1][0]))
    assert chunks.pop() == [0, b""]
    return chunks


def numbered(prefix, count):
    return [b"%s:%d" % (prefix, n) for n in range(count)]


def test_adding_and_asking(client, bf):
    assert (bf("EXISTS f a"), bf("CARD f"), client.exists("f")) == (0, 0, 0)
    assert bf("ADD f a") is client.by_protocol(1, True)
    assert bf("MADD f a b b") == [0, 1, 0]
    assert bf("EXISTS f c") is client.by_protocol(0, False)
    assert (bf("MEXISTS f a c b"), bf("CARD f"), client.type("f")) == ([1, 0, 1], 2, "MBbloom--")


def test_info_describes_the_default_filter(client, bf):
    bf("ADD f a")
    assert list(as_dict(bf("INFO f")).items()) == [
        ("Capacity", 100), ("Size", 240), ("Number of filters", 1),
        ("Number of items inserted", 1), ("Expansion rate", 2)]
    assert bf("INFO f items") == client.by_protocol([1], {"Number of items inserted": 1})
    assert bf("DEBUG f") == [
        b"size:1", b"bytes:144 bits:1152 hashes:8 hashwidth:64 capacity:100 size:1 ratio:0.005"]


def test_a_full_filter_grows_by_its_expansion(bf):
    items = numbered(b"item", 60)
    bf("INSERT f CAP 4 ERROR 0.00001 EXPANSION 3 ITEMS", *items)
    info = as_dict(bf("INFO f"))
    assert (info["Number of filters"], info["Capacity"]) == (4, 4 + 12 + 36 + 108)
    assert all(bf("MEXISTS f", *items))


@pytest.mark.parametrize("option", ["NONSCALING", "EXPANSION 0"])
def test_a_full_filter_that_does_not_scale_refuses_new_items(bf, option):
    bf(f"RESERVE f 0.0001 2 {option}")
    *added, error = bf("MADD f a b a c d")
    assert (added, str(error)) == ([1, 1, 0], "ERR non scaling filter is full")
    with raises("ERR non scaling filter is full"):
        bf("ADD f d")
    assert as_dict(bf("INFO f"))["Expansion rate"] is None


def test_growth_ends_when_the_error_rate_cannot_be_halved(bf):
    replies = bf("INSERT f CAPACITY 1 ERROR 1e-320 EXPANSION 1 ITEMS", *numbered(b"item", 30))
    assert str(replies[-1]) == "ERR problem inserting into filter"
    assert bf("CARD f") == replies.count(1) > 5


def test_settings_give_the_defaults(client, bf):
    client.config("SET", "bf-error-rate", 0.5, "bf-initial-size", 10, "bf-expansion-factor", 0)
    assert client.config_get("bf-error-rate") == "0.25"
    bf("ADD f a")
    assert bf("DEBUG f")[1].endswith(b"capacity:10 size:1 ratio:0.25")


@pytest.mark.parametrize("command, error", [
    ("RESERVE f 0.1 10", "ERR item exists"),
    ("RESERVE g x 10", "ERR bad error rate"),
    ("RESERVE g 1 10", "ERR error rate must be in the range (0.000000, 1.000000)"),
    ("RESERVE g 0.1 1.5", "ERR bad capacity"),
    ("RESERVE g 0.1 0", "ERR capacity must be in the range [1, 1073741824]"),
    ("RESERVE g 0.1 10 EXPANSION", "ERR no expansion"),
    ("RESERVE g 0.1 10 EXPANSION x", "ERR bad expansion"),
    ("RESERVE g 0.1 10 EXPANSION -1", "ERR expansion must be in the range [0, 32768]"),
    ("RESERVE g 0.1 10 EXPANSION 2 NONSCALING", "Nonscaling filters cannot expand"),
    ("RESERVE g 1e-300 1073741824", "ERR Insufficient memory to create filter"),
    ("INSERT g NOCREATE ITEMS a", "ERR not found"),
    ("INSERT g CAPACITY 0 ITEMS a", "Bad capacity"),
    ("INSERT g ERROR 2 ITEMS a", "Bad error rate"),
    ("INSERT g EXPANSION x ITEMS a", "Bad expansion"),
    ("INSERT g item1 item2", "Unknown argument received"),
    ("INSERT g CAPACITY 5", wrong_arity("bf.insert")),
    ("INSERT g NOCREATE ITEMS", wrong_arity("bf.insert")),
    ("INFO g", "ERR not found"),
    ("INFO f colour", "Invalid information value"),
    ("SCANDUMP f x", "Second argument must be numeric"),
    ("LOADCHUNK g 1 nonsense", "ERR received bad data"),
    ("LOADCHUNK g 9 12345678", "ERR not found"),
    ("LOADCHUNK f -1 x", "ERR received bad data"),
    ("LOADCHUNK f 146 x", "ERR invalid offset - no link found"),
    ("LOADCHUNK f 146 xx", "ERR invalid chunk - Too big for current filter"),
    ("ADD text a", WRONG_TYPE),
    ("RESERVE text 0.1 10", WRONG_TYPE),
])
def test_bad_input_changes_nothing(client, bf, command, error):
    client.set("text", "v")
    bf("ADD f a")
    before = scandump(client, "f")
    with raises(error):
        bf(command)
    assert (scandump(client, "f"), client.dbsize()) == (before, 2)


def test_a_key_of_another_type_holds_no_item(client, bf):
    client.set("text", "v")
    assert (bf("EXISTS text v"), bf("MEXISTS text v")) == (0, [0])


@pytest.mark.parametrize("rate, capacity", [(0.01, 20000), (0.002, 20000), (0.01, 1000)])
@pytest.mark.parametrize("scales", [True, False])
def test_false_positives_stay_at_the_rate_asked_for(server, rate, capacity, scales):
    client, trials = server.connect(), 50000
    client.call("BF.RESERVE", "f", rate, capacity, *([] if scales else ["NONSCALING"]))
    items = numbered(b"in", 20000 if scales else capacity)
    client.call("BF.MADD", "f", *items)
    assert all(client.call("BF.MEXISTS", "f", *items))
    false_positives = sum(client.call("BF.MEXISTS", "f", *numbered(b"out", trials)))
    expected = rate * trials
    assert expected / 4 < false_positives < expected + 3 * math.sqrt(expected)


def test_the_example_in_redisblooms_manual(client, bf):
    bf("RESERVE f 0.1 10")
    bf("ADD f item1")
    bits_per_item = -math.log(0.05) / 0.480453013918201
    header = struct.pack("<QIII QQQddIQB", 1, 1, 5, 2, 8, 64, 1, 0.05, bits_per_item, 5, 10, 0)
    assert scandump(client, "f") == [[1, header], [9, bytes.fromhex("0108008000042000")]]


def test_each_layer_has_the_models_bits(client, bf, rng):
    items = [rng.randbytes(size) for size in range(250)]
    added = [item for item, is_new in zip(items, bf("MADD f", *items)) if is_new]
    assert [bits for _, bits in scandump(client, "f")[1:]] == [
        layer_bytes(added[:100], 1152, 8), layer_bytes(added[100:], 2496, 9)]


def test_chunks_dump_and_copy_all_keep_a_filter(client, bf):
    bf("MADD f", *numbered(b"item", 1000))
    for iterator, chunk in scandump(client, "f"):
        assert bf("LOADCHUNK loaded", iterator, chunk) == "OK"
    client.restore("restored", 0, client.dump("f"))
    client.copy("f", "copied")
    keys = ["f", "loaded", "restored", "copied"]
    for key in keys:
        bf(f"MADD {key}", *numbered(b"more", 1000))
    assert [scandump(client, key) for key in keys] == [scandump(client, "f")] * 4


def test_a_large_layer_comes_in_chunks_of_16_mb(server):
    client = server.connect()
    client.call("BF.RESERVE", "f", 0.01, 13_000_000)
    sizes = [len(chunk) for _, chunk in scandump(client, "f")[1:]]
    assert sizes == [16 << 20, as_dict(client.call("BF.INFO", "f"))["Size"] - 96 - (16 << 20)]


@pytest.mark.parametrize("change", [
    {"layers": 2}, {"options": 16}, {"size": 9}, {"size": 0, "bits": 0}, {"hashes": 2**31},
    {"size": 2**40, "bits": 2**43}, {"error": math.nan}, {"per_item": math.inf}, {"log2": 7},
], ids=str)
def test_a_header_that_does_not_add_up_is_refused(server, change):
    client = server.connect()
    fields = dict(items=0, layers=1, options=5, expansion=2, size=8, bits=64, layer_items=0,
                  error=0.05, per_item=6.2, hashes=5, capacity=10, log2=0)
    client.call("BF.LOADCHUNK", "good", 1, struct.pack("<QIII QQQddIQB", *fields.values()))
    with raises("ERR received bad data"):
        client.call("BF.LOADCHUNK", "f", 1,
                    struct.pack("<QIII QQQddIQB", *(fields | change).values()))


def module_payload(version, *fields):
    encoders = {int: lambda n: b"\2" + payload.length(n),
                bytes: lambda s: b"\5" + payload.string(s),
                float: lambda d: b"\4" + struct.pack("<d", d)}
    body = b"".join(encoders[type(field)](field) for field in fields)
    return payload.seal(b"\7" + payload.length(0x3016E5A289BEF800 + version) + body + b"\0")


@pytest.mark.parametrize("version, options, sizes, width", [
    (4, [5, 2], [128, 0], 8), (3, [4], [128, 7], 8), (1, [], [128, 7], 4), (0, [], [], 4)])
def test_each_encoding_loads_and_goes_on_growing(server, version, options, sizes, width):
    client, items, more = server.connect(), [b"a", b"pear", b"pineapples"], numbered(b"more", 99)
    bits = layer_bytes(items, 128, 6, width)
    saved = module_payload(version, 3, 1, *options, 16, 0.02, 6, 8.0, *sizes, bits, 3)
    client.restore("f", 0, saved)
    assert client.call("BF.MEXISTS", "f", *items, "absent") == [1, 1, 1, 0]
    if version == 4:
        assert client.dump("f")[:-10] == saved[:-10]
    client.call("BF.MADD", "f", *more)
    client.restore("g", 0, client.dump("f"))
    assert all(client.call("BF.MEXISTS", "g", *items, *more))


@pytest.mark.parametrize("version, fields", [
    (4, [0, 0, 5, 2]),
    (4, [0, 1, 5, 2, 16, 0.02, 6, 8.0, 128, 0, bytes(15), 0]),
    (4, [0, 2**40, 5, 2, 16, 0.02, 6, 8.0, 128, 0, bytes(16), 0]),
    (5, [0, 1, 5, 2, 16, 0.02, 6, 8.0, 128, 0, bytes(16), 0]),
], ids=["no layers", "too few bytes", "layers missing", "later version"])
def test_a_damaged_filter_is_refused(server, version, fields):
    with raises("ERR Bad data format"):
        server.connect().restore("f", 0, module_payload(version, *fields))


def test_the_log_brings_filters_back_whatever_the_defaults_are_then(new_server):
    server = new_server()
    client = server.connect()
    client.config("SET", "bf-initial-size", 7, "bf-error-rate", 0.001)
    client.call("BF.MADD", "grown", *numbered(b"item", 50))
    client.call("BF.INSERT", "full", "NONSCALING", "ITEMS", *numbered(b"item", 50))
    client.call("BF.RESERVE", "empty", 0.1, 10)
    before = {key: scandump(client, key) for key in ("grown", "full", "empty")}
    server.kill()
    client = server.start().connect()
    assert {key: scandump(client, key) for key in before} == before
