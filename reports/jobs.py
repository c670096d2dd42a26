"""Whole runs, one by one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from ..model import limits
from ..model.dimensions import Dimension
from ..model.questions import Filter, Page, WarningCode
from ..model.records import Run
from ..model.schedulers import Origin
from ..model.time.intervals import clipped, merged
from ..model.time.spans import Bounds, Span
from ..store.engines.engine import Row, Values
from ..store.rollup.slices import OVERDUE, lives_in
from .answers import Job, JobPage
from .billing.job_costs import JobCosts
from .billing.run_kinds import RunKinds
from .doubts.warnings import finding_warnings, gap_warnings, no_job_records
from .job_rows import ID_LENGTH, WAIT_MS, JobRows, id_in_sql, stored_run
from .query.answers import NOT_ASKED, AnswerWarning, warning
from .query.context import QueryContext
from .query.coverage import ClusterCoverage, coverage_of
from .query.exports import slices
from .query.filters import RowFilter, checked_text
from .query.owners import NOBODY, Owners, by_owner, check_nested_size, names_of
from .query.paging import Pager, Text, digest_of, rows_moved


class JobOrder(StrEnum):
    SUBMITTED_AT = "SUBMITTED_AT"
    ENDED_AT = "ENDED_AT"
    WAIT_SECONDS = "WAIT_SECONDS"
    CORE_HOURS = "CORE_HOURS"
    CPU_EFFICIENCY = "CPU_EFFICIENCY"
    WALLTIME_ACCURACY = "WALLTIME_ACCURACY"
    COST = "COST"


_ORDER = {
    JobOrder.SUBMITTED_AT: "submitted_at",
    JobOrder.ENDED_AT: "ended_at",
    JobOrder.WAIT_SECONDS: WAIT_MS,
    JobOrder.CORE_HOURS: f"CASE WHEN NOT {OVERDUE} THEN core_ms END",
    JobOrder.CPU_EFFICIENCY: "cpu_us::double precision / nullif(core_ms, 0)",
    JobOrder.WALLTIME_ACCURACY: """CASE WHEN started_at IS NOT NULL AND ended_at IS NOT NULL
        THEN wall_ms::double precision / nullif(time_limit_ms, 0) END""",
    # Where there are no rates.
    JobOrder.COST: "CASE WHEN false THEN attempt END",
}
_BY_TIME = (JobOrder.SUBMITTED_AT, JobOrder.ENDED_AT)
_TIES = ("key", "attempt", "cluster", "origin")
_STORED = ", ".join(("cluster", *Run._fields))
_Integer = Annotated[int, Meta(ge=0, lt=2**63 - 1)]
_Place = tuple[_Integer | float | None, Text, _Integer, Text, Text]


@dataclass(frozen=True)
class Question:
    during: Span = field(default_factory=Span)
    where: Filter = field(default_factory=Filter)
    job_id: str | None = None
    order_by: JobOrder = JobOrder.SUBMITTED_AT
    ascending: bool = False
    origin: Origin | None = None
    search: str | None = None


def jobs_by_owner(
    query: QueryContext, question: Question, page: Page, with_count: bool, with_cost: bool, owners: Owners | None
) -> Iterator[tuple[str, JobPage]]:
    """Each owner's answer is that of the question with a filter for that owner."""
    pager = Pager(page, question, _Place)
    listing = _Listing(query, question, owners, pager)
    costs = _costs(query, listing.row_filter.clusters) if with_cost else None
    warnings = listing.warnings()
    shown = JobRows(query, listing.bounds, costs, listing.row_filter.only(Dimension.HOST))
    can_move = question.order_by is not JobOrder.SUBMITTED_AT and (pager.size or pager.after)
    tallies = listing.tallies() if with_count or can_move else {}
    if pager.size is None:
        query.deadline.for_export()
        warnings += costs.warnings(listing.kinds_left(costs).examples()) if costs else ()
    owned = {NOBODY: listing.all_rows(shown)} if pager.size is None else listing.pages(shown, pager.size + 1)
    unknown = listing.row_filter.unknown_owners(owner for owner, rows in owned.items() if not rows)

    for owner in names_of(owners):
        rows, own, cursor, sides = owned[owner], [*unknown[owner], *warnings], None, tallies.get(owner, _Sides())
        if can_move and pager.after is not None:
            sides.check_against(pager.passed)
        if pager.size is not None:
            rows = list(rows)
            if len(rows) > pager.size:
                del rows[-1]
                last, passed = rows[-1], sides.moved_past(rows).digest() if can_move else b""
                cursor = pager.cursor(
                    (last.place, last.run.key, last.run.attempt, last.cluster, last.run.origin), passed
                )
            counted = ((row.cluster, row.run) for row in rows if not row.is_overdue)
            own += costs.warnings(counted) if costs else ()
        listed = (shown.job(row.shown) for row in rows)
        answer = JobPage(rows=listed, next=cursor, warnings=own, count=sides.runs if with_count else NOT_ASKED)
        if pager.size is None:
            answer.tables = listing.all_tables(shown)
        yield owner, answer


