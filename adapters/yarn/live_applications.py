"""Polls the applications, so that none is lost or left running for ever."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct, convert, to_builtins

from ...model.arrow import rows_of, runs_of
from ...model.enums import Result
from ...model.errors import Problem
from ...model.findings import FindingCode
from ...model.records import LoadFinding, Record, Run, Runs, SetAside
from ...model.schedulers import Scheduler
from ...model.time import clock
from ..format import Hints
from ..input.text import Text
from ..source import Checkpoint, Heading, Item, Poll
from . import queue_tree, replies
from .application import LIVE_STATES
from .client import Active, Forgotten, Memory, Standing, active, failure

_LIVE = ",".join(LIVE_STATES)
_ENDED = "FINISHED,FAILED,KILLED"
# An application is listed as ended a little after its finishedTime, and YARN may cache its lists.
_OVERLAP_MS = 300_000
# The default of yarn.resourcemanager.max-completed-applications.
_RETAINED = 1000
_REMEDY = "Import the ResourceManagers' application summary logs to fill the gap."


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


class _Sightings:
    """What one poll saw. It keeps `live` up to date as it reads."""

    def __init__(self, live: dict[str, dict[str, object]], hints: Hints) -> None:
        self.live, self._hints = dict(live), hints
        self.ids: set[str] = set()
        self.newest: tuple[int, str] | None = None
        self.hidden = False

    def read(self, url: str, text: Text) -> Iterator[Record]:
        for record in self._records(url, text):
            if isinstance(record, Runs):
                for run in rows_of(record):
                    self._note(run)
            elif isinstance(record, SetAside):
                if "cut off" in record.cause:
                    raise failure(url, "is cut off. The next poll asks again; if it goes on, check any proxy.")
                self.ids.update([record.key] if record.key else [])
            if isinstance(record, LoadFinding | SetAside) and record.code is FindingCode.NO_VIEW_RIGHTS:
                self.hidden = True
            yield record

    def _note(self, run: Run) -> None:
        self.ids.add(run.key)
        if run.ended_at is None:
            fields = run._replace(live=None)._asdict()
            self.live[run.key] = {name: value for name, value in fields.items() if value is not None}
        else:
            self.live.pop(run.key, None)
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
        if before.newest and before.epoch == epoch and not before.again:
            window["finishedTimeBegin"] = str(max(min(before.newest[0], poll.hints.at) - _OVERLAP_MS, 1))
        yield Heading("YARN's applications", Scheduler.YARN)
        try:
            # In this order, one that ends between the two calls is in both. In the other it would be in neither.
            with (
                manager.client.reply(url, {"states": _LIVE}) as live,
                manager.client.reply(url, {"states": _ENDED, **window}) as ended,
            ):
                manager.confirm()
                yield from seen.read(url, live)
                yield from seen.read(url, ended)
        except Problem:
            # What was stored as live must be watched, though the mark stays.
            before.live = seen.live
            yield Checkpoint(to_builtins(before))
            raise

        if loss := _loss(before, seen, manager.standing, poll.hints):
            yield loss
        sequence = max([before.sequence if before.epoch == epoch else 0, *_sequences(seen.ids, epoch)])
        after = _Progress(epoch, poll.hints.at, seen.newest, sequence, seen.hidden or not leaves, seen.live)
        try:
            yield from _vanished(manager, seen)
        except Problem:
            yield Checkpoint(to_builtins(after))
            raise
        yield Checkpoint(to_builtins(after))


def _leaves(manager: Active, hints: Hints) -> tuple[str, ...]:
    """Applications must not wait for a tree that cannot be read. The other source reports that."""
    with suppress(Problem):
        if parents := queue_tree.reading(manager.document("scheduler")).parents:
            return tuple(sorted(parents.keys() - set(parents.values())))
    return hints.queues


def _vanished(manager: Active, seen: _Sightings) -> Iterator[Record]:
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
        yield LoadFinding(
            FindingCode.POSSIBLY_LOST,
            f"YARN forgot {named} before the end was seen. Usage counts up to the last sighting, "
            f"and the result is unknown. {_REMEDY}",
            max(run.ended_at or 0 for run in runs),
        )
    if fault:
        raise fault


def _closed(fields: dict[str, object]) -> Run:
    run = convert([fields.get(name, Run._field_defaults.get(name)) for name in Run._fields], Run)
    return run._replace(result=Result.UNKNOWN, ended_at=run.seen_at, seen_at=None)


def _loss(before: _Progress, seen: _Sightings, standing: Standing, hints: Hints) -> LoadFinding | None:
    if before.epoch is None:
        return None
    mark_is_gone = before.newest is not None and before.newest[1] not in seen.ids
    if before.epoch != standing.id:
        if not mark_is_gone and not standing.rm_state_store_name.endswith("NullRMStateStore"):
            return None
        cause = "The ResourceManager restarted, and no longer lists the applications from before"
        remedy = "Check yarn.resourcemanager.recovery.enabled."
    else:
        new = [number for number in _sequences(seen.ids, standing.id) if number > before.sequence]
        # An id can be taken and never used, so a hole alone proves nothing.
        holes = max(new, default=before.sequence) - before.sequence - len(new)
        filled_up = before.newest is None and not before.again and len(seen.ids - seen.live.keys()) >= _RETAINED
        if not holes or not (mark_is_gone or filled_up):
            return None
        cause = f"More applications ended between two polls than YARN keeps, and {holes:,} of their ids were never seen"
        remedy = "Poll more often, or raise yarn.resourcemanager.max-completed-applications."
    since = f"{clock.local(before.polled_at, hints.zone):%Y-%m-%d %H:%M:%S %Z}"
    message = f"{cause}. Some that ran after the poll of {since} may be missing. {remedy} {_REMEDY}"
    return LoadFinding(FindingCode.POSSIBLY_LOST, message, before.polled_at)


def _sequences(ids: set[str], epoch: int) -> list[int]:
    return [int(key.rpartition("_")[2]) for key in ids if key.startswith(f"application_{epoch}_")]
