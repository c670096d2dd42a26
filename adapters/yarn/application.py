"""The fields of one application, as a run. Fields go by their REST names, whatever their source."""

import re
from collections.abc import Mapping
from typing import cast

from ...model.enums import Origin, Result
from ...model.errors import quoted
from ...model.plausibility import checked_run
from ...model.records import Run, SetAside
from ..format import Hints
from . import activity

# Numbers may be given as text. RESOURCE_SECONDS holds a mapping from a resource's name to its seconds.
Fields = Mapping[str, object]

RESOURCE_SECONDS = "resourceSecondsMap"
GPU = "yarn.io/gpu"
ID = "application_[0-9]{1,19}_[0-9]{1,10}"
# All that is read. Diagnostics stay out: they quote command lines.
FIELD_NAMES = frozenset(
    {"id", "user", "name", "queue", "applicationType", "applicationTags", "state", "finalStatus"}
    | {"startedTime", "launchTime", "finishedTime", "elapsedTime", "memorySeconds", "vcoreSeconds", RESOURCE_SECONDS}
    | activity.FIELD_NAMES
)

_BY_STATE = {
    "NEW": Result.WAITING,
    "NEW_SAVING": Result.WAITING,
    "SUBMITTED": Result.WAITING,
    "ACCEPTED": Result.WAITING,
    "RUNNING": Result.RUNNING,
    "FINISHED": Result.UNKNOWN,
    "FAILED": Result.FAILED,
    "KILLED": Result.CANCELLED,
}
# What the application said of itself, which counts only once it is FINISHED.
_BY_FINAL_STATUS = {"SUCCEEDED": Result.COMPLETED, "FAILED": Result.FAILED, "KILLED": Result.CANCELLED}
# Unmanaged and recovered applications reach these with a launchTime of 0.
_STATES_THAT_RAN = ("RUNNING", "FINISHED")

TIMES_HIDDEN = (
    "has its times hidden, as the user who asked has no right to view it; "
    "ask again as a user in yarn.admin.acl or in the root queue's administer ACL"
)
_ID = re.compile(ID)
_WHOLE_NUMBER = re.compile(r"\s*(-?[0-9]{1,30})(?:\.0+)?\s*")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_LATEST = 4_102_444_800_000  # 2100-01-01


class Unreadable(Exception):
    """Says what is wrong with an application, as the rest of a clause: "has no state"."""


def run_of(fields: Fields, line: int | None, hints: Hints | None = None) -> Run | SetAside:
    try:
        return checked_run(_run(fields, hints), line)
    except Unreadable as fault:
        return set_aside(fields, line, str(fault))


def set_aside(fields: Fields, line: int | None, fault: str) -> SetAside:
    """Set an application aside, under its id and time where those can be read."""
    key = _id(fields)
    return SetAside(
        line, f"{key or 'an application'} {fault}", key, _last_moment(fields), since=_whole(fields.get("startedTime"))
    )


