"""Makes one run of its copies, with the same outcome in whatever order they come."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import inf

from .records import Figure, Run
from .schedulers import Origin

# The winner's None in these is a fact about its state, not something that it lacks.
_OWN = {"ended_at", "seen_at", "provisional", "live"}
_SHARED = [index for index, name in enumerate(Run._fields) if name not in _OWN]


def usage_of(run: Run) -> tuple[int | None, ...]:
    return run.core_ms, run.memory_mib_ms, run.gpu_ms, run.cpu_us


def standing(run: Run) -> tuple[int, int]:
    """Ended beats running beats waiting; then the later end or sighting. The better copy sorts first."""
    state = 0 if run.ended_at is not None else 1 if run.started_at is not None else 2
    return state, -(run.ended_at or run.seen_at or 0)


def _rank(run: Run) -> tuple[object, ...]:
    usage = [inf if amount is None else amount for amount in usage_of(run)]
    # The fuller copy, and last of all the text, settle what the rules leave open.
    fullness = run.count(None), -len(run.queue or "")
    return run.attempt, standing(run), usage, fullness, [str(value) for value in run]


def worth_keeping(copies: Iterable[Run]) -> list[list[Run]]:
    """For each run of one job, its copies that add something, best first. The others can never matter again."""
    runs = [_contributing(list(same)) for _, same in groupby(sorted(copies, key=_rank), lambda run: run.attempt)]
    # A job is in one state at a time, so a run that was never seen to end gives way to any that came after it.
    last_end = max(run[0].ended_at or 0 for run in runs)
    latest = max(runs, key=lambda run: run[0].started_at or 0)
    return [run for run in runs if run[0].ended_at or (run is latest and (run[0].started_at or 1) > last_end)]


def _contributing(ranked: list[Run]) -> list[Run]:
    kept, lacking = ranked[:1], [index for index in _SHARED if ranked[0][index] is None]
    for copy in ranked[1:]:
        if len(still := [index for index in lacking if copy[index] is None]) < len(lacking):
            kept.append(copy)
            lacking = still
    return kept


def one_run(ranked: Sequence[Run]) -> Run:
    """The best copy, with each field that it lacks from the best copy that has it."""
    if len(ranked) == 1:
        return ranked[0]
    fields = list(ranked[0])
    for index in _SHARED:
        fields[index] = next((copy[index] for copy in ranked if copy[index] is not None), None)
    return Run._make(fields)


def better_figure(first: Figure, second: Figure) -> Figure:
    """The higher quality wins; then the one that was read later, which has grown."""
    if Origin[first.origin].traits.is_profile and first.quality == second.quality:
        return _united(first, second)
    return max(first, second, key=lambda figure: (figure.quality, figure.core_ms or 0, [*map(str, figure)]))


def _united(first: Figure, second: Figure) -> Figure:
    """Each copy of a slot may have been asked for other attributes. Taking the larger value keeps order out of it."""
    written: dict[str, list[str]] = defaultdict(list)
    for figure in (first, second):
        if figure.attribute_names and figure.attribute_values:
            for name, value in zip(figure.attribute_names.split(","), figure.attribute_values.split(","), strict=True):
                written[name].append(value)
    names = list(written) if first.attribute_names == second.attribute_names else sorted(written)
    pairs = zip(first, second, strict=True)
    return Figure._make(max((value for value in pair if value is not None), default=None) for pair in pairs)._replace(
        attribute_names=",".join(names) or None,
        attribute_values=",".join(max(written[name], key=lambda value: (float(value), value)) for name in names)
        or None,
    )
