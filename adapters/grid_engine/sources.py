"""What a Grid Engine cluster is asked at each poll. Its ended jobs come from the followed accounting file."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import Struct, convert, to_builtins
from polars import col

from ...model.enums import Result
from ...model.errors import Code, Problem
from ...model.records import Runs, SetAside, Unfinished
from ...model.samples import Gauges
from ...model.schedulers import Origin, Scheduler
from ...model.settings.declared import ClusterSettings
from ...model.time.clock import HOUR
from ..collect.commands import output_of
from ..runs import checked_runs
from ..source import Checkpoint, Heading, Item, Poll, Shortfall, Source
from . import hosts, qstat
from .qstat import Details, Job
from .request import GPU_NAMES, with_request
from .runs import JOB

_ORIGIN = Origin.GRID_ENGINE_ACCOUNTING
_QSTAT = ("env", "TZ=UTC0", "qstat", "-xml")
# With -u and -s, no sge_qstat file can narrow the list. -ext adds the project and drops the times, which -pri restores.
_JOBS = (*_QSTAT, "-u", "*", "-s", "prs", "-ext", "-pri", "-r")
_JOBS_AT_ONCE = 500
_GPUS_CHECKED_EVERY = HOUR
_NUMBERS = ("job_number", "jobs", "slots", "started_at", "submitted_at")
_JOB_SCHEMA = {name: pl.Int64 if name in _NUMBERS else pl.String for name in Job._fields}


class _Gpus(Struct):
    checked_at: int
    by_host: dict[str, int]
    # Whether a request is multiplied by the job's slots. None if no resource has a name of GPUs.
    are_per_slot: bool | None


def sources(settings: ClusterSettings) -> list[Source]:
    return [Source("qstat", _poll)] if settings.commands else []


def _poll(poll: Poll) -> Iterator[Item]:
    yield Heading("qstat and qhost", Scheduler.GRID_ENGINE)
    with output_of(poll, *_JOBS) as text:
        jobs = qstat.listed(text)
    # The log may have whole seconds, and a job's end must not seem to come before its last sighting.
    at = poll.now() // 1000 * 1000
    yield Unfinished(_ORIGIN, at, _runs(_with_details(poll, jobs), at, poll.hints.settings))

    with output_of(poll, "qhost", "-xml", "-q", "-F") as text:
        listed = hosts.listed(text)
    gpus = _gpus(poll, listed)
    whole, *queues = hosts.sizes(listed, gpus.by_host, poll.now())
    cluster, *each = qstat.states(jobs, [size.queue or "" for size in queues])
    yield from (whole, *queues)
    yield Gauges("qstat", whole.at, (cluster._replace(total_cores=whole.cores), *each))
    yield Checkpoint(to_builtins(gpus))
    if gpus.are_per_slot not in (None, poll.hints.settings.gpus_per_task):
        unit, value = ("slot", "true") if gpus.are_per_slot else ("job or host", "false")
        raise Shortfall(
            Code.SOURCE_FAILED,
            f"`qconf -sc` says that GPUs are requested for each {unit}, which parallel jobs do not record. "
            f"Set gpus_per_task = {value} for this cluster, and import its accounting files again.",
        )


def _with_details(poll: Poll, jobs: Sequence[Job]) -> list[Job]:
    """A running job's submission ties it to its record. Asking is costly, so that is done once for each."""
    known = {
        (run.job_id, run.started_at): Details(run.submitted_at, run.group_name, run.account)
        for run in poll.running()
        if run.submitted_at
    }
    # One that is still being sent to its host may fail there, and then its record has no start.
    running = [job for job in jobs if job.started_at and "t" not in job.state]
    new = sorted({job.job_number for job in running if (job.job_id, job.started_at) not in known})
    asked: dict[int, Details] = {}
    for first in range(0, len(new), _JOBS_AT_ONCE):
        with output_of(poll, *_QSTAT, "-j", ",".join(map(str, new[first : first + _JOBS_AT_ONCE]))) as text:
            asked |= qstat.details(text)

    complete = [job for job in jobs if not job.started_at]
    for job in running:
        # One that has neither has ended since it was listed.
        details = known.get((job.job_id, job.started_at)) or asked.get(job.job_number)
        if job.started_at and details:
            # A rerun of one task gives its whole array a new submit time.
            submitted_at = min(details.submitted_at, job.started_at)
            complete.append(job._replace(submitted_at=submitted_at, group=details.group, account=details.account))
    return complete


def _runs(jobs: Sequence[Job], at: int, settings: ClusterSettings) -> Runs | None:
    if not jobs:
        return None
    is_running = col("started_at").is_not_null()
    is_held = ~is_running & col("state").str.contains("h")
    fields = pl.DataFrame(jobs, _JOB_SCHEMA, orient="row").with_row_index("line")
    mapped = with_request(fields, settings).select(
        "line",
        "jobs",
        **JOB,
        result=pl.when(is_running).then(pl.lit(Result.RUNNING.value)).otherwise(pl.lit(Result.WAITING.value)),
        native_state=pl.when(is_held).then(pl.lit(_ORIGIN.traits.held_state)).otherwise("state"),
        seen_at=pl.max_horizontal(at, "started_at", "submitted_at"),
    )
    # A long list of tasks would be too long for a key.
    records = checked_runs(mapped.with_columns(col("job_id").str.replace(r"^(.{60}).{5,}$", "${1}...]")))
    for record in records:
        if isinstance(record, SetAside):
            raise Problem(Code.SOURCE_FAILED, f"In the output of `qstat`, {record.cause}. Run it by hand to see.")
    return next(record for record in records if isinstance(record, Runs))


def _gpus(poll: Poll, listed: Sequence[hosts.Host]) -> _Gpus:
    """qhost shows only the GPUs that are free. The configuration has all, at one command for each host."""
    names = [host.name for host in listed if host.has_gpus]
    saved = None if poll.state is None else convert(poll.state, _Gpus)
    if saved and set(names) == saved.by_host.keys() and 0 <= poll.hints.at - saved.checked_at < _GPUS_CHECKED_EVERY:
        return saved
    by_host: dict[str, int] = {}
    for name in names:
        with output_of(poll, "qconf", "-se", name) as text:
            by_host[name] = hosts.gpus_in(text)
    return _Gpus(poll.hints.at, by_host, _are_gpus_per_slot(poll) if names else None)


def _are_gpus_per_slot(poll: Poll) -> bool | None:
    with output_of(poll, "qconf", "-sc") as text:
        rows = [line.split() for line in text]
    # Name, shortcut, type, relation, requestable, consumable. A site that counts in fractions needs no setting.
    kinds = {row[5] for row in rows if len(row) > 5 and row[0].lower() in GPU_NAMES and row[2] != "DOUBLE"} - {"NO"}
    return kinds == {"YES"} if kinds else None
