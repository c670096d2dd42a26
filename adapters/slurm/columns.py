"""Reads the values in the columns of sacct's parsable output, and words what is wrong with them."""

from datetime import tzinfo

import polars as pl
from polars import col

from ...model.errors import quoted
from ..input.frames import WIDE, first_that_holds, with_values
from . import values
from .durations import duration_us, limit_ms, run_time_ms, whole
from .fields import ENTRY, HELD, JOB
from .layout import JOB_ID
from .resources import allocation
from .runs import IS_FINISHED, nonzero, product, with_contradictions
from .states import state_in
from .steps import STEP, Part
from .times import with_moments
from .values import or_fault

_TEXT = pl.String()


def _quoted(text: pl.Expr) -> pl.Expr:
    return text.map_elements(quoted, _TEXT)


def _id_fault(job_id: str, raw_id: str) -> str | None:
    if job_id.isdecimal() and raw_id.isdecimal():
        return None
    return next((f"{quoted(text)} is not a job id" for text in (job_id, raw_id) if not JOB_ID.fullmatch(text)), None)


# Matching is many times quicker without Unicode's letters, which hardly any id has.
_ASCII_JOB_ID = JOB_ID.pattern.replace(r"\w", "[:word:]")
_IDS = col("JobID", "JobIDRaw")
_ODD_IDS = pl.when(~pl.all_horizontal(_IDS.str.contains(f"^{_ASCII_JOB_ID}$"))).then(_IDS).name.prefix("odd_")
_IS_STEP = col("JobID").str.contains(r"^[^\[.]*\.[^\[]*$") & col("id_fault").is_null()


def part_of(cells: pl.DataFrame, zone: tzinfo) -> Part:
    """From `line` and the text of `layout.READ`, which is null where the layout has no such column.

    Its entries have the columns of fields.py, and `fault`: why the line cannot be read.
    """
    cells = with_values(cells.with_columns(_ODD_IDS), _id_fault, ["odd_JobID", "odd_JobIDRaw"], id_fault=_TEXT)
    cells = cells.with_columns(is_step=_IS_STEP)
    return Part(_jobs(cells.filter(~col("is_step")), zone), _steps(cells.filter("is_step")))


def _steps(cells: pl.DataFrame) -> pl.DataFrame:
    total = col("TRESUsageInTot").str.extract(r"(?:^|,)mem=([^,]+)")
    steps = cells.select("line", "JobID", "State", "User", "MaxRSS", "NTasks", total=total)
    steps = _in_kib(_in_kib(steps, "MaxRSS"), "total")
    steps = with_values(steps, or_fault(values.count), ["NTasks"], tasks=WIDE, tasks_fault=_TEXT)
    return steps.select(
        "line",
        kind=pl.lit(STEP),
        step_of=col("JobID").str.split_exact(".", 1).struct[0],
        peak_kib="MaxRSS",
        # As seff has it: from 24.11 the first, and before that the second.
        used_kib=pl.coalesce(nonzero("total"), product(col("MaxRSS"), nonzero("tasks"))),
        is_running=col("State").eq_missing("RUNNING"),
        has_user=col("User").fill_null("") != "",
        more_name=pl.lit(None, _TEXT),
    )


