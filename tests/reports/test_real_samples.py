"""Totals of real scheduler output, as its own tools and independent scripts give them."""

import pytest

from support.samples import sample

THREE = {
    "redrock": "moab/profile-group-redrock.xml",
    "sender": "lsf/acct/lsf10.108-multicluster.acct",
    "lake": "yarn/3.4.1-capacity/history/rm-apps-at-end.json",
}


def test_redrock_has_24_known_hours_and_263_unknown(site):
    site.imported(sample(THREE["redrock"]))
    assert round(site.by_key(groupBy="group")["RedRock"], 3) == 2265.705
    rows = site.get("usage", interval="hour", since=1301641200, until=1302674400)["rows"]
    assert [row["coreHours"] is None for row in rows] == [True] * 263 + [False] * 24
    assert (rows[263]["start"], rows[263]["coreHours"]) == ("2011-04-12T06:00:00Z", pytest.approx(325_597.09 / 3600))
    assert site.get("usage", interval="hour")["rows"] == rows[263:]
    assert site.total("cpuEfficiency") == pytest.approx(0.99935, abs=5e-6)


@pytest.mark.parametrize(
    ("name", "jobs_ended", "core_seconds"),
    [
        ("lsf/acct/lsf10.108-multicluster.acct", 82, 25_619),
        ("lsf/acct/lsf10.108-array-range.acct", 323, 0),
        ("lsf/acct/lsf9.11-short-hosts.acct", 1, 322_944),
        ("lsf/acct/lsf10.1-finish2.stream", 1, 2),
        # Job 6 was requeued, and has two of the 18 records.
        ("lsf/volclava/mixed.acct", 17, 251),
        ("lsf/written/edge-cases.acct", 7, 89_200),
        ("yarn/3.4.1-capacity/history/rm-apps-at-end.json", 12, 1_075),
        ("yarn/3.4.1-capacity/1-full/apps.xml", 4, 570),
        ("yarn/2.x-eagle/apps-running.json", 0, 28_211),
        ("moab/written/profile-user.xml", 2, 32_960),
    ],
)
def test_totals(site, name, jobs_ended, core_seconds):
    site.imported(sample(name))
    assert (site.total("jobsEnded"), site.total() * 3600) == (jobs_ended, pytest.approx(core_seconds))


@pytest.mark.parametrize("order", [1, -1])
def test_snapshots_of_one_yarn_cluster_add_up_to_its_history(site, order):
    stages = ["1-full/apps.json", "1-full/apps.xml", "2-after-failover/apps.json", "4-fragmented/apps.json"]
    for name in [*stages, "history/rm-apps-at-end.json"][::order]:
        site.imported(sample(f"yarn/3.4.1-capacity/{name}"))
    memory = {user: round(hours * 3600 * 1024) for user, hours in site.by_key("memoryGibHours", groupBy="user").items()}
    # One of alice's had 1,086 more before the failover.
    assert memory == {"alice": 952_963 + 1_086, "bob": 347_582, "carol": 1_296, "dave": 348_220, "erin": 0}
    assert (site.total("jobsEnded"), site.total("waitHours") * 3_600_000) == (12, pytest.approx(177_813))


def test_applications_without_times_give_nothing(site):
    assert site.imported(sample("yarn/3.4.1-fair/apps-no-view-acl.json"))["setAside"] == 5
    assert site.total() is None


def test_one_call_answers_for_three_schedulers_and_loading_again_changes_nothing(site):
    query = "{ usage(groupBy: [CLUSTER, USER]) { rows { keys coreHours jobsEnded } total { coreHours } } }"
    assert [site.imported(sample(name), cluster)["new"] for cluster, name in THREE.items()] == [24, 82, 12]
    before = site.graphql(query)
    assert [row["keys"] for row in before["usage"]["rows"][:3]] == [
        ["redrock", None],
        ["sender", "user01"],
        ["lake", "alice"],
    ]
    assert before["usage"]["total"]["coreHours"] * 3600 == pytest.approx(8_156_538.61 + 25_619 + 1_075)
    again = [site.imported(sample(name), cluster) for cluster, name in THREE.items()]
    assert [(r["new"], r["updated"], r["unchanged"]) for r in again] == [(0, 0, 24), (0, 0, 82), (0, 0, 12)]
    site.restart()
    assert site.graphql(query) == before
