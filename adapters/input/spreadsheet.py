"""A table as people and spreadsheets save it: where its rows are, and how it spells numbers and dates."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache, partial
from itertools import permutations
from typing import NamedTuple, TextIO, TypeVar
from unicodedata import normalize

from dateutil.parser import parserinfo

from ...model.errors import Code, Problem, quoted
from ...model.limits import TABLE_CHARACTERS, TABLE_LINES
from ...model.records import SetAside
from .text import SAVE_AS_UTF8, check_not_utf16

# A table is held whole, because its last row may be the one that settles a spelling.

DELIMITERS = ",;\t"
# So that an unbalanced quote costs one row, and not the rest of the file.
_LINES_IN_A_ROW = 20
_LINE_END = re.compile(r"\r\n?|\n")
_PADDING_AFTER_QUOTE = re.compile(r'" +(?=[,;\t]|$)')

_Value = TypeVar("_Value")
Spelling = Callable[[str], _Value | None]


class Row(NamedTuple):
    line: int
    # Without padding, by the names that were asked for. An optional column that the file lacks is not here.
    cells: dict[str, str]
    # The line of the header above it, which tells apart tables that were pasted into one file.
    header_line: int
    # Where no column is required: its cells in the other columns, by their headings as written.
    others: Mapping[str, str] = {}


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    headings: list[str]


def has_header(head: str, required: Collection[str]) -> bool:
    """Whether a line names most of these columns. `rows` then says which are missing."""
    wanted = {bare_name(name) for name in required}
    lines = _LINE_END.split(head)
    delimiters = next(filter(None, map(_declared, lines)), DELIMITERS)
    return any(_header(0, line, delimiters, wanted, len(wanted) // 2 + 1) for line in lines)


def rows(text: TextIO, required: Collection[str], optional: Collection[str] = ()) -> Iterator[Row | SetAside]:
    """The rows below the header that are not empty. If no column is required, a header is a line that names two."""
    lines, wanted = _lines(text), {bare_name(name) for name in required or optional}
    least = len(wanted) // 2 + 1 if required else 2
    delimiters, header, index = DELIMITERS, None, 0
    places: dict[str, int] = {}
    while index < len(lines):
        first, index = index, index + 1
        if not lines[first].strip():
            continue
        if declared := _declared(lines[first]):
            delimiters = declared
        elif (found := _header(index, lines[first], delimiters, wanted, least)) and (
            required or not header or _heads_another(found, header, wanted)
        ):
            header, places = found, _places(found, required, optional)
        elif header:
            cells, length = _split(lines[first : first + _LINES_IN_A_ROW], header.delimiter)
            index = first + length
            if cells is None:
                yield SetAside(first + 1, "the row has an unbalanced quote, or a cell that is far too long")
            elif any(cells[len(header.names) :]):
                yield SetAside(first + 1, f"the row has {len(cells)} cells, and the header {len(header.names)}")
            elif any(cells):
                named = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
                columns = () if required else zip(header.names, header.headings, cells, strict=False)
                others = {heading: cell for name, heading, cell in columns if cell and name not in wanted}
                yield Row(first + 1, named, header.line, others)
    if header is None:
        named = ", ".join(required) if required else f"{', '.join(optional)}, or those of them that it has"
        raise Problem(Code.BAD_INPUT, f"No line is a header. Add one that names the columns {named}.")


def _heads_another(found: _Header, header: _Header, wanted: set[str]) -> bool:
    """Two such cells among others may be data."""
    names = set(filter(None, found.names))
    return found.names[: len(header.names)] == header.names or names <= wanted or len(names & wanted) > 2


def _lines(text: TextIO) -> list[str]:
    whole = text.read(TABLE_CHARACTERS.value + 1)
    check_not_utf16(whole)
    lines = _LINE_END.split(whole.rstrip("\r\n"), TABLE_LINES.value)
    if len(whole) > TABLE_CHARACTERS.value or len(lines) > TABLE_LINES.value:
        raise Problem(
            Code.BAD_INPUT,
            f"A table may have {TABLE_LINES.value:,} lines and {TABLE_CHARACTERS.value:,} characters, "
            "and this one has more. Split it into files that each have the header.",
        )
    # Two names that differ only in such a byte would become one.
    if "\ufffd" in whole:
        number = next(number for number, line in enumerate(lines, 1) if "\ufffd" in line)
        raise Problem(Code.BAD_INPUT, f"On line {number}, the file is not UTF-8. {SAVE_AS_UTF8}")
    return lines


def _declared(line: str) -> str | None:
    """The delimiters to try after a `sep=` line."""
    match = re.fullmatch(r'"?sep=([^" ])"?[,;\s]*', line, re.IGNORECASE)
    return match[1] + DELIMITERS if match else None


def _split(lines: Sequence[str], delimiter: str) -> tuple[list[str] | None, int]:
    """The cells of the row that starts these lines, and how many lines it takes."""
    for attempt in (lines, (_PADDING_AFTER_QUOTE.sub('"', line) for line in lines)):
        reader = csv.reader((line + "\n" for line in attempt), delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            return [normalize("NFC", cell.strip()) for cell in next(reader)], reader.line_num
    return None, 1


def bare_name(name: str) -> str:
    return re.sub(r"[\s_\ufeff-]+", "", name).casefold()


# The header settles the delimiter. csv.Sniffer gives up on a title above it, and on rows of unequal length.
def _header(number: int, line: str, delimiters: str, wanted: set[str], least: int) -> _Header | None:
    bare = bare_name(line)
    if sum(name in bare for name in wanted) >= least:
        for delimiter in delimiters:
            headings = _split([line.lstrip("\ufeff")], delimiter)[0] or []
            names = [bare_name(heading) for heading in headings]
            if len(wanted.intersection(names)) >= least:
                return _Header(number, delimiter, names, headings)
    return None


def _places(header: _Header, required: Collection[str], optional: Collection[str]) -> dict[str, int]:
    counts = {name: header.names.count(bare_name(name)) for name in (*required, *optional)}
    if missing := ", ".join(name for name in required if not counts[name]):
        raise Problem(Code.BAD_INPUT, f"The header on line {header.line} lacks {missing}. Save the table with it.")
    if repeated := ", ".join(name for name, count in counts.items() if count > 1):
        raise Problem(Code.BAD_INPUT, f"The header on line {header.line} repeats {repeated}. Keep one such column.")
    return {name: header.names.index(bare_name(name)) for name, count in counts.items() if count}


def _number_spelling(point: str, separator: str) -> Spelling[Decimal]:
    groups = rf"[{separator} '\u2019\u00a0\u202f]"
    whole = rf"\d{{1,30}}|[1-9]\d{{0,2}}(?:{groups}\d\d){{0,9}}(?:{groups}\d{{3}}){{1,9}}"
    pattern = re.compile(rf"([-+]?)({whole}|(?=[{point}]\d))(?:[{point}](\d{{1,30}}))?([eE][-+]?\d{{1,3}})?", re.ASCII)

    def number(cell: str) -> Decimal | None:
        if (match := pattern.fullmatch(cell)) is None:
            return None
        sign, digits, fraction, exponent = match.groups("")
        return Decimal(f"{sign}{''.join(filter(str.isdigit, digits))}.{fraction}{exponent}")

    return number


def is_rounded(number: Decimal) -> bool:
    """Whether its digits stop short of the units, as those of 1.23E+11 do."""
    return bool(number) and int(number.as_tuple().exponent) > 0


_MIDNIGHT = re.compile(r"(?:T|,? )(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)?\s?AM)(?: ?(?:Z|UTC|[-+][\d:]+))?$", re.I)
_NAMES = parserinfo()


# dateutil's parser is not used whole: it swaps day and month, cell by cell, when the order given does not fit.
# It also applies that order to 2024-03-05, and takes a missing part and the century from today's date.
def _day(order: str, cell: str) -> date | None:
    """`order` is that of a date which does not show its own, such as 01/02/03."""
    text = _MIDNIGHT.sub("", cell) if len(cell) < 60 else ""
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    parts = [part for part in re.split(r"[-/.,\s]+", text) if part and _NAMES.weekday(part) is None]
    if len(parts) != 3:
        return None
    if months := [month for part in parts if (month := _NAMES.month(part))]:
        parts = [str(months[0]), *(part for part in parts if not _NAMES.month(part))]
        order = "myd" if len(parts) > 1 and len(parts[1]) == 4 else "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif "." in text:
        order = "dmy"
    if len(parts) != 3 or not all(re.fullmatch("[0-9]{1,4}", part) for part in parts):
        return None
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    century = {2: 2000 if int(year) < 70 else 1900, 4: 0}.get(len(year))
    with suppress(ValueError):
        return None if century is None else date(century + int(year), int(month), int(day))
    return None


_NUMBER_SPELLINGS = (_number_spelling(".", ","), _number_spelling(",", "."))


def number_spelling(
    table: Sequence[Row],
    columns: Collection[str],
    fits: Callable[[Mapping[str, Decimal]], bool] | None = None,
    witnesses: Collection[str] = (),
) -> Spelling[Decimal]:
    """How these columns spell numbers. It gives None for a cell that is no number.

    `fits` says whether a row's values are likely, and decides between spellings that read the same cells.
    `witnesses` are columns that only give evidence: their own values may stay in doubt.
    """
    fix = "Save the numbers with no thousands separators and one kind of decimal mark, and not with three decimals."
    return _settled(_NUMBER_SPELLINGS, table, columns, witnesses, fits, fix)


def date_spelling(
    table: Sequence[Row], columns: Collection[str], fits: Callable[[Mapping[str, date]], bool] | None = None
) -> Spelling[date]:
    """The same for dates, which may have a time of midnight. Two-digit years are 1970 to 2069."""
    spellings = [cache(partial(_day, order)) for order in ("dmy", "mdy", "ymd")]
    return _settled(spellings, table, columns, (), fits, "Save the dates as YYYY-MM-DD.")


def values(row: Row, columns: Iterable[str], spelling: Spelling[_Value]) -> dict[str, _Value]:
    """Those of a row's cells that can be read."""
    return {name: value for name in columns if (value := spelling(row.cells.get(name, ""))) is not None}


