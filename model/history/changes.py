"""Applies to an ended run what happened before its end: suspension, checkpoints, and changes of its size."""

from collections.abc import Sequence
from typing import NamedTuple

from ..records import Change, ChangeKind, Run, allocation
from ..time.clock import HOUR

# The server counts copying files too, and the run's own count does not. That has been seen to take five minutes.
STAGING_MS = 10 * 60_000
# A change may be dated in local time.
FARTHEST_ZONE_MS = 14 * HOUR
# OpenPBS counts the time of later phases wrongly.
_PHASES_TIMED_RIGHT = 2


class _Phase(NamedTuple):
    wall_ms: int
    # None for what the run's own record names.
    held: Change | None


def with_changes(run: Run, changes: Sequence[Change], earlier: Sequence[Run]) -> Run:
    """`changes` are those of its job id, and `earlier` the job's runs before it."""
    if run.started_at is None or run.ended_at is None or run.wall_ms is None:
        return run
    since, until = (run.submitted_at or run.started_at) - FARTHEST_ZONE_MS, run.ended_at + FARTHEST_ZONE_MS
    in_order = sorted(changes, key=lambda change: (change.changed_at, str(change)))
    marks = [change for change in in_order if change.started_at is None and since <= change.changed_at <= until]
    resizes = [change for change in in_order if change.started_at == run.started_at]

    run = _without_pauses(run, marks)
    timed = _with_reported_time(run, marks, earlier)
    if timed is run and not resizes:
        return run
    return _with_amounts(timed, _phases(timed, resizes))


def _without_pauses(run: Run, marks: list[Change]) -> Run:
    """The run's own record leaves out only the suspensions that were in the file of its end."""
    paused_ms, paused_at = 0, None
    for mark in marks:
        if not (run.started_at or 0) <= mark.changed_at <= (run.ended_at or 0):
            continue
        if mark.kind == ChangeKind.PAUSE:
            paused_at = paused_at or mark.changed_at
        elif mark.kind == ChangeKind.RESUMPTION and paused_at:
            paused_ms, paused_at = paused_ms + mark.changed_at - paused_at, None
    before_ms = run.wall_ms or 0
    more_ms = min(paused_ms - (run.suspended_ms or 0), before_ms)
    if more_ms <= 0:
        return run

    def less(amount: int | None) -> int | None:
        return amount and amount * (before_ms - more_ms) // before_ms

    return run._replace(
        wall_ms=before_ms - more_ms,
        suspended_ms=(run.suspended_ms or 0) + more_ms,
        core_ms=less(run.core_ms),
        node_ms=less(run.node_ms),
        memory_mib_ms=less(run.memory_mib_ms),
    )


def _with_reported_time(run: Run, marks: list[Change], earlier: Sequence[Run]) -> Run:
    kinds = {mark.kind for mark in marks}
    # A count of 0 was never kept, unless the job was suspended at once.
    if (
        run.reported_wall_ms is None
        or run.wall_ms is None
        or not (run.reported_wall_ms or ChangeKind.SUSPENSION in kinds)
    ):
        return run
    suspended_ms = run.wall_ms - run.reported_wall_ms
    if suspended_ms > (0 if ChangeKind.SUSPENSION in kinds else STAGING_MS):
        return run._replace(wall_ms=run.reported_wall_ms, suspended_ms=suspended_ms)
    # The count may hold earlier attempts, which have runs of their own.
    before_checkpoint_ms = -suspended_ms - sum(other.wall_ms or 0 for other in earlier)
    if before_checkpoint_ms > (0 if kinds & {ChangeKind.CHECKPOINT, ChangeKind.RESTART} else STAGING_MS):
        return _from_first_start(run, before_checkpoint_ms, _paused_ms(marks), earlier)
    return run


def _paused_ms(marks: list[Change]) -> int:
    """From each restart back to the last checkpoint before it."""
    paused_ms, checkpoint_at = 0, None
    for mark in marks:
        if mark.kind == ChangeKind.CHECKPOINT:
            checkpoint_at = mark.changed_at
        elif mark.kind == ChangeKind.RESTART and checkpoint_at is not None:
            paused_ms, checkpoint_at = paused_ms + mark.changed_at - checkpoint_at, None
    return paused_ms


