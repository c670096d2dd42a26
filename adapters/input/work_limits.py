"""Limits on what a file makes us do. Its size says little about that."""

from collections.abc import Iterable, Iterator

from ...model import limits
from ...model.errors import Code, Problem
from ...model.records import Figure, Record, Runs, SetAside, Skipped
from .text import Text

_CHARACTERS_OF_A_FIGURE = 1_000


def unless_mostly_bad(records: Iterable[Record], sound: int = 0) -> Iterator[Record]:
    """`sound` is for the part of the file that was read before."""
    bad, first = 0, ""
    for record in records:
        if isinstance(record, SetAside):
            bad += record.is_record
            first = first or f"{'' if record.line is None else f'line {record.line}: '}{record.cause}"
            if bad > max(limits.BAD_RECORDS.value, sound):
                raise Problem(
                    Code.BAD_INPUT,
                    f"Over {limits.BAD_RECORDS.value:,} records are bad, and they are most of the file so far, so it "
                    f"was given up. Correct it, or cut the bad part out. The first is {first}.",
                )
        elif isinstance(record, Runs):
            sound += len(record.table)
        else:
            sound += record.records if isinstance(record, Skipped) else 1
        yield record


def in_proportion(records: Iterable[Record], text: Text) -> Iterator[Record]:
    """A Moab series can say in a few bytes that a slot repeats for years. No other format repeats a record."""
    figures = 0
    for record in records:
        if isinstance(record, Figure):
            figures += 1 + record.characters // _CHARACTERS_OF_A_FIGURE
            if figures > limits.FREE_RECORDS + limits.RECORDS_PER_BYTE.value * text.bytes_given:
                raise Problem(
                    Code.TOO_LARGE,
                    f"The file gives over {limits.RECORDS_PER_BYTE.value} records for each of its bytes, so it was "
                    "given up. Decompress it first, or query a shorter time. What was loaded of it does not double.",
                )
        yield record
