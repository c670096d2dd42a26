"""Reads an accounting log: entries, then their fields, then what earlier entries say of them, then runs."""

from collections.abc import Iterator
from typing import NamedTuple, TextIO

import polars as pl
from polars import col

from ...model.records import Change, Record, Runs, SetAside, Skipped
from ..format import Hints
from ..input.frames import WIDE, map_ahead
from ..input.lines import Block, blocks
from ..neighbours import with_neighbours
from .changes import changes_in
from .entries import HEAD, entries_in
from .fields import end_fields, start_fields
from .runs import ended_runs, provisional_runs
from .state import LogState, Notes, OpenStart, key_in

_IS_SOUND = col("damage").is_null()
_IS_END = _IS_SOUND & col("type").is_in(["E", "R"]) & ~col("id").str.contains("[]", literal=True)
_STARTED_AT = pl.when(col("type") == "S").then("message").str.extract(r" start=([0-9]{1,10})(?: |$)").cast(pl.Int64)


class _ReadBlock(NamedTuple):
    # With the columns of AccountingEntry.
    entries: pl.DataFrame
    # The fields of each E and R that gives a run.
    ends: pl.DataFrame
    changes: list[Change | SetAside]


def recognises(head: str) -> bool:
    return any(HEAD.match(line) for line in head.split("\n"))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    state = LogState(hints)
    # Only this step needs the blocks one at a time.
    noted = ((block.ends, block.changes, state.take(block.entries)) for block in map_ahead(_read_block, blocks(text)))
    for records in map_ahead(lambda block: _records(*block), noted):
        yield from records
    yield from _provisional(state.open_starts())
    yield from state.reruns.findings()
    yield state.carry()


def _read_block(block: Block) -> _ReadBlock:
    entries = entries_in(block)
    ends, changes = end_fields(entries.filter(_IS_END)), changes_in(entries)
    gives_run = col("fault").is_null() & ~col("is_empty_rerun")
    found = ends.select("line", "fault", "is_ambiguous", ended_at=pl.when(gives_run).then("end"))
    entries = entries.join(found, "line", how="left", maintain_order="left").with_columns(
        # Making a string in Python of every message would take long.
        message=pl.when(col("ended_at").is_null()).then("message").otherwise(pl.lit("")),
        stated_at=pl.coalesce("ended_at", _STARTED_AT),
    )
    return _ReadBlock(entries, ends.filter(gives_run), changes)


def _records(ends: pl.DataFrame, changes: list[Change | SetAside], notes: Notes) -> list[Record]:
    ended = ended_runs(ends.with_columns(is_deleted=col("line").is_in(notes.deleted_lines)))
    records = [*ended, *_provisional(notes.given_up), *notes.set_aside, *changes]

    # An S that is given up takes its place from the line that pushed it out, whatever the size of a block.
    places = {start.line: start.held_until_line for start in notes.given_up}
    set_aside = [record for record in records if isinstance(record, SetAside)]
    set_aside.sort(key=lambda record: places.get(record.line or 0) or record.line or 0)
    sound = [record for record in records if not isinstance(record, SetAside)]
    set_aside = with_neighbours(set_aside, lambda: ends.select("line", at=col("end").cast(WIDE) * 1000))
    return [*sound, *set_aside, *(Skipped(kind, count) for kind, count in notes.skipped.items())]


def _provisional(starts: list[OpenStart]) -> list[Runs | SetAside]:
    if not starts:
        return []
    fields = start_fields(pl.DataFrame(starts, orient="row", schema_overrides={"seen_at": pl.Int64}))
    faulty = fields.filter(col("fault").is_not_null()).select("line", "fault", "id", "message")
    unreadable = [SetAside(line, fault, key_in(job, message)) for line, fault, job, message in faulty.rows()]
    records = provisional_runs(fields.filter(col("fault").is_null()), unreadable)
    # An S holds no usage to warn about.
    return [each._replace(holds_usage=False, around=None) if isinstance(each, SetAside) else each for each in records]
