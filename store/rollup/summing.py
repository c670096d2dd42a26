"""Sums slices into a roll-up's rows. No bound on a record keeps every sum within 64 bits, so one may need several."""

from ...model.amounts import AMOUNTS as USED
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values
from .slices import AMOUNTS, combined

_LARGEST_SUM = 2**62
_ADDED = [amount for amount in AMOUNTS if combined(amount).startswith("sum")]
# The fields of a run of which those amounts are parts.
_OF_RUNS = (*USED, "wait_ms", "time_limit_ms", "jobs")


class Summing:
    """For some runs, and what the roll-ups hold of the cluster's months."""

    def __init__(self, session: Session, runs: str, months: list[TimeRange], values: Values) -> None:
        since, until = months[0][0], months[-1][1]
        self._series = session.series
        # Spreading a sum doubles the time of a small load, and hardly any site needs it.
        [(most,)] = session.rows(
            f"""SELECT sum(largest::double precision) FROM (
                SELECT greatest({", ".join(_OF_RUNS)}) AS largest FROM {runs} AS run
                WHERE least(submitted_at, started_at, ended_at) < {until}
                UNION ALL SELECT greatest({", ".join(_ADDED)}) FROM monthly
                WHERE cluster = $cluster AND day >= {since} AND day < {until}
            ) AS amounts""",
            values,
        )
        self._may_overflow = (most or 0) > _LARGEST_SUM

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
