"""Moab's five credential types, which are five views of the same jobs."""

from typing import NamedTuple

from ...model.dimensions import Dimension


class CredentialType(NamedTuple):
    dimension: Dimension
    # The field of a Run or a Figure that holds the name.
    field: str


# In the order of a Figure's fields.
CREDENTIAL_TYPES = {
    "user": CredentialType(Dimension.USER, "user_name"),
    "group": CredentialType(Dimension.GROUP, "group_name"),
    "acct": CredentialType(Dimension.ACCOUNT, "account"),
    "class": CredentialType(Dimension.QUEUE, "queue"),
    "qos": CredentialType(Dimension.QOS, "qos"),
}
