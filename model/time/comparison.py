"""The span that another is compared with."""

from dataclasses import replace
from enum import StrEnum

from dateutil.relativedelta import relativedelta

from ..errors import Code, Problem
from . import clock
from .spans import EARLIEST, Bounds


class Comparison(StrEnum):
    PERIOD_BEFORE = "PERIOD_BEFORE"
    YEAR_BEFORE = "YEAR_BEFORE"


def compared(bounds: Bounds, comparison: Comparison) -> Bounds:
    """Whole months go back by months, and whole days by days, however long those were."""
    if bounds.since is None or bounds.until is None:
        raise Problem(Code.INVALID_ARGUMENT, "compare needs a span with both ends, such as a period.")
    start, end = (clock.local(at, bounds.zone) for at in bounds.stretch)
    is_of_days = clock.whole_days(*bounds.stretch, bounds.zone) == bounds.stretch
    if comparison is Comparison.YEAR_BEFORE:
        step = relativedelta(years=1)
    elif is_of_days and start.day == end.day == 1:
        step = relativedelta(end.date(), start.date())
    else:
        step = relativedelta(days=(end.date() - start.date()).days)

    if is_of_days:
        since, until = (clock.midnight(moment.date() - step, bounds.zone) for moment in (start, end))
    elif comparison is Comparison.YEAR_BEFORE:
        since, until = (clock.instant(moment - step) for moment in (start, end))
    else:
        since, until = 2 * bounds.since - bounds.until, bounds.since
    if not EARLIEST <= since < until:
        raise Problem(Code.INVALID_ARGUMENT, "There is no such earlier span to compare with.")
    return replace(bounds, since=since, until=until)
