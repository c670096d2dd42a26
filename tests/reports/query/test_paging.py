"""Pages give every row once, or an error that says to start again."""

import pytest

from corehours.reports import usage
from corehours.reports.query import paging
from support.records import job
from support.site import refusal

USERS = {"user01": 30, "user02": 20, "user03": 10}


@pytest.mark.parametrize("report", ["usage", "daily-statistics"])
def test_a_load_that_moves_a_row_across_the_cursor_ends_the_paging(embedded, report):
    embedded.load(*(job(cores=cores, user_name=user) for user, cores in USERS.items()))
    asked = {"groupBy": "user", "period": "2024-03-05"}
    after = embedded.get(report, first=2, **asked)["next"]

    embedded.load(job(user_name="user01"), job(user_name="user03"))
    assert [row["user"] for row in embedded.get(report, after=after, **asked)["rows"]] == ["user03"]
    embedded.load(job(cores=50, user_name="user03"))
    assert refusal(embedded.ask(report, after=after, **asked))[:2] == (409, "ROWS_MOVED")


def test_a_new_group_ends_the_paging_of_filled_rows(embedded):
    embedded.load(job())
    asked = {"groupBy": "user", "period": "2024-03-05", "interval": "hour", "fill": True}
    after = embedded.get("usage", first=2, **asked)["next"]
    embedded.load(job(user_name="user02"))
    assert refusal(embedded.ask("usage", after=after, **asked))[1] == "ROWS_MOVED"


@pytest.mark.parametrize("ascending", [False, True])
def test_pages_of_filled_rows_add_up_to_the_whole_answer(embedded, ascending):
    embedded.load(job(), job("2024-03-06T10:00", "2024-03-06T11:00", 2, user_name="user02"), job(user_name=None))
    asked = {"groupBy": "user", "since": "2024-03-04", "through": "2024-03-07", "interval": "day", "fill": True}
    pages = [embedded.get("usage", first=5, ascending=ascending, **asked)]
    while pages[-1]["next"]:
        pages.append(embedded.get("usage", first=5, ascending=ascending, after=pages[-1]["next"], **asked))
    assert [len(page["rows"]) for page in pages] == [5, 5, 2]
    assert [row for page in pages for row in page["rows"]] == embedded.get("usage", ascending=ascending, **asked)[
        "rows"
    ]


def test_a_page_of_filled_rows_makes_no_rows_of_later_buckets(embedded, monkeypatch):
    embedded.load(*(job(user_name=user) for user in USERS))
    placed, place = [], usage._Report.place
    monkeypatch.setattr(usage._Report, "place", lambda *arguments: placed.append(1) or place(*arguments))
    embedded.get("usage", groupBy="user", period="2024-03", interval="hour", fill=True, first=1)
    # Those with records, the first bucket, and the next one to see whether more follow.
    assert len(placed) == 3 * len(USERS)


@pytest.mark.parametrize(
    ("report", "more"),
    [
        ("usage", {"interval": "day", "measures": "coreHours,cost,activeUsers"}),
        ("usage", {"interval": "day", "fill": True, "top": 2}),
        ("daily-statistics", {}),
    ],
)
def test_pages_that_read_only_their_own_buckets_add_up_to_the_whole_answer(site, monkeypatch, report, more):
    site.restart(rates=[{"core_hour": "0.5"}])
    days = [(f"2024-03-0{day}T10:00", f"2024-03-0{day}T11:00") for day in (1, 2, 4, 5, 8)]
    site.load(*(job(*day, n + 1, user_name=f"user{n}") for at, day in enumerate(days) for n in range(at % 3, 4)))
    asked = {"groupBy": "user", "since": "2024-03-01", "through": "2024-03-09", **more}
    whole = site.get(report, **asked)
    read, page = [], paging.Pager.page
    monkeypatch.setattr(paging, "_FEW_ROWS", 0)
    monkeypatch.setattr(
        paging.Pager,
        "page",
        lambda own, rows, *more, **named: read.append(list(rows)) or page(own, read[-1], *more, **named),
    )
    pages = [site.get(report, first=3, **asked)]
    while pages[-1]["next"]:
        pages.append(site.get(report, first=3, after=pages[-1]["next"], **asked))
    assert [row for page in pages for row in page["rows"]] == whole["rows"]
    assert all(page | {"rows": [], "next": None} == whole | {"rows": []} for page in pages)
    assert max(map(len, read)) <= 10

    site.load(job(*days[0], user_name="late"))
    if "top" not in more:
        assert refusal(site.ask(report, first=3, after=pages[2]["next"], **asked))[1] == "ROWS_MOVED"


def test_a_job_that_moves_across_the_cursor_ends_the_paging_and_a_new_one_does_not(site):
    site.load(job(cores=5), job(cores=4), job(seen="2024-03-05T11:00", job_id="growing"))
    asked = {"orderBy": "coreHours", "after": site.get("jobs", orderBy="coreHours", first=1)["next"]}
    site.load(job(cores=9))
    assert [row["coreHours"] for row in site.get("jobs", **asked)["rows"]] == [4, 1]
    site.load(job(end="2024-03-05T20:00", job_id="growing"))
    assert refusal(site.ask("jobs", **asked))[1] == "ROWS_MOVED"
