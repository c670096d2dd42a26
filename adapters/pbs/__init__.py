"""Torque, PBS Pro and OpenPBS."""

from ...model.schedulers import Scheduler
from ..format import Format, whole_lines
from ..unended import noticing_a_cut
from . import log
from .look_alikes import LOOK_ALIKES

__all__ = ["FORMATS", "LOOK_ALIKES"]

FORMATS: tuple[Format, ...] = (
    Format(
        name="pbs-log",
        scheduler=Scheduler.PBS,
        about="A file of server_priv/accounting, from Torque, PBS Pro or OpenPBS.",
        recognises=log.recognises,
        read=noticing_a_cut(log.read),
        whole=whole_lines,
        holds_only_runs=True,
    ),
)
