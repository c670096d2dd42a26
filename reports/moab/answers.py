"""The answers of `profiles` and `schedulerStatistics`."""

from datetime import datetime
from enum import StrEnum

import strawberry

from ...model.dimensions import Dimension
from ...model.records import view_of
from ..query.answers import AnswerWarning, Report, Rows, about, next_page, publish, warnings_field
from .attributes import Attribute, Attributes, attributes_field


class CredentialType(StrEnum):
    USER = "USER"
    GROUP = "GROUP"
    ACCOUNT = "ACCOUNT"
    CLASS = "CLASS"
    QOS = "QOS"

    @property
    def view(self) -> str:
        return view_of(Dimension.QUEUE if self is CredentialType.CLASS else Dimension[self.name])


publish(
    CredentialType,
    "What Moab keeps profiles of. The five describe the same jobs, so never add one type to another.",
    {
        CredentialType.USER: "A login.",
        CredentialType.GROUP: "A Unix group.",
        CredentialType.ACCOUNT: "An account, or project.",
        CredentialType.CLASS: "A class, which is Moab's word for a queue.",
        CredentialType.QOS: "A quality of service.",
    },
)


@strawberry.type(
    description="One credential in one slot or bucket. A figure is null if Moab did not send what it needs, "
    "and an average is null if its divisor is 0."
)
class ProfileRow:
    type: CredentialType = about("The kind of credential.")
    name: str = about("The credential's name.")
    start: datetime = about("The start of the slot or bucket.")
    end: datetime = about("Its end, which is not included.")
    hours_observed: float = about("The length of the slots that have data, in hours. An unfinished one counts whole.")
    dedicated_core_hours: float | None = about("Core-hours allocated to running jobs (TPSD). This is usage.")
    utilized_core_hours: float | None = about("Core-hours that running jobs really used (TPSU).")
    dedicated_memory_gib_hours: float | None = about("Memory allocated to running jobs, in GiB-hours (TMSD).")
    utilized_memory_gib_hours: float | None = about("Memory that running jobs really used, in GiB-hours (TMSU).")
    cpu_efficiency: float | None = about("Utilized over dedicated core time (TPSU / TPSD). 1 is 100 %.")
    busy_cores_mean: float | None = about("Dedicated core-hours over the hours observed, in cores.")
    active_cores_mean: float | None = about("Cores of running jobs, per iteration (TAPC / IC), weighted by time.")
    active_nodes_mean: float | None = about("Nodes of running jobs, per iteration (TANC / IC), weighted by time.")
    waiting_core_hours_mean: float | None = about(
        "Core-hours that waiting jobs asked for, per iteration (TQPH / IC), weighted by time."
    )
    jobs_ended: int | None = about("Jobs that ran to an end, well or not (TJC).")
    ended_core_hours: float | None = about("Core-hours of the whole runs of the jobs that ended (TPSE).")
    ended_requested_core_hours: float | None = about("Core-hours that the jobs that ended had asked for (TPSR).")
    wait_seconds_mean: float | None = about("The mean wait of the jobs that ended, in seconds (TQT / TJC).")
    wait_seconds_max: float | None = about("The longest wait of a job that ended, in seconds (MQT).")
    run_seconds_mean: float | None = about("The mean run time of the jobs that ended, in seconds (TET / TJC).")
    expansion_factor_mean: float | None = about(
        "Wait plus run time, over time limit: the mean of the jobs that ended (TXF / TJC)."
    )
    expansion_factor_max: float | None = about("The largest expansion factor of a job that ended (MXF).")
    bypasses_mean: float | None = about("How often backfill passed a job that ended, on average (TBP / TJC).")
    bypasses_max: float | None = about("The most often that backfill passed one job that ended (MBP).")
    walltime_accuracy_mean: float | None = about(
        "Run time over time limit: the mean of the jobs that ended (TJA / TJC). 1 is 100 %."
    )
    walltime_accuracy_weighted: float | None = about(
        "Run time over time limit, with ended jobs weighted by core time (TNJA / TPSE). 1 is 100 %."
    )
    job_cores_mean: float | None = about("The mean size of the jobs that ended, in cores (TNJC / TJC).")
    jobs_started: int | None = about("Starts of jobs, restarts included (TStartJC).")
    wait_seconds_per_start: float | None = about("Seconds since submission, per start (TStartQT / TStartJC).")
    expansion_factor_per_start: float | None = about(
        "Wait plus time limit, over time limit, per start (TStartXF / TStartJC)."
    )
    cores_per_start: float | None = about(
        "Cores per start (TStartPC / TStartJC). It can be too high, since Moab can add ended jobs to TStartPC."
    )
    jobs_submitted: int | None = about("Jobs submitted (TSubmitJC).")
    submitted_core_hours: float | None = about("Core-hours that the jobs submitted asked for (TSubmitPH).")
    core_hours_per_submit: float | None = about("Core-hours asked for, per job submitted (TSubmitPH / TSubmitJC).")
    figures: strawberry.Private[Attributes]
    attributes: list[Attribute] = attributes_field(
        "Every attribute that Moab sent, site metrics included, or those named."
    )


@strawberry.type(description="A page of profile rows.")
class ProfilePage(Report):
    rows: Rows[ProfileRow] = about("By start, then name. Time that Moab did not record has no row.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
    # Of all its rows, for the columns of CSV.
    attribute_names: strawberry.Private[list[str]]


@strawberry.type(
    description="Moab's figures since its counters started, and its state when seen. Shares are fractions: 1 is 100 %. "
    "An average is null if its divisor is 0."
)
class SchedulerStatistics:
    seen_at: datetime = about("When Moab gave them.")
    since: datetime | None = about("When the counters started (statInitTime).")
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
    figures: strawberry.Private[Attributes]
    attributes: list[Attribute] = attributes_field(
        "Every attribute, or those named. A counter that Moab left out is 0."
    )

    @property
    def attribute_names(self) -> list[str]:
        return sorted(self.figures.values)
