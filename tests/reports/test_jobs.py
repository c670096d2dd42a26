import csv
import io
import re
from itertools import chain

import pytest

from corehours.model.schedulers import Origin
from corehours.reports.query import exports
from support.records import HOUR, job, slot


def ids(site, **question):
    return [row["jobId"] for row in site.get("jobs", **question)["rows"]]


def test_a_job_is_whole_whatever_the_span(site):
    run = job(
        *("2024-03-05T23:00", "2024-03-06T02:00"),
        submit="2024-03-05T22:30",
        on={"node02": 4, "node01": 2},
        job_id="812[4]",
        cpu_us=9 * HOUR * 1000,
        time_limit_ms=4 * HOUR,
    )
    site.load(run)
    [row] = site.get("jobs", period="2024-03-06", timezone="Asia/Tokyo", host="node01")["rows"]
    assert row["startedAt"] == "2024-03-06T08:00:00+09:00"
    assert (row["coreHours"], row["waitSeconds"], row["runSeconds"]) == (18, 1800, 10800)
    assert (row["cpuEfficiency"], row["walltimeAccuracy"], row["gpuHours"]) == (0.5, 0.75, None)
    assert row["hosts"] == ["node02", "node01"]
    assert (ids(site, jobId="812"), ids(site, jobId="812[4]"), ids(site, jobId="81")) == (["812[4]"], ["812[4]"], [])


def test_the_span_picks_jobs_that_waited_or_ran_in_it(site):
    site.load(
        job("2024-03-04T10:00", "2024-03-05T00:00", job_id="before"),
        job("2024-03-07T10:00", "2024-03-07T11:00", submit="2024-03-04T09:00", job_id="waited"),
        job("2024-03-05T00:00", "2024-03-05T00:00", job_id="instant"),
        job("2024-03-05T10:00", seen="2024-03-05T11:00", job_id="running"),
        job("2024-03-06T00:00", "2024-03-06T01:00", job_id="after"),
    )
    assert ids(site, period="2024-03-05") == ["running", "instant", "waited"]


@pytest.mark.parametrize("ascending", [False, True])
def test_pages_keep_the_order_through_ties_and_unknowns(site, ascending):
    for cluster in ("a", "B"):
        runs = [job(cores=3, job_id=n, cpu_us=None if n % 4 == 0 else n % 3 * 10**9 + 1) for n in range(1, 9)]
        site.load(*runs, cluster=cluster)
    for order in ("submittedAt", "cpuEfficiency", "walltimeAccuracy"):
        rows, after = [], {}
        for _ in range(6):
            page = site.get("jobs", orderBy=order, ascending=ascending, first=3, count=True, **after)
            rows, after = rows + page["rows"], {"after": page["next"]}
        assert (len({row["id"] for row in rows}), page["next"], page["count"]) == (16, None, 16)
        known = sorted((row[order] for row in rows if row[order] is not None), reverse=not ascending)
        assert [row[order] for row in rows] == known + [None] * (16 - len(known))


def test_a_job_in_two_logs_is_listed_once(site):
    site.load(job(job_id="1", origin=Origin.PBS_LOG))
    later = job("2024-03-06T10:00", "2024-03-06T11:00", job_id="2", origin=Origin.MOAB_EVENTS)
    site.load(job(job_id="1", origin=Origin.MOAB_EVENTS), later)
    assert [(row["jobId"], row["origin"]) for row in site.get("jobs")["rows"]] == [
        ("2", "MOAB_EVENTS"),
        ("1", "PBS_LOG"),
    ]


def test_a_cluster_with_profiles_alone_says_why_it_lists_nothing(site):
    site.load(slot())
    assert (ids(site), site.codes("jobs")) == ([], ["NO_JOB_RECORDS"])


@pytest.mark.parametrize("ascending", [False, True])
def test_an_export_that_is_sorted_in_parts_has_the_order_of_the_pages(embedded, monkeypatch, ascending):
    monkeypatch.setattr(exports, "_ROWS_IN_A_MIB", 3)
    monkeypatch.setattr(exports, "mib_for_a_part", lambda _: 1)
    embedded.load(*(job(cores=3, cpu_us=None if n % 4 == 0 else n % 7 * 10**9 + 1) for n in range(20)))
    asked = {"orderBy": "cpuEfficiency", "ascending": ascending}
    exported = [line.partition(",")[0] for line in embedded.ask("jobs", format="csv", **asked).text.splitlines()[1:]]
    assert (len(exported), exported) == (20, [row["id"] for row in embedded.get("jobs", **asked)["rows"]])


@pytest.mark.parametrize("more", [{}, {"host": "b"}], ids=["all", "of_a_host"])
@pytest.mark.parametrize("rates", [[], [{"core_hour": "0.07"}]], ids=["unpriced", "priced"])
def test_an_export_has_the_cells_of_a_page(site, rates, more):
    site.restart(rates=rates)
    on = {"=a": 1, "b": 2}
    site.load(
        job("2024-03-09T10:00", "2024-03-11T10:00", on=on, name='=1,"2"\r\n', account="", cpu_us=123_456_789),
        job("2024-03-10T06:59:59.250", "2024-03-10T07:00:00.001", on=on, name="-é", exit_code=-1, time_limit_ms=HOUR),
        job("2024-03-10T10:00", seen="2024-03-10T10:30", on=on, live='{"allocated_cores":3}'),
        job(start=None, end="2024-03-10T10:00"),
    )

    def cells(**page):
        asked = {"since": "2024-03-10", "until": "2024-03-11", "timezone": "America/New_York", **more, **page}
        rows = csv.reader(io.StringIO(site.ask("jobs", format="csv", **asked).raise_for_status().text, newline=""))
        return [[float(cell) if re.fullmatch(r"[\d.]+(e-\d+)?", cell) else cell for cell in row] for row in rows]

    assert cells() == cells(first=100)
    assert len(cells()) == (4 if more else 5)
    assert {"2024-03-10T01:59:59.250-05:00", "2024-03-10T03:00:00.001-04:00", "'=a b"} < set(chain(*cells()))
