"""How many cores a cluster had, and when: from its settings, else as its scheduler reported."""

from itertools import pairwise

from ..model import clock
from ..model.spans import EARLIEST, LATEST
from ..model.words import Interval
from .reading import Reading


def sizes(reading: Reading, cluster: str, until: int | None = None) -> list[tuple[int, int, int]]:
    """(since, until, cores), in order, and right up to `until`. Before the first, the size is unknown."""
    steps = sorted(
        (EARLIEST if step.since is None else clock.midnight(step.since, reading.zone), step.cores)
        for step in reading.settings.cluster(cluster).capacity
    )
    if (before := min(steps[0][0] if steps else LATEST, until or LATEST)) > EARLIEST:
        steps = [step for step in _reported(reading, cluster, before) if step[0] < before] + steps
    return [(since, until, cores) for (since, cores), (until, _) in pairwise([*steps, (LATEST, 0)])]


def _reported(reading: Reading, cluster: str, before: int) -> list[tuple[int, int]]:
    """The most that was up on each reporting day, which stands until the next day that was sampled."""
    reading.depends_on([cluster], None, before)
    largest: dict[int, int] = {}
    for cores, first, last in reading.session.rows(
        f"""SELECT cores, min(sampled_at), max(sampled_at) FROM (
            SELECT sampled_at, cores, row_number() OVER (ORDER BY sampled_at, cores)
                - row_number() OVER (PARTITION BY cores ORDER BY sampled_at) AS island
            FROM sizes WHERE cluster = $cluster AND cores > 0 AND sampled_at < {before + 2 * clock.DAY}
        ) AS size GROUP BY cores, island""",
        {"cluster": cluster},
    ):
        for day, _ in clock.buckets(*clock.whole_days(first, last + 1, reading.zone), Interval.DAY, reading.zone):
            largest[day] = max(cores, largest.get(day, 0))
    days = sorted(largest.items())
    return days[:1] + [day for earlier, day in pairwise(days) if day[1] != earlier[1]]
