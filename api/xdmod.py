"""The one question that ColdFront's XDMoD plugin asks: what an account has used between two dates.

The plugin stores any number that it gets, and shows no warning. It takes a reply in JSON for "no data" and keeps its
last figure, so whatever is in doubt is refused with the usual problem document.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from math import fsum

from lxml import etree
from starlette.requests import Request
from starlette.responses import Response

from ..model.access import Caller, Role
from ..model.dimensions import Dimension
from ..model.errors import Code, Problem, quoted
from ..model.questions import Filter, Page, WarningCode
from ..model.schedulers import Origin
from ..model.time import clock
from ..model.time.spans import Bounds, Span
from ..reports.answers import UsageReport
from ..reports.billing import unrecorded
from ..reports.doubts.gaps import lifetime
from ..reports.doubts.warnings import finding_warnings
from ..reports.query.answers import AnswerWarning, warning
from ..reports.query.context import QueryContext
from ..reports.query.coverage import coverage_of
from ..reports.query.filters import RowFilter, check_name_count
from ..reports.query.measures import MEASURES
from ..reports.query.plan import Plan
from ..reports.usage import Question, usage
from .answering import Reply, answer
from .auth.access import caller_of
from .http.operations import Endpoints, Operation, Returns
from .http.parameters import Parameter, read_all

ENDPOINTS = Endpoints()
# How old a cluster's newest record may be. A log that is imported each night must still sync.
_LAG = 2 * clock.DAY
# XDMoD's CPU hours are allocated time, and so are our core-hours.
_STATISTICS = {"total_cpu_hours": "core_hours", "total_gpu_hours": "gpu_hours"}
_PARAMETERS = [
    Parameter("statistic", "Core-hours or GPU-hours.", required=True, choices=_STATISTICS),
    Parameter("pi_filter", "One account, in double quotes or bare.", required=True),
    Parameter("resource_filter", "Clusters, joined by commas, in one pair of double quotes or bare.", required=True),
    Parameter("start_date", "The first day, like 2026-03-14. Default: when the clusters began."),
    Parameter("end_date", "The last day, which is included. Default: today."),
    Parameter("realm", "Only jobs are known here.", choices={"Jobs": "Jobs"}),
    Parameter("operation", "The only one.", choices={"get_data": "get_data"}),
    Parameter("group_by", "The only one.", choices={"pi": "pi"}),
    Parameter("format", "The only one.", choices={"xml": "xml"}),
    *(
        Parameter(name, "ColdFront sends it. It changes nothing.")
        for name in ("aggregation_unit", "display_type", "public_user", "query_group")
    ),
]


@dataclass(frozen=True)
class _Allocation:
    account: str
    clusters: tuple[str, ...]
    bounds: Bounds
    measure: str

    def on(self, *clusters: str) -> Filter:
        return Filter({Dimension.ACCOUNT: (self.account,), Dimension.CLUSTER: clusters})


@ENDPOINTS.serving(
    Operation(
        "GET",
        "/xdmod/controllers/user_interface.php",
        "xdmodUsage",
        "An account's use, for ColdFront's XDMoD plugin. The token may also be the password of HTTP Basic.",
        Returns("One row, with the account and its hours. A figure that is in doubt is refused.", "text/xml"),
        parameters=_PARAMETERS,
    )
)
async def xdmod_usage(request: Request) -> Response:
    request = _with_bearer(request)
    caller = await caller_of(request, Role.READER, "read")
    question = b"xdmod?" + request.scope["query_string"]
    return await answer(request, caller, question, lambda query: _reply(query, _read(query, request)))


def _with_bearer(request: Request) -> Request:
    """The plugin can send a token only as a password. The user's name is not looked at."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return request
    try:
        password = b64decode(credentials.strip(), validate=True).partition(b":")[2]
    except ValueError:
        password = b""
    others = [header for header in request.scope["headers"] if header[0] != b"authorization"]
    request.scope["headers"] = [*others, (b"authorization", b"Bearer " + password)]
    # A request keeps the headers that it has once read.
    return Request(request.scope, request.receive)


