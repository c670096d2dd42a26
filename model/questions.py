"""What can be asked, and what comes with an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from .dimensions import Dimension

Names = Mapping[Dimension, tuple[str, ...]]


@dataclass(frozen=True)
class Filter:
    only: Names = field(default_factory=dict[Dimension, tuple[str, ...]])
    excluded: Names = field(default_factory=dict[Dimension, tuple[str, ...]])


@dataclass(frozen=True)
class Page:
    first: int | None = None
    after: str | None = None
    # Every row from `after` on, lazily, as CSV needs.
    unlimited: bool = False


class WarningCode(Enum):
    """The name is a warning's public code. The value says whether it makes an answer incomplete, and what it means."""

    NO_DATA = True, "Nothing of the kind that was asked for is stored."
    NOT_COVERED = True, "Nothing is known about a cluster for part of the span."
    LOG_MAY_BE_MISSING = True, "A log has no ends where it should, so runs of this span may be missing."
    STILL_RUNNING = True, "Some runs had not ended when they were last seen, so the figures will change."
    RECORDS_SET_ASIDE = True, "Records of this span could not be read, and are not counted."
    FORGOTTEN = True, "Runs of this span were removed with `forget`."
    POSSIBLY_LOST = True, "Records of this span may have been lost or withheld before they could be loaded."
    NEVER_ENDED = True, "A run of this span has no end, though it should have one by now."
    ABOVE_CAPACITY = True, "The records show more in use than the cluster has."
    SUSPECTED_COPIES = True, "Some runs of this span seem to be stored twice."
    PAYER_CHANGED = True, "An import changed who pays for a run of this span."
    UNMATCHED_NAME = True, "A statement's filter, or the people file, names something that no record has."
    NO_PAYER = True, "A statement has use for which it can name no payer."
    FILTER_NOT_APPLIED = True, "A source cannot apply the filter."
    PARTIAL_MEASURE = True, "Only some records carry a measure, and it is summed over those."
    ORIGINS_DISAGREE = True, "Another origin shows more than the one that answered, by over `tolerated_spread`."
    FORWARDED_TWICE = True, "Forwarded jobs may be counted in two clusters."
    UNKNOWN_CAPACITY = True, "A cluster's capacity is not known, so it is left out of capacity and utilization."
    NO_JOB_RECORDS = True, "A cluster has only figures that its scheduler added up, and so no jobs to list."
    SLOT_CUT = (
        True,
        "An edge of the span or of a bucket cuts a Moab slot or an RTM day, which counts whole on one side.",
    )
    UNPRICED = True, "Some use has no rate, and is not charged."
    RATE_NOT_APPLIED = True, "A rate, factor, tier or split is misspelt, or a source cannot tell whether it holds."
    UNIT_UNCERTAIN = True, "Units go by both account and login, and a source can be split by only one of them."
    SPAN_NOT_OVER = True, "A statement's span has not ended yet."
    SOURCE_BEHIND = True, "A polled source was never read, or not since before the end of a statement's span."
    STALE_SETTINGS = True, "A changed people or settings file is broken, and the answer is made from the last good one."
    BROKEN_SETTINGS = False, "A people or settings file is broken. The answer uses no people, rates or budgets."
    ZONE_DIFFERS = False, "The service's `timezone` setting is not the store's reporting zone, which holds."
    NOT_GROUPED = False, "A GraphQL query selects a dimension that it does not group by, and so gets null for it."
    COUNTERS_RESTARTED = False, "The scheduler's counters started again, so the containers around then are an estimate."
    ACCEPTED = False, "A statement's span has findings that an admin has accepted."
    PERIOD_CLOSED = False, "A statement's span has been invoiced. Changes go on later invoices, as adjustments."
    SYNTHETIC = False, "The service is the demo, and its data is made up."
    UNKNOWN_VALUE = False, "A filter, a rate or the people file names a value that was never seen."

    @property
    def incomplete(self) -> bool:
        return self.value[0]

    @property
    def meaning(self) -> str:
        return self.value[1]
