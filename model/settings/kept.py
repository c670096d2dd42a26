"""The settings that a closed period keeps."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

from msgspec import structs

from .billing import Among, Rules
from .live import LiveSettings
from .people import People, Tie, Ties

_Filter = TypeVar("_Filter", bound=Among)


class Kept(NamedTuple):
    rules: Rules
    people: Ties

    def lacking(self, today: People) -> tuple[Tie, ...]:
        """Today's rows for the logins that it has none for."""
        known = {tie.name for tie in self.people.logins}
        return tuple(tie for tie in today.ties.logins if tie.name not in known)

    def in_force(self, live: LiveSettings, added: tuple[Tie, ...]) -> LiveSettings:
        settings = structs.replace(live.settings, **structs.asdict(self.rules))
        return replace(live, settings=settings, people=People((*self.people.logins, *added), self.people.accounts))

    def renamed(self, old: str, new: str) -> "Kept":
        """The two names change places, so that what was said of the new one still holds for no record."""
        exact, folded = {old: new, new: old}, {old.casefold(): new.casefold(), new.casefold(): old.casefold()}

        def in_filter(among: _Filter) -> _Filter:
            names: str | tuple[str, ...] | None = structs.asdict(among)["cluster"]
            if names is None:
                return among
            listed = (names,) if isinstance(names, str) else names
            return structs.replace(among, cluster=tuple(exact.get(name, name) for name in listed))

        def in_ties(ties: tuple[Tie, ...]) -> tuple[Tie, ...]:
            return tuple(tie._replace(cluster=folded.get(tie.cluster or "", tie.cluster)) for tie in ties)

        rates = (
            structs.replace(rate, cluster=exact.get(rate.cluster or "", rate.cluster)) for rate in self.rules.rates
        )
        factors = (
            structs.replace(factor, where=structs.replace(in_filter(factor.where), not_=in_filter(factor.where.not_)))
            for factor in self.rules.factors
        )
        rules = structs.replace(self.rules, rates=tuple(rates), factors=tuple(factors))
        return Kept(rules, Ties(*map(in_ties, self.people)))
