"""The counting rules, written again as plainly as possible, one record and one bucket at a time.

It shares no code with the product, and uses exact fractions where the product rounds.
"""

import statistics
from collections import defaultdict
from datetime import datetime
from fractions import Fraction

HOUR = 3_600_000
DAY = 24 * HOUR
STEP = HOUR // 4
FIELDS = {"user": "user_name", "group": "group_name", "gpuModel": "gpu_model"}
SPREAD = {
    "coreHours": ("core_ms", HOUR),
    "gpuHours": ("gpu_ms", HOUR),
    "nodeHours": ("node_ms", HOUR),
    "wallHours": ("wall_ms", HOUR),
    "memoryGibHours": ("memory_mib_ms", 1024 * HOUR),
    "cpuHours": ("cpu_us", 1000 * HOUR),
}
COUNTS = ("jobsSubmitted", "jobsStarted", "jobsEnded", "jobsNeverStarted")
WASTE = ("wastedCoreHours", "memoryEfficiency", "expansionFactor")
FROM_RUNS = ("waitSecondsMedian", "waitSecondsP95", *WASTE)
CLOCKS = [
    "00:00:00",
    "00:00:01",
    "00:00:30",
    "00:05:00",
    "00:30:00",
    *(f"{h:02}:00:00" for h in (1, 5, 10, 18, 24, 48, 96)),
]
MEASURES = (
    *(*SPREAD, *COUNTS, *FROM_RUNS),
    *("activeUsers", "waitHours", "waitSecondsMean", "waitSecondsMax", "cpuEfficiency", "walltimeAccuracy"),
)


