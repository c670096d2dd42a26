"""What a load did."""

from dataclasses import dataclass


@dataclass
class Outcome:
    """Counts of records."""

    new: int = 0
    updated: int = 0
    unchanged: int = 0
    set_aside: int = 0

    def add(self, other: "Outcome") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)
