"""Every setting of Redis and Valkey is accepted, with the peer's own default, and reported back."""

import pytest


def quoted(word):
    return '"' + "".join(f"\\x{byte:02x}" for byte in word) + '"'


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_file_with_all_of_a_peers_settings_starts_the_server(new_peer, new_server, peer):
    theirs = new_peer(peer).connect(3).call("CONFIG", "GET", "*")
    lines = [f"{name.decode()} {quoted(value or b'')}\n" for name, value in theirs.items()
             if name not in (b"replicaof", b"slaveof")]  # No line says "none" for these.
    ours = new_server(config="".join(lines)).connect(3).call("CONFIG", "GET", "*")
    assert sorted(theirs.keys() - ours.keys()) == []
    different = {name for name, value in theirs.items() if ours[name] != (value or b"")}
    assert different <= {b"port", b"dir"}


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_file_that_a_peer_rewrote_starts_the_server(new_peer, new_server, peer):
    theirs = new_peer(peer, config="")
    theirs.connect().config("SET", "save", "9 9 8 8", "hz", 20, "notify-keyspace-events", "Kg",
                            "client-output-buffer-limit", "pubsub 1mb 1kb 5")
    theirs.connect().config("REWRITE")
    client = new_server(config=theirs.config_path.read_bytes()).connect()
    for name in ("save", "hz", "notify-keyspace-events", "client-output-buffer-limit"):
        assert client.config_get(name) == theirs.connect().config_get(name)
