"""Loads reported figures, and keeps the total of each slot and view beside them."""

from collections.abc import Sequence

import pyarrow as pa

from ...model.merging import better_figure
from ...model.records import Figure
from ...model.schedulers import Origin
from ...model.time.intervals import Intervals, merged
from ..engines.engine import Session, if_it_fits
from ..engines.staging import record_of, storable, table_of
from . import doubles
from .loads import Load
from .outcome import Outcome
from .writer import Writer

AMOUNTS = (
    *("core_ms", "cpu_us", "memory_mib_ms", "submitted", "started", "ended"),
    *("wait_ms", "timed_run_ms", "timed_limit_ms", "slots", "gpu_ms", "system_us"),
)
_IDENTITY = Figure._fields[:5]
_SLOT = ("origin", "view", "starts_at", "ends_at")
_KEYS = ", ".join(("cluster", *_SLOT))
SLOT_COLUMNS = f"{_KEYS}, {', '.join(AMOUNTS)}"


def load(writer: Writer, loading: Load, batch: Sequence[Figure], outcome: Outcome) -> Intervals:
    """Returns the times for which an answer may have changed."""
    session, cluster = writer.session, writer.cluster
    batch = [storable(figure) for figure in batch]
    values = {
        "cluster": cluster,
        "first": min(figure.starts_at for figure in batch),
        "last": max(figure.starts_at for figure in batch),
    }
    session.stage("incoming_figures", table_of(batch, Figure._fields.index("cpu_us") + 1))
    doubles.of_figures(writer, loading, Origin[batch[0].origin], "incoming_figures")
    writer.rest_on("figures", _among("incoming_figures", "figures", _IDENTITY), values)
    sql = f"SELECT {', '.join(Figure._fields)} FROM figures WHERE {_among('incoming_figures', 'figures', _IDENTITY)}"
    best = {row[:5]: record_of(Figure, row) for row in session.rows(sql, values)}
    changed: dict[tuple[object, ...], Figure] = {}
    for figure in batch:
        identity = figure[:5]
        known = best.get(identity)
        if known is None:
            outcome.new += 1
        elif figure == known or (figure := better_figure(known, figure)) == known:
            outcome.unchanged += 1
            continue
        else:
            outcome.updated += 1
        best[identity] = changed[identity] = figure
    if not changed:
        return []

    figures = list(changed.values())
    session.stage("changed_figures", _identities(figures))
    writer.delete("figures", _among("changed_figures", "figures", _IDENTITY), values)
    writer.insert("figures", figures)
    session.run(f"DELETE FROM slots WHERE {_among('changed_figures', 'slots', _SLOT)}", values)
    session.run(f"INSERT INTO slots ({SLOT_COLUMNS}) {totals(_among('changed_figures', 'figures', _SLOT))}", values)
    return merged({(figure.starts_at, figure.ends_at) for figure in figures})


def totals(condition: str) -> str:
    """SQL for what `slots` should hold of some figures."""
    sums = ", ".join(f"{if_it_fits(f'sum({amount})')} AS {amount}" for amount in AMOUNTS)
    return f"SELECT {_KEYS}, {sums} FROM figures WHERE {condition} GROUP BY {_KEYS} ORDER BY starts_at"


def rebuild(session: Session) -> None:
    session.run("DELETE FROM slots")
    session.run(f"INSERT INTO slots ({SLOT_COLUMNS}) {totals('true')}")


def _identities(figures: Sequence[Figure]) -> pa.Table:
    return table_of(figures, len(_IDENTITY))


def _among(staged: str, table: str, columns: tuple[str, ...]) -> str:
    same = " AND ".join(f"staged.{column} = {table}.{column}" for column in columns)
    return f"""cluster = $cluster AND starts_at BETWEEN $first AND $last
        AND EXISTS (SELECT 1 FROM {staged} AS staged WHERE {same})"""
