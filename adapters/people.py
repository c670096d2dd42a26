"""The site's table of people, as it is kept in a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple, TextIO

from ..model.errors import Code, Problem, quoted
from ..model.records import SetAside
from ..model.settings.people import People, Tie, unit_path
from .input import spreadsheet
from .input.spreadsheet import Row, Spelling

_COLUMNS = ("user", "person", "unit", "account", "cluster", "since", "until", "through")
_DATES = ("since", "until", "through")
_OTHER_WORDS = {
    **dict.fromkeys(("login", "username"), "user"),
    "acct": "account",
    **dict.fromkeys(("from", "start", "startdate", "validfrom"), "since"),
    **dict.fromkeys(("to", "end", "enddate", "validto", "validuntil"), "until"),
}
_DATE_WORDS = {"since": "from|since|start|first|begin", "through": "thr(u|ough)|lastda", "until": "to$|til|end|expir"}
_DATED = re.compile(r"\d[-/. ]\w+,?[-/. ]\d")
_ENDS = {"until", "through"}
_ONE_DAY = timedelta(days=1)
# Keeps the search for overlaps, which compares a name's rows with each other, quick.
_ROWS_OF_ONE_NAME = 200


class _Claim(NamedTuple):
    line: int
    since: date
    until: date
    person: str | None
    unit: str | None
    # Whether the row gave `until`, which people often write as the last day.
    loose: bool


def read(text: TextIO) -> People:
    """One bad row refuses the whole table: leaving it out would bill someone else."""
    table: list[Row] = []
    for row in spreadsheet.rows(text, (), _COLUMNS):
        if isinstance(row, SetAside):
            raise _bad(row.line or 1, row.cause)
        table.append(row)
    if not table:
        raise Problem(Code.BAD_INPUT, "The table has no rows. To do without one, remove the setting people.")
    for row in table:
        if not ({"user", "account"} & row.cells.keys() and {"person", "unit"} & row.cells.keys()):
            raise _bad(row.header_line, "the header needs a column user or account, and a column person or unit")
    _check_other_columns(table)

    spelling, spellings = spreadsheet.date_spelling(table, _DATES, _in_order), _Spellings()
    logins: dict[tuple[str, str], list[_Claim]] = defaultdict(list)
    accounts: dict[tuple[str, str], list[_Claim]] = defaultdict(list)
    for row in table:
        user, person, unit, account, cluster = (row.cells.get(name, "") for name in _COLUMNS[:5])
        if any("\0" in cell for cell in row.cells.values()):
            raise _bad(row.line, "a character cannot be read. Save the table as CSV in UTF-8")
        if not user and not account:
            raise _bad(row.line, "the row has neither a user nor an account")
        if len(filled := [*filter(None, row.cells.values())]) == 1 and set(filled[0]) & set(spreadsheet.DELIMITERS):
            raise _bad(row.line, "the row has another separator than its header")
        claim = _Claim(
            row.line,
            *_days(row, spelling),
            spellings.person(person),
            spellings.unit(unit),
            bool(row.cells.get("until")),
        )
        if account and claim.unit:
            accounts[account, cluster.casefold()].append(claim._replace(person=None))
        if user:
            logins[user, cluster.casefold()].append(claim._replace(unit=None) if account else claim)
    return People(
        *([tie for key, claims in kind.items() for tie in _ties(*key, claims)] for kind in (logins, accounts))
    )


def _bad(line: int, cause: str) -> Problem:
    return Problem(Code.BAD_INPUT, f"On line {line}, {cause}.")


def _check_other_columns(table: list[Row]) -> None:
    """Notes and addresses are welcome. A column of ours under another name would be ignored, and change bills."""
    checked: set[tuple[int, str, bool]] = set()
    for row in table:
        for heading, cell in row.others.items():
            is_date = bool(_DATED.search(cell))
            if (row.header_line, heading, is_date) in checked:
                continue
            checked.add((row.header_line, heading, is_date))
            if meant := _meant(spreadsheet.bare_name(heading), is_date, _lacking(row)):
                raise _bad(
                    row.header_line,
                    f'the column {quoted(heading)} may stand for "{meant}", and ignoring it could bill the wrong '
                    f'unit. Name it "{meant}" to use it, or {quoted(f"note {heading}")} to have it ignored',
                )


def _lacking(row: Row) -> list[str]:
    present = row.cells.keys() | (_ENDS if _ENDS & row.cells.keys() else set[str]())
    return [name for name in _COLUMNS if name not in present]


def _meant(heading: str, is_date: bool, lacking: list[str]) -> str | None:
    if heading.startswith("note"):
        return None
    likely = [
        _OTHER_WORDS.get(heading),
        # Two swapped letters are too much of a short word for difflib.
        *(name for name in lacking if sorted(name) == sorted(heading.removesuffix("name"))),
        *get_close_matches(heading, lacking, 1, 0.8),
        *(name for name, words in _DATE_WORDS.items() if is_date and re.search(words, heading)),
    ]
    return next((name for name in likely if name in lacking), None)


class _Spellings:
    """Names that differ only in case or spaces are one, spelt as at first. Two would split a bill."""

    def __init__(self) -> None:
        self._persons: dict[str, str] = {}
        self._units: dict[str, str] = {}

    def person(self, text: str) -> str | None:
        name = " ".join(text.split())
        return self._persons.setdefault(name.casefold(), name) or None

    def unit(self, text: str) -> str | None:
        path = ""
        for part in unit_path(text).split("/"):
            below = f"{path}/{part}" if path else part
            path = self._units.setdefault(below.casefold(), below)
        return path or None


def _in_order(days: Mapping[str, date]) -> bool:
    return days.get("since", date.min) <= days.get("until", days.get("through", date.max))


def _days(row: Row, spelling: Spelling[date]) -> tuple[date, date]:
    days = spreadsheet.values(row, _DATES, spelling)
    for name in _DATES:
        if row.cells.get(name) and name not in days:
            raise _bad(row.line, f"{name} is {quoted(row.cells[name])}, which is no date. Write it like 2026-03-14")
    if "until" in days and "through" in days:
        raise _bad(row.line, "through stands instead of until. Give one of them")
    since, until = days.get("since", date.min), days.get("until", days.get("through", date.max))
    # Such as 1900-01-01 and 9999-12-31, which stand for "always".
    since, until = date.min if since.year < 1970 else since, date.max if until.year >= 9000 else until
    until += _ONE_DAY if "through" in days and until < date.max else timedelta()
    if since >= until:
        raise _bad(row.line, "the row ends before it starts. until is the first day that is not included")
    return since, max(until, date(1970, 1, 1))


def _ties(name: str, cluster: str, claims: list[_Claim]) -> Iterator[Tie]:
    if len(claims) > _ROWS_OF_ONE_NAME:  # an account may stand on the row of each of its members
        claims = list({claim[1:]: claim for claim in reversed(claims)}.values())[::-1]
    if len(claims) > _ROWS_OF_ONE_NAME:
        raise _bad(claims[-1].line, f"{quoted(name)} has over {_ROWS_OF_ONE_NAME} different rows")
    starts = {claim.since for claim in claims}
    claims = [
        claim._replace(until=claim.until + _ONE_DAY)
        if claim.loose and claim.until < date.max and claim.until not in starts and claim.until + _ONE_DAY in starts
        else claim
        for claim in claims
    ]
    for since, until in pairwise(sorted({day for claim in claims for day in (claim.since, claim.until)})):
        if holding := [claim for claim in claims if claim.since <= since < claim.until]:
            person = _settled(name, "person", holding)
            # A login that has passed to someone else does not take its unit along.
            unit = _settled(name, "unit", [claim for claim in holding if claim.person in (None, person)])
            yield Tie(name, cluster or None, since, until, person, unit)


def _settled(name: str, what: str, holding: list[_Claim]) -> str | None:
    """A row with no end gives way to one that starts later."""
    if not (saying := [claim for claim in holding if getattr(claim, what)]):
        return None
    newest = max(saying, key=lambda claim: claim.since)
    for claim in saying:
        if getattr(claim, what) != getattr(newest, what) and (claim.until < date.max or claim.since == newest.since):
            first, second = sorted((claim, newest))
            raise _bad(
                second.line,
                f"{quoted(name)} gets the {what} {quoted(getattr(second, what))}, but line {first.line} gives "
                f"{quoted(getattr(first, what))} for the same time. Remove one, or set since and until",
            )
    return getattr(newest, what)
