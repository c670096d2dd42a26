"""Moab's credential profiles, slot by slot or combined. A slot is never split: it counts where it starts."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated, NamedTuple

from msgspec import Meta

from ...model.enums import Interval
from ...model.errors import Code, Problem, quoted
from ...model.questions import Page, WarningCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...model.time.spans import EARLIEST, LATEST, Span
from ...store.engines.engine import Values
from ...store.tables import coverage
from ..doubts.warnings import finding_warnings, only_some_credentials
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, describe_times, listed
from ..query.filters import check_name_count, checked_text
from ..query.paging import Pager, Text
from .answers import CredentialType, ProfilePage, ProfileRow
from .combining import TOTALLED, Slots, combined


@dataclass(frozen=True)
class Question:
    cluster: str
    type: CredentialType
    names: tuple[str, ...] | None = None
    during: Span = field(default_factory=Span)
    interval: Interval | None = None


class _Bucket(NamedTuple):
    since: int
    until: int
    slots: list[TimeRange]


# A row's start and name.
_Place = tuple[Annotated[int, Meta(ge=EARLIEST, le=LATEST)], Text]
# Bounds what the database sorts at once.
_MOST_BUCKETS_AT_ONCE = 256


def profiles(query: QueryContext, question: Question, page: Page) -> ProfilePage:
    query.check_clusters([question.cluster])
    pager = Pager(page, question, _Place)
    report = _Report(query, question, pager.after)
    buckets, last, more = report.buckets, None, False
    if pager.size is not None:
        places = report.places(pager.size + 1)
        more, last = len(places) > pager.size, places[: pager.size][-1] if places else None
        buckets = [bucket for bucket in buckets if last and bucket.since <= last[0]]
    sent = report.sent(buckets, last) if page.unlimited or question.interval else []
    return ProfilePage(
        next=pager.cursor(last) if more and last else None,
        warnings=list(report.warnings(sent)),
        attribute_names=sorted({name for layouts in sent for names in layouts for name in names}),
        rows=report.rows(buckets, last),
    )


class _Report:
    def __init__(self, query: QueryContext, question: Question, after: _Place | None) -> None:
        self._query, self._question, self._after = query, question, after
        self._names = _visible(query, question)
        self._bounds = bounds = query.bounds(question.during)
        self._span = bounds.stretch
        self._slots = self._counted_slots()
        self._all_buckets = self._bucketed()
        self.buckets = self._all_buckets[bisect_left(self._all_buckets, after[0], key=_start) if after else 0 :]

    def _mine(self, values: Values) -> str:
        cluster, view = values.bind(self._question.cluster), values.bind(self._question.type.view)
        return f"cluster = {cluster} AND origin = '{Origin.MOAB_PROFILE}' AND view = {view}"

    def _counted_slots(self) -> list[TimeRange]:
        """Those that touch the span. Where the slot length was changed and two describe one time, the longer counts."""
        values, (since, until) = Values(), self._span
        near = f"FROM slots WHERE {self._mine(values)} AND ends_at > {since}"
        store, cluster = self._query.store, self._question.cluster
        session = store.records([cluster], self._bounds.since, self._bounds.until)
        [(last_end,)] = session.rows(f"SELECT max(ends_at) {near} AND starts_at < {until}", values)
        # The last slot may reach past the span, and meet a longer one there.
        self._session = store.records([cluster], self._bounds.since, max(until, last_end or 0))
        sql = f"SELECT starts_at, ends_at {near} AND starts_at < {last_end or 0}"
        stored: list[TimeRange] = self._session.rows(sql, values)
        counted: list[TimeRange] = []
        longer: Intervals = []
        for _, group in groupby(sorted(stored, key=_length, reverse=True), _length):
            slots = list(group)
            counted += [slot for slot in slots if slot[0] < until and not clipped(longer, *slot)]
            longer = merged(longer + slots)
        return sorted(counted)

    def _bucketed(self) -> list[_Bucket]:
        interval, (since, until) = self._question.interval, self._span
        buckets: list[_Bucket] = []
        for slot in (slot for slot in self._slots if slot[0] >= since):
            if interval is None:
                buckets.append(_Bucket(*slot, []))
            elif not buckets or slot[0] >= buckets[-1].until:
                first, last = clock.whole_buckets(
                    slot[0], slot[0], interval, self._bounds.zone, self._bounds.fiscal_year_starts
                )
                buckets.append(_Bucket(max(first, since), min(last, until), []))
            buckets[-1].slots.append(slot)
        return buckets

    def _figures(self, buckets: Sequence[_Bucket], last: _Place | None, values: Values) -> str:
        """The figures in these buckets, from after the cursor through the row `last`."""
        slots = [(*slot, bucket.since) for bucket in buckets for slot in bucket.slots]
        table = values.table("starts_at bigint, ends_at bigint, bucket bigint", slots)
        conditions = [self._mine(values), f"starts_at BETWEEN {slots[0][0]} AND {slots[-1][0]}"]
        if self._names is not None:
            conditions.append(values.any_of("key", self._names))
        if self._after is not None:
            conditions.append(f"(bucket > {self._after[0]} OR key > {values.bind(self._after[1])})")
        if last is not None:
            conditions.append(f"(bucket < {last[0]} OR key <= {values.bind(last[1])})")
        return f"figures JOIN {table} AS counted USING (starts_at, ends_at) WHERE {' AND '.join(conditions)}"

    def places(self, count: int) -> list[_Place]:
        """Of the next rows. It looks twice as far each time, so a page costs about what it holds."""
        found: list[_Place] = []
        done = 0
        while len(found) < count and (window := self.buckets[done : 2 * done + 1]):
            values = Values()
            source = self._figures(window, None, values)
            sql = f"SELECT DISTINCT bucket, key FROM {source} ORDER BY bucket, key LIMIT {count - len(found)}"
            found += self._session.rows(sql, values)
            done += len(window)
        return found

    def sent(self, buckets: Sequence[_Bucket], last: _Place | None) -> list[list[set[str]]]:
        """The sets of attributes that come together in a row."""
        if not buckets:
            return []
        values = Values()
        layouts = f"SELECT DISTINCT bucket, key, attribute_names FROM {self._figures(buckets, last, values)}"
        sql = f"""SELECT DISTINCT string_agg(coalesce(attribute_names, ''), ' ' ORDER BY attribute_names)
            FROM ({layouts}) AS layout GROUP BY bucket, key"""
        return [
            [set(filter(None, names.split(","))) for names in together.split(" ")]
            for (together,) in self._session.rows(sql, values)
        ]

    def rows(self, buckets: Sequence[_Bucket], last: _Place | None) -> Iterator[ProfileRow]:
        zone = self._bounds.zone
        for index in range(0, len(buckets), _MOST_BUCKETS_AT_ONCE):
            window, values = buckets[index : index + _MOST_BUCKETS_AT_ONCE], Values()
            times = {since: (clock.local(since, zone), clock.local(until, zone)) for since, until, _ in window}
            sql = f"""SELECT bucket, key, coalesce(attribute_names, '') AS names, attribute_values, quality,
                    count(*), sum(ends_at - starts_at)::bigint, max(starts_at)
                FROM {self._figures(window, last, values)}
                GROUP BY bucket, key, attribute_names, attribute_values, quality ORDER BY bucket, key, names"""
            for (since, name), found in groupby(self._session.stream(sql, values), lambda row: row[:2]):
                start, end = times[since]
                figures = combined(Slots._make(row[2:]) for row in found)
                yield ProfileRow(type=self._question.type, name=name, start=start, end=end, **figures)

    def warnings(self, sent: list[list[set[str]]]) -> Iterator[AnswerWarning]:
        cluster, kind, bounds = self._question.cluster, self._question.type.lower(), self._bounds
        covered = merged(self._slots)
        if covered or (bounds.since is not None and bounds.until is not None and self._stored(None)):
            since = covered[0][0] if bounds.since is None else bounds.since
            until = covered[-1][1] if bounds.until is None else bounds.until
            if gaps := without([(since, until)], covered):
                message = f"No {kind} profile of {cluster} covers {describe_times(gaps, bounds.zone)}."
                yield warning(WarningCode.NOT_COVERED, message, cluster)
        else:
            message = f"No {kind} profile of {cluster} is stored for this span. Import what mcredctl -q profile prints."
            yield warning(WarningCode.NO_DATA, message, cluster)

        if times := self._partial():
            yield only_some_credentials(cluster, times, bounds.zone)
        if unseen := self._unseen():
            message = f"No profile of {cluster} has the {kind} {listed(sorted(unseen), quoted)}. Check the spelling."
            yield warning(WarningCode.UNKNOWN_VALUE, message, cluster)
        cut = [slot for slot in self._slots if slot[0] < self._span[0]] + [
            slot for bucket in self._all_buckets for slot in bucket.slots if slot[1] > min(bucket.until, self._span[1])
        ]
        if cut:
            message = (
                f"An edge of the span or of a bucket cuts Moab's slots of {describe_times(cut, bounds.zone)}. "
                "Each counts whole in the bucket that holds its start, and not at all if it starts before the span. "
                "Use the time zone of Moab's server, or usage, which splits slots."
            )
            yield warning(WarningCode.SLOT_CUT, message, cluster)
        if partial := [name for name in sorted(TOTALLED) if any(_in_some(name, layouts) for layouts in sent)]:
            message = f"Only some slots of a row carry {listed(partial, str)}, so its figures cover those alone."
            yield warning(WarningCode.PARTIAL_MEASURE, message, cluster)
        yield from finding_warnings(self._query, [cluster], bounds)

    def _partial(self) -> Intervals:
        """The times with replies about one credential, unless all that were asked for are among those."""
        cluster, view = self._question.cluster, self._question.type.view
        figures = coverage.reported(self._session, [cluster], *self._span).get((cluster, Origin.MOAB_PROFILE))
        if figures is None:
            return []
        times = clipped(figures.partial([view]), *self._span)
        return times if self._names is None else without(times, figures.loaded(view, self._names, times))

    def _unseen(self) -> set[str]:
        # To a limited caller, the names of others do not exist.
        asked = set(self._question.names or ())
        sought, seen = asked.intersection(self._names or ()), set[str]()
        while sought - seen and (found := self._stored(sorted(sought - seen))):
            seen |= found
        return asked - seen

    def _stored(self, names: list[str] | None) -> set[str]:
        """Some of the names stored at any time. Stopping at the first matches is far cheaper than listing all."""
        values = Values()
        named = "true" if names is None else values.any_of("key", names)
        sql = f"SELECT key FROM figures WHERE {self._mine(values)} AND {named} LIMIT {50 * len(names or ()) + 1}"
        return {name for (name,) in self._query.store.find([self._question.cluster], [(sql, values)])}


def _visible(query: QueryContext, question: Question) -> list[str] | None:
    """The names to answer for. Profiles cannot be crossed, so only a limit on the type itself can be applied."""
    check_name_count(len(question.names or ()))
    asked = None if question.names is None else [checked_text("name", name) for name in question.names]
    limits = {CredentialType.USER: query.caller.users, CredentialType.ACCOUNT: query.caller.accounts}
    allowed = limits.pop(question.type, None)
    rest = (*limits.items(), ("unit", query.caller.units))
    if others := [f"{kind.lower()}s" for kind, names in rest if names is not None]:
        raise Problem(
            Code.FORBIDDEN,
            f"This token is limited to some {' and '.join(others)}, which a {question.type.lower()} profile cannot "
            "tell apart. Ask for usage instead, or use a token without that limit.",
        )
    return asked if allowed is None else [name for name in allowed if asked is None or name in asked]


def _in_some(name: str, layouts: list[set[str]]) -> bool:
    return 0 < sum(name in names for names in layouts) < len(layouts)


def _length(slot: TimeRange) -> int:
    return slot[1] - slot[0]


def _start(bucket: _Bucket) -> int:
    return bucket.since
