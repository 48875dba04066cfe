"""The ways in which a measurement yields no figure."""


class Failure(Exception):
    """Something went wrong: it is reported, and the run ends with status 1."""


class Missing(Failure):
    """The server lacks a command. The table says so, and the run still succeeds."""


class ErrorReply(Failure):
    """The server refused a command that it knows."""


def from_error_reply(text: str) -> Failure:
    lacking = text.startswith(("ERR unknown command", "ERR unknown subcommand"))
    return Missing(text) if lacking else ErrorReply(text)
