"""How a reader gives up on one record."""


class BadRecord(Exception):
    """Its message is the cause, as a clause with no full stop. The record is set aside, and the reading goes on."""
