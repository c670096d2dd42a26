"""The CSV export of RTM's Daily Statistics: whole jobs, added up by the day on which they ended."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple, TextIO
from zoneinfo import ZoneInfo

from ...model.dimensions import Dimension
from ...model.enums import Result
from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.merging import better_figure
from ...model.plausibility import checked_figure
from ...model.records import Figure, LoadFinding, Record, SetAside, Skipped, view_of
from ...model.schedulers import Origin, Scheduler
from ...model.time import clock
from ..format import Format, Hints
from ..input import spreadsheet
from ..input.spreadsheet import Row, Spelling

_DIMENSIONS = {
    "user": Dimension.USER,
    "queue": Dimension.QUEUE,
    "app": Dimension.APPLICATION,
    "projectName": Dimension.ACCOUNT,
    "exec_host": Dimension.HOST,
    "result": Dimension.RESULT,
}
_LABELS = ("clustername", *_DIMENSIONS)
_COUNTS = ("total_jobs", "total_slots")
_NUMBERS = (*_COUNTS, "wall_time", "gpu_wall_time", "system_time", "user_time")
_DATES = ("interval_start", "interval_end")
_OPTIONAL = ("app", "gpu_wall_time", "core_eff")
_REQUIRED = tuple(name for name in (*_LABELS, *_NUMBERS, *_DATES) if name not in _OPTIONAL)
# A job may have no application, project or host. A gap in one of these is the work of a spreadsheet.
_NEVER_EMPTY = ("clustername", "user", "queue", "result", "total_jobs", "wall_time", *_DATES)

_ROLLED_UP = ("N/A", "#N/A", "NOT COLLECTED")
_RESULTS = {"ENDED": Result.COMPLETED, "DONE": Result.COMPLETED, "EXITED": Result.FAILED, "EXIT": Result.FAILED}
_TOTAL = re.compile(r"\b(sub)?totals?\b|\bsum\b", re.IGNORECASE)
_THOUSANDS = re.compile(r"[.,]\d{3}\b")
# As a spreadsheet counts days, for 1982 to 2091.
_SERIAL_DAY = re.compile(r"[3-6][0-9]{4}(?:[.,]0+)?")
_DEFAULT_CUT = 1_000
_ONE_DAY = timedelta(days=1)
_BY_DAY = "In RTM's Daily Statistics, turn Summarize off and export again."


class _Grouping(NamedTuple):
    line: int
    jobs: int
    core_ms: int


def _read(text: TextIO, hints: Hints) -> Iterator[Record]:
    table: list[Row] = []
    # The rows of each export in the file, by the line of its header.
    sizes: Counter[int] = Counter()
    unread = 0
    for row in spreadsheet.rows(text, _REQUIRED, _OPTIONAL):
        if isinstance(row, SetAside):
            unread += 1
            yield row
        elif _is_total_or_note(row):
            yield Skipped("total or note")
        else:
            table.append(row)
            sizes[row.header_line] += 1

    cluster = _cluster(table, hints.cluster)
    day = spreadsheet.date_spelling(table, _DATES, _is_one_day)
    number = spreadsheet.number_spelling(table, _NUMBERS, _adds_up, witnesses=["core_eff"])
    kept: dict[tuple[str, str, int], tuple[int, Figure]] = {}
    for row in table:
        if row.cells["clustername"] not in (cluster, ""):
            yield Skipped("another cluster")
        elif row.cells["result"].upper() == "STARTED":
            yield Skipped("STARTED")
        elif isinstance(figure := _figure(row, day, number, hints.zone), SetAside):
            yield figure
        elif (identity := (figure.view, figure.key, figure.starts_at)) not in kept:
            kept[identity] = row.line, figure
        elif kept[identity][1] == figure:
            yield Skipped("repeated row")
        else:
            # An export has one row for each day and set of names, so these are two exports' copies, and never parts.
            winner, loser = kept[identity], (row.line, figure)
            if better_figure(winner[1], figure) is figure:
                winner, loser = loser, winner
            kept[identity] = winner
            cause = f"line {winner[0]} has the same names and day with other figures, and counts in its place"
            yield SetAside(loser[0], cause)
    yield from (figure for _, figure in kept.values())
    headers = {row.line: row.header_line for row in table}
    yield from _mixed_groupings((headers[line], line, figure) for line, figure in kept.values())
    distinct = len({tuple(row.cells.values()) for row in table})
    if {_DEFAULT_CUT, _DEFAULT_CUT - unread} & {distinct, *sizes.values()} - {0}:
        yield _cut_short([figure for _, figure in kept.values()])


def _is_total_or_note(row: Row) -> bool:
    labels = [cell for name in _LABELS if (cell := row.cells.get(name))]
    # A row with other delimiters than its header's is one long cell.
    if any(cell.count(mark) >= len(_LABELS) for cell in labels for mark in spreadsheet.DELIMITERS):
        return False
    if any(character.isdigit() for name in _DATES for character in row.cells[name]):
        return len(labels) <= 1 and all(_TOTAL.search(label) for label in labels)
    return len(labels) <= 1 or (not row.cells["interval_start"] and any(_TOTAL.search(label) for label in labels))


def _cluster(table: Sequence[Row], wanted: str) -> str:
    # A damaged row names no cluster.
    names = sorted({row.cells["clustername"] for row in table if all(row.cells[name] for name in _DATES)} - {""})
    if len(names) <= 1 or wanted in names:
        return names[0] if len(names) == 1 else wanted
    shown = ", ".join(map(quoted, names[:20])) + (", ..." if names[20:] else "")
    raise Problem(
        Code.BAD_INPUT,
        f"The export holds the clusters {shown}, and none is {quoted(wanted)}. "
        "Import it into a cluster of one of those names, or export one cluster at a time.",
    )


def _is_one_day(days: Mapping[str, date]) -> bool:
    """Two days are allowed for a change of the clocks: see `_day_of`."""
    return len(days) == len(_DATES) and (days["interval_end"] - days["interval_start"]).days in (1, 2)


def _adds_up(numbers: Mapping[str, Decimal]) -> bool:
    """Whether the whole numbers are whole, and core_eff follows from the times."""
    if any(numbers[name] != int(numbers[name]) for name in (*_COUNTS, "wall_time", "gpu_wall_time") if name in numbers):
        return False
    if not numbers.get("wall_time") or not numbers.keys() >= {"core_eff", "system_time", "user_time"}:
        return True
    # Each may have been rounded for show. A misread separator is out by a factor of 1,000.
    used, stated = numbers["system_time"] + numbers["user_time"], numbers["core_eff"]
    return abs(100 * used / numbers["wall_time"] - stated) <= 1 + stated / 100 + 100 / numbers["wall_time"]


def _day_of(row: Row, day: Spelling[date], zone: ZoneInfo) -> date | SetAside:
    cells = row.cells
    if all(cells[name].upper() in _ROLLED_UP for name in _DATES):
        raise Problem(
            Code.BAD_INPUT,
            f"This export is summarized: line {row.line} has N/A for its dates, so its usage fits no day. {_BY_DAY}",
        )
    if all(_SERIAL_DAY.fullmatch(cells[name]) for name in _DATES):
        raise Problem(
            Code.BAD_INPUT,
            f"On line {row.line}, {quoted(cells['interval_start'])} is a spreadsheet's day number, which may count "
            "from 1900 or from 1904. Format the dates as YYYY-MM-DD, and save again.",
        )
    days = spreadsheet.values(row, _DATES, day)
    if unread := next((name for name in _DATES if name not in days), None):
        return SetAside(row.line, f"{unread} is {quoted(cells[unread])}, which is no date; write it as YYYY-MM-DD")
    start, end = days.values()
    if end <= start:
        return SetAside(row.line, f"interval_end is {end}, and should be the day after interval_start, {start}")
    if start.year <= 1970 or end.year >= 2100:
        return SetAside(row.line, f"its dates, {start} and {end}, are not both between 1971 and 2099")
    # RTM starts a day 86,400 s before its end. When the clocks go forward, that is late on the day before.
    if start not in (end - _ONE_DAY, clock.local(clock.midnight(end, zone) - 86_400_000, zone).date()):
        clocks = f" If the clocks went forward then, the cluster's time zone is not {zone}: give the right one."
        raise Problem(
            Code.BAD_INPUT,
            f"Line {row.line} covers several days, from {start} to {end}, and cannot be split between them. {_BY_DAY}"
            + (clocks if (end - start).days == 2 else ""),
        )
    return end - _ONE_DAY


def _figure(row: Row, day: Spelling[date], number: Spelling[Decimal], zone: ZoneInfo) -> Figure | SetAside:
    if isinstance(start := _day_of(row, day, zone), SetAside):
        return start
    cells, starts_at, ends_at = row.cells, clock.midnight(start, zone), clock.midnight(start + _ONE_DAY, zone)
    if cause := _bad_label(row):
        return SetAside(row.line, cause, None, starts_at)
    names = {
        dimension: cells[column] or None
        for column, dimension in _DIMENSIONS.items()
        if column in cells and cells[column].upper() not in _ROLLED_UP
    }
    result = _RESULTS.get(cells["result"].upper())
    if result:
        names[Dimension.RESULT] = result
    view, key = view_of(*names), json.dumps(list(names.values()), ensure_ascii=False, separators=(",", ":"))
    numbers = spreadsheet.values(row, (*_NUMBERS, "core_eff"), number)
    if cause := _bad_number(row, numbers):
        return SetAside(row.line, cause, key[:500], starts_at, view=view)

    def scaled(factor: int, *columns: str) -> int | None:
        return round(sum(numbers[name] for name in columns) * factor) if numbers.keys() >= {*columns} else None

    figure = Figure(
        Origin.RTM_DAILY,
        view,
        key,
        starts_at,
        ends_at,
        quality=0,
        user_name=names.get(Dimension.USER),
        queue=names.get(Dimension.QUEUE),
        application=names.get(Dimension.APPLICATION),
        account=names.get(Dimension.ACCOUNT),
        host=names.get(Dimension.HOST),
        result=result,
        ended=scaled(1, "total_jobs"),
        slots=scaled(1, "total_slots"),
        core_ms=scaled(1_000, "wall_time"),
        gpu_ms=scaled(1_000, "gpu_wall_time"),
        cpu_us=scaled(1_000_000, "system_time", "user_time"),
        system_us=scaled(1_000_000, "system_time"),
    )
    return checked_figure(figure, row.line)


def _bad_label(row: Row) -> str | None:
    if empty := next((name for name in _NEVER_EMPTY if not row.cells[name]), None):
        return f"{empty} is empty, which it never is in RTM's own export"
    if broken := next((name for name in _LABELS if re.search(r"[\n\0]", row.cells.get(name, ""))), None):
        return f"{broken} holds a line break or a NUL"
    if row.cells["result"].upper() not in (*_RESULTS, *_ROLLED_UP):
        return f"the result {quoted(row.cells['result'])} is none of {', '.join(_RESULTS)}"
    return None


def _bad_number(row: Row, numbers: Mapping[str, Decimal]) -> str | None:
    for name in _NUMBERS:
        cell = row.cells.get(name, "")
        if cell.upper() in ("", *_ROLLED_UP):
            continue
        if (value := numbers.get(name)) is None:
            fault = "which is no number"
        elif value < 0:
            fault = "which is negative"
        elif spreadsheet.is_rounded(value):
            fault = "so a spreadsheet has dropped its last digits; import RTM's own file, or save it with all digits"
        elif name in _COUNTS and value != int(value):
            fault = "which is no whole number"
        # A spreadsheet that opens RTM's file with the wrong decimal mark takes 300.125 for 300125.
        elif _THOUSANDS.search(cell) and not _adds_up(numbers):
            fault = "which disagrees with core_eff, so a spreadsheet may have misread it; import RTM's own file"
        else:
            continue
        return f"{name} is {quoted(cell)}, {fault}"
    return None


def _mixed_groupings(rows: Iterable[tuple[int, int, Figure]]) -> Iterator[LoadFinding]:
    """Takes each figure with the lines of its header and its own. A project or host may really be called N/A."""
    days: defaultdict[tuple[int, int], dict[str, _Grouping]] = defaultdict(dict)
    ends: dict[int, int] = {}
    for header, line, figure in rows:
        ends[figure.starts_at] = figure.ends_at
        views = days[header, figure.starts_at]
        first, jobs, core_ms = views.get(figure.view, (line, 0, 0))
        views[figure.view] = _Grouping(first, jobs + (figure.ended or 0), core_ms + (figure.core_ms or 0))
    mixed: list[tuple[int, int, int]] = []
    for (_, at), views in days.items():
        one, *others = views.values()
        # Whole exports of one day agree on these two.
        if other := next((each for each in others if (each.jobs, each.core_ms) != (one.jobs, one.core_ms)), None):
            mixed.append((at, one.line, other.line))
    if mixed:
        at, line, other_line = mixed[0]
        yield LoadFinding(
            FindingCode.POSSIBLY_LOST,
            f"Lines {line} and {other_line} of an RTM export are of one day, and have N/A in different "
            "columns. Such rows are read as exports that overlap, and are not added up. "
            "If N/A is a name there, replace it with another and import again.",
            at,
            (min(mixed)[0], ends[max(mixed)[0]]),
        )


def _cut_short(figures: Sequence[Figure]) -> LoadFinding:
    return LoadFinding(
        FindingCode.POSSIBLY_LOST,
        f"An RTM export has exactly {_DEFAULT_CUT:,} rows, which is where RTM cuts one by default, so rows may be "
        "missing from any of its days. Export fewer days at a time, or raise RTM's limit, and import again.",
        max((figure.starts_at for figure in figures), default=None),
        _days_of(figures),
    )


def _days_of(figures: Sequence[Figure]) -> tuple[int, int] | None:
    return (min(each.starts_at for each in figures), max(each.ends_at for each in figures)) if figures else None


FORMATS = (
    Format(
        "rtm-daily",
        Scheduler.LSF,
        "The CSV export of RTM's Daily Statistics, by day.",
        lambda head: spreadsheet.has_header(head, _REQUIRED),
        _read,
        holds_figures=True,
    ),
)
