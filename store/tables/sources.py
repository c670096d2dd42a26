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


def outdated(session: Session, configured: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
    """The clusters and names of sources that are no longer polled, and that `retire` has yet to see."""
    polled = {cluster for cluster, _ in configured}
    return [
        (cluster, name)
        for cluster, name, error in session.rows("SELECT cluster, name, error FROM sources")
        if (cluster, name) not in configured and (cluster in polled or error is not None)
    ]


def retire(session: Session, cluster: str, name: str, has_others: bool) -> None:
    """It must not go on showing its last error, nor look like the one of several that is furthest behind."""
    change = "DELETE FROM sources" if has_others else "UPDATE sources SET error = NULL"
    session.run(f"{change} WHERE {_MINE}", {"cluster": cluster, "name": name})
    versions.raise_scopes(session, [scope(cluster), list_scope(cluster)])


def health(session: Session, clusters: Collection[str]) -> list[Health]:
    values = Values()
    mine = values.any_of("cluster", list(clusters))
    sql = f"SELECT cluster, name, succeeded_at, error FROM sources WHERE {mine} ORDER BY cluster, name"
    return [Health(*row) for row in session.rows(sql, values)]
