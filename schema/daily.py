"""The `dailyStatistics` field."""

from typing import Annotated

import strawberry

from ..model.enums import Dimension, Scheduler
from ..reports.lsf import daily as report
from ..reports.query.dimensions import DIMENSIONS
from .basics import AnswerWarning, Moment, about, argument, next_page, warnings
from .context import Info
from .inputs import After, During, First, GroupBy, UnitDepth, Where, filter_of, span_of


def _key(dimension: Dimension) -> None:
    return about(f"{DIMENSIONS[dimension].about} Null unless grouped by.")


@strawberry.type(description="The jobs of one group that ended on one day, each counted whole.")
class DailyStatisticsRow:
    start: Moment | None = about("The start of the day; of the span, if summarized.")
    end: Moment | None = about("The end of the day, which is not included; of the span, if summarized.")
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order.")
    cluster: str | None = _key(Dimension.CLUSTER)
    scheduler: Scheduler | None = _key(Dimension.SCHEDULER)
    user: str | None = _key(Dimension.USER)
    group: str | None = _key(Dimension.GROUP)
    queue: str | None = _key(Dimension.QUEUE)
    account: str | None = _key(Dimension.ACCOUNT)
    qos: str | None = _key(Dimension.QOS)
    host: str | None = about(
        "The execution host. It gets its slots, an equal part of the CPU time, and the job if first."
    )
    application: str | None = _key(Dimension.APPLICATION)
    job_size: str | None = _key(Dimension.JOB_SIZE)
    person: str | None = _key(Dimension.PERSON)
    unit: str | None = _key(Dimension.UNIT)
    rtm_result: str | None = about("Under RESULT: DONE or EXIT.")
    total_jobs: int = about("Jobs. A requeued attempt adds its time, but no job and no slots.")
    total_slots: float | None = about("The sum of the jobs' slots.")
    slot_seconds: float | None = about("RTM's Total W-Time: run time times slots, in seconds.")
    slot_seconds_mean: float | None = about("RTM's Avg W-Time: slotSeconds over totalJobs.")
    system_seconds: float | None = about("System CPU time, in seconds.")
    user_seconds: float | None = about("User CPU time, in seconds. Null where the scheduler gives only the sum.")
    cpu_seconds: float | None = about("User plus system CPU time, in seconds.")
    cpu_efficiency: float | None = about("CPU time over slotSeconds, of the jobs that have both. 1 is 100 %.")


@strawberry.type(description="A page of daily statistics.")
class DailyStatisticsPage:
    rows: list[DailyStatisticsRow] = about("By day, then by slotSeconds, largest first.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings()


def daily_statistics(
    info: Info,
    during: During = None,
    group_by: GroupBy = None,
    where: Where = None,
    summarize: Annotated[bool | None, argument("Merges the days.")] = False,
    unit_depth: UnitDepth = None,
    first: First = None,
    after: After = None,
) -> DailyStatisticsPage:
    """LSF RTM's Daily Statistics, for any cluster with job records: whole jobs, booked on the day they ended."""
    question = report.Question(span_of(during), tuple(group_by or ()), filter_of(where), bool(summarize), unit_depth)
    return info.context.finish(report.daily_statistics(info.context.query, question, info.context.page(first, after)))
