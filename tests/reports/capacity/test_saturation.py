from datetime import datetime
from random import Random
from statistics import mean

import pytest

from corehours.model.enums import Result
from corehours.model.samples import Gauges, QueueState, Size
from corehours.model.schedulers import Origin, Scheduler
from corehours.model.time import clock
from corehours.reports.capacity import timeline, windows
from support.inputs import made_up
from support.records import HOUR, job, ms, slot
from support.samples import sample
from support.site import refusal

START, MINUTE = ms("2024-03-05T10:00"), 60_000


def sampled(site, *minutes_and_states, source="yarn", epoch=None):
    samples = [Gauges(source, START + minute * MINUTE, tuple(states), epoch) for minute, *states in minutes_and_states]
    site.load(*samples, scheduler=Scheduler.YARN)


def memory(allocated, total=100, **more):
    return QueueState(allocated_memory_mib=allocated, total_memory_mib=total, **{"waiting_jobs": 0, **more})


def total(site, report="saturation", **question):
    return site.get(report, cluster="c1", **question)["total"]


def minutes(row):
    names = ("hoursObserved", "hoursFull", "hoursWaiting", "hoursWaitingNotFull")
    return [None if row[name] is None else round(row[name] * 60, 6) for name in names]


def test_samples_are_weighted_by_time_and_a_silence_is_unknown(site):
    sampled(
        site,
        (0, memory(100, waiting_jobs=2)),
        (6, memory(60, reserved_memory_mib=35, waiting_jobs=6)),
        (8, memory(50, pending_containers=1)),
        (9, memory(10)),
        (600, memory(0)),
    )
    row = total(site)
    assert (minutes(row), row["reconstructed"]) == ([11, 8, 9, 1], False)
    assert (row["waitingJobsWhenFullMean"], row["waitingJobsWhenFullMax"]) == (3, 6)
    assert row["utilization"] == pytest.approx((6 + 2 * 0.95 + 0.5 + 0.1) / 11)
    assert minutes(total(site, threshold=0.99))[1] == 6
    assert site.codes("saturation", cluster="c1") == ["NOT_COVERED"]
    [hour] = site.get("saturation", cluster="c1", interval="hour", since="2024-03-05T12:00", until="2024-03-05T13:00")[
        "rows"
    ]
    assert minutes(hour) == [0, None, None, None]
    assert refusal(site.ask("saturation", cluster="c1", threshold=95))[1] == "INVALID_ARGUMENT"


def test_cores_count_only_where_they_are_enforced_and_each_partition_is_apart(site):
    cores = {"allocated_cores": 16, "total_cores": 8}
    sampled(
        site, (0, memory(50, **cores), memory(7, 8, partition="gpu")), (1, memory(50, **cores, enforces_cores=True))
    )
    assert minutes(total(site))[1] == 1
    assert (total(site, partition="gpu")["utilization"], minutes(total(site, partition="gpu"))[0]) == (0.875, 1)
    assert "UNKNOWN_VALUE" in site.codes("saturation", cluster="c1", partition="gpus")
    site.restart(clusters={"c1": {"enforces_cores": True}})
    assert minutes(total(site))[1] == 2


def test_a_cluster_with_no_nodes_is_not_full(site):
    sampled(site, (0, memory(0, None)), (1, memory(0, 0)))
    assert minutes(total(site)) == [2, None, 0, None]


def test_queue_samples_without_totals_use_the_size_that_another_command_gave(site):
    queues = Gauges("bqueues", START, (QueueState(allocated_cores=16, pending_cores=5),))
    hosts = Gauges("bhosts", START + 1000, (QueueState(allocated_cores=16, total_cores=16),))
    site.load(queues, hosts, Size(START, 16), scheduler=Scheduler.LSF)
    row = total(site)
    assert (row["hoursFull"] * 3600, row["waitingCoresWhenFullMean"]) == (pytest.approx(61), 5)


def test_samples_win_over_records_and_real_waits_come_from_the_jobs(site):
    site.load(
        job(
            "2024-03-05T10:10",
            "2024-03-05T12:00",
            submit="2024-03-05T10:01",
            origin=Origin.YARN_APPS,
            memory_mib_ms=110 * MINUTE * 1024,
        )._replace(cores=None),
        job("2024-03-05T10:10", "2024-03-05T10:10", submit="2024-03-05T10:02", origin=Origin.YARN_APPS),
    )
    sampled(site, (0, memory(100)), (2, memory(0)))
    assert "UNKNOWN_CAPACITY" in site.codes("saturation", cluster="c1")
    site.restart(clusters={"c1": {"capacity": [{"cores": 500, "memory_gib": 1}]}})
    row = total(site)
    assert (minutes(row)[:2], row["reconstructed"], row["waitSecondsWhenFullMean"]) == ([1440, 112], True, 540)


