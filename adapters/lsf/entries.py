"""Cuts an LSF log into records. A record ends at the first line end outside quotes."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate

import polars as pl
from polars import col

from ...model import limits
from ..input.frames import first_that_holds, line_frame
from ..input.lines import Block

# No line of a string can start like this, since quotes inside a string are doubled.
RECORD_START = re.compile(r' *"(?P<type>[A-Z][A-Z0-9_]{0,63})" +"')
# A record that follows another on its line, as after a full disk. The numbers rule out a job's own strings.
_INNER_START = re.compile(r'"(?P<type>JOB_[A-Z0-9_]{1,60})" "[0-9.]{1,12}" [0-9]{9,10} [0-9]{1,10} [0-9]{1,10} ')

_LONGEST = limits.RECORD_BYTES.value
# Of a record that is too long, enough is kept to name its job.
_KEPT = 1 << 16

_TOO_LONG = f"the record is over {_LONGEST >> 20} MiB long"
_OPEN_QUOTE = "a quote is never closed"
_NO_START = 'the line does not start with a record type such as "JOB_FINISH"'

_TEXT = col("text")
# Counting bytes is three times as fast as `str.count_matches`.
_BYTES = _TEXT.cast(pl.Binary).cast(pl.List(pl.UInt8))
_HAS_ODD_QUOTES = _BYTES.list.count_matches(pl.lit(ord('"'), pl.UInt8)) % 2 == 1


def records_in(block: Block) -> pl.DataFrame:
    """A row for each: its first `line`, its `type`, its `text` with any line end, and `damage`: why it is lost."""
    lines = line_frame(block).with_columns(is_open=_HAS_ODD_QUOTES, type=_TEXT.str.extract(f"^{RECORD_START.pattern}"))
    records = _joined(lines) if lines["is_open"].any() else lines

    records = records.with_columns(is_too_long=_TEXT.str.len_chars() > _LONGEST)
    is_too_long = col("is_too_long")
    is_blank = ~is_too_long & (pl.when(col("type").is_null()).then(_TEXT).str.strip_chars().eq_missing(""))
    damage = first_that_holds(
        (_NO_START, col("type").is_null()), (_TOO_LONG, is_too_long), (_OPEN_QUOTE, col("is_open"))
    )
    kept = pl.coalesce(pl.when(is_too_long).then(_TEXT).str.head(_KEPT), _TEXT)
    return _parted(records.filter(~is_blank).select("line", "type", text=kept, damage=damage))


def whole(piece: bytes) -> int:
    """Only the last record can be unfinished: the start of the next ends one whose quote is never closed."""
    end = start = piece.rfind(b"\n") + 1
    while start:
        line_end, start = start, piece.rfind(b"\n", 0, start - 1) + 1
        if RECORD_START.match(piece[start:line_end].decode("utf-8-sig", "replace")):
            quotes = accumulate(line.count(b'"') for line in io.BytesIO(piece[start:end]))
            return start if all(count % 2 for count in quotes) else end
    return end


def _joined(lines: pl.DataFrame) -> pl.DataFrame:
    """A record that leaves a string open goes on through the next line with an odd number of quotes."""
    is_start = col("type").is_not_null()
    since_start = is_start.cum_sum()
    odd_lines_before = (col("is_open").cum_sum() - col("is_open")).over(since_start)
    starts_open = (is_start & col("is_open")).first().over(since_start)
    goes_on = starts_open & (odd_lines_before == 1)
    return (
        lines.with_columns(record=(~goes_on).cum_sum())
        .group_by("record", maintain_order=True)
        .agg(col("line", "type").first(), _TEXT.str.join(""), is_open=col("is_open").sum() % 2 == 1)
    )


def _parted(records: pl.DataFrame) -> pl.DataFrame:
    after_own_start = _unindented(_TEXT).str.slice(1)
    is_whole = col("type").is_not_null() & col("damage").ne_missing(_TOO_LONG)
    holds_another = records.select(is_whole & after_own_start.str.contains(_INNER_START.pattern)).to_series()
    if not holds_another.any():
        return records
    parts = [part for line, kind, text, _ in records.filter(holds_another).rows() for part in _parts(line, kind, text)]
    apart = pl.DataFrame(parts, records.schema, orient="row")
    return pl.concat([apart, records.filter(~holds_another)]).sort("line", maintain_order=True)


def _unindented(text: pl.Expr) -> pl.Expr:
    # Stripping copies the text, even where there is nothing to strip.
    return pl.coalesce(pl.when(text.str.starts_with(" ")).then(text).str.strip_chars_start(" "), text)


def _parts(line: int, kind: str, text: str) -> Iterator[tuple[int, str, str, str | None]]:
    starts = [(start.start(), start["type"]) for start in _INNER_START.finditer(text, text.index('"') + 1)]
    begin = 0
    for end, next_kind in (*starts, (len(text), "")):
        part = text[begin:end]
        yield line, kind, part, _OPEN_QUOTE if part.count('"') % 2 else None
        line, kind, begin = line + part.count("\n"), next_kind, end
