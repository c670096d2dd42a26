"""How a job ended."""

from ...model.enums import Result

EXIT = 0x20
DONE = 0x40

# By exitInfo. LSF's names start with TERM_.
TERMINATIONS = {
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


def outcome(status: int, exit_info: int) -> tuple[Result, str]:
    """The result and LSF's words for it. The exit code plays no part: a job killed while pending has 0."""
    ending = status & (DONE | EXIT)
    if ending == DONE:
        return Result.COMPLETED, "DONE"
    if ending != EXIT:
        return Result.UNKNOWN, f"jStatus {status}"
    if exit_info <= 0:
        return Result.FAILED, "EXIT"
    name, result = TERMINATIONS.get(exit_info, (exit_info, Result.FAILED))
    return result, f"EXIT TERM_{name}"


def exit_code(wait_status: int) -> int | None:
    """As a shell gives it: 128 plus the signal, for a job that one killed."""
    if not 0 <= wait_status <= 0xFFFF:
        return None
    signal = wait_status & 0x7F
    return 128 + signal if signal else wait_status >> 8
