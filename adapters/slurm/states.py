"""What Slurm's job states mean."""

from ...model.enums import Result

RESULTS = {
    "PENDING": Result.WAITING,
    "RUNNING": Result.RUNNING,
    "SUSPENDED": Result.RUNNING,
    "COMPLETED": Result.COMPLETED,
    "FAILED": Result.FAILED,
    "CANCELLED": Result.CANCELLED,
    "TIMEOUT": Result.TIMEOUT,
    "DEADLINE": Result.TIMEOUT,
    "OUT_OF_MEMORY": Result.OUT_OF_MEMORY,
    "NODE_FAIL": Result.NODE_FAILURE,
    "BOOT_FAIL": Result.NODE_FAILURE,
    "PREEMPTED": Result.PREEMPTED,
    # The job goes on in another record, so none of these is its end.
    **dict.fromkeys(("REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESIZING"), Result.REQUEUED),
}
# A federation's copy of a job that another cluster started.
REVOKED = "REVOKED"


def state_in(text: str) -> str:
    """`CANCELLED by 123` adds a uid."""
    return "".join(text.split()[:1]).rstrip("+").upper()
