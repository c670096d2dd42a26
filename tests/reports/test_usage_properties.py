"""`usage` equals a naive model, for random runs, load orders, spans, zones and groupings."""

from collections import defaultdict
from datetime import datetime
from fractions import Fraction
from random import Random
from zoneinfo import ZoneInfo

import pytest

from corehours.model.enums import Result
from corehours.model.schedulers import Origin
from support import naive
from support.marks import thorough
from support.naive import DAY, HOUR
from support.records import job, ms, slot

# Each fortnight holds a clock change in some of the zones. Santiago's and Havana's fall at midnight.
STARTS = [ms(day) for day in ("2024-03-25", "2024-10-22", "2024-03-02", "2024-09-01", "2023-12-25")]
ZONES = ["UTC", "Europe/Brussels", "America/New_York", "Asia/Kolkata", "America/Santiago", "America/Havana"]
NAMES = {
    "user": ["user01", "user02", "User03", "é"],
    "queue": ["normal", "long"],
    "account": ["physics", "chem"],
    "host": ["node01", "node02", "node03"],
    "result": ["COMPLETED", "FAILED", "REQUEUED", "RUNNING"],
    "cluster": ["c1", "c2"],
}


def moment(random, start):
    """Often on the hour, where the edges are."""
    at = start + random.randrange(14 * DAY)
    return random.choice([at, at - at % 1000, at - at % HOUR, at - at % DAY])


def random_run(random, start, number):
    submit = moment(random, start)
    began = submit + random.choice([0, HOUR, random.randrange(2 * DAY)])
    last = began + random.choice([0, HOUR, DAY, random.randrange(HOUR), random.randrange(4 * DAY)])
    state = random.choices(["ended", "never", "running", "waiting"], [12, 2, 2, 1])[0]
    hosts = {host: random.randint(1, 9) for host in random.sample(NAMES["host"], random.randint(1, 3))}
    run = job(
        began if state in ("ended", "running") else None,
        last,
        submit=submit,
        seen=last if state in ("running", "waiting") else None,
        on=hosts,
        job_id=number,
        user_name=random.choice(NAMES["user"]),
        queue=random.choice(NAMES["queue"]),
        account=random.choice([*NAMES["account"], None]),
        time_limit_ms=random.choice([None, HOUR, 5 * DAY]),
    )
    if state == "never":
        return run._replace(result=Result.CANCELLED, jobs=random.choice([1, 1, 30]))
    if state == "waiting":
        return run

    def sometimes(most):
        return random.choice([None, random.randrange(most * run.wall_ms + 2)])

    result = random.choice([Result.COMPLETED, Result.FAILED, Result.REQUEUED]) if run.ended_at else run.result
    return run._replace(
        result=result,
        cpu_us=sometimes(9000),
        gpu_ms=sometimes(4),
        memory_mib_ms=sometimes(90_000),
        nodes=len(hosts),
        node_ms=run.wall_ms * len(hosts),
        used_memory_kib=random.choice([None, random.randrange(2**26)]),
        gpu_model=random.choice([None, "a100", "h100"]),
        wait_ms=random.choice([run.wait_ms, run.wait_ms, None]),
    )


