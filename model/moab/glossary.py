"""What Moab's attributes mean, and how each is combined over time."""

from enum import Enum
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple


class Rule(Enum):
    """The value says what becomes of an attribute when slots are combined."""

    SUM = "sum"
    MAXIMUM = "maximum"
    LAST = "last value"
    PER_ITERATION = "sum, and a mean per iteration weighted by time"


class GlossaryEntry(NamedTuple):
    unit: str | None
    rule: Rule
    description: str | None


_SUM, _MAXIMUM, _LAST, _EACH = Rule
_UNKNOWN = GlossaryEntry(None, Rule.SUM, None)

# Moab's processors are cores. A name with a star is a pattern.
_TABLE = {
    # While jobs run.
    "TPSD": ("core-seconds", _SUM, "Core time allocated to running jobs. This is the usage that is billed."),
    "TPSU": ("core-seconds", _SUM, "Core time that running jobs really used, judged by CPU load."),
    "TMSD": ("MiB-seconds", _SUM, "Memory allocated to running jobs, times time. 0 if they ask for none."),
    "TMSU": ("MiB-seconds", _SUM, "Memory that running jobs really used, times time."),
    "TMSA": ("MiB-seconds", _SUM, "Memory on offer, times time."),
    "TDSA": ("MiB-seconds", _SUM, "Disk space on offer, times time."),
    "TDSU": ("MiB-seconds", _LAST, "Disk space used, times time. Each slot inherits it from the one before."),
    "IDSU": ("MiB-seconds", _LAST, "The disk use that a slot began with, inherited from the one before."),
    "IC": (
        "iterations",
        _SUM,
        "Passes of the scheduler. In profiles: those in the slot. In statistics: those since it last started.",
    ),
    "TAPC": ("core-iterations", _EACH, "Cores of running jobs, counted again at every iteration."),
    "TANC": ("node-iterations", _EACH, "Nodes of each running job, counted again at every iteration."),
    "TQPH": ("core-hour-iterations", _EACH, "Core-hours that waiting jobs ask for, counted again at every iteration."),
    "TQJC": ("jobs", _LAST, "Jobs waiting when the slot closed. Some versions may add them up over iterations."),
    "TPC": ("core-iterations", _SUM, "The whole cluster's cores times iterations. The same for every credential."),
    "TNC": ("node-iterations", _SUM, "The whole cluster's nodes times iterations. The same for every credential."),
    "TNL": ("load", _SUM, "Load on nodes. Moab leaves it at 0 for credentials."),
    "TNM": ("MiB", _SUM, "Memory of nodes. Moab leaves it at 0 for credentials."),
    "GMetric.*": ("site-defined", _EACH, "A metric that the site defined, counted again at every iteration."),
    "App*": ("site-defined", _EACH, "A metric that an application reports, counted again at every iteration."),
    # When a job ends.
    "TJC": ("jobs", _SUM, "Jobs that ran to an end, well or not. Those removed or never started are left out."),
    "TNJC": ("cores", _SUM, "Cores of the jobs that ended. Despite the N, these are not nodes."),
    "TET": ("seconds", _SUM, "Run time of the jobs that ended."),
    "TRT": ("seconds", _SUM, "Time limits of the jobs that ended."),
    "TPSE": ("core-seconds", _SUM, "Cores times whole run time of the jobs that ended. Never add it to TPSD."),
    "TPSR": ("core-seconds", _SUM, "Cores times time limit of the jobs that ended."),
    "TQT": ("seconds", _SUM, "Waits of the jobs that ended, added up."),
    "MQT": ("seconds", _MAXIMUM, "The longest wait of a job that ended."),
    "TXF": ("ratio", _SUM, "Expansion factors (wait plus run time, over time limit) of the jobs that ended, added up."),
    "MXF": ("ratio", _MAXIMUM, "The largest expansion factor of a job that ended."),
    "TNXF": ("cores", _SUM, "Each ended job's expansion factor times its cores, added up."),
    "TJA": ("ratio", _SUM, "Accuracies (run time over time limit, 1 at most) of the jobs that ended, added up."),
    "TNJA": ("core-seconds", _SUM, "Each ended job's accuracy times its core time, added up."),
    "TBP": ("bypasses", _SUM, "How often backfill let another job pass one of the jobs that ended."),
    "MBP": ("bypasses", _MAXIMUM, "The most often that one ended job was passed by backfill."),
    "TQM": ("jobs", _SUM, "Jobs that ended within the target of their quality of service."),
    "QOSCredits": ("credits", _SUM, "What Moab charged for the jobs that ended."),
    # When a job is submitted or starts.
    "TSubmitJC": ("jobs", _SUM, "Jobs submitted."),
    "TSubmitPH": ("core-hours", _SUM, "Core-hours that submitted jobs asked for, each job's rounded down."),
    "TStartJC": ("starts", _SUM, "Starts of jobs. A job that starts again counts again."),
    "TStartPC": ("cores", _SUM, "Cores of the jobs that started. Unreliable: Moab can add ended jobs to it."),
    "TStartQT": ("seconds", _SUM, "Time from submission to each start, added up."),
    "TStartXF": ("ratio", _SUM, "Wait plus time limit, over time limit, at each start: rounded down, then added up."),
    # The time axis.
    "StartTime": (
        "Unix seconds",
        _LAST,
        "In statistics: when the scheduler last started. In profiles it places the slots, and is given as start.",
    ),
    "Duration": (
        "seconds",
        _SUM,
        "In profiles: the time that Moab gives for the slot. In statistics: an internal figure, which can be absurd.",
    ),
    "SpecDuration": ("seconds", _LAST, "The length that profile slots are set to (PROFILEDURATION)."),
    "Count": ("slots", _LAST, "How many of a credential's slots Moab had in memory."),
    "MaxCount": ("slots", _LAST, "How many slots Moab is set to keep in memory (PROFILECOUNT)."),
    # Only in statistics.
    "GPHAvl": ("core-hours", _LAST, "Core time that the cluster had on offer."),
    "GPHDed": ("core-hours", _LAST, "Core time allocated to jobs."),
    "GPHUtl": ("core-hours", _LAST, "Core time that Moab counts as really used."),
    "GPHSuc": ("hundredths of a core-hour", _LAST, "Core time of the jobs that ended. Divide by 100 for core-hours."),
    "GCAJobs": ("jobs", _LAST, "Jobs running now."),
    "GCEJobs": ("jobs", _LAST, "Waiting jobs that are allowed to start now."),
    "GCIJobs": ("jobs", _LAST, "All jobs waiting now, blocked ones included."),
    "AQT": ("seconds", _LAST, "The mean wait of the jobs that ended."),
    "ABP": ("bypasses", _LAST, "How often backfill passed a job that ended, on average."),
    "AXF": ("ratio", _LAST, "The mean expansion factor, in which a job weighs as much as its core time."),
    "TSchedDuration": ("hundredths of a second", _LAST, "How long the scheduler has been up."),
    "JSubmitRate": ("jobs a minute", _LAST, "The pace of submissions in the five latest slots."),
    "JStartRate": ("jobs a minute", _LAST, "The pace of starts in the five latest slots."),
    "JSuccessRate": ("jobs a minute", _LAST, "The pace of successful ends in the five latest slots."),
    "ThroughputTime": ("seconds", _LAST, "An internal figure, which can be absurd."),
    "MinEffIteration": ("iteration number", _LAST, "The iteration in which scheduling was least efficient. Internal."),
    "MinEff*": ("internal", _LAST, "A figure from the iteration in which scheduling was least efficient."),
    "TEvalJC": ("evaluations", _LAST, "How often the scheduler considered a job. Internal."),
    "time": ("Unix seconds", _LAST, "When Moab gave these statistics."),
    "statInitTime": ("Unix seconds", _LAST, "When the counters were last set to 0. A restart does not do that."),
    "RMPI": ("seconds", _LAST, "How often Moab polls its resource manager."),
    "SCJC": ("jobs", _LAST, "Jobs that Moab counts as successful."),
    "UPN": ("nodes", _LAST, "Nodes up now."),
    "UPP": ("cores", _LAST, "Cores up now."),
    "UPMEM": ("MiB", _LAST, "Memory of the nodes that are up now."),
    "INC": ("nodes", _LAST, "Nodes idle now."),
    "IPC": ("cores", _LAST, "Cores idle now."),
    "IMEM": ("MiB", _LAST, "Memory idle now."),
    "APS": ("core-seconds", _LAST, "Core time that running jobs have left before their limits."),
    "QPS": ("core-seconds", _LAST, "Core time that waiting jobs ask for."),
    "ATAPH": ("core-hours", _LAST, "Core time that running jobs had left, on average over iterations."),
    "ATQPH": ("core-hours", _LAST, "Core time that waiting jobs asked for, on average over iterations."),
}
GLOSSARY = {name: GlossaryEntry(*entry) for name, entry in _TABLE.items()}
_PATTERNS = [name for name in GLOSSARY if name.endswith("*")]


@lru_cache(4096)
def entry_of(name: str) -> GlossaryEntry:
    patterned = (GLOSSARY[pattern] for pattern in _PATTERNS if fnmatchcase(name, pattern))
    return GLOSSARY.get(name) or next(patterned, _UNKNOWN)
