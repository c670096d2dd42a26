"""The `dailyStatistics` field, and those for LSF's configuration."""

from typing import Annotated

from ..reports.lsf import daily, pools, resources
from ..reports.lsf import parameters as parameter_report
from ..reports.lsf.answers import (
    DailyStatisticsPage,
    ParameterChangeList,
    ParameterList,
    ResourcePoolList,
    SharedResourceList,
)
from .context import Asked
from .inputs import After, During, First, GroupBy, UnitDepth, Where, argument, filter_of, span_of
from .scalars import Moment

_OneCluster = Annotated[str | None, argument("Only this LSF cluster. Default: all.")]
_At = Annotated[
    Moment | None, argument("As it was known at this moment, in the reporting zone. Default: as last seen.")
]


def daily_statistics(
    context: Asked,
    during: During = None,
    group_by: GroupBy = None,
    where: Where = None,
    summarize: Annotated[bool | None, argument("Merges the days.")] = False,
    unit_depth: UnitDepth = None,
    first: First = None,
    after: After = None,
) -> DailyStatisticsPage:
    """LSF RTM's Daily Statistics, for any cluster with job records: whole jobs, booked on the day they ended."""
    question = daily.Question(span_of(during), tuple(group_by or ()), filter_of(where), bool(summarize), unit_depth)
    return daily.daily_statistics(context.query, question, context.page(first, after))


def parameters(
    context: Asked,
    cluster: _OneCluster = None,
    search: Annotated[str | None, argument("Text to find in the name, value or description, in any case.")] = None,
    at: _At = None,
) -> ParameterList:
    """LSF's parameters, from lsb.params and bparams."""
    return parameter_report.parameters(context.query, cluster, search, at)


def parameter_changes(context: Asked, cluster: _OneCluster = None, during: During = None) -> ParameterChangeList:
    """Which of LSF's parameters were added, removed or changed, and when."""
    return parameter_report.parameter_changes(context.query, cluster, span_of(during))


def shared_resources(context: Asked, cluster: _OneCluster = None, at: _At = None) -> SharedResourceList:
    """LSF's shared resources, from bhosts -s, lshosts -s and lsload -s."""
    return resources.shared_resources(context.query, cluster, at)


def resource_pools(context: Asked, cluster: _OneCluster = None, at: _At = None) -> ResourcePoolList:
    """LSF's guaranteed resource pools and their SLAs, from bresources -g and bsla."""
    return pools.resource_pools(context.query, cluster, at)
