"""PERSON and UNIT, as dimensions, filters and limits."""

import os
import time
from pathlib import Path

import pytest

from support.command import corehours, serving
from support.records import acct, job, slot
from support.site import answer, client, refusal

PEOPLE = """user,person,unit,cluster,since,until,account
user01,Person One,Science/Physics/Lab 4,,,2024-03-06,
user01,Person One,Science/Chemistry,,2024-03-06,,
one,Person One,Science/Physics/Lab 4,c2,,,
user02,Person Two,Science/Physical Geography,,,,
,,Arts/Music,,,,choir
"""


def listed(site, text=PEOPLE):
    (path := site.folder / "people.csv").write_text(text)
    site.restart(people=str(path))
    return path


@pytest.fixture
def staffed(site):
    site.load(
        job("2024-03-05T22:00", "2024-03-06T03:00", job_id=1),  # 2 hours before the move, and 3 after
        job(cores=10, user_name="user02", job_id=2),
        job(cores=100, user_name="user02", account="choir", job_id=3),
        job(cores=1000, user_name="one", job_id=4),  # someone else than on c2
    )
    site.load(job(cores=10_000, user_name="one", job_id=5), cluster="c2")
    listed(site)
    return site


def test_logins_add_up_to_persons_and_units_at_any_depth(staffed):
    assert staffed.by_key(groupBy="person") == {"Person One": 10_005, "Person Two": 110, "one": 1000}
    assert staffed.by_key(groupBy="unit") == {
        "Science/Physics/Lab 4": 10_002,
        "Science/Chemistry": 3,
        "Science/Physical Geography": 10,
        "Arts/Music": 100,
        None: 1000,
    }
    assert staffed.by_key(groupBy="unit", unitDepth=1) == {"Science": 10_015, "Arts": 100, None: 1000}
    assert staffed.by_key(groupBy="unit", unitDepth=1, top=1) == {"Science": 10_015, None: 1100}
    assert staffed.by_key(groupBy="unit", unitDepth=1, unit="Science/Chemistry") == {"Science": 3}
    assert staffed.by_key(groupBy="unit,host", unit="Science/Chemistry") == {("Science/Chemistry", "node01"): 3}
    assert refusal(staffed.ask("usage", unitDepth=0))[1] == "INVALID_ARGUMENT"


def test_a_unit_includes_those_below_it_and_no_namesake(staffed):
    assert staffed.total(unit="Science/Physics") == staffed.total(unit="Science / Physics/") == 10_002
    assert staffed.total(not_unit="Science") == 1100
    assert staffed.total(person=["Person Two", "one"]) == 1110
    assert staffed.total(not_person="Person One") == 1110
    assert staffed.total(unit="Science/Chemistry", since="2024-03-05T23:00", until="2024-03-06T01:00") == 1
    assert staffed.codes(unit="Science/Phys") == staffed.codes(person="user01") == ["UNKNOWN_VALUE"]
    assert staffed.codes(unit="Science", person="one") == []


def test_whole_jobs_go_by_their_last_moment(staffed):
    def ids(**where):
        page = staffed.get("jobs", count=True, **where)
        assert page["count"] == len(page["rows"])
        return sorted(row["jobId"] for row in page["rows"])

    assert ids(person="Person One") == ["1", "5"]
    assert (ids(unit="Science/Chemistry"), ids(unit="Science/Physics")) == (["1"], ["5"])
    rows = staffed.get("daily-statistics", groupBy="person,unit", unitDepth=2, summarize=True, cluster="c1")["rows"]
    assert {(row["person"], row["unit"]): row["slotSeconds"] / 3600 for row in rows} == {
        ("Person One", "Science/Chemistry"): 5,
        ("Person Two", "Science/Physical Geography"): 10,
        ("Person Two", "Arts/Music"): 100,
        ("one", None): 1000,
    }


def test_an_unmapped_login_is_a_finding(staffed):
    found = [row for row in staffed.get("findings")["rows"] if row["code"] == "UNMAPPED_LOGIN"]
    assert [(row["cluster"], row["at"]) for row in found] == [("c1", "2024-03-05T00:00:00Z")]
    assert '"one"' in found[0]["message"]


def test_without_a_file_each_login_is_a_person(site):
    site.load(job(cores=3))
    assert site.by_key(groupBy="person,unit") == {("user01", None): 3}
    assert site.get("findings")["rows"] == []


def test_a_token_of_a_unit_sees_that_unit_alone(staffed):
    headers = staffed.token(units=["Science/Physics"])
    assert staffed.by_key(groupBy="user", headers=headers) == {"user01": 2, "one": 10_000}
    assert [row["jobId"] for row in staffed.get("jobs", headers=headers)["rows"]] == ["5"]
    # Others who exist look like those who do not.
    for asked in ({"person": "Person Two"}, {"unit": "Arts"}, {"user": "user02"}):
        assert staffed.codes(headers=headers, **asked) == ["UNKNOWN_VALUE"]
    assert refusal(staffed.ask("profiles", headers=headers, cluster="c1", type="user"))[1] == "FORBIDDEN"


