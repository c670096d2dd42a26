"""The `attributes` field of Moab's reports."""

from typing import Annotated, Any

import strawberry

from ..reports.moab.attributes import checked_names
from .basics import about, argument


@strawberry.type(description="One of Moab's figures, under Moab's own name.")
class Attribute:
    name: str = about("As Moab writes it: TPSD, GMetric.watts.")
    value: float | None = about(
        "As Moab sent it, combined over slots by the attribute's rule: a sum, a maximum or the last value. "
        "Null if it is not known."
    )
    mean: float | None = about(
        "For a profile's attribute that Moab adds up at every iteration, such as TAPC: its mean per iteration, "
        "with slots weighted by their length. Null for others."
    )
    unit: str | None = about("The unit of value. Null for an attribute that is not in the glossary.")
    description: str | None = about("What it means. Null for an attribute that is not in the glossary.")


def attributes(description: str) -> Any:
    def resolve(
        row: strawberry.Parent[Any],
        names: Annotated[list[str] | None, argument("Only these attributes, by Moab's names. Default: all.")] = None,
    ) -> list[Attribute]:
        return row["attributes"].named(None if names is None else checked_names(names))

    return about(description, resolver=resolve)
