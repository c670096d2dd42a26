"""One Profile element, checked as a whole and then cut into a Figure for each slot that has data."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import compress, repeat

from ...model.errors import quoted
from ...model.limits import SERIES_SLOTS
from ...model.plausibility import checked_figure
from ...model.records import Figure, SetAside, view_of
from ...model.schedulers import Origin
from . import series
from .attributes import ACTIVITY, COUNTS, ENVELOPE, ITERATIONS, KNOWN_SERIES, MEASURES
from .credentials import CREDENTIAL_TYPES, CredentialType
from .elements import Element

_MOST_SERIES = 1000
_NAME = re.compile(r"[\w.-]{1,100}")
_SECONDS = re.compile(r"[1-9]\d{0,11}", re.ASCII)
_FIRST_AND_LAST = re.compile(r"(\d{1,12})(?:,(\d{1,12})|\*2)?", re.ASCII)
_PAST_THE_LIMIT = f"more than {SERIES_SLOTS.value:,} slots, the limit; query a shorter time"

# Most numbers are a few small ones, over and over.
_CONVERTERS: dict[int, Callable[[str], int]] = {
    places: lru_cache(4096)(partial(series.scaled, places=places)) for places in set(MEASURES.values())
}


class Unreadable(Exception):
    """Its text is a clause that names the attribute at fault."""


def attributes_of(profile: Element) -> dict[str, str]:
    """A server option writes the attributes as child elements."""
    if stray := (profile.text or "").strip():
        raise Unreadable(f"the text {quoted(stray)} stands where attributes belong")
    attributes = dict(profile.items())
    for child in profile:
        name = str(child.tag)
        if name in attributes and (name in KNOWN_SERIES or name in ENVELOPE):
            raise Unreadable(f"{name} is given twice")
        attributes[name] = "" if len(child) else child.text or ""
    return {name: series.unwrapped(text) for name, text in attributes.items()}


def has_series(attributes: dict[str, str]) -> bool:
    """A credential with profiling off has only part of the envelope."""
    return not KNOWN_SERIES.isdisjoint(attributes)


def time_axis(attributes: dict[str, str]) -> range:
    """The start of each slot, in milliseconds."""
    for name in ("StartTime", "SpecDuration"):
        if name not in attributes:
            raise Unreadable(f"{name} is missing")
    # StartTime holds the first and the last slot only, and Duration is filler where a slot has no data.
    times, duration = attributes["StartTime"], attributes["SpecDuration"]
    if not _SECONDS.fullmatch(duration):
        raise Unreadable(f"SpecDuration is {quoted(duration)}, not a number of seconds")
    if not (match := _FIRST_AND_LAST.fullmatch(times)):
        raise Unreadable(f"StartTime is {quoted(times)}, not the starts of the first and the last slot")
    first, last, step = int(match[1]) * 1000, int(match[2] or match[1]) * 1000, int(duration) * 1000
    if (last - first) // step >= SERIES_SLOTS.value:
        raise Unreadable(f"StartTime spans {_PAST_THE_LIMIT}")
    if last < first or (last - first) % step:
        raise Unreadable(f"StartTime {quoted(times)} does not span a whole number of slots of {duration} s")
    if not (is_plausible(first, step) and is_plausible(last, step)):
        raise Unreadable(f"StartTime {quoted(times)} and SpecDuration {duration} give impossible times")
    return range(first, last + step, step)


def is_plausible(starts_at: int, length_ms: int) -> bool:
    slot = Figure(Origin.MOAB_PROFILE, "", "", starts_at, starts_at + length_ms, 0)
    return checked_figure(slot, None) is slot


def checked_series(attributes: dict[str, str], slots: int) -> dict[str, str]:
    """Every series, sorted by name. An unknown attribute that is no series of numbers is left out."""
    found = {name: text for name, text in sorted(attributes.items()) if _is_series(name, text, slots)}
    if len(found) > _MOST_SERIES:
        raise Unreadable(f"there are over {_MOST_SERIES:,} series")
    return found


def _is_series(name: str, text: str, slots: int) -> bool:
    if name in ENVELOPE or not _NAME.fullmatch(name):
        return False
    pattern = series.WHOLE_NUMBERS if name in COUNTS else series.NUMBERS
    if not pattern.fullmatch(text):
        if name not in KNOWN_SERIES:
            return False
        sound = pattern.match(text)
        fault = text.rfind(",", 0, sound.end() + 1) + 1 if sound else 0
        item = text[fault : fault + 100].partition(",")[0]
        raise Unreadable(f"{name} holds {quoted(item)}, which is not a {'whole ' if name in COUNTS else ''}number")
    length = series.length(text, SERIES_SLOTS.value)
    if length == slots:
        return True
    if length == 1 and name not in KNOWN_SERIES:
        return False
    if length > SERIES_SLOTS.value:
        raise Unreadable(f"{name} has {_PAST_THE_LIMIT}")
    raise Unreadable(f"{name} has {length:,} values for the {slots:,} slots that StartTime spans")


def figures(
    kind: CredentialType, name: str, axis: range, checked: dict[str, str], line: int
) -> Iterator[Figure | SetAside]:
    def numbers(attribute: str, places: int) -> Iterator[int | None]:
        if attribute not in checked:
            return repeat(None)
        return map(_CONVERTERS[places], series.expand(checked[attribute]))

    origin, view, step, attribute_names = Origin.MOAB_PROFILE, view_of(kind.dimension), axis.step, ",".join(checked)
    user, group, account, queue, qos = (name if each is kind else None for each in CREDENTIAL_TYPES.values())
    slots = zip(
        axis,
        numbers(ITERATIONS, 0),
        zip(*(numbers(attribute, places) for attribute, places in MEASURES.items()), strict=False),
        zip(*map(series.expand, checked.values()), strict=True),
        strict=False,
    )
    for at, iterations, measures, values in compress(slots, _recorded(checked)):
        core_ms, cpu_us, memory, submitted, started, ended, wait_ms, run_ms, limit_ms = measures
        # Moab dedicates no memory to jobs that ask for none, so a 0 beside running jobs says nothing.
        if memory == 0 and core_ms:
            memory = None
        figure = Figure(
            origin, view, name, at, at + step, iterations or 0,
            user, group, account, queue, qos,
            core_ms, cpu_us, memory, submitted, started, ended, wait_ms, run_ms, limit_ms,
            attribute_names, ",".join(values),
        )  # fmt: skip
        yield checked_figure(figure, line)


def _recorded(checked: dict[str, str]) -> Iterator[bool]:
    """Moab pads its gaps with zeros. Only the iteration count tells a gap from an idle slot."""
    telling = [ITERATIONS] if ITERATIONS in checked else ACTIVITY.intersection(checked)
    return map(any, zip(*(map(float, series.expand(checked[name])) for name in telling), strict=True))
