"""Makes one run of its copies."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import inf

from ..records import Run
from ..schedulers import Origin
from . import restarts

# The winner's None in these is a fact about the copy, not something that it lacks.
OWN_FIELDS = {"ended_at", "seen_at", "provisional", "live", "restarted_at", "reader"}
_SHARED = [index for index, name in enumerate(Run._fields) if name not in OWN_FIELDS]


def usage_of(run: Run) -> tuple[int | None, ...]:
    return run.core_ms, run.memory_mib_ms, run.gpu_ms, run.cpu_us


def standing(run: Run) -> tuple[int, int]:
    """Ended beats running beats waiting; then the later end or sighting. The better copy sorts first."""
    state = 0 if run.ended_at is not None else 1 if run.started_at is not None else 2
    return state, -(run.ended_at or run.seen_at or 0)


def loses_usage(run: Run) -> bool:
    return Origin[run.origin].traits.loses_usage


def _rank(run: Run) -> tuple[object, ...]:
    sign = -1 if loses_usage(run) else 1
    usage = [inf if amount is None else sign * amount for amount in usage_of(run)]
    # The fuller copy, and last of all the text, settle what the rules leave open.
    fullness = run.count(None), -len(run.queue or "")
    return run.attempt, standing(run), usage, fullness, [str(value) for value in run]


def worth_keeping(copies: Iterable[Run]) -> list[list[Run]]:
    """For each run of one job, its copies that add something, best first. The others can never matter again."""
    ranked = sorted(set(copies), key=_rank)
    runs = [_contributing(list(same)) for _, same in groupby(ranked, lambda run: run.attempt)]
    # A job is in one state at a time, so a run that was never seen to end gives way to any that came after it.
    last_end = max(run[0].ended_at or 0 for run in runs)
    latest = max(runs, key=lambda run: run[0].started_at or 0)
    return [run for run in runs if run[0].ended_at or (run is latest and (run[0].started_at or 1) > last_end)]


def _contributing(ranked: list[Run]) -> list[Run]:
    kept, lacking = ranked[:1], [index for index in _SHARED if ranked[0][index] is None]
    evidence = restarts.evidence(ranked) if len(ranked) > 1 and loses_usage(ranked[0]) else ()
    for copy in ranked[1:]:
        still = [index for index in lacking if copy[index] is None]
        if len(still) < len(lacking) or copy in evidence:
            kept.append(copy)
            lacking = still
    return kept


def one_run(ranked: Sequence[Run]) -> Run:
    """The best copy, with each field that it lacks from the best copy that has it."""
    if len(ranked) == 1:
        return ranked[0]
    run = _completed(ranked)
    return restarts.with_lost_usage(run, ranked) if loses_usage(run) else run


def _completed(ranked: Sequence[Run]) -> Run:
    fields = list(ranked[0])
    for index in _SHARED:
        fields[index] = next((copy[index] for copy in ranked if copy[index] is not None), None)
    return Run._make(fields)


def outdates(arrival: Run, copy: Run) -> bool:
    """Whether it is a new reading of what the copy holds. Another version or setting of the reader makes one."""
    if arrival.reader == copy.reader:
        return False
    # There, a copy of another moment is evidence that no later reading can give again.
    if loses_usage(arrival):
        return standing(arrival) == standing(copy)
    return arrival.ended_at is not None or standing(arrival) <= standing(copy)


def renewed(arrival: Run, outdated: Sequence[Run]) -> Run:
    """The arrival, with what only the copies that it outdates knew: they may have come from a fuller file."""
    run = _completed([arrival, *outdated])
    if arrival.uncounted_gpus:
        run = run._replace(gpus=arrival.gpus, gpu_ms=arrival.gpu_ms)
    return restarts.with_largest_usage(run, [arrival, *outdated]) if loses_usage(run) else run
