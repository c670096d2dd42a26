"""The `schedulerStatistics` field."""

from typing import Annotated

import strawberry

from ..reports.moab import statistics as report
from .attributes import Attribute, attributes
from .basics import Moment, about, argument
from .context import Info


@strawberry.type(
    description="Moab's figures since its counters started, and its state when seen. Shares are fractions: 1 is 100 %. "
    "An average is null if its divisor is 0."
)
class SchedulerStatistics:
    seen_at: Moment = about("When Moab gave them.")
    since: Moment | None = about("When the counters started (statInitTime).")
    uptime_seconds: float | None = about("How long the scheduler had been up, in seconds (TSchedDuration).")
    running_jobs: int | None = about("Jobs running (GCAJobs).")
    eligible_jobs: int | None = about("Waiting jobs that were allowed to start (GCEJobs).")
    idle_jobs: int | None = about("All waiting jobs, blocked ones included (GCIJobs).")
    eligible_share: float | None = about("Eligible over idle jobs.")
    jobs_submitted: int | None = about("Jobs submitted (TSubmitJC).")
    jobs_started: int | None = about("Starts of jobs, restarts included (TStartJC).")
    jobs_ended: int | None = about("Jobs that ran to an end, well or not (TJC).")
    jobs_successful: int | None = about("Jobs that Moab counts as successful (SCJC).")
    successful_share: float | None = about("Successful over ended jobs.")
    wait_seconds_mean: float | None = about("The mean wait of the jobs that ended, in seconds (AQT).")
    wait_seconds_max: float | None = about("The longest wait of a job that ended, in seconds (MQT).")
    expansion_factor_weighted: float | None = about(
        "Wait plus run time, over time limit, with ended jobs weighted by core time (AXF)."
    )
    expansion_factor_max: float | None = about("The largest expansion factor of a job that ended (MXF).")
    dedicated_core_hours: float | None = about("Core-hours allocated to jobs (GPHDed).")
    available_core_hours: float | None = about("Core-hours that the cluster had on offer (GPHAvl).")
    utilization: float | None = about("Dedicated over available core-hours.")
    busy_cores: int | None = about("Cores that were up and not idle (UPP less IPC).")
    total_cores: int | None = about("Cores that were up (UPP).")
    busy_share: float | None = about("Busy over total cores.")
    walltime_accuracy_mean: float | None = about("Run time over time limit: the mean of ended jobs (TJA / TJC).")
    cpu_efficiency: float | None = about("Core time really used over core time allocated (TPSU / TPSD).")
    backlog_seconds: float | None = about(
        "Moab's estimate of the seconds to finish all running and waiting jobs, at past accuracy and utilization."
    )
    backlog_seconds_mean: float | None = about(
        "The seconds that all cores would need for the mean amount of running and waiting work (ATAPH and ATQPH)."
    )
    attributes: list[Attribute] = attributes("Every attribute, or those named. A counter that Moab left out is 0.")


def scheduler_statistics(
    info: Info, cluster: Annotated[str, argument("The Moab cluster.")]
) -> SchedulerStatistics | None:
    """Moab's cumulative statistics (mstats, showstats), as last seen. Null if none are stored."""
    answer = report.scheduler_statistics(info.context.query, cluster)
    return None if answer is None else info.context.finish(answer)
