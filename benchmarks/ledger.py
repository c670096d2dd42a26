"""What the fault campaign has sent and had acknowledged, and so which answers can be right."""

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

# How long another replica may take to see a write.
REPLICA_SECONDS = 0.5


@dataclass
class Write:
    # The files that the store holds after it.
    files: frozenset[str]
    begun_at: float
    acknowledged_at: float = math.inf
    # The replica that acknowledged it.
    by: int | None = None


class Ledger:
    """There is one writer, so the store holds the files of one of its writes, in their order."""

    def __init__(self, core_hours_in_a_file: int) -> None:
        self._core_hours = core_hours_in_a_file
        self._writes = [Write(frozenset(), -math.inf, -math.inf)]
        self._counting, self.checked = threading.Lock(), 0

    @property
    def files(self) -> frozenset[str]:
        return self._writes[-1].files

    def begin(self, files: frozenset[str]) -> Write:
        self._writes.append(Write(files, time.monotonic()))
        return self._writes[-1]

    def check(self, core_hours: Mapping[str, float], replica: int, asked_at: float) -> None:
        """Call it as soon as the answer is there."""
        odd = {name: used for name, used in core_hours.items() if used != self._core_hours}
        assert not odd, f"files are doubled, or stored in part: {odd}"
        for write in reversed(self._writes[:]):
            if write.files == core_hours.keys():
                break
            due_at = write.acknowledged_at + (0 if write.by == replica else REPLICA_SECONDS)
            assert asked_at < due_at, (
                f"the answer lacks {sorted(write.files - core_hours.keys())}, "
                f"and should not have {sorted(core_hours.keys() - write.files)}"
            )
        with self._counting:
            self.checked += 1
