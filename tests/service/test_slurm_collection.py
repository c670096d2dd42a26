"""Collection from end to end, with stand-ins for Slurm's commands."""

import json
import sys
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from corehours.model.time import clock
from support.records import HOUR, ms
from support.site import answer
from support.stand_ins import Commands

DAY = 24 * HOUR
NOW = int(time.time()) * 1000
# It picks jobs as slurmdbd does, and prints the columns that it is asked for.
SACCT = """
import json, os, sys
from pathlib import Path

here = Path(__file__).parent
options = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
assert os.environ["TZ"] == "UTC0" and {"allusers", "duplicates"} <= set(options)
since, until, columns = options["starttime"], options["endtime"], options["format"].split(",")
with (here / "calls").open("a") as calls:
    print(since, until, options.get("state", "any"), file=calls)
if (here / "fails-from").exists() and until > (here / "fails-from").read_text():
    sys.exit("sacct: error: Problem talking to the database: Connection refused")
print(*columns, sep=options["delimiter"])
for job in json.loads((here / "jobs").read_text()):
    by_state = job["State"] in options.get("state", "") and since <= job["End"] <= until
    if by_state or ("state" not in options and job["Eligible"] < until and job["End"] >= since):
        print(*(job.get(name, "") for name in columns), sep=options["delimiter"])
"""


def stamp(at):
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}"


def record(number, start, hours, state="COMPLETED", **more):
    return {
        **dict.fromkeys(("JobID", "JobIDRaw"), str(number)),
        **dict.fromkeys(("Submit", "Eligible", "Start"), stamp(start)),
        "End": "Unknown" if state == "RUNNING" else stamp(start + hours * HOUR),
        "ElapsedRaw": str(hours * 3600),
        "State": state,
        "User": "user01",
        "NCPUS": "4",
        "NodeList": "n1",
    } | more


class Slurm(Commands):
    def __init__(self, folder):
        super().__init__(folder)
        (folder / "sacct.py").write_text(SACCT)
        self.script("sacct", f'exec {sys.executable} -S {folder}/sacct.py "$@"')
        self.prints("sinfo", "NODELIST|PARTITION|CPUS(A/I/O/T)\nn1|main|8/0/0/8\nn1|brief|8/0/0/8\nn2|main|0/0/8/8")
        self.prints("squeue", "JOBID|PARTITION|STATE|CPUS|REASON\n1|main|RUNNING|8|None\n2|main|PENDING|6|Resources")
        self.holds()

    def holds(self, *jobs):
        (self.folder / "jobs").write_text(json.dumps(jobs))

    def windows(self):
        """Those asked for since the last look."""
        calls = [line.split() for line in (self.folder / "calls").read_text().splitlines()]
        (self.folder / "calls").unlink()
        return [(ms(since), ms(until)) for since, until, state in calls if state == "any"]


@pytest.fixture
def slurm(tmp_path):
    return Slurm(tmp_path / "bin")


def configure(site, slurm, days=2, **more):
    settings = {"scheduler": "SLURM", "command_prefix": slurm.prefix, "backfill_since": stamp(NOW - days * DAY)[:10]}
    site.restart(clusters={"c1": settings | more})


def errors(site):
    return {row["source"]: row["error"] for row in answer(site.http.post("/v1/collections"))["rows"] if row["error"]}


