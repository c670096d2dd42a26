"""A record's message: `key=value` words, and the kinds of value that they hold."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from ...model.errors import quoted

Fields = Mapping[str, str]

# PBS Pro quotes a value that holds a blank. Torque does not, so a word without "=" belongs to the value before it.
_PAIR = re.compile(r"""(?<![^ ])([^ =]++)=("[^"]*+"(?![^ ])|'[^']*+'(?![^ ])|[^ ]*+(?>(?: ++[^ =]++(?!=))*))""")
_QUOTES = ('"', "'")
_NEVER_TWICE = {"user", "start", "end"}
# These may repeat with the same value. Any other key may repeat freely, as `tasks` does in a -L request.
_ONE_VALUE = re.compile(
    r"group|account|project|queue|[cq]time|exec_\w+|total_\w+|Exit_status|(Resource_List|resources_used)\..*"
)
_DURATION = re.compile(r"(?:(?:(?:([0-9]{1,4}):)?([0-9]{1,7}):)?([0-9]{1,7}):)?([0-9]{1,12})")
_SIZE = re.compile(r"([0-9]{1,18})(?:\.([0-9]{1,6}))?([kmgtp]?)([bw]?)")
_SCALES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50}
_WORD_BYTES = 8


class Unreadable(Exception):
    """Its message is the cause."""


class Product(Enum):
    TORQUE = auto()
    PRO = auto()
    UNKNOWN = auto()


def fields_of(message: str) -> Fields:
    pairs: list[tuple[str, str]] = _PAIR.findall(message)
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for key, value in pairs:
            if (key in seen and key in _NEVER_TWICE) or (value != fields[key] and _ONE_VALUE.fullmatch(key)):
                raise Unreadable(f"{quoted(key)} appears twice; the job's name or account may imitate it")
            seen.add(key)
    return fields


def product_of(fields: Fields) -> Product:
    # Torque first: its unquoted job names can imitate the keys of PBS Pro, but not the other way round.
    if "owner" in fields:
        return Product.TORQUE
    return Product.PRO if "exec_vnode" in fields or "project" in fields or "run_count" in fields else Product.UNKNOWN


def name(value: str | None) -> str | None:
    if value and value.startswith(_QUOTES) and len(value) > 1 and value[-1] == value[0]:
        value = value[1:-1]
    return value or None


def number(value: str | None) -> int | None:
    return int(value) if value and len(value) <= 18 and value.isdigit() and value.isascii() else None


def moment(fields: Fields, key: str) -> int | None:
    """In milliseconds. PBS writes 0 for what never happened."""
    seconds = number(value := fields.get(key, "0"))
    if seconds is None:
        raise Unreadable(f"{key} is {quoted(value)}, which is not a time")
    return seconds * 1000 or None


def duration_ms(value: str | None) -> int | None:
    """Seconds, or [[DD:]HH:]MM:SS. One log can hold both."""
    if not value or not (parts := _DURATION.fullmatch(value)):
        return None
    days, hours, minutes, seconds = parts.groups("0")
    return (int(days) * 86_400 + int(hours) * 3600 + int(minutes) * 60 + int(seconds)) * 1000


def size_bytes(value: str | None) -> int | None:
    if not value or not (parts := _SIZE.fullmatch(value.lower())):
        return None
    whole, fraction, scale, unit = parts.groups("")
    return int(whole + fraction) * _SCALES[scale] * (_WORD_BYTES if unit == "w" else 1) // 10 ** len(fraction)
