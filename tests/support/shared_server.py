"""One server for many tests, put back into its first state after each."""

from support.client import Client, open_socket
from support.programs import is_peer, server_binary
from support.replies import as_dict
from support.resp import ResponseError
from support.server import Server
from support.waiting import wait_until

_CLEAN_UP = [
    ["CLIENT", "UNPAUSE"], ["FLUSHALL"], ["SCRIPT", "FLUSH"], ["FUNCTION", "FLUSH"],
    ["SLOWLOG", "RESET"], ["ACL", "LOG", "RESET"], ["CONFIG", "RESETSTAT"],
]


class SharedServer:
    def __init__(self, binary=None):
        self._binary = binary or server_binary()
        self._server = None

    def acquire(self):
        if self._server is None:
            # With save rules, a peer writes a snapshot at each FLUSHALL.
            save = "" if is_peer(self._binary) else None
            server = Server(binary=self._binary, threads=4, save=save)
            try:
                self._admin = Client(open_socket(server.start().address))
                self._first_state = self._state()
            except BaseException:
                server.close()
                raise
            self._server = server
        return self._server

    def release(self):
        """A server that cannot be put back is stopped, which also reports a crash."""
        self._server.disconnect_all()
        try:
            restored = self._restore()
        except (OSError, ResponseError):
            restored = False
        try:
            self._server.check_log()
        except AssertionError:
            restored = False
        if not restored:
            self.close()

    def close(self):
        server, self._server = self._server, None
        if server is not None:
            self._admin.close()
            server.close()

    def _state(self):
        settings, users = self._admin.pipeline([["CONFIG", "GET", "*"], ["ACL", "LIST"]])
        if isinstance(settings, ResponseError):
            raise settings
        return as_dict(settings), users

    def _restore(self):
        first_settings, _ = self._first_state
        state = self._state()
        if state != self._first_state:
            settings, _ = state
            self._admin.pipeline(["CONFIG", "SET", name, value]
                                 for name, value in first_settings.items()
                                 if settings.get(name) != value)
            if self._state() != self._first_state:
                return False
        # A connection that is not yet known to be closed could still run commands.
        wait_until(lambda: self._admin.info_fields("clients")["connected_clients"] == 1,
                   timeout_s=2)
        return self._admin.pipeline(_CLEAN_UP)[_CLEAN_UP.index(["FLUSHALL"])] == "OK"
