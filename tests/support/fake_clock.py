"""Sets one server's idea of the system's clock, through libfaketime."""

from pathlib import Path


class FakeClock:
    """The clock of a server that has not been started yet. At first it is right."""

    def __init__(self, server):
        library, = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self._path = server.scratch / "faketime"
        self.set(0)
        server.env.update(LD_PRELOAD=str(library), FAKETIME_TIMESTAMP_FILE=str(self._path),
                          FAKETIME_NO_CACHE="1", FAKETIME_DONT_FAKE_MONOTONIC="1",
                          NO_FAKE_STAT="1", ASAN_OPTIONS="verify_asan_link_order=0")

    def set(self, ahead_s):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{ahead_s:+}\n")
        draft.replace(self._path)
