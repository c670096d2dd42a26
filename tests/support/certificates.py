"""A site's own authority, made as plainly as an admin would."""

import ssl
import subprocess

from corehours.adapters import tls
from support.servers import find_program


def authority_and_server(folder):
    """The authority's certificate, and a file with the certificate and key of a server on loopback."""

    def certificate(name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = [find_program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    certificate("ca")
    certificate("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    (both := folder / "both.pem").write_text((folder / "server.pem").read_text() + (folder / "server.key").read_text())
    return folder / "ca.pem", both


def check_strictly(monkeypatch):
    """As Python does from 3.13."""
    plain = ssl.create_default_context

    def strict(*arguments, **options):
        context = plain(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


def install(monkeypatch, request, authority):
    """Put it in the system's store, for one test."""
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", lambda own: own.load_verify_locations(authority))
    tls.system_trust.cache_clear()
    request.addfinalizer(tls.system_trust.cache_clear)
