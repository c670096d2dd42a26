"""The `clusters` field."""

import strawberry

from ..model.enums import Origin, Scheduler
from ..reports import clusters as report
from .basics import AnswerWarning, Moment, about, warnings
from .context import Info


@strawberry.type(description="An unbroken stretch of time that one origin knows about.")
class Coverage:
    origin: Origin = about("The kind of source.")
    since: Moment = about("Its start.")
    until: Moment = about("Its end, which is not included.")


@strawberry.type(description="One thing that is polled: a command, a server or the logs.")
class PolledSource:
    name: str = about("As `corehours collect` names it.")
    last_collected_at: Moment | None = about("When it was last polled with success.")
    last_error: str | None = about("Why it fails now. Null when it works.")


@strawberry.type(description="A cluster that is stored or configured.")
class Cluster:
    name: str = about("As it was named at import, or in the settings.")
    scheduler: Scheduler = about("The software that runs it.")
    timezone: str = about("The zone of local times in its logs.")
    cores: int | None = about("Its size now, in cores, if that is known.")
    coverage: list[Coverage] = about("What is stored for it.")
    last_collected_at: Moment | None = about("When any of its sources was last polled with success.")
    last_error: str | None = about("Why any of its sources fails now. Null when all work.")
    sources: list[PolledSource] = about("Each source that has been polled.")


@strawberry.type(description="The clusters.")
class ClusterList:
    rows: list[Cluster] = about("By name.")
    warnings: list[AnswerWarning] = warnings()


def clusters(info: Info) -> ClusterList:
    """The clusters, and for which times each has data."""
    return info.context.finish(report.clusters(info.context.query))
