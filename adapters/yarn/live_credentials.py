"""How we prove who we are, and whom we trust. Files are read at each poll, so a renewed one needs no restart."""

import logging
import re
import ssl
from collections.abc import Generator
from functools import cache
from importlib import import_module
from pathlib import Path

import httpx

from ...model.errors import Code, Problem, quoted
from ...model.settings import ClusterSettings

# What to do about a 401, by the setting `auth`.
REMEDIES = {
    "simple": "Set user; or, if it asks for more than a name, set auth to basic, bearer or kerberos.",
    "basic": "Check user, and the password in secret_file.",
    "bearer": "Check that the token in secret_file is right and has not expired.",
    "kerberos": (
        "Check with klist that this user has a ticket, or set KRB5_CLIENT_KTNAME to a keytab; "
        "and use the ResourceManager's full host name in urls."
    ),
}


class _Simple(httpx.Auth):
    def __init__(self, user: str | None) -> None:
        self._user = user

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        if self._user:
            request.url = request.url.copy_add_param("user.name", self._user)
        yield request


class _Bearer(httpx.Auth):
    def __init__(self, token: bytes) -> None:
        if not re.fullmatch(rb"[!-~]+", token):
            raise _failed("secret_file holds more than a token. Leave only the token in it, on one line.")
        self._token = token.decode()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        request.headers["authorization"] = f"Bearer {self._token}"
        yield request


def authentication(settings: ClusterSettings) -> httpx.Auth:
    match settings.auth:
        case "simple":
            return _Simple(settings.user)
        case "basic":
            if not settings.user:
                raise _failed('auth = "basic" needs a name. Set user.')
            return httpx.BasicAuth(settings.user, _secret(settings))
        case "bearer":
            return _Bearer(_secret(settings).strip())
        case "kerberos":
            try:
                spnego = import_module("httpx_gssapi")
            except ImportError:
                raise _failed(
                    "auth = \"kerberos\" needs httpx-gssapi. Install the extra: pip install 'corehours[kerberos]'."
                ) from None
            # It logs tokens at DEBUG, and a traceback for each missing ticket. Its import sets the level.
            logging.getLogger(spnego.__name__).setLevel(logging.CRITICAL)
            return spnego.HTTPSPNEGOAuth()


# Reading the system's certificates costs more than a poll.
_usual_trust = cache(ssl.create_default_context)


def trust(settings: ClusterSettings) -> ssl.SSLContext:
    try:
        if not settings.ca_file:
            return _usual_trust()
        return ssl.create_default_context(cafile=Path(settings.ca_file).expanduser())
    except OSError as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise _failed(
            f"ca_file {quoted(settings.ca_file, 200)} cannot be used: {cause}. Name a PEM file that this user can read."
        ) from None


def _secret(settings: ClusterSettings) -> bytes:
    if not settings.secret_file:
        raise _failed(f'auth = "{settings.auth}" needs a secret. Put it in a file, and set secret_file to its path.')
    try:
        secret = Path(settings.secret_file).expanduser().read_bytes().strip(b"\r\n")
    except OSError as error:
        # The path is not shown, in case the secret itself was put in its place.
        raise _failed(f"secret_file cannot be read: {error.strerror}. Name a file that this user can read.") from None
    if not secret:
        raise _failed("secret_file is empty. Put the password or the token in it.")
    return secret


def _failed(message: str) -> Problem:
    return Problem(Code.SOURCE_FAILED, message)
