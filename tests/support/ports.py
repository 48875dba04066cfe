"""Free loopback ports that parallel test runs cannot take from each other."""

import random
import socket

# Below the range from which Linux numbers outgoing connections.
_PORTS = range(12000, 32000)


class Port:
    """Reserves `number` until `release`, also while no server listens on it."""

    def __init__(self):
        for _ in range(1000):
            self.number = random.SystemRandom().choice(_PORTS)
            # An abstract Unix address is a machine-wide lock that ends with its process.
            self._lock = socket.socket(socket.AF_UNIX)
            try:
                self._lock.bind(f"\0ondol-test-port-{self.number}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", self.number))
                return
            except OSError:
                self._lock.close()
        raise OSError("found no free port")

    def release(self):
        self._lock.close()
