"""Credential profiles: the XML of `mcredctl -q profile`, and the day files that Moab keeps them in."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from ...model.errors import quoted
from ...model.records import Fetched, Record, SetAside, Skipped, view_of
from ..format import Hints
from . import slots
from .credentials import CREDENTIAL_TYPES
from .elements import Element, Lost, Whole, is_client_error, outline
from .replies import Reply

# A day file has these beside every credential of every type. No reply has them.
_OF_DAY_FILES = ("sched", "node")
_TAGS = (*CREDENTIAL_TYPES, *_OF_DAY_FILES)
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


def read(text: TextIO, hints: Hints, asked_for_a_type: bool = False) -> Iterator[Record]:
    # The credentials of one query share their type and time axis, so a neighbour tells what was lost.
    around, view, whole = _UNDATED, None, True
    fetched: set[Fetched] = set()
    reply = Reply(asked_for_a_type)
    for found in outline(text, _TAGS):
        if not isinstance(found, Whole | Lost):
            fetched |= reply.fetched()
            reply = Reply(asked_for_a_type)
            continue
        tag = found.tag if isinstance(found, Lost) else str(found.element.tag)
        if tag in CREDENTIAL_TYPES:
            view = view_of(CREDENTIAL_TYPES[tag].dimension)
            reply.names[view].add(None if isinstance(found, Lost) else found.element.get("ID", "").strip())
        elif tag in _OF_DAY_FILES:
            reply.is_of_whole_types = True
        records: Iterable[Record] = [_NO_PROFILE]
        if isinstance(found, Lost):
            records = [_lost(found, around)]
        elif tag not in CREDENTIAL_TYPES:
            records = [Skipped(str(tag))]
        elif profiles := found.element.findall("Profile"):
            parts: list[Iterator[Record]] = []
            for profile in profiles:
                around = _times(profile.get("StartTime") or profile.findtext("StartTime")) or around
                parts.append(_records(found.element, profile, found.line, around, reply))
            records = chain.from_iterable(parts)
        elif (found.element.text or "").strip():
            cause = f"{_label(str(tag), found.element.get('ID'))} holds text, not a Profile"
            records = [SetAside(found.line, cause, None, *around)]
        for record in records:
            if isinstance(record, SetAside):
                record, whole = record._replace(view=view), False
            yield record
    # A damaged file vouches for no whole type. What it shows to be about one credential is so all the same.
    vouched = (each for each in fetched | reply.fetched() if whole or each.only_key)
    yield from sorted(vouched, key=lambda each: (*each[:3], each.only_key or ""))


def _records(credential: Element, profile: Element, line: int, around: _Times, reply: Reply) -> Iterator[Record]:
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
    reply.profiles.add(Fetched(view_of(CREDENTIAL_TYPES[tag].dimension), axis.start, axis.stop, name))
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