def test_moab_profiles_give_units_by_user_or_by_account_and_say_when_both_matter(site):
    site.load(
        *(slot(core_hours=7, view="USER", name="user01"), slot(core_hours=3, view="USER", name="user02")),
        *(slot(core_hours=6, view="ACCOUNT", name="physics"), slot(core_hours=4, view="ACCOUNT", name="choir")),
    )
    path = listed(site, "user,person,unit,account\nuser01,One,Physics,\n,,Arts,elsewhere\n")
    assert site.by_key(groupBy="unit") == {"Physics": 7, None: 3}
    assert (site.total(person="One"), site.total(unit="Physics"), site.codes(groupBy="unit")) == (7, 7, [])
    path.write_text("user,person,unit,account\nuser01,One,Physics,\n,,Arts,choir\n")
    assert (site.by_key(groupBy="unit"), site.codes(groupBy="unit")) == ({"Arts": 4, None: 6}, ["UNIT_UNCERTAIN"])
    path.write_text("user,person,unit,account\nuser01,One,Physics,\n,,Arts,choir\n,,Science,physics\n")
    assert (site.by_key(groupBy="unit"), site.codes(groupBy="unit")) == ({"Arts": 4, "Science": 6}, [])
    assert site.codes(groupBy="person,unit") == ["UNIT_UNCERTAIN"]


def test_a_changed_file_shows_at_once_and_a_broken_one_changes_nothing(embedded):
    embedded.load(job(cores=3))
    path = listed(embedded, "user,person\nuser01,One\n")
    assert embedded.by_key(groupBy="person") == {"One": 3}
    path.write_text("\ufeffuser;person\r\nuser01;Uno\r\n")
    assert embedded.by_key(groupBy="person") == {"Uno": 3}

    path.write_text("user,person\nuser01,One\nuser01,Two\n")
    report = embedded.get("usage", groupBy="person")
    assert [row["person"] for row in report["rows"]] == ["Uno"]
    assert [(w["code"], "line 3" in w["message"]) for w in report["warnings"]] == [("STALE_SETTINGS", True)]
    assert embedded.codes() == ["BROKEN_SETTINGS"]
    assert refusal(embedded.ask("usage", groupBy="person", requireComplete=True))[1] == "INCOMPLETE"
    assert "Two" not in embedded.ask("usage", groupBy="person", headers=embedded.token(users=["user01"])).text

    path.unlink()
    assert (embedded.by_key(groupBy="person"), embedded.codes(groupBy="person")) == ({"Uno": 3}, ["STALE_SETTINGS"])
    path.write_text("user,person\nuser01,Eins\n")
    assert (embedded.by_key(groupBy="person"), embedded.codes(groupBy="person")) == ({"Eins": 3}, [])


def test_a_running_server_follows_its_settings_file(tmp_path):
    settings, rate = Path(os.environ["COREHOURS_CONFIG"]), '[[rates]]\ncore_hour = "{}"\n'.format
    (tmp_path / "people.csv").write_text("user,person\nuser01,One\nuser01,Two\n")
    settings.write_text('people = "people.csv"\n')
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(cores=10)))
    assert "line 3" in corehours("usage", "--group-by", "person", status=1).stderr
    assert "line 3" in corehours("serve", "--port", 0, status=1).stderr

    (tmp_path / "people.csv").write_text("user,person\nuser01,One\n")
    settings.write_text(rate("0.5"))
    with serving(anonymous="read") as server, client(server.url) as http:

        def bill():
            time.sleep(0.01)  # requests within 2 ms share one look at the files
            found = answer(http.get("/v1/statement?period=2024-03-05&groupBy=person"))
            return found["rows"][0]["person"], found["total"], found["complete"]

        assert bill() == ("user01", "5.00", True)
        settings.write_text('people = "people.csv"\ncurrency = "EUR"\n' + rate("0.7"))
        assert bill() == ("One", "7.00", True)
        assert "Total: 7.00 EUR\n" in corehours("statement", "--period", "2024-03-05", "--group-by", "person").stdout
        settings.write_text(rate("0.9") + rate("1.1"))
        assert bill() == ("One", "7.00", False)


def test_a_unit_is_found_in_any_case_and_a_row_for_an_unknown_cluster_warns(embedded):
    embedded.load(job(cores=3))
    listed(embedded, "user,unit,cluster\nuser02,science/chemistry,c9\nuser01,Science/Physics,\n")
    assert embedded.total(unit="Science/Physics") == embedded.total(unit="SCIENCE") == 3
    assert '"c9"' in str(embedded.get("statement", period="2024-03-05", groupBy="unit")["warnings"])
