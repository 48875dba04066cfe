"""Throw-away certificates, made with the openssl program, and TLS connections that use them."""

import ssl
import subprocess

from support.client import Client, open_socket


class Authority:
    def __init__(self, folder, name="authority"):
        self.folder = folder
        self.cert, self._key = self._make(name)

    def issue(self, name, passphrase=None):
        """The paths of a new certificate with this common name, and of its key."""
        return self._make(name, "-CA", self.cert, "-CAkey", self._key,
                          "-addext", "basicConstraints=CA:FALSE", passphrase=passphrase)

    def settings(self, identity, **more):
        """For a server that has this identity and trusts the authority."""
        cert, key = identity
        return {"tls_cert_file": cert, "tls_key_file": key, "tls_ca_cert_file": self.cert, **more}

    def context(self, identity=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(self.cert)
        if identity:
            context.load_cert_chain(*identity)
        return context

    def _make(self, name, *options, passphrase=None):
        cert, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        protection = ["-passout", f"pass:{passphrase}"] if passphrase else ["-noenc"]
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-subj", f"/CN={name}", "-days", "2", "-out", cert, "-keyout", key, *protection,
             *options], check=True, capture_output=True)
        return str(cert), str(key)


def connect_tls(server, context, **options):
    plain = open_socket(("127.0.0.1", server.settings["tls_port"]))
    return Client(context.wrap_socket(plain, **options))
