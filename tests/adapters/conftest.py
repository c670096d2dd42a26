import re
from collections import Counter
from zoneinfo import ZoneInfo

import pytest
from hypothesis import strategies as st

from corehours.adapters.format import Hints
from corehours.adapters.input.text import Text
from corehours.model.arrow import RUN_SCHEMA
from corehours.model.errors import Problem
from corehours.model.records import Run


def pieces_of(reader, content, size):
    held, line = b"", 1
    for start in range(0, len(content), size):
        held += content[start : start + size]
        if whole := reader.whole(held):
            yield held[:whole], line
            held, line = held[whole:], line + held.count(b"\n", 0, whole)
    yield held, line


def read_in_bulk(kind, reader, content, size):
    runs, others = [], []
    # Backwards, since no piece may depend on an earlier one before its second step.
    answers = [reader(*piece) for piece in reversed([*pieces_of(reader, content, size)])]
    for answer in reversed(answers):
        table, records = answer() if kind.ordered else answer
        table.validate(full=True)
        assert table.schema == RUN_SCHEMA
        rows = (row.values() for row in table.to_pylist())
        runs += [Run(*(tuple(value) if type(value) is list else value for value in row)) for row in rows]
        others += records
    return runs, others + (reader.close() if kind.ordered else [])


@pytest.fixture(scope="session")
def read_alike():
    """Asserts that a format's bulk reader finds just what its plain one does, and gives the runs of its tables."""

    def check(kind, content, size=1 << 23, zone="UTC", **hints):
        content = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        hints = Hints(ZoneInfo(zone), 1_800_000_000_000, **hints)
        reader = (kind.bulk or kind.ordered)(content[: 1 << 16], hints)
        if reader is None:
            return None
        plain = kind.read(Text(iter([content])).stream, hints)
        try:
            runs, others = read_in_bulk(kind, reader, content, size)
        except Problem as problem:
            with pytest.raises(Problem, match=re.escape(problem.message)):
                list(plain)
            return None
        found, plain = Counter(runs + others), Counter(plain)
        assert ([*(found - plain)], [*(plain - found)]) == ([], [])
        assert not any("\0" in text for run in runs for text in (*run, *(run.hosts or ())) if type(text) is str)
        return runs

    return check


@pytest.fixture(scope="session")
def damaged():
    """Draws a log of these lines, in which a few have lost or gained characters."""

    def log(data, lines, characters):
        lines = list(lines)
        for place in data.draw(st.lists(st.integers(0, len(lines) - 1), max_size=3)) if lines else ():
            line = lines[place]
            at, lost = data.draw(st.integers(0, len(line))), data.draw(st.sampled_from([0, 1, 3, 1000]))
            lines[place] = line[:at] + data.draw(st.sampled_from(["", *characters, *"\r\n\0"])) + line[at + lost :]
        return "".join(lines)

    return log
