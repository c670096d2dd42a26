"""Credits. Each waits for its payer's next invoice."""

from collections.abc import Mapping

import msgspec

from ...model.bills import Credit
from ..engines.engine import Session, Values

_COLUMNS = ", ".join(Credit._fields)


def waiting(session: Session) -> list[Credit]:
    rows = session.rows(f"SELECT {_COLUMNS} FROM credits WHERE invoice IS NULL AND withdrawn_at IS NULL ORDER BY id")
    return msgspec.convert(rows, list[Credit])


def add(session: Session, credit: Credit) -> Credit:
    """Gives it its id."""
    credit, values = credit._replace(id=session.rows("SELECT coalesce(max(id), 0) + 1 FROM credits")[0][0]), Values()
    row = ", ".join(values.bind(each) for each in (*credit[:2], f"{credit.amount:f}", *credit[3:]))
    session.run(f"INSERT INTO credits ({_COLUMNS}) VALUES ({row})", values)
    return credit


def withdraw(session: Session, credit_id: int, now: int) -> None:
    session.run(f"UPDATE credits SET withdrawn_at = {now} WHERE id = {credit_id}")


def settle(session: Session, invoice_numbers: Mapping[int, int]) -> None:
    """By the credits' ids."""
    for credit_id, number in invoice_numbers.items():
        session.run(f"UPDATE credits SET invoice = {number} WHERE id = {credit_id}")
