"""Moab Workload Manager."""

from ...model.words import Scheduler
from ..format import Format
from . import profile

FORMATS: tuple[Format, ...] = (
    Format(
        "moab-profile",
        Scheduler.MOAB,
        "The XML of `mcredctl -q profile ... --format=xml`, or a day file from Moab's stats folder.",
        profile.recognises,
        profile.read,
    ),
)
