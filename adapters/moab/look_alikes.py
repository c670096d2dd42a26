"""Moab's output that people save, and that cannot be read: how each is known, and what to save instead."""

_JOBS = "For jobs, import Moab's event logs (stats/events.*) or the resource manager's accounting logs."
_PROFILES = "For usage by user, group, account, class or QoS, save `mcredctl -q profile TYPE --format=xml`."

LOOK_ALIKES = {
    r"^(?:active|eligible|blocked|idle) jobs-{5}|^(?:ACTIVE|IDLE|BLOCKED) JOBS-{5}": (
        "This is the plain output of `showq`. Save that of `showq --xml` instead."
    ),
    r"^completed jobs-{5}": f"This is the output of `showq -c`, a list that Moab soon purges. {_JOBS}",
    r"^moab active for |^statistics initialized |^Eligible/Idle Jobs: ": (
        f"This is the plain output of `showstats`. Save that of `showstats --xml` instead. {_PROFILES}"
    ),
    r"^Creds: +user:|<job [^<>]{0,2000}\bJobID=": f"This describes single jobs, as `checkjob` does. {_JOBS}",
    r"^(?:JobID|Name) +State +(?:Par +)?Proc .*\bWCLimit\b": (
        f"This is the output of `mdiag -j`, which lists open jobs. {_JOBS}"
    ),
    r"^(?:compute )?node summary|^diagnosing node table": (
        "This is the plain output of `mdiag -n`. Save that of `mdiag -n --xml` instead."
    ),
    r"^FairShare Information|^evaluating (?:user|group|account|class|qos) information": (
        f"This is what `mdiag` says about credentials. {_PROFILES}"
    ),
}
