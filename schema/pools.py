"""The `resourcePools` field."""

import strawberry

from ..reports.lsf import pools as report
from .basics import AnswerWarning, Moment, about, warnings
from .context import Info
from .parameters import At, OneCluster


@strawberry.type(description="An SLA's part in a pool, in the pool's unit.")
class PoolConsumer:
    name: str = about("The SLA, or service class.")
    guaranteed: float | None = about("How much the pool guarantees it.")
    used: float | None = about("How much of that guarantee it uses.")
    total_used: float | None = about("How much of the pool it uses in all, which can be above its guarantee.")
    seen_at: Moment = about("The last time, up to `at`, that these figures are known to have held.")


@strawberry.type(
    description="A guaranteed resource pool. Figures are in its own unit, so those of different types do not add up. "
    "One that is known from bsla alone has only its type and consumers."
)
class ResourcePool:
    cluster: str = about("The cluster that has it.")
    name: str = about("As in lsb.resources.")
    type: str | None = about("What it counts: slots, hosts, package or resource.")
    status: str | None = about("As LSF prints it, such as ok or overcommitted.")
    total: float | None = about("The size of the pool.")
    free: float | None = about("How much of it no job uses.")
    guaranteed: float | None = about("How much is guaranteed to all its consumers.")
    used: float | None = about("How much of the guarantees is in use.")
    consumers: list[PoolConsumer] = about("By name. bresources -g without -l lists none.")
    unit: str | None = about("What one package holds, or which resource is counted: `slots=2:mem=8000`.")
    distribution: str | None = about("The consumers' shares, as configured.")
    loan_policies: str | None = about("Which jobs may borrow unused guarantees, as configured.")
    host_selection: str | None = about("The hosts and host groups that it draws on, as configured.")
    seen_at: Moment = about("The last time, up to `at`, that its status and figures are known to have held.")


@strawberry.type(description="Guaranteed resource pools of LSF clusters.")
class ResourcePoolList:
    rows: list[ResourcePool] = about("By cluster and name.")
    warnings: list[AnswerWarning] = warnings()


def resource_pools(info: Info, cluster: OneCluster = None, at: At = None) -> ResourcePoolList:
    """LSF's guaranteed resource pools and their SLAs, from bresources -g and bsla."""
    return info.context.finish(report.resource_pools(info.context.query, cluster, at))
