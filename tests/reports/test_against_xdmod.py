"""The cluster phillips against the results that Open XDMoD publishes for it, to each digit that it prints.

The comments name its artifacts: ubccr/xdmod at 33015b5d, in
tests/artifacts/xdmod/regression/current/expected/reference/. Its totals of hours are in test_slurm_samples.py.
"""

import shutil
from collections import Counter

import pytest

from support.samples import sample
from support.site import Site

SPAN = {"since": "2016-12-22", "through": "2017-01-01"}
# Each of XDMoD's buckets for run time and wait time, by the first of our ranges that it holds.
BUCKETS = {
    "00:00:00": "0 - 1s",
    "00:00:01": "1 - 30s",
    "00:00:30": "30s - 30min",
    "00:30:00": "30 - 60min",
    "01:00:00": "1 - 5hr",
    "05:00:00": "5 - 10hr",
    "10:00:00": "10 - 18hr",
    "18:00:00": "18+hr",
}


@pytest.fixture(scope="module")
def phillips(tmp_path_factory, template_folder):
    """As `embedded`, but loaded once for all the tests, which only read. XDMoD gives the cluster 4,000 cores."""
    log = b"".join(sample(f"slurm/xdmod-phillips-{part}.sacct").read_bytes() for part in (1, 2))
    folder = shutil.copytree(template_folder, tmp_path_factory.mktemp("phillips") / "site")
    with Site(folder, clusters={"c1": {"capacity": [{"cores": 4000}]}}) as site:
        site.imported(log)
        yield site


def column(site, measure, **parameters):
    return [row[measure] for row in site.get("usage", measures=measure, **SPAN, **parameters)["rows"]]


def printed(figures, times=1, digits=4):
    return [round(figure * times, digits) for figure in figures]


def test_the_expansion_factor_is_xdmods(phillips):
    # Jobs/resource/expansion_factor/aggregate-Day-reference.csv, timeseries-Day- and timeseries-Month-reference.csv
    assert printed(column(phillips, "expansionFactor")) == [15.0013]
    assert printed(column(phillips, "expansionFactor", interval="day")) == [1] * 8 + [13.8501, 52.5894, 1.5940]
    assert printed(column(phillips, "expansionFactor", interval="month")) == [17.5090, 1.5940]
    # Jobs/queue/expansion_factor/aggregate-Day-reference.csv. Other clusters have the third queue too.
    queues = phillips.by_key("expansionFactor", groupBy="queue")
    assert printed([queues["crumpet"], queues["focaccia"]]) == [1.0000, 1.0048]


def test_utilization_is_xdmods_in_the_time_that_the_log_covers(phillips):
    # ResourceSpecifications/resource/total_cpu_core_hours/timeseries-Day-reference.csv
    assert column(phillips, "capacityCoreHours", interval="day") == [96_000] * 11
    # Jobs/resource/utilization/timeseries-Day-reference.csv
    assert printed(column(phillips, "utilization", interval="day"), times=100) == [
        *(0.2093, 0.3000, 0.3000, 0.3000, 0.3000, 0.5533, 1.9000, 1.9000, 2.0006, 2.6479, 1.8472)
    ]
    # Jobs/queue/utilization/aggregate-Day-reference.csv
    queues = phillips.by_key("utilization", groupBy="queue", **SPAN)
    assert printed([queues["crumpet"], queues["focaccia"]], times=100) == [0.7965, 0.2917]
    # Jobs/resource/utilization/timeseries-Month-reference.csv. XDMoD divides by all 31 days of January. The log has 1.
    months = phillips.get("usage", measures="utilization", interval="month", since="2016-12-01", through="2017-01-31")
    december, january = (row["utilization"] for row in months["rows"])
    assert printed([december, january / 31], times=100) == [1.0411, 0.0596]


def test_gpu_hours_are_xdmods_by_day_and_by_bucket(phillips):
    def by_bucket(dimension):
        hours = Counter()
        for name, figure in phillips.by_key("gpuHours", groupBy=dimension).items():
            if figure:
                hours[BUCKETS[max(start for start in BUCKETS if start <= name)]] += figure
        return {bucket: round(figure, 4) for bucket, figure in hours.items()}

    # Jobs/resource/total_gpu_hours/timeseries-Day-reference.csv
    assert printed(column(phillips, "gpuHours", interval="day")) == [33.4928, *[48] * 9, 41.4200]
    # XDMoD's buckets add up five clusters, and only phillips has GPU-hours.
    # Jobs/jobwalltime/total_gpu_hours/aggregate-Day-reference.csv
    assert by_bucket("runTime") == {"1 - 30s": 0.0094, "18+hr": 506.9033}
    # Jobs/jobwaittime/total_gpu_hours/aggregate-Day-reference.csv. The long job waited exactly 1 second, on an edge.
    assert by_bucket("waitTime") == {"0 - 1s": 0.0094, "1 - 30s": 506.9033}


def test_starts_and_waits_fall_on_the_same_days_as_xdmods(phillips):
    # Jobs/resource/started_job_count/timeseries-Day-reference.csv
    assert column(phillips, "jobsStarted", interval="day") == [1, 0, 0, 0, 0, 1, 0, 0, 1053, 2506, 485]
    # Jobs/resource/total_waitduration_hours/timeseries-Day-reference.csv
    waits = column(phillips, "waitHours", interval="day")
    assert printed(waits) == [0.0003, *[0] * 7, 2934.7389, 15769.5114, 125.6786]
    # Jobs/resource/avg_waitduration_hours/aggregate-Day-reference.csv
    assert printed(column(phillips, "waitSecondsMean"), times=1 / 3600, digits=8) == [4.65396173]
    # Jobs/resource/active_person_count/timeseries-Day-reference.csv. We would also count a user who only submitted.
    assert column(phillips, "activeUsers", interval="day") == [1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4]
