"""Walks a file of saved replies, one application at a time, and finds its way again after damage."""

import re
from collections.abc import Callable, Generator, Iterator
from typing import TextIO

import polars as pl

from ...model.errors import Code, Problem
from ...model.findings import FindingCode
from ...model.limits import RECORD_BYTES
from ...model.records import LoadFinding, Record, SetAside
from ...model.time import clock
from ..format import Hints
from ..input.bad_record import BadRecord
from ..input.json_reader import Window
from ..input.lines import BLOCK_CHARACTERS
from . import json_syntax, refusals, summary, xml_syntax
from .activity import REQUESTS
from .application import COLUMNS, Fields, Row, row_of
from .faults import TIMES_HIDDEN
from .mapping import runs_of
from .syntax import Syntax, Unfinished, fields_of

# Applications are looked for as well as replies, so that a damaged opening loses none in silence.
_OUTSIDE = re.compile(
    rf'(?P<json>{json_syntax.REPLY}|{json_syntax.APPLICATION}|{json_syntax.ID_KEY}"application_)'
    rf"|(?P<xml>{xml_syntax.REPLY}|{xml_syntax.APPLICATION}|{xml_syntax.ID_TAG}application_)"
    rf"|(?P<doctype><!DOCTYPE\s+(?![Hh][Tt][Mm][Ll])\S)|{refusals.BODY}"
)
_SYNTAXES = {"json": json_syntax.JSON, "xml": xml_syntax.XML}
_CONTENT = re.compile(r"[^\s,]")
_COMMENT, _COMMENT_END = re.compile("<!--"), re.compile("-->")

_HEAD = 1 << 16
_USUAL_SIZE = 1 << 13
_REFUSAL_SIZE = 1 << 10
_MOST_HELD_REFUSALS = 1000
_BATCH_ROWS = 10_000

_TOO_LARGE = f"is over the limit of {RECORD_BYTES.value:,} bytes"
_CUT_INSIDE = "is cut off with its reply, so any applications after it are missing too; save the reply again"
_CUT_BETWEEN = "the reply is cut off, so any further applications are missing; save it again"
_NO_REPLY = (
    "this is not a reply of the ResourceManager's /ws/v1/cluster/apps, or of the Timeline server's "
    "/ws/v1/applicationhistory/apps; save one with curl"
)
_DOCTYPE = "The XML has a DOCTYPE, which YARN never writes and which is refused. Save the reply again, unchanged."
_NO_VIEW_RIGHTS = (
    "YARN hid the times of applications from the user who asked, so their usage cannot be counted. "
    "Add that user to yarn.admin.acl, or to the root queue's administer ACL."
)

_Reader = Callable[[Fields, int], Row]


def read(source: TextIO, hints: Hints, *, nothing_deselected: bool = False) -> Iterator[Record]:
    hidden_since: int | None = None
    for batch in _batches(rows_in(source, nothing_deselected)):
        # YARN lists applications in no order.
        for record in runs_of(pl.DataFrame(batch, COLUMNS), hints, in_order=False):
            if isinstance(record, SetAside) and record.cause.endswith(TIMES_HIDDEN):
                hidden_since = min(hidden_since or hints.at, *record.around or (hints.at,))
            yield record
    if hidden_since is not None:
        # Dated by the day, so that a day's polls give one finding between them.
        today, tomorrow = clock.whole_days(hints.at, hints.at + 1, hints.zone)
        at, stretch = max(today, hidden_since), (hidden_since, tomorrow)
        yield LoadFinding(FindingCode.NO_VIEW_RIGHTS, _NO_VIEW_RIGHTS, at, stretch, summary.NAME)


def rows_in(source: TextIO, nothing_deselected: bool = False) -> Iterator[Row]:
    """Only whoever asked can know that an application without resourceRequests has none."""

    def read_row(fields: Fields, line: int) -> Row:
        # A release that has this field lists requests.
        if nothing_deselected and "clusterUsagePercentage" in fields:
            fields = {REQUESTS: [], **fields}
        return row_of(fields, line)

    return _replies(Window(source), read_row)


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    try:
        for row in rows:
            batch.append(row)
            characters += sum(len(value) for value in row.values() if isinstance(value, str))
            if len(batch) >= _BATCH_ROWS or characters >= BLOCK_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except Problem:
        # What was read before the fault still counts.
        yield batch
        raise
    yield batch


