"""Polls the applications, so that none is lost or left running for ever."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct, convert, to_builtins

from ...model.arrow import rows_of, runs_of
from ...model.enums import Result
from ...model.errors import Problem
from ...model.findings import FindingCode
from ...model.plausibility import LATEST
from ...model.records import LoadFinding, Record, Run, Runs, SetAside, Watched
from ...model.schedulers import Origin, Scheduler
from ...model.time import clock
from ..format import Hints
from ..input.text import Text
from ..source import Checkpoint, Heading, Item, Poll
from . import live_counts, queue_tree, replies, summary
from .application import LIVE_STATES
from .client import Active, Forgotten, Memory, Standing, active, failure
from .live_counts import Counts
from .live_first_poll import RETAINED, Kept, has_forgotten, sequences, watched_since

_LIVE = ",".join(LIVE_STATES)
_ENDED = "FINISHED,FAILED,KILLED"
# An application is listed as ended a little after its finishedTime. /metrics counts the end only once the master
# has exited, which may take 10 minutes. Until then it must stay in our lists, or it would look hidden.
_OVERLAP_MS = 900_000
# YARN may cache a list by its query for 30 s, and an old list would not match the counts. So polls take turns among
# this many queries. A new one each time would fill the ResourceManager's memory, which keeps expired lists too.
_QUERIES = 32
_REMEDY = "Import the ResourceManagers' application summary logs to fill the gap."
_LEFT_OUT = (
    "YARN counts applications that it does not list for the user who asks, so their usage is missing. That is what "
    "yarn.webapp.filter-entity-list-by-user does. Add the user to yarn.admin.acl, and the next poll fetches those "
    "that YARN still has. The application summary logs have the others."
)


class _Hiding(Struct):
    """YARN was found to leave applications out of its lists."""

    # The start of the last day that has a finding. Each day needs its own, or later months would look whole.
    day: int
    # Whose applications it lists all the same. When another's shows, rights have been given.
    users: set[str]


class _Progress(Struct):
    epoch: int | None = None
    polled_at: int = 0
    # The end and id of the application that ended last. YARN forgets the oldest first, so while it still lists
    # this one, it has dropped none that ended later.
    newest: tuple[int, str] | None = None
    # The highest sequence number among the ids of this epoch.
    sequence: int = 0
    # Something was hidden or unresolved, so the next poll asks for everything again.
    again: bool = False
    # Each live application as last seen, by the names of a run's fields.
    live: dict[str, dict[str, object]] = {}
    # The count of /metrics, just after the lists.
    submitted: int | None = None
    # While this lasts, each poll asks for everything.
    hiding: _Hiding | None = None
    # Which of the _QUERIES was used last.
    turn: int = 0


class _Sightings:
    """What one poll saw. It keeps `live` up to date as it reads."""

    def __init__(self, live: dict[str, dict[str, object]], hints: Hints) -> None:
        self.live, self._hints = dict(live), hints
        self.ids: set[str] = set()
        self.newest: tuple[int, str] | None = None
        self.first_submission: int | None = None
        self.hidden = False
        self.ends: dict[str, int] = {}
        self.users: set[str] = set()
        # The ids in each reply, in the order of reading.
        self.lists: list[set[str]] = []

    def read(self, url: str, text: Text) -> Iterator[Record]:
        self.lists.append(set())
        for record in self._records(url, text):
            if isinstance(record, Runs):
                for run in rows_of(record):
                    self._note(run)
            elif isinstance(record, SetAside):
                if record.is_cut:
                    raise failure(url, "is cut off. The next poll asks again; if it goes on, check any proxy.")
                self.ids.update([record.key] if record.key else [])
                self.lists[-1].add(record.key or "")
            if isinstance(record, LoadFinding | SetAside) and record.code is FindingCode.NO_VIEW_RIGHTS:
                self.hidden = True
            yield record

    def _note(self, run: Run) -> None:
        self.ids.add(run.key)
        self.lists[-1].add(run.key)
        self.users.add(run.user_name or "")
        if run.submitted_at:
            self.first_submission = min(self.first_submission or LATEST, run.submitted_at)
        if run.ended_at is None:
            fields = run._replace(live=None)._asdict()
            self.live[run.key] = {name: value for name, value in fields.items() if value is not None}
        else:
            self.live.pop(run.key, None)
            self.ends[run.key] = run.ended_at
            self.newest = max(self.newest or (0, ""), (run.ended_at, run.key))

    def _records(self, url: str, text: Text) -> Iterator[Record]:
        try:
            yield from replies.read(text.stream, self._hints, nothing_deselected=True)
        except Problem:
            raise failure(url, "is not a list of applications. Check that urls names a ResourceManager.") from None


def applications(memory: Memory, poll: Poll) -> Iterator[Item]:
    before = convert(poll.state or {}, _Progress)
    with active(poll, memory) as manager:
        url, epoch = f"{manager.address.rest}/apps", manager.standing.id
        leaves = _leaves(manager, poll.hints)
        seen = _Sightings(before.live, replace(poll.hints, queues=leaves))
        window: dict[str, str] = {}
        if before.newest and before.epoch == epoch and not (before.again or before.hiding):
            window["finishedTimeBegin"] = str(max(min(before.newest[0], poll.hints.at) - _OVERLAP_MS, 1))
        turn = (before.turn + 1) % _QUERIES
        # This leaves nothing out.
        fresh = {"startedTimeEnd": str(LATEST + turn)}
        first = live_counts.counts(manager)
        yield Heading("YARN's applications", Scheduler.YARN, has_usage=True)
        try:
            # In this order, one that ends between the two calls is in both. In the other it would be in neither.
            with (
                manager.client.reply(url, {"states": _LIVE, **fresh}) as live,
                manager.client.reply(url, {"states": _ENDED, **fresh, **window}) as ended,
            ):
                last = first and live_counts.counts(manager)
                manager.confirm()
                yield from seen.read(url, live)
                yield from seen.read(url, ended)
        except Problem:
            # What was stored as live must be watched, though the mark stays.
            before.live, before.submitted, before.turn = seen.live, None, turn
            yield Checkpoint(to_builtins(before))
            raise

        listed = _listed(before, seen, epoch, poll.hints.at)
        is_hiding = bool(first and last and live_counts.are_left_out(before.submitted, first, listed, last))
        hiding = _hiding(before.hiding, is_hiding, seen, poll.hints)
        if hiding and (before.hiding is None or before.hiding.day != hiding.day):
            yield _left_out(before, epoch, poll.hints)
        # Hidden applications leave the same holes as forgotten ones.
        if not (is_hiding and before.epoch == epoch):
            yield from _losses(before, seen, manager.standing, last, poll.hints)
        since = before.polled_at
        if before.epoch is None:
            kept = Kept(seen.ids, len(seen.lists[1]), min(seen.ends.values(), default=None))
            is_whole = not has_forgotten(kept, epoch, first)
            since = watched_since(kept, epoch, is_whole, poll.hints.at)
            if not (is_whole or is_hiding):
                yield _lost_before_first_poll(seen, epoch, first, poll.hints)
        watched = [Watched(Origin.YARN_APPS, since, poll.hints.at)] if since < poll.hints.at else []
        sequence = max([before.sequence if before.epoch == epoch else 0, *sequences(seen.ids, epoch)])
        after = _Progress(epoch, poll.hints.at, seen.newest, sequence, seen.hidden or not leaves, seen.live)
        after.submitted = last.submitted if last else None
        after.hiding, after.turn = hiding, turn
        try:
            yield from _vanished(manager, seen, poll.hints.at)
        except Problem:
            yield from (*watched, Checkpoint(to_builtins(after)))
            raise
        yield from (*watched, Checkpoint(to_builtins(after)))


def _leaves(manager: Active, hints: Hints) -> tuple[str, ...]:
    """Applications must not wait for a tree that cannot be read. The other source reports that."""
    with suppress(Problem):
        if parents := queue_tree.reading(manager.document("scheduler")).parents:
            return tuple(sorted(parents.keys() - set(parents.values())))
    return hints.queues


def _listed(before: _Progress, seen: _Sightings, epoch: int, now: int) -> live_counts.Listed:
    live, ended = seen.lists
    maybe_live = live | {key for key, ended_at in seen.ends.items() if ended_at > now - _OVERLAP_MS}
    if before.epoch != epoch or before.newest is None or before.newest[1] not in seen.ids:
        return live_counts.Listed(len(maybe_live), len(ended), None)
    # Ids are taken some time before the submission, so a low one may be new. One that waited may be counted only now.
    counted = {key for key, fields in before.live.items() if "started_at" in fields}
    for key, ended_at in seen.ends.items():
        if ended_at <= before.newest[0] and max(sequences({key}, epoch), default=0) <= before.sequence:
            counted.add(key)
    return live_counts.Listed(len(maybe_live), len(ended), len((live | ended) - counted))


def _hiding(before: _Hiding | None, is_hiding: bool, seen: _Sightings, hints: Hints) -> _Hiding | None:
    """A quiet poll does not end it: what was hidden earlier must still be fetched once it can be."""
    if is_hiding:
        today, _ = clock.whole_days(hints.at, hints.at + 1, hints.zone)
        return _Hiding(today, seen.users | (before.users if before else set()))
    return before if before and seen.users <= before.users else None


def _left_out(before: _Progress, epoch: int, hints: Hints) -> LoadFinding:
    """It stands for the rest of the day's polls too."""
    since = epoch if before.epoch is None else before.polled_at
    _, tomorrow = clock.whole_days(hints.at, hints.at + 1, hints.zone)
    return LoadFinding(FindingCode.NO_VIEW_RIGHTS, _LEFT_OUT, hints.at, (min(since, hints.at), tomorrow), summary.NAME)


