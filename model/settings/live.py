"""What is applied when a question is asked, and so can change while the service runs."""

from dataclasses import dataclass, field

from .billing import Rules
from .declared import Settings
from .people import People

# The other settings take effect at the next start, as does what `clusters` says of polling.
LIVE_SETTINGS = ("people", *Rules.__struct_fields__, "site_name", "budgets", "tolerated_spread", "clusters")


@dataclass(frozen=True)
class LiveSettings:
    settings: Settings
    # None if the table is broken, and no good one was ever read.
    people: People | None = field(default_factory=People)
    # Why a changed file is not in force.
    settings_fault: str | None = None
    people_fault: str | None = None
    # Equal for settings that give equal answers.
    digest: bytes = b""
