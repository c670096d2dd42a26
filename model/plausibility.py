"""Records that cannot be true. Every adapter passes its runs and figures through here."""

from .amounts import AMOUNTS
from .findings import FindingCode
from .records import Figure, Run, SetAside

YEAR_MS = 366 * 86_400_000
LATEST = 4_102_444_800_000  # 2100-01-01
_LONGEST_YEARS = 10
# Both leave room for a day's sum of many records in the store's 64-bit integers.
LARGEST_COUNT = 2**31 - 1
LARGEST_AMOUNT = 2**60

RUN_COUNTS = ("cores", "nodes", "gpus", "requested_cores", "jobs")
RUN_AMOUNTS = (
    *(name for name in Run._fields if name in AMOUNTS),
    *("system_us", "wait_ms", "time_limit_ms", "requested_memory_kib", "peak_memory_kib"),
)
_FIGURE_COUNTS = ("quality", "slots", "submitted", "started", "ended")
_FIGURE_AMOUNTS = (
    "core_ms",
    "gpu_ms",
    "system_us",
    "cpu_us",
    "memory_mib_ms",
    "wait_ms",
    "timed_run_ms",
    "timed_limit_ms",
)
LONGEST_KEY = 500


def checked_run(run: Run, line: int | None) -> Run | SetAside:
    last = run.ended_at if run.ended_at is not None else run.seen_at
    moments = [at for at in (run.submitted_at, run.started_at, last) if at is not None]
    if last is None:
        cause = "has neither an end nor a time at which it was seen"
    elif min(moments) <= 0 or max(moments) >= LATEST:
        cause, last = "has a time before 1970 or after 2099", None
    elif run.started_at is not None and last < run.started_at:
        cause = f"job {run.job_id[:80]} ends {(run.started_at - last) / 1000:,.0f} s before it starts"
        likely = "; the clocks of two hosts may differ, or one was set back"
        return SetAside(
            line,
            cause + likely,
            run.key[:LONGEST_KEY],
            last,
            code=FindingCode.END_BEFORE_START,
            since=run.submitted_at,
        )
    elif max(moments) - min(moments) > _LONGEST_YEARS * YEAR_MS:
        cause = f"lasts over {_LONGEST_YEARS} years from its submission"
    elif run.exit_code is not None and abs(run.exit_code) > LARGEST_COUNT:
        cause = "has an impossible exit code"
    elif len(run.key) > LONGEST_KEY:
        return SetAside(line, f"the job's id is over {LONGEST_KEY} characters long", None, last)
    else:
        cause = _out_of_range(run, RUN_COUNTS, RUN_AMOUNTS)
    if cause is None:
        return run
    return SetAside(line, f"job {run.job_id[:80]} {cause}", run.key[:LONGEST_KEY], last, since=run.submitted_at)


def checked_figure(figure: Figure, line: int | None) -> Figure | SetAside:
    if not 0 < figure.starts_at < figure.ends_at < LATEST or figure.ends_at - figure.starts_at > YEAR_MS:
        return SetAside(line, f"a slot of {figure.key[:80]} has impossible times")
    if len(figure.key) > LONGEST_KEY:
        return SetAside(line, f"a name is over {LONGEST_KEY} characters long", None, figure.starts_at)
    cause = _out_of_range(figure, _FIGURE_COUNTS, _FIGURE_AMOUNTS)
    return (
        figure
        if cause is None
        else SetAside(line, f"a slot of {figure.key[:80]} {cause}", figure.key, figure.starts_at, view=figure.view)
    )


def _out_of_range(record: Run | Figure, counts: tuple[str, ...], amounts: tuple[str, ...]) -> str | None:
    for names, largest in ((counts, LARGEST_COUNT), (amounts, LARGEST_AMOUNT)):
        for name in names:
            value: int | None = getattr(record, name)
            if value is not None and not 0 <= value <= largest:
                return f"has {'a negative' if value < 0 else 'an impossibly large'} value for {name}"
    return None
