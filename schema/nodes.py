"""What has an id, and can be linked to."""

import strawberry

from ..model.dimensions import Dimension
from ..model.ids import id_of
from ..model.settings.people import unit_key
from ..reports.answers import Cluster
from ..reports.directory import Directory
from ..reports.query.answers import AnswerWarning, Report, Rows, about, next_page, warnings_field


@strawberry.interface(description="Something that `node` finds by its id.")
class Node:
    id: strawberry.ID = about("Opaque, stable, and unique among all nodes.")


@strawberry.type(description="A login. One name on several clusters is one user.")
class User(Node):
    name: str = about("The login.")
    directory: strawberry.Private[Directory]

    @strawberry.field(
        description="Who is behind it today, by the people file; else the login. Null if clusters differ."
    )
    def person(self) -> str | None:
        return self.directory.person_of(self.name)


@strawberry.type(description="An account that is charged; LSF's project. One name on several clusters is one account.")
class Account(Node):
    name: str = about("As the records have it.")


@strawberry.type(description="A part of the organisation, from the people file. It includes those below it.")
class Unit(Node):
    path: str = about("Its name and those above it, joined by slashes.")


def user_node(directory: Directory, name: str) -> User:
    return User(id=strawberry.ID(id_of(Dimension.USER, name)), name=name, directory=directory)


def account_node(name: str) -> Account:
    return Account(id=strawberry.ID(id_of(Dimension.ACCOUNT, name)), name=name)


def unit_node(path: str) -> Unit:
    return Unit(id=strawberry.ID(id_of(Dimension.UNIT, unit_key(path))), path=path)


@strawberry.type(description="Who is asking, and what they may see.")
class Viewer:
    id: strawberry.ID = about("For a client's cache. It is the same for every caller, and `node` does not find it.")
    name: str | None = about("The token's name. Null with no token.")
    role: str = about("reader or admin.")
    limited: bool = about("Whether the token sees only some users, accounts, units or clusters.")
    users: list[User] = about("Those that it is limited to. Empty if it has no such limit.")
    accounts: list[Account] = about("Those that it is limited to. Empty if it has no such limit.")
    units: list[Unit] = about("Those that it is limited to. Empty if it has no such limit.")
    clusters: list[Cluster] = about("All that it may see.")


@strawberry.type(description="A page of users.")
class UserPage(Report):
    rows: Rows[User] = about("By name.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="A page of accounts.")
class AccountPage(Report):
    rows: Rows[Account] = about("By name.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
