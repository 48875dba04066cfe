"""Turns the description of a command into a generator of its uses.

    NX  0  *  $      a literal; keywords are sent in varying case
    'text'           a literal that would otherwise be read as syntax: '(5', 'a|b', ''
    field            a draw from the value of that name (values.py, or the family's own)
    $field           the latest draw of that name, again
    [A | B c]        nothing, or one of the alternatives
    (A | B c)        one of the alternatives
    {[A] [B c]}      the items in any order
    item...          one to four times
    #item...         the same, after the number of times: "#key...", "#(field value)..."
    A key; B $key    commands that are always sent together
"""

import re

_TOKEN = re.compile(r"'[^']*'|\.\.\.|[][(){}|#;]|(?:(?!\.\.\.)[^][(){}|#;\s])+")
_CLOSERS = {"[": "]", "(": ")", "{": "}"}


class Keyword(str):
    """A literal word of a description."""


class Key(bytes):
    """A word drawn from a value whose name ends in "key"."""


def parse(description):
    """Returns one function for each command. Given a Source, it returns a list of words."""
    tokens = _TOKEN.findall(description)[::-1]
    commands = [_sequence(_parse_items(tokens))]
    while tokens:
        if tokens.pop() != ";":
            raise ValueError(f"unbalanced description: {description}")
        commands.append(_sequence(_parse_items(tokens)))
    return commands


def _parse_items(tokens):
    items = []
    while tokens and tokens[-1] not in ("]", ")", "}", "|", ";"):
        counted = tokens[-1] == "#" and tokens.pop()
        item = _parse_atom(tokens)
        if tokens and tokens[-1] == "...":
            tokens.pop()
            item = _repeat(item, counted)
        items.append(item)
    return items


def _parse_atom(tokens):
    token = tokens.pop()
    if token in _CLOSERS:
        return _parse_group(token, tokens)
    if token.startswith("'"):
        return lambda source: [token[1:-1]]
    if token[0].islower():
        return lambda source: source.draw(token)
    if token[0] == "$" and token[1:2].islower():
        return lambda source: source.latest[token[1:]]
    if token[0].isupper():
        return lambda source: [Keyword(token.lower() if source.rng.random() < 0.2 else token)]
    return lambda source: [token]


def _parse_group(opener, tokens):
    alternatives = [_parse_items(tokens)]
    while (token := tokens.pop()) == "|":
        alternatives.append(_parse_items(tokens))
    if token != _CLOSERS[opener]:
        raise ValueError(f"'{opener}' is closed by '{token}'")
    if opener == "{":
        (items,) = alternatives
        return lambda source: _sequence(source.rng.sample(items, len(items)))(source)
    choices = [_sequence(items) for items in alternatives]

    def choose(source):
        if opener == "[" and source.rng.random() < 0.5:
            return []
        return source.rng.choice(choices)(source)

    return choose


def _sequence(items):
    return lambda source: [word for item in items for word in item(source)]


def _repeat(item, counted):
    def generate(source):
        times = source.rng.choice([1, 1, 2, 2, 3, 4])
        return ([times] if counted else []) + _sequence([item] * times)(source)

    return generate
