from collections import Counter

import pytest

from corehours.adapters.registry import FORMATS
from corehours.model.limits import RECORD_BYTES
from corehours.model.records import Run, SetAside
from support.reading import records_of
from support.samples import sample

SUMMARY, APPS = FORMATS["yarn-summary"], FORMATS["yarn-apps"]
HISTORY = "yarn/3.4.1-capacity/history"
ID, T = "application_1690000000000_0042", 1_700_000_000_000
PREFIX = "2023-11-14 22:14:24,000 INFO resourcemanager.RMAppManager$ApplicationSummary: "
OTHER = "2023-11-14 22:14:20,000 INFO org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl: a node is up\n"


def line(name="etl", prefix=PREFIX, diagnostics="none"):
    return (
        f"{prefix}appId={ID},name={name},user=user01,queue=root.a,state=FINISHED,trackingUrl=N/A,startTime={T},"
        f"launchTime={T + 4000},finishTime={T + 64_000},finalStatus=SUCCEEDED,memorySeconds=12345,vcoreSeconds=678,"
        r"applicationType=SPARK,resourceSeconds=12345 MB-seconds\, 90 yarn.io/gpu-seconds,"
        rf"preemptedResourceSeconds=7 yarn.io/gpu-seconds,applicationTags=a\,b,diagnostics={diagnostics}"
        "\n"
    )


@pytest.mark.parametrize(
    ("name", "states", "memory", "vcores"),
    [
        (f"{HISTORY}/rm1-appsummary.log", {"FAILED": 3, "COMPLETED": 1, "CANCELLED": 1}, 106203, 58),
        (f"{HISTORY}/rm2-appsummary.log", {"FAILED": 5, "COMPLETED": 2, "CANCELLED": 5}, 1650061, 1075),
        ("yarn/written/appsummary-2.x.log", {"COMPLETED": 2}, 95000, 54),
    ],
)
def test_totals(name, states, memory, vcores):
    runs = records_of(SUMMARY, sample(name))
    assert Counter(run.result for run in runs) == states
    assert sum(run.memory_mib_ms or 0 for run in runs) == memory * 1000
    assert sum(run.core_ms or 0 for run in runs) == vcores * 1000


def test_the_log_and_the_rest_reply_give_the_same_runs():
    logged = records_of(SUMMARY, sample(f"{HISTORY}/rm2-appsummary.log"))
    assert set(logged) == set(records_of(APPS, sample(f"{HISTORY}/rm-apps-at-end.json")))


@pytest.mark.parametrize("order", [("rm1", "rm2"), ("rm2", "rm1")])
def test_two_logs_give_each_application_once_in_either_order(site, order):
    for manager in order:
        site.imported(sample(f"{HISTORY}/{manager}-appsummary.log"))
    span = {"since": "2026-12-01", "until": "2027-01-01"}
    assert site.total("jobsEnded", **span) == 12
    assert site.total("memoryGibHours", **span) * 1024 * 3600 == pytest.approx(1_650_061, abs=0.5)


@pytest.mark.parametrize(
    ("written", "name"),
    [(r"a\,b\=c", "a,b=c"), ("a\\\\", "a\\"), (r"a\nb\\n", "a\nb\\n"), (r"x\,user\=root", "x,user=root"), ("", None)],
)
def test_names_are_unescaped(written, name):
    (run,) = records_of(SUMMARY, line(written))
    assert (run.name, run.user_name, run.gpu_ms, run.wait_ms) == (name, "user01", 90_000, 4000)


@pytest.mark.parametrize(
    "text",
    [
        line().replace("\n", "\r\n"),
        f"$ cat rm.log\n\n{line()}$ ",
        line(prefix="2023-11-14 22:14:24,000 INFO  RMAppManager$ApplicationSummary (RMAppManager.java:log(1)) - "),
        OTHER * 1000 + line() + "\tat some.Frame\n" + OTHER,
        OTHER + "x" * (RECORD_BYTES.value + 1) + line("other") + line(),
        f"2023-11-14 22:14:20,000 INFO resourcemanager.RMAuditLogger: USER=user01 {line('other')}{line()}",
        "/****\nSTARTUP_MSG: Starting ResourceManager\nSTARTUP_MSG: classpath = " + "a.jar:" * 20_000 + "\n" + line(),
    ],
    ids=["crlf", "prompt", "ambari", "main log", "long line", "quoted", "start-up"],
)
def test_other_text_around_a_line_changes_nothing(text):
    assert SUMMARY.recognises(text[:65536])
    assert records_of(SUMMARY, text) == records_of(SUMMARY, line())


def test_a_node_managers_log_is_not_recognised():
    assert not SUMMARY.recognises(OTHER.replace("resourcemanager.rmnode.RMNodeImpl", "nodemanager.NodeManager"))


@pytest.mark.parametrize("after", ["", line()], ids=["at the end", "by a crash"])
def test_a_line_cut_anywhere_gives_its_true_run_or_is_set_aside(after):
    text, (whole,) = line(), records_of(SUMMARY, line())
    for cut in range(text.index("application_"), len(text)):
        first, *rest = records_of(SUMMARY, text[:cut] + after)
        assert rest == ([whole] if after else [])
        assert first == whole if "diagnostics=" in text[:cut] else isinstance(first, SetAside)
        assert first.key in (ID, None)


def test_a_line_that_ends_inside_its_usage_is_set_aside():
    (aside,) = records_of(SUMMARY, line().partition("345,")[0] + "\n")
    assert (aside.key, aside.at, "cut off" in aside.cause) == (ID, T + 64_000, True)


def test_a_line_over_the_limit_costs_only_itself():
    aside, run = records_of(SUMMARY, line(diagnostics="x" * RECORD_BYTES.value) + line())
    assert (aside.line, aside.key, "over the limit" in aside.cause, type(run)) == (1, ID, True, Run)


def test_a_main_log_without_summary_lines_loads_nothing(embedded):
    tally = embedded.imported(OTHER.encode())
    assert (tally["new"], tally["setAside"]) == (0, 0)
