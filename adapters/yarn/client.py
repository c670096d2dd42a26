"""Asks the active ResourceManager, within a time limit and a cap on each reply.

No message quotes a reply, a header or an HTTP library's error, since any of them can hold a secret.
"""

import asyncio
import logging
import os
import re
import socket
import ssl
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from http.cookiejar import CookieJar
from typing import IO, NamedTuple

import httpx
from msgspec import Struct, ValidationError, convert

from ...model import limits
from ...model.errors import Code, Problem, quoted
from ..input.text import Text
from ..source import Poll
from . import documents
from .live_addresses import Address, addresses
from .live_credentials import REMEDIES, authentication, trust

_REPLY_SECONDS = 120
# A hung standby must cost little.
_INFO_SECONDS = 10
_TICK_SECONDS = 0.05
_CHUNK_BYTES = 1 << 16
_HEADERS = {"accept": "application/json", "accept-encoding": "gzip"}

_CUT = "is cut off or damaged. The next poll asks again; if it goes on, check any proxy in between."
_PROSE = {
    "This is standby RM": "comes from a standby ResourceManager. List every ResourceManager in urls.",
    "Can not find any active RM|There is no active RM": "says that no ResourceManager is active. "
    "Check with `yarn rmadmin -getAllServiceState`.",
}
# By haState. Without high availability, a ResourceManager answers while it is still recovering its applications.
# With it, one says STANDBY for that time.
_NOT_ACTIVE = {
    "INITIALIZING": "is still starting. Nothing needs changing: a later poll asks again.",
    "STANDBY": "is STANDBY. If it is starting or taking over, a later poll asks again; "
    "if not, list every ResourceManager in urls.",
    **dict.fromkeys(("STOPPING", "STOPPED"), "is shutting down. A later poll asks again."),
}

# At DEBUG it logs each reply's headers, cookies included.
logging.getLogger("httpcore").setLevel(logging.INFO)


class Absent(Problem):
    """HTTP 404."""


class Forgotten(Absent):
    """YARN's own 404, which a gateway's is not."""


class Standing(Struct, frozen=True, rename="camel"):
    # Renewed each time that a ResourceManager becomes active.
    id: int
    ha_state: str
    rm_state_store_name: str = ""


class _Info(Struct, rename="camel"):
    cluster_info: Standing


class Memory:
    """What one source keeps from poll to poll. Cookies are secrets, so it is never stored."""

    def __init__(self) -> None:
        self.active: Address | None = None
        self.cookies: dict[tuple[str, bytes], CookieJar] = defaultdict(CookieJar)


class Client:
    """For one poll. Requests are coroutines only because a blocking one cannot be stopped half way."""

    def __init__(self, poll: Poll, memory: Memory, stack: ExitStack) -> None:
        self._poll, self._memory, self._stack = poll, memory, stack
        self._auth, self._trust = authentication(poll.settings), trust(poll.settings)
        self._runner = stack.enter_context(asyncio.Runner())
        self._hosts: dict[tuple[str, bytes], httpx.AsyncClient] = {}

    def document(self, url: str, query: dict[str, str] | None = None, seconds: int = _REPLY_SECONDS) -> object:
        with self.reply(url, query, seconds) as text:
            try:
                return documents.document(text.stream.read())
            except Problem:
                raise failure(url, f"is not valid JSON, so it {_CUT}") from None

    @contextmanager
    def reply(self, url: str, query: dict[str, str] | None = None, seconds: int = _REPLY_SECONDS) -> Generator[Text]:
        """A reply of status 200 that starts as JSON does. All of it has arrived, and waits in a file."""
        seconds = min(seconds, self._poll.settings.timeout_seconds)
        with ExitStack() as stack:
            try:
                file = stack.enter_context(tempfile.TemporaryFile())
                response = self._runner.run(self._watched(url, query or {}, file, seconds))
                file.seek(0)
            except (httpx.HTTPError, ssl.SSLError, zlib.error) as error:
                raise _unreachable(url, error) from None
            except OSError as error:
                fault = f"cannot be kept in {tempfile.gettempdir()}: {error.strerror}. Make room there, or set TMPDIR."
                raise failure(url, fault) from None
            head = file.read(_CHUNK_BYTES).decode("utf-8-sig", "replace")
            self._check(url, response, head.lstrip())
            file.seek(0)
            yield Text(iter(lambda: file.read(_CHUNK_BYTES), b""))

    def info(self, address: Address) -> tuple[object, Standing]:
        url = f"{address.rest}/info"
        info = self.document(url, seconds=_INFO_SECONDS)
        try:
            return info, convert(info, _Info, strict=False).cluster_info
        except ValidationError:
            raise failure(url, "has no id and haState. Check that urls names a ResourceManager.") from None

    async def _watched(self, url: str, query: dict[str, str], file: IO[bytes], seconds: int) -> httpx.Response:
        deadline = time.monotonic() + seconds
        download = asyncio.create_task(self._download(url, query, file))
        while not self._poll.stopping.is_set() and time.monotonic() < deadline:
            if (await asyncio.wait([download], timeout=_TICK_SECONDS))[0]:
                return download.result()
        while not download.done():
            download.cancel()
            await asyncio.wait([download], timeout=_TICK_SECONDS)
        with suppress(asyncio.CancelledError):
            return download.result()
        if self._poll.stopping.is_set():
            raise failure(url, "was not awaited, because corehours is stopping. The next poll asks again.")
        remedy = ", or raise the cluster's timeout" if seconds == self._poll.settings.timeout_seconds else ""
        raise failure(url, f"did not arrive in {seconds} s. Check the ResourceManager's load and the network{remedy}.")

    async def _download(self, url: str, query: dict[str, str], file: IO[bytes]) -> httpx.Response:
        async with self._host(httpx.URL(url)).stream("GET", url, params=query) as response:
            # httpx would inflate a whole chunk at once, however large it grows.
            gzip = zlib.decompressobj(31) if response.headers.get("content-encoding", "").lower() == "gzip" else None
            async for chunk in response.aiter_raw():
                while chunk:
                    file.write(gzip.decompress(chunk, _CHUNK_BYTES) if gzip else chunk)
                    if gzip and gzip.unused_data:
                        raise failure(url, _CUT)
                    chunk = gzip.unconsumed_tail if gzip else b""
                    if file.tell() > limits.OUTPUT_BYTES.value:
                        raise failure(
                            url,
                            f"is over the limit of {limits.OUTPUT_BYTES.value:,} bytes. "
                            "Fetch it with curl to see why; if it is sound, import the file.",
                        )
            if gzip and not gzip.eof and response.is_success:
                raise failure(url, _CUT)
            return response

    def _host(self, url: httpx.URL) -> httpx.AsyncClient:
        """Each port has its own cookies too, which one jar would not see to."""
        if (key := (url.scheme, url.netloc)) not in self._hosts:
            http = self._hosts[key] = httpx.AsyncClient(
                auth=self._auth,
                verify=self._trust,
                cookies=self._memory.cookies[key],
                headers=_HEADERS,
                timeout=None,
                follow_redirects=False,
                trust_env=False,
            )
            self._stack.callback(lambda: self._runner.run(http.aclose()))
        return self._hosts[key]

    def _check(self, url: str, response: httpx.Response, head: str) -> None:
        status = response.status_code
        if status == 200 and head.startswith("{"):
            return
        if status == 401:
            negotiates = "negotiate" in response.headers.get("www-authenticate", "").lower()
            auth = self._poll.settings.auth
            remedy = 'It asks for Kerberos: set auth = "kerberos".' if negotiates and auth == "simple" else None
            fault = f"is HTTP 401: we are not signed in. {remedy or REMEDIES[auth]}"
        elif status == 403:
            fault = "is HTTP 403: the user is refused. Add it to yarn.admin.acl, and to the gateway's rules if any."
        elif prose := next((fault for words, fault in _PROSE.items() if re.match(words, head)), None):
            fault = prose
        elif 300 <= status < 400:
            fault = f"is a redirect (HTTP {status}), and none is followed. Put the final address in the settings."
        elif status == 404:
            message = failure(url, "is HTTP 404. Check the address in urls or jmx_urls.").message
            is_yarns = re.match(r'\{\s*"RemoteException"', head) and "NotFoundException" in head
            raise (Forgotten if is_yarns else Absent)(Code.SOURCE_FAILED, message)
        elif status != 200:
            fault = f"is HTTP {status}. The log of the ResourceManager, or of its gateway, says why."
        else:
            kind = "HTML or XML" if head.startswith("<") else "plain text" if head else "empty"
            fault = f"is {kind}, not JSON. A sign-in page or a proxy may be answering: check the address and auth."
        raise failure(url, fault)


