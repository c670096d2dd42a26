"""What statements and invoices are made of. Invoices are stored so, and none of it may be renamed."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from .access import Caller
from .dimensions import Dimension
from .settings.people import within

PAYERS = (Dimension.ACCOUNT, Dimension.UNIT, Dimension.PERSON)
# The resource of a line that is worked out from money, not from use.
MONEY = "COST"


class LineKind(StrEnum):
    USE = "USE"
    FACTOR = "FACTOR"
    TIER = "TIER"
    SPLIT = "SPLIT"
    ADJUSTMENT = "ADJUSTMENT"
    CREDIT = "CREDIT"


class Line(NamedTuple):
    kind: LineKind
    description: str
    since: int
    until: int
    # None for use that has no price.
    amount: Decimal | None
    resource: str | None = None
    quantity: Decimal | None = None
    rate: Decimal | None = None


class PersonsUse(NamedTuple):
    person: str | None
    core_hours: Decimal
    gpu_hours: Decimal
    cost: Decimal


class Audience(NamedTuple):
    """The names that a limited token must have, all of them, to see an invoice. With none, no such token does."""

    users: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    units: tuple[str, ...] = ()

    def includes(self, caller: Caller) -> bool:
        has_users = caller.users is None or (self.users and set(self.users) <= set(caller.users))
        has_accounts = caller.accounts is None or (self.accounts and set(self.accounts) <= set(caller.accounts))
        has_units = caller.units is None or (self.units and within(self.units, caller.units) == set(self.units))
        return bool(caller.clusters is None and has_users and has_accounts and has_units)


class IssuedInvoice(NamedTuple):
    number: int
    payer: str
    since: int
    until: int
    issued_at: int
    # The site's name at the time.
    issuer: str | None
    currency: str
    total: Decimal
    audience: Audience
    people: tuple[PersonsUse, ...]
    lines: tuple[Line, ...]


class Credit(NamedTuple):
    id: int
    payer: str
    amount: Decimal
    currency: str
    note: str
    granted_at: int
    granted_by: str
