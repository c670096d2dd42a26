"""The CSV of a long answer, written a column at a time. Its values are those that `rendering` gives."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from ...model import polars_threads
from ...model.time import clock
from .rendering import FORMULA_STARTS, cells_of, csv_lines
from .routes import Field, python_name

# Zones change their offsets on a quarter of an hour.
_QUARTER = clock.HOUR // 4
_ROWS_IN_A_CHUNK = 2000


def tables_as_csv(fields: dict[str, Field], tables: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    polars_threads.start()
    yield csv_lines([fields])
    for table in tables:
        frame = pl.DataFrame({name: _cells(table[python_name(field)], field) for name, field in fields.items()})
        for rows in frame.iter_slices(_ROWS_IN_A_CHUNK):
            yield rows.write_csv(include_header=False, line_terminator="\r\n").encode()


def _cells(values: Any, field: Field) -> pl.Series:
    if isinstance(values, list):
        return pl.Series(cells_of(field, values), dtype=pl.String)  # pyright: ignore[reportUnknownArgumentType]
    if zone := getattr(values.type, "tz", None):
        return _moments(pl.Series(values.cast("int64")), ZoneInfo(zone))
    column = pl.Series(values)
    if column.dtype == pl.List:
        column = column.list.join(" ")
    if column.dtype != pl.String:
        return column
    text = pl.first()
    guarded = pl.when(text.str.head(1).is_in(FORMULA_STARTS)).then("'" + text).when(text != "").then(text)
    return column.to_frame().select(guarded).to_series()


def _moments(instants: pl.Series, zone: ZoneInfo) -> pl.Series:
    """By the same zone rules as all else, and not by those that Polars carries."""
    quarters = (instants // _QUARTER).drop_nulls().unique()
    starts = [clock.local(quarter * _QUARTER, zone) for quarter in quarters]
    offsets = [(start.utcoffset() or timedelta()) // timedelta(milliseconds=1) for start in starts]
    marks = [start.isoformat(timespec="seconds")[19:].replace("+00:00", "Z") for start in starts]

    instant = pl.first()
    local = instant + (instant // _QUARTER).replace_strict(quarters, offsets, default=None, return_dtype=pl.Int64)
    text = local.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.3f").str.strip_suffix(".000")
    mark = (instant // _QUARTER).replace_strict(quarters, marks, default=None, return_dtype=pl.String)
    return instants.to_frame().select(text + mark).to_series()
