"""Names in the rates and the people file that no record has. Each would otherwise change a bill in silence."""

from collections.abc import Iterator

from ..model.errors import quoted
from ..model.prices import SELECTORS
from ..model.questions import Caveat, Filter
from ..model.words import Dimension
from .dimensions import column_of
from .reading import Answer, Reading, listed, warning
from .selection import Selection


def in_rates(reading: Reading) -> Iterator[Answer]:
    """Only for those who may know every name. One may be of a queue to come, unless only its case is off."""
    if not reading.caller.sees_everything:
        return
    everything = Selection(reading, Filter())
    for dimension in (Dimension.CLUSTER, *SELECTORS):
        names = reading.prices.names(dimension)
        unseen = names - _clusters(reading) if dimension is Dimension.CLUSTER else everything.unseen(dimension, names)
        if not unseen:
            continue
        reading.depends_on(everything.clusters)
        seen = reading.session.rows(f"SELECT DISTINCT {column_of(dimension)} FROM monthly")
        spellings = {name.casefold(): name for (name,) in seen if name}
        said = f"A rate is for the {dimension.lower()}"
        for name in sorted(name for name in unseen if name.casefold() in spellings):
            right = quoted(spellings[name.casefold()])
            yield warning(Caveat.RATE_NOT_APPLIED, f"{said} {quoted(name)}, and records have {right}. Spell it so.")
        if others := sorted(name for name in unseen if name.casefold() not in spellings):
            yield warning(Caveat.UNKNOWN_VALUE, f"{said} {listed(others, quoted)}, which no record has.")


def in_people(reading: Reading) -> Iterator[Answer]:
    known = {name.casefold() for name in _clusters(reading)}
    if reading.caller.sees_everything and (unknown := sorted(reading.people.clusters - known)):
        message = f"The people file has rows for the cluster {listed(unknown, quoted)}, which is not known."
        yield warning(Caveat.UNKNOWN_VALUE, message)


def _clusters(reading: Reading) -> set[str]:
    return {*reading.clusters, *reading.settings.clusters}
