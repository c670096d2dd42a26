"""The ids of clusters, users, accounts and units. Clients keep them, so none may change."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from .dimensions import Dimension


def id_of(kind: Dimension, name: str) -> str:
    return urlsafe_b64encode(f"{kind}:{name}".encode()).decode().rstrip("=")


def kind_and_name(identity: str) -> tuple[Dimension, str] | None:
    """None for what is no such id."""
    try:
        kind, _, name = urlsafe_b64decode(identity + "==").decode().partition(":")
        return (Dimension(kind), name) if id_of(Dimension(kind), name) == identity and "\0" not in name else None
    except ValueError:
        return None
