"""Looks through one cluster's stored figures for what cannot be true, or is missing.

These run when asked, so a finding goes away when the data or the setting behind it is mended.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from ...model.findings import FindingCode
from ...model.samples import Statistics, Topic
from ...model.schedulers import Origin
from ...model.time.intervals import TimeRange, clipped, length, merged, without
from ...model.time.spans import Bounds
from ...store.engines.engine import Row, Values
from ...store.rollup.slices import COUNTED, Grid
from ..billing import unknown_amounts
from ..doubts import capacity, gaps, origins, runs
from ..doubts.capacity import SAMPLING_ERROR
from ..doubts.finding import CheckFinding, hours
from ..query.context import QueryContext, describe_times
from ..query.coverage import WHOLE_JOBS, coverage_of
from ..query.people import unmapped
from ..query.witnesses import Said, Witness, by_day, covered_days, spread

_ORIGINS_DIFFER = (
    "A job log lacks jobs that have not ended, and Torque's lacks attempts that were rerun; "
    "or one origin covers only part of the day."
)


class Checks:
    def __init__(self, query: QueryContext, cluster: str, bounds: Bounds) -> None:
        self._query, self._cluster, self._zone = query, cluster, bounds.zone
        self._session, self._span = query.store.records([cluster]), bounds.stretch
        self._held = coverage_of(query, [cluster])[cluster]
        self._days = covered_days(self._held, bounds.since, bounds.until, bounds.zone)
        self._bounds, self._reach = bounds, (self._days[0][0], self._days[-1][1]) if self._days else self._span
        self._answers = self._held.answering(query.settings.cluster(cluster).origins, query.zone)

    def __iter__(self) -> Iterator[CheckFinding]:
        if self._days:
            yield from self._slots_above_dedicated()
            yield from self._runs_above_dedicated()
            yield from capacity.findings(self._query, self._cluster, self._held, self._answers, self._reach)
            yield from self._disagreements()
        yield from self._gaps()
        yield from self._gaps_of_types()
        yield from runs.without_end(self._query, self._cluster, self._span, self._held)
        yield from unknown_amounts.findings(self._query, self._cluster, self._bounds)
        yield from runs.estimated(self._session, self._cluster, self._span)
        yield from self._statistics()
        yield from self._restarts()
        yield from (
            CheckFinding(FindingCode.UNMAPPED_LOGIN, *login)
            for login in unmapped(self._query, self._cluster, self._span)
        )

    def _on(self, day: TimeRange) -> str:
        return describe_times([day], self._zone)

    @cached_property
    def _said(self) -> dict[TimeRange, dict[Witness, Said]]:
        return by_day(self._query, self._cluster, self._held, self._days, each_view=True)

    def _each_day(
        self, select: str, table: str, moment: str, rest: str, values: Values
    ) -> Iterator[tuple[TimeRange, Row]]:
        """Rows of a query on this cluster that is grouped by the day of a moment, and by whatever `rest` adds."""
        grid, ends = Grid(self._days, values), dict(self._days)
        for start, *row in self._session.rows(
            f"""SELECT segment, {select} FROM {table} JOIN {grid.table} AS grid
                ON grid.cell = {grid.cell(moment)} AND {moment} >= lo AND {moment} < hi
            WHERE cluster = {values.bind(self._cluster)}
                AND {moment} >= {grid.since} AND {moment} < {grid.until} {rest}""",
            values,
        ):
            yield (start, ends[start]), tuple(row)

    def _slots_above_dedicated(self) -> Iterator[CheckFinding]:
        over = f"""AND origin = '{Origin.MOAB_PROFILE}' AND cpu_us / 1000 > core_ms * {1 + SAMPLING_ERROR} + 1000
            GROUP BY segment, view, key"""
        select = "view, key, count(*), sum(cpu_us / 1000), sum(core_ms)"
        for day, (view, name, slots, used, dedicated) in self._each_day(select, "figures", "starts_at", over, Values()):
            yield CheckFinding(
                *(FindingCode.USED_ABOVE_DEDICATED, *day),
                f"On {self._on(day)}, {view.lower()} {name} used {hours(used)} core-hours with {hours(dedicated)} "
                f"dedicated, in {slots:,} of its slots. Its jobs may run more threads than they asked for, or Moab "
                "may be guessing use from the load of shared nodes.",
            )

    def _runs_above_dedicated(self) -> Iterator[CheckFinding]:
        # A little over is normal for a short job, as times are whole seconds.
        over = f"AND {COUNTED} AND cpu_us / 1000 > core_ms * 1.1 + 60000 GROUP BY segment, origin, user_name"
        select = "origin, user_name, count(*), sum(cpu_us / 1000), sum(core_ms), min(job_id)"
        for day, (origin, user, count, used, dedicated, one) in self._each_day(
            select, "runs", "ended_at", over, Values()
        ):
            yield CheckFinding(
                *(FindingCode.USED_ABOVE_DEDICATED, *day),
                f"In {origin}, {count:,} of the runs of {user} that ended on {self._on(day)}, such as {one}, used "
                f"{hours(used)} CPU-hours with {hours(dedicated)} core-hours allocated. They probably ran more "
                "threads than they asked for.",
            )

    def _disagreements(self) -> Iterator[CheckFinding]:
        tolerated = self._query.settings.tolerated_spread
        # Only another origin that shows more can mean that usage is missing.
        excesses = list(origins.excesses(self._query, self._cluster, self._held, self._answers, self._reach))
        for each in excesses:
            what, shown = ("ended jobs", "{:,}".format) if each.is_in_jobs else ("core-hours", hours)
            ours, theirs = shown(each.ours), shown(each.theirs)
            message = (
                f"On {self._on(each.day)}, {what} differ by {spread([each.ours, each.theirs]):.1%}: "
                f"{each.answering} {ours}, {each.other} {theirs}. {_ORIGINS_DIFFER}"
            )
            yield CheckFinding(FindingCode.ORIGINS_DISAGREE, *each.day, message, (each.day,), each.subject)
        told = merged(each.day for each in excesses if not each.is_in_jobs)
        for day, said in self._said.items():
            types = {f"{w.credential_type}": f.core_ms for w, f in said.items() if w.credential_type}
            totals: dict[str, int] = {}
            for witness, figure in said.items():
                if witness.origin is not WHOLE_JOBS and not clipped(told, *day):
                    totals[witness.origin] = max(figure.core_ms, totals.get(witness.origin, 0))
            for code, figures, cause in (
                (
                    *(FindingCode.CREDENTIAL_TYPES_DISAGREE, types),
                    "Moab leaves out jobs that have no credential of a type, and credentials with profiling off.",
                ),
                (FindingCode.ORIGINS_DISAGREE, totals, _ORIGINS_DIFFER),
            ):
                if figures and max(figures.values()) > min(figures.values()) * (1 + tolerated):
                    apart = spread(figures.values())
                    each = ", ".join(f"{name} {hours(core_ms)}" for name, core_ms in figures.items())
                    yield CheckFinding(
                        code, *day, f"On {self._on(day)}, core-hours differ by {apart:.1%}: {each}. {cause}"
                    )

    def _gaps(self) -> Iterator[CheckFinding]:
        """First those that leave answers in doubt. Where another origin answers, one origin's gap does not."""
        blocking = list(gaps.findings(self._query, self._cluster, self._held, self._bounds))
        yield from blocking
        sql = "SELECT since, until FROM fetched WHERE cluster = $cluster"
        asked = self._session.rows(sql, {"cluster": self._cluster})
        covered = {**({Origin.MOAB_PROFILE: []} if asked else {}), **self._held.covered}
        for origin, known in covered.items():
            reach = merged([*known, *(asked if origin.traits.is_profile else ())])
            lacking = without([(reach[0][0], reach[-1][1])], known) if reach else []
            for part in clipped(without(lacking, merged(each.stretch[0] for each in blocking)), *self._span):
                message = f"{origin} has nothing for {self._on(part)}, {hours(length([part]))} hours."
                yield CheckFinding(FindingCode.GAP, *part, f"{message} {gaps.cause_of_gap(self._held, origin)}")

    def _gaps_of_types(self) -> Iterator[CheckFinding]:
        """Where one credential type lacks time that another has, or has only some of its credentials."""
        if (profile := self._held.reported.get(Origin.MOAB_PROFILE)) is None:
            return
        for view, known in sorted(profile.views.items()):
            lacking = without(clipped(profile.covered, known[0][0], known[-1][1]), known) if known else []
            for part in clipped(lacking, *self._span):
                yield CheckFinding(
                    *(FindingCode.GAP, *part),
                    f"The {Witness(Origin.MOAB_PROFILE, view).credential_type} profile has nothing for "
                    f"{self._on(part)}, {hours(length([part]))} hours, though another type has. That time was not "
                    "fetched for this type, or its profiling was off.",
                )
            for part in clipped(profile.partial([view]), *self._span):
                yield CheckFinding(
                    *(FindingCode.GAP, *part),
                    f"The {Witness(Origin.MOAB_PROFILE, view).credential_type} profile has only replies about one "
                    f"credential for {self._on(part)}, {hours(length([part]))} hours. Import the whole type.",
                    *(tuple(clipped(self._answers.get(Origin.MOAB_PROFILE, []), *part)), gaps.SUBJECT),
                )

    def _statistics(self) -> Iterator[CheckFinding]:
        history = self._query.store.snapshot_history([self._cluster], Topic.STATISTICS, Statistics)
        for before, after in pairwise(history):
            old, new = before.content, after.content
            fallen = [
                name
                for name in ("TJC", "GPHDed", "GPHAvl")
                if new.attributes.get(name, 0) < old.attributes.get(name, 0)
            ]
            if (fallen or old.since != new.since) and self._span[0] <= after.since < self._span[1]:
                change = "".join(
                    f" {n} fell from {old.attributes[n]:,.0f} to {new.attributes.get(n, 0):,.0f}." for n in fallen
                )
                yield CheckFinding(
                    *(FindingCode.COUNTER_RESET, after.since, None),
                    f"Moab's statistics started again in {self._on((before.seen_at, after.since))}.{change} "
                    "Someone reset them, or Moab lost its checkpoint file.",
                )
        # They are cumulative, so the latest says it all.
        for seen in [seen for seen in history if self._span[0] <= seen.since < self._span[1]][-1:]:
            for code, larger, smaller, cause in (
                (
                    FindingCode.USED_ABOVE_DEDICATED,
                    "GPHUtl",
                    "GPHDed",
                    "Moab counts the load of nodes, whoever causes it.",
                ),
                (
                    FindingCode.DEDICATED_ABOVE_CAPACITY,
                    "GPHDed",
                    "GPHAvl",
                    "Nodes may be over-committed, or down with jobs on them.",
                ),
            ):
                high, low = (seen.content.attributes.get(name, 0) for name in (larger, smaller))
                if high > low:
                    excess = f"{larger} is {high:,.0f} core-hours, {high - low:,.0f} above {smaller}"
                    yield CheckFinding(code, seen.since, None, f"In Moab's statistics, {excess}. {cause}")

    def _restarts(self) -> Iterator[CheckFinding]:
        for before, at in self._session.rows(
            f"""SELECT earlier, sampled_at FROM (
                SELECT sampled_at, epoch, lag(sampled_at) OVER line AS earlier, lag(epoch) OVER line AS old_epoch
                FROM polls WHERE cluster = $cluster AND epoch IS NOT NULL
                WINDOW line AS (PARTITION BY source ORDER BY sampled_at)
            ) AS poll WHERE epoch <> old_epoch AND sampled_at >= {self._span[0]} AND sampled_at < {self._span[1]}""",
            {"cluster": self._cluster},
        ):
            yield CheckFinding(
                *(FindingCode.COUNTER_RESET, at, None),
                f"The queues' counters started again in {self._on((before, at))}: the scheduler restarted or failed "
                "over. Containers that came and went in between are not counted.",
            )
