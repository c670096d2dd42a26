"""Apache Hadoop YARN."""

from ...model.schedulers import Scheduler
from ..format import Format, whole_lines
from ..unended import noticing_a_cut
from . import saved_state, summary
from .recognition import recognises
from .replies import read
from .sources import sources

__all__ = ["FORMATS", "sources"]

FORMATS: tuple[Format, ...] = (
    Format(
        name="yarn-apps",
        scheduler=Scheduler.YARN,
        about="A saved reply of the ResourceManager's /ws/v1/cluster/apps or /apps/<id>, or of the Timeline server's "
        "/ws/v1/applicationhistory/apps, as JSON or XML.",
        recognises=recognises,
        read=read,
        lists_runs=True,
    ),
    *saved_state.FORMATS,
    Format(
        name=summary.NAME,
        scheduler=Scheduler.YARN,
        about="The ResourceManager's rm-appsummary.log, or its main log where that holds the summary lines.",
        recognises=summary.recognises,
        read=noticing_a_cut(summary.read),
        whole=whole_lines,
        holds_only_runs=True,
    ),
)