def job(query: QueryContext, identity: str, with_cost: bool) -> Job | None:
    if not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", identity):
        return None
    row_filter, values = RowFilter(query, Filter()), Values()
    session, bounds = query.store.records(row_filter.clusters), query.bounds(Span())
    found = f"""SELECT {_STORED} FROM {row_filter.runs(values)} WHERE NOT provisional
        AND {row_filter.condition(values, whole_runs=True)} AND {session.near_id(bytes.fromhex(identity))}
        AND {id_in_sql(session)} = {values.bind(identity)}"""
    for row in session.rows(f"SELECT {JobRows(query, bounds, None).columns} FROM ({found}) AS run", values):
        return JobRows(query, bounds, _costs(query, [row[0]]) if with_cost else None).job(row)
    return None


def _costs(query: QueryContext, clusters: list[str]) -> JobCosts | None:
    return JobCosts(query, clusters) if query.settings.rates else None


class _Listed(NamedTuple):
    place: Any
    cluster: str
    is_overdue: bool
    run: Run
    # For JobRows.
    shown: Row


def _listed(row: Row) -> _Listed:
    return _Listed(row[0], *stored_run(row[1:]), row[1:])


class _Sides(NamedTuple):
    """Of the runs up to a cursor, and of those beyond it: how many there are, and the sum of their submissions."""

    before: tuple[int, int] = (0, 0)
    beyond: tuple[int, int] = (0, 0)

    @property
    def runs(self) -> int:
        return self.before[0] + self.beyond[0]

    def moved_past(self, rows: list[_Listed]) -> "_Sides":
        runs, total = len(rows), sum(row.run.submitted_at or 0 for row in rows)
        return _Sides((self.before[0] + runs, self.before[1] + total), (self.beyond[0] - runs, self.beyond[1] - total))

    def digest(self) -> bytes:
        return digest_of(self.before) + digest_of(self.beyond)

    def check_against(self, digest: bytes) -> None:
        """New runs may come on either side. One that moves across the cursor changes both."""
        if not (digest.startswith(digest_of(self.before)) or digest.endswith(digest_of(self.beyond))):
            raise rows_moved()


