"""Tokens. Only their digests are stored."""

import secrets
from hashlib import sha256

from ...model.access import LOCAL, Caller, Role, Token
from ...model.errors import Code, Problem, quoted, suggestion
from ...model.settings.declared import checked_name
from ...model.time import clock
from ..engines.engine import Session
from .about_store import note, noted

PREFIX = "ch_"
_LIMITS = ("clusters", "users", "accounts", "units")


def digest(secret: str) -> str:
    # The secret has 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return f"{PREFIX}{secrets.token_urlsafe(32)}"


def by_digest(session: Session) -> dict[str, Token]:
    sql = f"SELECT digest, name, role, created_at, expires_at, {', '.join(_LIMITS)} FROM tokens ORDER BY name"
    return {
        hashed: Token(name, Caller(Role(role), *(None if names is None else tuple(names) for names in limits)), *times)
        for row in session.rows(sql)
        for (hashed, name, role), times, limits in [(row[:3], row[3:5], row[5:])]
    }


def create(session: Session, name: str, caller: Caller, expires_at: int | None = None) -> str:
    checked_name("token", name)
    if caller.role is Role.ADMIN and caller != Caller(Role.ADMIN):
        raise Problem(Code.INVALID_ARGUMENT, "An admin can make tokens, so it cannot be limited. Use another role.")
    if caller.role is Role.IMPORTER and not caller.sees_whole_clusters:
        raise Problem(Code.INVALID_ARGUMENT, "An importer can be limited to clusters, and to nothing else.")
    if expires_at is not None and expires_at <= clock.now():
        raise Problem(Code.INVALID_ARGUMENT, "The token would have expired already. Give a moment in the future.")
    if session.rows("SELECT 1 FROM tokens WHERE name = $name", {"name": name}):
        raise Problem(Code.ALREADY_EXISTS, f'A token named "{name}" exists. Revoke it first, or choose another name.')
    secret = new_secret()
    session.run(
        f"""INSERT INTO tokens (name, digest, role, created_at, expires_at, {", ".join(_LIMITS)})
        VALUES ($name, $digest, $role, $now, $expiry, {", ".join(f"${kind}::text[]" for kind in _LIMITS)})""",
        {"name": name, "digest": digest(secret), "role": str(caller.role), "now": clock.now(), "expiry": expires_at}
        | {kind: None if (names := getattr(caller, kind)) is None else list(names) for kind in _LIMITS},
    )
    note(session, "has_had_tokens", "yes")
    return secret


def create_first(session: Session) -> str | None:
    """A reader's token for a store that never had any."""
    return None if has_had_any(session) else create(session, "first-start", Caller(Role.READER))


def has_had_any(session: Session) -> bool:
    return noted(session, "has_had_tokens") is not None


def revoke(session: Session, name: str) -> None:
    names = [token.name for token in by_digest(session).values()]
    if name not in names:
        raise Problem(Code.NOT_FOUND, f"No token is named {quoted(name)}. {suggestion(name, names)}")
    # A restore may have brought one of that name while it was being made.
    for (hashed,) in session.rows("DELETE FROM tokens WHERE name = $name RETURNING digest", {"name": name}):
        note(session, f"revoked {hashed}", name)


def check_still_valid(session: Session, token: Token | None) -> None:
    """For work that is stored long after its request was admitted."""
    if token is None or token is LOCAL:
        return
    values = {"name": token.name, "created": token.created_at, "now": clock.now()}
    valid = "name = $name AND created_at = $created AND coalesce(expires_at > $now, true)"
    if not session.rows(f"SELECT 1 FROM tokens WHERE {valid}", values):
        raise Problem(Code.UNAUTHENTICATED, "The token was revoked, or expired, before this could be stored.")


def adopt(session: Session, table: str) -> None:
    """Take in a backup's tokens, but none that was revoked here. One whose name is taken gets another."""
    columns = ", ".join(name for name, _ in session.columns("tokens") if name != "name")
    session.run(
        f"""INSERT INTO tokens (name, {columns})
        SELECT CASE WHEN name IN (SELECT name FROM tokens) THEN name || '-' || left(digest, 6) ELSE name END, {columns}
        FROM {table} WHERE digest NOT IN (SELECT digest FROM tokens)
            AND 'revoked ' || digest NOT IN (SELECT name FROM about_store)"""
    )
