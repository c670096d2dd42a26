"""Room that is kept back on the store's disk, so that a full one can still be cleared."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...model.errors import Code, Problem

# Removing a span writes the last blocks of the roll-ups anew, and those are small in a small store.
_LEAST_SPARE_BYTES, _MOST_SPARE_BYTES = 4 << 20, 16 << 20
_TIGHT_BYTES = 128 << 20


def _free_bytes(store: Path) -> int:
    return shutil.disk_usage(store.parent).free


def _spare_bytes(store: Path) -> int:
    whole_mib = store.stat().st_size // 8 >> 20 if store.exists() else 0
    return min(max(whole_mib << 20, _LEAST_SPARE_BYTES), _MOST_SPARE_BYTES)


def settle(store: Path) -> None:
    """Give the spare room up if the disk is full, and else take it."""
    spare, wanted = store.with_name("spare-room"), _spare_bytes(store)
    with suppress(OSError):  # whatever is written next says why it cannot be
        if _free_bytes(store) < wanted:
            spare.unlink()
        elif _free_bytes(store) >= 2 * wanted:
            with spare.open("ab") as file:
                file.write(os.urandom(max(wanted - file.tell(), 0)))  # zeros take no room where files are compressed


def is_tight(store: Path) -> bool:
    return _free_bytes(store) < _TIGHT_BYTES


def room_to_spill(store: Path) -> int:
    """For sorts that do not fit in memory. A quarter to a half of what is free, so that it seldom changes."""
    return 1 << (_free_bytes(store) // 4).bit_length()


def check_room_to_load(store: Path, unused_in_store: int) -> None:
    """Loads must not use up what was given up, nor the last of the room inside the store's file."""
    if max(_free_bytes(store), unused_in_store) < 2 * _spare_bytes(store):
        raise Problem(Code.UNAVAILABLE, f"The disk that holds {store.parent} is full. Make room there, and load again.")
