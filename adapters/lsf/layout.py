"""The fields of a JOB_FINISH record, under IBM's names, in the parts in which they are read.

Strings are quoted and numbers are bare, so a lost or added token breaks the pattern instead of shifting the values.
Every token is matched with the blanks after it, so one that was cut short never matches.

Polars runs a pattern ten times faster if it has at most 16 groups, and each next character settles its way.
That is why a pass reads only a few parts, and why a string is captured with its quotes.
"""

import re
from typing import NamedTuple


class Kind(NamedTuple):
    # "{}" marks where the value's group opens.
    pattern: str
    expected: str = ""


QUOTED = r'(?:"[^"]*")+'
# One slot, "node01", or with SHORT_EVENTFILE several, "16*node01".
HOST = r'"(?:[1-9][0-9]{0,8}\*)?[^*"\s]+" +'
_STRING = rf"{QUOTED} +"
_BARE = r'[^ "]+ +'
_WHOLE = r"-?[0-9]{1,18} +"
# Any word but a whole number.
_WORD = r"(?:-|-?[0-9]{19,}|(?:-?[0-9]+|-)[^0-9 ][^ ]*|[^-0-9 ][^ ]*) +"

TEXT = Kind(rf"({{}}{QUOTED}) +", "a quoted string")
INTEGER = Kind(r"({}-?[0-9]{1,18}) +", "a whole number")
# The same, kept as it is written.
_DIGITS = Kind(*INTEGER)
_NUMBER = Kind(r'({}[^ "]+) +', "a number")
_TEXTS = Kind(rf"({{}}(?:{_STRING})*)", "a list of strings")
_MAYBE_TEXT = Kind(rf"({{}}{_STRING})?", "a quoted string")


class Part:
    """Fields that follow each other. A name that starts with an underscore is not kept."""

    def __init__(self, *rows: tuple[str, Kind], before: str = "", optional: bool = False) -> None:
        self.fields = {name: kind for names, kind in rows for name in names.split()}
        self.pattern = "".join(_pattern(name, kind) for name, kind in self.fields.items())
        # What must come next, for the part to count as read.
        self.before = before
        self.optional = optional


def _pattern(name: str, kind: Kind) -> str:
    return kind.pattern.replace("{}", "?:" if name.startswith("_") else f"?P<{name}>")


HEAD = Part(
    ("_type version", TEXT),
    ("eventTime", INTEGER),
    ("jobId", _DIGITS),
    ("_userId options numProcessors submitTime", INTEGER),
)
PLACES = Part(
    ("_beginTime _termTime startTime", INTEGER),
    ("userName queue resReq _dependCond _preExecCmd _fromHost _cwd _inFile _outFile _errFile _jobFile", TEXT),
    # volclava has a postExecCmd among those, if the job has one.
    ("extraText", _MAYBE_TEXT),
    ("numAskedHosts", INTEGER),
    ("askedHosts", _TEXTS),
    ("numExHosts", INTEGER),
    ("execHosts", _TEXTS),
)
USAGE = Part(
    ("jStatus", INTEGER),
    ("_hostFactor", _NUMBER),
    ("jobName _command", TEXT),
    ("ru_utime ru_stime", _NUMBER),
    ("_rusage", Kind(rf"(?:{_BARE}){{17}}", "17 numbers")),
    ("_mailUser projectName", TEXT),
    ("exitStatus _maxNumProcessors", INTEGER),
    ("_loginShell", TEXT),
    # OpenLava and volclava have none.
    ("_timeEvent", _MAYBE_TEXT),
    ("idx", INTEGER),
)
FOOT = Part(
    ("maxRMem _maxRSwap", INTEGER),
    ("_inFileSpool _commandSpool", TEXT),
)
# What every release writes.
_REQUIRED = (HEAD, PLACES, USAGE, FOOT)

# The tail, to which releases append. Each part starts where the one above ends.
TERMINATION = Part(
    ("_rsvId sla", TEXT),
    ("_exceptMask", INTEGER),
    ("_additionalInfo", TEXT),
    ("exitInfo", INTEGER),
    before='"|$',
)
APPLICATION = Part(
    ("_warningAction", TEXT),
    ("_warningTimePeriod", INTEGER),
    ("_chargedSAAP _licenseProject app", TEXT),
    before=rf"$|{_STRING}(?:$|{_WHOLE})",
)
SUBMISSION = Part(
    ("_postExecCmd", TEXT),
    ("_runtimeEstimation", INTEGER),
    ("_jobGroup _requeueEValues", TEXT),
    ("_options2", INTEGER),
    ("_resizeNotifyCmd", TEXT),
)
# lsb.stream leaves these out.
RESIZE = Part(("lastResizeTime", INTEGER), ("_rsvId _jobDescription", TEXT), before=_WHOLE, optional=True)
PAIR = rf"{_WHOLE}{QUOTED}"
EXTENSIONS = Part(
    ("numSubmitExt", INTEGER),
    ("submitExt", Kind(rf"({{}}(?:{PAIR} +)*)")),
)
# IBM's manual has one number fewer for each host, and options3 before runLimit. This is what LSF writes.
HOST_RUSAGE_TOKENS = 6
HOST_RUSAGE = Part(
    ("numHostRusage", INTEGER),
    ("hostRusage", Kind(rf"({{}}(?:{_WORD}(?:{_BARE}){{5}})*)")),
)
PLACEMENT = Part(
    ("runLimit _options3 _avgMem", INTEGER),
    ("effectiveResReq _srcCluster", TEXT),
    ("_srcJobId", INTEGER),
    ("dstCluster", TEXT),
    ("_dstJobId _forwardTime", INTEGER),
)
RUN_TIME = Part(
    ("_flowId", Kind(rf"(?:{_STRING}|{_WHOLE})")),
    ("_acJobWaitTime _totalProvisionTime", INTEGER),
    ("_outdir", TEXT),
    ("runTime", INTEGER),
)
ALLOCATION = Part(
    ("_subcwd", TEXT),
    ("_numNetwork", INTEGER),
    # Each network is a string and a number, and so are affinity and energy after them.
    ("_networks", Kind(rf"(?:{_STRING}{_BARE})+")),
    ("_cpi _gips _gbs _gflops", _NUMBER),
    ("numAllocSlots", INTEGER),
    ("allocSlots", _TEXTS),
)
# Read only for a record that stands for several array elements.
RANGES = Part(
    ("_ineligiblePendTime indexRangeCnt", INTEGER),
    # The ranges, and the numbers that follow them.
    ("indexRanges", Kind(rf"({{}}(?:{_WHOLE})*)")),
)

_STEPS = [(name, kind, re.compile(_pattern(name, kind))) for part in _REQUIRED for name, kind in part.fields.items()]


def misfit(text: str) -> str:
    """Say where a record departs from _REQUIRED. It quotes nothing, since a shifted field may be a command."""
    at = 0
    for name, kind, pattern in _STEPS:
        if found := pattern.match(text, at):
            at = found.end()
        elif " " not in text[at:] or (name == "_rusage" and '"' not in text[at:]):
            return f"the record is cut short at {name.lstrip('_')}"
        else:
            return f"{name.lstrip('_')} is not {kind.expected}"
    return "the record does not have the fields of JOB_FINISH"
