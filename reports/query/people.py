"""Adds the person and the unit to rows that have a cluster, a login and an account."""

from collections.abc import Iterator
from functools import cached_property

from ...model.errors import quoted
from ...model.settings.people import Placed
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Values
from .context import QueryContext, describe_times

_TIES = "name text, cluster text, since bigint, until bigint, person text, unit text, level text"


class PeopleJoin:
    def __init__(self, query: QueryContext, clusters: list[str], with_units: bool, depth: int | None = None) -> None:
        self._query, self._clusters, self._with_units, self._depth = query, clusters, with_units, depth
        self.columns = {"user_name", *(["account"] if with_units else [])}

    @cached_property
    def logins(self) -> list[Placed]:
        return self._query.people.logins(self._clusters, self._query.zone)

    @cached_property
    def accounts(self) -> list[Placed]:
        return self._query.people.accounts(self._clusters, self._query.zone) if self._with_units else []

    @property
    def changes(self) -> set[int]:
        return {at for tie in (*self.logins, *self.accounts) for at in (tie.since, tie.until)}

    def applied(self, source: str, moment: str, values: Values) -> str:
        """The rows with `person`, `unit_path`, and `unit`, which is that cut to the depth.

        `listed` and `booked` say whether the login and the account have a row in the people file.
        """
        joins = self._join("login", "user_name", self.logins, moment, values)
        path, level, booked = "login.unit", "login.level", "false"
        if self.accounts:
            joins += self._join("booked", "account", self.accounts, moment, values)
            path, level = f"coalesce(booked.unit, {path})", f"coalesce(booked.level, {level})"
            booked = "booked.name IS NOT NULL"
        return f"""(SELECT source.*, coalesce(login.person, source.user_name) AS person,
            login.name IS NOT NULL AS listed, {booked} AS booked, {path} AS unit_path, {level} AS unit
            FROM {source} AS source {joins})"""

    def _join(self, alias: str, column: str, ties: list[Placed], moment: str, values: Values) -> str:
        rows = [(*tie, tie.unit and "/".join(tie.unit.split("/")[: self._depth])) for tie in ties]
        return f"""
            LEFT JOIN {values.table(_TIES, rows)} AS {alias} ON {alias}.name = source.{column}
            AND coalesce({alias}.cluster, source.cluster) = source.cluster
            AND {moment} >= {alias}.since AND {moment} < {alias}.until"""


def with_parents(path: str) -> list[str]:
    """The paths from the top unit down to this one."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def unmapped(query: QueryContext, cluster: str, span: TimeRange) -> Iterator[tuple[int, int, str]]:
    """For each login that lacks a row: from when to when it was used without one, and what to say."""
    if query.settings.people is None or query.live.people is None:
        return
    values, (since, until) = Values(cluster=cluster), clock.whole_days(*span, query.zone)
    used = """(SELECT cluster, user_name, day AS used_at FROM daily
        UNION ALL SELECT cluster, user_name, seen_at FROM runs WHERE ended_at IS NULL
        UNION ALL SELECT cluster, user_name, starts_at FROM figures WHERE core_ms > 0 OR ended > 0)"""
    named = PeopleJoin(query, [cluster], False).applied(used, "used_at", values)
    for login, first, last in query.store.records([cluster], since, until).rows(
        f"""SELECT user_name, min(used_at), max(used_at) FROM {named} AS used
        WHERE cluster = $cluster AND used_at >= {since} AND used_at < {until} AND user_name IS NOT NULL AND NOT listed
        GROUP BY user_name""",
        values,
    ):
        days = clock.whole_days(first, last + 1, query.zone)
        message = f"The login {quoted(login)} has no row in the people file for {describe_times([days], query.zone)}."
        yield *days, f"{message} It counts as its own person, with no unit."
