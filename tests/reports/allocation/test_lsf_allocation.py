"""What LSF really allocated, from its files to the answers."""

import json
from itertools import permutations

import pytest
from xxhash import xxh3_128_hexdigest

from support.inputs import made_up
from support.records import acct, job, ms

CAPTURED = "2026-12-29T10:09:35+01:00"
ZONE = "Europe/Brussels"


def case(name):
    return made_up(f"lsf/{name}").read_bytes()


def jobs(site, **parameters):
    return site.get("jobs", **parameters)["rows"]


def findings(site, code):
    return [row["message"] for row in site.get("findings")["rows"] if row["code"] == code]


def test_suspended_time_is_not_billed_and_stays_in_the_daily_statistics(site):
    site.imported(case("suspended.acct"))
    assert site.total() == 4
    assert sum(site.by_day().values()) == pytest.approx(4)
    assert jobs(site)[0]["suspendedSeconds"] == 9 * 3600
    assert site.get("daily-statistics", summarize=True)["rows"][0]["slotSeconds"] == 40 * 3600


def test_an_exclusive_job_holds_all_its_slots(site):
    site.imported(case("exclusive.acct"))
    assert (site.total(), site.by_key(groupBy="host")) == (32, {"n1": 32})


def test_gpus_with_no_unit_are_for_each_host_unless_the_site_says_task(site):
    site.imported(case("gpus-without-unit.acct"))
    assert (site.total("gpuHours"), site.codes(measures="gpuHours")) == (4, [])
    site.restart(clusters={"c1": {"gpus_per_task": True}})
    assert site.imported(case("gpus-without-unit.acct"))["new"] == 0
    assert (site.total("gpuHours"), findings(site, "COPIES_DISAGREE")) == (8 * 2 + 2, [])


@pytest.mark.parametrize(
    ("request_", "settings", "gib"),
    [
        ("mem=2048.00", {}, 4),
        ("mem=2048.00/task", {}, 12),
        ("mem=2048.00/job", {}, 2),
        ("mem=2048.00", {"memory_per_task": True}, 12),
        ("mem=3.00", {"memory_unit": "GB"}, 6),
        ("mem=512MB:duration=1h", {"memory_unit": "GB"}, 1),
        ("mem=(100 200):duration=(1 2)", {}, None),
        ("swp=2048.00", {}, None),
    ],
)
def test_requested_memory(embedded, request_, settings, gib):
    line = acct(job(on={"n1": 4, "n2": 2}, requested_memory_kib=1024)).replace(b"mem=1.00/job", request_.encode())
    embedded.restart(clusters={"c1": settings})
    embedded.imported(line)
    assert embedded.total("memoryGibHours") == gib


def test_the_gpu_model_that_a_job_selects_is_kept(embedded):
    line = acct(job(gpus=1)).replace(b"type == local", b"(gpu_model0=='TeslaV100') && type == local")
    embedded.imported(line)
    assert jobs(embedded)[0]["gpuModel"] == "TeslaV100"


def resize(at, kind, before, changed):
    start, at = ms("2024-03-05T10:00") // 1000, ms(f"2024-03-05T{at}") // 1000
    lists = " ".join(f"{len(hosts)} " + " ".join(f'"{host}"' for host in hosts) for hosts in (before, changed))
    return f'"JOB_RESIZE" "10.1" {at} 9 0 {start} 1001 "user01" {kind} {start} {lists}\n'.encode()


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_resized_job_counts_each_allocation_in_any_order_of_loading(site, order):
    records = [
        resize("11:00", 0, ["4*n1"], ["4*n2"]),
        resize("13:00", 1, ["4*n1", "4*n2"], ["2*n1", "4*n2"]),
        acct(job(end="2024-03-05T16:00", on={"n1": 2}, job_id=9)),
    ]
    for place in (*order, *order):
        assert site.imported(records[place])["setAside"] == 0
    assert site.total() == 4 * 1 + 8 * 2 + 2 * 3
    assert site.by_key(groupBy="host") == pytest.approx({"n1": 4 + 8 + 6, "n2": 8})
    assert (site.total("nodeHours"), site.total("jobsEnded")) == (1 + 4 + 3, 1)


@pytest.mark.parametrize(("per", "hours"), [("host", 2 + 1), ("task", 8 + 2), ("job", 1 + 1)])
def test_gpus_and_memory_follow_a_resize_as_they_were_reserved(embedded, per, hours):
    end = acct(job(end="2024-03-05T12:00", on={"n1": 2}, job_id=9, gpus=1, requested_memory_kib=1 << 20))
    end = end.replace(b"/host", f"/{per}".encode()).replace(b"/job", f"/{per}".encode())
    embedded.imported(resize("11:00", 1, ["4*n1", "4*n2"], ["2*n1", "4*n2"]) + end)
    assert (embedded.total("gpuHours"), embedded.total("memoryGibHours")) == (hours, hours)


