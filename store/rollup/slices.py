"""Cuts runs into slices of time. The roll-up and the reports share this, which is why they agree to the unit."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from ...model.amounts import AMOUNTS as USED
from ...model.dimensions import ValueSource, dimensions_from
from ...model.plausibility import LARGEST_AMOUNT
from ...model.time.clock import DAY, HOUR
from ...model.time.intervals import TimeRange
from ..engines.engine import Series, Values

# A run that is still "running" a day past its time limit has been lost by its scheduler. Suspension stops that clock.
OVERDUE = f"coalesce(seen_at - started_at - coalesce(suspended_ms, 0) > time_limit_ms + {DAY}, false)"
# Up to when a run with no end may have gone on: its time limit, within reason, or else a week past its sighting.
LONGEST_LIMIT, UNLIMITED = 366 * DAY, 7 * DAY
MAY_RUN_UNTIL = f"""CASE WHEN time_limit_ms IS NULL THEN seen_at + {UNLIMITED}
    ELSE started_at + coalesce(suspended_ms, 0) + least(time_limit_ms, {LONGEST_LIMIT}) END"""
COUNTED = f"NOT provisional AND NOT {OVERDUE}"
# A job's submit and its end are counted on this run alone.
LAST_ATTEMPT = "(result <> 'REQUEUED' AND NOT requeued)"
_FIRST_OF, _LAST_OF = ("submitted_at", "started_at", "ended_at", "seen_at"), ("submitted_at", "ended_at", "seen_at")
FIRST_MOMENT, LAST_MOMENT = f"least({', '.join(_FIRST_OF)})", f"greatest({', '.join(_LAST_OF)})"

_SIZES = " ".join(f"WHEN cores <= {2**n} THEN '{2 ** (n - 1) + 1}-{2**n}'" for n in range(2, 21))
# What a slice can be grouped by, beside its cluster and origin.
NAMES = {
    **{dimension.traits.column: dimension.traits.column for dimension in dimensions_from(ValueSource.NAME)},
    "result": "result",
    "job_size": f"CASE WHEN cores <= 2 THEN cores::text {_SIZES} WHEN cores > 0 THEN '{2**20 + 1}+' END",
    "forwarded_to": "forwarded_to",
}

# In seconds. Written as on a clock, the ranges sort as text. They can be added up to those of Open XDMoD.
_DURATIONS = (0, 1, 30, 300, 1800, 3600, *(hours * 3600 for hours in (5, 10, 18, 24, 48, 96)))


def _range_of(milliseconds: str) -> str:
    clocks = {at: f"{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}" for at in _DURATIONS}
    below = (
        f"WHEN {milliseconds} < {high * 1000} THEN '{clocks[low]}-{clocks[high]}'" for low, high in pairwise(clocks)
    )
    above = f"WHEN {milliseconds} > 0 THEN '{clocks[_DURATIONS[-1]]}+'"
    return f"CASE WHEN started_at IS NULL THEN NULL {' '.join(below)} {above} END"


# No roll-up keeps these: they would leave it nearly a row for each run.
RUN_NAMES = {"run_time": _range_of("wall_ms"), "wait_time": _range_of("wait_ms")}

# Amounts that are spread evenly over the run. The rated pair is CPU time and core time of the runs that have both.
SPREAD = {
    **{name: name for name in USED},
    "rated_cpu_us": "CASE WHEN core_ms IS NOT NULL THEN cpu_us END",
    "rated_core_ms": "CASE WHEN cpu_us IS NOT NULL THEN core_ms END",
}


def _product(first: str, second: str, divisor: int = 1) -> str:
    """Null if either is. No record that is sound comes near the bound."""
    exact = f"floor(({first})::double precision * ({second}) / {divisor} + 0.5)"
    return f"(CASE WHEN {exact} > {LARGEST_AMOUNT} THEN {LARGEST_AMOUNT} ELSE {exact} END)::bigint"


# More that are spread, and that only questions about waste read, from the runs.
RUN_SPREAD = {
    "wasted_core_ms": "CASE WHEN core_ms < cpu_us / 1000 THEN 0 ELSE core_ms - cpu_us / 1000 END",
    "used_mib_ms": f"CASE WHEN memory_mib_ms > 0 THEN {_product('used_memory_kib', 'wall_ms', 1024)} END",
    "rated_mib_ms": "CASE WHEN used_memory_kib IS NOT NULL AND wall_ms IS NOT NULL THEN memory_mib_ms END",
    "turnaround_node_ms": f"CASE WHEN wall_ms > 0 THEN {_product('wait_ms + wall_ms', 'coalesce(nodes, 1)')} END",
    "rated_node_ms": f"CASE WHEN wait_ms IS NOT NULL THEN {_product('wall_ms', 'coalesce(nodes, 1)')} END",
}

_SUBMITS = f"submitted_at >= lo AND submitted_at < hi AND {LAST_ATTEMPT}"
_STARTS = "started_at >= lo AND started_at < hi"
_STOPS = "ended_at >= lo AND ended_at < hi"
_ENDS = f"{_STOPS} AND {LAST_ATTEMPT}"
_TIMED = f"{_ENDS} AND started_at IS NOT NULL AND wall_ms IS NOT NULL AND time_limit_ms > 0"
_RUNS = """run_from < hi AND (run_until > lo OR run_from >= lo)
    AND (started_at IS NOT NULL OR core_ms > 0 OR memory_mib_ms > 0)"""

# Amounts that fall on one moment of the run.
BOOKED = {
    "submitted": f"CASE WHEN {_SUBMITS} THEN jobs ELSE 0 END",
    "started": f"CASE WHEN {_STARTS} THEN jobs ELSE 0 END",
    "ended": f"CASE WHEN {_ENDS} THEN jobs ELSE 0 END",
    "never_started": f"CASE WHEN {_ENDS} AND started_at IS NULL THEN jobs ELSE 0 END",
    "runs_ended": f"CASE WHEN {_STOPS} THEN 1 ELSE 0 END",
    "wait_ms": f"CASE WHEN {_STARTS} THEN wait_ms WHEN wait_ms IS NOT NULL THEN 0 END",
    "waits": f"CASE WHEN {_STARTS} AND wait_ms IS NOT NULL THEN 1 ELSE 0 END",
    "longest_wait_ms": f"CASE WHEN {_STARTS} THEN wait_ms END",
    "timed_run_ms": f"CASE WHEN {_TIMED} THEN wall_ms END",
    "timed_limit_ms": f"CASE WHEN {_TIMED} THEN time_limit_ms END",
}

# `lacking` has a bit for each of these that a record should add to the slice, and does not know.
# The roll-up stores the bits, so none may change.
_BITS = {
    **{name: amount.lacking_bit for name, amount in USED.items()},
    "wait_ms": 6,
    "longest_wait_ms": 7,
    "user_name": 8,
    "submitted": 9,
    "started": 10,
    "ended": 11,
    "never_started": 12,
}
LACKS = {name: 1 << bit for name, bit in _BITS.items()}
assert len(set(_BITS.values())) == len(_BITS), "two amounts have the same lacking_bit"
# One more: GPUs were surely held, and not counted.
UNCOUNTED_GPUS = 1 << 13
assert UNCOUNTED_GPUS not in LACKS.values(), "an amount has the bit of UNCOUNTED_GPUS"


def lacks(*names: str) -> str:
    return " + ".join(f"CASE WHEN {name} IS NULL THEN {LACKS[name]} ELSE 0 END" for name in names)


_LACKING = f"""
    CASE WHEN started_at IS NOT NULL AND {_RUNS} THEN {lacks(*(name for name in SPREAD if name in LACKS))} ELSE 0 END
    + CASE WHEN {_STARTS} AND wait_ms IS NULL THEN {LACKS["wait_ms"] + LACKS["longest_wait_ms"]} ELSE 0 END
    + CASE WHEN uncounted_gpus AND started_at IS NOT NULL AND {_RUNS} THEN {UNCOUNTED_GPUS} ELSE 0 END
    + {lacks("user_name")}
    + CASE WHEN submitted_at IS NULL THEN {LACKS["submitted"]} ELSE 0 END"""

AMOUNTS = (*SPREAD, *BOOKED, "lacking")


def combined(amount: str) -> str:
    """The aggregate that makes one slice of many."""
    return f"{({'lacking': 'bit_or', 'longest_wait_ms': 'max'}).get(amount, 'sum')}({amount})"


def share(amount: str, whole: tuple[str, str], part: tuple[str, str]) -> str:
    """The share of an amount, spread over `whole`, that falls in `part`. An empty whole falls on its one point.

    It is a difference of rounded running totals, so that the shares of all parts add up to the amount exactly.
    """
    first, last = whole

    def before(point: str) -> str:
        return f"""CASE WHEN {point} <= {first} THEN 0 * {amount} WHEN {point} >= {last} THEN {amount}
            ELSE floor({amount}::double precision * ({point} - {first}) / ({last} - {first}) + 0.5)::bigint END"""

    return f"({before(part[1])} - {before(part[0])})"


class Grid:
    """Segments of time, laid on equal cells, so that matching records to them is a join on equality."""

    def __init__(self, segments: Sequence[TimeRange], values: Values) -> None:
        self.since, self.until = segments[0][0], segments[-1][1]
        lengths = sorted(until - since for since, until in segments)
        # No smaller than the usual segment, and never so small that a long record meets many empty cells.
        self._width = max(HOUR, lengths[len(lengths) // 2], (self.until - self.since) // (2 * len(segments)))
        rows = [
            (cell, since, max(since, self._start(cell)), min(until, self._start(cell + 1)))
            for since, until in segments
            for cell in range((since - self.since) // self._width, (until - 1 - self.since) // self._width + 1)
        ]
        # `segment` is the start of the segment; lo and hi bound its part in the cell.
        self.table = values.table("cell bigint, segment bigint, lo bigint, hi bigint", rows)

    def _start(self, cell: int) -> int:
        return self.since + cell * self._width

    def cell(self, moment: str) -> str:
        return f"({moment} - {self.since}) / {self._width}"

    def cells(self, series: Series, first: str, last: str) -> str:
        """The cells from one moment through another."""
        return series(self.cell(f"greatest({first}, {self.since})"), self.cell(f"least({last}, {self.until - 1})"))


def lives_in(since: int | None, until: int | None) -> str:
    """The condition for the runs that have any moment, from submission to end, in this time.

    Each bound is said twice: as PostgreSQL's index has it, and as DuckDB can skip blocks by it.
    """
    bounds = [(FIRST_MOMENT, _FIRST_OF, f"< {until}")] if until is not None else []
    bounds += [(LAST_MOMENT, _LAST_OF, f">= {since}")] if since is not None else []
    said = (f"({' OR '.join(f'{name} {bound}' for name in names)}) AND {sql} {bound}" for sql, names, bound in bounds)
    return " AND ".join(said) or "true"


def run_slices(
    series: Series, runs: str, grid: Grid, names: Mapping[str, str], amounts: Collection[str], by_host: bool = False
) -> str:
    """SQL for the slices of some runs: cluster, origin, segment, the names, the amounts and, if asked, host.

    `names` has the SQL that gives each from a run.
    """
    whole = ("run_from", "run_until")
    spread = {name: share(f"({sql})", whole, ("lo", "hi")) for name, sql in SPREAD.items()}
    expressions = {**spread, **{name: share(name, whole, ("lo", "hi")) for name in RUN_SPREAD}, **BOOKED}
    worked_out = "".join(f"{sql} AS {name}, " for name, sql in RUN_SPREAD.items() if name in amounts)
    columns = [
        *(f"{sql} AS {name}" for name, sql in names.items()),
        *(f"{_LACKING if amount == 'lacking' else expressions[amount]} AS {amount}" for amount in amounts),
    ]
    if by_host:
        places = series("1", "coalesce(array_length(hosts, 1), 1)")
        columns += ["hosts", "slots_through", f"{places} AS place"]
    slices = f"""
        SELECT {", ".join(["cluster", "origin", "segment", *columns])}
        FROM (
            SELECT *, coalesce(started_at, ended_at, seen_at) AS run_from, coalesce(ended_at, seen_at) AS run_until,
                {worked_out}{grid.cells(series, FIRST_MOMENT, LAST_MOMENT)} AS cell
            FROM {runs} AS chosen
            WHERE {lives_in(grid.since, grid.until)} AND {COUNTED}
        ) AS run JOIN {grid.table} AS grid USING (cell)
        WHERE {_SUBMITS} OR {_STOPS} OR {_RUNS}"""
    if not by_host:
        return slices
    columns = ["cluster", "origin", "segment", *names, *(f"{_of_host(amount)} AS {amount}" for amount in amounts)]
    return f'SELECT {", ".join(columns)}, hosts[place] COLLATE "C" AS host FROM ({slices}) AS time_slice'


def _of_host(amount: str) -> str:
    """Resource time is split by slots, and counts go to the first host."""
    if amount in SPREAD or amount in RUN_SPREAD:
        slots = "coalesce(slots_through[array_length(hosts, 1)], 1)"
        return share(
            amount, ("0", slots), ("coalesce(slots_through[place - 1], 0)", "coalesce(slots_through[place], 1)")
        )
    if amount == "lacking":
        return amount
    return f"CASE WHEN place = 1 THEN {amount} {'' if amount == 'longest_wait_ms' else f'ELSE 0 * {amount}'} END"
