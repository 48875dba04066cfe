"""Reads the transcripts on a page and replays them. CONTRIBUTING.md describes their form."""

import re
from dataclasses import dataclass, field

from support.resp import BigNumber, Double, Push, ResponseError, Set, Verbatim

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_PROMPT = re.compile(r"(\w*)>(?: (.*))?")
_WORD = re.compile(r'''"((?:\\.|[^"\\])*)"|'([^']*)'|(\S+)''')
_VARIABLE = re.compile(r"<(\w+)>")


@dataclass
class Step:
    line_number: int
    connection: str
    command: str  # Empty to read the reply to an earlier one.
    reply: list[str] = field(default_factory=list)  # Empty for a command that blocks.


def read_steps(page):
    steps = []
    for block in _FENCED.finditer(page):
        first_number = page.count("\n", 0, block.start(2)) + 1
        lines = [(number, line) for number, line in enumerate(block[2].split("\n"), first_number)
                 if line and not line.startswith("# ")]
        if block[1] == "text" or not lines or not _PROMPT.fullmatch(lines[0][1]):
            continue
        for number, line in lines:
            if prompt := _PROMPT.fullmatch(line):
                steps.append(Step(number, prompt[1], prompt[2] or ""))
            else:
                steps[-1].reply.append(line)
    return steps


def split_words(command):
    return [double.encode().decode("unicode_escape").encode("latin-1") or single or bare
            for double, single, bare in _WORD.findall(command)]


def _quoted(data):
    escapes = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return '"' + "".join(
        escapes.get(c) or (c if c.isprintable() else f"\\x{ord(c) & 0xff:02x}")
        for c in data.decode(errors="surrogateescape")) + '"'


def _numbered(items, mark, empty):
    lines = []
    for number, item in enumerate(items, 1):
        label = f"{number:>{len(str(len(items)))}}{mark} "
        lines += [label + item[0], *(" " * len(label) + line for line in item[1:])]
    return lines or [f"(empty {empty})"]


def show(reply):
    """The lines that the client prints on a terminal."""
    match reply:
        case None: return ["(nil)"]
        case bool(): return [f"({str(reply).lower()})"]
        case BigNumber(): return [f"(big number) {int(reply)}"]
        case int(): return [f"(integer) {reply}"]
        case Double(): return [f"(double) {reply.text}"]
        case ResponseError(): return [f"(error) {reply}"]
        case str(): return [reply]
        case Verbatim(): return reply.decode().splitlines()
        case bytes(): return [_quoted(reply)]
        case Set(): return _numbered([show(item) for item in reply], "~", "set")
        case Push() | list(): return _numbered([show(item) for item in reply], ")", "array")
    pairs = [(show(key)[0], show(value)) for key, value in reply.items()]
    return _numbered([[f"{key} => {value[0]}", *value[1:]] for key, value in pairs], "#", "hash")


def _pattern(lines, variables):
    def translate(variable):
        name = variable[1]
        return re.escape(variables[name]) if name in variables else f"(?P<{name}>.+)"

    return "".join(
        "(?:.*\n)*" if line.strip() == "…"
        else _VARIABLE.sub(translate, re.escape(line).replace("…", ".*")) + "\n" for line in lines)


def replay(steps, server):
    clients, variables = {}, {}
    for step in steps:
        if step.connection not in clients:
            clients[step.connection] = server.connect()
        client = clients[step.connection]
        words = split_words(_VARIABLE.sub(lambda v: variables.get(v[1], v[0]), step.command))
        place = f"line {step.line_number}: {step.command}"
        if not step.reply:
            client.send(*words)
            assert not client.has_input(wait_s=0.1), f"{place}\nshows no reply, but has one"
            continue
        replies = client.pipeline([words]) if words else [client.reader.read(client.protocol)]
        shown = "".join(line + "\n" for line in show(replies[0]))
        found = re.fullmatch(_pattern(step.reply, variables), shown)
        assert found, f"{place}\nThe server answers:\n{shown}"
        variables |= found.groupdict()
