"""Runs sacct, and reads what it answers."""

import re
import secrets
from collections.abc import Iterator
from dataclasses import replace
from zoneinfo import ZoneInfo

from ...model.errors import Code, Problem, quoted
from ...model.records import Record
from ..collect.commands import run
from ..source import Poll
from . import layout, parsable
from .table import Damaged

# The name comes last, since it can hold anything.
_COLUMNS = (
    *("JobID", "JobIDRaw", "Cluster", "Partition", "QOS", "Account", "Group", "User", "Submit", "Start", "End"),
    *("ElapsedRaw", "Suspended", "ExitCode", "State", "NNodes", "NCPUS", "ReqCPUS", "ReqMem", "AllocTRES"),
    *("Timelimit", "TotalCPU", "SystemCPU", "MaxRSS", "NTasks", "TRESUsageInTot", "NodeList", "JobName"),
)
_SACCT = (
    *("env", "TZ=UTC0", "SLURM_TIME_FORMAT=standard", "SLURM_BITSTR_LEN=0"),
    *("sacct", "--allusers", "--local", "--duplicates", "--parsable2", "--noconvert"),
)
_NO_DATABASE = re.compile(r"error: .*(?:slurmdbd|database|persist)", re.IGNORECASE)
_TOO_WIDE = "Too wide of a date range in query"


class TooWide(Problem):
    """The window is longer than the site's MaxQueryTimeRange, which the refusal does not give."""


def sacct(poll: Poll, *selection: str) -> Iterator[Record]:
    # sacct escapes nothing, so with a delimiter that can be guessed, a job's name could pass for another's record.
    delimiter = "|" + "".join(secrets.choice("!#$%&*;<>?@^~") for _ in range(7))
    with run(poll, [*_SACCT, *selection, f"--delimiter={delimiter}", f"--format={','.join(_COLUMNS)}"]) as output:
        if _TOO_WIDE in output.errors:
            raise TooWide(
                Code.SOURCE_FAILED,
                f"{output.name} was refused: {_TOO_WIDE}. "
                "Raise MaxQueryTimeRange in slurmdbd.conf, or make this user a Slurm operator.",
            )
        with output.reading() as text:
            if complaint := _NO_DATABASE.search(output.errors):
                raise Damaged(None, f"it says {quoted(output.errors[complaint.start() :].strip(), 200)}")
            if not layout.recognises(output.head):
                raise Damaged(None, "it has no header")
            yield from parsable.read(text, replace(poll.hints, zone=ZoneInfo("UTC")), poll.now())
