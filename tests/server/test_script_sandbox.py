"""What a script can reach, its libraries, and its limits."""

import struct

import pytest

from support import raises_like


@pytest.fixture
def lua(server):
    client = server.connect()
    return lambda script, *arguments: client.eval(script, 0, *arguments)


@pytest.mark.parametrize("name", [
    "io", "debug", "package", "require", "module", "dofile", "loadfile", "print", "getfenv",
    "setfenv", "newproxy"])
def test_no_way_out_is_there(lua, name):
    with raises_like(f"nonexistent global variable '{name}'"):
        lua(f"return {name}")


def test_os_has_only_a_clock(lua):
    assert lua("local names = {} for k in pairs(os) do names[#names + 1] = k end return names") == [
        b"clock"]


def test_text_loads_and_bytecode_does_not(lua):
    assert lua("return loadstring('return 1 + 1')()") == 2
    load = "local left = {%s} return load(function() return table.remove(left, 1) end)"
    assert lua(load % "'return ', '3'" + "()") == 3
    assert lua("return loadstring(string.dump(function() end)) == nil") == 1
    assert lua(load % "string.dump(function() end)" + " == nil") == 1
    with raises_like("^ERR Error compiling script"):
        lua(lua("return string.dump(function() return 1 end)"))


@pytest.mark.parametrize("change", [
    "x = 1", "KEYS = {}", "redis.call = 1", "_G.tostring = 1", "rawset(_G, 'x', 1)",
    "rawset(string, 'rep', 1)", "table.insert(math, 1)", "setmetatable(_G, nil)",
    "getmetatable('').__index.len = 1", "getmetatable('').__index = {}", "cjson.encode = 1",
    "getmetatable(_G).__index = {}",
    "select(2, pairs(redis)).call = 1", "rawget(_G, 'table').sort = 1", "loadstring('x = 1')()",
    "coroutine.wrap(function() loadstring('x = 1')() end)()",
])
def test_what_scripts_share_is_read_only(lua, change):
    with raises_like("Attempt to modify a readonly table"):
        lua(change)


@pytest.mark.ondol_only
@pytest.mark.parametrize("script, error", [
    ("local function f() return 1 + f() end f()", "stack overflow"),
    ("local t = {} t[1] = t t[2] = t return t", "reached lua stack limit"),
    ("return unpack({}, -2, 2147483647)", "too many results"),
    ("return ('a'):rep(3e5):find(('a?'):rep(3e5))", "pattern too complex"),
    ("local t = {} t[1] = t return cjson.encode(t)", "excessive nesting"),
    ("return cjson.decode(('['):rep(1e5))", "too many nested"),
    ("return cmsgpack.unpack(('\\145'):rep(1e5) .. '1')", "too deep"),
    ("return cmsgpack.unpack('\\221\\255\\255\\255\\255')", "in input"),
    ("return cmsgpack.unpack(('\\1'):rep(1e5))", "too many values"),
    ("return struct.unpack('bc0', '\\255')", "data string too short"),
])
def test_what_is_too_deep_or_too_long_gets_an_error(lua, script, error):
    with raises_like(error):
        lua(script)
    assert lua("return 1") == 1


@pytest.mark.ondol_only
def test_memory_is_capped_and_given_back(new_server):
    client = new_server(script_memory_limit="8mb").connect()
    doubled = "local t = {'leaf'} for i = 1, %d do t = {t, t, t, t} end "
    for script, error in [
        ("local t = {} while true do t[#t + 1] = {} end", "not enough memory"),
        ("collectgarbage('stop') return ('x'):rep(2^30)", "not enough memory"),
        (doubled % 50 + "return t", "larger than script-memory-limit"),
        (doubled % 50 + "return cjson.encode(t)", "too large"),
        (doubled % 15 + "return cmsgpack.pack(t)", "not enough memory"),
    ]:
        with raises_like(error):
            client.eval(script, 0)
        assert client.info_fields("memory")["used_memory_lua"] < 5 << 20
    assert client.eval("for i = 1, 3000 do local s = ('x'):rep(1e4) .. i end return 1", 0) == 1


def test_a_seed_gives_the_numbers_of_redis(lua):
    assert lua("math.randomseed(7) math.random() return {math.random(1e6), math.random(5, 1e6)}") \
        == [682036, 265494]


def test_bit(lua):
    assert lua("return {bit.band(6, 3), bit.tohex(255, 2), bit.tohex(65535, -2^31)}") == [
        2, b"ff", b"0000FFFF"]


