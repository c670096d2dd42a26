"""Exact percentiles of waits, from how often each wait occurs. The databases' own keep every value in memory."""

from collections.abc import Sequence

from ...store.engines.engine import Row, Session, Values

_PERCENTS = (50, 95)


def percentiles(session: Session, source: str, cell: Sequence[str], values: Values) -> dict[Row, list[float]]:
    """By owner and cell. An owner's total has nulls for its cell. Each slice of the source has one wait."""
    group = ", ".join(("owner_name", *cell))
    counted = f"""SELECT {group}, longest_wait_ms AS wait_ms, sum(waits)::bigint AS waits FROM {source}
        WHERE longest_wait_ms IS NOT NULL
        GROUP BY GROUPING SETS (({group}, longest_wait_ms), (owner_name, longest_wait_ms))"""
    ranked = f"""SELECT *, sum(waits) OVER (own ROWS UNBOUNDED PRECEDING)::bigint AS through,
            sum(waits) OVER (own ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)::bigint - 1 AS last_place
        FROM ({counted}) AS counted WINDOW own AS (PARTITION BY {group} ORDER BY wait_ms)"""
    neighbours = (
        f"min(wait_ms) FILTER (WHERE through > (last_place * {percent} + {rounding}) / 100)"
        for percent in _PERCENTS
        for rounding in (0, 99)
    )
    sql = f"SELECT {group}, max(last_place), {', '.join(neighbours)} FROM ({ranked}) AS ranked GROUP BY {group}"
    width = 1 + len(cell)
    return {row[:width]: _interpolated(row[width], row[width + 1 :]) for row in session.rows(sql, values)}


def _interpolated(last_place: int, neighbours: Row) -> list[float]:
    return [
        below + (above - below) * (last_place * percent % 100) / 100
        for percent, below, above in zip(_PERCENTS, neighbours[::2], neighbours[1::2], strict=True)
    ]