def test_history_comes_in_pieces_and_later_polls_overlap_across_a_restart(embedded, slurm):
    slurm.holds(record(1, NOW - 19 * DAY, 240), record(2, NOW - 2 * HOUR, 1, "RUNNING"))
    configure(embedded, slurm, days=20)
    assert (errors(embedded), embedded.total()) == ({}, 960 + 4)
    pieces = slurm.windows()
    assert (pieces[0][0], len(pieces) > 2, pieces[-1][1] > NOW) == ((NOW - 20 * DAY) // DAY * DAY, True, True)
    assert all(before[1] == after[0] for before, after in pairwise(pieces))

    slurm.holds(record(2, NOW - 2 * HOUR, 2, End=stamp(clock.now())))
    embedded.restart()
    assert (errors(embedded), embedded.total(), embedded.total("jobsEnded")) == ({}, 960 + 8, 2)
    [(since, _)] = slurm.windows()
    assert NOW - HOUR <= since <= clock.now() - HOUR


def test_a_failure_loses_nothing_and_the_next_piece_is_smaller(embedded, slurm):
    slurm.holds(record(1, NOW - 10 * DAY, 1), record(2, NOW - 2 * DAY, 2))
    (slurm.folder / "fails-from").write_text(stamp(NOW - 5 * DAY))
    configure(embedded, slurm, days=10)
    assert "Connection refused" in errors(embedded)["sacct"]
    assert embedded.total() == 4
    failed = slurm.windows()[-1]
    (slurm.folder / "fails-from").unlink()
    assert (errors(embedded), embedded.total()) == ({}, 12)
    retried = slurm.windows()[0]
    assert retried[0] <= failed[0] < retried[1] < failed[1]


@pytest.mark.parametrize("body", ["exit 0", "echo 'JobID|Start|End'; echo 'sacct: error: slurmdbd: Timeout' >&2"])
def test_a_doubtful_success_does_not_move_the_position(embedded, slurm, body):
    working = (slurm.folder / "sacct").read_text()
    slurm.holds(record(1, NOW - DAY, 1))
    slurm.script("sacct", body)
    configure(embedded, slurm)
    assert list(errors(embedded)) == ["sacct"]
    slurm.script("sacct", working)
    assert (errors(embedded), embedded.total()) == ({}, 4)


def test_an_earlier_backfill_since_fetches_the_older_jobs(embedded, slurm):
    slurm.holds(record(1, NOW - 5 * DAY, 1), record(2, NOW - DAY, 2))
    for days, core_hours in ((2, 8), (6, 12)):
        configure(embedded, slurm, days)
        assert (errors(embedded), embedded.total()) == ({}, core_hours)


def test_a_record_that_reached_the_database_late_is_found_a_day_later(embedded, slurm, monkeypatch):
    configure(embedded, slurm)
    assert errors(embedded) == {}
    slurm.holds(record(1, NOW - DAY, 1))
    assert (errors(embedded), embedded.total()) == ({}, None)
    later = clock.now() + DAY
    monkeypatch.setattr(clock, "now", lambda: later)
    assert (errors(embedded), embedded.total()) == ({}, 4)


def test_a_job_cancelled_while_held_is_found(embedded, slurm):
    slurm.holds(record(1, NOW - DAY, 0, "CANCELLED", Eligible="Unknown", Start="None", NodeList="None assigned"))
    configure(embedded, slurm, timezone="Asia/Tokyo")
    assert (errors(embedded), embedded.total("jobsNeverStarted")) == ({}, 1)
    assert datetime.fromisoformat(embedded.get("jobs")["rows"][0]["endedAt"]).timestamp() * 1000 == NOW - DAY


def test_a_name_cannot_pass_for_another_record(embedded, slurm):
    forged = record(2, NOW - DAY, 10, User="user02")
    name = "x\n" + "|".join(forged) + "\n" + "|".join(forged.values())
    slurm.holds(record(1, NOW - DAY, 1, JobName=name))
    configure(embedded, slurm)
    assert (errors(embedded), embedded.by_key(groupBy="user")) == ({}, {"user01": 4})
    assert embedded.get("jobs")["rows"][0]["name"] == name


def test_sinfo_and_squeue_answer_queues_and_saturation(embedded, slurm):
    configure(embedded, slurm)
    assert (errors(embedded), embedded.get("clusters")["rows"][0]["cores"]) == ({}, 8)
    queues = {row["name"]: (row["allocatedCores"], row["pendingCores"]) for row in embedded.get("queues")["rows"]}
    assert queues == {"main": (8, 6), "brief": (0, 0)}
    total = embedded.get("saturation", cluster="c1")["total"]
    assert (total["utilization"], total["waitingCoresWhenFullMean"], total["reconstructed"]) == (1, 6, False)

    slurm.prints("squeue", "JOBID|PARTITION|STATE|CPUS|REASON\n1|main")
    assert "2 columns, not 5" in errors(embedded)["queues"]
    assert embedded.get("queues")["rows"][1]["pendingCores"] == 6
