"""Makes a table of runs that have ended, from columns."""

from typing import Any

from ..model.arrow import RUN_SCHEMA
from ..model.records import Run
from .column import Column, Operand, joined, pa, pc

# Within what `checked_run` allows. It judges the runs that lie beyond, and words the cause.
_LATEST = 4_000_000_000_000
_LONGEST_MS = 3_650 * 86_400_000
_LONGEST_KEY = 400
_LARGEST_COUNT, _LARGEST_AMOUNT = 1 << 30, 1 << 59
_COUNTS = frozenset({"cores", "nodes", "gpus", "requested_cores", "jobs", "exit_code"})

NO_RUNS: Any = RUN_SCHEMA.empty_table()


def job_keys(job_id: Column, submitted_seconds: Column) -> Column:
    """`job_key`, for columns."""
    return joined(submitted_seconds.text(), ":", job_id)


def run_table(is_sound: Column, **fields: Operand) -> tuple[Any, Column]:
    """The rows that are sound and surely plausible, and which those are. Fields have the defaults of Run's."""
    given: dict[str, Operand] = Run._field_defaults | fields
    columns: dict[str, Column] = {}
    for name, kind in zip(RUN_SCHEMA.names, RUN_SCHEMA.types, strict=True):
        value = given.pop(name)
        columns[name] = value if isinstance(value, Column) else Column(pa.repeat(pa.scalar(value, kind), len(is_sound)))
    assert not given, given
    is_taken = (is_sound & _is_plausible(columns)).otherwise(False)
    table = pa.table([column.array for column in columns.values()], schema=RUN_SCHEMA)
    return table if is_taken.count() == len(is_taken) else table.filter(is_taken.array), is_taken


def _is_plausible(run: dict[str, Column]) -> Column:
    end = run["ended_at"]
    fits = end.known() & (end > 0) & (end < _LATEST) & (run["key"].size() <= _LONGEST_KEY)
    for at in (run["submitted_at"], run["started_at"]):
        fits &= ((at > 0) & (at <= end) & (end - at <= _LONGEST_MS)).otherwise(True)
    for name, column in run.items():
        if column.array.type == pa.int64():
            largest = _LARGEST_COUNT if name in _COUNTS else _LARGEST_AMOUNT
            least, most = pc.min_max(column.array).as_py().values()
            if least is not None and not 0 <= least <= most <= largest:
                fits &= ((column >= 0) & (column <= largest)).otherwise(True)
    return fits