def test_forgetting_an_earlier_attempt_leaves_the_resizes_of_the_next(site):
    earlier = job("2024-03-04T22:00", "2024-03-04T23:00", job_id=9)
    later = job(end="2024-03-05T12:00", on={"n1": 2}, job_id=9, submit=earlier.submitted_at)
    site.imported(acct(earlier) + resize("11:00", 1, ["8*n1"], ["6*n1"]) + acct(later))
    assert site.http.delete("/v1/clusters/c1", params={"period": "2024-03-04"}).is_success
    site.imported(acct(earlier))
    assert site.total() == 1 + 8 + 2


def test_a_setting_that_is_changed_back_is_not_lost_to_the_digest(embedded):
    log = case("gpus-without-unit.acct")
    for per_task in (False, True):
        embedded.restart(clusters={"c1": {"gpus_per_task": per_task}})
        embedded.imported(log)
    embedded.restart(clusters={})
    assert embedded.upload(b"", digest=xxh3_128_hexdigest(log)).status_code == 404


def test_a_resize_that_cannot_be_read_is_a_finding(embedded):
    receipt = embedded.imported(resize("11:00", 7, ["n1"], ["n2"]) + acct(job(end="2024-03-05T16:00", job_id=9)))
    [message] = findings(embedded, "RECORD_SET_ASIDE")
    assert (receipt["setAside"], "JOB_RESIZE" in message) == (1, True)


def test_a_running_job_holds_its_allocated_slots_and_gpus(site):
    site.imported(case("bjobs-nalloc-slot.json"))
    [row] = jobs(site)
    assert (row["cores"], row["nodes"], row["gpus"], site.total(), site.total("gpuHours")) == (4, 2, 2, 4, 2)


def load_requeue(site, order):
    first_attempt = case("volclava/requeue.acct").splitlines(keepends=True)[0]
    for content in [first_attempt, case("volclava/requeue-bjobs.json")][::order]:
        site.imported(content, at=CAPTURED, timezone=ZONE)


@pytest.mark.parametrize("order", [1, -1])
def test_a_requeued_job_is_submitted_once_and_waits_again(site, order):
    load_requeue(site, order)
    assert sorted(row["result"] for row in jobs(site, jobId="17")) == ["REQUEUED", "WAITING"]
    assert (site.total("jobsSubmitted", account="beta", user="cy"), site.total("jobsEnded")) == (1, 0)

    site.imported(case("volclava/requeue.acct"))
    assert sorted(row["result"] for row in jobs(site, jobId="17")) == ["COMPLETED", "REQUEUED"]
    mine = {"account": "beta", "user": "cy"}
    assert (site.total("jobsSubmitted", **mine), site.total("jobsEnded", **mine)) == (1, 1)
    assert site.total(**mine) * 3600 == pytest.approx(36 + 80)


def listing(*changes):
    running = {"JOBID": "5", "STAT": "RUN", "USER": "user01", "SUBMIT_TIME": "Mar  5 09:30", "EXEC_HOST": "2*n1"}
    records = [running | {"START_TIME": "Mar  5 10:00"} | change for change in changes]
    return json.dumps({"COMMAND": "bjobs", "JOBS": len(records), "RECORDS": records}).encode()


def test_a_run_that_was_seen_and_never_logged_is_a_finding_until_its_record_comes(site):
    site.imported(listing({}), at="2024-03-05T12:00")
    site.imported(listing(), at="2024-03-05T12:30")
    [message] = findings(site, "NEVER_ENDED")
    assert "Job 5 was seen running for 4.00 core-hours" in message
    site.imported(acct(job("2024-03-05T10:00:20", "2024-03-05T12:15:20", 2, submit="2024-03-05T09:30:10", job_id=5)))
    assert (findings(site, "NEVER_ENDED"), site.total(), len(jobs(site))) == ([], 4.5, 1)


def test_an_attempt_that_only_bjobs_saw_is_a_finding_though_the_next_is_logged(site):
    site.imported(listing({}), at="2024-03-05T12:00")
    site.imported(acct(job("2024-03-05T13:00", "2024-03-05T14:00", 2, submit="2024-03-05T09:30", job_id=5)))
    site.imported(listing(), at="2024-03-05T15:00")
    assert (len(findings(site, "NEVER_ENDED")), site.total()) == (1, 2)


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        ({}, None),
        ({"START_TIME": "03/05-10:00:33"}, None),
        ({"PEND_TIME": "1785"}, 1785),
        ({"SUBMIT_TIME": "Mar  5 09:30:50 2024", "START_TIME": "Mar  5 10:00:10 2024"}, 1760),
    ],
)
def test_a_running_jobs_wait_is_exact_or_unknown(embedded, fields, seconds):
    embedded.imported(listing(fields), at="2024-03-05T12:00")
    assert jobs(embedded)[0]["waitSeconds"] == seconds


def test_a_command_that_ends_in_brackets_is_no_array_element(embedded):
    named = [{"JOBID": str(number), "JOB_NAME": name} for number, name in enumerate(["echo a[7]", "./a[7]", "a[7]"], 4)]
    embedded.imported(listing(*named), at="2024-03-05T12:00")
    assert sorted(row["jobId"] for row in jobs(embedded)) == ["4", "5", "6[7]"]