def _vanished(manager: Active, seen: _Sightings, now: int) -> Iterator[Record]:
    forgotten: list[str] = []
    fault = None
    for key in [key for key in seen.live if key not in seen.ids]:
        url = f"{manager.address.rest}/apps/{key}"
        try:
            with manager.client.reply(url) as text:
                yield from seen.read(url, text)
        except Forgotten:
            forgotten.append(key)
        except Problem as problem:
            # It goes last, so that it holds up no other at the next poll.
            if key in seen.live:
                seen.live[key] = seen.live.pop(key)
            fault = problem
            break
    if forgotten:
        manager.confirm()
        runs = [_closed(seen.live.pop(key)) for key in forgotten]
        yield runs_of(runs)
        named = ", ".join(forgotten[:3]) + (f" and {len(forgotten) - 3:,} more" if len(forgotten) > 3 else "")
        last_seen = max(run.ended_at or 0 for run in runs)
        # An application has one total, which is spread over all its time.
        since = min(run.started_at or run.submitted_at or last_seen for run in runs)
        yield LoadFinding(
            FindingCode.POSSIBLY_LOST,
            f"YARN forgot {named} before the end was seen. Usage counts up to the last sighting, "
            f"and the result is unknown. {_REMEDY}",
            last_seen,
            (since, max(now, last_seen + 1)),
            summary.NAME,
        )
    if fault:
        raise fault


