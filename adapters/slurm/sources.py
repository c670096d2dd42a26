"""The commands that are run on a Slurm cluster."""

import re
import secrets
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from msgspec import Struct, convert, to_builtins

from ...model.errors import Code, Problem, quoted
from ...model.records import Runs, Skipped
from ...model.samples import Gauges, Size
from ...model.schedulers import Scheduler
from ...model.settings.declared import ClusterSettings
from ...model.time import clock
from ...model.time.clock import DAY, HOUR
from ..collect.commands import Output, run
from ..source import Checkpoint, Heading, Item, Poll, Source
from . import layout, nodes, parsable, queue
from .table import Damaged

# The name comes last, since it can hold anything.
COLUMNS = (
    *("JobID", "JobIDRaw", "Partition", "QOS", "Account", "Group", "User", "Submit", "Start", "End", "ElapsedRaw"),
    *("Suspended", "ExitCode", "State", "NNodes", "NCPUS", "ReqCPUS", "ReqMem", "AllocTRES", "Timelimit"),
    *("TotalCPU", "SystemCPU", "MaxRSS", "NodeList", "JobName"),
)
_SACCT = (
    *("env", "TZ=UTC0", "SLURM_TIME_FORMAT=standard", "SLURM_BITSTR_LEN=0"),
    *("sacct", "--allusers", "--local", "--duplicates", "--parsable2", "--noconvert"),
)
# A plain window leaves out the jobs that never became eligible. Asked for by state, they are found by their end.
_SELECTIONS = ((), ("--state=CANCELLED,DEADLINE",))
_NO_DATABASE = re.compile(r"error: .*(?:slurmdbd|database|persist)", re.IGNORECASE)

_OVERLAP = HOUR
# slurmctld keeps records that it cannot deliver, and slurmdbd files them under their own times when they come.
_REVIEW_EVERY, _REVIEWED = DAY, 7 * DAY
_SHORTEST_PIECE, _LONGEST_PIECE = HOUR // 4, 8 * DAY
_FEW_RECORDS, _MANY_RECORDS = 25_000, 100_000
# Slurm's clock may be ahead of ours.
_SKEW = 60_000


class _Progress(Struct):
    """All from `since` up to `until` has been read."""

    since: int
    until: int
    reviewed_at: int
    piece: int = DAY


def sources(settings: ClusterSettings) -> list[Source]:
    return [Source("sacct", _jobs), Source("queues", _queues)] if settings.commands else []


def _jobs(poll: Poll) -> Iterator[Item]:
    now, progress = poll.hints.at, _resumed(poll)
    yield Heading("sacct", Scheduler.SLURM)
    since = max(progress.since, min(progress.until, now) - _OVERLAP)
    while since < now:
        # Even the shortest piece must get past the overlap.
        until = min(max(since, progress.until) + progress.piece, now)
        records = 0
        try:
            for selection in _SELECTIONS:
                for item in _window(poll, since, until + _SKEW if until == now else until, selection):
                    records += _count(item)
                    yield item
        except Problem:
            # It may have been too much for the time limit, the cap on output or the site's MaxQueryTimeRange.
            progress.piece = max(min(progress.piece, until - since) // 2, _SHORTEST_PIECE)
            yield Checkpoint(to_builtins(progress))
            raise
        factor = 2 if records < _FEW_RECORDS else 0.5 if records > _MANY_RECORDS else 1
        progress.piece = min(max(int(progress.piece * factor), _SHORTEST_PIECE), _LONGEST_PIECE)
        progress.until = since = until
        yield Checkpoint(to_builtins(progress))


def _count(item: Item) -> int:
    """How many of sacct's records it stands for."""
    if isinstance(item, Runs):
        return len(item.table)
    return item.records if isinstance(item, Skipped) else 1


def _resumed(poll: Poll) -> _Progress:
    now, day = poll.hints.at, poll.settings.backfill_since
    saved = None if poll.state is None else convert(poll.state, _Progress)
    since = max(clock.midnight(day, poll.hints.zone), DAY) if day else saved.since if saved else now - 365 * DAY
    if saved is None or since < saved.since:
        return _Progress(since, since, now)
    saved.since, saved.until = since, max(since, saved.until)
    if now - saved.reviewed_at >= _REVIEW_EVERY:
        saved.until, saved.reviewed_at = max(since, saved.until - _REVIEWED), now
    return saved


def _window(poll: Poll, since: int, until: int, selection: tuple[str, ...]) -> Iterator[Item]:
    # sacct escapes nothing, so with a delimiter that can be guessed, a job's name could pass for another's record.
    delimiter = "|" + "".join(secrets.choice("!#$%&*;<>?@^~") for _ in range(7))
    window = f"--starttime={_stamp(since)}", f"--endtime={_stamp(until)}"
    command = [*_SACCT, *window, *selection, f"--delimiter={delimiter}", f"--format={','.join(COLUMNS)}"]
    with _output(poll, *command) as output:
        if complaint := _NO_DATABASE.search(output.errors):
            raise Damaged(None, f"it says {quoted(output.errors[complaint.start() :].strip(), 200)}")
        if not layout.recognises(output.head):
            raise Damaged(None, "it has no header")
        yield from parsable.read(output.text, replace(poll.hints, zone=ZoneInfo("UTC")), poll.hints.at)


def _stamp(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}"


def _queues(poll: Poll) -> Iterator[Item]:
    yield Heading("sinfo and squeue", Scheduler.SLURM)
    with _output(poll, "sinfo", "--all", "--local", "--Node", f"--format={nodes.FORMAT}") as output:
        size = nodes.counted(output.text)
    yield Size(poll.hints.at, size.total_cores)
    with _output(poll, "squeue", "--all", "--local", "--array", f"--format={queue.FORMAT}") as output:
        cluster, *each = queue.states(output.text, partitions=size.partitions)
    # Jobs can share a CPU, which only sinfo counts once.
    cluster = cluster._replace(allocated_cores=size.allocated_cores, total_cores=size.total_cores)
    yield Gauges("slurm", poll.hints.at, (cluster, *each))


@contextmanager
def _output(poll: Poll, *command: str) -> Generator[Output]:
    """Output that cannot be read is a failed poll, which the next good one clears."""
    with run(poll, command) as output:
        output.check()
        try:
            yield output
        except (Damaged, Problem) as error:
            cause = str(error).removesuffix(".")
            raise Problem(
                Code.SOURCE_FAILED, f"The output of {output.name} cannot be read: {cause}. Run it by hand to see."
            ) from None
