"""What /metrics counts, which shows applications that the lists leave out.

With yarn.webapp.filter-entity-list-by-user, a list has only what the user who asks may view, and does not say so.
Applications come and go while we ask, so the lists are asked for between two counts.
"""

from typing import NamedTuple

from ...model.errors import Problem
from .client import Active
from .documents import amount, members
from .readings import total


class Counts(NamedTuple):
    # Both since this ResourceManager became active. What it recovered alive counts as submitted again.
    submitted: int
    ended: int
    live: int


class Listed(NamedTuple):
    # With those that ended so lately that they may still count as live.
    live: int
    ended: int
    # The most that can have been submitted since the last poll. None if YARN may have forgotten some of those.
    new: int | None


def counts(manager: Active) -> Counts | None:
    """Applications must not wait for counts that cannot be read. The other source reports that."""
    try:
        metrics = members(manager.document("metrics"), "clusterMetrics")
    except Problem:
        return None
    submitted = amount(metrics.get("appsSubmitted"))
    ended = total(amount(metrics.get(name)) for name in ("appsCompleted", "appsFailed", "appsKilled"))
    live = total(amount(metrics.get(name)) for name in ("appsPending", "appsRunning"))
    if submitted is None or ended is None:
        return None
    # Gauges can drift, so the counters must bear them out.
    return Counts(submitted, ended, min(live or 0, submitted - ended))


def are_left_out(submitted_at_last_poll: int | None, first: Counts, listed: Listed, last: Counts) -> bool:
    live_throughout = first.live - (last.ended - first.ended)
    if live_throughout > listed.live:
        return True
    # YARN forgets the oldest first, so it still has the one that ended last.
    if first.ended and not listed.ended:
        return True
    if submitted_at_last_poll is None or listed.new is None:
        return False
    return first.submitted - submitted_at_last_poll > listed.new