def _closed(fields: dict[str, object]) -> Run:
    run = convert([fields.get(name, Run._field_defaults.get(name)) for name in Run._fields], Run)
    return run._replace(result=Result.UNKNOWN, ended_at=run.seen_at, seen_at=None)


def _losses(
    before: _Progress, seen: _Sightings, standing: Standing, counts: Counts | None, hints: Hints
) -> Iterator[LoadFinding]:
    if before.epoch is None:
        return
    lost = 0
    mark_is_gone = before.newest is not None and before.newest[1] not in seen.ids
    if before.epoch != standing.id:
        if not mark_is_gone and not standing.rm_state_store_name.endswith("NullRMStateStore"):
            return
        cause = "The ResourceManager restarted, and no longer lists the applications from before"
        remedy = "Check yarn.resourcemanager.recovery.enabled."
    else:
        new = [number for number in sequences(seen.ids, standing.id) if number > before.sequence]
        # An id can be taken and never used, so a hole alone proves nothing.
        holes = max(new, default=before.sequence) - before.sequence - len(new)
        filled_up = before.newest is None and not before.again and len(seen.ids - seen.live.keys()) >= RETAINED
        if not holes or not (mark_is_gone or filled_up):
            return
        lost = min(holes, counts.submitted - before.submitted - len(new)) if counts and before.submitted else holes
        cause = f"More applications ended between two polls than YARN keeps, and {holes:,} of their ids were never seen"
        remedy = "Poll more often, or raise yarn.resourcemanager.max-completed-applications."
    since = _local(before.polled_at, hints)
    message = f"{cause}. Some that ran after the poll of {since} may be missing. {remedy} {_REMEDY}"
    # One that had begun by the last poll was seen then.
    stretch = before.polled_at, max(hints.at, before.polled_at + 1)
    expected = _expected_runs(seen, lost, stretch)
    yield LoadFinding(FindingCode.POSSIBLY_LOST, message, before.polled_at, stretch, summary.NAME, expected)


def _lost_before_first_poll(seen: _Sightings, epoch: int, counts: Counts | None, hints: Hints) -> LoadFinding:
    """YARN forgets the oldest ends first, so what is lost had ended by the oldest that it lists."""
    since = min(epoch, seen.first_submission or epoch)
    until = max(min(seen.ends.values(), default=hints.at), since + 1)
    message = (
        "At the first poll, YARN no longer listed all its applications, or hid some from the user who asks. "
        f"Some that ran before {_local(until, hints)} are missing. {_REMEDY}"
    )
    lost = counts.submitted - len(seen.ids) if counts else 0
    expected = _expected_runs(seen, lost, (since, until))
    return LoadFinding(FindingCode.POSSIBLY_LOST, message, until - 1, (since, until), summary.NAME, expected)


def _expected_runs(seen: _Sightings, lost: int, stretch: tuple[int, int]) -> int | None:
    return lost + sum(stretch[0] <= end <= stretch[1] for end in seen.ends.values()) if lost > 0 else None


def _local(at: int, hints: Hints) -> str:
    return f"{clock.local(at, hints.zone):%Y-%m-%d %H:%M:%S %Z}"