class Active(NamedTuple):
    client: Client
    address: Address
    info: object
    standing: Standing

    def document(self, path: str) -> object:
        return self.client.document(f"{self.address.rest}/{path}")

    def confirm(self) -> None:
        """Replies count only if the same ResourceManager was active before and after them."""
        if self.client.info(self.address)[1] != self.standing:
            raise Problem(
                Code.SOURCE_FAILED,
                f"{self.address.rest} restarted or failed over during the poll, so its replies were dropped. "
                "The next poll asks again.",
            )


@contextmanager
def active(poll: Poll, memory: Memory) -> Generator[Active]:
    with ExitStack() as stack:
        yield _chosen(addresses(poll.settings), Client(poll, memory, stack), memory)


def _chosen(candidates: list[Address], client: Client, memory: Memory) -> Active:
    faults: list[str] = []
    for address in sorted(candidates, key=lambda address: address != memory.active):
        try:
            info, standing = client.info(address)
        except Problem as problem:
            faults.append(problem.message)
            continue
        if standing.ha_state == "ACTIVE":
            memory.active = address
            return Active(client, address, info, standing)
        unknown = f"is {quoted(standing.ha_state, 20)}: list every ResourceManager in urls."
        faults.append(f"{address.rest} {_NOT_ACTIVE.get(standing.ha_state, unknown)}")
    raise Problem(Code.SOURCE_FAILED, " ".join(["No active ResourceManager was found.", *faults]))


def failure(url: str, fault: str) -> Problem:
    return Problem(Code.SOURCE_FAILED, f"The reply of {url} {fault}")


def _unreachable(url: str, error: BaseException) -> Problem:
    causes = [error]
    while len(causes) < 10 and (cause := causes[-1].__cause__ or causes[-1].__context__):
        causes.append(cause.exceptions[0] if isinstance(cause, ExceptionGroup) else cause)  # pyright: ignore
    if not isinstance(error, httpx.ConnectError | ssl.SSLError):
        return failure(url, _CUT)
    fault = "no connection could be made. Check the address, and that the ResourceManager is up."
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            fault = (
                f"its TLS certificate is not trusted ({cause.verify_message}). "
                "Set ca_file to the authority that signed it, and use the host name that it holds."
            )
            break
        if isinstance(cause, ssl.SSLError):
            fault = f"TLS failed ({cause.reason}). Check that this port speaks HTTPS."
        elif isinstance(cause, OSError) and cause.errno:
            words = cause.strerror if isinstance(cause, socket.gaierror) else os.strerror(cause.errno)
            fault = f"{words}. Check the address, and that the ResourceManager is up."
    return Problem(Code.SOURCE_FAILED, f"{url} cannot be reached: {fault}")