def test_cjson(lua):
    assert lua("return cjson.encode(cjson.decode(ARGV[1]))", '[1.5, "a/b", null, {"k": true}]') \
        == rb'[1.5,"a\/b",null,{"k":true}]'
    assert lua("return cjson.decode('null') == cjson.null") == 1
    assert lua("local own = cjson.new() own.encode_number_precision(3) return own.encode(1/3)") \
        == b"0.333"


@pytest.mark.parametrize("value, packed", [
    ("1", "01"), ("-200", "d1ff38"), ("2^40", "cf0000010000000000"), ("1.5", "ca3fc00000"),
    ("0.1", "cb3fb999999999999a"), ("'a'", "a161"), ("{}", "90"), ("{true, false}", "92c3c2"),
    ("{a = {1}}", "81a1619101"), ("{[2] = 1}", "810201"), ("nil", "c0"),
    ("-1", "ff"), ("-2^40", "d3ffffff0000000000"), ("65535", "cdffff"), ("-2^31", "d280000000"),
    ("('a'):rep(32)", "d920" + "61" * 32), ("('a'):rep(256)", "da0100" + "61" * 256),
    ("{('a'):rep(16):byte(1, -1)}", "dc0010" + "61" * 16),
])
def test_cmsgpack_goes_both_ways(lua, value, packed):
    packed = bytes.fromhex(packed)
    assert lua(f"return cmsgpack.pack({value})") == packed
    assert lua("return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))", packed) == packed


def test_cmsgpack_streams(lua):
    assert lua("return {cmsgpack.unpack(cmsgpack.pack(1, 2, 3))}") == [1, 2, 3]
    assert lua(r"return {cmsgpack.unpack_one('\1\2\3', 2)}") == [-1, 3]
    assert lua(r"return {cmsgpack.unpack_limit('\1\2\3', 2)}") == [2, 1, 2]
    assert lua(r"return cmsgpack.unpack('\223\0\0\0\1\161k\7').k") == 7
    assert lua("local t = {} t[1] = t return cmsgpack.pack(t)") == b"\x91" * 16 + b"\xc0"
    with raises_like("Missing bytes in input"):
        lua(r"return cmsgpack.unpack('\146\1')")


@pytest.mark.parametrize("packed", [b"\xdd\xff\xff\xff\xfe", b"\x91\xdf\x7f\xff\xff\xff\1\1"])
def test_cmsgpack_allocates_nothing_for_a_count_that_the_input_cannot_hold(lua, packed):
    with raises_like("Missing bytes in input"):
        lua("return cmsgpack.unpack(ARGV[1])", packed)


def test_cmsgpack_reads_every_width_whole_and_refuses_it_cut_short(lua):
    forms = ["7f", "e0", "c2", "a161", "9101", "810101", "c40161", "c5000161", "c60000000161",
             "ca3f800000", "cb3ff0000000000000", "cc01", "cd0001", "ce00000001",
             "cf0000000000000001", "d001", "d10001", "d200000001", "d30000000000000001", "d90161",
             "da000161", "db0000000161", "dc000101", "dd0000000101", "de00010101", "df000000010101"]
    for form in forms:
        packed = bytes.fromhex("91" + form)
        assert lua("return #cmsgpack.unpack(ARGV[1])", packed) == 1
        with raises_like("Missing bytes in input"):
            lua("return cmsgpack.unpack(ARGV[1])", packed[:-1])


@pytest.mark.parametrize("order", "<>")
def test_struct_agrees_with_pythons(lua, rng, order):
    for _ in range(20):
        values = [rng.randrange(-128, 128), rng.randrange(2**16), rng.randrange(-(2**31), 2**31),
                  rng.randrange(-(2**53), 2**53), rng.randrange(2**20), rng.randrange(2**50)]
        packed = struct.pack(order + "bHxiqfd", *values)
        assert lua("return struct.pack(unpack(ARGV))", order + "bHxilfd", *values) == packed
        assert lua("return {struct.unpack(unpack(ARGV))}", order + "bHxilfd", packed) == [
            *values, len(packed) + 1]


def test_struct_strings_and_alignment(lua):
    assert lua("return struct.pack('>c2s!4bi2', 'abc', 'z', 1, -2)") == b"abz\0\1\0\xff\xfe"
    assert lua(r"return {struct.unpack('Bc0s', '?\2abcd\0', 2)}") == [b"ab", b"cd", 8]
    assert lua("return {struct.size('bd'), struct.size('!bd')}") == [9, 16]
