"""Who is asking, and what they may see."""

from dataclasses import dataclass
from enum import StrEnum

from .errors import Code, Problem


class Role(StrEnum):
    """What a token may do: read, also import, or everything."""

    READER = "reader"
    IMPORTER = "importer"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    """A limit that is None does not limit. Those that are set combine as a filter's fields do: all must hold."""

    role: Role
    clusters: tuple[str, ...] | None = None
    users: tuple[str, ...] | None = None
    accounts: tuple[str, ...] | None = None
    units: tuple[str, ...] | None = None

    def sees(self, cluster: str) -> bool:
        return self.clusters is None or cluster in self.clusters

    @property
    def sees_whole_clusters(self) -> bool:
        return self.users is None and self.accounts is None and self.units is None

    @property
    def sees_everything(self) -> bool:
        return self.sees_whole_clusters and self.clusters is None

    def require(self, role: Role, action: str) -> None:
        if self.role not in (role, Role.ADMIN):
            raise Problem(
                Code.FORBIDDEN, f"This token's role is {self.role}. To {action}, use one with the role {role}."
            )


ANONYMOUS = Caller(Role.READER)
OWNER = Caller(Role.ADMIN)


@dataclass(frozen=True)
class Token:
    name: str
    caller: Caller
    created_at: int
    expires_at: int | None = None


# No stored token can have such a name.
LOCAL = Token("(local)", OWNER, 0)
