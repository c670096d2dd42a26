"""What each reader says of the time of a record that it cannot read."""

import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.registry import formats, named
from corehours.demo.writers.lsf import acct_lines
from corehours.model.enums import Result
from corehours.model.records import LoadFinding, Run, Runs, SetAside
from corehours.model.schedulers import Origin
from support.grid_engine import record

T, HOUR = 1_709_640_000, 3600  # 2024-03-05 12:00 UTC
CAPTURED_AT = (T + 30 * HOUR) * 1000


def hours(*offsets):
    return tuple((T + offset * HOUR) * 1000 for offset in offsets)


def stamp(hour, form="%Y-%m-%dT%H:%M:%S"):
    return datetime.fromtimestamp(T + hour * HOUR, UTC).strftime(form)


# Each gives job `number`, which is submitted and starts in the hour `start`, and ends in the hour `end`.
def lsf(number, start, end):
    times = dict(zip(("submitted_at", "started_at", "ended_at"), hours(start, start, end), strict=True))
    return "".join(acct_lines([Run(Origin.LSF_ACCT, "", 0, str(number), Result.COMPLETED, cores=6, **times)]))


def pbs(number, start, end, kind="E"):
    times = f"ctime={T + start * HOUR} start={T + start * HOUR} exec_host=a/0 end={T + end * HOUR}"
    return f"{stamp(end, '%m/%d/%Y %H:%M:%S')};{kind};{number}.head;user=ann {times} Exit_status=0\n"


def sacct(number, start, end):
    return f"{number}|{number}|{stamp(start)}|{stamp(start)}|{stamp(end)}|{end - start:02}:00:00|COMPLETED|4\n"


def summary(number, start, end):
    times = "startTime={},finishTime={}".format(*hours(start, end))
    names = f"appId=application_1700000000000_{number:04},name=a,user=ann,queue=q,state=FINISHED"
    return f"INFO RMAppManager$ApplicationSummary: {names},{times},finalStatus=SUCCEEDED,applicationType=SPARK\n"


def moab(number, start, end):
    times = f"SUBMITTIME={T + start * HOUR} STARTTIME={T + start * HOUR} COMPLETETIME={T + end * HOUR}"
    return f"12:00:00 {T + end * HOUR}:1 job {number} JOBEND REQUESTEDTC=4 UNAME=ann STATE=Completed {times} DPROCS=4\n"


def grid_engine(number, start, end):
    times = {"submission_time": T + start * HOUR, "start_time": T + start * HOUR, "end_time": T + end * HOUR}
    return record(job_number=number, **times)


LOGS = {"lsf-acct": lsf, "pbs-log": pbs, "slurm-sacct": sacct, "yarn-summary": summary, "moab-events": moab}
LOGS["grid-engine-accounting"] = grid_engine
HEADERS = {"slurm-sacct": "JobID|JobIDRaw|Submit|Start|End|Elapsed|State|NCPUS\n"}
# YARN's summary lines lie among any others, which are not records.
STRICT = sorted(LOGS.keys() - {"yarn-summary"})


def read(name, text, kind=SetAside):
    source = io.StringIO(HEADERS.get(name, "") + text, newline="\n")
    return [each for each in named(name).read(source, Hints(ZoneInfo("UTC"), CAPTURED_AT)) if isinstance(each, kind)]


def log(name, *ends):
    return "".join(LOGS[name](end, end - 1, end) for end in ends)


@pytest.mark.parametrize("name", STRICT)
@pytest.mark.parametrize("stray", ["\0\0\0\0\n", "some other words\n"])
def test_a_line_with_no_time_lies_between_the_ends_beside_it(name, stray):
    [lost] = read(name, log(name, 1, 2) + stray + log(name, 5, 9))
    assert (lost.at, lost.around, lost.is_cut, lost.holds_usage) == (None, hours(2, 5), False, True)


@pytest.mark.parametrize("name", STRICT)
def test_the_last_run_of_a_file_counts_as_a_neighbour_and_one_side_will_do(name):
    between, below = read(name, log(name, 2) + "\0\0\n" + log(name, 5) + "\0\0\n")
    assert (between.around, below.around, below.holds_usage) == (hours(2, 5), hours(5, 5), True)


@pytest.mark.parametrize("name", ["lsf-acct", "slurm-sacct", "yarn-summary"])
def test_a_record_whose_end_is_unreadable_reaches_back_to_its_own_start(name):
    end = stamp(3) if name == "slurm-sacct" else str(T + 3 * HOUR)
    damaged = LOGS[name](7, -40, 3).replace(end, "x", 1)
    [lost] = read(name, log(name, 2) + damaged + log(name, 5))
    assert (lost.at, lost.around) == (None, hours(-40, 5))


def test_sacct_lists_by_submission_so_a_start_and_a_run_time_reach_past_the_neighbours():
    [lost] = read("slurm-sacct", sacct(1, 1, 2) + sacct(2, 2, 90).replace(stamp(90), "x") + sacct(3, 4, 5))
    assert lost.around == hours(2, 90)