def copies(random, run):
    """Records that rule 9 makes this very run of."""
    yield run
    if random.random() < 0.3:
        yield run
    if random.random() < 0.3 and run.started_at:
        yield job(None, submit=run.submitted_at, seen=run.submitted_at, job_id=run.job_id, account=run.account)
    if random.random() < 0.3 and run.wall_ms > 1:
        yield run._replace(ended_at=None, seen_at=run.started_at + 1, result=Result.RUNNING, core_ms=1, wall_ms=1)
    if random.random() < 0.3 and run.ended_at and run.started_at:
        yield run._replace(core_ms=run.core_ms + 5000, queue="another")
    if random.random() < 0.3 and run.ended_at and run.wall_ms > 1:
        yield run._replace(ended_at=run.ended_at - run.wall_ms // 2, queue="earlier")


def load_in_any_order(random, site, records):
    random.shuffle(records)
    while records:
        size = random.choice([1, 20, 60])
        batches = defaultdict(list)
        for cluster, record in records[:size]:
            batches[cluster, record.origin].append(record)
        for (cluster, _), batch in batches.items():
            site.load(*batch, cluster=cluster)
        del records[:size]


def random_span(random, start, zone, interval):
    since, until = sorted((moment(random, start), moment(random, start + 4 * DAY)))
    until = since + random.randrange(1, 2 * DAY) if interval == "hour" else until + 1
    if random.random() < 0.6 and interval != "hour":  # whole local days, which the roll-up answers
        days = naive.buckets(since - 2 * DAY, until + 2 * DAY, "day", zone)
        since, until = days[1][0], days[-2][1]
    return since, until


def instant(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def same(name, got, expected):
    if expected is None:
        return got is None
    # Each share is rounded to the stored unit, a millisecond, and a ratio of tiny shares feels that most.
    return got == pytest.approx(
        float(expected),
        rel=1e-3 if name in ("cpuEfficiency", "memoryEfficiency", "expansionFactor") else 1e-12,
        abs=2e-5,
    )


@pytest.mark.parametrize(
    ("seed", "fortnights"), [(0, 1), (7, 8), *thorough((1, 1), (2, 1), (3, 1), (4, 1), (5, 1), (6, 8))]
)
def test_usage_of_runs_equals_the_naive_model(site, seed, fortnights):
    """Over several fortnights there are whole months, which have a roll-up of their own."""
    random = Random(seed)
    start, reporting = STARTS[seed % len(STARTS)], ZONES[(seed + 1) % len(ZONES)]
    if seed % 2:
        site.restart(timezone=reporting)
    runs = [
        (random.choice(NAMES["cluster"]), random_run(random, start + number % fortnights * 14 * DAY, number))
        for number in range(1, 70 if fortnights == 1 else 200)
    ]
    load_in_any_order(random, site, [(cluster, copy) for cluster, run in runs for copy in copies(random, run)])
    site.restart(timezone=reporting)

    compared = 0
    for _ in range(25):
        zone = ZoneInfo(random.choice([reporting, reporting, *ZONES[:4]]))
        interval = random.choice([None, "hour", "day", "day", "week", "month", "quarter", "year"])
        since, until = random_span(random, start, zone, interval)
        if fortnights > 1 and interval not in ("hour", "day"):
            until += (fortnights - 1) * 14 * DAY
        group_by = random.sample(
            [*NAMES, "jobSize", random.choice(["gpuModel", "runTime", "waitTime"])], random.randint(0, 3)
        )
        only, excluded = (
            {name: random.sample(NAMES[name], random.randint(1, 2)) for name in random.sample(list(NAMES), count)}
            for count in (random.choice([0, 0, 1, 2]), random.choice([0, 0, 1]))
        )
        measures = [name for name in naive.MEASURES if name not in naive.FROM_RUNS or random.random() < 0.15]
        question = {"since": since / 1000, "until": until / 1000, "timezone": zone.key, "groupBy": group_by, **only}
        question |= {f"not_{name}": values for name, values in excluded.items()} | {"measures": measures}
        report = site.get("usage", first=10_000, **question, **({"interval": interval} if interval else {}))

        cuts = naive.buckets(since, until, interval, zone)
        expected, total = naive.usage(runs, cuts, group_by, only, excluded)
        rows = {(instant(row["start"]), tuple(row["keys"])): row for row in report["rows"]}
        if interval and not group_by:
            assert [(instant(row["start"]), instant(row["end"])) for row in report["rows"]] == cuts, question
            assert not any(row[name] for key, row in rows.items() if key not in expected for name in measures)
        else:
            assert rows.keys() == expected.keys(), question
        for row, figures in [*((rows[key], expected[key]) for key in expected), (report["total"], total)]:
            for name in measures if figures else ():
                assert same(name, row[name], figures[name]), (name, row, figures[name], question)
                compared += 1
    assert compared > 1000


@pytest.mark.parametrize("seed", range(3))
def test_each_day_of_a_moab_cluster_comes_from_one_origin(site, seed):
    random = Random(seed)
    start, zone = STARTS[seed], ZoneInfo(ZONES[seed + 1])
    site.restart(timezone=zone.key)
    runs = [
        job(at, at + random.randrange(2 * DAY), random.randint(1, 8), origin=origin, user_name=random.choice("ab"))
        for origin in (Origin.PBS_LOG, Origin.MOAB_EVENTS)
        for at in (moment(random, start) for _ in range(5))
    ]
    slots = [
        slot(at, random.randrange(9), view, name)
        for at in random.sample(range(start, start + 14 * DAY, HOUR), 14)
        for view in random.sample(["USER", "GROUP", "QUEUE"], random.randint(1, 3))
        for name in "ab"
    ]
    load_in_any_order(random, site, [("c1", record) for record in (*runs, *slots, *runs[:3], *slots[:9])])

    def overlap(first, last, since, until):
        return Fraction(max(0, min(last, until) - max(first, since)), last - first)

    days = naive.buckets(start - 2 * DAY, start + 18 * DAY, "day", zone)[1:-1]
    expected = defaultdict(Fraction)
    for since, until in days:
        logs = [[run for run in runs if run.origin is origin] for origin in (Origin.PBS_LOG, Origin.MOAB_EVENTS)]
        today = [figure for figure in slots if overlap(figure.starts_at, figure.ends_at, since, until)]
        with_ends = [log for log in logs if any(since <= run.ended_at < until for run in log)]
        running = [log for log in logs if any(overlap(run.started_at, run.ended_at, since, until) for run in log)]
        for run in with_ends[0] if with_ends else running[0] if running and not today else ():
            expected[since, run.user_name] += run.core_ms * overlap(run.started_at, run.ended_at, since, until)
        for at in {figure.starts_at for figure in today if not with_ends}:
            sums, part = defaultdict(int), overlap(at, at + HOUR, since, until)
            for figure in (figure for figure in today if figure.starts_at == at):
                sums[figure.view] += figure.core_ms
                if figure.view == "USER":
                    expected[since, figure.user_name] += figure.core_ms * part
            expected[since, None] += (max(sums.values()) - sums["USER"]) * part

    rows = site.get("usage", interval="day", groupBy="user")["rows"]
    got = {(instant(row["start"]), row["user"]): row["coreHours"] for row in rows if row["coreHours"]}
    assert got == pytest.approx({key: float(core_ms / HOUR) for key, core_ms in expected.items() if core_ms})
    for grouping in ([], ["queue"], ["group", "user"], ["host"], ["result", "jobSize"]):
        by_key = site.by_key(groupBy=grouping)
        assert sum(by_key.values()) == pytest.approx(float(sum(expected.values()) / HOUR))
