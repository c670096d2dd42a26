"""YARN's usage never falls, and its queues have one name."""

import json
from itertools import permutations

import pytest

from support.inputs import made_up
from support.samples import sample

STAGES = ("before", "after", "ended")


def core_seconds(site):
    return {int(row["jobId"][-4:]): round(row["coreHours"] * 3600) for row in site.get("jobs")["rows"]}


@pytest.mark.parametrize("order", list(permutations(STAGES)))
def test_what_a_restart_lost_is_carried_forward(site, order):
    for stage in (*order, *order):
        site.imported(made_up(f"yarn/restart/apps-{stage}.json"))
    used = core_seconds(site)
    # It had 267, held 3 vcores for the 35 s between the polls, and then showed 191.
    assert [used[number] for number in (2, 3, 5, 7)] == [80, 98, 59, 438 + (267 + 3 * 35 - 191)]
    estimates = [row["message"] for row in site.get("findings")["rows"] if row["code"] == "USAGE_ESTIMATED"]
    assert any("_0007" in message and "181 core-seconds" in message for message in estimates)


def reply(stage, **changes):
    [own] = [
        app
        for app in json.loads(made_up(f"yarn/restart/apps-{stage}.json").read_text())["apps"]["app"]
        if app["id"].endswith("7")
    ]
    return json.dumps({"app": {name: value for name, value in (own | changes).items() if value is not None}}).encode()


@pytest.mark.parametrize("order", list(permutations(STAGES)))
def test_an_end_that_does_not_say_which_life_saw_it_gives_the_same(embedded, order):
    for stage in order:
        embedded.imported(reply(stage, clusterId=None) if stage == "ended" else reply(stage))
    assert core_seconds(embedded)[7] == 619


def test_a_restart_after_the_end_gives_back_only_what_was_seen(embedded):
    embedded.imported(reply("before"))
    embedded.imported(reply("ended", clusterId=1798540000000, vcoreSeconds=250, resourceSecondsMap=None))
    assert core_seconds(embedded)[7] == 267


def test_a_restart_between_the_last_sighting_and_the_end_is_estimated_too(embedded):
    for stage in ("before", "ended"):
        embedded.imported(made_up(f"yarn/restart/apps-{stage}.json"))
    # The ResourceManager's log of containers gives 623.
    assert core_seconds(embedded)[7] == pytest.approx(623, rel=0.01)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_ended_copies_the_larger_counts(site, order):
    for name in ["rm1", "rm2"][::order]:
        site.imported(sample(f"yarn/3.4.1-capacity/history/{name}-appsummary.log"))
    used = site.total("memoryGibHours") * 1024 * 3600, site.total() * 3600
    assert used == pytest.approx((1_651_147, 1_076))


@pytest.mark.parametrize("order", [1, -1])
def test_a_short_queue_name_resolves_in_either_order_of_loading(site, order):
    for name in ["apps.json", "scheduler.json"][::order] * 2:
        site.imported(made_up(f"yarn/short-queue-name/{name}"))
        site.total()
    assert site.by_key(groupBy="queue") == {"root.ops.load": 2}
    assert site.http.post("/v1/checks").json()["faults"] == []
