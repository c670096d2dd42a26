"""lsb.acct, and lsb.stream, which holds the same JOB_FINISH records among many others."""

from collections.abc import Iterator
from itertools import starmap
from typing import TextIO

import polars as pl
from polars import col

from ...model.findings import FindingCode
from ...model.records import Change, Record, SetAside
from ...model.settings.declared import ClusterSettings
from ..format import Hints
from ..input.frames import map_ahead, skipped
from ..input.lines import Block, blocks
from ..neighbours import is_prose, span_of
from .entries import RECORD_START, records_in
from .fields import fields_of
from .job_finish import damaged_tails, runs_of
from .job_resize import phase_in

# lsb.events has the same syntax, shares most of lsb.stream's types, and never holds these.
_TELLING_TYPES = {"JOB_FINISH", "JOB_FINISH2", "JOB_STATUS2"}
_OTHER_ACCT_TYPES = {"JOB_RESIZE", "EVENT_ADRSV_FINISH"}


def recognises(head: str) -> bool:
    types = {start["type"] for line in head.split("\n") if (start := RECORD_START.match(line))}
    return bool(types & _TELLING_TYPES) or (bool(types) and types <= _OTHER_ACCT_TYPES)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    for records in map_ahead(lambda block: _read_block(block, hints.settings), blocks(text, RECORD_START)):
        yield from records


def _read_block(block: Block, settings: ClusterSettings) -> list[Record]:
    entries = records_in(block)
    records = read_records(entries, settings)
    records += _lost_line_ends(entries, {record.line for record in records if isinstance(record, SetAside)})
    if not any(isinstance(record, SetAside) for record in records):
        return records
    prose = _prose_lines(entries)
    cut_line = entries["line"][-1] if block.unended.strip() else None

    def marked(record: SetAside) -> SetAside:
        if record.line in prose:
            return record._replace(holds_usage=False, around=None)
        return record._replace(is_cut=record.line == cut_line)

    return [marked(record) if isinstance(record, SetAside) else record for record in records]


def _lost_line_ends(entries: pl.DataFrame, told: set[int | None]) -> list[SetAside]:
    """Where one record runs into the next, the log was cut, though both can be read."""
    places = (~entries["text"].head(-1).str.ends_with("\n")).arg_true()
    cause = "a record runs into the next with no line end, so the log was cut there, and records may be lost"
    return [
        SetAside(line, cause, code=FindingCode.POSSIBLY_LOST, around=_times_of(entries["text"][place : place + 2]))
        for place in places
        if (line := entries["line"][place]) not in told
    ]


def _times_of(texts: pl.Series) -> tuple[int, int] | None:
    return span_of(*(texts.str.extract(r'^ *"\w+" +"[^"]*" +([0-9]{9,10}) ').cast(pl.Int64).drop_nulls() * 1000))


def _prose_lines(entries: pl.DataFrame) -> set[int]:
    """Those above or below the log. Between two records, any text may stand where a third was."""
    is_record = col("type").is_not_null()
    outside = entries.filter((is_record.cum_sum() == 0) | (is_record.cum_sum(reverse=True) == 0))
    return {line for line, text in outside.select("line", "text").rows() if is_prose(text)}


def read_records(records: pl.DataFrame, settings: ClusterSettings) -> list[Record]:
    is_sound = col("damage").is_null()
    is_no_run = is_sound & (col("type") != "JOB_FINISH")
    # A damaged record may still hold the start of a JOB_FINISH, which names the job that is lost.
    named_job = pl.when(~is_sound).then("text").str.extract(r'(?s)("JOB_FINISH" .*)')
    finished = records.filter(~is_no_run).with_columns(text=pl.when(is_sound).then("text").otherwise(named_job))
    others = records.filter(is_no_run)
    resizes = list(starmap(phase_in, others.filter(col("type") == "JOB_RESIZE").select("line", "text").rows()))
    phases = [each for each in resizes if isinstance(each, Change)]
    unreadable = [each for each in resizes if isinstance(each, SetAside)]
    fields = fields_of(finished)
    return [*runs_of(fields, settings, unreadable), *damaged_tails(fields), *phases, *skipped(others["type"])]
