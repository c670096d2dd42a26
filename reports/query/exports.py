"""Cuts a long sorted list into parts. One sort of it all would hold its memory for as long as its reader takes."""

from itertools import pairwise

from ...store.engines.engine import Session, Values, mib_for_a_part

_ROWS_IN_A_MIB = 65


def slices(session: Session, order: str, rows: str, ascending: bool, values: Values) -> list[str]:
    """Conditions, in order, with nulls last. `rows` is what follows FROM, with its own conditions."""
    if session.memory_mib is None:
        return ["true"]
    numbered = f"SELECT {order} AS place, row_number() OVER (ORDER BY {order} NULLS LAST) AS number FROM {rows}"
    size = _ROWS_IN_A_MIB * mib_for_a_part(session)
    sql = f"SELECT DISTINCT place FROM ({numbered}) AS numbered WHERE number % {size} = 0 ORDER BY place NULLS LAST"
    edges = [edge for (edge,) in session.rows(sql, values)]
    if not edges:
        return ["true"]
    bound = [None, *(values.bind(edge) for edge in edges if edge is not None), None]
    parts = [
        " AND ".join(
            [f"({order}) >= {low}" if low else f"({order}) IS NOT NULL", f"({order}) < {high}" if high else "true"]
        )
        for low, high in pairwise(bound)
    ]
    return [*(parts if ascending else reversed(parts)), f"({order}) IS NULL"]
