"""The rows that bqueues, bhosts and bjobs print: a table under its header, or the records of `-json`."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO, cast

from ...model import limits
from ...model.errors import quoted
from ...model.plausibility import LARGEST_COUNT
from ...model.records import SetAside
from ..input.bad_record import BadRecord
from ..input.json_reader import Window
from .listings import is_prompt

_LONGEST = limits.RECORD_BYTES.value
_CHUNK = 1 << 16
_MOST_ROWS = 1_000_000
_LONGEST_NAME = 500

_HEADER = re.compile(r"[A-Z][A-Z0-9_/]*+(?>(?:(?:\s*+([^\w\s/])\s*+|\s++)[A-Z][A-Z0-9_/]*+)+)")
_ENVELOPE = re.compile(
    r'\s*+\{\s*+"COMMAND"\s*+:\s*+"(?P<command>\w++)"\s*+,\s*+"[A-Z]++"\s*+:\s*+(?P<count>[0-9]{1,9})\s*+'
    r'(?:,\s*+"RECORDS"\s*+:\s*+\[|(?P<bare>\}))'
)
_COMMAND = re.compile(r'^[ \t]*+\{\s*+"COMMAND"\s*+:\s*+"(\w++)"', re.MULTILINE)
_BETWEEN = re.compile(r"\s*+,?\s*+")
_END = re.compile(r"\]\s*+\}")
_ANOTHER = re.compile('"COMMAND"')
_SEVERAL = "the file holds more than one output, and they have no times; save each in a file of its own"


class Damaged(Exception):
    """A listing describes one moment as a whole, so no part of a damaged one is used."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.record = SetAside(line, f"{cause}. None of this output is used")


class Row(NamedTuple):
    line: int
    # By the column's name. A value that LSF leaves empty, or gives as "-", is "".
    cells: dict[str, str]

    def name(self, column: str) -> str | None:
        if len(value := self.cells.get(column, "")) > _LONGEST_NAME:
            raise Damaged(self.line, f"{column} is over {_LONGEST_NAME} characters long")
        return value.encode("utf-8", "replace").decode() or None

    def number(self, column: str) -> int | None:
        if not (value := self.cells.get(column)):
            return None
        if not re.fullmatch("[0-9]{1,9}", value):
            raise self.unreadable(column)
        return int(value)

    def unreadable(self, column: str) -> Damaged:
        value = self.cells.get(column)
        return Damaged(self.line, f"{column} cannot be {quoted(value)}" if value else f"a row has no {column}")


class Table(NamedTuple):
    command: str
    # The columns by which its table is known.
    columns: frozenset[str]

    def recognises(self, head: str) -> bool:
        if envelope := _COMMAND.search(head):
            return envelope[1] == self.command
        return any(map(self.header, head.split("\n")))

    def header(self, line: str) -> tuple[list[str], str | None] | None:
        """The columns and their delimiter, if this line is the header."""
        if not (found := _HEADER.fullmatch(line.strip())):
            return None
        names = [name.strip() for name in line.split(found[1])]
        return (names, found[1]) if self.columns <= set(names) else None

    def records(self, head: str, rest: TextIO) -> Iterator[Row]:
        """For JSON alone, whose start has been read already."""
        if not (start := _COMMAND.search(head)):
            raise Damaged(None, f"the start of what `{self.command} -json` prints is missing")
        number = head.count("\n", 0, start.start()) + 1
        return _records(Window(rest, head[start.start() :], number), self.command)

    def rows(self, text: TextIO) -> Iterator[Row]:
        lines = _lines(text)
        for number, line in lines:
            if line.lstrip().startswith("{"):
                return _records(Window(text, line, number), self.command)
            if header := self.header(line):
                return _table(lines, *header)
        raise Damaged(None, f"the start of what `{self.command}` prints is missing")

    def named_rows(self, text: TextIO, column: str) -> Iterator[tuple[str, Row]]:
        seen: set[str] = set()
        for row in self.rows(text):
            if (name := row.name(column)) is None:
                raise row.unreadable(column)
            if name in seen:
                raise Damaged(row.line, f"{quoted(name)} is listed twice, as happens to long names without -w")
            if len(seen) == _MOST_ROWS:
                raise Damaged(row.line, f"there are over {_MOST_ROWS:,} rows")
            seen.add(name)
            yield name, row
        if not seen:
            raise Damaged(None, "there are no rows")


def total(*counts: int | None) -> int | None:
    """Unknown if any part is."""
    if None in counts:
        return None
    if (result := sum(filter(None, counts))) > LARGEST_COUNT:
        raise Damaged(None, "the rows add up to an impossible number")
    return result


def _lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """JSON may be one long line, of which only the start is given."""
    for number, line in enumerate(iter(lambda: text.readline(_CHUNK), ""), 1):
        if len(line) == _CHUNK and not line.lstrip().startswith("{"):
            raise Damaged(number, f"the line is over {_CHUNK >> 10} KiB long")
        yield number, line


def _row(line: int, cells: dict[str, str]) -> Row:
    return Row(line, {name: "" if value.strip() == "-" else value.strip() for name, value in cells.items()})


def _table(lines: Iterator[tuple[int, str]], names: list[str], delimiter: str | None) -> Iterator[Row]:
    for number, line in lines:
        cells = [cell.strip() for cell in line.split(delimiter)]
        if cells == names:
            raise Damaged(number, _SEVERAL)
        if is_prompt(line.strip()):
            continue
        if len(cells) == len(names):
            yield _row(number, dict(zip(names, cells, strict=True)))
        elif line.strip():
            raise Damaged(
                number, f"the row has {len(cells)} of the header's {len(names)} columns; it may be wrapped or cut off"
            )


def _records(document: Window, command: str) -> Iterator[Row]:
    envelope = document.take(_ENVELOPE)
    if not envelope or envelope["command"] != command:
        raise Damaged(document.line, f"the JSON does not start as that of `{command} -json` does")
    announced, held, errors = int(envelope["count"]), 0, 0
    if announced > _MOST_ROWS:
        raise Damaged(document.line, f"there are over {_MOST_ROWS:,} records")
    while not envelope["bare"] and document.take(_BETWEEN) and not document.take(_END):
        line, cells = document.line, _record(document)
        if (held := held + 1) > _MOST_ROWS:
            break
        yield _row(line, {name: "" if value is None else str(value) for name, value in cells.items()})
        errors += "ERROR" in cells
    # Whether an id that was not found counts as a job is not documented.
    if announced not in (held, held - errors):
        raise Damaged(document.line, f"the list announces {announced:,} records and holds {held:,}")
    last_line = document.line
    if document.seek(_ANOTHER):
        raise Damaged(last_line, _SEVERAL)


def _record(document: Window) -> dict[str, object]:
    line = document.line
    try:
        record = document.take_value(_LONGEST)
    except BadRecord:
        if len(document.ahead(_LONGEST + 1)) > _LONGEST:
            raise Damaged(line, f"a record is not valid JSON, or is over {_LONGEST >> 20} MiB") from None
        raise Damaged(line, "the JSON is cut off or damaged") from None
    if not isinstance(record, dict):
        raise Damaged(line, "a record is not a JSON object")
    return cast(dict[str, object], record)
