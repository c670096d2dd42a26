"""Cuts the lines of sacct's parsable output into cells, each line by the header above it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl
from polars import col

from ..input.frames import line_frame
from ..input.lines import Block
from .layout import JOB_ID, READ, Layout, first_layout, from_header
from .odd_lines import LONGEST_LINE

_HEAD_CHARACTERS = 1 << 16


class Stretch(NamedTuple):
    layout: Layout
    # `line` and `text`, without headers.
    lines: pl.DataFrame


def stretches_in(blocks: Iterator[Block], columns: Sequence[str]) -> Iterator[list[Stretch]]:
    """Those of each block. Files that were joined repeat the header, and may change it."""
    first = next(blocks, Block(1, [], ""))
    layout = first_layout(_head(first), columns)
    for block in chain([first], blocks):
        stretches = list(_stretches(line_frame(block), layout))
        layout = stretches[-1].layout
        yield stretches


def _head(block: Block) -> list[str]:
    head: list[str] = []
    size = 0
    for line in line_frame(block)["text"]:
        if size >= _HEAD_CHARACTERS:
            break
        head.append(line[:LONGEST_LINE])
        size += len(line)
    return head


def _stretches(lines: pl.DataFrame, layout: Layout) -> Iterator[Stretch]:
    start = 0
    headers: list[int] = []
    candidates = lines.with_row_index().filter(col("text").str.contains("(?i)jobid"))
    for place, number, text in candidates.iter_rows():
        if header := _later_header(text, layout):
            headers.append(number)
            if (header.names, header.is_padded) != (layout.names, layout.is_padded):
                yield Stretch(layout, lines[start:place].filter(~col("line").is_in(headers)))
                layout, start, headers = header, place, [number]
    yield Stretch(layout, lines[start:].filter(~col("line").is_in(headers)))


def _later_header(text: str, layout: Layout) -> Layout | None:
    header = from_header(text.lstrip("\ufeff"))
    if header is None or header.delimiter != layout.delimiter or header.lack:
        return None
    # A job's names may be those of columns.
    fields = layout.split(text)
    is_record = len(fields) == layout.width and JOB_ID.fullmatch(layout.cell(fields, "JobID") or "")
    return None if is_record else header


def cells_in(stretch: Stretch) -> pl.DataFrame:
    """Of the lines that have one field for each column."""
    layout = stretch.layout
    lines = stretch.lines.select("line", fields=col("text").str.strip_chars_end("\r\n").str.split(layout.delimiter))
    if layout.is_padded:
        lines = lines.with_columns(col("fields").list.eval(pl.element().str.strip_chars(" ")))
    cells = {
        name: pl.lit(None, pl.String) if place is None else col("fields").list.get(place, null_on_oob=True)
        for name, place in layout.places.items()
    }
    return lines.select("line", width=col("fields").list.len(), **cells).filter(width=layout.width).drop("width")


def cells_of(records: Iterable[tuple[int, Layout, list[str]]]) -> pl.DataFrame:
    """Of records that were fitted to their columns: the line, the layout and the fields of each."""
    rows = [(line, *(layout.cell(fields, name) for name in READ)) for line, layout, fields in records]
    return pl.DataFrame(rows, {"line": pl.Int64, **dict.fromkeys(READ, pl.String)}, orient="row")