def _read(query: QueryContext, request: Request) -> _Allocation:
    # Other realms come with other parameters, and an error about those would mislead.
    if request.query_params.get("realm") in ("Cloud", "Storage"):
        raise Problem(Code.INVALID_ARGUMENT, "Only the realm Jobs is known here. Sync cloud and storage from XDMoD.")
    given = read_all(_PARAMETERS, request.query_params.multi_items())
    first, last = (_day(name, given.get(name)) for name in ("start_date", "end_date"))
    if first and last and last < first:
        raise Problem(Code.INVALID_ARGUMENT, "end_date is before start_date. Correct the allocation's dates.")
    names = _unquoted(given["resource_filter"]).split(",")
    check_name_count(len(names))
    # An allocation with two partitions of one cluster names it twice.
    clusters = tuple(dict.fromkeys(name.strip() for name in names))
    bounds = query.bounds(Span(since=first, through=last))
    return _Allocation(_unquoted(given["pi_filter"]), clusters, bounds, given["statistic"])


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _day(name: str, text: str | None) -> str | None:
    if text is None:
        return None
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text).isoformat()
    raise Problem(Code.INVALID_ARGUMENT, f"{name} must be a date like 2026-03-14, not {quoted(text)}.")


def _reply(query: QueryContext, allocation: _Allocation) -> Reply:
    _check_sees_whole(query.caller, allocation.account)
    if unknown := RowFilter(query, allocation.on(*allocation.clusters)).unknown_values():
        raise Problem(Code.NOT_FOUND, unknown[0].message)
    if allocation.bounds.stretch[0] >= query.now:
        raise Problem(Code.INCOMPLETE, "The allocation has not begun.")
    # Records grow too old by the clock alone.
    query.expires(query.now + clock.HOUR)

    parts = [_OnCluster(query, allocation, cluster) for cluster in allocation.clusters]
    doubts = [message for part in parts for message in part.doubts()]
    figures = [part.hours for part in parts if part.hours is not None]
    if not any(figures):
        # That an account used nothing can only be said of time that is known.
        doubts += [each.message for part in parts for each in part.late_start()]
    if doubts or not figures:
        reasons = " ".join(dict.fromkeys(doubts)) or "Nothing is known about the allocation's time."
        raise Problem(Code.INCOMPLETE, f"The figure is not known. {reasons}")

    warnings = [each for part in parts for each in part.warnings()]
    return Reply("text/xml; charset=utf-8", iter([_as_xml(allocation.account, fsum(figures), warnings)]))


def _check_sees_whole(caller: Caller, account: str) -> None:
    if caller.users is not None or caller.units is not None:
        message = "This token is limited to users or units, so part of an account could pass for all of it."
        raise Problem(Code.FORBIDDEN, f"{message} Use one that is limited only to accounts or clusters.")
    if caller.accounts is not None and account not in caller.accounts:
        raise Problem(Code.FORBIDDEN, f"This token is limited to other accounts than {quoted(account)}.")


