"""A full cluster is one that cannot take more work, and a held job does not wait."""

import json

import pytest

from support.inputs import made_up

NOON, JUST_AFTER = "2024-03-05T12:00:00", "2024-03-05T12:00:07"
IDLE_HOST = b"HOST_NAME STATUS MAX NJOBS RUN SSUSP USUSP RSV\nnode1 ok 8 0 0 0 0 0\n"


def case(name):
    return made_up(f"lsf/{name}").read_bytes()


def state(site):
    """The shares of the observed time for which it was full, and for which anything waited."""
    total = site.get("saturation", cluster="c1")["total"]
    return tuple(round((total[name] or 0) / total["hoursObserved"]) for name in ("hoursFull", "hoursWaiting"))


def load(site, *outputs):
    for output, at in zip(outputs, (NOON, JUST_AFTER, JUST_AFTER), strict=False):
        site.imported(output, at=at)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("status", [b"closed_Busy", b"closed_Excl"])
def test_hosts_that_their_work_has_closed_are_not_free(site, status, order):
    hosts = case("closed-hosts/bhosts-busy.txt").replace(b"closed_Busy", status)
    load(site, *[hosts, case("closed-hosts/bqueues.txt")][::order])
    assert state(site) == (1, 1)
    assert site.get("saturation", cluster="c1")["total"]["hoursWaitingNotFull"] == 0


def test_open_hosts_with_the_same_load_are(site):
    load(site, case("closed-hosts/bhosts-busy.txt").replace(b"closed_Busy", b"ok"), case("closed-hosts/bqueues.txt"))
    assert state(site) == (0, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_suspended_jobs_keep_their_slots(site, order):
    load(site, *[case("volclava/suspended-bhosts.txt"), case("volclava/suspended-bqueues.txt")][::order])
    assert state(site) == (1, 1)


def test_slots_that_a_preempted_job_lent_count_once(site):
    site.restart(clusters={"c1": {"capacity": [{"since": "2024-01-01", "cores": 8}]}})
    load(site, b"QUEUE_NAME PEND RUN SUSP\nnormal 0 8 4\n")
    assert site.get("saturation", cluster="c1")["total"]["utilization"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_held_jobs_do_not_wait(site, order):
    load(site, *[case("volclava/held-bqueues.txt"), case("volclava/held-bjobs.txt")][::order], IDLE_HOST)
    assert site.get("saturation", cluster="c1")["total"]["hoursWaiting"] == 0
    assert [row["pendingCores"] for row in site.get("queues")["rows"]] == [0, 0]


def test_a_hold_counts_only_while_it_lasts_and_only_for_its_own_slots(site):
    def jobs(state):
        job = {"JOBID": "1", "STAT": state, "QUEUE": "normal", "SUBMIT_TIME": "Mar  5 09:00", "MIN_REQ_PROC": "4"}
        records = [job, job | {"JOBID": "2", "STAT": "PEND", "MIN_REQ_PROC": "6"}]
        return json.dumps({"COMMAND": "bjobs", "JOBS": 2, "RECORDS": records}).encode()

    for minute, held in enumerate(["PSUSP", "PEND", "PEND", "PSUSP"]):
        at = f"2024-03-05T12:0{minute}:00"
        site.imported(b"QUEUE_NAME PEND RUN PJOBS\nnormal 10 0 2\n", at=at)
        site.imported(jobs(held), at=at)
    for queue in ({}, {"queue": "normal"}):
        total = site.get("queue-history", cluster="c1", **queue)["total"]
        assert (total["pendingCoresMean"], total["waitingJobsMean"]) == (8, 1.5)
    [row] = site.get("queues")["rows"]
    assert (row["pendingCores"], row["waitingJobs"]) == (6, 1)
