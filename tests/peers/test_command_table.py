"""COMMAND describes each command as Redis 8.8 does, and some test sends each.

`-k hash` picks a group, `-k hset` a name.
"""

import functools
import random
import re

import pytest

from peers.comparison.family import families
from peers.comparison.modes import MODES
from peers.comparison.source import Source
from support import Server
from support.programs import ROOT, peer_program, server_binary


def sorted_text(words):
    return sorted(word if isinstance(word, str) else word.decode() for word in words)


def key_spec(spec):
    return {**spec, b"flags": sorted_text(spec[b"flags"]), b"notes": None}


def rows(entries):
    """Flattens the reply to COMMAND into (name, row), subcommands included."""
    for name, arity, flags, first, last, step, categories, tips, specs, subcommands in entries:
        yield name.decode(), {
            "arity": arity,
            "flags": sorted_text(flags),
            "first, last, step": (first, last, step),
            "ACL categories": sorted_text(categories),
            "tips": sorted_text(tips),
            "key specs": [key_spec(spec) for spec in specs],
        }
        yield from rows(subcommands)


def groups(docs):
    for name, doc in docs.items():
        yield name.decode(), doc[b"group"].decode()
        yield from groups(doc.get(b"subcommands", {}))


@functools.cache
def ask(binary, *command):
    with Server(binary=binary) as server:
        return server.start().connect(3).call(*command)


OURS = dict(rows(ask(server_binary(), "COMMAND")))
THEIRS = dict(rows(ask(peer_program("redis-server"), "COMMAND")))
GROUP_OF = dict(groups(ask(peer_program("redis-server"), "COMMAND", "DOCS")))
FINISHED = {group: family for family in families().values() for group in family.groups}

ON_PURPOSE = {"multi": {"arity": -1}}  # It takes the word ATOMIC.


@pytest.mark.parametrize(
    "name", sorted(OURS.keys() & THEIRS.keys()), ids=lambda name: f"{GROUP_OF[name]}-{name}")
def test_row_equals_that_of_redis(name):
    ours, theirs = OURS[name], {**THEIRS[name], **ON_PURPOSE.get(name, {})}
    different = [f"{name}: {field}\n  Ondol: {ours[field]}\n  Redis: {theirs[field]}"
                 for field in theirs if ours[field] != theirs[field]]
    if different:
        pytest.fail("\n".join(different), pytrace=False)


@pytest.mark.parametrize("group", FINISHED)
def test_no_command_is_missing(group):
    due = {name for name in THEIRS if GROUP_OF[name] == group}
    assert due, "Redis has no such group"
    assert sorted(due - set(FINISHED[group].later) - OURS.keys()) == []


def test_no_command_about_the_server_or_a_connection_is_missing():
    due = {name for name in THEIRS if GROUP_OF[name] in ("server", "connection")}
    assert sorted(due - OURS.keys()) == []


# The commands that the comparison cannot send in a mode. tests/server has them.
_OWN_ERROR = {"acl|load", "acl|save", "module|load", "module|loadex", "module|unload"}
_ENDS_REPLIES = {"quit", "monitor", "sync", "psync"}
_CHANGES_PROTOCOL = {"hello", "reset"}
_TRANSACTIONS = {"multi", "exec", "discard", "watch"}  # Plain mode has whole ones.
_REFUSED_BY_REDIS = {"plain": {"script|debug"}, "multi": {"script|debug", "ssubscribe"}}
NOT_COMPARED = {
    "plain": _OWN_ERROR | _ENDS_REPLIES | _REFUSED_BY_REDIS["plain"],
    "multi": _OWN_ERROR | {"quit"} | _CHANGES_PROTOCOL | _TRANSACTIONS | _REFUSED_BY_REDIS["multi"],
    "lua": set(),
}


@functools.cache
def compared():
    """For each mode, the commands and subcommands that the families' descriptions give."""
    names = {mode: set() for mode in MODES}
    for family_name, family in families().items():
        source = Source(family_name, family, random.Random(0))
        for command in family.commands:
            draws = 300 if command.name == "cluster" else 60
            steps = [step for _ in range(draws) for step in source.steps(command)]
            heads = {tuple(str(word).lower() for word in step.words[:2]) for step in steps}
            for mode in command.modes or MODES:
                names[mode] |= {name for head in heads for name in (head[0], "|".join(head))}
    return names


def test_the_comparison_reaches_every_command_that_both_have():
    both = OURS.keys() & THEIRS.keys()
    assert {mode: both - names for mode, names in compared().items()} == NOT_COMPARED


def test_every_other_command_has_a_test_over_a_socket():
    """As `client.name(`, or as a quoted word. test_json.py and test_bloom.py leave out prefixes."""
    tests = {path.stem: path.read_text() for path in ROOT.glob("tests/server/test_*.py")}
    by_prefix = {"json": tests["test_json"], "bf": tests["test_bloom"]}
    everything = "".join(tests.values())

    def is_sent(name):
        prefix, _, short_name = name.partition(".")
        if re.search(rf'"{re.escape(short_name.upper())}[" ]', by_prefix.get(prefix, "")):
            return True
        command, _, subcommand = map(re.escape, name.partition("|"))
        rest = rf"\W{{1,4}}{subcommand}\b" if subcommand else ""
        return re.search(rf'(\.{command}(?=\()|"{command}(?=[" ])){rest}', everything, re.I)

    assert [name for name in sorted(OURS.keys() - compared()["plain"]) if not is_sent(name)] == []
