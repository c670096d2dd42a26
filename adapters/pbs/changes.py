"""PBS Pro's entries about what happened to a run before its end."""

from datetime import UTC
from typing import Any

import polars as pl
from polars import col

from ...model.arrow import frozen
from ...model.plausibility import LARGEST_AMOUNT, LARGEST_COUNT, LATEST
from ...model.records import Change, ChangeKind, SetAside
from ...model.schedulers import Origin
from .fields import phase_fields
from .placement import with_placement
from .request import with_request
from .stamps import instant
from .values import duration_ms, moment

_MARKS = {
    "z": ChangeKind.SUSPENSION,
    "r": ChangeKind.SUSPENSION,
    "C": ChangeKind.CHECKPOINT,
    "T": ChangeKind.RESTART,
}
_PHASES = {"u": ChangeKind.PHASE, "e": ChangeKind.LAST_PHASE}
_HELD = ("cores", "nodes", "gpus", "hosts", "slots_through")
_PHASE = {
    "started_at": moment(col("start")),
    "wall_ms": duration_ms(col("resources_used.walltime")),
    "memory_kib": (col("memory_bytes") + 1023) // 1024,
}
_IS_IMPOSSIBLE = pl.any_horizontal(
    col("cores", "gpus") > LARGEST_COUNT, col("wall_ms", "memory_kib") > LARGEST_AMOUNT, col("started_at") >= LATEST
)


def changes_in(entries: pl.DataFrame) -> list[Change | SetAside]:
    """An array's parent has no runs."""
    is_change = col("type").is_in([*_MARKS, *_PHASES]) & ~col("id").str.contains("[]", literal=True)
    entries = entries.filter(is_change, col("damage").is_null())
    marks = entries.filter(col("type").is_in(list(_MARKS))).select("line", "stamp", "type", "id")
    phases = _phases(entries.filter(col("type").is_in(list(_PHASES))))
    return [_change(**entry) for entry in (*marks.to_dicts(), *phases)]


def _phases(entries: pl.DataFrame) -> list[dict[str, Any]]:
    if entries.is_empty():
        return []
    fields = with_request(with_placement(phase_fields(entries))).with_columns(**_PHASE)
    fault = pl.coalesce(
        "fault",
        pl.when(_IS_IMPOSSIBLE).then(pl.lit("the phase has an impossibly large value")),
        pl.when(col("wall_ms").is_null()).then(pl.lit("the phase has no resources_used.walltime")),
    )
    return fields.select("line", "stamp", "type", "id", *_HELD, *_PHASE, fault=fault).to_dicts()


def _change(line: int, stamp: str, fault: str | None = None, **entry: Any) -> Change | SetAside:
    changed_at = instant(stamp, UTC, None)
    if fault or changed_at is None:
        return SetAside(line, fault or "the record's time is no date", at=changed_at)
    kind, job_id = (_MARKS | _PHASES)[entry.pop("type")], entry.pop("id").partition(".")[0]
    return Change(Origin.PBS_LOG, job_id, kind, changed_at, **{name: frozen(value) for name, value in entry.items()})
