"""Who holds the data folder. DuckDB admits one process, so a server leaves word of where to reach it."""

import json
import os
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..model.errors import Code, Problem
from ..model.settings.declared import Settings


class Address(NamedTuple):
    url: str
    token: str


class Folder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self._shared = settings.database_url is not None
        # Services on different databases may share a folder, and a command must not reach the wrong one.
        suffix = f"-{sha256(settings.database_url.encode()).hexdigest()[:12]}" if settings.database_url else ""
        self._note = path / f"server{suffix}.json"
        self._lock = FileLock(path / f"server{suffix}.lock", mode=0o600)

    @contextmanager
    def claim(self) -> Generator[Address | None]:
        """Give the address of the server that holds the store; or hold the store for the block, and give None."""
        waiting_since = time.monotonic()
        try:
            while not self._acquire():
                if (address := self._address()) or self._shared:
                    break
                if waiting_since and time.monotonic() - waiting_since > 2:
                    print(f"Waiting for another corehours command to finish with {self.path} ...", file=sys.stderr)
                    waiting_since = 0
                time.sleep(0.05)
            else:
                address = None
                self._note.unlink(missing_ok=True)  # a killed server's
        except OSError as error:
            raise Problem(Code.UNAVAILABLE, f"The data folder {self.path} cannot be used: {error.strerror}.") from None
        try:
            yield address
        finally:
            self._lock.release()

    @contextmanager
    def announce(self, address: Address) -> Generator[None]:
        if not self._lock.is_locked:  # another replica on this database has done so
            yield
            return
        draft = self._note.with_suffix(".draft")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(address._asdict(), file)
        draft.replace(self._note)
        try:
            yield
        finally:
            self._note.unlink(missing_ok=True)

    def _acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def _address(self) -> Address | None:
        try:
            return Address(**json.loads(self._note.read_bytes()))
        except FileNotFoundError:
            return None
