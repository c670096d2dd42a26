"""Splits: an account's bill, moved to those who pay for it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from ...model.bills import MONEY, Line, LineKind
from ...model.dimensions import Dimension
from ...model.money import apportioned, decimals_of, plain, rounded
from ...model.questions import Filter, WarningCode
from ...model.settings.billing import Split
from ...model.time.intervals import TimeRange
from ..query.aggregate import Keys
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.filters import RowFilter
from . import misspellings
from .own_use import OwnUse, Scope, totals_of

_ACCOUNT = Dimension.ACCOUNT


def funds_of(query: QueryContext) -> set[str]:
    return {fund for split in query.settings.splits for fund in split.shares}


def without_funds(query: QueryContext, where: Filter) -> Filter:
    """A fund needs no record of its own, so naming one is no misspelling."""
    named = funds_of(query) & {*where.only.get(_ACCOUNT, ()), *where.excluded.get(_ACCOUNT, ())}
    if not named:
        return where
    unseen = RowFilter(query, Filter()).unseen(_ACCOUNT, named)
    sides = (
        {
            each: tuple(name for name in names if each is not _ACCOUNT or name not in unseen)
            for each, names in side.items()
        }
        for side in (where.only, where.excluded)
    )
    return Filter(*sides)


class Splits:
    """A filter on accounts, or a token's, chooses payers. So a fund has its share of an account that is not shown."""

    def __init__(self, query: QueryContext, scope: Scope, own: OwnUse) -> None:
        self._query, self._scope, self._own = query, scope, own
        self._splits = [
            split for split in query.settings.splits if any(map(self._is_shown, (split.account, *split.shares)))
        ]
        hidden = tuple(split.account for split in self._splits if not self._is_shown(split.account))
        self._may_see = query.caller.accounts is None or set(hidden) <= set(query.caller.accounts)
        # With other filters, a fund's token could find out who did what in the account.
        is_narrowed = bool({*scope.where.only, *scope.where.excluded} - {_ACCOUNT, Dimension.CLUSTER})
        self._is_withheld = is_narrowed and not self._may_see
        self._others = self._use_of(hidden) if hidden and not self._is_withheld else None

    def _is_shown(self, account: str) -> bool:
        where, allowed = self._scope.where, self._query.caller.accounts
        is_asked = account in where.only.get(_ACCOUNT, (account,)) and account not in where.excluded.get(_ACCOUNT, ())
        return is_asked and (allowed is None or account in allowed)

    def _use_of(self, accounts: tuple[str, ...]) -> OwnUse:
        query, where = self._query, self._scope.where
        if query.caller.accounts is not None:
            query = replace(query, caller=replace(query.caller, accounts=accounts))
        excluded = {each: names for each, names in where.excluded.items() if each is not _ACCOUNT}
        return OwnUse(
            query, Scope(self._scope.bounds, (_ACCOUNT,), Filter({**where.only, _ACCOUNT: accounts}, excluded))
        )

    def lines(self) -> Iterator[tuple[Keys, Line]]:
        """They are between accounts, and have no other key."""
        group_by, due = self._scope.group_by, defaultdict[str | None, Fraction](Fraction)
        for keys, total in totals_of(self._own.lines).items():
            due[keys[group_by.index(_ACCOUNT)]] += total
        due |= {keys[0]: total for keys, total in totals_of(self._others.lines if self._others else {}).items()}
        for split in (split for split in self._splits if due[split.account]):
            span = self._own.plan.span or self._scope.bounds.stretch
            for account, line in _moves(split, due, span, decimals_of(self._query.settings.currency)):
                if self._is_shown(account):
                    yield tuple(account if each is _ACCOUNT else None for each in group_by), line

    def warnings(self) -> Iterator[AnswerWarning]:
        yield from misspellings.in_splits(self._query)
        if self._is_withheld:
            message = "Shares of other accounts' bills are left out, as this token cannot filter their use."
            yield warning(WarningCode.FILTER_NOT_APPLIED, message)
        for each in self._others.warnings() if self._others else ():
            # An account that is split may be idle, or new.
            if each.is_incomplete and each.code != WarningCode.UNMATCHED_NAME.name:
                in_general = "The use of an account whose bill is shared is in doubt."
                yield each if self._may_see else warning(WarningCode[each.code], in_general)


def _moves(
    split: Split, due: Mapping[str | None, Fraction], span: TimeRange, places: int
) -> Iterator[tuple[str, Line]]:
    whole, funds = due[split.account], sorted(split.shares)

    def line(description: str, share: Decimal, amount: Fraction) -> Line:
        return Line(LineKind.SPLIT, description, *span, rounded(amount, places), MONEY, rounded(whole, places), share)

    for fund, amount in zip(
        funds, apportioned([whole * Fraction(split.shares[f]) for f in funds], places), strict=True
    ):
        share = split.shares[fund]
        if share and fund != split.account:
            yield split.account, line(f"{plain(share * 100)} % to {fund}", -share, -amount)
            yield fund, line(f"{plain(share * 100)} % of {split.account}", share, amount)
