"""The bounds of what can be true, and the check of figures. Runs are checked as tables, in adapters/checks.py."""

from .amounts import AMOUNTS
from .records import Figure, Run, SetAside

YEAR_MS = 366 * 86_400_000
LATEST = 4_102_444_800_000  # 2100-01-01
# September 2001. In a damaged record, a smaller number is more likely a time that has lost digits.
EARLIEST_LIKELY = 10**12
# The store has 64-bit integers. A sum that outgrows them is rolled up in several rows.
LARGEST_COUNT = 2**31 - 1
LARGEST_AMOUNT = 2**60
# Twice the largest machine that is sold. A scheduler's mark for no limit is far more.
LARGEST_NODE_MIB = 128 << 20

RUN_COUNTS = ("cores", "nodes", "gpus", "requested_cores", "jobs", "billing")
RUN_AMOUNTS = (
    *(name for name in Run._fields if name in AMOUNTS),
    *("system_us", "wait_ms", "time_limit_ms", "requested_memory_kib", "peak_memory_kib", "used_memory_kib"),
    *("suspended_ms", "reported_wall_ms", "restarted_at"),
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


def checked_figure(figure: Figure, line: int | None) -> Figure | SetAside:
    if not 0 < figure.starts_at < figure.ends_at < LATEST or figure.ends_at - figure.starts_at > YEAR_MS:
        return SetAside(line, f"a slot of {figure.key[:80]} has impossible times")
    if len(figure.key) > LONGEST_KEY:
        return SetAside(line, f"a name is over {LONGEST_KEY} characters long", None, figure.starts_at)
    cause = _out_of_range(figure)
    return (
        figure
        if cause is None
        else SetAside(line, f"a slot of {figure.key[:80]} {cause}", figure.key, figure.starts_at, view=figure.view)
    )


def _out_of_range(figure: Figure) -> str | None:
    for names, largest in ((_FIGURE_COUNTS, LARGEST_COUNT), (_FIGURE_AMOUNTS, LARGEST_AMOUNT)):
        for name in names:
            value: int | None = getattr(figure, name)
            if value is not None and not 0 <= value <= largest:
                return f"has {'a negative' if value < 0 else 'an impossibly large'} value for {name}"
    return None
