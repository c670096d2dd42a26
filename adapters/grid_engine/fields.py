"""Cuts the lines of an accounting file into fields, under the names of accounting(5)."""

import re

import polars as pl
from polars import col

from ...model import limits
from ..input.frames import first_that_holds, line_frame, with_values
from ..input.lines import Block
from . import json_lines
from .look_alikes import REPORTING

# In their order. Release 6.1 stops after maxvmem, and only Univa's have the last four, and more.
_NAMES = (
    *("qname", "hostname", "group", "owner", "job_name", "job_number", "account", "priority", "submission_time"),
    *("start_time", "end_time", "failed", "exit_status", "ru_wallclock", "ru_utime", "ru_stime", "ru_maxrss"),
    *("ru_ixrss", "ru_ismrss", "ru_idrss", "ru_isrss", "ru_minflt", "ru_majflt", "ru_nswap", "ru_inblock"),
    *("ru_oublock", "ru_msgsnd", "ru_msgrcv", "ru_nsignals", "ru_nvcsw", "ru_nivcsw", "project", "department"),
    *("granted_pe", "slots", "task_number", "cpu", "mem", "io", "category", "iow", "pe_taskid", "maxvmem", "arid"),
    *("ar_submission_time", "job_class", "deleted_by", "maxrss", "maxpss"),
)
_FEWEST_FIELDS = 43

_TEXT, _WHOLE, _NUMBER = "[^:]*", "-?[0-9]{1,18}", r"-?[0-9]+(?:\.[0-9]+)?"
_BEFORE_NAME = f"(?:{_TEXT}:){{4}}"
# From job_number to io.
_AFTER_NAME = (
    f":[0-9]{{1,18}}:{_TEXT}:{_NUMBER}(?::{_WHOLE}){{5}}(?::{_NUMBER}){{18}}"
    f"(?::{_TEXT}){{3}}(?::{_WHOLE}){{2}}(?::{_NUMBER}){{3}}:"
)
# Only its decimal point tells iow from the rest of a category that ends in h_rt=1:00:00.
_AFTER_CATEGORY = rf":[0-9]+\.[0-9]+:{_TEXT}:{_NUMBER}(?::.*)?$"
_USUAL = f"^{_BEFORE_NAME}{_TEXT}{_AFTER_NAME}{_TEXT}{_AFTER_CATEGORY}"
# With more than three colons, a name is more likely the start of another record.
_WITH_COLONS = (
    f"^(?P<before>{_BEFORE_NAME})(?P<name>{_TEXT}(?::{_TEXT}){{0,3}}?)(?P<between>{_AFTER_NAME})"
    f"(?P<category>.*?)(?P<after>{_AFTER_CATEGORY})"
)
_MASKED_COLON = "\x1f"
_TWO_RECORDS = f"(?::{_NUMBER}){{20}}.*[A-Za-z].*(?::{_NUMBER}){{20}}"
_RECORD = re.compile(f"{_BEFORE_NAME}.{{0,600}}?{_AFTER_NAME}")
_HEADER = re.compile(r"# Version: .*\n# ?\r?\n# DO NOT MODIFY THIS FILE MANUALLY!\r?\n# ?\s*")
_LONGEST = limits.RECORD_BYTES.value

_LINE = col("text")
_IS_JSON = _LINE.str.starts_with("{")
_HIDES_LINES = _LINE.str.contains("\r", literal=True)
# qacct passes over these too.
_IS_NO_RECORD = (_LINE.str.starts_with("#") & ~_HIDES_LINES) | (_LINE.str.len_bytes() < 2)
# A record that is cut in its first fields leaves the next one's queue at the end of one of them.
_QUEUE_OUT_OF_PLACE = col("job_name").str.contains(":", literal=True) & pl.any_horizontal(
    col(name).str.ends_with(ending) for name in ("hostname", "group", "owner") for ending in (col("qname"), ".q")
)
_FIELD_COUNT = _LINE.str.count_matches(":", literal=True) + 1
_FAULT = first_that_holds(
    ("a record is cut short, and the next one follows on the same line", _LINE.str.contains(_TWO_RECORDS)),
    ("the record has more fields before its job number than it should", _QUEUE_OUT_OF_PLACE),
    ("the record has no line end, and may be cut short", col("is_cut") & col("arid").is_null()),
    (
        pl.format(f"the line has {{}} of the {_FEWEST_FIELDS} or more fields of a record", _FIELD_COUNT),
        _FIELD_COUNT < _FEWEST_FIELDS,
    ),
    ("the record's fields are out of place, or one that should be a number is not", col("job_number").is_null()),
)
_FAULT_OF_ANY_LINE = first_that_holds(
    (f"the record is over {_LONGEST:,} bytes long", _LINE.str.len_chars() > _LONGEST),
    ("the lines end in a carriage return alone, and need a line feed", _LINE.str.starts_with("#")),
    ("the line is from the reporting file", _LINE.str.contains(REPORTING)),
)


def recognises(head: str) -> bool:
    if re.search(REPORTING, head, re.MULTILINE):
        return False
    is_record = (_RECORD.match(line) or json_lines.recognises(line) for line in head.split("\n"))
    return any(is_record) or bool(_HEADER.fullmatch(head))


def fields_in(block: Block) -> pl.DataFrame:
    """A row for each line that is no comment: `line`, `text`, `is_cut`, its fields, and `fault`: why it is lost."""
    lines = (
        line_frame(block)
        .with_columns(_LINE.str.strip_chars(), is_cut=~_LINE.str.ends_with("\n"))
        .filter(~_IS_NO_RECORD)
    )
    fields = _with_colon_fields(lines.filter(~_IS_JSON))
    if len(fields) < len(lines):
        columns = {**json_lines.COLUMNS, "fault": pl.String()}
        from_json = with_values(lines.filter(_IS_JSON), json_lines.fields_of, ["text"], **columns)
        fields = pl.concat([fields, from_json.select(fields.columns)]).sort("line")
    return fields.with_columns(fault=pl.coalesce(_FAULT_OF_ANY_LINE, "fault"))


def _with_colon_fields(lines: pl.DataFrame) -> pl.DataFrame:
    """Splitting is far quicker than capturing, so only the few lines with a colon inside a field are captured."""
    unusual = pl.when(~col("is_usual")).then(_LINE)
    masked = pl.concat_str(
        pl.field("before"),
        pl.field("name").str.replace_all(":", _MASKED_COLON, literal=True),
        pl.field("between"),
        pl.field("category").str.replace_all(":", _MASKED_COLON, literal=True),
        pl.field("after"),
    )
    unusual = unusual.str.extract_groups(_WITH_COLONS).struct.with_fields(masked=masked).struct.field("masked")
    parts = pl.when("is_usual").then(_LINE).otherwise(unusual).str.splitn(":", len(_NAMES))
    return (
        lines.with_columns(is_usual=_LINE.str.contains(_USUAL))
        .with_columns(parts=parts)
        .lazy()
        .with_columns(col("parts").struct.rename_fields(_NAMES).struct.unnest())
        .with_columns(col("job_name", "category").str.replace_all(_MASKED_COLON, ":", literal=True))
        .select(
            *lines.columns,
            *(col(name).cast(kind, strict=False) for name, kind in json_lines.COLUMNS.items()),
            fault=_FAULT,
        )
        .collect(engine="in-memory")
    )
