"""COMMAND describes each command as Redis 8.8 does. `-k hash` picks a group, `-k hset` a name."""

import functools

import pytest

from peers.comparison.family import families
from support import Server
from support.programs import peer_program, server_binary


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


@pytest.mark.parametrize(
    "name", sorted(OURS.keys() & THEIRS.keys()), ids=lambda name: f"{GROUP_OF[name]}-{name}")
def test_row_equals_that_of_redis(name):
    ours, theirs = OURS[name], THEIRS[name]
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