def _settled(
    spellings: Sequence[Spelling[_Value]],
    table: Sequence[Row],
    columns: Collection[str],
    witnesses: Collection[str],
    fits: Callable[[Mapping[str, _Value]], bool] | None,
    fix: str,
) -> Spelling[_Value]:
    def first_lines(names: Collection[str]) -> dict[str, int]:
        lines: dict[str, int] = {}
        for row in table:
            for name in names:
                lines.setdefault(row.cells.get(name, ""), row.line)
        return lines

    def readable(cells: Collection[str]) -> list[Spelling[_Value]]:
        return _unbeaten({one: {cell for cell in cells if one(cell) is not None} for one in spellings})

    lines = first_lines(columns)
    if all(one(cell) == spellings[0](cell) for one in spellings[1:] for cell in lines):
        return spellings[0]
    spellings = readable(lines)
    for one, other in permutations(spellings, 2):
        only = [
            next((cell for cell in lines if reads(cell) is not None and fails(cell) is None), None)
            for reads, fails in ((one, other), (other, one))
        ]
        if shown := [f"{quoted(cell)} on line {lines[cell]}" for cell in only if cell]:
            raise Problem(Code.BAD_INPUT, f"The file mixes two spellings: {' and '.join(shown)}. {fix}")
    spellings = readable(first_lines(witnesses))
    if fits and len(spellings) > 1:
        names = (*columns, *witnesses)
        spellings = _unbeaten({one: {row.line for row in table if fits(values(row, names, one))} for one in spellings})
    for cell, line in lines.items():
        if len(readings := dict.fromkeys(one(cell) for one in spellings)) > 1:
            raise Problem(
                Code.BAD_INPUT,
                f"On line {line}, {quoted(cell)} may be {' or '.join(map(str, readings))}, "
                f"and nothing in the file says which. {fix}",
            )
    return spellings[0]


def _unbeaten(explained: Mapping[Spelling[_Value], set[str] | set[int]]) -> list[Spelling[_Value]]:
    """A spelling loses only to one that explains all that it does, and more. A majority would be a guess."""
    return [one for one, own in explained.items() if not any(own < other for other in explained.values())]
