"""Finds each scheduler's folder, which exports FORMATS and, if the scheduler can be polled, `sources`.

It may export LOOK_ALIKES too: for output that cannot be read, a pattern that finds it in a file's head, and a message.

A folder is imported when it is first needed: Polars takes a while, and most commands read no file.
"""

import re
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from types import ModuleType

from ..model.errors import Code, Problem, quoted
from ..model.schedulers import Scheduler
from ..model.settings.declared import ClusterSettings
from .format import Format
from .source import Source


def _folder(scheduler: Scheduler) -> ModuleType:
    return import_module(f".{scheduler.lower()}", __package__)


@cache
def formats() -> dict[str, Format]:
    """By name, in the order in which they are tried on a file."""
    return {kind.name: kind for scheduler in sorted(Scheduler) for kind in _folder(scheduler).FORMATS}


def sources(settings: ClusterSettings) -> list[Source]:
    """What the cluster's scheduler is asked."""
    if settings.scheduler is None or not hasattr(_folder(settings.scheduler), "sources"):
        return []
    return _folder(settings.scheduler).sources(settings)


def named(name: str) -> Format:
    kind = formats().get(name.lower().replace("_", "-"))
    if kind:
        return kind
    nearest = get_close_matches(name[:100].lower(), formats(), n=1)
    hint = f'Did you mean "{nearest[0]}"?' if nearest else "Leave it out, or take a name from docs/reference.md."
    raise Problem(Code.INVALID_ARGUMENT, f"Unknown format {quoted(name)}. {hint}")


def recognised(head: str) -> Format | None:
    return next((kind for kind in formats().values() if kind.recognises(head)), None)


def unrecognised(head: str) -> Problem:
    """Look-alikes only explain a refusal, so none can take a file from a format."""
    for scheduler in sorted(Scheduler):
        look_alikes: dict[str, str] = getattr(_folder(scheduler), "LOOK_ALIKES", {})
        for pattern, message in look_alikes.items():
            if re.search(pattern, head, re.MULTILINE):
                return Problem(Code.UNKNOWN_FORMAT, message)
    return Problem(
        Code.UNKNOWN_FORMAT,
        f"This is no known kind of scheduler output: it starts with {quoted(head.lstrip(), 40)}. "
        "docs/importing.md says which files to save from each scheduler.",
    )
