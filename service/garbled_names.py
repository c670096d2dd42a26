"""Notices names that a log's encoding has garbled. Two that differ only there would be billed as one."""

from collections.abc import Iterator
from typing import Any

import pyarrow.compute

from ..model.dimensions import Dimension, ValueSource, dimensions_from
from ..model.errors import quoted
from ..model.findings import FindingCode
from ..model.records import Figure, LoadFinding, Record, Runs, Unfinished
from ..model.samples import Gauges
from ..model.time.clock import DAY

# The stubs are only partly typed without NumPy and pandas.
pc: Any = pyarrow.compute

_REPLACEMENT = "\ufffd"
_MOST_TOLD = 20
_COLUMNS = {each.lower(): each.traits.column for each in (*dimensions_from(ValueSource.NAME), Dimension.HOST)}
_REMEDY = "Convert it with `iconv -f ENCODING -t UTF-8`, `forget` its time, and import it again."
# What is named, the name, and the time of a record that has it.
_Sighting = tuple[str, str, int]


class GarbledNames:
    """For one load, which tells each name once."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def findings(self, source: str, record: Record) -> Iterator[LoadFinding]:
        if len(self._seen) > _MOST_TOLD:
            return
        for kind, name, at in _garbled(record):
            if (kind, name) in self._seen:
                continue
            self._seen.add((kind, name))
            # So a day's polls give the same finding, which is stored once.
            noon = at // DAY * DAY + DAY // 2
            if len(self._seen) > _MOST_TOLD:
                yield LoadFinding(FindingCode.GARBLED_NAME, f"{source}: further names are garbled too.", noon)
                return
            yield LoadFinding(
                FindingCode.GARBLED_NAME,
                f"{source} is not UTF-8, so the {kind} {quoted(name)} is stored with U+FFFD for what cannot be read. "
                f"Names that differ only there count as one. {_REMEDY}",
                noon,
            )


def _garbled(record: Record) -> Iterator[_Sighting]:
    if isinstance(record, Runs):
        yield from _in_table(record.table)
    elif isinstance(record, Unfinished) and record.runs:
        yield from _in_table(record.runs.table)
    elif isinstance(record, Figure) and _REPLACEMENT in record.key:
        names = ((kind, getattr(record, column, None) or "") for kind, column in _COLUMNS.items())
        yield from ((kind, name, record.starts_at) for kind, name in names if _REPLACEMENT in name)
    elif isinstance(record, Gauges):
        for state in record.queues:
            names = (("queue", state.queue or ""), ("partition", state.partition or ""))
            yield from ((kind, name, record.at) for kind, name in names if _REPLACEMENT in name)


def _in_table(table: Any) -> Iterator[_Sighting]:
    for kind, column in _COLUMNS.items():
        names = pc.list_flatten(table["hosts"]) if column == "host" else table[column]
        garbled = pc.unique(names.filter(pc.match_substring(names, _REPLACEMENT)))
        for name in garbled[: _MOST_TOLD + 1].to_pylist():
            row = pc.index(names, name).as_py()
            if column == "host":
                row = pc.list_parent_indices(table["hosts"])[row].as_py()
            yield kind, name, table["ended_at"][row].as_py() or table["seen_at"][row].as_py()
