"""Keeps a run's usage from falling, for a scheduler that loses some of it whenever it restarts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from msgspec import json

from ..records import Live, Run

_AMOUNTS = ("core_ms", "memory_mib_ms", "gpu_ms")
_SECOND = 1000
# An application gives its containers back some seconds before it ends.
_WINDING_DOWN_MS = 10_000


def with_largest_usage(run: Run, copies: Sequence[Run]) -> Run:
    largest: dict[str, Any] = {name: getattr(_largest(copies, name), name) for name in _AMOUNTS}
    return run._replace(**largest)


def with_lost_usage(run: Run, copies: Sequence[Run]) -> Run:
    """The usage of the last sighting, and an estimate of what each restart before it lost."""
    if not (lives := _lives(copies)):
        return run
    losses = [_lost(before[-1], after[0]) for before, after in pairwise(lives)]
    amounts: dict[str, Any] = {
        name: last + sum(loss[name] for loss in losses)
        for name in _AMOUNTS
        if (last := getattr(lives[-1][-1], name)) is not None
    }
    is_estimated = any(amount for loss in losses for amount in loss.values())
    return run._replace(**amounts, carried_core_ms=sum(loss["core_ms"] for loss in losses) if is_estimated else None)


def evidence(copies: Sequence[Run]) -> set[Run]:
    """The copies that the usage rests on, or may come to when an earlier one turns up."""
    ended = [copy for copy in copies if copy.ended_at is not None]
    kept = {_largest(ended, name) for name in _AMOUNTS} if ended else set[Run]()
    kept.update([_first_seen_ended(ended)] if ended else [])
    for life in _lives(copies):
        first = life[0]
        # Another sighting may yet show a restart between the last two.
        if len(life) > 1 and (life[-1].restarted_at is None or life[-1].restarted_at != life[-2].restarted_at):
            kept.add(life[-2])
        may_follow_restart = first.restarted_at is None or first.restarted_at > (first.submitted_at or 0)
        kept.update([first, life[-1]] if may_follow_restart else [life[-1]])
    return kept


def _first_seen_ended(ended: Sequence[Run]) -> Run:
    """The copy from the earliest life of the scheduler, as far as they say."""
    return min(ended, key=lambda copy: (copy.restarted_at is None, copy.restarted_at))


def _largest(copies: Sequence[Run], name: str) -> Run:
    return max(copies, key=lambda copy: -1 if getattr(copy, name) is None else getattr(copy, name))


def _lives(copies: Sequence[Run]) -> list[list[Run]]:
    """The sightings in order of time, in a list for each life of the scheduler. All ended copies make the last."""
    counted = [copy for copy in copies if copy.core_ms is not None]
    sightings = sorted((copy for copy in counted if copy.ended_at is None), key=lambda c: (c.seen_at, c.core_ms))
    if ended := [copy for copy in counted if copy.ended_at is not None]:
        sightings.append(with_largest_usage(_first_seen_ended(ended), ended))
    lives: list[list[Run]] = []
    for sighting in sightings:
        if not lives or _restart_lies_between(lives[-1][-1], sighting):
            lives.append([])
        lives[-1].append(sighting)
    return lives


def _moment(copy: Run) -> int:
    return copy.ended_at or copy.seen_at or 0


def _restart_lies_between(before: Run, after: Run) -> bool:
    # YARN counts a container that has just ended twice for a few seconds, so a fall alone proves nothing.
    if after.restarted_at is not None and after.restarted_at == before.restarted_at:
        return False
    has_fallen = (after.core_ms or 0) < (before.core_ms or 0) and _moment(after) > _moment(before)
    return has_fallen or _moment(before) < (after.restarted_at or 0) <= _moment(after)


def _lost(before: Run, after: Run) -> dict[str, int]:
    """As if it had kept what it last held. Only what was used before the restart can be lost."""
    live = json.decode(before.live, type=Live) if before.live else Live()
    held = {"core_ms": live.allocated_cores, "memory_mib_ms": live.allocated_memory_mib}
    restart = after.restarted_at if (after.restarted_at or 0) > _moment(before) else None
    held_until = _moment(after) - (0 if after.ended_at is None else _WINDING_DOWN_MS)
    if (after.restarted_at or 0) > _moment(after):  # the only restart that is known came after the end
        held_until, restart = _moment(before), None

    def expected(name: str, moment: int) -> int:
        seconds = round(max(0, moment - _moment(before)) / _SECOND)
        return (getattr(before, name) or 0) + (held.get(name) or 0) * seconds * _SECOND

    def lost(name: str) -> int:
        if getattr(before, name) is None or getattr(after, name) is None:
            return 0
        shortfall = expected(name, held_until) - getattr(after, name)
        return max(0, min(shortfall, expected(name, restart or held_until)))

    return {name: lost(name) for name in _AMOUNTS}
