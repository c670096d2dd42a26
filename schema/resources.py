"""The `sharedResources` field."""

import strawberry

from ..reports.lsf import resources as report
from .basics import AnswerWarning, Moment, about, warnings
from .context import Info
from .parameters import At, OneCluster


@strawberry.type(description="One instance of a resource that hosts share, such as a licence, in its own unit.")
class SharedResource:
    cluster: str = about("The cluster that has it.")
    name: str = about("The resource. Its instances have the same name.")
    hosts: list[str] = about("The hosts that share this instance, as LSF lists them.")
    total: float | None = about("How much there is: the value from lshosts or lsload, or else available plus reserved.")
    available: float | None = about("How much is left. bhosts -s prints this under TOTAL.")
    reserved: float | None = about("How much jobs have reserved.")
    value: str | None = about("The value of a resource that is not a number.")
    seen_at: Moment = about("The last time, up to `at`, that all of this is known to have held.")


@strawberry.type(description="Shared resources of LSF clusters.")
class SharedResourceList:
    rows: list[SharedResource] = about("By cluster, name and hosts.")
    warnings: list[AnswerWarning] = warnings()


def shared_resources(info: Info, cluster: OneCluster = None, at: At = None) -> SharedResourceList:
    """LSF's shared resources, from bhosts -s, lshosts -s and lsload -s."""
    return info.context.finish(report.shared_resources(info.context.query, cluster, at))
