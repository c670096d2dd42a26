"""Where two ended copies of a run disagree about who pays, the one that was loaded later counts."""

from collections.abc import Sequence
from typing import Any

from ..records import Run

PAYERS = ("account", "user_name", "group_name")


def differing_payers(first: Run, second: Run) -> list[str]:
    """A copy that lacks a name does not disagree."""
    return [name for name in PAYERS if len({getattr(first, name), getattr(second, name)} - {None}) > 1]


def with_latest_payers(
    known: Sequence[Run], arrivals: Sequence[Run]
) -> tuple[list[Run], list[Run], list[tuple[Run, Run]]]:
    """Both with the payers of each attempt's last ended copy; and each stored run that moves, before and after."""
    latest: dict[int, dict[str, Any]] = {}
    for run in (run for run in arrivals if run.ended_at is not None):
        named = {name: getattr(run, name) for name in PAYERS if getattr(run, name) is not None}
        latest[run.attempt] = latest.get(run.attempt, {}) | named

    def paid(run: Run) -> Run:
        names = latest.get(run.attempt, {}) if run.ended_at is not None else {}
        return run._replace(**{name: value for name, value in names.items() if getattr(run, name) is not None})

    moves = {run.attempt: (run, paid(run)) for run in known if paid(run) != run}
    return list(map(paid, known)), list(map(paid, arrivals)), list(moves.values())