def _run(fields: Fields, hints: Hints | None) -> Run:
    key = _id(fields)
    if key is None:
        raise Unreadable(_unexpected(fields, "id", "an application's id"))
    state, final_status = _text(fields, "state"), _text(fields, "finalStatus")
    if state not in _BY_STATE:
        raise Unreadable(_unexpected(fields, "state", "one of YARN's states"))
    result = result_of(state, final_status)

    # Despite its name, startedTime is the submission, and elapsedTime includes the wait.
    submitted_at = _required(fields, "startedTime")
    if submitted_at == 0:
        raise Unreadable(TIMES_HIDDEN)
    is_live = result in (Result.WAITING, Result.RUNNING)
    last = submitted_at + _required(fields, "elapsedTime") if is_live else _required(fields, "finishedTime")
    if last == 0 and not is_live:
        raise Unreadable(f"is {state} and has no finishedTime")

    core_ms, memory_mib_ms = _usage_ms(fields, "vcoreSeconds"), _usage_ms(fields, "memorySeconds")
    gpu_ms = _usage_ms(cast(Fields, fields.get(RESOURCE_SECONDS) or {}), GPU)

    launched_at = _number(fields, "launchTime")
    if launched_at:
        started_at = launched_at
    elif launched_at == 0:
        started_at = submitted_at if state in _STATES_THAT_RAN else None
    else:
        started_at = submitted_at if result is not Result.WAITING or core_ms or memory_mib_ms or gpu_ms else None
    if result is Result.WAITING and started_at is not None:
        # It is charged for its master's container, while the state still says ACCEPTED.
        result = Result.RUNNING

    return Run(
        origin=Origin.YARN_APPS,
        key=key,
        attempt=0,
        job_id=key,
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=None if is_live else last,
        seen_at=last if is_live else None,
        wait_ms=launched_at - submitted_at if launched_at else None,
        name=_text(fields, "name"),
        user_name=_text(fields, "user"),
        account=account_in(fields, hints.settings.account_tag if hints else None),
        queue=full_name(_text(fields, "queue"), hints.queues if hints else ()),
        application=_text(fields, "applicationType"),
        native_state=f"{state}/{final_status}" if final_status else state,
        wall_ms=0 if started_at is None else last - started_at,
        core_ms=core_ms,
        gpu_ms=gpu_ms,
        memory_mib_ms=memory_mib_ms,
        live=activity.live_of(fields) if is_live else None,
    )


def result_of(state: str, final_status: str | None) -> Result:
    return _BY_FINAL_STATUS.get(final_status or "", Result.UNKNOWN) if state == "FINISHED" else _BY_STATE[state]


def account_in(fields: Fields, start: str | None) -> str | None:
    if not start:
        return None
    # YARN lists tags in no fixed order, and as a rule in lower case.
    tags = sorted(tag.strip() for tag in (_text(fields, "applicationTags") or "").split(","))
    size = len(start)
    return next((tag[size:] for tag in tags if tag[size:] and tag[:size].lower() == start.lower()), None)


def full_name(queue: str | None, leaves: tuple[str, ...]) -> str | None:
    """Capacity gives short names up to 3.3, and two leaves may share one."""
    if queue is None or queue in leaves or queue.partition(".")[0] == "root":
        return queue
    ending = f".{queue}"
    matches = {leaf for leaf in leaves if leaf.endswith(ending)}
    return matches.pop() if len(matches) == 1 else queue


def _id(fields: Fields) -> str | None:
    value = fields.get("id")
    return value if isinstance(value, str) and _ID.fullmatch(value) else None


def _last_moment(fields: Fields) -> int | None:
    moments = (_whole(fields.get(name)) for name in ("finishedTime", "startedTime"))
    return next((at for at in moments if at and 0 < at < _LATEST), None)


def _text(fields: Fields, name: str) -> str | None:
    match fields.get(name):
        case None:
            return None
        case str(text):
            return _UNSTORABLE.sub("\ufffd", text) or None
        # Translators from XML to JSON take the quotes off a login such as 40123.
        case int(unquoted):
            return str(unquoted).lower()
        case _:
            raise Unreadable(_unexpected(fields, name, "text"))


def _whole(value: object) -> int | None:
    if type(value) is int:
        return value
    digits = _WHOLE_NUMBER.fullmatch(value) if isinstance(value, str) else None
    return int(digits[1]) if digits else None


def _number(fields: Fields, name: str) -> int | None:
    return None if fields.get(name) is None else _required(fields, name)


def _required(fields: Fields, name: str) -> int:
    number = _whole(fields.get(name))
    if number is None:
        raise Unreadable(_unexpected(fields, name, "a whole number"))
    return number


def _usage_ms(fields: Fields, name: str) -> int | None:
    seconds = _number(fields, name)
    return None if seconds is None or seconds == -1 else seconds * 1000


def _unexpected(fields: Fields, name: str, expected: str) -> str:
    value = fields.get(name)
    if value is None:
        return f"has no {name}"
    shown = quoted(value) if isinstance(value, str | int | float) else "a list or an object"
    return f"has {shown} for {name}, which is not {expected}"
