"""A server process with a port, a data folder and a log of its own."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support.client import Client, open_socket
from support.ports import Port
from support.programs import is_peer, server_binary
from support.resp import ResponseError, to_bytes
from support.waiting import TIMEOUT_S, wait_until

_SANITIZER_REPORT = re.compile(r"\w+Sanitizer:|: runtime error: ")


class StartupError(Exception):
    """The server exited instead of serving. The text is its output."""

    def __init__(self, output, status):
        super().__init__(output)
        self.status = status


class Server:
    """Runs `[wrapper] binary [redis.conf] --port P --dir D [--name value]... [arguments]`.

    Keywords are settings: `proto_max_bulk_len="1mb"`, `bind=["127.0.0.1", "::1"]`. None leaves
    a flag out, `port` and `dir` too. `config` is the content of a configuration file, and `env`
    adds to the environment. The process runs in `self.dir`, which starts empty.
    """

    def __init__(self, *arguments, binary=None, config=None, env=None, wrapper=(), **settings):
        self.binary = Path(binary or server_binary())
        self.arguments = list(arguments)
        self.wrapper = list(wrapper)
        self.env = dict(env or {})
        self.process = None
        self._clients = []
        self._reserved_port = Port()
        self.port = settings.get("port") or self._reserved_port.number

        self.scratch = Path(tempfile.mkdtemp(prefix="ondol-test-"))  # Removed by `close`.
        self.dir = Path(settings.get("dir") or self.scratch / "data")
        (self.scratch / "data").mkdir()
        self._log_path = self.scratch / "output.log"
        self._log_path.touch()
        self.config_path = None if config is None else self.scratch / "redis.conf"
        if config is not None:
            self.config_path.write_bytes(to_bytes(config))

        self.settings = {"port": self.port, "dir": self.dir, **settings}
        if is_peer(self.binary):
            self.settings.setdefault("bind", "127.0.0.1")  # The peers default to all interfaces.

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    @property
    def pid(self):
        return self.process.pid

    @property
    def address(self):
        if self.settings["port"] == 0 and self.settings.get("unixsocket"):
            return self.dir / self.settings["unixsocket"]
        return ("127.0.0.1", self.port)

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def log(self):
        """Standard output and standard error since the latest start."""
        return self._log_path.read_text(errors="backslashreplace")

    def connect(self, protocol=2, address=None):
        """A new connection, which is closed when the server stops."""
        self._clients.append(Client(open_socket(address or self.address), protocol))
        return self._clients[-1]

    def disconnect_all(self):
        while self._clients:
            self._clients.pop().close()

    def start(self, wait=True, **settings):
        """Starts with these settings changed, and waits until the data is loaded."""
        assert self.process is None, "already started"
        self.settings.update(settings)
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(
                self._command_line(), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd=self.dir if self.dir.is_dir() else self.scratch,
                env={"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, **self.env})
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self):
        wait_until(lambda: not self.is_running() or self._answers(), "the server to start")
        if not self.is_running():
            status = self.wait_for_exit()
            assert status >= 0, f"the server died of signal {-status}:\n{self.log()}"
            raise StartupError(self.log(), status)

    def wait_for_exit(self):
        """Returns the exit status, for a test that expects the server to end."""
        try:
            status = self.process.wait(TIMEOUT_S)
        finally:
            self.process.kill()
            self.process.wait()
            self.process = None
        self.check_log()
        return status

    def stop(self, signal_number=signal.SIGTERM):
        """Stops the server, which must exit with status 0."""
        self.process.send_signal(signal_number)
        status = self.wait_for_exit()
        self.disconnect_all()
        assert status == 0, f"the server exited with status {status}:\n{self.log()}"

    def kill(self):
        """kill -9. Connections stay open, so that replies already sent can be read."""
        self.process.kill()
        status = self.wait_for_exit()
        assert status == -signal.SIGKILL, f"the server had exited with {status}:\n{self.log()}"

    def restart(self, **settings):
        """Starts again on the same port and folder, after a clean stop if one is needed."""
        if self.process is not None:
            self.stop()
        return self.start(**settings)

    def check_log(self):
        log = self.log()
        assert not _SANITIZER_REPORT.search(log), f"a sanitizer reported:\n{log}"

    def close(self):
        try:
            if self.process is not None:
                self.stop()
        finally:
            self.disconnect_all()
            self._reserved_port.release()
            shutil.rmtree(self.scratch)

    def _command_line(self):
        words = [*self.wrapper, self.binary]
        if self.config_path:
            words.append(self.config_path)
        for name, value in self.settings.items():
            if value is None or (name == "threads" and is_peer(self.binary)):
                continue
            words.append("--" + name.replace("_", "-"))
            words += value if isinstance(value, (list, tuple)) else [value]
        return [str(word) for word in words + self.arguments]

    def _answers(self):
        try:
            with Client(open_socket(self.address)) as probe:
                return probe.ping() == "PONG"
        except ResponseError as error:
            return not str(error).startswith("LOADING")
        except (ConnectionError, FileNotFoundError):
            return False
