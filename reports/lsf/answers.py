"""The answers of `dailyStatistics`, and of the reports on LSF's configuration."""

from collections.abc import Sequence
from datetime import datetime

import strawberry

from ...model.dimensions import Dimension
from ..query.answers import (
    NOT_ASKED,
    AnswerWarning,
    Report,
    Rows,
    about,
    dimension_fields,
    next_page,
    warnings_field,
    with_fields,
)

# In RTM's order. Its result has a field of its own.
_FIRST_KEYS = (Dimension.CLUSTER, Dimension.SCHEDULER, Dimension.USER, Dimension.GROUP)
_KEYS = [dimension for dimension in dict.fromkeys((*_FIRST_KEYS, *Dimension)) if dimension is not Dimension.RESULT]
_HOST = "The execution host. It gets its slots, an equal part of the CPU time, and the job if first."
_CONDITION = "When the value holds, from the `#if time(...)` lines of lsb.params. Null: always."


@strawberry.type(description="The jobs of one group that ended on one day, each counted whole.")
@with_fields({**dimension_fields(_KEYS), "host": (str | None, about(_HOST, default=NOT_ASKED))}, after="keys")
class DailyStatisticsRow:
    start: datetime | None = about("The start of the day; of the span, if summarized.")
    end: datetime | None = about("The end of the day, which is not included; of the span, if summarized.")
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order.")
    rtm_result: str | None = about("Under RESULT: DONE or EXIT.", default=NOT_ASKED)
    total_jobs: int = about("Jobs. A requeued attempt adds its time, but no job and no slots.")
    total_slots: float | None = about("The sum of the jobs' slots.")
    slot_seconds: float | None = about("RTM's Total W-Time: run time times slots, in seconds.")
    slot_seconds_mean: float | None = about("RTM's Avg W-Time: slotSeconds over totalJobs.")
    system_seconds: float | None = about("System CPU time, in seconds.")
    user_seconds: float | None = about("User CPU time, in seconds. Null where the scheduler gives only the sum.")
    cpu_seconds: float | None = about("User plus system CPU time, in seconds.")
    cpu_efficiency: float | None = about("CPU time over slotSeconds, of the jobs that have both. 1 is 100 %.")


@strawberry.type(description="A page of daily statistics.")
class DailyStatisticsPage(Report):
    rows: Rows[DailyStatisticsRow] = about("By day, then by slotSeconds, largest first.")
    total: DailyStatisticsRow = about("All rows of all pages together. It has no keys.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
    columns: strawberry.Private[Sequence[str] | None]


@strawberry.type(
    name="Parameter",
    description="A parameter of an LSF cluster. It has a row for each condition in lsb.params, and one from bparams "
    "only if the file does not have that value.",
)
class ParameterRow:
    cluster: str = about("The cluster that has it.")
    name: str = about("As in lsb.params.")
    value: str | None = about("As written, less the unit that bparams adds. Null if unset. 2147483647 is no limit.")
    condition: str | None = about(_CONDITION)
    default: str | None = about("What LSF uses if it is not set. Null if there is none, or it is not known for sure.")
    description: str | None = about("What it does. Null for one that corehours does not know.")
    source: str = about("`lsb.params` for a value as configured; `bparams -a` or `bparams -l` for one in force.")
    seen_at: datetime = about("The last time, up to `at`, that the source is known to have had this value.")


@strawberry.type(description="Parameters of LSF clusters.")
class ParameterList(Report):
    rows: Rows[ParameterRow] = about("By name, then cluster, so that clusters stand side by side.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="A difference between two sightings of one source. Its first sighting is no change.")
class ParameterChange:
    cluster: str = about("The cluster that has the parameter.")
    name: str = about("As in lsb.params.")
    seen_at: datetime = about("When the new value was first seen.")
    before: str | None = about("The old value. Null if the parameter was added.")
    after: str | None = about("The new value. Null if the parameter was removed.")
    condition: str | None = about(_CONDITION)
    source: str = about("Where it changed: `lsb.params`, `bparams -a` or `bparams -l`.")
    before_seen_at: datetime = about("When the old value was last seen. The change lies between this and seenAt.")


@strawberry.type(description="Changes to the parameters of LSF clusters.")
class ParameterChangeList(Report):
    rows: Rows[ParameterChange] = about("Newest first.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="One instance of a resource that hosts share, such as a licence, in its own unit.")
class SharedResource:
    cluster: str = about("The cluster that has it.")
    name: str = about("The resource. Its instances have the same name.")
    hosts: list[str] = about("The hosts that share this instance, as LSF lists them.")
    total: float | None = about("How much there is: the value from lshosts or lsload, or else available plus reserved.")
    available: float | None = about("How much is left. bhosts -s prints this under TOTAL.")
    reserved: float | None = about("How much jobs have reserved.")
    value: str | None = about("The value of a resource that is not a number.")
    seen_at: datetime = about("The last time, up to `at`, that all of this is known to have held.")


@strawberry.type(description="Shared resources of LSF clusters.")
class SharedResourceList(Report):
    rows: Rows[SharedResource] = about("By cluster, name and hosts.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="An SLA's part in a pool, in the pool's unit.")
class PoolConsumer:
    name: str = about("The SLA, or service class.")
    guaranteed: float | None = about("How much the pool guarantees it.")
    used: float | None = about("How much of that guarantee it uses.")
    total_used: float | None = about("How much of the pool it uses in all, which can be above its guarantee.")
    seen_at: datetime = about("The last time, up to `at`, that these figures are known to have held.")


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
    seen_at: datetime = about("The last time, up to `at`, that its status and figures are known to have held.")


@strawberry.type(description="Guaranteed resource pools of LSF clusters.")
class ResourcePoolList(Report):
    rows: Rows[ResourcePool] = about("By cluster and name.")
    warnings: list[AnswerWarning] = warnings_field()
