"""What tests need to start servers and talk to them. The fixtures are in tests/conftest.py."""

from support.client import Client, ConnectionClosed
from support.replies import as_dict, as_pairs, raises, raises_like
from support.resp import BigNumber, Double, Push, ResponseError, Set, Verbatim, encode
from support.server import Server, StartupError
from support.waiting import wait_until

__all__ = [
    "BigNumber", "Client", "ConnectionClosed", "Double", "Push", "ResponseError", "Server", "Set",
    "StartupError", "Verbatim", "as_dict", "as_pairs", "encode", "raises", "raises_like",
    "wait_until",
]
