"""The bulk reader against the plain one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.registry import FORMATS
from corehours.model.settings.declared import ClusterSettings
from support.samples import sample

SUMMARY = FORMATS["yarn-summary"]
HINTS = {"settings": ClusterSettings(account_tag="project:"), "queues": ("root.dev.adhoc", "root.a.x", "root.b.x")}
NAMES = ["", "N/A", r"N\/A", "é", "\udcff", r"a\,b\=c\n\\", "a\\", "a,b", "a=b", "a\0", "a\r", "appId=", r"\é", None]
NUMBERS = ["0", "-1", "1", "007", "1.0", " 5", "N/A", "", "9" * 15, "9" * 19, None]
LOGGER = "2024-03-05 10:00:00,123 INFO resourcemanager.RMAppManager$ApplicationSummary"

# The parts of a line, each first as it mostly is. None leaves a key out.
PARTS = {
    "prefix": [
        *(f"{LOGGER}: ", f"{LOGGER} (RMAppManager.java:log(1)) - ", LOGGER, f"{LOGGER}X: ", f"a=b {LOGGER}: ", ""),
        *(
            f"{'x' * 300}{LOGGER}: ",
            f"{LOGGER}:{' ' * 80}",
            f"{LOGGER}: a, ",
            f"{LOGGER}:{' ' * 80}ApplicationSummaryX",
        ),
    ],
    "appId": ["application_1700000000000_0001", "application_1_x", ""],
    "name": ["fold", *NAMES],
    "user": ["ann", *NAMES],
    "queue": ["root.dev", "adhoc", "x", *NAMES],
    "state": ["FINISHED", "FAILED", "KILLED", "RUNNING", "N/A", None],
    "startTime": ["1700000000000", "1700000070000", *NUMBERS],
    "launchTime": ["1700000060000", "1700009990000", *NUMBERS],
    "finishTime": ["1700003660000", "1700000060000", *NUMBERS],
    "finalStatus": ["SUCCEEDED", "FAILED", "UNDEFINED", "N/A", "", None],
    "memorySeconds": ["4096", *NUMBERS],
    "vcoreSeconds": ["4", *NUMBERS],
    "applicationType": ["SPARK", *NAMES],
    "resourceSeconds": [
        *(r"4096 MB-seconds\, 4 vcore-seconds", r"1 MB-seconds\, 20 yarn.io/gpu-seconds\, 3 yarn.io/gpu-seconds"),
        *("7 yarn.io/gpu-seconds", "7 yarn.io/gpus", "7 xyarn.io/gpu-seconds", "-1 yarn.io/gpu-seconds", "", None),
    ],
    "applicationTags": [r"nightly\,project:apollo", r"project:b\, PROJECT:a", *NAMES],
    "diagnostics": ["", "a,user=b", *NAMES],
    "totalAllocatedContainers": ["2", None],
}
CHANGES = [(name, value) for name, values in PARTS.items() for value in values[1:]]
RELEASES = [
    {},
    {"state": "KILLED", "launchTime": "0"},
    dict.fromkeys(["launchTime", *list(PARTS)[-4:]]),
    dict.fromkeys(["launchTime", *list(PARTS)[-7:]]),
]


def line(changes=()):
    parts = {name: values[0] for name, values in PARTS.items()} | dict(changes)
    return parts.pop("prefix") + ",".join(f"{key}={value}" for key, value in parts.items() if value is not None) + "\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.data(), st.sampled_from(RELEASES), st.sampled_from([1 << 20, 2000]))
def test_any_log_reads_as_it_does_line_by_line(read_alike, damaged, data, release, size):
    changes = data.draw(st.lists(st.lists(st.sampled_from(CHANGES), max_size=3), min_size=4))
    read_alike(SUMMARY, damaged(data, (line(release | dict(each)) for each in changes), ",=\\0"), size, **HINTS)


@pytest.mark.parametrize("release", RELEASES)
def test_every_single_oddity_reads_as_it_does_line_by_line(read_alike, release):
    assert read_alike(SUMMARY, "".join(line([*release.items(), change]) for change in CHANGES), **HINTS)


@pytest.mark.parametrize("release", RELEASES)
def test_ordinary_lines_are_in_the_table(read_alike, release):
    log = line(release) + "noise\n" + line(release | {"name": r"a\,b\=c\\"}).replace("\n", "\r\n")
    assert [run.name for run in read_alike(SUMMARY, log)] == ["fold", "a,b=c\\"]


def test_real_logs_read_as_they_do_line_by_line(read_alike):
    paths = sample("yarn").glob("**/*appsummary*.log")
    taken = {path.name: len(read_alike(SUMMARY, path.read_bytes(), **HINTS)) for path in paths}
    assert taken["rm1-appsummary.log"] + taken["rm2-appsummary.log"] == 17
