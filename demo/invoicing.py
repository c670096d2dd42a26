"""Closes the demo's past months."""

from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from ..model.access import LOCAL
from ..model.dimensions import Dimension
from ..model.time.spans import Span
from ..reports.invoicing.closing import Order
from ..service import invoicing
from ..service.service import Service
from .site import first_day

# A site waits for the jobs that ran over the month's end.
_DELAY = timedelta(days=5)


def close_months(service: Service, now: int) -> None:
    first, latest = first_day(now), datetime.fromtimestamp(now // 1000, UTC) - _DELAY
    month = first
    while month + relativedelta(months=1) <= latest:
        invoicing.close(service, Order(Span(period=f"{month:%Y-%m}"), Dimension.ACCOUNT), LOCAL.name, dry_run=False)
        if month == first:
            invoicing.grant(service, "physics", "40.00", "Jobs lost in a storage outage", LOCAL.name)
        month += relativedelta(months=1)
