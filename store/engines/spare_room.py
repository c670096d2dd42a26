"""Room that is kept back on the store's disk, so that a full one can still be cleared."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...model.errors import Code, Problem

_SPARE_BYTES = 4 << 20


def _is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < 2 * _SPARE_BYTES


def settle(folder: Path) -> None:
    """Give the spare room up if the disk is full, and else take it."""
    spare = folder / "spare-room"
    with suppress(OSError):  # whatever is written next says why it cannot be
        if shutil.disk_usage(folder).free < _SPARE_BYTES:
            spare.unlink()
        elif not (spare.exists() or _is_full(folder)):
            spare.write_bytes(os.urandom(_SPARE_BYTES))  # zeros would take no room where files are compressed


def check_room_to_load(folder: Path) -> None:
    """Loads must not use up what was given up."""
    if _is_full(folder):
        raise Problem(Code.UNAVAILABLE, f"The disk that holds {folder} is full. Make room there, and load again.")
