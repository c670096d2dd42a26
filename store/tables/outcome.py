"""What a load did."""

from dataclasses import dataclass


@dataclass
class Outcome:
    """Counts of records."""

    new: int = 0
    updated: int = 0
    unchanged: int = 0
