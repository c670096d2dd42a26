"""What adapters give and the store keeps.

Instants are Unix milliseconds and amounts are integers, because sums of floats depend on their order.
None means unknown, and is never the same as 0. An empty name is None too.
"""

from collections.abc import Iterable
from enum import StrEnum
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from .dimensions import Dimension
from .enums import Result
from .findings import FindingCode
from .samples import Sample
from .schedulers import Origin

if TYPE_CHECKING:
    import pyarrow as pa


class Run(NamedTuple):
    """One attempt of a job or application, as one record describes it."""

    origin: Origin
    # Copies with the same origin, key and attempt describe the same run. See `job_key`.
    key: str
    # Tells a job's runs apart: the start. It is 0 if there is none, or if the key alone names the run.
    attempt: int
    # As the scheduler's users write it: 812, 812[4].
    job_id: str
    result: Result

    submitted_at: int | None = None
    started_at: int | None = None
    ended_at: int | None = None
    # When a run that has not ended was last seen, by the record's own clock. None once it has ended.
    seen_at: int | None = None
    wait_ms: int | None = None
    time_limit_ms: int | None = None

    name: str | None = None
    user_name: str | None = None
    group_name: str | None = None
    account: str | None = None
    queue: str | None = None
    qos: str | None = None
    application: str | None = None
    native_state: str | None = None
    exit_code: int | None = None

    # What was allocated; None for a run that never started.
    cores: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    # Distinct hosts, the first host first, and the running total of their slots. See `allocation`.
    # A run that changed its size has slot-seconds there, so only the proportions may be used.
    hosts: tuple[str, ...] | None = None
    slots_through: tuple[int, ...] | None = None
    requested_cores: int | None = None
    requested_memory_kib: int | None = None
    peak_memory_kib: int | None = None

    # Over the whole run. One that never started has 0 for those that its scheduler would have given.
    wall_ms: int | None = None
    core_ms: int | None = None
    node_ms: int | None = None
    gpu_ms: int | None = None
    memory_mib_ms: int | None = None
    # CPU time consumed, user plus system, and the system's part of it.
    cpu_us: int | None = None
    system_us: int | None = None

    # How many array elements the record stands for.
    jobs: int = 1
    forwarded_to: str | None = None
    # A start whose log promises an end record. It counts nothing, and only shows that figures are still to come.
    provisional: bool = False
    # A `Live` as JSON, while the run has not ended.
    live: str | None = None

    # The time between start and end for which it did not run. That is no part of wall_ms.
    suspended_ms: int | None = None
    # As the scheduler names it. Several are sorted, and joined by "+".
    gpu_model: str | None = None
    # It held GPUs, and the record does not show how many.
    uncounted_gpus: bool = False
    # "task" or "job", where GPUs or memory were not reserved for each host. It says how they follow a change of size.
    gpus_per: str | None = None
    memory_per: str | None = None
    # Slurm's billing TRES.
    billing: int | None = None
    # PBS Pro's own count of the run time, which leaves out suspension and goes on across a checkpoint.
    reported_wall_ms: int | None = None
    # When the scheduler that gave this copy had last started.
    restarted_at: int | None = None
    # The peak of all its tasks together. Slurm's peak_memory_kib is that of one task.
    used_memory_kib: int | None = None

    # No reader gives these. See model/history/.
    # Another attempt of the job followed, so this one is neither its submit nor its end.
    requeued: bool = False
    # The part of core_ms that is an estimate of what restarts of the scheduler lost.
    carried_core_ms: int | None = None
    # The version and the settings of the reader that gave it.
    reader: str | None = None


class Runs(NamedTuple):
    """Runs of one origin, as they go to the store: a column for each field of Run, and no NUL in any text."""

    table: "pa.Table"


class ChangeKind(StrEnum):
    # Suspended or resumed.
    SUSPENSION = "SUSPENSION"
    # Moab's, which are dated exactly. A pause that nothing resumes was a requeue.
    PAUSE = "PAUSE"
    RESUMPTION = "RESUMPTION"
    CHECKPOINT = "CHECKPOINT"
    RESTART = "RESTART"
    # The end of a stretch with one allocation, which another follows.
    PHASE = "PHASE"
    LAST_PHASE = "LAST_PHASE"


class Change(NamedTuple):
    """What happened to a run before its end. Its record may lie in another file than that of the end."""

    origin: Origin
    job_id: str
    kind: ChangeKind
    # PBS gives local time and no zone. That is read as UTC, so that a record is the same wherever it is read.
    changed_at: int

    # Only a phase has these: the start of its run, how long it lasted, and what was held during it.
    started_at: int | None = None
    wall_ms: int | None = None
    cores: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    memory_kib: int | None = None
    hosts: tuple[str, ...] | None = None
    slots_through: tuple[int, ...] | None = None


class Live(Struct, frozen=True, omit_defaults=True):
    """What a YARN application that has not ended holds and asks for. Shares and progress are fractions."""

    allocated_memory_mib: int | None = None
    allocated_cores: int | None = None
    running_containers: int | None = None
    pending_containers: int | None = None
    pending_memory_mib: int | None = None
    cluster_share: float | None = None
    queue_share: float | None = None
    progress: float | None = None
    tracking_url: str | None = None


