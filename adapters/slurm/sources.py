"""What a Slurm cluster is asked at each poll."""

from collections.abc import Generator, Iterator
from datetime import UTC, datetime

import polars as pl
from msgspec import Struct, convert, to_builtins

from ...model.errors import Problem
from ...model.records import Record, Runs, SetAside, Skipped, Watched
from ...model.samples import Gauges
from ...model.schedulers import Origin, Scheduler
from ...model.settings.declared import ClusterSettings
from ...model.time import clock
from ...model.time.clock import DAY, HOUR
from ..collect.commands import output_of
from ..source import Checkpoint, Heading, Item, Poll, Source
from . import nodes, queue, unlisted
from .commands import TooWide, sacct

# A plain window leaves out the jobs that never became eligible. Asked for by state, they are found by their end.
_SELECTIONS = ((), ("--state=CANCELLED,DEADLINE",))

_OVERLAP = HOUR
# slurmctld keeps records that it cannot deliver, and slurmdbd files them under their own times when they come.
_REVIEW_EVERY, _REVIEWED = DAY, 7 * DAY
_SHORTEST_PIECE, _LONGEST_PIECE = HOUR // 4, 8 * DAY
_FEW_RECORDS, _MANY_RECORDS = 25_000, 100_000
# Slurm's clock may be ahead of ours.
_SKEW = 60_000
_NARROWEST_WINDOW = 5 * 60_000


class _Progress(Struct):
    """All from `since` up to `until` has been read."""

    since: int
    until: int
    reviewed_at: int
    piece: int = DAY
    # The longest window to ask for, once MaxQueryTimeRange has refused one.
    widest: int | None = None
    # The keys of running runs that were asked for by id since the last review. Slurm may have purged them.
    sought: list[str] = []
    # The first end that any poll gave. slurmdbd may have purged the runs that ended before it.
    first_end: int | None = None


def sources(settings: ClusterSettings) -> list[Source]:
    return [Source("sacct", _jobs, timezone="UTC"), Source("queues", _queues)] if settings.commands else []


def _jobs(poll: Poll) -> Iterator[Item]:
    progress = _resumed(poll)
    yield Heading("sacct", Scheduler.SLURM, has_usage=True)
    listed = yield from _pieces(poll, progress)
    missing = unlisted.keys_beside(poll, listed)
    if missing != set(progress.sought):
        yield from unlisted.records_of(poll, missing.difference(progress.sought))
        progress.sought = sorted(missing)
        yield Checkpoint(to_builtins(progress))


def _pieces(poll: Poll, progress: _Progress) -> Generator[Item, None, set[str]]:
    """All up to now. Returns the keys of the runs with no end in the last piece."""
    now = poll.hints.at
    progress.until = min(progress.until, now)
    since = max(progress.since, progress.until - _OVERLAP)
    unended: set[str] = set()
    while since < now:
        # Even the shortest piece must get past the overlap.
        until = min(max(since, progress.until) + progress.piece, now)
        if progress.widest:
            until = min(until, since + progress.widest - _SKEW)
        records, unended, is_whole = 0, set[str](), True
        try:
            for record in _window(poll, since, until + _SKEW if until == now else until):
                records += _count(record)
                if isinstance(record, Runs):
                    unended.update(unlisted.unended_keys(record))
                    progress.first_end = _first_end(record, progress.first_end)
                elif isinstance(record, SetAside) and record.is_cut:
                    is_whole = False
                yield record
        except TooWide:
            if until - since <= _NARROWEST_WINDOW:
                raise
            progress.widest = max((until - since) // 2, _NARROWEST_WINDOW)
            yield Checkpoint(to_builtins(progress))
            continue
        except Problem:
            # It may have been too much for the time limit or the cap on output.
            progress.piece = max(min(progress.piece, until - since) // 2, _SHORTEST_PIECE)
            yield Checkpoint(to_builtins(progress))
            raise
        factor = 2 if records < _FEW_RECORDS else 0.5 if records > _MANY_RECORDS else 1
        progress.piece = min(max(int(progress.piece * factor), _SHORTEST_PIECE), _LONGEST_PIECE)
        if is_whole and progress.first_end is not None and progress.first_end < until:
            yield Watched(Origin.SLURM_SACCT, max(since, progress.first_end), until)
        progress.until, since = max(progress.until, until), until
        yield Checkpoint(to_builtins(progress))
    return unended


def _first_end(runs: Runs, known: int | None) -> int | None:
    """A run with no end is never purged, so it shows nothing of how far back the records go."""
    first = pl.min_horizontal(pl.col("ended_at").min(), pl.lit(known, pl.Int64))
    return pl.DataFrame(runs.table).select(first).item()


def _count(item: Item) -> int:
    """How many of sacct's records it stands for."""
    if isinstance(item, Runs):
        return len(item.table)
    return item.records if isinstance(item, Skipped) else 1


def _resumed(poll: Poll) -> _Progress:
    now, day = poll.hints.at, poll.settings.backfill_since
    saved = None if poll.state is None else convert(poll.state, _Progress)
    since = max(clock.midnight(day, poll.hints.zone), DAY) if day else saved.since if saved else now - 365 * DAY
    if saved is None:
        return _Progress(since, since, now)
    if since < saved.since:
        return _Progress(since, since, now, widest=saved.widest, first_end=saved.first_end)
    saved.since, saved.until = since, max(since, saved.until)
    if now - saved.reviewed_at >= _REVIEW_EVERY:
        saved.until, saved.reviewed_at = max(since, saved.until - _REVIEWED), now
        saved.sought = []
    return saved


def _window(poll: Poll, since: int, until: int) -> Iterator[Record]:
    for selection in _SELECTIONS:
        yield from sacct(poll, f"--starttime={_stamp(since)}", f"--endtime={_stamp(until)}", *selection)


def _stamp(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}"


def _queues(poll: Poll) -> Iterator[Item]:
    yield Heading("sinfo and squeue", Scheduler.SLURM)
    with output_of(poll, "sinfo", "--all", "--local", "--Node", f"--format={nodes.FORMAT}") as text:
        listing = nodes.counted(text)
    yield from listing.sizes(poll.now())
    with output_of(poll, "squeue", "--all", "--local", "--array", f"--format={queue.FORMAT}") as text:
        cluster, *each = queue.states(text, partitions=list(listing.partitions))
    # Jobs can share a CPU, which only sinfo counts once.
    cluster = cluster._replace(
        allocated_cores=listing.cluster.allocated_cores, total_cores=listing.cluster.usable_cores
    )
    yield Gauges("slurm", poll.now(), (cluster, *each))
