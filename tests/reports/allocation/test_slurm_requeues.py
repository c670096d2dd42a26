"""Slurm gives a job that it requeues itself a new submit time."""

import pytest

from support.inputs import made_up

HEADER, *ROWS = made_up("slurm/requeued.sacct").read_bytes().splitlines(keepends=True)
COUNTS = ("jobsSubmitted", "jobsEnded", "coreHours")


@pytest.mark.parametrize("files", [[ROWS], [[row] for row in ROWS], [[row] for row in reversed(ROWS)]])
def test_its_own_requeues_are_one_job_and_each_run_keeps_its_result(site, files):
    for rows in files * 2:
        site.imported(HEADER + b"".join(rows))
    assert [site.total(measure) for measure in COUNTS] == [3, 3, 36]
    assert site.by_key(groupBy="result") == {"COMPLETED": 12, "REQUEUED": 8, "PREEMPTED": 8, "NODE_FAILURE": 8}
    assert site.http.post("/v1/checks").json()["faults"] == []


def test_a_preempted_job_that_never_came_back_has_ended(site):
    reused_id = ROWS[5].replace(b"2026-09-21", b"2026-11-21")
    site.imported(HEADER + ROWS[3] + reused_id)
    assert [site.total(measure) for measure in COUNTS] == [2, 2, 8]
