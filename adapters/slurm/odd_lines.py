"""Tells what a line is that is no plain record: a part of one whose names hold line breaks, a remark, or damage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...model import limits
from ...model.errors import quoted
from ..input.bad_record import BadRecord
from .layout import STAMP, Layout, is_parted_otherwise

LONGEST_LINE = limits.RECORD_BYTES.value

_MOST_LINES = 200
_LONGEST_JOINED = 1 << 16
_MOMENT = re.compile(STAMP)
# These would still be read if they were cut, and give another figure or another payer.
_FRAGILE = frozenset(
    {"jobid", "jobidraw", "ncpus", "alloccpus", "nnodes", "allocnodes", "elapsedraw", "cputimeraw", "alloctres"}
    | {"user", "account", "partition", "qos"}
)
_WHOLE_TRES = re.compile(r",node=[0-9]+$")


class Line(NamedTuple):
    number: int
    # With its line end.
    text: str
    layout: Layout
    # What is wrong with its values, if it has as many as the layout.
    fault: str | None

    @property
    def fields(self) -> list[str]:
        return self.layout.split(self.text)


class Fitted(NamedTuple):
    """A record, with one field for each column."""

    line: Line
    fields: list[str]
    holds_another: bool


class Damaged(NamedTuple):
    line: Line
    # As far as they may name the job.
    fields: list[str]
    cause: str


class RestOfText(NamedTuple):
    """A further line of the free text in which the record above ends."""

    line: Line


class CommentedOut(NamedTuple):
    line: Line


Verdict = Fitted | Damaged | RestOfText | CommentedOut


class OddLines:
    def __init__(self, is_saved: bool) -> None:
        # Files may have been joined. In what we ran ourselves, a line with another delimiter is a part of a name.
        self._is_saved = is_saved
        # The lines of a record that is not whole yet.
        self._open: list[Line] = []
        self._has_begun = False

    def read(self, line: Line, follows_a_record: bool) -> Iterator[Verdict]:
        """`follows_a_record` says that a plain record has come, anywhere above."""
        yield from self.reach(line.number)
        self._has_begun |= follows_a_record
        layout = line.layout
        if len(line.text) >= LONGEST_LINE:
            yield from self.abandon()
            start = line._replace(text=line.text[:LONGEST_LINE])
            yield Damaged(start, start.fields, f"the line is over {LONGEST_LINE >> 20} MiB long")
        elif line.text[0] == "#" and not (self._open or layout.starts_with_text):
            if _is_like_a_record(line):
                yield CommentedOut(line)
        elif whole := self._whole(line):
            yield from self.abandon()
            yield whole
        elif self._open and not (layout.opens(line.fields) and _has_moment(line.fields)):
            yield from self._go_on(line)
        else:
            yield from self.abandon()
            if layout.may_go_on(line.fields):
                self._open = [line]
            else:
                yield from self._stray(line)

    def reach(self, number: int) -> Iterator[Verdict]:
        """The lines before this one have all been seen. A plain record or a header among them ends an open record."""
        if self._open and self._open[-1].number + 1 < number:
            yield from self.abandon()

    def abandon(self) -> Iterator[Verdict]:
        lines, self._open = self._open, []
        for place, line in enumerate(lines):
            if not place or _has_moment(line.fields) or len(line.fields) >= line.layout.width:
                yield from self._stray(line, is_cut=True)

    def _go_on(self, line: Line) -> Iterator[Verdict]:
        self._open.append(line)
        joined = self._open[0]._replace(text="".join(each.text for each in self._open))
        if whole := self._whole(joined):
            self._open = []
            yield whole
        elif len(self._open) >= _MOST_LINES or len(joined.text) > _LONGEST_JOINED:
            yield from self.abandon()

    def _whole(self, line: Line) -> Fitted | Damaged | None:
        """None unless the text has the shape of a record."""
        layout, fields = line.layout, line.fields
        try:
            fitted = layout.fitted(fields)
        except BadRecord as fault:
            return Damaged(line, fields, str(fault))
        if fitted is None:
            return None
        self._has_begun = True
        if line.text[-1] != "\n" and _may_be_cut(layout.names[-1], fitted[-1]):
            return Damaged(line, fitted, "the last line has no line end, so its last column may have been cut")
        spare = fields[layout.width :]
        return Fitted(line, fitted, holds_another=len(spare) >= layout.width - 1 and _has_moment(spare))

    def _stray(self, line: Line, is_cut: bool = False) -> Iterator[Verdict]:
        text, layout, fields = line.text, line.layout, line.fields
        is_damaged = is_cut or _is_like_a_record(line) or text.startswith("sacct: error")
        if (
            self._is_saved
            and not is_damaged
            and not text.startswith(("#", "sacct: "))
            and is_parted_otherwise(text, layout)
        ):
            yield Damaged(line, [], f"its columns are not parted by {quoted(layout.delimiter)}; import it apart")
            return
        is_remark = text.startswith(("#", "sacct: ")) and not is_damaged
        is_banner = not is_damaged and not self._has_begun
        if is_remark or is_banner or not text.strip(f"\r\n\t {layout.delimiter}"):
            return
        if not is_damaged and layout.ends_in_text and text[-1] == "\n":
            yield RestOfText(line)
        elif len(fields) == 1:
            yield Damaged(line, [], f"{quoted(text.strip(), 100)} is not a record")
        elif len(fields) != layout.width:
            yield Damaged(line, fields, f"the line has {len(fields)} columns, not {layout.width}")
        else:
            yield Damaged(line, fields, line.fault or "the line does not fit its columns")


def _may_be_cut(column: str, value: str) -> bool:
    if column == "end":
        return not (_MOMENT.match(value) or value in ("Unknown", "None"))
    return column in _FRAGILE and not _WHOLE_TRES.search(value)


def _is_like_a_record(line: Line) -> bool:
    """Such a line must never pass for a banner or the rest of a name, whatever its values have become."""
    fields = line.fields
    is_wide = len(fields) > max(2, line.layout.width // 2) and any(fields[1:])
    return is_wide or line.layout.opens(fields) or _has_moment(fields)


def _has_moment(fields: list[str]) -> bool:
    return len(fields) > 2 and any(map(_MOMENT.fullmatch, fields))
