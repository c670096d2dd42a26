"""What only the whole of sacct's output can tell: which cluster it is about, and when its waiting jobs waited."""

from collections.abc import Iterator
from itertools import chain

from ...model.errors import Code, Problem, quoted
from ...model.flaws import Flaw
from ...model.plausibility import checked_run
from ...model.records import Noticed, Record, Run, SetAside, Skipped
from ...model.words import Result
from ..format import Hints
from .arrays import is_cut

# The line, Slurm's name for the cluster or "", and what was read there.
Entry = tuple[int, str, Run | SetAside | Skipped]

_LOOK_AHEAD = 20_000
_WAITING_HELD = 50_000


def records(entries: Iterator[Entry], hints: Hints, listed_at: int = 0) -> Iterator[Record]:
    """`listed_at` is when sacct ran, if we ran it."""
    ahead, mine = _own_cluster(entries, hints.cluster.lower())
    waiting: list[tuple[int, Run]] = []
    latest = listed_at
    for line, cluster, record in chain(ahead, entries):
        if cluster and cluster != mine and cluster.lower() != mine:
            yield _foreign(line, cluster, mine, hints)
        elif type(record) is not Run:
            yield record
        else:
            if (last := record.ended_at or record.seen_at or 0) > latest:
                latest = last
            if "[" in record.job_id and is_cut(record.job_id):
                yield _cut(record)
            if record.ended_at or record.result is not Result.WAITING:
                yield record
                continue
            waiting.append((line, record))
            if len(waiting) >= _WAITING_HELD:
                yield from _seen(waiting, latest)
                waiting.clear()
    yield from _seen(waiting, latest)


def _own_cluster(entries: Iterator[Entry], named: str) -> tuple[list[Entry], str]:
    """Our name for a cluster need not be Slurm's, unless the output holds several."""
    ahead: list[Entry] = []
    seen: set[str] = set()
    for entry in entries:
        ahead.append(entry)
        seen.add(entry[1].lower())
        if (named and named in seen) or len(ahead) >= _LOOK_AHEAD:
            break
    clusters = sorted(seen - {""})
    if named in clusters or not clusters:
        return ahead, named
    if len(clusters) > 1:
        raise Problem(
            Code.BAD_INPUT,
            f"This holds the jobs of several clusters: {quoted(', '.join(clusters), 200)}. "
            "Import it once for each, under that name, or save each with sacct --clusters.",
        )
    return ahead, clusters[0]


def _foreign(line: int, cluster: str, mine: str, hints: Hints) -> Record:
    if mine == hints.cluster.lower():
        return Skipped(f"job of cluster {cluster[:64]}")
    cause = f"the job ran on {quoted(cluster)}, and those that were loaded on {quoted(mine)}"
    return SetAside(line, f"{cause}; save each cluster's jobs apart, with sacct --clusters")


def _seen(waiting: list[tuple[int, Run]], at: int) -> Iterator[Record]:
    """A waiting job has no clock of its own. It still waited at the last moment that any other record shows."""
    return (checked_run(run._replace(seen_at=max(at, run.seen_at or 0)), line) for line, run in waiting)


def _cut(run: Run) -> Noticed:
    return Noticed(
        Flaw.POSSIBLY_LOST,
        f"sacct cut the list of tasks in {quoted(run.job_id, 100)}, so job counts lack some tasks that did not start. "
        "Run sacct with SLURM_BITSTR_LEN=0.",
        run.ended_at or run.submitted_at,
    )
