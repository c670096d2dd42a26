"""Moves records between Python and the tables."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from ...model.arrow import arrow_types, frozen
from ...model.records import Change, Figure, Run
from ...model.samples import QueueState, Size
from .engine import Row

_Record = TypeVar("_Record", Run, Change, Figure, QueueState, Size)
# Runs come from the readers fit to be stored.
_Plain = TypeVar("_Plain", Change, Figure, QueueState, Size)

_TYPES = {kind: arrow_types(kind) for kind in (Run, Change, Figure, QueueState, Size)}
_TEXTS = {kind: [index for index, arrow in enumerate(types) if arrow == pa.string()] for kind, types in _TYPES.items()}


def types_of(kind: type[_Record]) -> list[pa.DataType]:
    return _TYPES[kind]


def table_of(records: Sequence[_Record], width: int | None = None) -> pa.Table:
    """Records as columns: all, or the first few."""
    kind = type(records[0])
    return columns_of(
        kind._fields[:width], _TYPES[kind][:width], [record[:width] for record in records] if width else records
    )


def columns_of(names: Sequence[str], types: Sequence[pa.DataType], rows: Iterable[Row]) -> pa.Table:
    arrow: Any = pa  # its stubs are only partly typed without NumPy and pandas
    return arrow.table(
        [arrow.array(*column) for column in zip(zip(*rows, strict=True), types, strict=True)], list(names)
    )


def record_of(kind: type[_Record], row: Row) -> _Record:
    return kind._make(map(frozen, row))


def storable(record: _Plain) -> _Plain:
    """PostgreSQL refuses NUL in text, so both engines get the replacement character."""
    fields: tuple[Any, ...] = record
    texts: list[Any] = [fields[index] for index in _TEXTS[type(record)] if fields[index]]
    if "\0" not in "".join(texts):
        return record
    return record._make(value.replace("\0", "\ufffd") if type(value) is str else value for value in fields)