class Unfinished(NamedTuple):
    """All of a cluster's running and waiting jobs at one moment. The next such list replaces it whole.

    Its times may be right only to the minute. A logged run of the same job id hides its entry.
    """

    origin: Origin
    at: int
    # None if there are no such jobs.
    runs: Runs | None


class Figure(NamedTuple):
    """Usage that a scheduler already added up, for one slot of time and one combination of names."""

    origin: Origin
    # The dimensions that it is broken down by. Each view of a slot describes the same work. See `view_of`.
    view: str
    # Tells the figures of one view and slot apart: the credential's name.
    key: str
    starts_at: int
    ends_at: int
    # Between two copies the higher wins: Moab's iteration count.
    quality: int

    user_name: str | None = None
    group_name: str | None = None
    account: str | None = None
    queue: str | None = None
    qos: str | None = None

    core_ms: int | None = None
    cpu_us: int | None = None
    memory_mib_ms: int | None = None
    submitted: int | None = None
    started: int | None = None
    ended: int | None = None
    # Of the jobs that started in the slot.
    wait_ms: int | None = None
    # Run time and requested time of the jobs that ended in the slot.
    timed_run_ms: int | None = None
    timed_limit_ms: int | None = None

    # Everything that the scheduler sent for the slot: its names, and their numbers as written, joined by commas.
    attribute_names: str | None = None
    attribute_values: str | None = None

    # RTM's rows have these too. They hold whole jobs, by the day on which they ended.
    result: Result | None = None
    host: str | None = None
    application: str | None = None
    slots: int | None = None
    gpu_ms: int | None = None
    system_us: int | None = None

    @property
    def characters(self) -> int:
        """Of the texts that make up most of its size."""
        return len(self.key) + len(self.attribute_names or "") + len(self.attribute_values or "")


class SetAside(NamedTuple):
    """A record that cannot be read, or cannot be true."""

    line: int | None
    # A clause for a person, with no full stop: "the host list announces 4 hosts and holds 3".
    cause: str
    # Where they could be read. Answers about its time warn, until a whole record with this key is loaded.
    key: str | None = None
    at: int | None = None
    # For a series of figures, which starts at `at`: just past the start of its last slot.
    until: int | None = None
    code: FindingCode = FindingCode.RECORD_SET_ASIDE
    # For a run, which ends at `at`: its submission, if the key does not hold that.
    since: int | None = None
    # For figures. With no key, any number of that view's were lost.
    view: str | None = None
    # Without `at`: from when to when the sound records before and after it ended, or whatever else bounds its time.
    around: tuple[int, int] | None = None
    # The text stops in it, so any number of records may be lost with it.
    is_cut: bool = False
    # False for what cannot have held any, such as a title above a log. It then puts no answer in doubt.
    holds_usage: bool = True

    @property
    def is_record(self) -> bool:
        """False where every record that is there was read, and only later ones may be lost."""
        return self.code is not FindingCode.POSSIBLY_LOST


class Watched(NamedTuple):
    """A poll has given every run of this time, so where it gave none, the cluster was idle."""

    origin: Origin
    since: int
    until: int


class ClusterName(NamedTuple):
    """The scheduler's own name for the cluster whose runs follow."""

    name: str


class Fetched(NamedTuple):
    """A profile of this view and stretch was read whole. Where it gave no figures, Moab has none."""

    view: str
    since: int
    until: int
    # The reply was about this credential alone, and says nothing of the others.
    only_key: str | None = None


class LoadFinding(NamedTuple):
    """Something wrong that is no single record's fault. The same message and time are kept once."""

    code: FindingCode
    # Where, by how much, and the likely cause, in whole sentences.
    message: str
    at: int | None = None
    # The time whose amounts it may change, which holds `at`. Without that, it puts no answer in doubt.
    stretch: tuple[int, int] | None = None
    # The format of which a later import mends it, if that holds `at`.
    mended_by: str | None = None
    # If it is known how many runs ended in the stretch, it is mended only once all are stored.
    expected_runs: int | None = None


class Skipped(NamedTuple):
    """Sound records of a kind that is no run and no figure, such as PBS's Q."""

    kind: str
    records: int = 1


class Carry(NamedTuple):
    """What a reader must know to go on where this text stopped. A followed log gives it back as `Hints.carried`."""

    text: str


Record = (
    Runs
    | Change
    | Unfinished
    | Figure
    | Sample
    | Fetched
    | Watched
    | ClusterName
    | SetAside
    | LoadFinding
    | Skipped
    | Carry
)


def job_key(job_id: str, submitted_at: int | None) -> str:
    """The key of a job whose id can be reused. The time comes first, so that stored keys are nearly sorted."""
    return f"{(submitted_at or 0) // 1000}:{job_id}"


def submission_in(key: str) -> int | None:
    seconds = key.partition(":")[0]
    return int(seconds) * 1000 or None if seconds.isascii() and seconds.isdigit() and len(seconds) < 12 else None


def allocation(slots: Iterable[tuple[str, int]]) -> tuple[tuple[str, ...] | None, tuple[int, ...] | None]:
    """Turn (host, slots) pairs, in which a host may repeat, into a run's `hosts` and `slots_through`."""
    by_host: dict[str, int] = {}
    for host, count in slots:
        by_host[host] = by_host.get(host, 0) + count
    if not any(by_host.values()):
        return None, None
    return tuple(by_host), tuple(accumulate(by_host.values()))


def view_of(*dimensions: Dimension) -> str:
    return ",".join(sorted(dimensions))
