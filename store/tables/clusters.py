"""The clusters that hold data."""

from ...model.errors import Code, Problem
from ...model.schedulers import Scheduler
from ..engines.engine import Session
from . import versions


def stored(session: Session) -> dict[str, Scheduler]:
    return {name: Scheduler[kind] for name, kind in session.rows("SELECT name, scheduler FROM clusters ORDER BY name")}


def admit(session: Session, name: str, file: Scheduler, configured: Scheduler | None) -> None:
    """Make sure that a cluster exists and takes this scheduler's files."""
    known = stored(session).get(name)
    scheduler = configured or (file if known is None or file.takes(known) else known)
    if known is not None and not scheduler.takes(known):
        raise Problem(
            Code.WRONG_SCHEDULER,
            f'Cluster "{name}" holds {known} data, but its settings say {scheduler}. Correct its scheduler setting.',
        )
    if not scheduler.takes(file):
        raise Problem(
            Code.WRONG_SCHEDULER,
            f'This is {file} output, and "{name}" is a {scheduler} cluster. Import it into a cluster of its own.',
        )
    if scheduler is not known:
        values = {"name": name, "scheduler": str(scheduler)}
        session.run("DELETE FROM clusters WHERE name = $name", values)
        session.run("INSERT INTO clusters VALUES ($name, $scheduler)", values)
        versions.raise_shared(session)
