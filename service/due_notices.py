"""Which messages the budgets call for now, and their words."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from ..model.errors import quoted
from ..model.settings.billing import Budget
from ..model.settings.budgets import filter_of, span_of
from ..model.settings.declared import Settings
from ..model.settings.prices import RESOURCES
from ..model.time import clock, spans
from ..model.time.intervals import TimeRange
from ..reports.billing.answers import BudgetRow
from ..reports.billing.budgets import Standing, standings
from ..reports.query.context import QueryContext

# Logs come late, so a period still counts for so long after its end.
_LATE_DAYS = 3
# Before so much of a period has gone, its pace means little.
_FORECAST_AFTER_DAYS = 3
_UNITS = {resource.measure: resource.unit for resource in RESOURCES}


class Address(NamedTuple):
    """Where a URL stands in the settings, counted from 1. People are told this, and never the URL."""

    budget: str
    budget_number: int
    recipient: int

    def __str__(self) -> str:
        return f"Budget {quoted(self.budget)} (number {self.budget_number}), recipient {self.recipient}"


class Notice(NamedTuple):
    id: str
    address: Address
    title: str
    body: str


def addresses(number: int, budget: Budget) -> list[tuple[Address, str]]:
    """Each with its URL."""
    return [(Address(budget.name, number, place), url) for place, url in enumerate(budget.recipients, 1)]


def due(query: QueryContext) -> dict[str, list[Notice]]:
    """By URL, whether or not they were sent."""
    watched = [
        (number, period)
        for number, budget in enumerate(query.budgets, 1)
        if budget.recipients
        for period in _periods(query, budget)
    ]
    found: dict[str, dict[str, Notice]] = {}
    for (number, budget), limits in zip(watched, standings(query, [budget for _, budget in watched]), strict=True):
        for standing in limits:
            for share in _occasions(query, budget, standing):
                title, body = _words(query.settings, standing, share)
                for address, url in addresses(number, budget):
                    notice = Notice(_id(budget, standing, share, url), address, title, body)
                    found.setdefault(url, {}).setdefault(notice.id, notice)
    return {url: list(by_id.values()) for url, by_id in found.items()}


def _periods(query: QueryContext, budget: Budget) -> Iterator[Budget]:
    """The budget once for each period that counts. Early in a month, `this-month` is also the one before."""

    def period_at(moment: int) -> TimeRange:
        return spans.resolve(span_of(budget), query.zone, moment, query.settings.fiscal_year_starts).stretch

    def counts(since: int, until: int) -> bool:
        return since <= query.now < until + _LATE_DAYS * clock.DAY

    current = period_at(query.now)
    for since, until in sorted({period_at(query.now - days * clock.DAY) for days in range(1, _LATE_DAYS + 1)}):
        # Yesterday's `last-30d` is no period that has ended: today's holds nearly all of it.
        if until <= current[0] and counts(since, until):
            first, last = (clock.local(moment, query.zone).date() for moment in (since, until - 1))
            yield replace(budget, period=None, since=first, through=last)
    if counts(*current):
        yield budget


def _occasions(query: QueryContext, budget: Budget, standing: Standing) -> Iterator[Decimal | None]:
    """The thresholds that are reached, and None for a forecast."""
    used, limit, row = standing.used, standing.limit, standing.row
    if not used:  # else a limit of 0 would be spent from the start
        return
    yield from (share for share in sorted(budget.thresholds) if used >= limit * Fraction(share))
    has_pace = query.now >= clock.instant(row.start) + _FORECAST_AFTER_DAYS * clock.DAY
    if has_pace and used < limit and row.runs_out_at:
        yield None


def _id(budget: Budget, standing: Standing, share: Decimal | None, url: str) -> str:
    """Stores hold these, so any change to what goes in sends every message again."""
    where = filter_of(budget)
    names = [{each.name: sorted(set(part[each])) for each in part} for part in (where.only, where.excluded)]
    occasion = "forecast" if share is None else Fraction(share)
    parts = [budget.name, names, _days(standing.row), standing.measure, standing.limit, occasion, url]
    return sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()


def _days(row: BudgetRow) -> tuple[date, date]:
    return row.start.date(), row.end.date() - timedelta(days=1)


def _words(settings: Settings, standing: Standing, share: Decimal | None) -> tuple[str, str]:
    row, unit = standing.row, _UNITS.get(standing.measure, settings.currency)
    site, name = _one_line(settings.site_name or "corehours"), _one_line(row.name)
    limit = f"{_figure(row.limit)} {unit}"
    what = "is forecast to run out of" if share is None else f"has reached {(share * 100).normalize():f} % of"
    title = f'{site}: budget "{name}" {what} its {limit}'
    first, last = _days(row)
    lines = [f"{title}.", "", f"Period: {first} through {last}", f"Used: {_figure(row.used)} of {limit}"]
    if row.runs_out_at is None:
        lines.append("It is not forecast to run out within its period.")
    else:
        label = "Ran out" if standing.used >= standing.limit else "Runs out at the present pace"
        lines.append(f"{label}: {row.runs_out_at:%Y-%m-%d %H:%M %Z}")
    if not row.complete:
        lines.append("The figure is incomplete: part of the use is unknown or in doubt. `corehours budgets` says why.")
    return title, "\n".join(lines)


def _figure(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00") if amount >= 1 else f"{amount:.3g}"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
