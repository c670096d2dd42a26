"""lsb.acct, and lsb.stream, which holds the same JOB_FINISH records among many others."""

from collections.abc import Iterator
from itertools import starmap
from typing import TextIO

import polars as pl
from polars import col

from ...model.records import Record
from ...model.settings.declared import ClusterSettings
from ..format import Hints
from ..input.frames import map_ahead, skipped
from ..input.lines import blocks
from .entries import RECORD_START, records_in
from .fields import fields_of
from .job_finish import runs_of
from .job_resize import phase_in

# lsb.events has the same syntax, shares most of lsb.stream's types, and never holds these.
_TELLING_TYPES = {"JOB_FINISH", "JOB_FINISH2", "JOB_STATUS2"}
_OTHER_ACCT_TYPES = {"JOB_RESIZE", "EVENT_ADRSV_FINISH"}


def recognises(head: str) -> bool:
    types = {start["type"] for line in head.split("\n") if (start := RECORD_START.match(line))}
    return bool(types & _TELLING_TYPES) or (bool(types) and types <= _OTHER_ACCT_TYPES)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    for records in map_ahead(lambda block: read_records(records_in(block), hints.settings), blocks(text, RECORD_START)):
        yield from records


def read_records(records: pl.DataFrame, settings: ClusterSettings) -> list[Record]:
    is_sound = col("damage").is_null()
    is_no_run = is_sound & (col("type") != "JOB_FINISH")
    # A damaged record may still hold the start of a JOB_FINISH, which names the job that is lost.
    named_job = pl.when(~is_sound).then("text").str.extract(r'(?s)("JOB_FINISH" .*)')
    finished = records.filter(~is_no_run).with_columns(text=pl.when(is_sound).then("text").otherwise(named_job))
    others = records.filter(is_no_run)
    phases = starmap(phase_in, others.filter(col("type") == "JOB_RESIZE").select("line", "text").rows())
    return [*runs_of(fields_of(finished), settings), *phases, *skipped(others["type"])]
