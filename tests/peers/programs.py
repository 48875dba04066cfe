"""Runs other people's programs against a server."""

import contextlib
import os
import subprocess
from pathlib import Path

from support.programs import peer_prefix, peer_program
from support.waiting import TIMEOUT_S

CLIENTS = Path(__file__).parent / "clients"
_INTERPRETERS = {".py": "python", ".js": "node"}


def run(*command, input=b"", env=None):
    """Returns the finished process, which must have exited with status 0."""
    result = subprocess.run([str(word) for word in command], input=input, capture_output=True,
                            env={**os.environ, **(env or {})}, timeout=2 * TIMEOUT_S)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result


@contextlib.contextmanager
def running(*command, env=None):
    """Keeps a program going for as long as the block does. A failure shows its output."""
    process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                               env={**os.environ, **(env or {})})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def redis_cli(server, *arguments, input=b""):
    """What redis-cli prints."""
    program = peer_program("redis-cli")
    return run(program, "-h", "127.0.0.1", "-p", server.port, *arguments, input=input).stdout


def run_client_script(name, *arguments):
    """Runs a file of tests/peers/clients with the Python or Node that has the client libraries."""
    script = CLIENTS / name
    interpreter = _INTERPRETERS[script.suffix]
    prefix = peer_prefix(interpreter)
    env = {"NODE_PATH": str(prefix / "node_modules"), "PYTHONNOUSERSITE": "1"}
    return run(prefix / "bin" / interpreter, script, *arguments, env=env).stdout
