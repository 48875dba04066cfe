import hashlib

from peers.comparison.family import Command, Family
from peers.comparison.normalisers import only_type, unordered
from peers.comparison.values import mostly
from support.payload import seal, string

SCRIPTS = [
    "return {KEYS, ARGV}",
    "return redis.call('INCR', KEYS[1])",
    "return redis.pcall('APPEND', KEYS[1], ARGV[1])",
    "return {pcall(redis.call, 'INCRBY', KEYS[1], tonumber(ARGV[1]))}",
    "redis.call('SELECT', 2) return redis.call('SET', KEYS[1], #ARGV)",
    "redis.setresp(3) return {redis.call('GET', KEYS[1]) == nil, {double = #KEYS / 3}}",
    "return {map = {[ARGV[1]] = {set = {a = true}}}}",
    "return redis.error_reply(ARGV[1])",
    "return redis.status_reply(ARGV[1])",
    "return redis.sha1hex(ARGV[1])",
    "return cjson.encode({ARGV, cjson.decode(ARGV[1])})",
    "return {cmsgpack.pack(ARGV, tonumber(ARGV[1])), cmsgpack.unpack(cmsgpack.pack(KEYS))}",
    "return struct.pack('>Hc0', #ARGV[1], ARGV[1])",
    "#!lua\nreturn redis.call('DEL', KEYS[1])",
    "#!lua flags=no-writes\nreturn redis.call(#ARGV > 1 and 'DEL' or 'STRLEN', KEYS[1])",
    "#!lua flags=unheard-of\nreturn 1",
    "return undefined",
    "return +",
]

LIBRARIES = [
    f"#!lua name={name}\n"
    f"redis.register_function{{function_name = '{function}', flags = {{{flags}}},"
    f" callback = function(keys, args) return {{args, redis.call('{command}', keys[1])}} end}}"
    for name in ("first", "second")
    for function in ("f", "g")
    for flags, command in [("", "INCR"), ("'no-writes'", "GET"), ("'no-writes'", "DEL")]
]

FAMILY = Family(
    groups=["scripting"],
    values={
        "script": SCRIPTS,
        "sha": [hashlib.sha1(script.encode()).hexdigest() for script in SCRIPTS],
        "code": mostly(LIBRARIES, ["#!lua name=first\n", "#!lua\n", "return 1"]),
        "payload": [seal(b"\xf5" + string(code.encode()), 10) for code in LIBRARIES] + ["x"],
        "library": ["first", "second", "FIRST", "*d"],
        "function": ["f", "g", "F", "h"],
    },
    # What a server has cached outlasts FLUSHALL.
    setup=lambda rng, key: [["SCRIPT", "FLUSH"], ["FUNCTION", "FLUSH"]],
    commands=[
        Command("(EVAL | EVAL | EVAL_RO) script #key... [value...]", weight=6, mangle=False),
        Command("(EVALSHA | EVALSHA_RO) sha #key... [value...]", weight=3),
        Command("EVAL script integer key"),
        Command("SCRIPT LOAD script", mangle=False),
        "SCRIPT EXISTS sha...",
        Command("SCRIPT (KILL | FLUSH [SYNC | ASYNC])", weight=0.2),
        Command("SCRIPT DEBUG NO", weight=0.1, modes=["lua"]),
        Command("(SCRIPT | FUNCTION) HELP", only_type, weight=0.1),
        Command("FUNCTION DUMP", only_type, weight=0.3),
        Command("FUNCTION RESTORE payload [FLUSH | APPEND | REPLACE]", weight=0.5),
        Command("FUNCTION LOAD [REPLACE] code", weight=2),
        Command("(FCALL | FCALL_RO) function #key... [value...]", weight=4),
        Command("FUNCTION LIST {[WITHCODE] [LIBRARYNAME library]}", unordered),
        Command("FUNCTION (STATS | KILL | DELETE library | FLUSH [SYNC | ASYNC])", weight=0.5),
    ],
)
