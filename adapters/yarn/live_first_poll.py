"""How far back a first poll can vouch for a cluster, whose ResourceManager keeps only its latest applications."""

from collections.abc import Collection
from typing import NamedTuple

from .live_counts import Counts

# The default of yarn.resourcemanager.max-completed-applications.
RETAINED = 1000


class Kept(NamedTuple):
    """What the lists held."""

    ids: Collection[str]
    ended: int
    first_end: int | None


def has_forgotten(kept: Kept, epoch: int, counts: Counts | None) -> bool:
    """`counts` are from just before the lists."""
    if counts and counts.submitted > len(kept.ids) and counts.ended > kept.ended:
        return True
    # An id can be taken and never used, so a hole alone proves nothing. The counts know only of this epoch.
    epochs = {key.split("_")[1] for key in kept.ids}
    unseen = sum(max(sequences(kept.ids, each)) for each in epochs) - len(kept.ids)
    if kept.ended >= RETAINED and unseen > 0 and (counts is None or epochs != {str(epoch)}):
        return True
    return counts is None and min(sequences(kept.ids, epoch), default=1) > 1


def watched_since(kept: Kept, epoch: int, is_whole: bool, now: int) -> int:
    """Those that ended before the oldest kept end may be gone, however early a kept one began."""
    oldest = kept.first_end or now
    return min(oldest, epoch) if is_whole else oldest


def sequences(ids: Collection[str], epoch: int | str) -> list[int]:
    return [int(key.rpartition("_")[2]) for key in ids if key.startswith(f"application_{epoch}_")]
