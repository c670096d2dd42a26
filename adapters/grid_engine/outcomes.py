"""How a run ended, from the `failed` codes of sge_status(5)."""

import polars as pl
from polars import col

from ...model.enums import Result
from ..input.frames import first_that_holds

# The host could not start it, and it goes back to the queue.
_BEFORE_THE_JOB = list(range(1, 12))
# The job itself is at fault, as with a directory that does not exist.
_CANNOT_START = [26, 27, 28, 29, 31, 32, 33, 34, 35, 36, 38]
_LOST_WITH_ITS_HOST = [19, 21]
_MIGRATED_OR_RESCHEDULED = [24, 25]
_SIGNALLED = [17, 100]
_OVER_A_LIMIT = 37
_SIGKILL = 137

_FAILED = col("failed")
MAY_HAVE_RUN = ~_FAILED.is_in([0, *_BEFORE_THE_JOB, *_CANNOT_START])

_WAS_KILLED = (_FAILED != 0) | (col("exit_status") == _SIGKILL)
_IS_OUT_OF_TIME = col("ended_at") - col("started_at") >= col("time_limit_ms")
_IS_OUT_OF_MEMORY = col("is_virtual") & (col("maxvmem") >= col("memory_bytes").cast(pl.Float64))
_BY_A_PERSON = col("deleted_by").str.contains("@") & ~col("deleted_by").str.contains("^(?:execd|qmaster)@")
# Where records do not say who deleted a job, qdel leaves only this trace.
_SEEMS_DELETED = col("deleted_by").is_null() & _FAILED.is_in(_SIGNALLED) & (col("exit_status") == _SIGKILL)

RESULT = first_that_holds(
    (Result.REQUEUED.value, _FAILED.is_in(_MIGRATED_OR_RESCHEDULED)),
    (Result.CANCELLED.value, _BY_A_PERSON),
    (Result.REQUEUED.value, _FAILED.is_in(_BEFORE_THE_JOB)),
    (Result.NODE_FAILURE.value, _FAILED.is_in(_LOST_WITH_ITS_HOST)),
    (Result.TIMEOUT.value, _WAS_KILLED & _IS_OUT_OF_TIME),
    (Result.OUT_OF_MEMORY.value, _WAS_KILLED & _IS_OUT_OF_MEMORY),
    (Result.TIMEOUT.value, _FAILED == _OVER_A_LIMIT),
    (Result.CANCELLED.value, _SEEMS_DELETED),
    (Result.COMPLETED.value, (_FAILED == 0) & (col("exit_status") == 0) & col("started_at").is_not_null()),
).fill_null(Result.FAILED.value)
