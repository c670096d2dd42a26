"""How far each polled source has come, and how its last poll went."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from ..engines.engine import Session, Values
from . import versions
from .writer import NO_LOAD, Writer

_MINE = "cluster = $cluster AND name = $name"


class Health(NamedTuple):
    cluster: str
    name: str
    succeeded_at: int | None
    error: str | None


def scope(cluster: str) -> str:
    """The name of the version that a poll raises. It is apart from the months, which a poll need not change."""
    return f"{cluster}/sources"


def list_scope(cluster: str) -> str:
    """The name of the version that only a source's first poll raises."""
    return f"{cluster}/source-list"


def state(session: Session, cluster: str, name: str) -> Any:
    rows = session.rows(f"SELECT state FROM source_states WHERE {_MINE}", {"cluster": cluster, "name": name})
    return msgspec.json.decode(rows[0][0]) if rows else None


def save_state(writer: Writer, name: str, saved: Any) -> None:
    """Undoing a load takes its source back. A poll that loaded nothing leaves the state to the last that did."""
    values = {"name": name, "state": msgspec.json.encode(saved).decode()}
    update = f"UPDATE source_states SET state = $state WHERE {_MINE} RETURNING name"
    if writer.load_id != NO_LOAD or not writer.rows(update, values):
        writer.delete("source_states", _MINE, values)
        writer.insert_rows("source_states", "name text, state text", [tuple(values.values())])


def note_poll(session: Session, cluster: str, name: str, at: int, error: str | None) -> None:
    values = {"cluster": cluster, "name": name, "at": None if error else at, "error": error}
    update = f"UPDATE sources SET succeeded_at = coalesce($at::bigint, succeeded_at), error = $error WHERE {_MINE}"
    if not session.rows(f"{update} RETURNING name", values):
        session.run("INSERT INTO sources VALUES ($cluster, $name, $at, $error)", values)
        versions.raise_scopes(session, [list_scope(cluster)])
    versions.raise_scopes(session, [scope(cluster)])


def keep_only(session: Session, configured: Collection[str]) -> None:
    """A source that is no longer polled must not go on showing its last error. Each name is "cluster/source".

    Nor must it look like the one that is furthest behind, so it goes if its cluster still has others.
    """
    values = Values()
    replaced = f"""{values.any_of("cluster", list({name.partition("/")[0] for name in configured}))}
        AND NOT {values.any_of("cluster || '/' || name", list(configured))}"""
    removed = {
        cluster for (cluster,) in session.rows(f"DELETE FROM sources WHERE {replaced} RETURNING cluster", values)
    }
    versions.raise_scopes(session, [name for cluster in removed for name in (scope(cluster), list_scope(cluster))])

    values = Values()
    kept = values.any_of("cluster || '/' || name", list(configured))
    cleared = session.rows(
        f"UPDATE sources SET error = NULL WHERE error IS NOT NULL AND NOT {kept} RETURNING cluster", values
    )
    versions.raise_scopes(session, {scope(cluster) for (cluster,) in cleared})


def health(session: Session, clusters: Collection[str]) -> list[Health]:
    values = Values()
    mine = values.any_of("cluster", list(clusters))
    sql = f"SELECT cluster, name, succeeded_at, error FROM sources WHERE {mine} ORDER BY cluster, name"
    return [Health(*row) for row in session.rows(sql, values)]
