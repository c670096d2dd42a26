from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from statistics import mean

import pytest

from corehours.adapters.registry import recognised
from corehours.demo.clusters import CLUSTERS
from corehours.demo.site import files
from corehours.model.enums import Result
from corehours.model.records import Figure, Run, SetAside
from support.reading import records_of

HOUR = 3_600_000
DAY = 24 * HOUR
# The quietest time of the week, a Sunday night, and on no whole second.
NOW = int(datetime(2026, 3, 15, 4, 20, tzinfo=UTC).timestamp()) * 1000 + 123
pytestmark = pytest.mark.xdist_group("demo files")


@pytest.fixture(scope="module")
def read():
    by_cluster = defaultdict(list)
    for cluster, _, content, at in files(NOW):
        kind = recognised(content[:65_536].decode())
        assert kind.scheduler is CLUSTERS[cluster].scheduler
        by_cluster[cluster] += records_of(kind, content, at=at)
    return dict(by_cluster)


@pytest.fixture(scope="module")
def records(read):
    return {cluster: [record for record in found if isinstance(record, Run)] for cluster, found in read.items()}


@pytest.fixture(scope="module")
def loads(records):
    """For each cluster and hour, the share of its cores in use."""
    return {
        cluster: {hour: used / HOUR / CLUSTERS[cluster].cores for hour, used in core_ms_by_hour(found).items()}
        for cluster, found in records.items()
    }


def core_ms_by_hour(records):
    used = Counter()
    for record in records:
        if record.core_ms:
            start, end = record.started_at, record.ended_at or record.seen_at
            for hour in range(start // HOUR * HOUR, end, HOUR):
                used[hour] += record.core_ms * (min(end, hour + HOUR) - max(start, hour)) / (end - start)
    return used


def mean_load(load, when):
    return mean(load.get(hour, 0) for hour in range(min(load), max(load), HOUR) if when(moment(hour)))


def moment(at):
    return datetime.fromtimestamp(at / 1000, UTC)


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_nothing_is_set_aside(read, cluster):
    assert [record for record in read[cluster] if isinstance(record, SetAside)] == []


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_history_starts_with_last_quarter_and_stops_at_the_moment_given(records, cluster):
    moments = [at for run in records[cluster] for at in (run.submitted_at, run.ended_at, run.seen_at) if at]
    assert str(moment(min(moments)).date()) == "2025-10-01"
    assert NOW - DAY < max(moments) <= NOW


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_a_cluster_fills_up_and_never_exceeds_its_cores(loads, cluster):
    assert 0.95 < max(loads[cluster].values()) <= 1 + 1e-9


def test_no_host_is_ever_overbooked(records):
    changes = defaultdict(Counter)
    for run in records["demo-lsf"]:
        for host, (before, through) in zip(run.hosts or (), pairwise((0, *(run.slots_through or ()))), strict=True):
            changes[host][run.started_at] += through - before
            changes[host][run.ended_at] -= through - before
    peaks = {max(accumulate(change for _, change in sorted(host.items()))) for host in changes.values()}
    assert peaks == {CLUSTERS["demo-lsf"].cores_per_node}


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_weekdays_are_busier_than_weekends_and_days_than_nights(loads, cluster):
    load = loads[cluster]
    assert mean_load(load, lambda at: at.weekday() < 5) > 1.3 * mean_load(load, lambda at: at.weekday() >= 5)
    assert mean_load(load, lambda at: 12 <= at.hour < 18) > 1.3 * mean_load(load, lambda at: 2 <= at.hour < 8)


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_jobs_wait_longer_on_weekdays(records, cluster):
    started = [run for run in records[cluster] if run.wait_ms is not None]
    weekday = mean(run.wait_ms for run in started if moment(run.submitted_at).weekday() < 5)
    weekend = mean(run.wait_ms for run in started if moment(run.submitted_at).weekday() >= 5)
    assert weekday > max(weekend, HOUR / 4)


def test_batch_jobs_go_wrong_in_every_usual_way(records):
    runs = records["demo-lsf"]
    results = Counter(run.result for run in runs)
    assert results[Result.COMPLETED] > 0.7 * len(runs)
    assert set(results) >= {Result.FAILED, Result.TIMEOUT, Result.OUT_OF_MEMORY, Result.REQUEUED}
    assert any(run.result is Result.CANCELLED and run.started_at is None for run in runs)


def test_some_batch_jobs_span_hosts_and_some_use_gpus(records):
    assert any(len(run.hosts or ()) > 1 for run in records["demo-lsf"])
    assert {run.queue for run in records["demo-lsf"] if run.gpu_ms} == {"gpu"}


def test_some_applications_fail_and_some_are_still_running(records):
    assert {run.result for run in records["demo-yarn"]} >= {Result.FAILED, Result.CANCELLED, Result.RUNNING}


def test_some_users_work_on_every_cluster(records):
    assert set.intersection(*({record.user_name for record in found} - {None} for found in records.values()))


def test_every_moab_credential_type_adds_up_to_the_same_usage(read):
    totals = Counter()
    for figure in (record for record in read["demo-moab"] if isinstance(record, Figure)):
        totals[figure.view] += figure.core_ms
    assert len(totals) == 5
    assert len(set(totals.values())) == 1