class _Listing:
    """The SQL of one question."""

    def __init__(self, query: QueryContext, question: Question, owners: Owners | None, pager: Pager) -> None:
        self._query, self._question, self._values = query, question, Values()
        self.row_filter, self.bounds = RowFilter(query, question.where, owners=owners), query.bounds(question.during)
        clusters, edges = self.row_filter.clusters, (self.bounds.since, self.bounds.until)
        self._session, self._held = query.store.records(clusters, *edges), coverage_of(query, clusters, *edges)
        runs, condition = self.row_filter.runs(self._values), " AND ".join(self._conditions())
        self._order = _ORDER[question.order_by]
        if question.order_by is JobOrder.COST and (costs := _costs(query, clusters)):
            kinds = RunKinds(costs, clusters, self._session, f"{runs} WHERE {condition}", self._values)
            prices, self._order = kinds.cost_in_sql()
            runs += prices
        # What follows FROM, for the runs of all pages, and the condition for those after the cursor.
        self._runs = f"{runs} WHERE {condition}"
        sign, way = (">", "ASC") if question.ascending else ("<", "DESC")
        self._left = "true" if pager.after is None else _beyond(self._order, sign, pager.after, self._values)
        self._after, self._way = pager.after, way
        self._in_order = f"place {way} NULLS LAST, {', '.join(f'{tie} {way}' for tie in _TIES)}"

    def _conditions(self) -> Iterator[str]:
        question, values = self._question, self._values
        yield from ("NOT provisional", self.row_filter.condition(values, whole_runs=True), *_in_span(self.bounds))
        if question.job_id is not None:
            yield _named(checked_text("jobId", question.job_id), values)
        if question.search:
            yield _holding(checked_text("search", question.search), values)
        if question.origin is not None:
            yield f"origin = {values.bind(str(question.origin))}"
        else:
            yield from (_once(self._query, name, values) for name, own in self._held.items() if len(own.logs) > 1)

    def warnings(self) -> list[AnswerWarning]:
        found = list(_warnings(self._query, self.row_filter, self.bounds, self._held))
        if self._question.order_by is JobOrder.COST and not self._query.settings.rates:
            found.append(warning(WarningCode.UNPRICED, "The settings have no rates, so there is no cost to sort by."))
        return found

    def tallies(self) -> dict[str, _Sides]:
        sql = f"""SELECT {self.row_filter.owner}, coalesce({self._left}, false),
            count(*), coalesce(sum(submitted_at), 0) FROM {self._runs} GROUP BY 1, 2"""
        return {
            owner: _Sides(**{"beyond" if is_left else "before": (runs, int(total)) for is_left, runs, total in rows})
            for owner, rows in by_owner(self._session.rows(sql, self._values)).items()
        }

    def kinds_left(self, costs: JobCosts) -> RunKinds:
        """For an export, whose warnings go out before its rows."""
        return RunKinds(costs, self.row_filter.clusters, self._session, f"{self._runs} AND {self._left}", self._values)

    def all_rows(self, shown: JobRows) -> Iterator[_Listed]:
        for sql in self._in_parts(f"place, {shown.columns}"):
            yield from map(_listed, self._session.stream(sql, self._values))

    def all_tables(self, shown: JobRows) -> Iterator[dict[str, Any]]:
        for sql in self._in_parts(shown.columns):
            yield from map(shown.table, self._session.batches(sql, shown.schema, self._values))

    def _in_parts(self, columns: str) -> Iterator[str]:
        runs = f"{self._runs} AND {self._left}"
        for part in slices(self._session, self._order, runs, self._question.ascending, self._values):
            chosen = f"SELECT {self._order} AS place, {_STORED} FROM {runs} AND {part}"
            yield f"SELECT {columns} FROM ({chosen}) AS run ORDER BY {self._in_order}"

    def pages(self, shown: JobRows, size: int) -> dict[str, Iterable[_Listed]]:
        owners = names_of(self.row_filter.owners)
        chosen = f"""SELECT {self.row_filter.owner} AS owner_name, {self._order} AS place, {_STORED}
            FROM {self._runs} AND {self._left}"""
        columns = f"owner_name, place, {shown.columns}"
        if len(owners) == 1:
            page = f"{chosen} AND {self._time_of_page(size)} ORDER BY {self._in_order} LIMIT {size}"
            rows = self._session.rows(f"SELECT {columns} FROM ({page}) AS run ORDER BY {self._in_order}", self._values)
        else:
            # Whole runs are too wide to be numbered in the memory that there is.
            numbered = f"""SELECT *, row_number() OVER (PARTITION BY owner_name ORDER BY {self._in_order}) AS number
                FROM (SELECT owner_name, place, {", ".join(_TIES)} FROM ({chosen}) AS wide) AS narrow"""
            firsts = f"""SELECT owner_name, {", ".join(_TIES)}, number FROM ({numbered}) AS numbered
                WHERE number <= {size} LIMIT {limits.NESTED_ROWS.value + 1}"""
            sql = f"""SELECT {columns} FROM ({chosen}) AS wide JOIN ({firsts}) AS firsts
                USING (owner_name, {", ".join(_TIES)}) ORDER BY number"""
            rows = self._session.rows(sql, self._values)
            check_nested_size(len(rows))
        owned = by_owner(rows)
        return {owner: list(map(_listed, owned[owner])) for owner in owners}

    def _time_of_page(self, size: int) -> str:
        """A condition that spares most runs. Finding a page's times alone is far quicker than sorting whole runs."""
        question, time = self._question, self._order
        if question.order_by not in _BY_TIME or question.job_id is not None or question.search:
            return "true"
        left = f"{self._left} AND {time} IS NOT NULL"
        if self._after is not None and isinstance(passed := self._after[0], int):
            left += f" AND {time} {'>=' if question.ascending else '<='} {passed}"
        times = f"SELECT {time} AS place FROM {self._runs} AND {left} ORDER BY place {self._way} LIMIT {size}"
        sql = f"SELECT count(*), min(place), max(place) FROM ({times}) AS page"
        [(count, first, last)] = self._session.rows(sql, self._values)
        # The last page also has the runs that lack this time.
        return f"{time} BETWEEN {first} AND {last} AND {lives_in(first, last + 1)}" if count == size else "true"


