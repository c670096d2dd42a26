"""What an exit status means. The products give the same negative numbers different meanings."""

from ...model.enums import Result
from .message import Product

_SHARED = {0: Result.COMPLETED, -4: Result.NODE_FAILURE, -5: Result.NODE_FAILURE, -6: Result.NODE_FAILURE}
_RESULTS = {
    Product.UNKNOWN: _SHARED,
    Product.TORQUE: _SHARED | {-10: Result.OUT_OF_MEMORY, -11: Result.TIMEOUT, -12: Result.TIMEOUT},
    Product.PRO: _SHARED
    | {
        -14: Result.NODE_FAILURE,
        -20: Result.NODE_FAILURE,
        -26: Result.OUT_OF_MEMORY,
        -27: Result.OUT_OF_MEMORY,
        -28: Result.TIMEOUT,
        -29: Result.TIMEOUT,
    },
}
# 256 plus KILL or TERM: all that older releases say of a job that they stopped at its limit.
_KILLED = (265, 271)


def outcome(status: int | None, product: Product, *, started: bool, out_of_time: bool) -> Result:
    """Of an E record that no D came before."""
    if not started and not status:  # removed from the queue, which Torque logs as a success
        return Result.CANCELLED
    if status is None:
        return Result.UNKNOWN
    if out_of_time and status in _KILLED:
        return Result.TIMEOUT
    return _RESULTS[product].get(status, Result.FAILED)
