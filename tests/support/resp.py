"""RESP2 and RESP3, read strictly: a frame that the protocol in use lacks is a ProtocolError.

    simple string  str              array  list            double    Double (a float)
    bulk string    bytes            map    dict            verbatim  Verbatim (bytes)
    integer        int              set    Set (a list)    big       BigNumber (an int)
    null           None             push   Push (a list)   boolean   bool
    error          ResponseError

Subclasses compare equal to their base types. Their reprs differ, so two replies have the same
repr only if they had the same form on the wire.
"""


class ProtocolError(AssertionError):
    """The server sent bytes that are not a valid reply."""


class ResponseError(Exception):
    """An error reply. Its text is the whole line, with the code: "ERR syntax error"."""

    def __eq__(self, other):
        return isinstance(other, ResponseError) and self.args == other.args

    def __hash__(self):
        return hash(self.args)


class Set(list):
    def __repr__(self):
        return f"Set({list(self)})"


class Push(list):
    def __repr__(self):
        return f"Push({list(self)})"


class BigNumber(int):
    def __repr__(self):
        return f"BigNumber({int(self)})"


class Double(float):
    """`text` holds the digits as they were sent."""

    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return f"Double({self.text!r})"


class Verbatim(bytes):
    """`format` holds the three-letter format, which is not part of the value."""

    format = "txt"

    def __repr__(self):
        return f"Verbatim({self.format}, {bytes(self)})"


def to_bytes(argument):
    if isinstance(argument, (bytes, bytearray)):
        return bytes(argument)
    if isinstance(argument, str):
        return argument.encode()
    if isinstance(argument, (int, float)) and not isinstance(argument, bool):
        return format(argument).encode()
    raise TypeError(f"cannot send {argument!r} as an argument")


def encode(*arguments):
    """The request for one command."""
    words = [word if type(word) is bytes else to_bytes(word) for word in arguments]
    return b"*%d\r\n" % len(words) + b"".join([b"$%d\r\n%b\r\n" % (len(w), w) for w in words])


class Reader:
    """Parses replies from `receive`, a function that returns at least one more byte."""

    def __init__(self, receive):
        self.null_array = None  # What RESP2's "*-1" reads as.
        self._receive = receive
        self._buffer = bytearray()
        self._position = 0

    def buffered(self):
        return len(self._buffer) - self._position

    def read_bytes(self, count):
        while self.buffered() < count:
            self._fill()
        start = self._position
        self._position += count
        return bytes(self._buffer[start:self._position])

    def read(self, protocol):
        """One reply. `protocol` is 2, 3, or None to accept both."""
        line = self._read_line()
        kind, text = line[:1], line[1:]
        if kind in (b"$", b"*") and text == b"-1" and protocol != 3:
            return None if kind == b"$" else self.null_array
        if kind == b"$":
            return self._read_blob(text)
        if kind == b":":
            return _integer(text)
        if kind == b"+":
            return _text(text)
        if kind == b"*":
            return self._read_items(_length(text), protocol)
        if kind == b"-":
            return ResponseError(_text(text))
        if protocol == 2:
            raise ProtocolError(f"not a RESP2 reply: {line[:100]}")
        return self._read_resp3(kind, text, protocol)

    def _read_resp3(self, kind, text, protocol):
        if kind == b"_" and not text:
            return None
        if kind == b",":
            return Double(text.decode())
        if kind == b"%":
            items = self._read_items(2 * _length(text), protocol)
            result = dict(zip(items[::2], items[1::2]))
            if 2 * len(result) != len(items):
                raise ProtocolError(f"a map repeats a key: {items[:20]}")
            return result
        if kind == b"~":
            return Set(self._read_items(_length(text), protocol))
        if kind == b">":
            return Push(self._read_items(_length(text), protocol))
        if kind == b"#" and text in (b"t", b"f"):
            return text == b"t"
        if kind == b"(":
            return BigNumber(_integer(text))
        if kind == b"!":
            return ResponseError(self._read_blob(text).decode(errors="backslashreplace"))
        if kind == b"=":
            return _verbatim(self._read_blob(text))
        raise ProtocolError(f"not a RESP3 reply: {(kind + text)[:100]}")

    def _read_items(self, count, protocol):
        return [self.read(protocol) for _ in range(count)]

    def _read_blob(self, length_text):
        blob = self.read_bytes(_length(length_text))
        if self._read_line():
            raise ProtocolError(f"a string is longer than its declared length: {blob[:100]}")
        return blob

    def _read_line(self):
        while (end := self._buffer.find(b"\r\n", self._position)) < 0:
            self._fill()
        line = bytes(self._buffer[self._position:end])
        self._position = end + 2
        return line

    def _fill(self):
        del self._buffer[:self._position]
        self._position = 0
        self._buffer += self._receive()


def _integer(text):
    if not text.removeprefix(b"-").isdigit() or b"%d" % int(text) != text:
        raise ProtocolError(f"not an integer: {text[:100]}")
    return int(text)


def _length(text):
    if not text.isdigit():
        raise ProtocolError(f"not a length: {text[:100]}")
    return int(text)


def _text(line):
    if b"\r" in line or b"\n" in line:
        raise ProtocolError(f"a line break inside a one-line reply: {line[:100]}")
    return line.decode(errors="backslashreplace")


def _verbatim(blob):
    if blob[3:4] != b":":
        raise ProtocolError(f"a verbatim string without a format: {blob[:100]}")
    result = Verbatim(blob[4:])
    result.format = blob[:3].decode()
    return result
