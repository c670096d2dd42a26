"""The Arrow types of records' fields, which bulk readers and the store share."""

from typing import get_type_hints

import pyarrow as pa

from .records import Run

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


RUN_SCHEMA = pa.schema(list(zip(Run._fields, arrow_types(Run), strict=True)))
