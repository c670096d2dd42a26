"""Summary lines with one odd part each. odd_records.txt has what each gives."""

import io
from dataclasses import replace
from pathlib import Path

from corehours.adapters.registry import named
from corehours.model.settings.declared import ClusterSettings
from support.outcomes import describe, expected_in
from support.reading import one_by_one
from support.yarn import HINTS

SITE = replace(
    HINTS, settings=ClusterSettings(account_tag="project:"), queues=("root.dev.adhoc", "root.a.x", "root.b.x")
)
NAMES = [
    "",
    "N/A",
    r"N\/A",
    "é",
    "\udcff",
    r"a\,b\=c\n\\",
    "a\\",
    "a,b",
    "a=b",
    "a,user=b",
    "a\0",
    "a\r",
    "appId=",
    r"\é",
    None,
]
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
    "user": ["ann", "", "N/A", r"N\/A", None],
    "queue": ["root.dev", "adhoc", "x", "N/A", "", None],
    "state": ["FINISHED", "FAILED", "KILLED", "RUNNING", "N/A", None],
    "startTime": ["1700000000000", "1700000070000", "0", "N/A", None],
    "launchTime": ["1700000060000", "1700009990000", "0", "-1", "", None],
    "finishTime": ["1700003660000", "1700000060000", "0", "1", None],
    "finalStatus": ["SUCCEEDED", "FAILED", "UNDEFINED", "N/A", "", None],
    "memorySeconds": ["4096", "-1", "N/A", None],
    "vcoreSeconds": ["4", *NUMBERS],
    "applicationType": ["SPARK", "N/A", None],
    "resourceSeconds": [
        *(r"4096 MB-seconds\, 4 vcore-seconds", r"1 MB-seconds\, 20 yarn.io/gpu-seconds\, 3 yarn.io/gpu-seconds"),
        *("7 yarn.io/gpu-seconds", "7 yarn.io/gpus", "7 xyarn.io/gpu-seconds", "-1 yarn.io/gpu-seconds", "", None),
    ],
    "applicationTags": [r"nightly\,project:apollo", r"project:b\, PROJECT:a", "N/A", ""],
    "diagnostics": ["", "a,user=b", "a,b", "a\\", "appId=", None],
    "totalAllocatedContainers": ["2", None],
}
OLDER = {"launchTime": None, **dict.fromkeys(list(PARTS)[-4:])}
CASES = {
    **{f"{part} {value!a}": {part: value} for part, values in PARTS.items() for value in values[1:]},
    "killed before its launch": {"state": "KILLED", "launchTime": "0"},
    "of 2.7": OLDER,
    "of 2.7, killed": OLDER | {"state": "KILLED"},
    "of 2.7, with a comma at its end": OLDER | {"applicationType": "SPARK,"},
    "of 2.7, with text at its end": OLDER | {"applicationType": "SPARK,more"},
    "of 2.7, ending in its usage": OLDER | {"applicationType": None},
    "of 2.4": OLDER | dict.fromkeys(["memorySeconds", "vcoreSeconds", "applicationType"]),
}


def line(changes):
    parts = {name: values[0] for name, values in PARTS.items()} | changes
    text = parts.pop("prefix") + ",".join(f"{key}={value}" for key, value in parts.items() if value is not None)
    return text.encode(errors="surrogateescape").decode(errors="replace") + "\n"


def read(text):
    return one_by_one(named("yarn-summary").read(io.StringIO(text, newline="\n"), SITE))


def test_each_odd_line_gives_what_is_expected():
    [ordinary] = read(line({}))
    found = {case: describe(read(line(changes)), ordinary) or "nothing" for case, changes in CASES.items()}
    assert found == expected_in(Path(__file__).with_name("odd_records.txt"))
