"""Runs ondol-cli, or redis-cli in its place, with pipes or in a pseudo-terminal."""

import contextlib
import errno
import os
import pty
import re
import socket
import subprocess
import termios
import threading
from pathlib import Path

from support.programs import ROOT
from support.resp import to_bytes
from support.waiting import TIMEOUT_S

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z@]")


def cli_binary():
    return Path(os.environ.get("ONDOL_CLI") or ROOT / "build/ondol-cli").absolute()


def _command_line(program, server, arguments):
    """`server` is anything with a port. Without one, the arguments must give an address."""
    address = ["-h", "127.0.0.1", "-p", server.port] if server else []
    return [str(word) for word in [program or cli_binary(), *address, *arguments]]


def _environment(more):
    """Without the user's locale, password, history or key bindings. None leaves a name out."""
    names = {"TERM": "xterm", "ONDOLCLI_HISTFILE": "", "REDISCLI_HISTFILE": "/dev/null",
             "EDITRC": "/dev/null", "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99",
             **(more or {})}
    return {name: str(value) for name, value in names.items() if value is not None}


def run_cli(server, *arguments, input=b"", status=0, env=None, program=None):
    """The finished process, with `out` and `err` as text."""
    result = subprocess.run(_command_line(program, server, arguments), input=to_bytes(input),
                            capture_output=True, env=_environment(env), timeout=TIMEOUT_S)
    result.out = result.stdout.decode(errors="backslashreplace")
    result.err = result.stderr.decode(errors="backslashreplace")
    assert status is None or result.returncode == status, result.out + result.err
    return result


class Terminal:
    """The program with a pseudo-terminal as its own. `stdin` and `stdout` can be files instead."""

    def __init__(self, server, *arguments, env=None, program=None, columns=200, **streams):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (50, columns))
        # setsid makes its standard input the controlling terminal, which sends Ctrl-C's signal.
        owner = [] if "stdin" in streams else ["setsid", "--ctty"]
        self.process = subprocess.Popen(
            owner + _command_line(program, server, arguments), env=_environment(env),
            **{"stdin": slave, "stdout": slave, "stderr": slave, **streams})
        os.close(slave)
        self.received = b""
        self._seen = 0
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._master)

    def _read(self):
        try:
            while chunk := os.read(self._master, 1 << 16):
                with self._changed:
                    self.received += chunk
                    self._changed.notify()
        except OSError as error:
            assert error.errno == errno.EIO  # How a terminal says that its program has gone.

    @property
    def text(self):
        """All that was shown, without escape sequences."""
        shown = self.received.decode(errors="ignore").replace("\r\n", "\n")
        return _ESCAPE_SEQUENCE.sub("", shown)

    def type(self, keys):
        os.write(self._master, to_bytes(keys))

    def expect(self, text):
        """Waits for the text, after the last that was expected, and returns what came between."""
        with self._changed:
            found = self._changed.wait_for(lambda: text in self.text[self._seen:], TIMEOUT_S)
            assert found, f"no {text!r} in {self.text[self._seen:]!r}"
            before = self.text[self._seen:].partition(text)[0]
        self._seen += len(before) + len(text)
        return before

    def ask(self, keys, prompt="> "):
        """Enters a line at a prompt, and returns what is printed before the next prompt."""
        self.type(keys + "\r")
        self.expect("\n")
        return self.expect(prompt).rpartition("\n")[0]

    def finish(self, status=0):
        """Waits for the end, and returns all that was shown."""
        assert self.process.wait(TIMEOUT_S) == status, self.text
        self._reader.join()
        return self.text


class Mock:
    """A server that answers HELLO, and any other packet with `reply`; with None it hangs up."""

    def __init__(self, reply=None):
        self.reply = reply
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as peer, contextlib.suppress(ConnectionError):
                    while (request := peer.recv(1 << 16)) and self.reply is not None:
                        peer.sendall(b"%0\r\n" if b"HELLO" in request else self.reply)
