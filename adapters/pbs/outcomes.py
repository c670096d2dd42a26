"""How a run ended. The products give the same negative exit statuses different meanings."""

import polars as pl
from polars import col

from ...model.enums import Result
from ..input.frames import first_that_holds
from .products import IS_PRO, IS_TORQUE

_SHARED = {0: Result.COMPLETED, -4: Result.NODE_FAILURE, -5: Result.NODE_FAILURE, -6: Result.NODE_FAILURE}
_TORQUE = _SHARED | {-10: Result.OUT_OF_MEMORY, -11: Result.TIMEOUT, -12: Result.TIMEOUT}
_PRO = _SHARED | {
    -14: Result.NODE_FAILURE,
    -20: Result.NODE_FAILURE,
    -26: Result.OUT_OF_MEMORY,
    -27: Result.OUT_OF_MEMORY,
    -28: Result.TIMEOUT,
    -29: Result.TIMEOUT,
}
# 256 plus KILL or TERM: all that older releases say of a job that they stopped at its limit.
_KILLED = [265, 271]


def result(status: pl.Expr, *, has_started: pl.Expr, is_out_of_time: pl.Expr) -> pl.Expr:
    return first_that_holds(
        (Result.REQUEUED.value, col("type") == "R"),
        (Result.CANCELLED.value, col("is_deleted")),
        # Removed from the queue, which Torque logs as a success.
        (Result.CANCELLED.value, ~has_started & (status.fill_null(0) == 0)),
        (Result.UNKNOWN.value, status.is_null()),
        (Result.TIMEOUT.value, is_out_of_time & status.is_in(_KILLED)),
        (_meaning(status, _TORQUE), IS_TORQUE),
        (_meaning(status, _PRO), IS_PRO),
    ).fill_null(_meaning(status, _SHARED))


def _meaning(status: pl.Expr, results: dict[int, Result]) -> pl.Expr:
    names = {code: result.value for code, result in results.items()}
    return status.replace_strict(names, default=Result.FAILED.value)
