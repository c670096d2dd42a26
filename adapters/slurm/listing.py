"""What only the whole of sacct's output can tell: which cluster it is about, and when its waiting jobs waited."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice, pairwise

import polars as pl
from polars import col

from ...model.enums import Result
from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.records import ClusterName, LoadFinding, Record, Run, Runs, SetAside
from .. import checks
from ..format import Hints
from ..input.frames import skipped
from ..neighbours import with_neighbours
from ..runs import checked_runs, ends_of, storable
from .arrays import is_cut
from .fields import IS_JOB, Entry, Job, frame_of, set_aside_in
from .hosts import with_host_lists
from .runs import IS_RUN, with_contradictions, with_runs

_JOBS_IN_A_BLOCK = 5_000
_LOOK_AHEAD = 20_000
_WAITING_HELD = 50_000

_CLUSTER = col("Cluster").fill_null("").str.to_lowercase()
_IS_WAITING = col("ended_at").is_null() & (col("result") == Result.WAITING.value)
_LAST_SEEN = pl.coalesce("ended_at", "seen_at")


def records(entries: Iterator[Entry], hints: Hints) -> Iterator[Record]:
    """For entries that come one by one, as those of JSON do."""
    blocks = iter(lambda: list(islice(entries, _JOBS_IN_A_BLOCK)), [])
    return records_in((_mapped(block, hints) for block in blocks), hints)


def _mapped(entries: list[Entry], hints: Hints) -> pl.DataFrame:
    frame = with_contradictions(frame_of(entries))
    if frame["contradiction"].is_not_null().any():
        frame = with_contradictions(frame_of(map(_unless_contradicted, entries, frame["contradiction"])))
    return with_runs(frame, hints.settings.shards_per_gpu)


def _unless_contradicted(entry: Entry, contradiction: str | None) -> Entry:
    line, cluster, job = entry
    if contradiction is None or not isinstance(job, Job):
        return entry
    return line, cluster, job.if_lost._replace(cause=job.if_lost.cause + contradiction)


def records_in(blocks: Iterator[pl.DataFrame], hints: Hints, listed_at: int = 0) -> Iterator[Record]:
    """From what `with_runs` gives. `listed_at` is when sacct ran, if we ran it."""
    name, ahead = _own_cluster(blocks, hints.cluster.lower())
    if name:
        yield ClusterName(name)
    mine = name or hints.cluster.lower()
    waiting = _Waiting(listed_at)
    own_blocks = (_without_foreign_jobs(block, mine, hints) for block in chain(ahead, blocks))
    # The last run of a block comes with the next, as steps of it may follow.
    for entries, following in pairwise(chain(own_blocks, [None])):
        assert entries is not None
        runs = entries.filter(IS_RUN)
        yield from _tables(runs.filter(~_IS_WAITING))
        yield from _remarks(entries, following)
        yield from skipped(entries["skipped"].drop_nulls())
        yield from waiting.take(runs)
    yield from waiting.release()


def _own_cluster(blocks: Iterable[pl.DataFrame], named: str) -> tuple[str | None, list[pl.DataFrame]]:
    """Slurm's name for our cluster, if the records have one, and the blocks that were read to learn it.

    Our name for a cluster need not be Slurm's, unless the output holds several.
    """
    ahead: list[pl.DataFrame] = []
    clusters: set[str] = set()
    room = _LOOK_AHEAD
    for block in blocks:
        ahead.append(block)
        clusters |= set(block.select(_CLUSTER.filter(col("records").cum_sum() <= room).unique()).to_series()) - {""}
        room -= int(block["records"].sum())
        if named in clusters or room <= 0:
            break
    if named in clusters or not clusters:
        return named if clusters else None, ahead
    if len(clusters) > 1:
        raise Problem(
            Code.BAD_INPUT,
            f"This holds the jobs of several clusters: {quoted(', '.join(sorted(clusters)), 200)}. "
            "Import it once for each, under that name, or save each with sacct --clusters.",
        )
    return clusters.pop(), ahead


def _without_foreign_jobs(entries: pl.DataFrame, mine: str, hints: Hints) -> pl.DataFrame:
    """They are skipped if our cluster was asked for by Slurm's name. If that was a guess, they are set aside."""

    def cause_for(cluster: str) -> str:
        cause = f"the job ran on {quoted(cluster)}, and those that were loaded on {quoted(mine)}"
        return f"{cause}; save each cluster's jobs apart, with sacct --clusters"

    is_foreign = ~_CLUSTER.is_in(["", mine])
    foreign = pl.when(is_foreign).then("Cluster")
    entries = entries.with_columns(
        pl.when(~is_foreign).then(col("skipped", "cause", "lost_key", "lost_at", "lost_bounds"))
    )
    if mine == hints.cluster.lower():
        return entries.with_columns(skipped=pl.coalesce("job of cluster " + foreign.str.head(64), "skipped"))
    return entries.with_columns(cause=pl.coalesce(foreign.map_elements(cause_for, pl.String), "cause"))


def _tables(runs: pl.DataFrame) -> Iterator[Runs]:
    return (Runs(storable(part)) for part in with_host_lists(runs))


def _remarks(entries: pl.DataFrame, following: pl.DataFrame | None) -> Iterator[SetAside | LoadFinding]:
    @cache
    def ends() -> pl.DataFrame:
        return pl.concat(ends_of(block.filter(IS_RUN)) for block in (entries, following) if block is not None)

    set_aside: list[SetAside] = []
    has_failed = IS_JOB & col("failed").is_not_null()
    is_folded = IS_RUN & col("job_id").str.contains("[", literal=True)
    for entry in entries.filter(col("cause").is_not_null() | has_failed | is_folded).iter_rows(named=True):
        if entry["cause"] is not None:
            record = set_aside_in(entry)
            # Above a run, any text may stand where another was.
            is_above_a_run = not record.holds_usage and len(ends()) > 0 and ends()["line"][-1] > record.line
            set_aside.append(record._replace(holds_usage=True) if is_above_a_run else record)
        elif entry["failed"]:
            set_aside.append(checks.set_aside(entry))
        elif is_cut(entry["job_id"]):
            yield LoadFinding(
                FindingCode.POSSIBLY_LOST,
                f"sacct cut the list of tasks in {quoted(entry['job_id'], 100)}, so job counts lack some tasks that "
                "did not start. Run sacct with SLURM_BITSTR_LEN=0.",
                entry["ended_at"] or entry["submitted_at"],
            )
    yield from with_neighbours(set_aside, ends)


class _Waiting:
    """A waiting job has no clock of its own. It still waited at the last moment that any other record shows."""

    def __init__(self, listed_at: int) -> None:
        self._latest = listed_at
        self._held: list[pl.DataFrame] = []

    def take(self, runs: pl.DataFrame) -> Iterator[Record]:
        """Hold those of these runs that wait. When too many are held, they go with the last moment so far."""
        while len(runs):
            room = _WAITING_HELD - sum(map(len, self._held))
            places = runs.select(_IS_WAITING.arg_true()).to_series()
            is_full = len(places) >= room
            taken = runs.head(places[room - 1] + 1) if is_full else runs
            self._latest = max(self._latest, taken.select(_LAST_SEEN.max()).item())
            if len(places):
                self._held.append(taken.filter(_IS_WAITING).select("line", *Run._fields))
            if is_full:
                yield from self.release()
            runs = runs.slice(len(taken))

    def release(self) -> Iterator[Record]:
        held, self._held = self._held, []
        if held:
            yield from checked_runs(pl.concat(held).with_columns(seen_at=pl.max_horizontal("seen_at", self._latest)))