def _in_span(bounds: Bounds) -> Iterator[str]:
    yield lives_in(bounds.since, bounds.until)
    if (since := bounds.since) is not None:
        yield f"(ended_at > {since} OR seen_at >= {since} OR started_at >= {since} OR submitted_at >= {since})"


def _named(job_id: str, values: Values) -> str:
    """The id of an array finds its elements too, 846[0] or 846_0; and that of a heterogeneous job its parts, 846+0."""
    own = values.bind(job_id)
    if any(mark in job_id for mark in "[_+"):
        return f"job_id = {own}"
    # A range, which an index can serve: the backtick follows all three marks.
    return f"""job_id >= {own} AND job_id < {values.bind(job_id + "`")}
        AND substr(job_id, {len(job_id) + 1}, 1) IN ('', '[', '_', '+')"""


def _holding(text: str, values: Values) -> str:
    """In any letter case. SQL's own `lower` goes by the database's locale."""
    lower = {
        each: each.lower()
        for letter in text
        for each in (letter, letter.upper())
        if len(each) == len(each.lower()) == 1
    }
    capitals, small = (f"{values.bind(''.join(letters))}::text" for letters in (lower, lower.values()))
    return (
        f"strpos(translate(name, {capitals}, {small}), translate({values.bind(text)}::text, {capitals}, {small})) > 0"
    )


def _once(query: QueryContext, cluster: str, values: Values) -> str:
    """Where two logs describe a cluster, a run is listed from the one that answers for its last day."""
    # That day may lie outside the span.
    held = coverage_of(query, [cluster])[cluster]
    chosen = ClusterCoverage(held.logs, {}).answering(query.settings.cluster(cluster).origins, query.zone)
    table = values.table(
        "origin text, since bigint, until bigint",
        [(str(origin), *days) for origin in chosen for days in chosen[origin]],
    )
    return f"""(cluster <> {values.bind(cluster)} OR NOT EXISTS (SELECT 1 FROM {table} AS shift
        WHERE shift.origin <> runs.origin AND coalesce(ended_at, seen_at) BETWEEN since AND until - 1))"""


def _beyond(order: str, sign: str, place: tuple[object, ...], values: Values) -> str:
    value, *ties = place
    later = f"({', '.join(_TIES)}) {sign} ({', '.join(map(values.bind, ties))})"
    if value is None:
        return f"({order}) IS NULL AND {later}"
    bound = values.bind(value)
    return f"(({order}) {sign} {bound} OR ({order}) IS NULL OR (({order}) = {bound} AND {later}))"


def _warnings(
    query: QueryContext, row_filter: RowFilter, bounds: Bounds, held: dict[str, ClusterCoverage]
) -> Iterator[AnswerWarning]:
    yield from row_filter.unknown_values()
    for name, own in held.items():
        logged = clipped(merged(part for log in own.logs.values() for part in log.covered), *bounds.stretch)
        if not logged and any(clipped(figures.covered, *bounds.stretch) for figures in own.reported.values()):
            yield no_job_records(name)
        else:
            yield from gap_warnings(query, name, logged, bounds, bounds.stretch)
    yield from finding_warnings(query, row_filter.clusters, bounds)
