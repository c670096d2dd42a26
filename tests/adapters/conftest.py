from collections import Counter
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.text import Text
from corehours.model.arrow import RUN_SCHEMA
from corehours.model.records import Run


def pieces_of(reader, content, size):
    held, line = b"", 1
    for start in range(0, len(content), size):
        held += content[start : start + size]
        if whole := reader.whole(held):
            yield held[:whole], line
            held, line = held[whole:], line + held.count(b"\n", 0, whole)
    yield held, line


@pytest.fixture(scope="session")
def read_alike():
    """Asserts that a format's bulk reader finds just what its plain one does, and gives the runs of its tables."""

    def check(kind, content, size=1 << 23, zone="UTC", **hints):
        content = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        hints = Hints(ZoneInfo(zone), 1_800_000_000_000, **hints)
        reader = kind.bulk(content[: 1 << 16], hints)
        if reader is None:
            return None
        runs, others = [], []
        # Backwards, since no piece may depend on an earlier one.
        for piece, line in reversed([*pieces_of(reader, content, size)]):
            table, records = reader(piece, line)
            table.validate(full=True)
            assert table.schema == RUN_SCHEMA
            rows = (row.values() for row in table.to_pylist())
            runs[:0] = [Run(*(tuple(value) if type(value) is list else value for value in row)) for row in rows]
            others += records
        found, plain = Counter(runs + others), Counter(kind.read(Text(iter([content])).stream, hints))
        assert [*(found - plain)] == [*(plain - found)] == []
        assert not any("\0" in text for run in runs for text in (*run, *(run.hosts or ())) if type(text) is str)
        return runs

    return check
