"""Finds each scheduler's folder, which exports FORMATS and, if the scheduler can be polled, `sources`.

A folder is imported when it is first needed: Polars takes a while, and most commands read no file.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

from ..model.errors import Code, Problem, quoted, suggestion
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
    raise Problem(Code.INVALID_ARGUMENT, f"Unknown format {quoted(name)}. {suggestion(name, formats())}")


def recognised(head: str) -> Format | None:
    return next((kind for kind in formats().values() if kind.recognises(head)), None)


def unrecognised(head: str) -> Problem:
    return Problem(
        Code.UNKNOWN_FORMAT,
        f"This is no known kind of scheduler output: it starts with {quoted(head.lstrip(), 40)}. "
        f"corehours reads {', '.join(formats())}, as UTF-8 text, plain or compressed with gzip, bzip2, xz or zstd.",
    )
