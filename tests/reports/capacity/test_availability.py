"""`availability`, and what `usage` is measured against."""

import pytest

from corehours.model.samples import Gauges, QueueState, Size
from corehours.model.schedulers import Scheduler
from corehours.store import batches
from corehours.store.tables.loads import Load
from support.billing import run
from support.records import HOUR, job, ms, slot

NINE, MINUTE = ms("2024-03-05T09:00"), 60_000
DAY = {"period": "2024-03-05"}
PARTS = ("hoursObserved", "allocatedCoreHours", "idleCoreHours", "idleWhileWaitingCoreHours", "downCoreHours")


def poll(site, *states, says_down=True):
    """Each state is its minutes, and the cores that were up, down and allocated, and the jobs that waited."""
    samples, at = [], NINE
    for minutes, up, down, allocated, waiting in states:
        for _ in range(minutes):
            whole = QueueState(total_cores=up, allocated_cores=allocated, waiting_jobs=waiting)
            samples += [Size(at, up, down_cores=down if says_down else None), Gauges("lsf", at, (whole,))]
            at += MINUTE
    batches.store(site.service.engine, Load("c1", "queues", source="queues"), batches.Batch(samples, Scheduler.LSF))
    site.service.store_state.take()


def parts(site, **asked):
    return tuple(site.get("availability", cluster="c1", **asked)["total"][name] for name in PARTS)


@pytest.mark.parametrize("says_down", [True, False])
def test_the_parts_of_sampled_time_add_up_to_the_size(site, says_down):
    poll(site, (30, 60, 0, 20, 0), (15, 40, 20, 32, 3), (15, 0, 60, 0, 3), says_down=says_down)
    assert parts(site) == parts(site, interval="hour", **DAY) == (1, 18, 20, 2, 20)
    assert parts(site, since="2024-03-05T09:50", until="2024-03-05T09:56") == (0.1, 0, 0, 0, 6)
    assert site.codes("availability", cluster="c1", interval="hour") == ([] if says_down else ["UNKNOWN_CAPACITY"])
    with site.service.engine.reading() as session:
        assert session.rows("SELECT count(*) FROM sizes") == [(4,)]


def test_cores_that_were_never_seen_up_are_down_if_the_scheduler_or_the_settings_know_them(embedded):
    poll(embedded, (60, 40, 20, 10, 0))
    assert parts(embedded) == (1, 10, 30, 0, 20)
    embedded.restart(clusters={"c1": {"capacity": [{"cores": 100}]}})
    assert parts(embedded) == (1, 10, 30, 0, 60)


def test_without_samples_down_time_is_null_and_the_rest_comes_from_the_records(site):
    site.load(
        job("2024-03-05T10:00", "2024-03-05T16:00", 6),
        job("2024-03-05T16:00", "2024-03-05T17:00", 8, submit="2024-03-05T14:00"),
    )
    assert parts(site, **DAY) == (24, 44, None, None, None)
    assert site.codes("availability", cluster="c1", **DAY) == ["UNKNOWN_CAPACITY"]
    site.restart(clusters={"c1": {"capacity": [{"cores": 10}]}})
    assert parts(site, **DAY) == (24, 44, 188, 8, None)
    assert parts(site, period="2024-03-06") == (0, None, None, None, None)


def test_records_give_what_was_allocated_and_samples_what_was_down(site):
    site.load(job("2024-03-05T09:00:10", "2024-03-05T09:00:46", 10))
    poll(site, (30, 10, 0, 0, 0), (30, 4, 6, 0, 0))
    assert parts(site, **DAY) == (24, 0.1, 236.9, 0, 3)
    assert site.codes("availability", cluster="c1", **DAY) == ["PARTIAL_MEASURE"]
    assert site.codes("availability", cluster="c1", since=NINE, until=NINE + HOUR) == []


def test_cores_that_are_down_belong_to_the_size_in_unsampled_time_too(embedded):
    embedded.load(job())
    poll(embedded, (60, 10, 90, 0, 0))
    assert parts(embedded, **DAY) == (24, 1, 2309, 0, 90)


def test_a_days_capacity_does_not_depend_on_the_span(site):
    site.load(*(run(f"2024-03-{day:02}") for day in range(5, 15)))
    site.load(Size(NINE, 100), Size(NINE + HOUR, 10), Size(NINE + 9 * 24 * HOUR, 10), scheduler=Scheduler.LSF)
    assert (
        site.by_day("capacityCoreHours")["2024-03-07"] == site.total("capacityCoreHours", period="2024-03-07") == 2400
    )


def test_a_profile_does_not_say_what_waited(embedded):
    embedded.restart(clusters={"c1": {"capacity": [{"cores": 10}]}})
    embedded.load(slot(core_hours=7))
    assert parts(embedded, since="2024-03-05T10:00", until="2024-03-05T11:00") == (1, 7, 3, None, None)


def test_capacity_is_weighted_by_time_and_a_cluster_is_not_taken_to_stay_down(site):
    site.load(run("2024-03-05", 9, 6), run("2024-03-06"), run("2024-03-07"))
    site.load(Size(NINE + 10 * MINUTE, 0), scheduler=Scheduler.LSF)
    site.load(Size(NINE, 6), scheduler=Scheduler.LSF)
    assert site.by_day("capacityCoreHours") == {"2024-03-05": 55, "2024-03-06": 144, "2024-03-07": 144}
    site.load(Size(NINE + 21 * HOUR, 12), scheduler=Scheduler.LSF)
    assert site.by_day("capacityCoreHours") == {"2024-03-05": 55, "2024-03-06": 216, "2024-03-07": 288}
    assert site.codes(measures="utilization", **DAY) == []


def test_a_queue_is_measured_against_its_own_capacity_where_that_is_known(site):
    site.restart(clusters={"c1": {"capacity": [{"queue": "big", "cores": 20}]}, "c2": {"capacity": [{"cores": 1000}]}})
    site.load(*(run(hours=12, cores=4, gpus=int(queue == "gpu"), queue=queue) for queue in ("gpu", "big", "any")))
    site.load(Size(NINE, 100, gpus=8), Size(NINE, 8, gpus=2, queue="gpu"), scheduler=Scheduler.LSF)
    site.load(run(queue="other"), cluster="c2")
    assert site.by_key("utilization", groupBy="queue", cluster="c1", **DAY) == {"gpu": 0.25, "big": 0.1, "any": 0.02}
    assert site.total("utilization", queue="gpu", **DAY) == 0.25
    assert site.total("utilization", groupBy="queue", cluster="c1", **DAY) == 0.06
    assert (site.total("gpuUtilization", **DAY), site.total("gpuUtilization", queue="gpu", **DAY)) == (0.0625, 0.25)
    [told] = site.get("usage", measures="capacityGpuHours", **DAY)["warnings"]
    assert (told["code"], told["cluster"]) == ("UNKNOWN_CAPACITY", "c2")
    assert site.get("clusters")["rows"][0]["cores"] == 100
