"""Columns to and from PostgreSQL's text, with no Python for each value."""

from collections.abc import Sequence
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.csv

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute
csv: Any = pyarrow.csv


def as_csv(table: pyarrow.Table) -> memoryview:
    """For COPY. Arrow quotes every string and leaves a null bare, which is how it tells an empty text from none."""
    source: Any = table
    columns = [_array_literals(column) if pa.types.is_list(column.type) else column for column in source.columns]
    sink = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, table.column_names), sink, csv.WriteOptions(include_header=False))
    return memoryview(sink.getvalue())


def _array_literals(column: Any) -> Any:
    lists = column.combine_chunks()
    items = pc.replace_substring_regex(lists.values.cast(pa.string()), r'["\\]', r"\\\0")
    joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, items), '","')
    return pc.if_else(
        pc.equal(pc.list_value_length(lists), 0), "{}", pc.binary_join_element_wise('{"', joined, '"}', "")
    )


def numbers_of(rows: Sequence[str], schema: pyarrow.Schema) -> pyarrow.Table:
    """From rows like (5,,t), of integers and booleans."""
    table = csv.read_csv(
        pa.py_buffer("".join(rows).encode().replace(b")", b"\n").replace(b"(", b"")),
        csv.ReadOptions(column_names=schema.names),
        csv.ParseOptions(ignore_empty_lines=False),
        csv.ConvertOptions(column_types=schema, true_values=["t"], false_values=["f"]),
    )
    return table.combine_chunks()
