"""A blocking client that hands replies over as they came; support/resp.py lists their types."""

import collections
import functools
import select
import socket

from support.replies import as_dict
from support.resp import Push, Reader, ResponseError, encode, to_bytes
from support.waiting import TIMEOUT_S

_SUBSCRIPTION_COMMANDS = {
    b"subscribe", b"psubscribe", b"ssubscribe", b"unsubscribe", b"punsubscribe", b"sunsubscribe",
}


class ConnectionClosed(ConnectionError):
    """The server closed the connection while a reply was due."""


class Client:
    """One connection. Any other attribute is a command: `client.hset("k", "f", 1)`.

    Subcommands are arguments (`client.config("SET", ...)`), and DEL is `client.delete`.
    """

    def __init__(self, sock, protocol=2):
        """Takes over a connected socket, which may be wrapped in TLS."""
        self.socket = sock
        self.socket.settimeout(TIMEOUT_S)
        self.reader = Reader(self._receive)
        self.protocol = 2  # Follows HELLO and RESET when they go through `call` or `pipeline`.
        self.pushes = collections.deque()  # Those that arrived ahead of a reply.
        if protocol != 2:
            self.call("HELLO", protocol)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(self.call, "DEL" if name == "delete" else name.upper())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.socket.close()

    # Requests with their replies.

    def call(self, *command):
        """Returns the reply, or raises it if it is an error.

        SUBSCRIBE and its kin return their first confirmation; `read_push` gives the others.
        """
        self.send(*command)
        return _raise_if_error(self._read_reply_to(command))

    def pipeline(self, commands):
        """Writes all the commands, then returns their replies, with errors as values."""
        commands = list(commands)
        self.send_all(commands)
        return self.read_replies(commands)

    def transaction(self, commands):
        """Pipelines MULTI, the commands and EXEC, and returns or raises what EXEC answered."""
        return _raise_if_error(self.pipeline([["MULTI"], *commands, ["EXEC"]])[-1])

    def by_protocol(self, resp2, resp3):
        """Picks the expected value for this connection."""
        return resp2 if self.protocol == 2 else resp3

    def config_get(self, name):
        """One setting's value, as str."""
        return as_dict(self.call("CONFIG", "GET", name))[name.encode()].decode()

    def info_fields(self, *sections):
        """INFO as a dict with str keys. Whole numbers are ints, and other values str."""
        lines = self.call("INFO", *sections).decode().split("\r\n")
        fields = (line.split(":", 1) for line in lines if line and not line.startswith("#"))
        return {name: int(v) if v.removeprefix("-").isdigit() else v for name, v in fields}

    def scan_all(self, *options, command=("SCAN",)):
        """All that a full iteration returns, with repeats. Also `command=("HSCAN", key)`."""
        cursor, found = self.call(*command, 0, *options)
        while cursor != b"0":
            cursor, more = self.call(*command, cursor, *options)
            found += more
        return found

    # The two halves apart, for blocking commands, messages and malformed requests.

    def send(self, *command):
        self.send_raw(encode(*command))

    def send_all(self, commands):
        self.send_raw(b"".join([encode(*command) for command in commands]))

    def send_raw(self, data):
        self.socket.sendall(data)

    def read(self):
        """The next reply, raised if it is an error. Pushes ahead of it go to `pushes`."""
        return _raise_if_error(self._read_reply(self.protocol))

    def read_replies(self, commands):
        """The replies to commands given to `send_all`, with errors as values."""
        return [self._read_reply_to(command) for command in commands]

    def read_push(self):
        """The next message: a push in RESP3, an array in RESP2."""
        if self.pushes:
            return self.pushes.popleft()
        message = _raise_if_error(self.reader.read(self.protocol))
        assert type(message) is self.by_protocol(list, Push), f"not a message: {message!r}"
        return message

    def read_raw(self, count):
        return self.reader.read_bytes(count)

    def read_until_closed(self):
        """Waits for the server to close the connection, and returns the bytes not yet read."""
        data = bytearray(self.read_raw(self.reader.buffered()))
        try:
            while True:
                data += self._receive()
        except ConnectionClosed:
            return bytes(data)

    def has_input(self, wait_s=0.0):
        """Whether anything unread has arrived, the end of the stream included."""
        if self.pushes or self.reader.buffered():
            return True
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(wait_s * 1000))

    def _read_reply_to(self, command):
        name = to_bytes(command[0]).lower()
        if name not in (b"hello", b"reset"):
            return self._read_reply(self.protocol, name if name in _SUBSCRIPTION_COMMANDS else None)
        reply = self._read_reply(None)
        if isinstance(reply, dict):
            self.protocol = 3
        elif isinstance(reply, list) or reply == "RESET":
            self.protocol = 2
        return reply

    def _read_reply(self, protocol, confirmation=None):
        while True:
            reply = self.reader.read(protocol)
            if type(reply) is not Push or reply[0] == confirmation:
                return reply
            self.pushes.append(reply)

    def _receive(self):
        try:
            data = self.socket.recv(65536)
        except ConnectionResetError:
            data = b""
        if not data:
            raise ConnectionClosed("the server closed the connection")
        return data


def open_socket(address):
    """Connects to a (host, port) pair or to the path of a Unix socket."""
    if isinstance(address, tuple):
        sock = socket.create_connection(address, TIMEOUT_S)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.connect(str(address))
    except OSError:
        sock.close()
        raise
    return sock


def _raise_if_error(reply):
    if isinstance(reply, ResponseError):
        raise reply
    return reply