def test_lsf_keeps_the_times_on_both_sides_of_a_damaged_count():
    damaged = lsf(7, -40, 3).replace(f" 6 {T - 40 * HOUR} ", f" 6x {T - 40 * HOUR} ")
    [lost] = read("lsf-acct", lsf(1, 1, 2) + damaged + lsf(2, 4, 5))
    assert (lost.at, lost.around) == (None, hours(-40, 5))


@pytest.mark.parametrize("name", LOGS)
def test_only_the_record_in_which_the_text_stops_is_cut(name):
    half = LOGS[name](7, 3, 4)[:100].removesuffix("4\n")[:-3]
    early, last = read(name, log(name, 1) + half + " DPROCS=x\n" + log(name, 2) + half)
    assert (early.is_cut, last.is_cut, last.holds_usage) == (False, True, True)


@pytest.mark.parametrize("name", STRICT)
@pytest.mark.parametrize("below", ["[root@head1 logdir]# ", "Connection to head1 closed.\n"])
def test_a_title_or_a_prompt_outside_a_log_holds_no_usage(name, below):
    lost = read(name, "Accounting of March 2024\n" + log(name, 1, 2) + below)
    assert {(each.holds_usage, each.is_cut) for each in lost} == {(False, False)}


def test_a_pbs_start_holds_no_usage_unless_the_text_stops_in_it():
    start = pbs(7, 3, 3, "S")
    [unreadable] = read("pbs-log", start.replace("start=", "start=x"))
    [cut] = read("pbs-log", start[:60])
    assert (unreadable.holds_usage, cut.holds_usage, cut.is_cut, cut.around[1:]) == (False, True, True, hours(3))


def slurm_job(number, start, end):
    times = {"submission": T + start * HOUR, "start": T + start * HOUR, "end": T + end * HOUR, "elapsed": HOUR}
    return json.dumps({"account": "a", "job_id": number, "time": times, "state": {"current": "COMPLETED"}})


def test_a_job_of_slurms_json_lies_between_its_neighbours_and_is_cut_only_if_the_document_is():
    jobs = [slurm_job(1, 0, 1), slurm_job(2, 1, 2), '{"account": oops}', slurm_job(3, 4, 5), '{"account": oops}']
    document = '{"jobs": [\n' + ",\n".join(jobs) + "\n]}\n"
    assert [(each.around, each.is_cut) for each in read("slurm-json", document)] == [
        (hours(2, 5), False),
        (hours(5, 5), False),
    ]
    assert [each.is_cut for each in read("slurm-json", document[:-8])] == [False, True]
    assert [each.is_cut for each in read("slurm-json", '{"jobs": [' + jobs[0])] == [True]


def application(number, start, end):
    started_at, ended_at = hours(start, end)
    key = f"application_{hours(-100)[0]}_{number:04}"
    return {"id": key, "state": "FINISHED", "startedTime": started_at, "finishedTime": ended_at}


def reply(*applications):
    return json.dumps({"apps": {"app": applications}}, indent=1)


def test_yarn_lists_in_no_order_so_a_cut_application_may_have_any_time_of_the_reply():
    text = reply(application(1, 8, 9), application(2, 0, 1), application(3, 3, 4), application(4, 4, 5))
    [lost] = read("yarn-apps", text[: text.rindex('"state"')])
    assert (lost.around, lost.is_cut) == (hours(1, 9), True)


def test_hidden_times_lie_between_the_epoch_of_the_id_and_the_capture():
    text = reply(application(1, 0, 1) | {"startedTime": 0, "finishedTime": 0})
    [lost], [finding] = read("yarn-apps", text), read("yarn-apps", text, LoadFinding)
    assert (lost.at, lost.around) == (None, hours(-100, 30))
    assert (finding.at, finding.stretch, finding.mended_by) == (*hours(12), hours(-100, 36), "yarn-summary")


def test_every_format_with_ended_runs_or_figures_has_usage():
    with_usage = {name for name, kind in formats().items() if kind.has_usage}
    assert with_usage == {*LOGS, "slurm-json", "yarn-apps", "moab-profile", "rtm-daily"}


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("lsf-acct", '"JOB_NEW" "10.1" 17000'),
        ("pbs-log", "03/05/2024 15:00:00;Q;7.head;queue=lo"),
        ("moab-events", f"12:00:00 {T + 3 * HOUR}:1 node c1 NODEUP STATE=Id"),
        ("yarn-summary", "2024-03-05 15:00:00,123 INFO resourcemanager.RMAppMan"),
    ],
)
def test_a_cut_in_a_line_that_is_no_run_shows_too(name, last):
    assert read(name, log(name, 1, 2) + last + "\n") == []
    [cut] = read(name, log(name, 1, 2) + last)
    assert (cut.is_cut, cut.holds_usage, cut.around) == (True, True, hours(2, 2))


def test_a_cut_in_a_jobs_name_shows_though_the_job_loads():
    text = "JobID|Start|End|NCPUS|JobName\n" + f"1|{stamp(1)}|{stamp(2)}|4|fol"
    assert (len(read("slurm-sacct", text, Runs)), [each.is_cut for each in read("slurm-sacct", text)]) == (1, [True])
