"""Where the server under test and the peers' programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def server_binary():
    """ONDOL_SERVER may also name a Redis server, to check what the tests expect."""
    path = Path(os.environ.get("ONDOL_SERVER") or ROOT / "build/ondol-server").absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run make, or set ONDOL_SERVER")
    return path


def peer_prefix(peer):
    """The folder of "redis", "valkey" or another peer that tools/fetch-peers installs."""
    variable = "ONDOL_" + peer.upper().replace("-", "_")
    path = Path(os.environ.get(variable) or ROOT / "build/peers" / peer).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run tools/fetch-peers, or set {variable}")
    return path


def peer_program(name):
    """The path of "redis-server", "redis-cli", "valkey-server" and so on."""
    return peer_prefix(name.split("-")[0]) / "bin" / name


def is_peer(binary):
    return Path(binary).name.startswith(("redis-", "valkey-"))
