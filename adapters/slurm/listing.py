"""What only the whole of sacct's output can tell: which cluster it is about, and when its waiting jobs waited."""

from collections.abc import Iterator

from ...model.enums import Result
from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.plausibility import checked_run
from ...model.records import LoadFinding, Record, Run, SetAside, Skipped
from ..format import Hints
from .arrays import is_cut

# The line, Slurm's name for the cluster or "", and what was read there.
Entry = tuple[int, str, Run | SetAside | Skipped]

_LOOK_AHEAD = 20_000
_WAITING_HELD = 50_000


def records(entries: Iterator[Entry], hints: Hints, listed_at: int = 0) -> Iterator[Record]:
    """`listed_at` is when sacct ran, if we ran it."""
    listing = Listing(hints, listed_at)
    yield from listing.take(entries)
    yield from listing.close()


class Listing:
    def __init__(self, hints: Hints, listed_at: int) -> None:
        self._hints, self._named = hints, hints.cluster.lower()
        # Slurm's name for our cluster. Entries are held back until it is known.
        self.mine: str | None = None
        self._ahead: list[Entry] = []
        self._waiting: list[tuple[int, Run]] = []
        self.latest = listed_at

    def take(self, entries: Iterator[Entry]) -> Iterator[Record]:
        while self.mine is None and (entry := next(entries, None)):
            self._ahead.append(entry)
            if (self._named and entry[1].lower() == self._named) or len(self._ahead) >= _LOOK_AHEAD:
                yield from self._release()
        if self.mine is not None:
            yield from self._records(entries, self.mine)

    def close(self) -> Iterator[Record]:
        if self.mine is None:
            yield from self._release()
        yield from _seen(self._waiting, self.latest)

    def _release(self) -> Iterator[Record]:
        ahead, self._ahead = self._ahead, []
        self.mine = _own_cluster(ahead, self._named)
        return self._records(iter(ahead), self.mine)

    def _records(self, entries: Iterator[Entry], mine: str) -> Iterator[Record]:
        for line, cluster, record in entries:
            if cluster and cluster != mine and cluster.lower() != mine:
                yield _foreign(line, cluster, mine, self._hints)
            elif type(record) is not Run:
                yield record
            else:
                if (last := record.ended_at or record.seen_at or 0) > self.latest:
                    self.latest = last
                if "[" in record.job_id and is_cut(record.job_id):
                    yield _cut(record)
                if record.ended_at or record.result is not Result.WAITING:
                    yield record
                    continue
                self._waiting.append((line, record))
                if len(self._waiting) >= _WAITING_HELD:
                    yield from _seen(self._waiting, self.latest)
                    self._waiting.clear()


def _own_cluster(ahead: list[Entry], named: str) -> str:
    """Our name for a cluster need not be Slurm's, unless the output holds several."""
    clusters = sorted({cluster.lower() for _, cluster, _ in ahead} - {""})
    if named in clusters or not clusters:
        return named
    if len(clusters) > 1:
        raise Problem(
            Code.BAD_INPUT,
            f"This holds the jobs of several clusters: {quoted(', '.join(clusters), 200)}. "
            "Import it once for each, under that name, or save each with sacct --clusters.",
        )
    return clusters[0]


def _foreign(line: int, cluster: str, mine: str, hints: Hints) -> Record:
    if mine == hints.cluster.lower():
        return Skipped(f"job of cluster {cluster[:64]}")
    cause = f"the job ran on {quoted(cluster)}, and those that were loaded on {quoted(mine)}"
    return SetAside(line, f"{cause}; save each cluster's jobs apart, with sacct --clusters")


def _seen(waiting: list[tuple[int, Run]], at: int) -> Iterator[Record]:
    """A waiting job has no clock of its own. It still waited at the last moment that any other record shows."""
    return (checked_run(run._replace(seen_at=max(at, run.seen_at or 0)), line) for line, run in waiting)


def _cut(run: Run) -> LoadFinding:
    return LoadFinding(
        FindingCode.POSSIBLY_LOST,
        f"sacct cut the list of tasks in {quoted(run.job_id, 100)}, so job counts lack some tasks that did not start. "
        "Run sacct with SLURM_BITSTR_LEN=0.",
        run.ended_at or run.submitted_at,
    )
