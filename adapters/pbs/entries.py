"""Cuts an accounting log into its entries: lines of `MM/DD/YYYY HH:MM:SS;TYPE;ID;MESSAGE`."""

import re

import polars as pl
from polars import col

from ...model import limits
from ..input.frames import first_that_holds, line_frame
from ..input.lines import Block

_STAMP = r"[0-9]{2}/[0-9]{2}/[0-9]{4} [0-9]{2}:[0-9]{2}:[0-9]{2}"
_PART_OF_STAMP = "[0-9]{1,2}|[0-9]{2}/[0-9]{0,2}|[0-9]{2}/[0-9]{2}/[0-9 :]{0,13}"
_STAMP_LENGTH = len("MM/DD/YYYY HH:MM:SS")
# server_logs has a four-digit code here, and so never matches.
_TYPE = "[A-Za-z]"
# Python takes \x1c to \x1f for white space, and Polars does not.
_ID_CHARACTER = r"[^;\s\x1c-\x1f]"
# syslog and grep put a prefix before the stamp.
_LONGEST_PREFIX = 1000
_LONGEST_ID = 400
_LONGEST = limits.RECORD_BYTES.value

HEAD = re.compile(rf"[^;]{{0,{_LONGEST_PREFIX}}}?{_STAMP};{_TYPE};{_ID_CHARACTER}{{0,{_LONGEST_ID}}};")
# The same for columns. As one pattern, its long counts would make Polars slow.
_HAS_HEAD = (
    col("text").str.contains(rf"^[^;]*{_STAMP};{_TYPE};{_ID_CHARACTER}*;")
    & (col("stamp").str.len_chars() <= _LONGEST_PREFIX + _STAMP_LENGTH)
    & (col("id").str.len_chars() <= _LONGEST_ID)
)

# The words that the products write last. No figure comes from them, so losing a last digit does no harm.
_LAST_WORD = (
    r" (?:run_count=[0-9]+|resources_used\.(?:energy_used=[0-9]+|walltime=(?:[0-9]+:[0-9]{2}:[0-9]{2}|[0-9]+ ))) *$"
)
_BEFORE_LAST_WORD = (" end=", " Exit_status=", " resources_used.cput=", " resources_used.mem=")

_TEXT = col("text")
# The message of an entry that may give a run, where its line has no end.
_UNENDED = col("unended")
_IS_EVIDENTLY_WHOLE = pl.all_horizontal(
    _UNENDED.str.tail(100).str.contains(_LAST_WORD),
    *(_UNENDED.str.contains(key, literal=True) for key in _BEFORE_LAST_WORD),
)
_DAMAGE = first_that_holds(
    (f"the record is over {_LONGEST:,} bytes long", _TEXT.str.len_chars() > _LONGEST),
    (
        "a record is cut short, and the next one follows on the same line",
        col("message").str.contains(f"{_STAMP};{_TYPE};")
        | col("stamp").str.contains(f"^(?:{_PART_OF_STAMP}){_STAMP}$"),
    ),
    ("the record has no line end, and may be cut short", ~_IS_EVIDENTLY_WHOLE),
)


def entries_in(block: Block) -> pl.DataFrame:
    """A row for each line: `line`, `stamp`, `type`, `id`, `message`, `is_cut`, and `damage`: why it is lost.

    A line that is no entry has no type, and its text as the message.
    """
    # How much more of a line that is too long a block holds depends on where the block ends.
    text = _TEXT.str.head(_LONGEST + 1)
    parts = _TEXT.str.splitn(";", 4).struct.rename_fields(["stamp", "type", "id", "message"]).struct.unnest()
    is_unended = ~_TEXT.str.ends_with("\n") & ~_TEXT.str.ends_with("\r") & col("type").is_in(["E", "R", "S"])
    return (
        line_frame(block)
        .lazy()
        .with_columns(text)
        .with_columns(parts)
        .with_columns(type=pl.when(_HAS_HEAD).then("type"), message=col("message").str.strip_chars_end("\r\n"))
        .with_columns(unended=pl.when(is_unended).then("message"))
        .select(
            "line",
            col("stamp").str.tail(_STAMP_LENGTH),
            "type",
            "id",
            message=pl.when(col("type").is_null()).then(_TEXT).otherwise("message"),
            damage=_DAMAGE,
            is_cut=col("line") == block.first_line + block.line_count,
        )
        .collect(engine="in-memory")
    )
