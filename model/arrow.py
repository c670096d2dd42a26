"""The Arrow types of records' fields, which the readers and the store share."""

from collections.abc import Sequence
from typing import Any, get_type_hints

import pyarrow as pa

from .records import Run, Runs

_ARROW: dict[object, pa.DataType] = {
    int: pa.int64(),
    int | None: pa.int64(),
    bool: pa.bool_(),
    bool | None: pa.bool_(),
    tuple[str, ...] | None: pa.list_(pa.string()),
    tuple[int, ...] | None: pa.list_(pa.int64()),
}


def arrow_types(kind: type) -> list[pa.DataType]:
    return [_ARROW.get(hint, pa.string()) for hint in get_type_hints(kind).values()]


_RUN_TYPES = dict(zip(Run._fields, arrow_types(Run), strict=True))
RUN_SCHEMA = pa.schema(list(_RUN_TYPES.items()))


def run_column(field: str, values: Sequence[object]) -> Any:
    arrow: Any = pa  # its stubs are only partly typed without NumPy and pandas
    return arrow.array(values, _RUN_TYPES[field])


def runs_of(rows: Sequence[Run]) -> Runs:
    return Runs(pa.Table.from_pylist([run._asdict() for run in rows], RUN_SCHEMA))


def with_reader(table: Any, reader: str) -> Runs:
    arrow: Any = pa
    return Runs(table.set_column(Run._fields.index("reader"), "reader", arrow.repeat(reader, len(table))))


def rows_of(runs: Runs) -> list[Run]:
    rows = zip(*(column.to_pylist() for column in runs.table.columns), strict=True)
    return [Run._make(map(frozen, row)) for row in rows]


def frozen(value: Any) -> Any:
    """Records hold tuples where Arrow and the databases give lists."""
    return tuple[Any, ...](value) if type(value) is list else value  # pyright: ignore[reportUnknownArgumentType]
