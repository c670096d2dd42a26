"""An application as the Timeline server lists it, brought to the ResourceManager's names."""

import re

from .application import GPU, RESOURCE_SECONDS, Fields

ID_FIELD = "appId"
_USAGE = "aggregateResourceAllocation"
_SAME_NAMES = (
    *("user", "name", "queue", "applicationTags", "progress", "trackingUrl"),
    *("startedTime", "launchTime", "finishedTime", "elapsedTime"),
)
_RENAMED = {ID_FIELD: "id", "type": "applicationType", "appState": "state", "finalAppStatus": "finalStatus"}
_REST_NAMES = _RENAMED | {name: name for name in _SAME_NAMES}
# What it says that an application holds stays out: the server does not know, and writes 0.
FIELD_NAMES = frozenset({*_REST_NAMES, "submittedTime", _USAGE})

_SECONDS = re.compile(r"\s*(\S+) MB-seconds, (\S+) vcore-seconds(?:, .*)?\s*")
_GPU_SECONDS = re.compile(rf", (\S+) {re.escape(GPU)}-seconds")
_NOT_SET = (None, 0, "0")


def as_rest_fields(fields: Fields) -> Fields:
    found = {ours: fields[theirs] for theirs, ours in _REST_NAMES.items() if theirs in fields}
    found |= _usage(fields.get(_USAGE))
    # Its startedTime is the ResourceManager's, so their copies agree. submittedTime is a little earlier.
    if found.get("startedTime") in _NOT_SET and "submittedTime" in fields:
        found["startedTime"] = fields["submittedTime"]
    # Some releases write 0 for every launch.
    if found.get("launchTime") in _NOT_SET and found.get("memorySeconds") not in _NOT_SET:
        found.pop("launchTime", None)
    return found


def _usage(text: object) -> Fields:
    """From `102513 MB-seconds, 57 vcore-seconds`. It is left out until the end, and by old releases."""
    if text in (None, ""):
        return {}
    seconds = _SECONDS.fullmatch(text) if isinstance(text, str) else None
    if seconds is None:
        # As it is no number, the application is set aside.
        return {"vcoreSeconds": f"{_USAGE}={text}"}
    gpus = _GPU_SECONDS.search(seconds[0])
    return {"memorySeconds": seconds[1], "vcoreSeconds": seconds[2], RESOURCE_SECONDS: gpus and {GPU: gpus[1]}}
