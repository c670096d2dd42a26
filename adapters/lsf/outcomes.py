"""How a job ended."""

import polars as pl

from ...model.enums import Result
from ..input.frames import first_that_holds

EXIT = 0x20
DONE = 0x40

# By exitInfo. LSF's names start with TERM_.
_TERMINATIONS = {
    1: ("PREEMPT", Result.PREEMPTED),
    2: ("WINDOW", Result.FAILED),
    3: ("LOAD", Result.FAILED),
    4: ("OTHER", Result.REQUEUED),
    5: ("RUNLIMIT", Result.TIMEOUT),
    6: ("DEADLINE", Result.TIMEOUT),
    7: ("PROCESSLIMIT", Result.FAILED),
    8: ("FORCE_OWNER", Result.CANCELLED),
    9: ("FORCE_ADMIN", Result.CANCELLED),
    10: ("REQUEUE_OWNER", Result.REQUEUED),
    11: ("REQUEUE_ADMIN", Result.REQUEUED),
    12: ("CPULIMIT", Result.TIMEOUT),
    13: ("CHKPNT", Result.FAILED),
    14: ("OWNER", Result.CANCELLED),
    15: ("ADMIN", Result.CANCELLED),
    16: ("MEMLIMIT", Result.OUT_OF_MEMORY),
    17: ("EXTERNAL_SIGNAL", Result.FAILED),
    18: ("RMS", Result.FAILED),
    19: ("ZOMBIE", Result.NODE_FAILURE),
    20: ("SWAP", Result.OUT_OF_MEMORY),
    21: ("THREADLIMIT", Result.FAILED),
    22: ("SLURM", Result.NODE_FAILURE),
    23: ("BUCKET_KILL", Result.CANCELLED),
    24: ("CTRL_PID", Result.FAILED),
    25: ("CWD_NOTEXIST", Result.FAILED),
    26: ("REMOVE_HUNG_JOB", Result.NODE_FAILURE),
    27: ("ORPHAN_SYSTEM", Result.CANCELLED),
    28: ("PRE_EXEC_FAIL", Result.FAILED),
    29: ("DATA", Result.FAILED),
    30: ("MC_RECALL", Result.REQUEUED),
    31: ("RC_RECLAIM", Result.REQUEUED),
    32: ("CSM_ALLOC", Result.FAILED),
    33: ("KUBE", Result.FAILED),
    34: ("RC", Result.NODE_FAILURE),
}


def result(status: pl.Expr, exit_info: pl.Expr) -> pl.Expr:
    """The exit code plays no part: a job killed while pending has 0."""
    results = {number: result.value for number, (_, result) in _TERMINATIONS.items()}
    return first_that_holds(
        (Result.COMPLETED.value, _ending(status) == DONE),
        (exit_info.replace_strict(results, default=Result.FAILED.value), _ending(status) == EXIT),
    ).fill_null(Result.UNKNOWN.value)


def native_state(status: pl.Expr, exit_info: pl.Expr) -> pl.Expr:
    names = {number: name for number, (name, _) in _TERMINATIONS.items()}
    return first_that_holds(
        ("DONE", _ending(status) == DONE),
        (pl.format("jStatus {}", status), _ending(status) != EXIT),
        ("EXIT TERM_" + exit_info.replace_strict(names, default=exit_info.cast(pl.String)), exit_info > 0),
    ).fill_null("EXIT")


def exit_code(wait_status: pl.Expr) -> pl.Expr:
    """As a shell gives it: 128 plus the signal, for a job that one killed."""
    signal = wait_status & 0x7F
    code = pl.when(signal > 0).then(128 + signal).otherwise(wait_status // 256)
    return pl.when(wait_status.is_between(0, 0xFFFF)).then(code)


def _ending(status: pl.Expr) -> pl.Expr:
    return status & (DONE | EXIT)
