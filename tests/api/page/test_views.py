"""What each view says, and how its controls behave."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from corehours.demo.writers.slurm import sacct_lines
from corehours.model.enums import Result
from corehours.model.lsf.configuration import Listing, Parameter
from corehours.model.samples import Snapshot
from corehours.model.schedulers import Scheduler
from support.browsing import (
    address,
    cells,
    choose,
    click,
    column,
    downloaded,
    figure,
    region,
    settled,
    sign_in,
    traces,
    visit,
)
from support.command import serving
from support.records import HOUR, job, ms, slot

pytestmark = pytest.mark.xdist_group("views")
PHONE = {"viewport": {"width": 380, "height": 700}, "has_touch": True, "is_mobile": True}


def test_a_days_jobs_add_up_to_its_usage_and_say_that_runs_are_whole(page, small):
    visit(page, f"{small.url}/?user=user01&since=2024-03-06&through=2024-03-06")
    assert figure(page, "Core-hours") == "12.0"
    click(page, "list the jobs")
    assert (column(page, "In the period"), column(page, "Core-hours")) == (["12.0"], ["18.0"])
    assert figure(page, "Core-hours in the period") == "12.0"
    expect(page.locator("main")).to_contain_text("Runs are listed whole")


def test_the_costliest_failed_jobs_are_not_the_largest(page, small):
    small.restart(rates=[{"core_hour": "0.25", "gpu_hour": "10"}])
    small.load(job(cores=8, result=Result.FAILED), job(gpus=1, gpu_ms=HOUR, result=Result.FAILED))
    visit(page, f"{small.url}/?view=jobs&result=failed")
    click(page, "Cost")
    assert column(page, "Cost") == ["10.25", "2.00", "0.25"]
    click(page, "Cost ↓")
    assert column(page, "Cost") == ["0.25", "2.00", "10.25"]


def test_a_job_is_found_by_its_id_after_one_of_another_cluster_was_clicked(page, small):
    small.load(job(job_id=777), cluster="c2")
    small.load(job(job_id=888))
    visit(page, f"{small.url}/?view=jobs")
    click(page, "888")
    page.get_by_label("Job ID").fill("777")
    click(page, "Apply", "button")
    assert figure(page, "Cluster") == "c2"


def test_the_sign_in_form_stays_when_a_tab_is_clicked(page, embedded):
    visit(page, embedded.url)
    click(page, "Jobs")
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("view", ["usage", "distributions", "jobs", "lsf", "costs", "home&user=user01"])
def test_a_period_with_no_records_is_unknown_and_not_idle(page, small, view):
    visit(page, f"{small.url}/?view={view}&period=2023-01")
    text = page.locator("main").inner_text()
    assert "Unknown:" in text and not re.search("Nothing was used|No job|0\\.00", text)


def test_a_known_period_without_use_says_so(page, small):
    visit(page, f"{small.url}/?user=user02&period=2024-03-06&interval=day")
    expect(page.locator("main")).to_contain_text("Nothing was used in this period")


def test_parameter_changes_outside_the_period_are_one_click_away(page, small):
    for day, value in (("01", "20"), ("02", "10")):
        listing = Listing.BPARAMS_ALL
        seen = Snapshot(listing.topic, listing, ms(f"2024-03-{day}T12:00"), (Parameter("MBD_SLEEP_TIME", value),))
        small.load(seen, scheduler=Scheduler.LSF)
    visit(page, f"{small.url}/?view=lsf&report=changes&period=today")
    expect(page.locator("main")).to_contain_text("None in this period")
    click(page, "Show all changes")
    assert column(page, "After") == ["10"]


def test_profiles_with_no_job_log_are_compared_with_nothing(page, small):
    small.load(slot(), slot(view="USER", name="user01"), cluster="moab")
    visit(page, f"{small.url}/?view=health&cluster=moab")
    expect(page.locator("main")).to_contain_text("Nothing was compared")
    rows = downloaded(page, "Do the sources of moab agree?")
    assert [(row["origin"], row["credentialType"], row["coreHours"]) for row in rows] == [
        ("MOAB_PROFILE", "GROUP", "1.0"),
        ("MOAB_PROFILE", "USER", "1.0"),
    ]


def test_typed_dates_stay_when_another_control_changes(page, small):
    visit(page, f"{small.url}/?period=dates")
    for name in ("First day", "Last day"):
        page.get_by_label(name).fill("2024-03-06")
    choose(page, "Measure", "Wall hours")
    expect(page.get_by_label("Last day")).to_have_value("2024-03-06")
    assert figure(page, "Wall hours") == "2.0"


def test_a_double_click_zooms_out_and_does_not_drill_down(page, small):
    visit(page, f"{small.url}/?interval=day")
    plot, shown = page.locator(".js-plotly-plot"), "plot => plot.layout.xaxis.range.map(Date.parse)"
    whole, box = plot.evaluate(shown), page.locator(".nsewdrag").bounding_box()
    x, y = box["x"] + 0.75 * box["width"], box["y"] + 0.8 * box["height"]
    page.mouse.move(x - 80, y)
    page.mouse.down()
    page.mouse.move(x + 80, y, steps=5)
    page.mouse.up()
    page.wait_for_function(f"whole => ({shown})(document.querySelector('.js-plotly-plot'))[0] > whole[0]", arg=whole)
    page.wait_for_timeout(500)  # or the drag's press would be the first click
    page.mouse.dblclick(x, y, delay=20)
    page.wait_for_timeout(800)  # a single click waits for a second one
    assert (plot.evaluate(shown), address(page)) == (whole, {"interval": ["day"]})


@pytest.mark.parametrize("page", [PHONE], indirect=True, ids=["phone"])
def test_a_swipe_over_a_chart_scrolls_the_page(page, small):
    visit(page, small.url)
    plot, shown = page.locator(".js-plotly-plot"), "plot => plot.layout.xaxis.range"
    plot.evaluate("plot => plot.scrollIntoView({ block: 'end' })")
    whole, top, box = plot.evaluate(shown), page.evaluate("scrollY"), plot.bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, step in (("touchStart", 0), *(("touchMove", step) for step in range(1, 8)), ("touchEnd", None)):
        points = [] if step is None else [{"x": 200 + 3 * step, "y": box["y"] + 200 - 20 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("top => scrollY > top + 50", arg=top)
    assert plot.evaluate(shown) == whole


def test_a_slow_service_shows_that_it_is_loading_and_no_old_figure(page, small):
    visit(page, small.url)
    expect(page.locator("dd").first).to_be_visible()
    held = []
    page.route("**/graphql", lambda route: held.append(route))
    page.get_by_label("Period", exact=True).select_option(label="Today")
    expect(page.locator("dd").first).to_be_hidden()
    assert "Loading" in page.locator("section").first.evaluate("part => getComputedStyle(part, '::before').content")
    page.unroute_all(behavior="ignoreErrors")


def test_the_largest_20_are_20_and_more_than_that_are_explained(page, small):
    small.load(*(job(user_name=f"other{number}") for number in range(25)))
    visit(page, f"{small.url}/?top=20&interval=day")
    assert len(traces(page, "name")) == len(cells(page)) == 21
    choose(page, "Largest", "100")
    expect(page.locator("main")).to_contain_text("The chart has the largest 20")


def test_filters_go_along_to_other_tabs_and_a_view_that_cannot_use_one_says_so(page, small):
    visit(page, f"{small.url}/?user=user02&measure=gpuHours")
    click(page, "Jobs")
    assert (column(page, "User"), address(page)) == (["user02"], {"view": ["jobs"], "user": ["user02"]})
    click(page, "Capacity")
    expect(page.locator("main")).to_contain_text("This view is not filtered by user user02.")


def test_a_filter_offers_the_names_that_hold_what_was_typed(page, small):
    visit(page, small.url)
    page.get_by_label("Filter", exact=True).press_sequentially("02")
    expect(page.locator("#filter-names option")).to_have_count(1)
    expect(page.locator("#filter-names option")).to_have_attribute("value", "user02")


def test_errors_use_the_forms_words_and_warnings_link_to_data_health(page, small):
    visit(page, f"{small.url}/?since=2024-03-06&through=2024-03-01")
    expect(page.get_by_role("alert").first).to_have_text("The first day must not be after the last day.")
    small.load(job(cores=1000))
    visit(page, small.url)
    page.locator(".ABOVE_CAPACITY").first.get_by_role("link", name="Data health").click()
    expect(region(page, "Findings")).to_contain_text("DEDICATED_ABOVE_CAPACITY")


def test_daily_statistics_have_rtms_filters_names_and_a_total(page, small):
    visit(page, f"{small.url}/?view=lsf&user=user01")
    assert (column(page, "Total W-Time"), column(page, "Start Date")) == (["18 h 0 min"], ["2024-03-06"])
    click(page, "Remove the filter user user01")
    for group in ("User", "Result"):
        page.get_by_role("checkbox", name=group).click()
        settled(page)
    assert [row[1:5] for row in cells(page)] == [["user02", "normal", "EXIT", "1"], ["user01", "normal", "DONE", "1"]]
    assert cells(page, "tfoot")[0][:5] == ["Total", "2", "7", "19 h 0 min", "9 h 30 min"]
    page.locator("#rtmResult").select_option("EXIT")
    settled(page)
    assert [row["user"] for row in downloaded(page, "Daily statistics")] == ["user02"]


def test_moabs_view_has_a_total_and_explains_its_attributes(page, small):
    for name, seconds in (("group01", 3600), ("group02", 7200)):
        small.load(slot(name=name, attribute_names="TPSD,TPSU", attribute_values=f"{seconds},1800"), cluster="moab")
    visit(page, f"{small.url}/?view=moab&figure=TPSU")
    assert (figure(page, "Dedicated core-hours, in all"), figure(page, "CPU efficiency, in all")) == ("3.0", "33.3 %")
    assert column(page, "TPSU") == ["1,800", "1,800"]
    page.get_by_label("Find an attribute").fill("tqph")
    assert ["TQPH", "core-hour-iterations"] in [row[:2] for row in cells(region(page, "Glossary of Moab's attributes"))]


def test_distributions_stand_in_their_natural_order_and_periods_are_compared(page, small):
    small.load(job(cores=16))
    visit(page, f"{small.url}/?view=distributions")
    assert traces(region(page, "Jobs ended by job size"), "x", "y") == [[["1", "5 to 8", "9 to 16"], [1, 1, 1]]]
    choose(page, "Measure", "GPU-hours")
    expect(region(page, "GPU-hours by job size")).to_contain_text("Unknown: these records do not give GPU-hours.")
    visit(page, f"{small.url}/?period=2024-03-06&user=user01")
    choose(page, "Compare with", "The period before")
    assert (column(page, "Before"), column(page, "Change")) == (["22.0"], ["-45.5 %"])


def test_a_limited_token_lands_on_its_home_which_says_what_it_sees(page, embedded):
    budgets = [{"name": name, "core_hours": 10, "period": "2024", "where": {"account": [name]}} for name in "ab"]
    embedded.restart(
        rates=[{"core_hour": "1"}], budgets=budgets, clusters={"c1": {"since": "2024-03-05", "until": "2024-03-06"}}
    )
    embedded.load(job(account="a", cores=4, cpu_us=HOUR * 1000), job(account="b", user_name="user02"))
    embedded.http.post("/v1/closings?period=2024-03&groupBy=account").raise_for_status()
    sign_in(page, embedded, accounts=["a"])
    expect(page.locator("#limits")).to_have_text("This token sees only the records of account a.")
    assert (figure(page, "Core-hours"), column(region(page, "Efficiency"), "CPU efficiency")) == ("4.0", ["25.0 %"])
    assert column(region(page, "Latest jobs"), "Cost") == ["4.00"]
    assert column(region(page, "Budgets, as they stand now"), "Remaining") == ["6.0"]
    assert column(region(page, "Invoices"), "Total") == ["4.00"]
    assert "user02" not in page.content()
    assert "Data health" not in page.locator("#views").inner_text()
    click(page, "LSF")
    expect(page.get_by_role("link", name="Parameters")).to_have_count(0)
    for view, told in (("capacity", "Capacity is about whole"), ("home&account=b", "No record that this token sees")):
        visit(page, f"{embedded.url}/?view={view}")
        expect(page.locator("main")).to_contain_text(told)

    click(page, "Sign out", "button")
    sign_in(page, embedded, "?view=home&account=b", name="all")
    assert [column(region(page, "Invoices"), "Payer"), column(region(page, "Budgets, as they stand now"), "Name")] == [
        ["b"],
        ["b"],
    ]


def test_homes_lead_from_a_unit_to_its_people_and_their_logins(page, small, tmp_path):
    (people := tmp_path / "people.csv").write_text("user,person,unit\nuser01,Person 1,Science/Physics\n")
    small.restart(people=str(people))
    visit(page, f"{small.url}/?view=home")
    page.get_by_label("Kind").select_option("unit")
    page.get_by_label("Name", exact=True).fill("Science")
    click(page, "Open", "button")
    for name in ("Science/Physics", "Person 1", "user01"):
        click(page, name)
        expect(page.locator("h1")).to_contain_text(name)
        assert (figure(page, "Core-hours"), page.locator(".error").count()) == ("18.0", 0)


def test_a_view_follows_data_that_arrives_and_leaves_what_is_being_typed(page, small):
    visit(page, small.url)
    page.get_by_label("Filter", exact=True).fill("half typed")
    small.load(job(cores=100))
    expect(page.locator("dd").first).to_have_text("119.0")
    expect(page.get_by_label("Filter", exact=True)).to_have_value("half typed")


def test_the_empty_services_advice_for_slurm_works_as_written(page, tmp_path):
    (saved := tmp_path / "saved").write_text("".join(sacct_lines([job(cores=3, nodes=1)])))
    (sacct := tmp_path / "sacct").write_text(f"#!/bin/sh\ncat {saved}\n")
    sacct.chmod(0o755)
    (tmp_path / "corehours.toml").write_text('anonymous = "read"')
    with serving() as server:
        visit(page, server.url)
        advice = page.locator(".command").first.text_content()
        path = f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        subprocess.run(advice, shell=True, check=True, env=os.environ | {"PATH": path})
        expect(page.locator("dd").first).to_have_text("3.0")
    assert re.search(r"--format=\S+", advice)[0] in (Path(__file__).parents[3] / "docs" / "slurm.md").read_text()
