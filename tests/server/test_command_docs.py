"""The arguments in COMMAND DOCS."""

import pytest

pytestmark = pytest.mark.ondol_only


def outline(argument):
    """The flags, the token, and the type or else the parts."""
    words = sorted(argument.get(b"flags", []))
    words += [argument[key].decode() for key in (b"token", b"type") if key in argument]
    parts = [outline(part) for part in argument.get(b"arguments", [])]
    return " ".join(words) + (f"({', '.join(parts)})" if parts else "")


@pytest.mark.parametrize("name, expected", [
    ("lmpop", ["integer", "multiple key", "oneof(LEFT pure-token, RIGHT pure-token)",
               "optional COUNT integer"]),
    ("config|set", ["multiple block(string, string)"]),
    ("bitfield_ro", ["key", "multiple optional block(GET string, string)"]),
    ("command|list", ["optional FILTERBY oneof(MODULE string, ACLCAT string, PATTERN pattern)"]),
    ("hello", ["optional block(string, optional block(AUTH string, string), "
               "optional SETNAME string)"]),
])
def test_arguments_follow_the_syntax(server, name, expected):
    docs = server.connect(3).call("COMMAND", "DOCS", name)[name.encode()]
    assert [outline(argument) for argument in docs[b"arguments"]] == expected


def test_keys_name_their_specifications(server):
    docs = server.connect(3).call("COMMAND", "DOCS", "copy")[b"copy"]
    assert [each.get(b"key_spec_index") for each in docs[b"arguments"]] == [0, 1, None, None]
