"""How many cores a cluster had, and when."""

from itertools import pairwise

from ..model import clock
from ..model.spans import EARLIEST, LATEST
from .reading import Reading


def sizes(reading: Reading, cluster: str) -> list[tuple[int, int, int]]:
    """(since, until, cores), in order. Before the first, the size is unknown."""
    steps = sorted(
        (EARLIEST if step.since is None else clock.midnight(step.since, reading.zone), step.cores)
        for step in reading.settings.cluster(cluster).capacity
    )
    return [(since, until, cores) for (since, cores), (until, _) in pairwise([*steps, (LATEST, 0)])]
