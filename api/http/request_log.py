"""One line for each request. A thread writes them, so that a log which nobody reads cannot stop the service."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

_MOST_WAITING = 100_000
_STANDARD_ERROR = 2


class Served(NamedTuple):
    """It holds no query and no unknown path, since people put secrets in those."""

    at: float
    address: str
    caller: str
    method: str
    path: str
    status: int
    seconds: float
    cache: str


# It writes in batches. logging's QueueListener wakes for each line, which makes a cached answer 30 % dearer.
class RequestLog:
    def __init__(self) -> None:
        self._waiting = deque[Served](maxlen=_MOST_WAITING)
        self.add = self._waiting.append
        self._closed = threading.Event()
        self._writer = threading.Thread(target=self._write, name="request log", daemon=True)
        self._writer.start()

    def close(self) -> None:
        self._closed.set()
        self._writer.join(1)

    def _write(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(0.1)
            second, stamp, lines = 0, "", list[str]()
            for _ in range(len(self._waiting)):
                at, address, caller, method, path, status, seconds, cache = self._waiting.popleft()
                if int(at) != second:
                    second, stamp = int(at), time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
                lines.append(
                    f"{stamp} INFO {address} {caller} {method} {path} {status} {seconds * 1e3:.1f}ms {cache}\n"
                )
            text = memoryview("".join(lines).encode(errors="replace"))
            with suppress(OSError):
                while text:
                    text = text[os.write(_STANDARD_ERROR, text) :]
