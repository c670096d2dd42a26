"""The kinds of finding, and which of them keep an answer from being complete."""

from enum import Enum
from typing import NamedTuple

from .questions import WarningCode


class _Kind(NamedTuple):
    # If it can change an amount: what answers about its time warn with, until it is mended or accepted.
    warning: WarningCode | None
    meaning: str


class FindingCode(Enum):
    """The name is a finding's public code."""

    RECORD_SET_ASIDE = _Kind(
        WarningCode.RECORDS_SET_ASIDE, "A record could not be read. It goes once a whole copy is loaded."
    )
    END_BEFORE_START = _Kind(WarningCode.RECORDS_SET_ASIDE, "A record ends before it starts, and was set aside.")
    POSSIBLY_LOST = _Kind(
        WarningCode.POSSIBLY_LOST,
        "Records may be lost: the scheduler dropped them before they were fetched, or a file was cut short.",
    )
    FORGOTTEN = _Kind(WarningCode.FORGOTTEN, "Runs were removed with `forget`. It goes once all of them are back.")
    GAP = _Kind(WarningCode.NOT_COVERED, "An origin lacks a stretch of time, or a log has no ends where it should.")
    NO_VIEW_RIGHTS = _Kind(
        WarningCode.POSSIBLY_LOST, "YARN hides applications, or their times, from the user who asks."
    )
    NEVER_ENDED = _Kind(
        WarningCode.NEVER_ENDED, "A run has no end a day past its time limit, or left the list of jobs with none."
    )
    END_NOT_LOADED = _Kind(WarningCode.STILL_RUNNING, "A run must have ended by now, and nothing that late is loaded.")
    DEDICATED_ABOVE_CAPACITY = _Kind(WarningCode.ABOVE_CAPACITY, "More cores were allocated than the cluster has.")
    ORIGINS_DISAGREE = _Kind(WarningCode.ORIGINS_DISAGREE, "Origins differ by more than `tolerated_spread` on a day.")
    SUSPECTED_COPIES = _Kind(
        WarningCode.SUSPECTED_COPIES, "Some runs of a load seem to be stored already, in another cluster or zone."
    )
    PAYER_CHANGED = _Kind(WarningCode.PAYER_CHANGED, "An import gave an ended run another account, user or group.")
    AMOUNT_UNKNOWN = _Kind(
        WarningCode.PARTIAL_MEASURE, "Records do not say how much their runs held of what is billed."
    )
    GPUS_NOT_RECORDED = _Kind(
        WarningCode.PARTIAL_MEASURE, "GPUs have a rate, and no record of the cluster has any. They may not be recorded."
    )

    PAYER_UPDATED = _Kind(None, "A poll gave an ended run another account, user or group.")
    COPIES_DISAGREE = _Kind(
        None, "Two records of one run give different usage. The smaller counts; for YARN, the larger."
    )
    USAGE_ESTIMATED = _Kind(
        None, "A restart of YARN lost usage of a running application, and an estimate of that was added."
    )
    USED_ABOVE_DEDICATED = _Kind(None, "More CPU time was used than cores were allocated.")
    CREDENTIAL_TYPES_DISAGREE = _Kind(None, "Moab's credential types differ by more than `tolerated_spread` on a day.")
    COUNTER_RESET = _Kind(None, "A scheduler's cumulative counters started again.")
    GARBLED_NAME = _Kind(None, "A log is not UTF-8, and a stored name holds a replacement character.")
    LOG_EDITED = _Kind(None, "A followed log changed before the place that had been read, and was read again.")
    UNMAPPED_LOGIN = _Kind(None, "A login has use for which the people file has no row, and so is its own person.")

    @property
    def warning(self) -> WarningCode | None:
        return self.value.warning

    @property
    def blocks(self) -> bool:
        return self.warning is not None

    @property
    def meaning(self) -> str:
        return self.value.meaning
