"""What a scheduler's folder gives to the rest: a way to recognise each kind of its output, and to read it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TextIO
from zoneinfo import ZoneInfo

from ..model.records import Record
from ..model.schedulers import Scheduler
from ..model.settings.declared import ClusterSettings


@dataclass(frozen=True)
class Hints:
    """What a file may not say about itself."""

    # The zone of its local times.
    zone: ZoneInfo
    # When it was captured. Only for samples that carry no time: never the time of a run.
    at: int
    columns: tuple[str, ...] = ()
    # For a log that is read piece by piece: the Carry of the piece before.
    carried: str | None = None
    # Whether `at` is really when it was captured, and not just the time of the import.
    at_known: bool = True
    # The cluster that it is loaded into, that cluster's settings, and the full names of its leaf queues as last seen.
    cluster: str = ""
    settings: ClusterSettings = field(default_factory=ClusterSettings)
    queues: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    # As typed after --format.
    name: str
    scheduler: Scheduler
    about: str
    # Given the text's first 64 KiB or so, which may end anywhere.
    recognises: Callable[[str], bool]
    # Pure and streaming. The text is decoded and cannot seek; its line ends are as in the file.
    # A bad record is a SetAside. Only input that is useless as a whole raises a Problem, with Code.BAD_INPUT.
    read: Callable[[TextIO, Hints], Iterator[Record]]
    # For a log that grows: how many of these bytes, which start at a record, are whole records.
    whole: Callable[[bytes], int] | None = None
    # Whether the same bytes always give the same records, so that a file can be known by its digest.
    holds_only_runs: bool = False
    # Whether it lists ended runs, though it cannot be known by its digest.
    lists_runs: bool = False
    # Whether it holds usage that its scheduler added up.
    holds_figures: bool = False
    # The name of a log that its scheduler does not make until it has a record for it.
    made_late: str | None = None
    # Whether a file that nothing recognises is of this kind, once its columns are named.
    implied_by_columns: bool = False

    @property
    def has_usage(self) -> bool:
        """Whether a record of it that is lost can change an amount."""
        return self.holds_only_runs or self.lists_runs or self.holds_figures


def whole_lines(piece: bytes) -> int:
    return piece.rfind(b"\n") + 1
