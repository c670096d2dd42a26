"""The people file, as it is typed and saved."""

import io
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import people
from corehours.model.errors import Problem
from corehours.model.time import clock

UTC = ZoneInfo("UTC")
CLEAN = """user,person,unit,since,until
user01,Person One,Science/Physics,,2024-03-15
user01,Person One,Science/Chemistry,2024-03-15,
user02,Person Two,Science/Physics/Lab 4,,
"""


def on(text, login, day, cluster="c1"):
    at = clock.midnight(date.fromisoformat(day), UTC)
    ties = people.read(io.StringIO(text)).logins(["c1", "c2"], UTC)
    found = [t[4:] for t in ties if t.name == login and t.cluster in (None, cluster) and t.since <= at < t.until]
    assert len(found) <= 1
    return found[0] if found else None


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("user,person,unit", " User , PERSON ,Unit").replace("Science/", " Science / "),
        "People of the site,,,,\n,,,,\n" + CLEAN.replace("\nuser02", "\n\n,,,,\nuser02"),
        CLEAN.replace("2024-03-15", "15/03/2024"),
        CLEAN.replace("2024-03-15", "3/15/24"),
        CLEAN.replace("2024-03-15", "15-Mar-2024"),
        CLEAN.replace(",,2024-03-15", ",1900-01-01,2024-03-15").replace("15,\n", "15,9999-12-31\n"),
        CLEAN.replace(",,2024-03-15", ",,2024-03-14"),  # until, written as the last day
        CLEAN.replace(",,2024-03-15", ",,"),  # the later row ends the earlier
        CLEAN.replace("until", "through").replace(",,2024-03-15", ",,2024-03-14"),
        CLEAN.replace("Person One,Science/Chemistry", "person  one,science/Chemistry"),
        CLEAN.replace("until\n", "until,e-mail\n").replace("Lab 4,,", "Lab 4,,,two@example.org"),
        CLEAN + CLEAN,
    ],
)
def test_every_way_to_save_it_gives_the_same(text):
    assert on(text, "user01", "2024-03-14") == ("Person One", "Science/Physics")
    assert on(text, "user01", "2024-03-15") == ("Person One", "Science/Chemistry")
    assert on(text, "user02", "1999-01-01") == ("Person Two", "Science/Physics/Lab 4")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (CLEAN.replace("2024-03-15", "04/03/2024"), "line 2.*may be"),
        (CLEAN.replace(",,2024-03-15", ",,soon"), 'line 2, until is "soon"'),
        (CLEAN.replace(",,2024-03-15", ",,2024-04-01"), "line 3.*line 2.*same time"),
        (CLEAN + "user02,Person Three,,,\n", "line 5.*Person Three.*line 4"),
        (CLEAN + ",Person Three,Arts,,\n", "line 5.*neither"),
        (CLEAN + "user03,Three, Person,Arts,,,x\n", "line 5.*7 cells"),
        (CLEAN + "user03,,Arts,2024-02-01,2024-01-01\n", "line 5.*ends before"),
        (CLEAN + "user03,\ufffd,Arts,,\n", "line 5.*UTF-8"),
        (CLEAN.replace("until", "untill"), 'line 1.*Name it "until"'),
        (CLEAN.replace("since", "From"), 'line 1.*Name it "since"'),
        (CLEAN.replace("user,", "id,"), "line 1.*needs a column user"),
        (CLEAN.partition("\n")[2], "No line is a header"),
        ("", "No line is a header"),
        ("user,person,unit\n", "no rows"),
        ("user,unit,Valid through\nuser01,Arts,2024-03-15\n", 'line 1.*Name it "through"'),
        ("user,unit,First day\nuser01,Arts,15/03/2024\n", 'line 1.*Name it "since"'),
        ("user,unit,Date to\nuser01,Arts,15 Mar 2024\n", 'line 1.*Name it "until"'),
        ("user,unit,start_date\nuser01,Arts,2024-03-15\n", '"start_date" may stand for "since".*"note start_date"'),
        ("user,unit,Hired from\nuser01,Arts,2024-03-15\nuser02,Arts,?\n", '"Hired from" may stand for "since"'),
        ("user,person,unti,until\nuser01,One,Arts,\n", '"unti" may stand for "unit"'),
        ("user,unit,Cluster name\nuser01,Arts,c1\n", '"Cluster name" may stand for "cluster"'),
        ("user,person,unit\nuser01;One;Arts\n", "line 2.*separator"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, told):
    with pytest.raises(Problem, match=told):
        people.read(io.StringIO(text))


@pytest.mark.parametrize("columns", ["note start_date,note hired from", "start_date,since", "born,office"])
def test_a_column_that_can_stand_for_none_of_ours_is_ignored(columns):
    assert on(f"user,unit,{columns}\nuser01,Arts,2024-03-15,\n", "user01", "2020-01-01") == (None, "Arts")


def test_a_clusters_own_row_wins_and_another_person_inherits_no_unit():
    text = "user,person,unit,cluster\nlab,One,Physics,\nlab,Two,,C2\nuser01,One,Physics,\nuser01,,Arts,c2\n"
    assert on(text, "lab", "2024-01-01") == ("One", "Physics")
    assert on(text, "lab", "2024-01-01", "c2") == ("Two", None)
    assert on(text, "user01", "2024-01-01", "c2") == ("One", "Arts")


def test_an_open_row_holds_again_after_a_secondment():
    text = "user,unit,since,until\nuser01,Physics,,\nuser01,Arts,2024-02-01,2024-03-01\n"
    units = [on(text, "user01", day)[1] for day in ("2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01")]
    assert units == ["Physics", "Arts", "Arts", "Physics"]


def test_a_row_whose_cells_are_column_names_is_data():
    assert on("user,person,unit\nuser,Person,Arts\nuser01,One,Physics\n", "user01", "2024-01-01") == ("One", "Physics")


@pytest.mark.parametrize("above", ["user,person,unit\nuser02,Two,Physics\n", "User, Unit, 2024\n"])
def test_each_block_is_read_by_its_own_header(above):
    assert on(above + "user,unit,person,first name\nuser01,Arts,One,First\n", "user01", "2024-01-01") == ("One", "Arts")


def test_a_login_that_passes_to_another_person_leaves_its_unit_behind():
    text = "user,person,unit,since\nuser01,One,Physics,\nuser01,Two,,2024-03-16\n"
    assert [on(text, "user01", day) for day in ("2024-03-15", "2024-03-16")] == [("One", "Physics"), ("Two", None)]