def _in_kib(steps: pl.DataFrame, size: str) -> pl.DataFrame:
    # Peaks seldom repeat, but nearly all are whole KiB. Under --noconvert they are written in bytes.
    number, has_unit = col("kib"), col(size).str.ends_with("K")
    steps = steps.with_columns(kib=whole(col(size).str.strip_suffix("K")))
    steps = steps.with_columns(kib=pl.when(has_unit).then(number).when(number % 1024 == 0).then(number // 1024))
    steps = steps.with_columns(pl.when(col("kib").is_null()).then(size))
    steps = with_values(steps, values.size_kib, [size], converted_kib=WIDE)
    return steps.with_columns(pl.coalesce("kib", "converted_kib").alias(size)).drop("kib", "converted_kib")


def _jobs(cells: pl.DataFrame, zone: tzinfo) -> pl.DataFrame:
    jobs = _with_repeated_values(cells).lazy().with_columns(**_LENGTHS).with_columns(**_TIMING)
    jobs = with_moments(jobs.collect(engine="in-memory"), zone).lazy()
    jobs = jobs.with_columns(**_COMPLETED).with_columns(fault=_FAULT).with_columns(**_FIELDS)
    entries = with_contradictions(jobs.select(*ENTRY, *JOB, "fault").collect(engine="in-memory"))
    return entries.with_columns(fault=pl.coalesce("fault", "contradiction"))


def _with_repeated_values(cells: pl.DataFrame) -> pl.DataFrame:
    """These recur from job to job, so each distinct text is read once."""
    held = {**HELD, "held_fault": _TEXT}
    jobs = cells.with_columns(col("State").fill_null(""))
    jobs = with_values(jobs, or_fault(allocation, len(HELD)), ["AllocTRES", "NCPUS", "NNodes", "AllocGRES"], **held)
    jobs = with_values(jobs, or_fault(values.count), ["ReqCPUS"], asked_cpus=WIDE, asked_fault=_TEXT)
    jobs = with_values(jobs, values.request, ["ReqMem"], asked_kib=WIDE, ReqMemPer=_TEXT)
    return with_values(jobs, state_in, ["State"], state=_TEXT).with_columns(State="state")


def _duration_fault(field: str, length: str) -> pl.Expr:
    return _quoted(pl.when(col(length).is_null() & (col(field) != "")).then(field)) + " is not a duration"


_LENGTHS = {
    "elapsed_ms": run_time_ms(col("Elapsed")),
    "suspended_ms": run_time_ms(col("Suspended")),
    "core_ms": run_time_ms(col("CPUTime")),
    "system_us": duration_us(col("SystemCPU")),
}
_PAUSED_MS = col("suspended_ms").fill_null(0)
_TIMING = {
    "length_ms": col("elapsed_ms") + _PAUSED_MS,
    "lacks_start": col("Start").is_null(),
    "lacks_end": col("End").is_null(),
}
# Any two of Start, End and Elapsed give the third.
_BETWEEN_MS = (nonzero("End") - nonzero("Start") - _PAUSED_MS).clip(0)
_COMPLETED = {
    "Start": pl.when("lacks_start").then(nonzero("End") - col("length_ms")).otherwise("Start"),
    "End": pl.when(col("lacks_end") & IS_FINISHED).then(nonzero("Start") + col("length_ms")).otherwise("End"),
    "wall_ms": pl.coalesce("elapsed_ms", _BETWEEN_MS),
}

_NEEDS_CPUS = col("cpu").is_null() & (col("wall_ms") != 0)
_CPUS = pl.coalesce("cpu", nonzero("core_ms") // nonzero("wall_ms"))
# No later record would replace it.
_HAS_NO_OWN_ID = col("JobIDRaw").str.contains("[", literal=True) & (col("State") == "PENDING")
_LATER_FAULT = first_that_holds(
    (
        "it has not ended, and there is no Start column",
        col("lacks_start") & (col("elapsed_ms") != 0) & nonzero("End").is_null(),
    ),
    (col("held_fault"), pl.lit(True)),
    (_duration_fault("CPUTime", "core_ms"), _NEEDS_CPUS),
    ("it has run, and its count of CPUs is empty", _NEEDS_CPUS & _CPUS.is_null() & (col("NCPUS") == "")),
    (col("asked_fault"), pl.lit(True)),
)
_VALUE_FAULT = pl.coalesce(
    _duration_fault("Elapsed", "elapsed_ms"),
    _duration_fault("Suspended", "suspended_ms"),
    "time_fault",
    pl.when(col("undecided").is_null()).then(_LATER_FAULT),
)
_FAULT = pl.coalesce("id_fault", pl.when(~_HAS_NO_OWN_ID).then(_VALUE_FAULT))

# Slurm's Elapsed is End minus Start minus Suspended, so all three give the fourth.
_NOT_ELAPSED_MS = pl.when(~col("lacks_start") & ~col("lacks_end")).then(
    nonzero("End") - col("Start") - col("elapsed_ms")
)
_USER_PLUS_SYSTEM = duration_us(col("UserCPU")) + col("system_us")
_FIELDS = {
    "skipped": pl.when(_HAS_NO_OWN_ID).then(pl.lit("waiting array tasks with no JobIDRaw")),
    "cause": pl.when(~_HAS_NO_OWN_ID).then(pl.format("job {}: {}", col("JobID").str.head(80), "undecided")),
    "lost_key": pl.lit(None, _TEXT),
    "lost_at": pl.lit(None, WIDE),
    "lost_bounds": pl.lit(None, ENTRY["lost_bounds"]),
    "Elapsed": col("wall_ms"),
    "Suspended": pl.coalesce("suspended_ms", _NOT_ELAPSED_MS),
    "Timelimit": limit_ms(col("Timelimit")),
    "ExitCode": whole(col("ExitCode").str.split_exact(":", 1).struct[0]),
    "TotalCPU": pl.when(col("TotalCPU") != "").then(duration_us(col("TotalCPU"))).otherwise(_USER_PLUS_SYSTEM),
    "SystemCPU": col("system_us"),
    "cpu": _CPUS,
    "ReqCPUS": col("asked_cpus"),
    "ReqMem": col("asked_kib"),
    # Only steps have these.
    **dict.fromkeys(("MaxRSS", "TRESUsageInTot"), pl.lit(None, WIDE)),
}
