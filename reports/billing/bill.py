"""The lines that a statement shows and `close` issues, and what keeps them from being complete."""

from collections.abc import Iterator
from dataclasses import replace

from ...model.bills import Line
from ...model.dimensions import Dimension
from ...model.money import decimals_of, rounded
from ...model.questions import WarningCode
from ..doubts.gaps import lifetime
from ..doubts.warnings import accepted_warnings
from ..query.aggregate import Keys
from ..query.answers import AnswerWarning, distinct, warning
from ..query.context import QueryContext, describe_times
from ..query.paging import sortable
from ..query.plan import Plan
from . import misspellings
from .own_use import OwnUse, Scope, totals_of
from .splits import Splits, without_funds

_PAYERS = (Dimension.ACCOUNT, Dimension.UNIT, Dimension.PERSON, Dimension.USER, Dimension.GROUP)


class Bill:
    def __init__(self, query: QueryContext, scope: Scope) -> None:
        self._query, self._group_by = query, scope.group_by
        is_split = bool(query.settings.splits) and Dimension.ACCOUNT in scope.group_by
        self._own = OwnUse(query, replace(scope, where=without_funds(query, scope.where)) if is_split else scope)
        self._splits = Splits(query, scope, self._own) if is_split else None
        lines = {keys: list(own) for keys, own in self._own.lines.items()}
        for keys, line in self._splits.lines() if self._splits else ():
            lines.setdefault(keys, []).append(line)
        self.lines: dict[Keys, list[Line]] = {keys: lines[keys] for keys in sorted(lines, key=sortable)}
        self.totals = totals_of(self.lines)

    def warnings(self) -> list[AnswerWarning]:
        plan = self._own.plan
        found = [*self._own.warnings(), *_not_over(plan), *self._without_payer()]
        return distinct([*found, *(self._splits.warnings() if self._splits else ()), *accepted_warnings(plan)])

    def _without_payer(self) -> Iterator[AnswerWarning]:
        """The payer is the first of the groups that can be one."""
        payer = next((dimension for dimension in self._group_by if dimension in _PAYERS), None)
        if payer is None:
            return
        place, currency = self._group_by.index(payer), self._query.settings.currency
        if not (unpaid := sum(total for keys, total in self.totals.items() if keys[place] is None)):
            return
        message = f"{rounded(unpaid, decimals_of(currency)):,f} {currency} is for use with no {payer.lower()}."
        if payer is Dimension.UNIT:
            message += " " + misspellings.in_logins(self._own.plan)
        else:
            message += (
                " Import records that name one, make that use free with a factor,"
                " or bill by another of account, unit, person, user and group."
            )
        yield warning(WarningCode.NO_PAYER, message)


def _not_over(plan: Plan) -> Iterator[AnswerWarning]:
    query, until = plan.query, plan.bounds.until
    if until is None or until > query.now:
        if until is not None:
            query.expires(until)
        state = "has no end" if until is None else "is not over"
        yield warning(WarningCode.SPAN_NOT_OVER, f"The span {state}, so more use may be added to it.")
        return
    configured = [name for name in plan.row_filter.clusters if name in query.settings.clusters]
    for source in query.store.sources_behind(configured, until):
        cluster, (first, last) = query.settings.cluster(source.cluster), lifetime(query, source.cluster)
        if first >= until or last <= max(plan.bounds.stretch[0], source.succeeded_at or 0):
            continue
        if not source.name:
            if cluster.is_polled:
                remedy = 'Run `corehours collect` or `serve`. If you only import its files, set poll = "off".'
                yield warning(WarningCode.SOURCE_BEHIND, f"{source.cluster} was never polled. {remedy}", source.cluster)
        elif source.error or cluster.poll_seconds:
            read = describe_times([(source.succeeded_at, until)], plan.zone) if source.succeeded_at else "any time"
            message = f"The source {source.name} of {source.cluster} has not been read for {read}. `clusters` says why."
            yield warning(WarningCode.SOURCE_BEHIND, message, source.cluster)