class _OnCluster:
    """An allocation's use of one cluster. Each is asked alone, since the records of each begin and end elsewhere."""

    def __init__(self, query: QueryContext, allocation: _Allocation, cluster: str) -> None:
        self._query, self._allocation, self._cluster = query, allocation, cluster
        self._stored = coverage_of(query, [cluster])[cluster].everything
        self._is_under_way = allocation.bounds.stretch[1] > query.now - _LAG
        self._until = self._known_until()
        self._starts_late = self._records_start_late()
        self._since = None if self._starts_late else allocation.bounds.stretch[0]
        self._report = self._usage(self._until)
        self.hours: float | None = getattr(self._report.total, allocation.measure)

    def _known_until(self) -> int:
        """What is still to come is not missing, nor is what the next load will bring."""
        since, until = self._allocation.bounds.stretch
        newest = self._stored[-1][1] if self._stored else since
        if newest > max(since, self._query.now - _LAG):
            return min(until, newest)
        return min(until, self._query.now)

    def _records_start_late(self) -> bool:
        """A cluster is taken to begin with its first record, unless its `since` says when it did."""
        if not self._stored or self._query.settings.cluster(self._cluster).since is not None:
            return False
        return self._allocation.bounds.stretch[0] < self._stored[0][0] < self._until

    def _usage(self, until: int) -> UsageReport:
        since, end = (clock.local_or_none(at, self._query.zone) for at in (self._since, until))
        span = Span(since and since.isoformat(), end and end.isoformat())
        question = Question(during=span, where=self._allocation.on(self._cluster))
        return usage(self._query, question, [self._allocation.measure], Page())

    def doubts(self) -> Iterator[str]:
        """Why the figure cannot be given."""
        yield from (each.message for each in self._report.warnings if self._blocks(each))
        bounds = replace(self._allocation.bounds, until=self._until)
        if self._starts_late:
            # A question with no start does not miss what `forget` took from before the first record.
            yield from (each.message for each in finding_warnings(self._query, [self._cluster], bounds))
        if self.hours is None and self._report.origins:
            yield f"The records of {self._cluster} do not say their {MEASURES[self._allocation.measure].unit}."
        if self._allocation.measure == "gpu_hours":
            yield from self._unrecorded_gpus(bounds)
        yield from self._failing_sources()

    def _blocks(self, found: AnswerWarning) -> bool:
        if self._is_under_way and found.code == WarningCode.STILL_RUNNING.name:
            return False
        if self._is_under_way and found.code == WarningCode.ORIGINS_DISAGREE.name:
            # On the last days, a log is below a profile by the jobs that still run.
            settled = clock.whole_days(self._query.now - _LAG, self._query.now, self._query.zone)[0]
            earlier = self._usage(settled).warnings if settled > (self._since or 0) else []
            return any(each.code == found.code for each in earlier)
        return found.is_incomplete

    def _unrecorded_gpus(self, bounds: Bounds) -> list[str]:
        row_filter = RowFilter(self._query, self._allocation.on(self._cluster))
        plan = Plan(self._query, row_filter, bounds, None, (), list(Origin))
        return unrecorded.gpu_messages(plan, self._cluster)

    def _failing_sources(self) -> Iterator[str]:
        """One source can keep the time covered while another, with the usage, is not read."""
        if self._cluster in self._query.settings.clusters:
            due = min(self._until, self._query.now - _LAG, lifetime(self._query, self._cluster)[1])
            for source in self._query.store.sources_behind([self._cluster], due):
                if source.error:
                    yield f"The source {source.name} of {self._cluster} cannot be read. `clusters` says why."

    def late_start(self) -> Iterator[AnswerWarning]:
        if self._starts_late:
            first = clock.local(self._stored[0][0], self._query.zone)
            message = f"The records of {self._cluster} begin on {first:%Y-%m-%d}, and no earlier use is counted."
            yield warning(WarningCode.NOT_COVERED, message, self._cluster)

    def warnings(self) -> Iterator[AnswerWarning]:
        """Those that come with a figure. An account need not have used each of its clusters."""
        yield from self.late_start()
        yield from (each for each in self._report.warnings if each.code != WarningCode.UNKNOWN_VALUE.name)


def _as_xml(account: str, hours: float, warnings: list[AnswerWarning]) -> bytes:
    """The plugin wants one row of two cells, and reads the second."""
    root = etree.Element("xdmod-xml-dataset")
    row = etree.SubElement(etree.SubElement(root, "rows"), "row")
    for text in (account, f"{hours:.6f}"):
        etree.SubElement(etree.SubElement(row, "cell"), "value").text = _printable(text)
    for each in warnings:
        etree.SubElement(root, "warning", code=each.code).text = _printable(each.message)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)
