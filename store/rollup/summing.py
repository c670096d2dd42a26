"""Sums slices into a roll-up's rows. No bound on a record keeps every sum within 64 bits, so one may need several."""

from ...model.amounts import AMOUNTS as USED
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values
from .slices import AMOUNTS, combined

_LARGEST_SUM = 2**62
_ADDED = [amount for amount in AMOUNTS if combined(amount).startswith("sum")]
# The fields of a run of which those amounts are parts.
_OF_RUNS = (*USED, "wait_ms", "time_limit_ms", "jobs")


def most_of_runs(session: Session, runs: str, values: Values) -> float:
    """No sum of theirs is larger."""
    sql = f"SELECT sum(greatest({', '.join(_OF_RUNS)})::double precision) FROM {runs} AS run"
    return session.rows(sql, values)[0][0] or 0


def most_of_months(session: Session, months: list[TimeRange], values: Values) -> float | None:
    """The same for what the roll-ups hold of the cluster. None if they hold nothing."""
    sql = f"""SELECT sum(greatest({", ".join(_ADDED)})::double precision) FROM monthly
        WHERE cluster = $cluster AND day >= {months[0][0]} AND day < {months[-1][1]}"""
    return session.rows(sql, values)[0][0]


class Summing:
    def __init__(self, session: Session, most: float) -> None:
        self._series = session.series
        # Spreading a sum doubles the time of a small load, and hardly any site needs it.
        self._may_overflow = most > _LARGEST_SUM

    def summed(self, keys: str, rows: str) -> str:
        if not self._may_overflow:
            sums = ", ".join(f"{combined(amount)}::bigint AS {amount}" for amount in AMOUNTS)
            return f"SELECT {keys}, {sums} FROM ({rows}) AS part GROUP BY {keys}"

        sums = ", ".join(f"{combined(amount)} AS {amount}" for amount in AMOUNTS)
        whole = f"SELECT {keys}, {sums} FROM ({rows}) AS part GROUP BY {keys}"
        # A little more than is needed, since a double is not exact.
        more_rows = f"floor(greatest(0, {', '.join(_ADDED)})::double precision * 1.001 / {_LARGEST_SUM})::integer"
        numbered = f"SELECT *, {self._series('0', more_rows)} AS earlier_rows FROM ({whole}) AS whole"
        parts = ", ".join(f"{_part_of(amount) if amount in _ADDED else amount} AS {amount}" for amount in AMOUNTS)
        return f"SELECT {keys}, {parts} FROM ({numbered}) AS spread"


def _part_of(amount: str) -> str:
    rest = f"{amount} - earlier_rows::numeric(38, 0) * {_LARGEST_SUM}"
    return f"CASE WHEN {amount} IS NOT NULL THEN least(greatest({rest}, 0), {_LARGEST_SUM})::bigint END"
