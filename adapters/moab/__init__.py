"""Moab Workload Manager."""

from ...model.schedulers import Scheduler
from ..format import Format
from . import events, nodes, profile, queue, statistics
from .look_alikes import LOOK_ALIKES
from .sources import sources

__all__ = ["FORMATS", "LOOK_ALIKES", "sources"]

FORMATS: tuple[Format, ...] = (
    Format(
        "moab-profile",
        Scheduler.MOAB,
        "The XML of `mcredctl -q profile ... --format=xml`, or a day file from Moab's stats folder.",
        profile.recognises,
        profile.read,
        holds_figures=True,
    ),
    Format(
        "moab-statistics",
        Scheduler.MOAB,
        "The XML of `showstats --xml` or `mstats --xml`.",
        statistics.recognises,
        statistics.read,
    ),
    Format("moab-queue", Scheduler.MOAB, "The XML of `showq --xml`.", queue.recognises, queue.read),
    Format("moab-nodes", Scheduler.MOAB, "The XML of `mdiag -n --xml`.", nodes.recognises, nodes.read),
    events.FORMAT,
)
