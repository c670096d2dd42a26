"""What the people of an imaginary site submit, and when. Times here are Unix seconds, and the site keeps UTC."""

from collections.abc import Iterator
from itertools import accumulate
from math import log
from random import Random
from typing import NamedTuple

from ..model.enums import Result

HOUR = 3600
DAY = 24 * HOUR


class User(NamedTuple):
    login: str
    group: str
    account: str


class Kind(NamedTuple):
    """A kind of job that is submitted over and over."""

    name: str
    application: str
    # Where a name holds {account}, each account has a queue of its own.
    queue: str
    # How often it is submitted, relative to the other kinds.
    weight: int
    cores: tuple[int, ...]
    median_minutes: int
    limit_hours: int
    mib_per_core: int = 2048
    cpu_efficiency: float = 0.9
    cores_per_gpu: int | None = None
    qos: str | None = None


class Workload(NamedTuple):
    # The most active first.
    users: tuple[User, ...]
    kinds: tuple[Kind, ...]
    jobs_per_weekday: int
    # Of the jobs that start, the share that ends in each way other than completing.
    mishaps: dict[Result, float]


class Job(NamedTuple):
    submitted: int
    user: User
    kind: Kind
    cores: int
    # How it ends if it starts, and after how long.
    result: Result
    seconds: int
    # Its owner cancels it if it has not started by then.
    abandoned: int


class _Deadline(NamedTuple):
    account: str
    days_ago: range


_GROUPS = {
    "physics": "natsci",
    "genomics": "lifesci",
    "climate": "earthsci",
    "chemistry": "natsci",
    "fluids": "engineering",
    "neuroscience": "lifesci",
    "materials": "engineering",
    "economics": "socsci",
}
USERS = tuple(
    User(f"user{number:02}", _GROUPS[account], account) for number, account in enumerate([*_GROUPS] * 5, start=1)
)

# Submissions, relative to one another: by the hour from midnight, and by the day from Monday.
_HOURS = (4, 4, 3, 3, 3, 3, 4, 6, 10, 14, 15, 14, 11, 12, 14, 14, 13, 11, 9, 7, 6, 6, 5, 4)
_WEEKDAYS = (1.0, 1.1, 1.1, 1.0, 0.85, 0.35, 0.4)
_DEADLINES = (_Deadline("physics", range(15, 21)), _Deadline("genomics", range(54, 59)))
_RUSH = 0.45


def jobs(workload: Workload, since: int, now: int, random: Random) -> Iterator[Job]:
    """Jobs in the order of their submission. `since` is a midnight."""
    for midnight in range(since, now, DAY):
        submissions = sorted(_submissions(workload, midnight, (now - midnight) // DAY, random))
        for submitted, user, kind in submissions:
            if submitted < now:
                yield _job(workload, submitted, user, kind, random)


def unfinished_jobs(workload: Workload, now: int) -> Iterator[Job]:
    """A few jobs that are under way at `now`, even if that is a Sunday night."""
    for minutes_ago, user, kind in zip((25, 12, 4), workload.users, workload.kinds, strict=False):
        yield Job(now - minutes_ago * 60, user, kind, kind.cores[0], Result.COMPLETED, HOUR, now + DAY)


def _submissions(workload: Workload, midnight: int, days_ago: int, random: Random) -> Iterator[tuple[int, User, Kind]]:
    weekday = (midnight // DAY + 3) % 7  # 1970 began on a Thursday.
    expected = workload.jobs_per_weekday * _WEEKDAYS[weekday] * random.uniform(0.85, 1.15)
    activity = [1 / rank for rank in range(1, len(workload.users) + 1)]
    users = random.choices(workload.users, activity, k=round(expected))
    for deadline in _DEADLINES:
        hurried = [user for user in workload.users if user.account == deadline.account]
        if hurried and days_ago in deadline.days_ago:
            users += random.choices(hurried, k=round(workload.jobs_per_weekday * _RUSH))

    hours = random.choices(range(24), _HOURS, k=len(users))
    habits = {user: _habits(workload, user) for user in set(users)}
    for user, hour in zip(users, hours, strict=True):
        [kind] = random.choices(workload.kinds, cum_weights=habits[user])
        yield midnight + int((hour + random.random()) * HOUR), user, kind


def _habits(workload: Workload, user: User) -> list[int]:
    """Running totals of the kinds' weights. Each user has a favourite, so that users differ in more than volume."""
    favourite = workload.kinds[workload.users.index(user) % len(workload.kinds)]
    return list(accumulate(kind.weight * (4 if kind is favourite else 1) for kind in workload.kinds))


def _job(workload: Workload, submitted: int, user: User, kind: Kind, random: Random) -> Job:
    limit = kind.limit_hours * HOUR
    seconds = random.lognormvariate(log(kind.median_minutes * 60), 0.8)
    result = _result(workload.mishaps, random.random())
    if result is not Result.COMPLETED:
        # Most jobs that go wrong do so early.
        seconds = min(seconds, limit) * random.random() ** 2
    elif seconds >= limit:
        result, seconds = Result.TIMEOUT, limit
    patience = int(random.expovariate(1 / (40 * HOUR))) + 1
    return Job(submitted, user, kind, random.choice(kind.cores), result, max(int(seconds), 2), submitted + patience)


def _result(mishaps: dict[Result, float], draw: float) -> Result:
    for result, share in mishaps.items():
        draw -= share
        if draw < 0:
            return result
    return Result.COMPLETED
