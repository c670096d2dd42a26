"""Clients that behave badly, on the test's own server."""

import socket

from corehours.model import limits


def lower(monkeypatch, name, value):
    monkeypatch.setattr(limits, name, getattr(limits, name)._replace(value=value))


def connect(url):
    connection = socket.socket()
    # So that the kernel does not take in a whole answer that the client never reads.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", int(url.rpartition(":")[2])))
    return connection


def begin(site, line, headers=None, announced=None, body=b""):
    """Sends a request, or its start, and gives the connection."""
    fields = {"host": "localhost", "authorization": site.http.headers["authorization"], **(headers or {})}
    fields["content-length"] = len(body) if announced is None else announced
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    connection = connect(site.url)
    connection.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body)
    return connection


def status_on(connection):
    return int(connection.recv(4096).split()[1])


def until_closed(connection):
    """All that comes."""
    parts = []
    try:
        while part := connection.recv(1 << 16):
            parts.append(part)
    except ConnectionResetError:
        pass
    return b"".join(parts)
