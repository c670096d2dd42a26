"""Follows the log files that a cluster's `logs` setting names."""

# Path.glob takes no absolute pattern, and Path.exists and Path.rglob mishandle a closed folder.
# ruff: noqa: PTH110, PTH111, PTH112, PTH116, PTH118, PTH123, PTH207

import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch

from ...model.errors import Code, Problem, quoted
from .. import registry
from ..source import Checkpoint, Item, Poll, Source
from .log_file import LogFile, Stopped, stamp_of
from .positions import Ledger, Stamp

# A checkpoint holds every file, so among many files it waits for more changes, or a poll would be quadratic.
_FILES_PER_CHANGE = 25
_UNSAVED_BYTES = 32 << 20
_FAILURES_TOLD = 3
_PATH_CHARACTERS = 300


def poll(poll: Poll) -> Iterator[Item]:
    ledger = Ledger(poll.state, registry.formats())
    failures: list[str] = []
    patterns = [pattern for pattern in poll.settings.logs if len(ledger) or not _is_awaited(pattern)]
    files = {stamp: path for pattern in patterns for stamp, path in _files(pattern, failures)}
    ledger.forget(None if failures else set(files), poll.hints.at)
    unsaved_bytes = 0
    with suppress(Stopped):
        for stamp, path in sorted(files.items()):
            if not ledger.is_due(stamp, poll.hints.at):
                continue
            yield from _news(path, poll, ledger, failures)
            unsaved_bytes += stamp.size
            if ledger.unsaved and (ledger.unsaved * _FILES_PER_CHANGE >= len(ledger) or unsaved_bytes > _UNSAVED_BYTES):
                unsaved_bytes = 0
                yield Checkpoint(ledger.state())
    if ledger.unsaved:
        yield Checkpoint(ledger.state())
    if failures:
        untold = len(failures) - _FAILURES_TOLD
        more = [f"{untold:,} more cannot be read."] if untold > 0 else []
        raise Problem(Code.SOURCE_FAILED, " ".join(failures[:_FAILURES_TOLD] + more))


def _news(path: str, poll: Poll, ledger: Ledger, failures: list[str]) -> Iterator[Item]:
    name = os.fsencode(path).decode("utf-8", "replace")
    try:
        with open(path, "rb", buffering=0) as file:
            yield from LogFile(name, file.fileno(), poll, ledger).news()
    except FileNotFoundError:
        pass  # Rotated since it was listed. The next poll finds it.
    except OSError as error:
        failures.append(_unreadable(path, error))
    except Stopped:
        raise
    except Problem as problem:
        failures.append(f"{quoted(path, _PATH_CHARACTERS)} cannot be read: {problem.message}")


def _is_awaited(pattern: str) -> bool:
    """Whether it names a log that is still to be made, in a folder that is there."""
    folder, name = os.path.split(path := os.path.expanduser(pattern))
    is_late = any(fnmatch(each.made_late, name) for each in registry.formats().values() if each.made_late)
    return is_late and name.strip("*") != "" and os.access(folder, os.R_OK | os.X_OK) and not glob.glob(path)


def _files(pattern: str, failures: list[str]) -> list[tuple[Stamp, str]]:
    files: list[tuple[Stamp, str]] = []
    earlier_failures = len(failures)
    for path in _paths(os.path.expanduser(pattern), failures):
        try:
            # Opening a pipe would wait for ever.
            if stat.S_ISREG((status := os.stat(path)).st_mode):
                files.append((stamp_of(status), path))
        except FileNotFoundError:
            pass
        except OSError as error:
            failures.append(_unreadable(path, error))
    if not files and len(failures) == earlier_failures:
        failures.append(
            f"No file matches {quoted(pattern, _PATH_CHARACTERS)}. "
            "Check the cluster's logs setting, and that the folder is mounted and open to this user."
        )
    return files


def _paths(pattern: str, failures: list[str]) -> Iterator[str]:
    for match in [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True):
        if not os.path.isdir(match):
            yield match
            continue
        for folder, folders, names in os.walk(match, onerror=lambda e: failures.append(_unreadable(e.filename, e))):
            # Such as .snapshot, and the files that rsync is still writing.
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def _unreadable(path: str, error: OSError) -> str:
    return f"{quoted(path, _PATH_CHARACTERS)} cannot be read: {error.strerror}. Check that this user can read it."


SOURCE = Source("logs", poll)
