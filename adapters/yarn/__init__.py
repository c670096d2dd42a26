"""Apache Hadoop YARN."""

from ...model.words import Scheduler
from ..format import Format
from .recognition import recognises
from .replies import read

FORMATS: tuple[Format, ...] = (
    Format(
        name="yarn-apps",
        scheduler=Scheduler.YARN,
        about="A saved reply of the ResourceManager's /ws/v1/cluster/apps or /apps/<id>, as JSON or XML.",
        recognises=recognises,
        read=read,
    ),
)
