"""Libraries of functions go to each peer and come back, in payloads and in snapshots."""

import shutil

import pytest

CODE = "#!lua name=greetings\nredis.register_function('hi', function() return 'hello' end)\n" \
    + "-- Long enough to be compressed.\n" * 20


@pytest.mark.parametrize("direction", [1, -1], ids=["to", "from"])
@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_library_travels(new_server, new_peer, name, direction):
    source, target = [new_server(appendonly="no", save=""), new_peer(name)][::direction]
    giver, taker = source.connect(), target.connect()
    giver.function("LOAD", CODE)
    taker.function("RESTORE", giver.function("DUMP"))
    assert taker.fcall("hi", 0) == b"hello"

    giver.save()
    target.kill()
    shutil.copy(source.dir / "dump.rdb", target.dir)
    assert target.start().connect().fcall("hi", 0) == b"hello"
