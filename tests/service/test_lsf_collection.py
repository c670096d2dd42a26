"""Collection from end to end, with stand-ins for LSF's commands."""

import json
import time

import pytest

from corehours.model.lsf.configuration import Instance, Parameter, Pool
from corehours.model.samples import QueueState, Topic
from corehours.store.tables import gauges, snapshots
from support.records import HOUR, acct, job
from support.site import answer
from support.sshd import Sshd
from support.stand_ins import Commands

START = int(time.time()) // 60 * 60_000 - 3 * HOUR
STARTED = time.strftime("%b %e %H:%M", time.gmtime(START // 1000))
RUNNING = {"JOBID": "812", "STAT": "RUN", "USER": "user01", "SUBMIT_TIME": STARTED, "START_TIME": STARTED}
HOSTS = "HOST_NAME STATUS MAX RUN RSV\nn1 ok 16 4 2\nn2 unavail 16 0 0"
USAGE = "{ echo 'Usage: command [-h] [-V]' >&2; exit 255; }"


def listing(*records):
    return json.dumps({"COMMAND": "bjobs", "JOBS": len(records), "RECORDS": records})


@pytest.fixture
def lsf(tmp_path):
    commands = Commands(tmp_path / "bin")
    commands.prints("bqueues", "QUEUE_NAME PEND RUN PJOBS\nbrief 12 4 3")
    use = "RESOURCE TOTAL RESERVED LOCATION\nsolver 3.0 2.0 n1"
    commands.script("bhosts", f"[ $1 = -s ] && echo '{use}' || echo '{HOSTS}'")
    commands.prints("bjobs", listing(RUNNING | {"EXEC_HOST": "4*n1", "RUN_TIME": "3600 second(s)"}))
    commands.prints("bparams", "    MAX_JOB_NUM = 1000\n    MBD_SLEEP_TIME = 10")
    commands.prints("lshosts", "RESOURCE VALUE LOCATION\nsolver 5 n1")
    commands.prints("lsload", "No dynamic shared resources defined")
    commands.prints("bresources", "GUARANTEED RESOURCE POOL: pool1\nTYPE: slots\nSTATUS: ok")
    commands.script("bsla", "echo 'No service class found' >&2; exit 255")
    return commands


def configure(site, commands, **more):
    site.restart(clusters={"c1": {"scheduler": "LSF", "command_prefix": commands.prefix, **more}})


def errors(site):
    return {row["source"]: row["error"] for row in answer(site.http.post("/v1/collections"))["rows"] if row["error"]}


def stored(site, topic, shape):
    with site.service.engine.reading() as session:
        seen = snapshots.as_of(session, ["c1"], topic, tuple[shape, ...])
    return {each.source: [item.name for item in each.content] for each in seen}


def test_one_round_stores_what_every_command_says(site, lsf):
    configure(site, lsf)
    assert errors(site) == {}
    assert (site.total(), site.get("clusters")["rows"][0]["cores"]) == (4, 16)
    with site.service.engine.reading() as session:
        queues = {source: states for source, _, states in gauges.latest(session, "c1")}["lsf"]
    brief = QueueState("brief", waiting_jobs=3, allocated_cores=4, pending_cores=12)
    assert set(queues) == {brief, brief._replace(queue=None, total_cores=16, reserved_cores=2, blocked_cores=0)}
    assert stored(site, Topic.PARAMETERS, Parameter) == {"bparams -a": ["MAX_JOB_NUM", "MBD_SLEEP_TIME"]}
    resources = stored(site, Topic.SHARED_RESOURCES, Instance)
    assert resources == {"bhosts -s": ["solver"], "lshosts -s": ["solver"], "lsload -s": []}
    assert stored(site, Topic.RESOURCE_POOLS, Pool) == {"bresources -g -l": ["pool1"], "bsla": []}


def test_the_final_record_replaces_the_running_job_through_rotations(site, lsf, tmp_path):
    def earlier():
        return acct(job(START, START + HOUR))

    def rotate():
        for number in (2, 1, 0):
            if (old := tmp_path / f"lsb.acct{f'.{number}' if number else ''}").exists():
                old.rename(tmp_path / f"lsb.acct.{number + 1}")

    (log := tmp_path / "lsb.acct").write_bytes(earlier())
    configure(site, lsf, logs=[f"{log}*"])
    assert (errors(site), site.total()) == ({}, 1 + 4)
    with log.open("ab") as file:
        file.write(acct(job(START + 17_000, START + 17_000 + 2 * HOUR, 4, job_id=812)))
    for _ in range(2):
        rotate()
        log.write_bytes(earlier())
    # bjobs still lists it.
    assert (errors(site), site.total()) == ({}, 3 + 8)
    lsf.script("bjobs", "echo 'No unfinished job found' >&2; exit 255")
    rotate()
    log.touch()
    assert (errors(site), site.total(), site.total("jobsStarted")) == ({}, 3 + 8, 4)


def test_an_empty_answer_clears_the_list_and_a_failure_keeps_it(embedded, lsf):
    configure(embedded, lsf)
    embedded.load(job(START, START + HOUR))
    running = (lsf.folder / "bjobs").read_text()
    for body, fails in (
        ("echo 'No unfinished job found' >&2; exit 255", False),
        ("echo 'No job found' >&2; exit 254", False),
        (f"echo '{listing()}'; exit 255", False),
        (f"echo '{listing()}'; echo 'Failed in an LSF library call' >&2; exit 255", True),
        (f"echo '{listing(RUNNING)[:-2]}'", True),
        ("exit 255", True),
        ("exit 0", True),
    ):
        lsf.script("bjobs", running)
        assert (errors(embedded), embedded.total()) == ({}, 5)
        lsf.script("bjobs", body)
        assert (list(errors(embedded)), embedded.total()) == ((["bjobs"], 5) if fails else ([], 1)), body


def test_volclava_gets_the_options_and_fields_that_it_has(embedded, lsf, tmp_path):
    record = RUNNING | {"START_TIME": time.strftime("%m/%d-%H:%M:%S", time.gmtime(START // 1000)), "EXEC_HOST": "n1"}
    refusal = "echo '<JOBINDEX> in the format string is not a valid field name.' >&2; exit 99"
    calls = tmp_path / "calls"
    lsf.script("bjobs", f"echo >> {calls}; case $4 in *jobindex*) {refusal};; esac; echo '{listing(record)}'")
    lsf.script("bhosts", f"[ \"$2\" = -X ] && {USAGE}; [ $1 = -s ] || echo '{HOSTS}'")
    lsf.script("bparams", f"[ $1 = -a ] && {USAGE}; printf 'Jobs kept:\\n    MAX_JOB_NUM = 1000\\n'")
    lsf.script("bresources", USAGE)
    (lsf.folder / "bsla").unlink()
    for expected_calls in (2, 3):
        configure(embedded, lsf)
        assert (errors(embedded), len(calls.read_text())) == ({}, expected_calls)
    assert (embedded.total("jobsStarted"), embedded.get("clusters")["rows"][0]["cores"]) == (1, 16)
    assert stored(embedded, Topic.PARAMETERS, Parameter) == {"bparams -l": ["MAX_JOB_NUM"]}


def test_slots_and_hosts_are_asked_for_in_full(embedded, lsf, tmp_path):
    calls = tmp_path / "calls"
    for command in ("bqueues", "bhosts", "bjobs"):
        lsf.script(command, f'echo {command} "$@" >> {calls}\n{(lsf.folder / command).read_text()}')
    configure(embedded, lsf)
    assert errors(embedded) == {}
    asked = calls.read_text().splitlines()
    assert {"bqueues -w -alloc", "bhosts -w -X -alloc"} <= set(asked)
    assert any({"bjobs", "-X", "nalloc_slot"} <= set(line.split()) for line in asked)


def test_a_poll_finds_a_cluster_full_whose_slots_are_suspended_and_whose_waiting_job_is_held(site, lsf):
    lsf.prints("bqueues", "QUEUE_NAME PEND RUN SUSP\nbrief 1 4 4")
    lsf.script("bhosts", "[ $1 = -s ] || echo 'HOST_NAME STATUS MAX RUN USUSP\nn1 closed_Full 8 4 4'")
    lsf.prints("bjobs", listing(RUNNING | {"STAT": "PSUSP", "QUEUE": "brief"}))
    configure(site, lsf)
    assert errors(site) == {}
    total = site.get("saturation", cluster="c1")["total"]
    # One sample stands for a minute. The hours before it are rebuilt from the list of jobs.
    assert (total["hoursFull"], total["hoursWaiting"]) == (pytest.approx(1 / 60), 0)


def test_a_log_that_no_job_has_made_yet_is_no_failure_and_one_that_goes_is(embedded, lsf, tmp_path):
    (folder := tmp_path / "logdir").mkdir()
    for pattern in (tmp_path / "unmounted" / "lsb.acct*", folder / "lsb.act*"):
        configure(embedded, lsf, logs=[str(pattern)])
        assert list(errors(embedded)) == ["logs"]
    configure(embedded, lsf, logs=[f"{folder}/lsb.acct*"])
    assert errors(embedded) == {}
    (folder / "lsb.acct").write_bytes(acct(job(START, START + HOUR)))
    assert (errors(embedded), embedded.total()) == ({}, 1 + 4)
    (folder / "lsb.acct").unlink()
    assert list(errors(embedded)) == ["logs"]


def test_a_cluster_is_as_old_as_its_oldest_source(embedded, lsf):
    configure(embedded, lsf)
    assert errors(embedded) == {}
    lsf.script("bjobs", "exit 255")
    assert list(errors(embedded)) == ["bjobs"]
    [cluster] = embedded.get("clusters")["rows"]
    times = {source["name"]: source["lastCollectedAt"] for source in cluster["sources"]}
    assert cluster["lastCollectedAt"] == times["bjobs"] < times["queues"]


def test_a_sample_is_dated_when_its_answer_came(embedded, lsf, tmp_path):
    answered = tmp_path / "answered"
    lsf.script("bqueues", f"sleep 1; date +%s%3N > {answered}; echo 'QUEUE_NAME RUN\nbrief 4'")
    configure(embedded, lsf)
    assert errors(embedded) == {}
    with embedded.service.engine.reading() as session:
        at = {source: at for source, at, _ in gauges.latest(session, "c1")}["lsf"]
    assert at > int(answered.read_text()) - 500


def test_a_daemon_that_keeps_us_waiting_meets_the_time_limit(embedded, lsf):
    lsf.script("bqueues", "while :; do echo 'LSF is down. Please wait ...' >&2; sleep 1; done")
    configure(embedded, lsf, timeout="3s")
    message = errors(embedded)["queues"]
    assert "did not finish in 3s" in message
    assert "Please wait" in message


def test_the_255_of_ssh_is_no_empty_answer(embedded, lsf, tmp_path):
    (lsf.folder / "bsla").unlink()
    with Sshd(tmp_path / "sshd") as sshd:
        configure(embedded, lsf, **sshd.settings)
        assert errors(embedded) == {}
    assert (len(failed := errors(embedded)), embedded.total()) == (5, 4)
    assert "refused" in failed["bjobs"]
