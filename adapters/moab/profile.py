"""Credential profiles: the XML of `mcredctl -q profile`, and the day files that Moab keeps them in."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.errors import quoted
from ...model.records import Record, SetAside, Skipped
from ..format import Hints
from . import slots
from .credentials import CREDENTIAL_TYPES
from .elements import Element, Lost, elements, is_client_error

_TAGS = (*CREDENTIAL_TYPES, "sched", "node")
_LONGEST_NAME = 500
_NO_PROFILE = Skipped("credential without a profile")

# In showstats a Profile lies deeper, inside `stats`; mdiag's nodes have a state.
_PROFILE = re.compile(rf"<(?:{'|'.join(_TAGS)})(?![^<>]*NODESTATE=)(?:\s[^<>]*+)?>\s*+<Profile[\s/>]")
# Not in the middle of a line, where it could be a job's name in some other log.
_EMPTY_DOCUMENT = re.compile(r"(?<![^\r\n>])[ \t]*+<Data\s*+(?:/>|>\s*+</Data\s*+>)")
_ID = re.compile(rf"""<\w+\s[^<>]{{0,200}}?\bID=["']([^<>"']{{1,{_LONGEST_NAME}}})["']""")
_START_TIME = re.compile(r"""\bStartTime(?:=["']|>)([^<"']{1,40})[<"']""")
_SLOTS = re.compile(r"\s*(\d{1,12})\b(?:,\s*(\d{1,12})\b)?", re.ASCII)
# A SetAside's `at` and `until`.
_Times = tuple[int | None, int | None]
_UNDATED: _Times = None, None


def recognises(head: str) -> bool:
    if _PROFILE.search(head):
        return True
    rest, empty_documents = _EMPTY_DOCUMENT.subn("", head)
    return "<Data" not in rest if empty_documents else is_client_error(head)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    # The credentials of one query share their time axis, so a neighbour dates what was lost.
    around: _Times = _UNDATED
    for found in elements(text, _TAGS):
        if isinstance(found, Lost):
            yield _lost(found, around)
        elif found.element.tag not in CREDENTIAL_TYPES:
            yield Skipped(str(found.element.tag))
        elif profiles := found.element.findall("Profile"):
            for profile in profiles:
                around = _times(profile.get("StartTime") or profile.findtext("StartTime")) or around
                yield from _records(found.element, profile, found.line, around)
        elif (found.element.text or "").strip():
            name = found.element.get("ID")
            yield SetAside(
                found.line, f"{_label(str(found.element.tag), name)} holds text, not a Profile", None, *around
            )
        else:
            yield _NO_PROFILE


def _records(credential: Element, profile: Element, line: int, around: _Times) -> Iterator[Record]:
    tag, name = str(credential.tag), credential.get("ID", "").strip()
    if not 0 < len(name) <= _LONGEST_NAME:
        fault = f"an ID of over {_LONGEST_NAME} characters" if name else "no ID"
        return iter([SetAside(line, f"{_label(tag, None)} has {fault}", None, *around)])
    try:
        attributes = slots.attributes_of(profile)
        if not slots.has_series(attributes):
            return iter([_NO_PROFILE])
        axis = slots.time_axis(attributes)
        checked = slots.checked_series(attributes, len(axis))
    except slots.Unreadable as fault:
        return iter([SetAside(line, f"in the profile of {_label(tag, name)}, {fault}", name, *around)])
    return slots.figures(CREDENTIAL_TYPES[tag], name, axis, checked, line)


def _lost(lost: Lost, around: _Times) -> SetAside:
    if lost.tag is None:
        return SetAside(lost.line, lost.cause, None, *around)
    name = match[1] if (match := _ID.match(lost.remains)) else None
    key = name if lost.tag in CREDENTIAL_TYPES else None
    own = _times(match[1]) if (match := _START_TIME.search(lost.remains)) else None
    return SetAside(lost.line, f"{_label(lost.tag, name)} {lost.cause}", key, *(own or around))


def _times(start_time: str | None) -> _Times | None:
    if not (match := _SLOTS.match(start_time or "")) or not slots.is_plausible(first := int(match[1]) * 1000, 1):
        return None
    last = int(match[2] or 0) * 1000
    return first, (last if last > first and slots.is_plausible(last, 1) else first) + 1


def _label(tag: str, name: str | None) -> str:
    return f"{tag} {quoted(name)}" if name else f"one {tag} element"
