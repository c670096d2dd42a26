"""A saved reply about one credential says nothing of the others."""

from itertools import permutations

import pytest

from support.records import job, ms
from support.site import answer

DAY = {"period": "2024-03-05"}
RATES = [{"core_hour": "1"}]


def credential(name, cores, kind="user", day="2024-03-05"):
    """It holds these cores all day."""
    first = ms(f"{day}T00:00") // 1000
    axis = f'SpecDuration="3600" StartTime="{first},{first + 23 * 3600}"'
    return f'<{kind} ID="{name}"><Profile {axis} IC="120*24" TPSD="{cores * 3600}*24"/></{kind}>'


def reply(*credentials):
    return f"<Data>{''.join(credentials)}</Data>\n".encode()


ALICE, BOB, IDLE = credential("alice", 1), credential("bob", 2), credential("idle", 0)
GROUPS = reply(credential("lab", 1, "group"), credential("office", 2, "group"))


def doubts(site, report="usage", **parameters):
    return "NOT_COVERED" in site.codes(report, **DAY | parameters)


def test_its_own_figures_count_and_the_others_are_unknown(site):
    site.restart(rates=RATES, clusters={"c1": {"capacity": [{"since": "2024-01-01", "cores": 4}]}})
    site.imported(reply(ALICE))
    assert (site.total(**DAY), site.codes(**DAY), site.codes()) == (24, ["NOT_COVERED"], ["NOT_COVERED"])
    assert (site.total("capacityCoreHours", **DAY), site.total("utilization", **DAY)) == (96, 0.25)
    assert site.get("usage", **DAY)["origins"] == ["MOAB_PROFILE"]
    assert (site.total(user="bob", **DAY), doubts(site, user="bob")) == (None, True)
    assert site.total(not_user="alice", **DAY) is None
    assert (site.total(user=["alice", "bob"], **DAY), doubts(site, user=["alice", "bob"])) == (24, True)
    assert (site.total(user="alice", **DAY), site.codes(user="alice", **DAY)) == (24, [])
    bills = [site.get("statement", groupBy="user", **DAY, **where) for where in ({}, {"user": "alice"})]
    assert [(bill["total"], bill["complete"]) for bill in bills] == [("24.00", False), ("24.00", True)]


def test_an_empty_bucket_is_zero_only_for_those_that_were_loaded(site):
    site.imported(reply(IDLE))
    assert (site.by_day(**DAY), site.by_day(user="idle", **DAY)) == ({"2024-03-05": None}, {"2024-03-05": 0})


def test_a_token_for_that_credential_has_all_that_it_may_see(site):
    site.imported(reply(ALICE))
    assert not doubts(site, headers=site.token("a", users=["alice"]))
    other = site.ask("usage", headers=site.token("b", users=["bob"]), **DAY).text
    assert ("NOT_COVERED" in other, "alice" in other) == (True, False)


@pytest.mark.parametrize("content", [reply(ALICE) + reply(BOB), reply(ALICE, ALICE) + reply(BOB)[:-8]])
def test_several_such_replies_in_one_file_are_no_whole_one(site, content):
    site.imported(content)
    assert (site.total(**DAY), doubts(site), doubts(site, user=["alice", "bob"])) == (72, True, False)


@pytest.mark.parametrize(
    "content",
    [
        reply(ALICE, IDLE),
        reply(ALICE, '<user ID="off"><Profile Count="0" MaxCount="48" SpecDuration="3600"/></user>'),
        reply(ALICE, credential("batch", 1, "class"), credential("Moab", 1, "sched")),
    ],
    ids=["two", "one without profiling", "day file"],
)
def test_what_holds_a_whole_type_is_whole(site, content):
    site.imported(content)
    assert (site.total(**DAY), site.codes(groupBy="user", **DAY), site.codes(groupBy="queue", **DAY)) == (24, [], [])
    assert site.total(user="bob", **DAY) == 0


