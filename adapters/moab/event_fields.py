"""Cuts an event's payload into Moab's fields, in either layout. Commands, scripts and messages stop here.

No cause quotes the line, since a shifted field may be a command.
"""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import cast

from msgspec import Struct

from ..input.bad_record import BadRecord

# Positions in versions 6.1 to 9, under the names that the key=value layout uses. That layout has no TASKS.
_POSITIONS = {
    "REQUESTEDTC": 7,
    "UNAME": 8,
    "GNAME": 9,
    "WCLIMIT": 10,
    "STATE": 11,
    "RCLASS": 12,
    "SUBMITTIME": 13,
    "DISPATCHTIME": 14,
    "STARTTIME": 15,
    "COMPLETETIME": 16,
    "TASKS": 25,
    "QOS": 27,
    "FLAGS": 28,
    "ACCOUNT": 29,
    "RMXSTRING": 31,
    "PSUTILIZED": 33,
    "DPROCS": 35,
    "DMEM": 36,
    "TASKMAP": 41,
    "EXITCODE": 52,
}
_FIRST, _NETWORK, _COMPARISON, _BYPASSES, _LAST = 6, 17, 19, 32, 52
EMPTY = "-"


class Fields(Struct, gc=False):
    """As written, or EMPTY."""

    is_keyed: bool
    REQUESTEDTC: str
    UNAME: str
    GNAME: str
    WCLIMIT: str
    STATE: str
    RCLASS: str
    SUBMITTIME: str
    DISPATCHTIME: str
    STARTTIME: str
    COMPLETETIME: str
    TASKS: str
    QOS: str
    FLAGS: str
    ACCOUNT: str
    RMXSTRING: str
    PSUTILIZED: str
    DPROCS: str
    DMEM: str
    TASKMAP: str
    EXITCODE: str


_NAMES = Fields.__struct_fields__[1:]
_KEYS = set(_NAMES) - {"TASKS"}
_BY_POSITION = itemgetter(*(_POSITIONS[name] for name in _NAMES))
_BY_KEY = cast(Callable[[dict[str, str]], tuple[str, ...]], itemgetter(*_NAMES))
# The key=value layout leaves zeros out.
_LEFT_OUT = dict.fromkeys(_NAMES, EMPTY) | {"EXITCODE": "0"}

_COMPARISONS = {">=", ">", "==", "=", "<=", "<", "!=", "<>"}
# Fields 32 to 38. Their shape shows where the command ends.
_USAGE = re.compile(r"-?[0-9]++ -?[0-9.]++ \S++ -?[0-9]++ -?[0-9]++M? -?[0-9]++M? -?[0-9]++M?")
_USAGE_FIELDS = 7

# The job's id may come first.
_FIRST_KEY = re.compile(r"(?:\S++\s++)?[A-Z]++=")
# A quoted value ends at a quotation mark that a blank follows.
_QUOTED = r'".*?(?:"(?!\S)|$)'
_WORD = re.compile(rf"[A-Z]++={_QUOTED}|\S++")
# The same words, each as a key and a value. Both are empty for a word that has no key.
_PAIR = re.compile(rf"\s*+(?:([A-Z]++)(?:=({_QUOTED}|\S*+)|(?!\S))|\S++)")

_END_OF_CLOCK = re.compile(r":[0-9]{2}:[0-9]{2}\s")
_ANOTHER_EVENT = re.compile(r":[0-9]{2}:[0-9]{2} ++[0-9]{9,10}(?::[0-9]++)? ++[a-z]++ ")
_CUT = "is cut short, and has no line end"
_JOINED = "is cut short, and runs into the next event"
_OUT_OF_PLACE = "has too few fields, or fields out of place"


def fields_of(payload: str, has_line_end: bool) -> Fields:
    return _keyed(payload, has_line_end) if _FIRST_KEY.match(payload) else _positional(payload, has_line_end)


def legible_time(payload: str, key: str) -> int | None:
    """A time in a payload that cannot be read, if that much of it is whole."""
    before = _POSITIONS[key] - _FIRST
    found = re.search(rf" {key}=([0-9]{{9,10}}) |^(?:\S++ ++){{{before}}}([0-9]{{9,10}}) ", payload)
    return int(found[1] or found[2]) * 1000 if found else None


def _positional(payload: str, has_line_end: bool) -> Fields:
    payload = payload.partition(" MSG='")[0]
    if _ANOTHER_EVENT.search(payload):
        raise BadRecord(_JOINED)
    words = payload.split()
    # A word's index is now its position.
    words[:0] = [EMPTY] * _FIRST
    if len(words) > _COMPARISON + 1 and words[_COMPARISON] not in _COMPARISONS:
        # Version 5 has a network field.
        del words[_NETWORK]
    if not _USAGE.fullmatch(" ".join(words[_BYPASSES : _BYPASSES + _USAGE_FIELDS])):
        # Blanks in the command have added words. The extensions come after them.
        del words[_BYPASSES - 1 : _shifted_usage(words, has_line_end) - 1]
    if not has_line_end and len(words) <= _LAST + 1:
        raise BadRecord(_CUT)
    if words[_COMPARISON] not in _COMPARISONS:
        raise BadRecord(_OUT_OF_PLACE)
    if len(words) <= _LAST:
        words += [EMPTY] * _LAST
    return Fields(False, *_BY_POSITION(words))


def _shifted_usage(words: list[str], has_line_end: bool) -> int:
    """Where field 32 is. A command's arguments could have the same shape, so the sizes must end in M."""
    for first in range(_BYPASSES + 1, len(words) - _USAGE_FIELDS + 1):
        usage = " ".join(words[first : first + _USAGE_FIELDS])
        if _USAGE.fullmatch(usage) and usage.count("M ") >= 2 and usage.endswith("M"):
            return first
    raise BadRecord(_OUT_OF_PLACE if has_line_end else _CUT)


def _keyed(payload: str, has_line_end: bool) -> Fields:
    pairs: list[tuple[str, str]] = _PAIR.findall(payload)
    last_key, last_value = pairs[-1]
    # Zeros are left out, so only the closing USER shows that nothing is missing.
    if not has_line_end and last_key != "USER":
        raise BadRecord(_CUT)
    if last_value.startswith('"') and not last_value.endswith('"', 1):
        raise BadRecord("has a quotation mark that is never closed")
    if _END_OF_CLOCK.search(payload) and _ANOTHER_EVENT.search(_without_quoted(payload)):
        raise BadRecord(_JOINED)
    wanted = [(key, value.strip('"')) for key, value in pairs if key in _KEYS]
    values = dict(wanted)
    if len(values) < len(wanted) and len(values) < len(set(wanted)):
        raise BadRecord("gives two values for one field")
    if "SUBMITTIME" not in values:
        raise BadRecord("has no SUBMITTIME")
    return Fields(True, *_BY_KEY(_LEFT_OUT | values))


def _without_quoted(payload: str) -> str:
    return " ".join(word for word in _WORD.findall(payload) if not word.endswith('"'))
