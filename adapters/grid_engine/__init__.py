"""Grid Engine: Sun's, Son of Grid Engine, Univa's or Altair's, and Open Cluster Scheduler."""

from ...model.schedulers import Scheduler
from ..format import Format, whole_lines
from ..unended import noticing_a_cut
from . import accounting, fields
from .look_alikes import LOOK_ALIKES
from .sources import sources

__all__ = ["FORMATS", "LOOK_ALIKES", "sources"]

FORMATS: tuple[Format, ...] = (
    Format(
        name="grid-engine-accounting",
        scheduler=Scheduler.GRID_ENGINE,
        about="Grid Engine's accounting file, with colons or as JSON lines.",
        recognises=fields.recognises,
        read=noticing_a_cut(accounting.read),
        whole=whole_lines,
        holds_only_runs=True,
    ),
)
