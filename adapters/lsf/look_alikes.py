"""LSF's output that people save, and that cannot be read: how each is known, and what to save instead."""

from .jobs import FIELDS

_ACCT = "import lsb.acct from the cluster's logdir"
_BJOBS = f'`bjobs -u all -o "{FIELDS}" -json`'

LOOK_ALIKES = {
    r"^QUEUE: \S|^PARAMETERS/STATISTICS": "This is the output of `bqueues -l`. Save that of `bqueues -w` instead.",
    r"^STATUS +CPUF +JL/U ": "This is the output of `bhosts -l`. Save that of `bhosts -w -X` instead.",
    r'^"(?:JOB_(?:NEW|START|START_ACCEPT|EXECUTE|STATUS|CLEAN|SIGNAL)|MBD_START|LOG_SWITCH)" "': (
        f"This is LSF's lsb.events, which is no accounting log. Instead, {_ACCT}. "
        "If it is an lsb.stream in which no job ends early on, give its format as lsf-acct."
    ),
    # These two stand before bjobs -l, whose lines their long forms share.
    r"^Accounting information about jobs that are|^ *Total number of done jobs:": (
        f"This is the output of `bacct`. Instead, {_ACCT}, which bacct reads too."
    ),
    r"^Summary of time in seconds spent in various states": f"This is the output of `bhist`. Instead, {_ACCT}.",
    r"^Job <\d+(?:\[\d+\])?>, ": (
        f"This is the output of `bjobs -l`. For running and waiting jobs, save {_BJOBS}. For finished ones, {_ACCT}."
    ),
    r"^JOBID\b(?=.{0,500}\bSTAT\b)": f"This is a table from `bjobs`. Save {_BJOBS} instead.",
}