def label(at, interval, zone):
    time = datetime.fromtimestamp(at // 1000, zone)
    return {
        None: None,
        "hour": (time.date(), time.hour, time.utcoffset() if time.utcoffset() else None),
        "day": time.date(),
        "week": time.isocalendar()[:2],
        "month": (time.year, time.month),
        "quarter": (time.year, (time.month - 1) // 3),
        "year": time.year,
    }[interval]


def buckets(since, until, interval, zone):
    """Walk the span a quarter of an hour at a time, and cut where the calendar's label changes."""
    steps = range(since // STEP * STEP + STEP, until, STEP)
    cuts = [since, *(at for at in steps if label(at, interval, zone) != label(at - STEP, interval, zone)), until]
    return [(cuts[index], cuts[index + 1]) for index in range(len(cuts) - 1)]


def job_size(cores):
    if cores is None or cores <= 2:
        return cores and str(cores)
    top = 1 << (cores - 1).bit_length()
    return f"{top // 2 + 1}-{top}"


def time_range(milliseconds):
    seconds = milliseconds // 1000
    passed = [
        at for at in CLOCKS if tuple(map(int, at.split(":"))) <= (seconds // 3600, seconds // 60 % 60, seconds % 60)
    ]
    return f"{passed[-1]}+" if passed == CLOCKS else f"{passed[-1]}-{CLOCKS[len(passed)]}"


def value_of(dimension, cluster, run, host):
    if dimension in ("runTime", "waitTime"):
        duration = run.wall_ms if dimension == "runTime" else run.wait_ms
        return None if run.started_at is None or duration is None else time_range(duration)
    if dimension == "jobSize":
        return job_size(run.cores)
    return {"cluster": cluster, "host": host}.get(dimension, getattr(run, FIELDS.get(dimension, dimension), None))


def parts(run, by_host):
    """(host, its share, whether it is the first)."""
    if not by_host or not run.hosts:
        return [(None, 1, True)]
    slots = [after - before for before, after in zip((0, *run.slots_through), run.slots_through, strict=False)]
    return [(host, Fraction(slots[i], sum(slots)), i == 0) for i, host in enumerate(run.hosts)]


def entries(run, since, until, share, is_first):
    """What one run adds to one bucket, or None."""

    def inside(at):
        return at is not None and since <= at < until

    last = run.ended_at or run.seen_at
    first = run.started_at or last
    overlap = Fraction(max(0, min(last, until) - max(first, since)), last - first) if last > first else inside(last)
    a_job = run.result != "REQUEUED"
    submits, starts, ends = inside(run.submitted_at) and a_job, inside(run.started_at), inside(run.ended_at) and a_job
    if not (submits or inside(run.ended_at) or (run.started_at and overlap)):
        return None
    counted = run.jobs if is_first else 0
    added = {
        name: getattr(run, field) * overlap * share / Fraction(size)
        for name, (field, size) in SPREAD.items()
        if getattr(run, field) is not None
    }
    added |= dict(zip(COUNTS, (counted * n for n in (submits, starts, ends, ends and not run.started_at)), strict=True))
    if run.wait_ms is not None:
        added["waitHours"] = Fraction(run.wait_ms, HOUR) if starts and is_first else 0
        if starts and is_first:
            added["wait"] = Fraction(run.wait_ms, 1000)
    if ends and is_first and run.started_at and run.time_limit_ms:
        added["timed"] = run.wall_ms, run.time_limit_ms
    if run.cpu_us is not None:
        added["wastedCoreHours"] = max(0, added["coreHours"] - added["cpuHours"])
    hours = added["wallHours"]
    if run.used_memory_kib is not None and run.memory_mib_ms:
        added["memory"] = Fraction(run.used_memory_kib, 2**20) * hours, added["memoryGibHours"]
    if run.wait_ms is not None and run.wall_ms:
        weight = (run.nodes or 1) * hours
        added["expansion"] = Fraction(run.wait_ms + run.wall_ms, run.wall_ms) * weight, weight
    return added | {"user": run.user_name}


def measures(added):
    def column(name):
        return [entry[name] for entry in added if entry.get(name) is not None]

    figures = {
        name: sum(column(name)) if column(name) else None for name in (*SPREAD, *COUNTS, "waitHours", "wastedCoreHours")
    }
    waits = sorted(column("wait"))
    both = [entry for entry in added if "cpuHours" in entry and "coreHours" in entry]
    core, timed = sum(entry["coreHours"] for entry in both), column("timed")

    def ratio(name):
        below = sum(pair[1] for pair in column(name))
        return sum(pair[0] for pair in column(name)) / below if below else None

    return figures | {
        "memoryEfficiency": ratio("memory"),
        "expansionFactor": ratio("expansion"),
        "activeUsers": len(set(column("user"))) or None,
        "waitSecondsMean": statistics.mean(waits) if waits else None,
        "waitSecondsMax": max(waits, default=None),
        "waitSecondsMedian": statistics.median(waits) if waits else None,
        "waitSecondsP95": statistics.quantiles(waits, n=20, method="inclusive")[-1]
        if waits[1:]
        else max(waits, default=None),
        "cpuEfficiency": sum(entry["cpuHours"] for entry in both) / core if core else None,
        "walltimeAccuracy": Fraction(sum(t[0] for t in timed), sum(t[1] for t in timed)) if timed else None,
    }


def usage(runs, cuts, group_by, only, excluded):
    """`runs` are (cluster, run), one for each run. Gives the rows by (start, keys), and the total."""
    rows = defaultdict(list)
    for cluster, run in runs:
        if run.seen_at and run.started_at and run.time_limit_ms and run.wall_ms > run.time_limit_ms + DAY:
            continue
        for host, share, is_first in parts(run, "host" in (*group_by, *only, *excluded)):
            if any(value_of(name, cluster, run, host) not in values for name, values in only.items()):
                continue
            if any(value_of(name, cluster, run, host) in values for name, values in excluded.items()):
                continue
            keys = tuple(value_of(name, cluster, run, host) for name in group_by)
            for since, until in cuts:
                if added := entries(run, since, until, share, is_first):
                    rows[since, keys].append(added)
    everything = [entry for added in rows.values() for entry in added]
    return {key: measures(added) for key, added in rows.items()}, measures(everything) if everything else None
