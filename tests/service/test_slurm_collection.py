"""Collection from end to end, with stand-ins for Slurm's commands."""

import json
import sys
import time
from datetime import UTC, datetime
from itertools import pairwise
from threading import Event
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.slurm import sources
from corehours.adapters.source import Checkpoint, Poll
from corehours.model.records import ClusterName, Runs, Watched
from corehours.model.samples import Size
from corehours.model.settings.declared import ClusterSettings
from corehours.model.time import clock
from support.records import HOUR, ms
from support.site import answer
from support.stand_ins import Commands

DAY = 24 * HOUR
NOW = int(time.time()) * 1000
SINFO = """NODELIST|PARTITION|CPUS(A/I/O/T)|STATE|GRES
n1|main|8/0/0/8|allocated|gpu:2
n1|brief|8/0/0/8|allocated|gpu:2
n2|main|0/0/8/8|down*|gpu:2"""
# It picks jobs as slurmdbd does, and prints the columns that it is asked for.
SACCT = """
import json, os, sys
from datetime import datetime
from pathlib import Path

here = Path(__file__).parent
options = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
assert os.environ["TZ"] == "UTC0" and {"allusers", "duplicates"} <= set(options)
since, until = options.get("starttime", "1970-01-01T00:00:00"), options.get("endtime", "2099-01-01T00:00:00")
columns, ids = options["format"].split(","), options.get("jobs")
with (here / "calls").open("a") as calls:
    print(since, until, ids or options.get("state", "any"), file=calls)
if ids and (here / "fails-by-id").exists():
    sys.exit("sacct: error: Problem talking to the database: Connection refused")
seconds = (datetime.fromisoformat(until) - datetime.fromisoformat(since)).total_seconds()
if not ids and (here / "max-range").exists() and seconds > int((here / "max-range").read_text()):
    sys.exit("sacct: error: slurmdbd: Too wide of a date range in query")
if not ids and (here / "fails-from").exists() and until > (here / "fails-from").read_text():
    sys.exit("sacct: error: Problem talking to the database: Connection refused")
print(*columns, sep=options["delimiter"])
for job in json.loads((here / "jobs").read_text()):
    if ids and job["JobIDRaw"] not in ids.split(","):
        continue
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
        self.prints("sinfo", SINFO)
        self.prints("squeue", "JOBID|PARTITION|STATE|CPUS|REASON\n1|main|RUNNING|8|None\n2|main|PENDING|6|Resources")
        self.holds()

    def holds(self, *jobs):
        (self.folder / "jobs").write_text(json.dumps(jobs))

    def calls(self):
        """Those since the last look."""
        calls = [line.split() for line in (self.folder / "calls").read_text().splitlines()]
        (self.folder / "calls").unlink()
        return calls

    def windows(self):
        return [(ms(since), ms(until)) for since, until, selection in self.calls() if selection == "any"]

    def asked_ids(self):
        return [selection for _, _, selection in self.calls() if selection[0].isdigit()]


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


@pytest.mark.parametrize("job_id", ["7", "5_2", "6+1"])
def test_a_runaway_job_that_was_fixed_is_no_longer_billed(embedded, slurm, job_id):
    sound = record(8, NOW - 2 * HOUR, 2, "RUNNING")
    slurm.holds(record(7, NOW - 30 * HOUR, 30, "RUNNING", JobID=job_id), sound)
    configure(embedded, slurm)
    assert (errors(embedded), embedded.total(), slurm.asked_ids()) == ({}, 120 + 8, [])

    # sacctmgr sets the end to the start. Ids wrap round, so another job had this one long ago.
    slurm.holds(record(7, NOW - 300 * DAY, 1), record(7, NOW - 30 * HOUR, 0, JobID=job_id), sound)
    assert (errors(embedded), embedded.total(), slurm.asked_ids()) == ({}, 8, ["7"])
    assert (errors(embedded), slurm.asked_ids(), len(embedded.get("jobs")["rows"])) == ({}, [], 2)


def test_a_running_job_that_slurm_has_purged_is_asked_for_once_a_day(embedded, slurm, monkeypatch):
    slurm.holds(record(7, NOW - 3 * HOUR, 3, "RUNNING"))
    configure(embedded, slurm)
    assert errors(embedded) == {}
    slurm.holds()
    assert (errors(embedded), errors(embedded), slurm.asked_ids()) == ({}, {}, ["7"])
    later = clock.now() + DAY
    monkeypatch.setattr(clock, "now", lambda: later)
    assert (errors(embedded), slurm.asked_ids()) == ({}, ["7"])


def test_a_long_job_that_outlived_a_purge_does_not_vouch_for_the_purged_days(embedded, slurm):
    first = NOW // DAY * DAY - 5 * DAY
    kept = [record(100 + hour, first + hour * HOUR, 1) for hour in range(4 * 24)]
    slurm.holds(record(7, first - 3 * DAY, 4 * 24), *kept)
    configure(embedded, slurm, days=12)
    assert errors(embedded) == {}
    assert embedded.codes(since=(first - 3 * DAY) // 1000, until=(first + 3 * DAY) // 1000) == ["LOG_MAY_BE_MISSING"]


def test_a_failure_to_ask_by_id_shows_and_is_tried_again(embedded, slurm):
    slurm.holds(record(7, NOW - 30 * HOUR, 30, "RUNNING"))
    configure(embedded, slurm)
    assert errors(embedded) == {}
    slurm.holds(record(7, NOW - 30 * HOUR, 0), record(8, NOW - HOUR, 1))
    (slurm.folder / "fails-by-id").touch()
    assert ("still count" in errors(embedded)["sacct"], embedded.total()) == (True, 120 + 4)
    (slurm.folder / "fails-by-id").unlink()
    assert (errors(embedded), embedded.total()) == ({}, 4)


def test_imported_running_jobs_are_asked_for_if_slurm_can_have_their_ids(embedded, slurm):
    configure(embedded, slurm)
    lines = "".join(f"{job}|{stamp(NOW - 9 * DAY)}|Unknown|3600|RUNNING|4\n" for job in ("7", "5_2", "0", "4294967294"))
    embedded.imported(f"JobID|Start|End|ElapsedRaw|State|NCPUS\n{lines}".encode(), timezone="UTC")
    slurm.holds(record(7, NOW - 9 * DAY, 0))
    assert (errors(embedded), slurm.asked_ids(), embedded.total()) == ({}, ["7"], 12)


def test_max_query_time_range_is_remembered_across_a_restart(embedded, slurm):
    slurm.holds(record(1, (NOW - 3 * DAY) // DAY * DAY + HOUR, 1), record(2, NOW - 2 * HOUR, 2))
    (slurm.folder / "max-range").write_text(str(20 * 3600))
    configure(embedded, slurm, days=2)
    assert (errors(embedded), embedded.total()) == ({}, 8)
    configure(embedded, slurm, days=3)
    assert (errors(embedded), embedded.total()) == ({}, 12)
    assert sum(until - since > 20 * HOUR for since, until in slurm.windows()) == 1


def test_a_range_shorter_than_the_overlap_is_met_and_a_useless_one_is_named(embedded, slurm):
    configure(embedded, slurm, days=1)
    assert errors(embedded) == {}
    slurm.holds(record(1, NOW - 3 * HOUR // 2, 1))
    (slurm.folder / "max-range").write_text("2400")
    assert (errors(embedded), embedded.total()) == ({}, 4)
    (slurm.folder / "max-range").write_text("60")
    assert "MaxQueryTimeRange" in errors(embedded)["sacct"]


def test_samples_and_waiting_jobs_are_dated_when_the_answer_came(slurm, monkeypatch):
    def late_by_an_hour_for_each_command(poll):
        return poll.hints.at + HOUR * len((slurm.folder / "answers").read_text())

    for name in ("sinfo", "squeue", "sacct"):
        slurm.script(name, f"printf . >> {slurm.folder}/answers\n{(slurm.folder / name).read_text()}")
    slurm.holds(record(1, NOW - HOUR, 0, "PENDING", Start="Unknown", End="Unknown"))
    monkeypatch.setattr(Poll, "now", late_by_an_hour_for_each_command)
    settings = ClusterSettings(command_prefix=tuple(slurm.prefix))
    poll = Poll(settings, Hints(ZoneInfo("UTC"), NOW), {"since": NOW - HOUR, "until": NOW, "reviewed_at": NOW}, Event())
    jobs, queues = sources(settings)
    _, size, *_, gauges = queues.poll(poll)
    [waiting] = (item.table["seen_at"][0].as_py() for item in jobs.poll(poll) if isinstance(item, Runs))
    assert (size.at, gauges.at, waiting) == (NOW + HOUR, NOW + 2 * HOUR, NOW + 3 * HOUR)


def polled(slurm, now, state=None):
    settings = ClusterSettings(command_prefix=tuple(slurm.prefix))
    state = state or {"since": NOW - 9 * DAY, "until": NOW - 9 * DAY, "reviewed_at": NOW}
    return list(sources(settings)[0].poll(Poll(settings, Hints(ZoneInfo("UTC"), now), state, Event())))


def test_polls_vouch_from_the_first_ended_run_up_to_their_own_time(slurm):
    runaway = record(1, NOW - 400 * DAY, 1, "RUNNING")
    slurm.holds(runaway, record(2, NOW - 7 * DAY, 1, Cluster="Alpha"))
    items = polled(slurm, NOW)
    watched = [item for item in items if isinstance(item, Watched)]
    assert (watched[0].since, watched[-1].until, items[0].has_usage) == (NOW - 7 * DAY + HOUR, NOW, True)
    assert all(before.until == after.since for before, after in pairwise(watched))
    assert all(isinstance(after, Checkpoint) for item, after in pairwise(items) if item in watched)
    assert ClusterName("alpha") in items

    slurm.holds()
    later = polled(slurm, NOW + HOUR, items[-1].state)
    assert [item[1:] for item in later if isinstance(item, Watched)] == [(NOW - HOUR, NOW + HOUR)]


def test_polls_that_never_gave_a_run_vouch_for_nothing(slurm):
    assert not any(isinstance(item, Watched) for item in polled(slurm, NOW))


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


def test_a_poll_gives_the_size_of_the_cluster_and_of_each_partition(slurm):
    settings = ClusterSettings(command_prefix=tuple(slurm.prefix))
    items = sources(settings)[1].poll(Poll(settings, Hints(ZoneInfo("UTC"), NOW), None, Event()))
    sizes = {item.queue: (item.cores, item.down_cores, item.gpus) for item in items if isinstance(item, Size)}
    assert sizes == {None: (8, 8, 2), "main": (8, 8, 2), "brief": (8, 0, 2)}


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
