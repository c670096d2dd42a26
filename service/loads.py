"""Puts mistakes right: undoes a load, renames a cluster, and accepts findings."""

from typing import Annotated

from msgspec import Meta, Struct

from ..model.errors import Code, Problem, quoted, suggestion
from ..model.settings.declared import checked_name
from ..reports.quality import accepting
from ..reports.quality.accepting import Choice
from ..store.maintenance import renaming, undoing
from ..store.tables import acceptances, clusters
from ..store.tables.about_store import reporting_zone
from ..store.tables.acceptances import Acceptance
from .service import Service


class Undoing(Struct):
    """The load that was undone, or in a dry run would be."""

    load: Annotated[str, Meta(description="Its id.")]
    cluster: Annotated[str, Meta(description="The cluster that it went to.")]
    name: Annotated[str, Meta(description="The file's or the source's.")]
    new: Annotated[int, Meta(description="Records that it added, which go.")]
    updated: Annotated[int, Meta(description="Records that it changed, which become what they were.")]


class Renaming(Struct):
    """A cluster's change of name."""

    old: Annotated[str, Meta(description="The name that it had.")]
    new: Annotated[str, Meta(description="The name that it has.")]


class AcceptedFinding(Struct):
    """A finding that no longer blocks."""

    cluster: Annotated[str, Meta(description="The cluster that it is about.")]
    code: Annotated[str, Meta(description="Its kind.")]
    message: Annotated[str, Meta(description="What was accepted.")]


class Accepted(Struct):
    """What was accepted."""

    rows: Annotated[list[AcceptedFinding], Meta(description="By cluster and time.")]


def undo(service: Service, load_id: int, dry_run: bool) -> Undoing:
    with service.engine.reading() if dry_run else service.administering() as session:
        found = session.rows(f"SELECT cluster, name, new, updated FROM loads WHERE id = {load_id}")
        if not found:
            raise Problem(Code.NOT_FOUND, f"There is no load {load_id}. `corehours loads` lists them.")
        undoing.check(session, load_id)
        if not dry_run:
            undoing.undo(session, found[0][0], load_id, reporting_zone(session))
    return Undoing(str(load_id), *found[0])


def rename(service: Service, old: str, new: str) -> Renaming:
    checked_name("cluster", new)
    with service.administering() as session:
        if old not in (known := clusters.stored(session)):
            raise Problem(Code.UNKNOWN_CLUSTER, f"No cluster {quoted(old)} is stored. {suggestion(old, known)}")
        if old == new:
            raise Problem(Code.INVALID_ARGUMENT, f"The cluster is called {quoted(new)} already.")
        configured = service.settings.cluster(new).scheduler
        if configured and not configured.takes(known[old]):
            raise Problem(
                Code.WRONG_SCHEDULER, f'"{old}" holds {known[old]} data, and the settings of "{new}" say {configured}.'
            )
        renaming.rename(session, old, new)
    return Renaming(old, new)


def checked_note(note: str) -> None:
    if not note.strip() or len(note) > 2000 or not note.isprintable():
        raise Problem(Code.INVALID_ARGUMENT, "note must say why, in one line of at most 2,000 characters.")


def accept(service: Service, choice: Choice, note: str, accepted_by: str) -> Accepted:
    checked_note(note)
    rows: list[AcceptedFinding] = []
    with service.as_owner() as (session, query):
        for cluster, found in accepting.chosen(query, choice).items():
            accepted = [
                Acceptance(each.code.name, each.subject, *part, query.now, accepted_by, note)
                for each in found
                for part in each.stretch
            ]
            acceptances.add(session, cluster, accepted)
            rows += [AcceptedFinding(cluster, each.code.name, each.message) for each in found]
    return Accepted(rows)