def _from_first_start(run: Run, ran_ms: int, paused_ms: int, earlier: Sequence[Run]) -> Run:
    """The record names only the last restart. The run cannot have begun before the job was there to run."""
    restart = run.started_at or 0
    room_ms = restart - max([run.submitted_at or 0, *(other.ended_at or 0 for other in earlier)])
    if (ran_ms := min(ran_ms, room_ms)) <= 0:
        return run
    paused_ms = min(paused_ms, room_ms - ran_ms)
    return run._replace(
        started_at=restart - ran_ms - paused_ms,
        wait_ms=None if run.wait_ms is None else max(0, run.wait_ms - ran_ms - paused_ms),
        wall_ms=(run.wall_ms or 0) + ran_ms,
        suspended_ms=paused_ms,
    )


def _phases(run: Run, resizes: list[Change]) -> list[_Phase]:
    """They add up to the run's time."""
    wall_ms = left_ms = run.wall_ms or 0
    elapsed_ms = wall_ms + (run.suspended_ms or 0)
    phases: list[_Phase] = []
    since = run.started_at or 0
    for change in (change for change in resizes if change.kind == ChangeKind.PHASE):
        if change.wall_ms is not None and len(phases) < _PHASES_TIMED_RIGHT:
            ms = change.wall_ms
        else:  # when it was suspended is not known, so each phase takes its share
            ms = (change.changed_at - since) * wall_ms // (elapsed_ms or 1)
        phases.append(_Phase(max(0, min(ms, left_ms)), change))
        since, left_ms = change.changed_at, left_ms - phases[-1].wall_ms

    last = next((change for change in resizes if change.kind == ChangeKind.LAST_PHASE), None)
    if last and not phases:  # the file with the earlier ones is still to come
        ms = min(last.wall_ms or 0, left_ms)
        return [_Phase(left_ms - ms, None), _Phase(ms, last)]
    return [*phases, _Phase(left_ms, last)]


def _with_amounts(run: Run, phases: list[_Phase]) -> Run:
    def size(phase: _Phase, name: str, own: int) -> int:
        if phase.held is None:
            return own
        if (stated := getattr(phase.held, name)) is not None:
            return stated
        per = {"gpus": run.gpus_per, "memory_kib": run.memory_per}.get(name) or "host"
        then, last = {"host": (phase.held.nodes, run.nodes), "task": (phase.held.cores, run.cores)}.get(per, (1, 1))
        return own * then // last if then and last else own

    def over_time(name: str, own: int | None) -> int | None:
        return None if own is None else sum(size(phase, name, own) * phase.wall_ms for phase in phases)

    def most(name: str, own: int | None) -> int | None:
        return None if own is None else max(size(phase, name, own) for phase in phases)

    memory_kib_ms = None if run.memory_mib_ms is None else over_time("memory_kib", run.requested_memory_kib)
    hosts, slots_through = _hosts_by_time(run, phases) if len(phases) > 1 else (run.hosts, run.slots_through)
    return run._replace(
        cores=most("cores", run.cores),
        nodes=most("nodes", run.nodes),
        gpus=most("gpus", run.gpus),
        hosts=hosts,
        slots_through=slots_through,
        core_ms=over_time("cores", run.cores),
        node_ms=over_time("nodes", run.nodes),
        gpu_ms=over_time("gpus", run.gpus),
        memory_mib_ms=None if memory_kib_ms is None else memory_kib_ms // 1024,
    )


def _hosts_by_time(run: Run, phases: list[_Phase]) -> tuple[tuple[str, ...] | None, tuple[int, ...] | None]:
    slot_seconds: list[tuple[str, int]] = []
    for phase in phases:
        held = phase.held or run
        if held.hosts is None or held.slots_through is None:
            return None, None
        for host, before, through in zip(held.hosts, (0, *held.slots_through), held.slots_through, strict=False):
            slot_seconds.append((host, (through - before) * max(1, phase.wall_ms // 1000)))
    return allocation(slot_seconds)