def _replies(window: Window, read_row: _Reader) -> Iterator[Row]:
    head = window.ahead(_HEAD)
    # With its one key left out, this is an empty list too.
    has_reply = head.strip() == "{}"
    # An error is a finding among good replies, and the file's fault where there is none.
    held: list[Row] = []
    while found := window.seek(_OUTSIDE):
        if found.lastgroup == "doctype":
            raise Problem(Code.BAD_INPUT, _DOCTYPE)
        if syntax := _SYNTAXES.get(found.lastgroup or ""):
            has_reply = True
            yield from held
            held.clear()
            yield from _reply(window, syntax, read_row)
            continue
        refusal = _reply_fault(window.line, refusals.refusal_at(window.ahead(_REFUSAL_SIZE)) or _NO_REPLY)
        window.advance(len(found[0]))
        if has_reply:
            yield refusal
        elif len(held) < _MOST_HELD_REFUSALS:
            held.append(refusal)
    if not has_reply:
        cause = held[0]["reply_fault"] if held else refusals.refusal_by_status(head) or _NO_REPLY
        raise Problem(Code.BAD_INPUT, f"The file holds no applications: {cause}.")


def _reply(window: Window, syntax: Syntax, read_row: _Reader) -> Iterator[Row]:
    opening = window.take(syntax.opening)
    if opening and opening["empty"]:
        return
    if not opening:
        yield from _next(window, syntax, read_row, in_list=False)
        return
    while window.seek(_CONTENT):
        if window.take(syntax.closing):
            return
        if window.take(_COMMENT):
            window.seek(_COMMENT_END)
            window.take(_COMMENT_END)
            continue
        if (boundary := window.match(syntax.boundary)) and boundary["reply"]:
            break
        if not (yield from _next(window, syntax, read_row, in_list=True)):
            return
    yield _reply_fault(window.line, _CUT_BETWEEN) | {"is_cut": True}


def _reply_fault(line: int, cause: str) -> Row:
    return {"line": line, "reply_fault": cause}


def _next(window: Window, syntax: Syntax, read_row: _Reader, in_list: bool) -> Generator[Row, None, bool]:
    """Move past one application, and tell whether the reply goes on."""
    try:
        fields, length = _application(window, syntax)
    except BadRecord as fault:
        return (yield from _damage(window, syntax, fault, in_list))
    yield read_row(fields, window.line)
    window.advance(length)
    return True


def _application(window: Window, syntax: Syntax) -> tuple[Fields, int]:
    """Parse what comes next, without moving. The text tried grows by a factor, which keeps the time linear."""
    size = _USUAL_SIZE
    while True:
        text = window.ahead(size)
        try:
            pairs, length = syntax.parse(text)
            break
        except BadRecord as fault:
            if len(text) < size or syntax.boundary.search(text, 1):
                raise
            if size == RECORD_BYTES.value:
                raise BadRecord(_TOO_LARGE if isinstance(fault, Unfinished) else str(fault)) from None
            size = min(size * 4, RECORD_BYTES.value)
    if size > _USUAL_SIZE and len(text[:length].encode(errors="replace")) > RECORD_BYTES.value:
        raise BadRecord(_TOO_LARGE)
    fields = fields_of(pairs)
    if "id" not in fields and syntax.boundary.search(text, 1, length):
        raise BadRecord("has no id")
    # A field that it already has belongs to the next application, which has lost its start.
    if (leftover := window.match(syntax.leftover, length)) and leftover["name"] not in dict(pairs):
        raise BadRecord("is closed before its last field")
    return fields, length


def _damage(window: Window, syntax: Syntax, fault: BadRecord, in_list: bool) -> Generator[Row, None, bool]:
    """Set aside every application up to the next boundary, and tell whether the reply goes on."""
    line, cause, closed = window.line, str(fault), False
    clues: dict[str, str] = {}
    if window.match(syntax.boundary):
        window.advance(1)
    while (found := window.seek(syntax.landmark)) and found.lastgroup not in ("application", "reply"):
        name = found.lastgroup or ""
        if name == "id" and name in clues:
            yield row_of(clues, line) | {"damage": cause}
            line, cause, clues = window.line, "cannot be told apart from the damaged text before it", {}
        closed = name == "closing"
        clues.setdefault(name, found[name])
        window.advance(len(found[0]))
    goes_on = bool(found and found.lastgroup == "application")
    is_cut = not goes_on and (isinstance(fault, Unfinished) or (in_list and not closed))
    yield row_of(clues, line) | {"damage": _CUT_INSIDE if is_cut else cause, "is_cut": is_cut}
    return goes_on
