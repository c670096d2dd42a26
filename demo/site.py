"""A synthetic site since the start of last quarter, in its schedulers' own formats."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from ..model.lsf.configuration import Consumer, Instance, Pool
from ..model.records import Run
from ..model.schedulers import Scheduler
from ..model.time.clock import DAY, HOUR
from .accounting import runs
from .clusters import CLUSTERS, Cluster
from .writers.lsf import acct_lines
from .writers.lsf_listings import lsb_params, resource_pools, shared_resources
from .writers.moab_log import event_lines, statistics_xml
from .writers.moab_profiles import profile_xml
from .writers.slurm import sacct_lines
from .writers.yarn import apps_json

_PARAMETERS = {"DEFAULT_QUEUE": "normal", "MBD_SLEEP_TIME": 20, "CLEAN_PERIOD": 3600, "MAX_JOB_ARRAY_SIZE": 1000}
# By how many days ago they were seen.
_EDITS = {
    80: {},
    41: {"MAX_JOB_ARRAY_SIZE": 10_000},
    12: {"MBD_SLEEP_TIME": 10, "ABS_RUNLIMIT": "Y"},
    0: {},
}
_GUARANTEES = {"physics": 64, "genomics": 48}
_LICENCES = 12
_PROFILED_DAYS = 55


class File(NamedTuple):
    cluster: str
    name: str
    content: bytes
    # When it was captured.
    at: int


_Written = Iterator[tuple[str, Iterable[str], int]]


def first_day(now: int) -> datetime:
    today = datetime.fromtimestamp(now // 1000, UTC)
    return datetime(today.year, today.month, 1, tzinfo=UTC) - relativedelta(months=3 + (today.month - 1) % 3)


def history_of(cluster: Cluster, now: int) -> list[Run]:
    return list(runs(cluster, int(first_day(now).timestamp()), now // 1000))


def files(now: int) -> Iterator[File]:
    """Another `now` gives another history, so the files of two moments do not belong in one store."""
    since, now = int(first_day(now).timestamp()) * 1000, now // 1000 * 1000
    for name, cluster in CLUSTERS.items():
        for file, text, at in _WRITERS[cluster.scheduler](cluster, history_of(cluster, now), since, now):
            yield File(name, file, "".join(text).encode(), at)


def _lsf(cluster: Cluster, history: list[Run], since: int, now: int) -> _Written:
    logged = sorted((run for run in history if run.ended_at), key=lambda run: run.ended_at or 0)
    yield "lsb.acct", acct_lines(logged), now

    parameters = _PARAMETERS
    for days_ago, edits in _EDITS.items():
        yield "lsb.params", lsb_params(parameters := parameters | edits), now - days_ago * DAY

    running = [run for run in history if run.started_at and not run.ended_at]
    hosts = tuple(f"node{number:02}" for number in range(1, 5))
    taken = min(sum(run.queue == "parallel" for run in running), _LICENCES)
    instances = (Instance("solver_licence", hosts, _LICENCES - taken, taken), Instance("scratch_gb", hosts[:2], 900, 0))
    yield "bhosts-s.txt", shared_resources(instances), now
    yield "bresources-g-l.txt", resource_pools([_pool(cluster, running)]), now


def _pool(cluster: Cluster, running: list[Run]) -> Pool:
    held = {account: sum(run.cores or 0 for run in running if run.account == account) for account in _GUARANTEES}
    consumers = tuple(Consumer(name, slots, min(slots, held[name]), held[name]) for name, slots in _GUARANTEES.items())
    return Pool(
        name="shared_slots",
        type="slots",
        status="ok",
        total=cluster.cores,
        free=cluster.cores - sum(run.cores or 0 for run in running),
        guaranteed=sum(_GUARANTEES.values()),
        used=sum(consumer.used or 0 for consumer in consumers),
        distribution=" ".join(f"[{name}, {slots}]" for name, slots in _GUARANTEES.items()),
        host_selection="all",
        consumers=consumers,
    )


def _moab(cluster: Cluster, history: list[Run], since: int, now: int) -> _Written:
    yield "events", event_lines(history, now), now
    yield "showstats.xml", statistics_xml(history, since, now, cluster.cores), now
    # The profiles lack a morning, so that the checks have something to find.
    gap = now // DAY * DAY - 9 * DAY
    for credential in ("user", "group", "acct", "class", "qos"):
        for first, last in ((gap - _PROFILED_DAYS * DAY, gap + 3 * HOUR), (gap + 12 * HOUR, now // HOUR * HOUR)):
            yield f"profile-{credential}.xml", profile_xml(history, credential, first, last, cluster.cores), now


def _slurm(cluster: Cluster, history: list[Run], since: int, now: int) -> _Written:
    yield "sacct.txt", sacct_lines(history), now


def _yarn(cluster: Cluster, history: list[Run], since: int, now: int) -> _Written:
    yield "apps.json", apps_json(history), now


_WRITERS = {Scheduler.LSF: _lsf, Scheduler.MOAB: _moab, Scheduler.SLURM: _slurm, Scheduler.YARN: _yarn}
