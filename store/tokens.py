"""Tokens. Only their digests are stored."""

import secrets
from hashlib import sha256

from ..model import clock
from ..model.access import Caller, Role, Token
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.settings import checked_name
from .engine import Session
from .migrations import note, noted


def digest(secret: str) -> str:
    # The secret has 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return f"ch_{secrets.token_urlsafe(32)}"


def by_digest(session: Session) -> dict[str, Token]:
    return {
        hashed: Token(name, Caller(Role(role), *(None if limit is None else tuple(limit) for limit in limits)), at)
        for hashed, name, at, role, *limits in session.rows(
            "SELECT digest, name, created_at, role, clusters, users, accounts FROM tokens ORDER BY name"
        )
    }


def create(session: Session, name: str, caller: Caller) -> str:
    checked_name("token", name)
    if caller.role is Role.ADMIN and caller != Caller(Role.ADMIN):
        raise Problem(Code.INVALID_ARGUMENT, "An admin can make tokens, so it cannot be limited. Use another role.")
    if caller.role is Role.IMPORTER and not caller.sees_whole_clusters:
        raise Problem(Code.INVALID_ARGUMENT, "An importer can be limited to clusters, not to users or accounts.")
    if session.rows("SELECT 1 FROM tokens WHERE name = $name", {"name": name}):
        raise Problem(Code.ALREADY_EXISTS, f'A token named "{name}" exists. Revoke it first, or choose another name.')
    secret = new_secret()
    limits = {"clusters": caller.clusters, "users": caller.users, "accounts": caller.accounts}
    session.run(
        """INSERT INTO tokens (name, digest, role, clusters, users, accounts, created_at)
        VALUES ($name, $digest, $role, $clusters::text[], $users::text[], $accounts::text[], $now)""",
        {"name": name, "digest": digest(secret), "role": str(caller.role), "now": clock.now()}
        | {kind: None if limit is None else list(limit) for kind, limit in limits.items()},
    )
    note(session, "has_had_tokens", "yes")
    return secret


def create_first(session: Session) -> str | None:
    """A reader's token for a store that never had any."""
    return None if noted(session, "has_had_tokens") else create(session, "first-start", Caller(Role.READER))


def revoke(session: Session, name: str) -> None:
    names = [token.name for token in by_digest(session).values()]
    if name not in names:
        raise Problem(Code.NOT_FOUND, f"No token is named {quoted(name)}. {suggestion(name, names)}")
    session.run("DELETE FROM tokens WHERE name = $name", {"name": name})