def test_whole_replies_settle_it_in_any_order(site):
    for number, order in enumerate(permutations([reply(ALICE), reply(ALICE, BOB, IDLE), GROUPS])):
        for content in order:
            site.imported(content, f"c{number}", allowCopies=True)
        asked = {"cluster": f"c{number}", "groupBy": "user", **DAY}
        assert (site.by_key(**asked), site.codes(**asked)) == ({"bob": 48, "alice": 24}, [])


def test_a_whole_reply_of_another_type_settles_the_total_alone(site):
    site.imported(reply(ALICE))
    site.imported(GROUPS)
    assert (site.total(**DAY), doubts(site), doubts(site, groupBy="group")) == (72, False, False)
    assert (site.by_key(groupBy="user", **DAY), doubts(site, groupBy="user")) == ({None: 48, "alice": 24}, True)
    assert site.total(user="bob", **DAY) is None
    [gap] = site.get("findings")["rows"]
    assert (gap["code"], "USER profile has only replies about one" in gap["message"]) == ("GAP", True)


def test_a_whole_reply_without_data_settles_nothing(site):
    site.imported(reply(ALICE))
    site.imported(GROUPS.replace(b"120*24", b"0*24"))
    assert doubts(site)


def test_a_cached_answer_goes_when_only_the_kind_of_reply_changes(site):
    site.imported(reply(ALICE))
    assert doubts(site)
    assert site.imported(reply(ALICE, '<user ID="off"/>'))["unchanged"] == 24
    assert not doubts(site)


def test_profiles_warn_unless_all_names_were_loaded(site):
    site.imported(reply(ALICE))
    asked = {"report": "profiles", "cluster": "c1", "type": "user"}
    assert [doubts(site, **asked, **names) for names in ({}, {"name": "bob"}, {"name": "alice"})] == [True, True, False]


def test_whether_the_cluster_was_full_is_unknown(site):
    site.restart(clusters={"c1": {"capacity": [{"since": "2024-01-01", "cores": 3}]}})
    site.imported(reply(ALICE))
    assert site.get("saturation", cluster="c1", **DAY)["total"]["hoursFull"] is None
    assert doubts(site, "saturation", cluster="c1")
    site.imported(GROUPS)
    assert site.get("saturation", cluster="c1", **DAY)["total"]["hoursFull"] == 24


def test_a_budget_counts_it_and_takes_its_pace_from_whole_days(site):
    site.restart(budgets=[{"name": "all", "core_hours": 240, "since": "2024-03-05", "through": "2024-03-31"}])
    site.imported(reply(ALICE, BOB))
    site.imported(reply(credential("alice", 1, day="2024-03-06")))
    report = site.get("budgets", at="2024-03-07")
    # 144 are left, at 72 a day.
    assert [(row["used"], row["runsOutAt"]) for row in report["rows"]] == [(96, "2024-03-09T00:00:00Z")]
    assert [each["code"] for each in report["warnings"]] == ["NOT_COVERED"]


def test_it_displaces_no_log(site):
    site.restart(clusters={"c1": {"scheduler": "MOAB", "origins": ["MOAB_PROFILE"]}})
    site.load(job("2024-03-04T00:00", "2024-03-06T01:00", cores=3, origin="PBS_LOG"))
    site.imported(reply(ALICE))
    assert (site.total(**DAY), doubts(site)) == (72, False)


def test_forgetting_part_of_it_leaves_the_rest_partial(site):
    site.imported(reply(ALICE, credential("alice", 1, day="2024-03-06")))
    answer(site.http.delete("/v1/clusters/c1", params={"period": "2024-03-06"}))
    assert (site.total(), doubts(site), doubts(site, user="alice")) == (24, True, False)


def test_it_mends_the_loss_of_that_credential_alone(site):
    site.imported(reply(ALICE.replace("3600*24", "3600*23"), BOB))
    site.imported(reply(ALICE))
    assert "RECORDS_SET_ASIDE" not in site.codes(**DAY)
    site.imported(reply(ALICE, BOB)[:-8])
    site.imported(reply(ALICE))
    assert "RECORDS_SET_ASIDE" in site.codes(**DAY)
