"""The fields of applications, as the summary log and the REST replies both give them: as text, by their REST names."""

import re
from collections.abc import Mapping
from typing import cast

import polars as pl

from ...model.errors import quoted
from ...model.plausibility import LATEST
from . import activity

# As a reply has them. Numbers may be text. RESOURCE_SECONDS holds a mapping from a resource's name to its seconds.
Fields = Mapping[str, object]
Row = dict[str, str | int | None]

RESOURCE_SECONDS = "resourceSecondsMap"
# When the ResourceManager that answers last became active, which an application's id does not tell.
RESTART = "clusterId"
GPU = "yarn.io/gpu"
ID = "application_[0-9]{1,19}_[0-9]{1,10}"
WAITING_STATES = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED")
LIVE_STATES = (*WAITING_STATES, "RUNNING")

TEXTS = ("id", "user", "name", "queue", "applicationType", "applicationTags", "state", "finalStatus")
NUMBERS = ("startedTime", "launchTime", "finishedTime", "elapsedTime", "memorySeconds", "vcoreSeconds", GPU)
MOST_DIGITS = 30
# All that is read of a reply. Diagnostics stay out: they quote command lines.
FIELD_NAMES = frozenset({*TEXTS, *NUMBERS, RESOURCE_SECONDS, RESTART} - {GPU}) | activity.FIELD_NAMES


def as_written(name: str) -> str:
    """The column that has a field's value for a message, where its text does not show what the reply held."""
    return f"{name} as written"


COLUMNS: dict[str, pl.DataType] = {
    "line": pl.Int64(),
    **dict.fromkeys((*TEXTS, *NUMBERS), pl.String()),
    **dict.fromkeys(map(as_written, (*TEXTS, *NUMBERS)), pl.String()),
    # As a run has them.
    "live": pl.String(),
    "restarted_at": pl.Int64(),
    # Why the application is lost, as the rest of a clause: "is not valid JSON". Its fields then only name it.
    "damage": pl.String(),
    # A whole clause, in a row that stands for a fault between applications.
    "reply_fault": pl.String(),
    # With either of those: the text stops here.
    "is_cut": pl.Boolean(),
}

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LARGEST = 10**MOST_DIGITS - 1
# Fewer digits would be before 2001, and so before YARN.
_MILLISECONDS = re.compile(r"\s*([1-9][0-9]{12})(?:\.0+)?\s*")


def row_of(fields: Fields, line: int) -> Row:
    """A reply's application, by the names of COLUMNS."""
    resource_seconds = cast(Fields, fields.get(RESOURCE_SECONDS) or {})
    row: Row = {"line": line, "restarted_at": _time(fields.get(RESTART))}
    for name in (*TEXTS, *NUMBERS):
        value = (resource_seconds if name == GPU else fields).get(name)
        if isinstance(value, str) and value.isascii():
            row[name] = value
        elif type(value) is int and abs(value) <= _LARGEST:
            # Translators from XML to JSON also take the quotes off a login such as 40123.
            row[name] = str(value)
        elif value is not None:
            row[name] = _unusual_text(name, value)
            row[as_written(name)] = quoted(value) if isinstance(value, str | int | float) else "a list or an object"
    if row.get("state") in LIVE_STATES:
        row["live"] = activity.live_of(fields)
    return row


def _time(value: object) -> int | None:
    digits = _MILLISECONDS.fullmatch(str(value)) if isinstance(value, str | int) else None
    return int(digits[1]) if digits and int(digits[1]) < LATEST else None


def _unusual_text(name: str, value: object) -> str | None:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if type(value) is int and name in NUMBERS:
        # It fits a column, and is as far out of bounds as before.
        return str(_LARGEST if value > 0 else -_LARGEST)
    return str(value).lower() if isinstance(value, int) else None
