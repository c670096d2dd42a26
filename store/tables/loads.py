"""Every load is remembered: what it was, who made it, and what became of its records."""

from dataclasses import dataclass, field

from ...model.access import Token
from ...model.schedulers import Scheduler
from ...model.time.clock import DAY
from ...model.time.intervals import TimeRange
from ..engines.engine import Engine, Session
from .about_store import note, noted
from .outcome import Outcome
from .writer import JOURNALED, Writer

# Polls replace every running job each time, so what they replaced is kept for only so many loads of a source.
_UNDOABLE_POLLS = 3


@dataclass
class Load:
    """One file, or one or more polls of a source."""

    cluster: str
    # The file's or the source's.
    name: str
    # That of `import_digests`, from before anything was read. None for whatever it is.
    era: str | None = None
    source: str | None = None
    # None for the service's own polls.
    token: Token | None = None
    # The zone in which local times are read, and whether nothing but the reporting zone chose it.
    timezone: str | None = None
    has_default_zone: bool = False
    allows_copies: bool = False

    # Set before its first batch.
    id: int = 0
    is_stored: bool = False
    # How many of its records used anything, and how many of those seem to be stored already in another guise.
    compared: int = 0
    copies: int = 0
    # The ids of its findings.
    findings: set[str] = field(default_factory=set[str])

    @property
    def loaded_by(self) -> str | None:
        return self.token.name if self.token else None

    def sees(self, cluster: str) -> bool:
        """Whether the one who loads may know of it."""
        return self.token is None or self.token.caller.sees(cluster)


def scope(cluster: str) -> str:
    """The name of the version that every load raises."""
    return f"{cluster}/loads"


def next_id(engine: Engine) -> int:
    """In a transaction of its own, so that the loads of two clusters do not wait for each other."""
    with engine.writing("loads/next") as session:
        return take_id(session)


def take_id(session: Session) -> int:
    """An id is never given twice, even after an undo or a restore."""
    [(stored,)] = session.rows("SELECT coalesce(max(id), 0) FROM loads")
    taken = max(stored, int(noted(session, "last_load") or 0)) + 1
    note(session, "last_load", str(taken))
    return taken


def open_row(writer: Writer, load: Load, scheduler: Scheduler, now: int) -> None:
    values = writer.values(vars(load) | {"loaded_by": load.loaded_by, "scheduler": str(scheduler), "now": now})
    writer.session.run(
        """INSERT INTO loads (cluster, id, scheduler, name, source, loaded_at, loaded_by, timezone,
            new, updated, unchanged, set_aside, is_final)
        VALUES ($cluster, $load, $scheduler, $name, $source, $now, $loaded_by, $timezone, 0, 0, 0, 0, false)""",
        values,
    )
    if load.source:
        _finalize_old_polls(writer, load.source)


def add_batch(
    writer: Writer, counts: Outcome, span: TimeRange | None, pins_zone: bool, cluster_name: str | None, now: int
) -> None:
    since, until = span or (None, None)
    given = {"since": since, "until": until, "pins": pins_zone, "named": cluster_name, "now": now}
    writer.session.run(
        """UPDATE loads SET new = new + $new, updated = updated + $updated, unchanged = unchanged + $unchanged,
            set_aside = set_aside + $set_aside, since = least(since, $since::bigint),
            until = greatest(until, $until::bigint), pinned_zone = CASE WHEN $pins THEN timezone ELSE pinned_zone END,
            cluster_name = coalesce(cluster_name, $named::text), loaded_at = $now
        WHERE id = $load""",
        writer.values(vars(counts) | given),
    )


def repeat(writer: Writer, load: Load, first_id: int, now: int) -> bool:
    """Remember a file that is known by its digest as a load like its first.

    False if that is gone, or was made before its last day was over: the file now vouches for more.
    """
    values = {"first": first_id, "name": load.name, "by": load.loaded_by, "now": now}
    if not writer.rows(
        f"""INSERT INTO loads SELECT cluster, $load::bigint, scheduler, $name::text, source, $now::bigint, $by::text,
            timezone, pinned_zone, cluster_name, since, until, 0, 0, new + updated + unchanged, set_aside, false, NULL
        FROM loads WHERE id = $first AND coalesce(loaded_at > until + {2 * DAY}, true) RETURNING id""",
        values,
    ):
        return False
    before_it = writer.rows("SELECT earlier_id FROM rests_on WHERE load_id = $first", values)
    writer.earlier |= {first_id, *(earlier_id for (earlier_id,) in before_it)}
    return True


def _finalize_old_polls(writer: Writer, source: str) -> None:
    old = writer.rows(
        f"""UPDATE loads SET is_final = true WHERE cluster = $cluster AND source = $source AND NOT is_final AND id < (
            SELECT min(id) FROM (SELECT id FROM loads WHERE cluster = $cluster AND source = $source
                ORDER BY id DESC LIMIT {_UNDOABLE_POLLS}) AS newest) RETURNING id""",
        {"source": source},
    )
    if ids := ", ".join(str(load_id) for (load_id,) in old):
        for table in JOURNALED:
            writer.session.run(f"DELETE FROM replaced_{table} WHERE replaced_by IN ({ids})")


def pinned_zone(session: Session, cluster: str) -> str | None:
    """The reporting zone in which its local times were first read. It holds on, or a file would give other runs."""
    sql = "SELECT pinned_zone FROM loads WHERE cluster = $cluster AND pinned_zone IS NOT NULL ORDER BY id LIMIT 1"
    return next((zone for (zone,) in session.rows(sql, {"cluster": cluster})), None)
