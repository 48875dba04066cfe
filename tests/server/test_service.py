"""The server as a system service: in the background, with files for its id and its log."""

import os
import signal
import socket

import pytest

from support import StartupError, wait_until
from support.waiting import TIMEOUT_S

pytestmark = pytest.mark.ondol_only


def test_a_daemon_is_ready_when_its_parent_exits(new_server):
    server = new_server(daemonize="yes", pidfile="ondol.pid", logfile="ondol.log", start=False)
    parent = server.start(wait=False).pid
    assert server.wait_for_exit() == 0
    pid = int((server.dir / "ondol.pid").read_text())
    try:
        assert server.connect().info_fields("server")["process_id"] == pid != parent
        assert os.getsid(pid) == pid
        assert os.readlink(f"/proc/{pid}/fd/1") == "/dev/null"
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not (server.dir / "ondol.pid").exists(), "the daemon to stop")
    assert "Stopped" in (server.dir / "ondol.log").read_text()


def test_a_daemon_that_cannot_start_says_so_and_leaves_the_pidfile(new_server, tmp_path):
    first = new_server(pidfile=tmp_path / "pid")
    wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), "the id")
    second = new_server(daemonize="yes", pidfile=tmp_path / "pid", port=first.port, start=False)
    assert second.start(wait=False).wait_for_exit() == 1
    assert "in use" in second.log()
    assert int((tmp_path / "pid").read_text()) == first.pid


def test_a_pidfile_that_cannot_be_written_is_only_a_warning(new_server):
    server = new_server(pidfile="missing/pid")
    wait_until(lambda: "Cannot write the pidfile missing/pid" in server.log(), "the warning")
    assert server.connect().ping() == "PONG"


def test_the_logfile_may_be_rotated(new_server):
    server = new_server(logfile="ondol.log")
    (server.dir / "ondol.log").rename(server.dir / "ondol.log.1")
    server.stop()
    assert "is starting" in (server.dir / "ondol.log.1").read_text()
    assert "Stopped" in (server.dir / "ondol.log").read_text()
    assert server.log() == ""


def test_a_logfile_that_cannot_be_opened_stops_the_start(new_server):
    with pytest.raises(StartupError, match="missing/log: No such file"):
        new_server(logfile="missing/log")


def test_systemd_is_told(new_server, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(TIMEOUT_S)
        server = new_server(supervised="auto", env={"NOTIFY_SOCKET": str(tmp_path / "notify")})
        assert systemd.recv(100) == b"READY=1"
        server.stop()
        assert systemd.recv(100) == b"STOPPING=1"


@pytest.mark.parametrize("number, saves", [(signal.SIGTERM, False), (signal.SIGINT, True)])
def test_each_signal_has_its_options(new_server, number, saves):
    server = new_server(config="shutdown-on-sigterm nosave now\n", appendonly="no")
    server.connect().set("key", "value")
    server.stop(number)
    assert (server.dir / "dump.rdb").exists() == saves
