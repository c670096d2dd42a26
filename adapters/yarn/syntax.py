"""What the reader needs to know of JSON or of XML, and the shape that both are brought to."""

from collections.abc import Callable, Iterable, Iterator
from re import Pattern
from typing import NamedTuple, cast

from ..input.bad_record import BadRecord
from . import timeline
from .activity import REQUESTS
from .application import FIELD_NAMES, GPU, RESOURCE_SECONDS, RESTART, Fields

# An object's members. They are not a dict, because YARN repeats keys.
Pairs = tuple[tuple[str, object], ...]


class Unfinished(BadRecord):
    """The text ends before the application does."""


class Syntax(NamedTuple):
    # What comes before a reply's first application. The group `empty` matches if there is none.
    opening: Pattern[str]
    # What comes after its last.
    closing: Pattern[str]
    # The start of an application (the group `application`) or of a reply (`reply`). Neither can occur in a value,
    # which is what makes it safe to go on from there after damage.
    boundary: Pattern[str]
    # A boundary, the end of a reply (`closing`), or a field that names a damaged application (a group of its name).
    landmark: Pattern[str]
    # Matches after an application that was closed too early. The group `name` is the field that was left outside.
    leftover: Pattern[str]
    # Gives the application at the start of a text, and its length. Raises BadRecord.
    parse: Callable[[str], tuple[Pairs, int]]


def fields_of(pairs: Pairs) -> Fields:
    last_values = dict(pairs)
    if timeline.ID_FIELD in last_values and "id" not in last_values:
        return timeline.as_rest_fields(_agreed(pair for pair in pairs if pair[0] in timeline.FIELD_NAMES))
    fields = _agreed(pair for pair in pairs if pair[0] in FIELD_NAMES and pair[0] not in (REQUESTS, RESTART))
    # Two values for this one cost only itself.
    if all(value == last_values[RESTART] for name, value in pairs if name == RESTART):
        fields[RESTART] = last_values.get(RESTART)
    # XML repeats the element, where JSON has a list.
    if requests := [value for name, value in pairs if name == REQUESTS]:
        fields[REQUESTS] = requests if len(requests) > 1 else requests[0]
    if resources := fields.get(RESOURCE_SECONDS):
        fields[RESOURCE_SECONDS] = _agreed(_gpu_entries(resources))
    return fields


def _agreed(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Two values for a field mean that text was lost, and one application's head has met another's tail."""
    values: dict[str, object] = {}
    for name, value in pairs:
        if name in values and (isinstance(value, tuple | list) or values[name] != value):
            raise BadRecord(f"has two values for {name}")
        values[name] = value
    return values


def _gpu_entries(resources: object) -> Iterator[tuple[str, object]]:
    for _, entries in _members(resources):
        for entry in cast(list[object], entries) if isinstance(entries, list) else [entries]:
            members = _members(entry)
            if ("key", GPU) in members:
                yield from ((GPU, value) for name, value in members if name == "value")


def _members(value: object) -> Pairs:
    if isinstance(value, tuple):
        return cast(Pairs, value)
    if value is None or (isinstance(value, str) and not value.strip()):
        return ()
    raise BadRecord(f"has a {RESOURCE_SECONDS} that is not made of entries")
