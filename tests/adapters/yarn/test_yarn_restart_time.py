"""When the ResourceManager that gave a copy had last started."""

import pytest

from corehours.adapters.registry import named
from support.inputs import made_up
from support.reading import records_of

STARTED = 1_699_999_000_000
JSON = (
    '{"app":{"id":"application_1690000000000_0001","state":"FINISHED","startedTime":1700000000000,'
    '"finishedTime":1700000060000,"vcoreSeconds":60%s}}'
)


def read(text):
    [run] = records_of(named("yarn-apps"), text)
    assert run.core_ms == 60_000
    return run.restarted_at


@pytest.mark.parametrize("value", [STARTED, f'"{STARTED}"', f"{STARTED}.0"])
def test_it_is_the_cluster_id_and_not_the_time_in_the_applications_id(value):
    assert read(JSON % f',"clusterId":{value}') == STARTED


def test_a_captured_restart_shows_in_each_copy_of_an_application():
    copies = [
        next(
            run for run in records_of(named("yarn-apps"), made_up(f"yarn/restart/{name}")) if run.key.endswith("_0007")
        )
        for name in ("apps-before.json", "apps-after.json", "apps-ended.json")
    ]
    assert [run.core_ms for run in copies] == [267_000, 191_000, 438_000]
    assert [run.restarted_at for run in copies] == [1798535017398, 1798535561709, 1798535561709]


def test_it_is_read_from_xml():
    times = "<startedTime>1700000000000</startedTime><finishedTime>1700000060000</finishedTime>"
    fields = f"<state>FINISHED</state>{times}<vcoreSeconds>60</vcoreSeconds><clusterId>{STARTED}</clusterId>"
    assert read(f"<app><id>application_1690000000000_0001</id>{fields}</app>") == STARTED


def test_it_is_unknown_without_a_cluster_id():
    assert read(JSON % "") is None


@pytest.mark.parametrize(
    "value",
    [
        *("0", "-1", "1699999000", "9" * 13, "9" * 40, '"lake"', '""', "null", "true", "INF", "[1]", '{"a":1}'),
        f'{STARTED},"clusterId":{STARTED + 1}',
    ],
)
def test_a_value_that_is_no_time_costs_only_itself(value):
    assert read(JSON % f',"clusterId":{value}') is None
