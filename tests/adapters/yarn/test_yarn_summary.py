import io
import json

import polars as pl
import pytest

from corehours.adapters.input.frames import line_frame
from corehours.adapters.input.lines import BLOCK_CHARACTERS, blocks
from corehours.adapters.registry import named
from corehours.adapters.yarn.mapping import runs_of
from corehours.adapters.yarn.summary_fields import fields_of
from corehours.model.limits import RECORD_BYTES
from corehours.model.records import Run
from support.reading import one_by_one, records_of
from support.yarn import HINTS

SUMMARY, APPS = named("yarn-summary"), named("yarn-apps")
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
    cuts = range(text.index("application_"), len(text))
    # Each is a file of its own. They are read together, as one by one takes long.
    files = (line_frame(next(blocks(io.StringIO(text[:cut] + after)))._replace(first_line=cut)) for cut in cuts)
    records = one_by_one(runs_of(fields_of(pl.concat(files)), HINTS))

    lost = [cut for cut in cuts if "diagnostics=" not in text[:cut]]
    runs, set_aside = records[: -len(lost)], records[-len(lost) :]
    assert runs == [whole] * (len(cuts) * (2 if after else 1) - len(lost))
    assert [aside.line for aside in set_aside] == lost
    assert {aside.key for aside in set_aside} == {ID, None}


def test_a_line_that_ends_inside_its_usage_is_set_aside():
    (aside,) = records_of(SUMMARY, line().partition("345,")[0] + "\n")
    assert (aside.key, aside.at, "cut off" in aside.cause) == (ID, T + 64_000, True)


def test_a_line_over_the_limit_costs_only_itself():
    run, aside = records_of(SUMMARY, line(diagnostics="x" * RECORD_BYTES.value) + line())
    assert (aside.line, aside.key, "over the limit" in aside.cause, type(run)) == (1, ID, True, Run)


def test_a_main_log_without_summary_lines_loads_nothing(embedded):
    tally = embedded.imported(OTHER.encode())
    assert (tally["new"], tally["setAside"]) == (0, 0)


def test_the_log_and_the_rest_reply_give_the_same_run():
    names = {"id": ID, "name": "etl", "user": "user01", "queue": "root.a", "applicationType": "SPARK"}
    times = {"startedTime": T, "launchTime": T + 4000, "finishedTime": T + 64_000}
    gpus = {"entry": {"key": "yarn.io/gpu", "value": "90"}}
    usage = {"memorySeconds": 12345, "vcoreSeconds": 678, "resourceSecondsMap": gpus}
    reply = json.dumps({"app": {**names, "state": "FINISHED", "finalStatus": "SUCCEEDED", **times, **usage}})
    [run] = records_of(SUMMARY, line())
    assert [run] == records_of(APPS, reply)
    assert (run.core_ms, run.memory_mib_ms, run.gpu_ms) == (678_000, 12_345_000, 90_000)


def test_an_application_that_two_managers_logged_counts_once(embedded):
    for prefix in (PREFIX, PREFIX.replace("22:14", "23:50")):
        embedded.imported(line(prefix=prefix).encode())
    assert (embedded.total("jobsEnded"), embedded.total() * 3600) == (1, pytest.approx(678, abs=0.5))


def test_lines_keep_their_numbers_in_a_long_log():
    others = BLOCK_CHARACTERS // len(OTHER) + 5
    first, second, aside = records_of(SUMMARY, line() + OTHER * others + line().replace("FINISHED", "OVER") + line())
    assert (first, aside.line) == (second, others + 2)
