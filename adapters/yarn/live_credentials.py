"""How we prove who we are, and whom we trust. Files are read at each poll, so a renewed one needs no restart."""

import base64
import re
import ssl
from collections.abc import Generator
from importlib import import_module
from pathlib import Path

import httpx

from ...model.errors import Code, Problem, quoted
from ...model.settings.declared import ClusterSettings
from ..tls import system_trust, trusting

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
_SPNEGO = "1.3.6.1.5.5.2"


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


class _Kerberos(httpx.Auth):
    """SPNEGO, as in RFC 4559. The ResourceManager answers with a cookie, so a ticket is sent only when it asks."""

    def __init__(self) -> None:
        try:
            self._gssapi = import_module("gssapi")
        except ImportError:
            raise _failed(
                'auth = "kerberos" needs the kerberos extra. '
                "In the checkout of corehours, run: pip install '.[kerberos]'."
            ) from None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        response = yield request
        offered = response.headers.get("www-authenticate", "").lower()
        if response.status_code != 401 or "negotiate" not in offered:
            return
        try:
            token = self._token(request.url.host)
        except self._gssapi.exceptions.GSSError:
            return  # The 401 stands, and its remedy says how to get a ticket.
        request.headers["authorization"] = f"Negotiate {base64.b64encode(token).decode()}"
        yield request

    def _token(self, host: str) -> bytes:
        gssapi = self._gssapi
        service = gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service)
        spnego = gssapi.OID.from_int_seq(_SPNEGO)
        return gssapi.SecurityContext(name=service, mech=spnego, usage="initiate").step()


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
            return _Kerberos()


def trust(settings: ClusterSettings) -> ssl.SSLContext:
    try:
        if not settings.ca_file:
            return system_trust()
        return trusting(Path(settings.ca_file).expanduser())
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
