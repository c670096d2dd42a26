"""Keeps the live settings in step with their files. A broken file leaves the last good one in force."""

import asyncio
import io
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..adapters import people
from ..model import limits
from ..model.errors import Code, Problem
from ..model.settings.declared import Settings
from ..model.settings.live import LIVE_SETTINGS, LiveSettings
from ..model.settings.people import People

_log = logging.getLogger(__name__)
# A look at the files costs a good part of a cached answer, so requests that come together share one.
_TRUSTED_SECONDS = 0.002
_Stamp = tuple[object, ...]


class SettingsFile(NamedTuple):
    path: Path
    load: Callable[[], Settings]


def _stamp(path: Path | str | None) -> _Stamp:
    if path is None:
        return ()
    try:
        status = os.stat(path)  # noqa: PTH116 - this runs for each request
    except OSError:
        return (path,)
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class SettingsWatcher:
    def __init__(self, settings: Settings, file: SettingsFile | None, folder: Path) -> None:
        self._folder = folder
        self._file, self._path, self._lock = file, file and str(file.path), threading.Lock()
        self._live, self._people_digest = LiveSettings(settings, people=None), b""
        self._stamps: tuple[_Stamp | None, _Stamp | None] = None, None
        self._trusted_until = 0.0
        self._renew()

    def _changed(self) -> bool:
        return self._stamps != (_stamp(self._path), _stamp(self._live.settings.people))

    def live_settings(self) -> LiveSettings:
        if self._changed():
            self._renew()
        return self._live

    async def current(self) -> LiveSettings:
        """For the event loop, which a large table must not hold up."""
        now = time.monotonic()
        if now < self._trusted_until:
            return self._live
        if self._changed():
            return await asyncio.to_thread(self.live_settings)
        self._trusted_until = now + _TRUSTED_SECONDS
        return self._live

    def _renew(self) -> None:
        with self._lock:
            old = self._live
            settings, settings_fault, table, people_fault = (
                old.settings,
                old.settings_fault,
                old.people,
                old.people_fault,
            )
            # Each stamp is taken before its file is read, so that a change meanwhile is seen next time.
            if (own := _stamp(self._path)) != self._stamps[0] and self._file:
                try:
                    new = self._file.load()
                    settings = msgspec.structs.replace(settings, **{name: getattr(new, name) for name in LIVE_SETTINGS})
                    settings_fault = None
                except Problem as problem:
                    settings_fault = problem.message
            if (theirs := _stamp(settings.people)) != self._stamps[1]:
                try:
                    (table, self._people_digest), people_fault = self._read_people(settings.people), None
                except Problem as problem:
                    people_fault = f"The people file {settings.people} cannot be used. {problem.message}"
                    if table is None:
                        table, self._people_digest = self._last_good_people(settings.people)
            for fault in {settings_fault, people_fault} - {None, old.settings_fault, old.people_fault}:
                if self._stamps[0] is not None:
                    _log.warning("%s What was read before stays in force.", fault)
            live = [getattr(settings, name) for name in (*LIVE_SETTINGS, "timezone")]
            digest = sha256(msgspec.json.encode([live, settings_fault, people_fault]) + self._people_digest).digest()
            self._live, self._stamps = (
                LiveSettings(settings, table, settings_fault, people_fault, digest),
                (own, theirs),
            )

    def _read_people(self, path: str | None) -> tuple[People, bytes]:
        if path is None:
            return People(), b""
        content = _content(Path(path))
        table, copy = _table(content), self._copy_of(path)
        with suppress(OSError):  # a full disk costs only the copy
            if not copy.exists() or copy.read_bytes() != content:
                draft = copy.with_suffix(f".{os.getpid()}.draft")
                try:
                    draft.write_bytes(content)
                    draft.replace(copy)
                finally:
                    draft.unlink(missing_ok=True)
        return table

    def _last_good_people(self, path: str | None) -> tuple[People | None, bytes]:
        try:
            return _table(_content(self._copy_of(path or "")))
        except Problem:
            return None, b""

    def _copy_of(self, path: str) -> Path:
        return self._folder / f"people-{sha256(bytes(Path(path).absolute())).hexdigest()[:12]}.csv"


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(4 * limits.TABLE_CHARACTERS.value + 4)
    except OSError as error:
        raise Problem(Code.INVALID_SETTINGS, f"{error.strerror}.") from None


def _table(content: bytes) -> tuple[People, bytes]:
    """With its digest."""
    return people.read(io.StringIO(content.decode("utf-8-sig", "replace"))), sha256(content).digest()
