"""Scripts have a pattern matcher of Ondol's own, which must agree with that of Redis's Lua."""

PIECES = [*"aab1 .-^$()[]%\0\xe9", *"**+?", "()", "(.)", "(a*)", "(%w+)", ".-", "%a", "%D", "%s",
          "%p", "%z", "%U", "%l", "%x", "%c", "%.", "%1", "%2", "%0", "%b()", "%baa", "%b", "%f",
          "%f[%w]", "%f[%z]", "[a-b]", "[^%s]", "[]a]", "[a-]", "[%]-]", "[^]]", "[a-%]]"]

SCRIPT = """
local subject, pattern, start, template = unpack(ARGV)
local function all()
    local found = {}
    for a, b in subject:gmatch(pattern) do found[#found + 1] = a .. '|' .. tostring(b) end
    return unpack(found)
end
local results = {}
for _, call in ipairs({
    {all}, {string.find, subject, pattern}, {string.find, subject, pattern, start},
    {string.find, subject, pattern, start, true}, {string.match, subject, pattern, start},
    {string.gsub, subject, pattern, template}, {string.gsub, subject, pattern, 7, start},
    {string.gsub, subject, pattern, {a = 'A', b = false, [1] = 2, ['1'] = {}}},
    {string.gsub, subject, pattern, function(a, b) return b and b .. a end},
    {string.gsub, subject, pattern, true},
}) do
    results[#results + 1] = {pcall(unpack(call))}
end
return results"""


def test_random_patterns_match_as_in_redis(server, redis_server, rng):
    def text(pieces, most):
        return "".join(rng.choices(pieces, k=rng.randint(0, most))).encode("latin-1")

    clients = [server.connect(), redis_server.connect()]
    digest, _ = [client.script("LOAD", SCRIPT) for client in clients]
    calls = [["EVALSHA", digest, 0, text("aaabb1 A()]-.\0\xe9", 10), text(PIECES, 5),
              rng.randint(-12, 12), text(["x", "%0", "%1", "%2", "%%", "%"], 3)]
             for _ in range(3000)]
    for call, ours, theirs in zip(calls, *(client.pipeline(calls) for client in clients)):
        assert isinstance(ours, list) and ours == theirs, call[3:]