def test_a_profile_tells_how_full_but_not_what_waited(site):
    site.restart(clusters={"c1": {"capacity": [{"cores": 10}]}})
    site.load(slot(core_hours=9.5), slot(core_hours=2, view="USER"), slot("2024-03-05T11:00", 3))
    assert (minutes(total(site)), total(site)["utilization"]) == ([120, 60, None, None], 0.625)


def test_without_a_capacity_it_says_which_setting_to_add(site):
    site.load(job(submit="2024-03-05T09:30"))
    report = site.get("saturation", cluster="c1")
    assert minutes(report["total"]) == [1440, None, 30, None]
    assert "capacity = [" in report["warnings"][0]["message"]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("dense", [False, True])
def test_the_rebuilt_saturation_equals_a_model_that_looks_at_every_second(site, seed, in_parts, dense, monkeypatch):
    if in_parts:  # runs and waits then cross their edges
        monkeypatch.setattr(timeline, "mib_for_a_part", lambda _: 0.5 if dense else 0.001)
    if dense:
        monkeypatch.setattr(windows, "DENSE_RUNS_A_SECOND", 0)
    random, midnight = Random(seed), ms("2024-03-06") // 1000
    since, until, threshold = midnight - 5000, midnight + 4000, random.choice([0.5, 0.95, 1])
    site.restart(clusters={"c1": {"capacity": [{"cores": 12}, {"since": "2024-03-06", "cores": 20}]}})
    runs, waits, holds, submits = [], [], [], []
    for number in range(1, 40):
        submit = queued = random.randrange(since - 1500, until)
        cores, attempts = random.randint(1, 6), random.choice([0, 1, 1, 1, 2])
        fields = {"submit": submit * 1000, "job_id": number, "requested_cores": cores}
        if not attempts:
            waits.append((submit, (gone := submit + random.randrange(900)), cores))
            runs.append(job(None, gone * 1000, **fields))
        for attempt in range(attempts):
            start = queued + random.choice([0, random.randrange(700)])
            end = start + random.randrange(1, 2500)
            result = Result.COMPLETED if attempt == attempts - 1 else Result.REQUEUED
            runs.append(job(start * 1000, end * 1000, cores, result=result, **fields))
            waits.append((queued, start, cores))
            holds.append((start, end, cores))
            queued = end
        submits += [(submit, start - submit)] if attempts else []
    site.load(*runs)

    def state(second):
        used = sum(cores for start, end, cores in holds if start <= second < end) / (12 if second < midnight else 20)
        return used, used >= threshold, [cores for start, end, cores in waits if start <= second < end]

    report = site.get("saturation", cluster="c1", interval="hour", since=since, until=until, threshold=threshold)
    assert len(report["rows"]) == 4
    assert report["total"]["hoursFull"] > 0
    for row in [*report["rows"], report["total"]]:
        seconds = range(*(int(datetime.fromisoformat(row[edge]).timestamp()) for edge in ("start", "end")))
        states = [state(second) for second in seconds]
        full = [waiting for _, is_full, waiting in states if is_full]
        waited = [wait for submit, wait in submits if submit in seconds and state(submit)[1]]
        expected = {
            "hoursObserved": len(states) / 3600,
            "hoursFull": len(full) / 3600,
            "hoursWaiting": sum(bool(waiting) for *_, waiting in states) / 3600,
            "hoursWaitingNotFull": sum(bool(waiting) and not is_full for _, is_full, waiting in states) / 3600,
            "utilization": mean(used for used, *_ in states),
            "waitingJobsWhenFullMean": mean(map(len, full)) if full else None,
            "waitingJobsWhenFullMax": max(map(len, full), default=None),
            "waitingCoresWhenFullMean": mean(map(sum, full)) if full else None,
            "waitSecondsWhenFullMean": mean(waited) if waited else None,
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("count", [3, 30], ids=["few", "more_than_seconds"])
def test_times_between_two_seconds_count_to_the_millisecond(site, monkeypatch, dense, count):
    monkeypatch.setattr(windows, "DENSE_RUNS_A_SECOND", 0 if dense else 1)
    site.restart(clusters={"c1": {"capacity": [{"cores": 4}]}})
    starts = [START + 301 * number for number in range(1, count + 1)]
    site.load(*(job(start, start + 100, 4, submit=start - 50, job_id=start) for start in starts))
    row = total(site, since=START // 1000, until=START // 1000 + 10)
    assert [row["hoursFull"] * HOUR, row["hoursWaiting"] * HOUR] == pytest.approx([100 * count, 50 * count])


@pytest.mark.parametrize("dense", [False, True])
def test_a_wait_counts_where_the_job_was_submitted_though_it_was_eligible_later(site, monkeypatch, dense):
    monkeypatch.setattr(windows, "DENSE_RUNS_A_SECOND", 0 if dense else 1)
    site.restart(clusters={"c1": {"capacity": [{"cores": 4}]}})
    later = job("2024-03-05T12:00", "2024-03-05T13:00", 1, submit="2024-03-05T10:30", job_id=2)
    site.load(job("2024-03-05T10:00", "2024-03-05T11:00", 4, submit="2024-03-05T09:59"), later._replace(wait_ms=MINUTE))
    row = total(site)
    assert (row["waitSecondsWhenFullMean"], row["waitingJobsWhenFullMax"], minutes(row)[2]) == (60, 0, 2)


@pytest.mark.parametrize("dense", [False, True])
def test_sizes_whose_sum_needs_more_than_64_bits_do_not_wrap(site, monkeypatch, dense):
    monkeypatch.setattr(windows, "DENSE_RUNS_A_SECOND", 0 if dense else 1)
    site.restart(clusters={"c1": {"capacity": [{"cores": 2 * 10**9}]}})
    site.load(*(job(START, START + 1000, 2 * 10**9, job_id=number) for number in range(1, 5001)))
    assert total(site, since=START // 1000, until=START // 1000 + 2)["utilization"] == 2500


def test_a_job_that_was_gone_as_the_span_began_does_not_make_unknown_waits_known(embedded):
    embedded.restart(clusters={"c1": {"capacity": [{"cores": 4}]}})
    unknown = job(START - HOUR, START + HOUR, 4, wait_ms=None)
    embedded.load(unknown, job(None, START, submit=START))
    assert minutes(total(embedded, since=START // 1000, until=START // 1000 + 3600)) == [60, 60, None, None]


def counters(allocated, released, queue=None):
    return QueueState(
        queue, containers_allocated=allocated, containers_released=released, allocated_containers=allocated - released
    )


def test_containers_are_counted_across_a_failover_that_recovers_them(site):
    sampled(site, (0, counters(0, 0)), (1, counters(26, 10)), epoch=1)
    # The new counter is above the old one, so only the epoch tells of the restart.
    sampled(site, (2, counters(30, 12)), (3, counters(30, 12)), (4, counters(33, 20)), epoch=2)
    row = total(site, "queue-history")
    assert (row["containerAllocations"], row["containerReleases"]) == (26 + 14 + 3, 10 + 12 + 8)
    assert row["containerAllocationsPerSecond"] == 43 / 240
    assert site.codes("queue-history", cluster="c1") == ["COUNTERS_RESTARTED"]
    assert [finding["code"] for finding in site.get("findings")["rows"]] == ["COUNTER_RESET"]


def test_containers_of_a_silence_count_but_make_no_rate(site):
    sampled(site, (0, counters(0, 0)), (1, counters(18, 0)), (300, counters(1018, 0)))
    row = total(site, "queue-history")
    assert (row["containerAllocations"], row["containerAllocationsPerSecond"]) == (1018, 18 / 60)


def containers(row):
    return row["containerAllocations"], row["containerAllocationsPerSecond"]


def test_a_steady_rate_is_the_same_in_every_bucket_and_one_sample_gives_none(site):
    sampled(site, (0, counters(0, 0)))
    assert containers(total(site, "queue-history")) == (None, None)
    sampled(site, *((minute, counters(6 * minute, 0)) for minute in range(10, 121, 10)))
    rows = site.get("queue-history", cluster="c1", interval="hour")["rows"]
    assert list(map(containers, rows)) == [(300, 0.1), (360, 0.1), (60, 0.1)]
    assert containers(total(site, "queue-history", since="2024-03-05T11:00", until="2024-03-05T12:00")) == (360, 0.1)


@pytest.mark.parametrize("between", [(), (QueueState("q", allocated_containers=1),)], ids=["no queue", "no JMX"])
def test_time_without_counters_is_unknown_and_not_a_rate_of_zero(site, between):
    unread = [(minute, *between) for minute in range(2, 120, 5)]
    read = [(minute, counters(6 * minute, 0, "q")) for minute in (0, 1, 121, 122)]
    sampled(site, *unread, *read)
    report = site.get("queue-history", cluster="c1", queue="q", interval="hour")
    assert list(map(containers, report["rows"])) == [(6, 0.1), (None, None), (726, 0.1)]
    assert containers(report["total"]) == (732, 0.1)


def test_containers_after_days_of_silence_do_not_depend_on_where_the_span_starts(site):
    sampled(site, (0, counters(10, 0)), (3 * 1440, counters(50, 0)))
    assert containers(total(site, "queue-history", period="2024-03-08")) == (40, None)


def test_the_policy_that_one_source_gives_holds_for_the_others(site):
    sampled(site, (0, memory(50, allocated_cores=8, total_cores=8)), source="metrics")
    assert total(site)["utilization"] == 0.5
    sampled(site, (0, QueueState(enforces_cores=True)), source="scheduler")
    assert total(site)["utilization"] == 1


def test_the_policy_in_one_imported_reply_holds_for_the_others(site):
    for name in ("metrics", "scheduler", "jmx-queues"):
        site.imported(sample(f"yarn/3.4.1-fair/{name}.json"), at="2024-03-05T10:00:00Z")
    row = total(site)
    assert (row["utilization"], minutes(row), row["waitingContainersWhenFullMean"]) == (1, [1, 1, 1, 0], 5)


@pytest.mark.parametrize(("find", "name"), [(made_up, "apps-without-usage.json"), (sample, "2.4-knox/apps.json")])
def test_records_without_usage_or_waits_do_not_make_an_idle_cluster(site, find, name):
    site.restart(clusters={"c1": {"capacity": [{"cores": 8, "memory_gib": 8}]}})
    site.imported(find(f"yarn/{name}"))
    assert (minutes(total(site))[1:], total(site)["utilization"]) == ([None] * 3, None)
    assert {"PARTIAL_MEASURE", "UNKNOWN_CAPACITY"} & set(site.codes("saturation", cluster="c1")) == {"PARTIAL_MEASURE"}


def test_summary_logs_tell_how_many_waited_but_not_for_what(site, monkeypatch):
    site.restart(clusters={"c1": {"capacity": [{"cores": 8, "memory_gib": 16}]}})
    site.imported(sample("yarn/3.4.1-capacity/history/rm2-appsummary.log"))
    monkeypatch.setattr(clock, "now", lambda: ms("2027-01-01"))
    row = total(site, threshold=0.5)
    # From the times and memorySeconds in rm-apps-at-end.json.
    assert (row["hoursFull"] * 3600, row["hoursWaiting"] * 3600) == pytest.approx((72.776, 148.357))
    assert (row["waitingJobsWhenFullMax"], row["waitingCoresWhenFullMean"]) == (3, None)


def test_each_of_many_silences_is_rebuilt(site):
    site.restart(clusters={"c1": {"capacity": [{"cores": 4}]}})
    starts = range(START, START + 100 * HOUR, HOUR)
    site.load(*(job(at + 10 * MINUTE, at + 13 * MINUTE, 4, submit=at + 8 * MINUTE, job_id=at) for at in starts))
    idle = (QueueState(allocated_cores=0, waiting_jobs=0),)
    polls = [Gauges("bqueues", at - hour % 7 * MINUTE, idle) for hour, at in enumerate(starts)]
    site.load(*polls, scheduler=Scheduler.LSF)
    assert (minutes(total(site))[1:], total(site)["waitSecondsWhenFullMean"]) == ([300, 200, 200], None)


def test_a_queues_history_ends_when_it_goes_even_at_midnight(site):
    midnight = (ms("2024-03-06") - START) // MINUTE
    etl = QueueState("root.etl", parent="root", pending_memory_mib=30)
    sampled(
        site, (midnight - 4, etl), (midnight - 1, etl._replace(pending_memory_mib=90)), (midnight + 1,), (midnight + 5,)
    )
    row = total(site, "queue-history", queue="root.etl")
    assert (row["hoursObserved"] * HOUR, row["pendingMemoryMibMean"], row["pendingMemoryMibMax"]) == (
        5 * MINUTE,
        54,
        90,
    )


def test_queues_join_what_sources_of_one_time_say(site):
    sampled(site, (-600, QueueState("root.old", waiting_jobs=9)), source="stale")
    sampled(
        site, (0, QueueState("root.a", parent="root", allocated_cores=1, waiting_jobs=3), QueueState()), source="jmx"
    )
    sampled(site, (1, QueueState("root.a", parent="root", allocated_cores=2)), source="scheduler")
    [row] = site.graphql("{ queues { rows { name parent leaf allocatedCores waitingJobs } } }")["queues"]["rows"]
    assert list(row.values()) == ["root.a", "root", True, 2, 3]
