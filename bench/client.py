"""Just enough of a RESP2 client to steer a server. Load comes from the generator."""

import socket
from pathlib import Path

from .errors import Failure, from_error_reply

Reply = str | int | None | list["Reply"]


class Client:
    """Uses a Unix socket, which unlike a port cannot turn out to be another server's."""

    def __init__(self, socket_path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(120)
        self._socket.connect(str(socket_path))
        self._stream = self._socket.makefile("rb")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()
        self._socket.close()

    def call(self, *words: str) -> Reply:
        encoded = [word.encode() for word in words]
        bulks = b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in encoded)
        self._socket.sendall(b"*%d\r\n%s" % (len(words), bulks))
        return self._read()

    def receive(self, timeout_s: float) -> Reply:
        """Waits for a message. After a TimeoutError the client is of no further use."""
        self._socket.settimeout(timeout_s)
        return self._read()

    def _read(self) -> Reply:
        line = self._stream.readline().decode(errors="replace").rstrip("\r\n")
        match line[:1], line[1:]:
            case "+", text:
                return text
            case "-", text:
                raise from_error_reply(text)
            case ":", number:
                return int(number)
            case "$" | "*", "-1":
                return None
            case "$", size:
                return self._stream.read(int(size) + 2)[:-2].decode(errors="replace")
            case "*", count:
                return [self._read() for _ in range(int(count))]
        raise Failure(f"not a reply: {line!r}" if line else "the server closed the connection")
