"""Every command is an HTTP client: of a remote service, of the server on its data folder, or of one of its own."""

from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager

import httpx
import msgspec

from ..adapters.tls import system_trust
from ..model.errors import Code, Problem
from ..model.settings.declared import Settings
from . import configuration
from .folder import Address, Folder


@contextmanager
def connected() -> Generator[httpx.Client]:
    settings = configuration.load()
    with ExitStack() as stack:
        url, token = Address(settings.url, settings.token or "") if settings.url else _local(settings, stack)
        try:
            yield stack.enter_context(_client(url, token, is_remote=settings.url is not None))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = "the request could not be formed" if isinstance(error, httpx.LocalProtocolError) else error
            raise Problem(Code.UNAVAILABLE, f"The service at {url} did not answer: {cause}") from None


def _client(url: str, token: str, is_remote: bool) -> httpx.Client:
    try:
        return httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {token.strip()}"} if token else {},
            # An import is answered when it is loaded, however long that takes.
            timeout=httpx.Timeout(None, connect=10),
            # The local token must never go to a proxy, and plain HTTP needs no certificates loaded.
            trust_env=is_remote,
            verify=system_trust() if is_remote and url.lower().startswith("https:") else False,
        )
    except UnicodeEncodeError:
        raise
    except ValueError:  # its message would repeat the proxy's password
        message = "A proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must start with http://, https:// or socks5://."
        raise Problem(Code.INVALID_SETTINGS, message) from None


def _local(settings: Settings, stack: ExitStack) -> Address:
    folder = Folder(configuration.data_folder(settings), settings)
    if address := stack.enter_context(folder.claim()):
        return address
    # Imported here, as they take most of a second.
    from ..api.server import in_background
    from ..service.service import Service

    private = msgspec.structs.replace(settings, anonymous="none", redis_url=None)
    service = stack.enter_context(closing(Service(private, folder.path)))
    return Address(stack.enter_context(in_background(service)), service.local_token)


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
