"""Format 1 took a saved reply about one Moab credential for a reply about all. This tells them apart afterwards."""

import msgspec

from ...model.records import Fetched
from ...model.schedulers import Origin
from ...model.time.clock import DAY
from ...model.time.intervals import Intervals, common, merged, without
from ..engines.engine import Session
from ..tables import findings
from ..tables.about_store import reporting_zone
from ..tables.coverage import UNSURE
from ..tables.writer import NO_LOAD, Writer


def mark(session: Session) -> None:
    """For rows of format 1 alone: later ones are right as they are."""
    for (cluster,) in session.rows("SELECT DISTINCT cluster FROM fetched"):
        polled, marked = _polled(session, cluster), list[Fetched]()
        for view, since, until in session.rows(
            "DELETE FROM fetched WHERE cluster = $cluster RETURNING view, since, until", {"cluster": cluster}
        ):
            marked += [Fetched(view, *part) for part in common([(since, until)], polled)]
            for part in without([(since, until)], polled):
                marked.append(_imported(session, cluster, Fetched(view, *part)))
        findings.note_fetched(Writer(session, cluster, NO_LOAD, reporting_zone(session)), marked)


def _polled(session: Session, cluster: str) -> Intervals:
    """Polls ask for whole types. Their states are in seconds, and stop short of the slot that was open."""
    sql = "SELECT state FROM source_states WHERE cluster = $cluster AND starts_with(name, 'profile-')"
    states = [msgspec.json.decode(state) for (state,) in session.rows(sql, {"cluster": cluster})]
    return merged((state["since"] * 1000, state["until"] * 1000 + DAY) for state in states)


def _imported(session: Session, cluster: str, stretch: Fetched) -> Fetched:
    [(first, last)] = session.rows(
        f"""SELECT min(key), max(key) FROM figures
        WHERE cluster = $cluster AND origin = '{Origin.MOAB_PROFILE}' AND view = $view
            AND starts_at >= {stretch.since} AND starts_at < {stretch.until}""",
        {"cluster": cluster, "view": stretch.view},
    )
    # Several names may have come from one reply each.
    return stretch._replace(only_key=first if first and first == last else UNSURE)
