"""Makes a table of runs that have ended, from columns."""

from typing import Any

from ..model.arrow import RUN_SCHEMA
from ..model.records import Run
from .column import Column, Lists, Operand, concatenated, counting, integers, joined, pa, pc, repeated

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


def allocations(names: Lists, slots: Column) -> tuple[Lists, Lists, Column]:
    """`allocation`, for columns. It holds only where each host's entries stand together, as the third tells."""
    rows, totals = names.rows(), slots.totals()
    through = totals[1:] - totals[names.edges[rows]]
    codes = (names.items.codes() * len(names.edges) + rows).codes()
    following = concatenated(codes, integers([len(codes)]))[1:]
    is_last = codes.differs(following)
    is_grouped = ~counting(len(names.edges) - 1).among(rows.only(following < codes))
    return names.only(is_last), names.holding(through).only(is_last), is_grouped


def run_table(is_sound: Column, **fields: Operand) -> tuple[Any, Column]:
    """The rows that are sound and surely plausible, and which those are. Fields have the defaults of Run's."""
    given: dict[str, Operand] = Run._field_defaults | fields
    columns: dict[str, Column] = {}
    for name, kind in zip(RUN_SCHEMA.names, RUN_SCHEMA.types, strict=True):
        value = given.pop(name)
        columns[name] = value if isinstance(value, Column) else repeated(value, kind, len(is_sound))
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
            lowest = -largest if name == "exit_code" else 0
            if least is not None and not lowest <= least <= most <= largest:
                fits &= ((column >= lowest) & (column <= largest)).otherwise(True)
    return fits
