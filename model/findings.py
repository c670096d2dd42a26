"""The kinds of finding."""

from enum import Enum


class FindingCode(Enum):
    """The name is a finding's public code, and the value its meaning."""

    RECORD_SET_ASIDE = "A record could not be read. It goes once a whole copy is loaded, if it could be named."
    END_BEFORE_START = "A record ends before it starts, and was set aside."
    COPIES_DISAGREE = "Two records of one run give different usage. The smaller counts; for YARN, the larger."
    NEVER_ENDED = "A run has no end a day past its time limit, or left the list of jobs with none. It counts nothing."
    USED_ABOVE_DEDICATED = "More CPU time was used than cores were allocated."
    DEDICATED_ABOVE_CAPACITY = "More cores were allocated than the cluster has."
    CREDENTIAL_TYPES_DISAGREE = "Moab's credential types differ by more than `tolerated_spread` on a day."
    ORIGINS_DISAGREE = "Origins differ by more than `tolerated_spread` on a day."
    GAP = "An origin lacks a stretch of time."
    POSSIBLY_LOST = (
        "Records may be lost: the scheduler dropped them before they were fetched, or an export was cut short."
    )
    FORGOTTEN = "Runs were removed with `forget`. It goes once runs of that time are loaded again."
    NO_VIEW_RIGHTS = "The polling user may not see the applications' times."
    COUNTER_RESET = "A scheduler's cumulative counters started again."
    USAGE_ESTIMATED = "A restart of YARN lost usage of a running application, and an estimate of that was added."
    GARBLED_NAME = "A log is not UTF-8, and a stored name holds a replacement character."
    UNMAPPED_LOGIN = "A login has use for which the people file has no row, and so is its own person."
