"""The `profiles` and `schedulerStatistics` fields."""

from typing import Annotated

from ..model.enums import Interval
from ..reports.moab import profiles as profile_report
from ..reports.moab import statistics
from ..reports.moab.answers import CredentialType, ProfilePage, SchedulerStatistics
from .context import Asked
from .inputs import After, During, First, argument, span_of


def profiles(
    context: Asked,
    cluster: Annotated[str, argument("The Moab cluster.")],
    type: Annotated[CredentialType, argument("The kind of credential.")],
    name: Annotated[list[str] | None, argument("Only the credentials with these names. Default: all.")] = None,
    during: During = None,
    interval: Annotated[
        Interval | None, argument("Combines slots into buckets. A slot counts whole in the one that holds its start.")
    ] = None,
    first: First = None,
    after: After = None,
) -> ProfilePage:
    """Moab credential profiles. Without an interval: Moab's own slots."""
    question = profile_report.Question(cluster, type, None if name is None else tuple(name), span_of(during), interval)
    return profile_report.profiles(context.query, question, context.page(first, after))


def scheduler_statistics(
    context: Asked, cluster: Annotated[str, argument("The Moab cluster.")]
) -> SchedulerStatistics | None:
    """Moab's cumulative statistics (mstats, showstats), as last seen. Null if none are stored."""
    return statistics.scheduler_statistics(context.query, cluster)
