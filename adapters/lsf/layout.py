"""The fields of a JOB_FINISH record, under IBM's names.

Strings are quoted and numbers are bare, so a lost or added token breaks the pattern instead of shifting the values.
Every token is matched with the blanks after it, so one that was cut short never matches.
"""

import re
from typing import NamedTuple


class _Kind(NamedTuple):
    # "{}" marks where the value's group opens.
    pattern: str
    expected: str


_STRING = r'(?>(?:"[^"]*+")+) ++'
_BARE = r'[^ "]++ ++'
_WHOLE = r"-?[0-9]{1,18}+ ++"

_TEXT = _Kind(r'"({}[^"]*+(?>(?:""[^"]*+)*))" ++', "a quoted string")
_INTEGER = _Kind(r"({}-?[0-9]{1,18}+) ++", "a whole number")
_NUMBER = _Kind(r'({}[^ "]++) ++', "a number")
_TEXTS = _Kind(rf"({{}}(?>(?:{_STRING})*))", "a list of strings")
_MAYBE_TEXT = _Kind(rf"({{}}{_STRING})?", "a quoted string")


def _pattern(name: str, kind: _Kind) -> str:
    """A name that starts with an underscore is not captured."""
    return kind.pattern.replace("{}", "?:" if name.startswith("_") else f"?P<{name}>")


def _fields(*rows: tuple[str, _Kind]) -> list[tuple[str, _Kind]]:
    return [(name, kind) for names, kind in rows for name in names.split()]


def _compiled(*rows: tuple[str, _Kind], before: str = "") -> re.Pattern[str]:
    return re.compile("".join(_pattern(name, kind) for name, kind in _fields(*rows)) + before)


_HEAD = (
    ("_type version", _TEXT),
    ("eventTime jobId _userId options numProcessors submitTime", _INTEGER),
)
_BODY = (
    ("_beginTime _termTime startTime", _INTEGER),
    ("userName queue _resReq _dependCond _preExecCmd _fromHost _cwd _inFile _outFile _errFile _jobFile", _TEXT),
    # volclava has a postExecCmd among those, if the job has one.
    ("extraText", _MAYBE_TEXT),
    ("numAskedHosts", _INTEGER),
    ("askedHosts", _TEXTS),
    ("numExHosts", _INTEGER),
    ("execHosts", _TEXTS),
    ("jStatus", _INTEGER),
    ("_hostFactor", _NUMBER),
    ("jobName _command", _TEXT),
    ("ru_utime ru_stime", _NUMBER),
    ("_rusage", _Kind(rf"(?:{_BARE}){{17}}", "17 numbers")),
    ("_mailUser projectName", _TEXT),
    ("exitStatus _maxNumProcessors", _INTEGER),
    ("_loginShell", _TEXT),
    # OpenLava and volclava have none.
    ("_timeEvent", _MAYBE_TEXT),
    ("idx", _INTEGER),
)
_FOOT = (
    ("maxRMem _maxRSwap", _INTEGER),
    ("_inFileSpool _commandSpool", _TEXT),
)

HEAD = _compiled(*_HEAD)
THROUGH_INDEX = _compiled(*_HEAD, *_BODY)
# What every release writes.
REQUIRED = _compiled(*_HEAD, *_BODY, *_FOOT)

# The tail, to which releases append. Each part starts where the one above ends.
_TEXT_OR_END = r'(?="|\Z)'
TERMINATION = _compiled(
    ("_rsvId sla", _TEXT),
    ("_exceptMask", _INTEGER),
    ("_additionalInfo", _TEXT),
    ("exitInfo", _INTEGER),
    before=_TEXT_OR_END,
)
APPLICATION = _compiled(
    ("_warningAction", _TEXT),
    ("_warningTimePeriod", _INTEGER),
    ("_chargedSAAP _licenseProject app", _TEXT),
    before=rf"(?=\Z|{_STRING}(?:\Z|{_WHOLE}))",
)
SUBMISSION = _compiled(
    ("_postExecCmd", _TEXT),
    ("_runtimeEstimation", _INTEGER),
    ("_jobGroup _requeueEValues", _TEXT),
    ("_options2", _INTEGER),
    ("_resizeNotifyCmd", _TEXT),
    # lastResizeTime, rsvId and jobDescription, which lsb.stream leaves out.
    ("_resize", _Kind(rf"(?:{_WHOLE}{_STRING}{_STRING})?", "")),
    ("numSubmitExt", _INTEGER),
    ("submitExt", _Kind(rf"({{}}(?>(?:{_WHOLE}{_STRING})*))", "")),
)
# IBM's manual has one number fewer for each host, and options3 before runLimit. This is what LSF writes.
PLACEMENT = _compiled(
    ("numHostRusage", _INTEGER),
    ("hostRusage", _Kind(rf"({{}}(?>(?:(?!{_WHOLE})[^ ]++ ++(?:{_BARE}){{5}})*))", "")),
    ("runLimit _options3 _avgMem", _INTEGER),
    ("effectiveResReq _srcCluster", _TEXT),
    ("_srcJobId", _INTEGER),
    ("dstCluster", _TEXT),
    ("_dstJobId _forwardTime", _INTEGER),
)
RANGES = _compiled(
    ("_flowId", _Kind(rf"(?:{_STRING}|{_WHOLE})", "")),
    ("_acJobWaitTime _totalProvisionTime", _INTEGER),
    ("_outdir", _TEXT),
    ("_runTime", _INTEGER),
    ("_subcwd", _TEXT),
    ("_numNetwork", _INTEGER),
    ("_networks", _Kind(rf"(?>(?:{_STRING}{_WHOLE})*)", "")),
    ("_affinity", _TEXT),
    ("_energy _cpi _gips _gbs _gflops", _NUMBER),
    ("_numAllocSlots", _INTEGER),
    ("_allocSlots", _TEXTS),
    ("_ineligiblePendTime indexRangeCnt", _INTEGER),
    # The ranges, and the numbers that follow them.
    ("numbers", _Kind(rf"({{}}(?>(?:{_WHOLE})*))", "")),
)

STRINGS = re.compile(_pattern("text", _TEXT))
PAIRS = _compiled(("key", _INTEGER), ("value", _TEXT))

_STEPS = [(name, kind, re.compile(_pattern(name, kind))) for name, kind in _fields(*_HEAD, *_BODY, *_FOOT)]


def misfit(text: str) -> str:
    """Say where a record departs from REQUIRED. It quotes nothing, since a shifted field may be a command."""
    at = 0
    for name, kind, pattern in _STEPS:
        if found := pattern.match(text, at):
            at = found.end()
        elif " " not in text[at:] or (name == "_rusage" and '"' not in text[at:]):
            return f"the record is cut short at {name.lstrip('_')}"
        else:
            return f"{name.lstrip('_')} is not {kind.expected}"
    return "the record does not have the fields of JOB_FINISH"


def unquoted(value: str) -> str | None:
    return value.replace('""', '"') or None
