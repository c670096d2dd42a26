"""Every command is an HTTP client: of a remote service, of the server on its data folder, or of one of its own."""

import time
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager

import httpx
import msgspec

from ..adapters.tls import system_trust
from ..model.errors import Code, Problem
from ..model.settings.declared import Settings
from . import configuration
from .folder import Address, Folder

# An import is answered when it is loaded, however long that takes.
_TIMEOUT = httpx.Timeout(None, connect=10)
_STOPPING_SECONDS = 90


@contextmanager
def connected(to_load: bool = False) -> Generator[httpx.Client]:
    settings = configuration.load()
    try:
        with _remote(settings.url, settings.token) if settings.url else _local(settings, to_load) as client:
            yield client
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = "the request could not be formed" if isinstance(error, httpx.LocalProtocolError) else error
        where = f"at {settings.url}" if settings.url else "on this data folder"
        raise Problem(Code.UNAVAILABLE, f"The service {where} did not answer: {cause}") from None


def _remote(url: str, token: str | None) -> httpx.Client:
    try:
        return httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=_TIMEOUT,
            # Plain HTTP needs no certificates loaded.
            verify=system_trust() if url.lower().startswith("https:") else False,
        )
    except UnicodeEncodeError:
        raise
    except ValueError:  # its message would repeat the proxy's password
        message = "A proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must start with http://, https:// or socks5://."
        raise Problem(Code.INVALID_SETTINGS, message) from None


def _local(settings: Settings, to_load: bool) -> httpx.Client:
    # The local token must never go to a proxy.
    transport = _ToDataFolder(settings, to_load)
    return httpx.Client(base_url="http://localhost", transport=transport, timeout=_TIMEOUT, trust_env=False)


class _ToDataFolder(httpx.BaseTransport):
    """Sends to whoever holds the data folder. If that server stops, the command goes on without it."""

    def __init__(self, settings: Settings, to_load: bool) -> None:
        self._settings, self._to_load = settings, to_load
        self._folder = Folder(configuration.data_folder(settings), settings)
        self._http, self._held = httpx.HTTPTransport(verify=False), ExitStack()
        try:
            self._address = self._find()
        except BaseException:
            self.close()
            raise

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return self._send(request, self._address)
        except httpx.ConnectError:  # so nothing was sent
            self._address = self._find()
            return self._send(request, self._address)

    def close(self) -> None:
        self._http.close()
        self._held.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: httpx.Request, address: Address) -> httpx.Response:
        request.url = httpx.URL(address.url).copy_with(raw_path=request.url.raw_path)
        request.headers["authorization"] = f"Bearer {address.token}"
        return self._http.handle_request(request)

    def _find(self) -> Address:
        give_up_at = time.monotonic() + _STOPPING_SECONDS
        while True:
            self._held.close()
            address = self._held.enter_context(self._folder.claim())
            if address is None:
                return self._start_own()
            try:
                self._send(httpx.Request("GET", "http://localhost/healthz"), address).read()
                return address
            except httpx.TransportError:
                if self._settings.database_url:
                    return self._start_own()
                # A server stops listening well before it lets go of its store.
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.1)

    def _start_own(self) -> Address:
        # Imported here, as they take most of a second.
        from ..api.server import in_background
        from ..service import zone
        from ..service.service import Service

        private = msgspec.structs.replace(self._settings, anonymous="none", redis_url=None)
        service = self._held.enter_context(closing(Service(private, self._folder.path)))
        if self._to_load:
            zone.follow_setting(service, is_server=False)
        return Address(self._held.enter_context(in_background(service)), service.local_token)


def checked(response: httpx.Response) -> httpx.Response:
    """Raise the service's error as our own."""
    if response.is_success:
        return response
    try:
        details = msgspec.json.decode(response.read())
        details = details["errors"][0] | details["errors"][0]["extensions"] if "errors" in details else details
        code, message = (
            Code.__members__.get(details["code"], Code.INTERNAL),
            details.get("detail") or details["message"],
        )
    except (msgspec.DecodeError, LookupError, TypeError):
        code, message = (
            Code.UNAVAILABLE,
            f"{response.url.host} answered {response.status_code}, and not as corehours does.",
        )
    raise Problem(code, message)
