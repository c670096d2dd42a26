"""The page, in Chromium."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from corehours.model.samples import Gauges, QueueState
from corehours.model.schedulers import Scheduler
from support.browsing import address, cells, choose, click, download, downloaded, figure, region, settled, traces, visit
from support.records import job, ms
from support.site import client

pytestmark = pytest.mark.xdist_group("demo")
MARKUP = '<img src=x onerror="alert(1)"><b>&amp;%{y}</b>'


def test_every_view_of_the_demo_has_figures_and_a_working_curl_line_and_fits_a_phone(page, demo):
    page.set_viewport_size({"width": 380, "height": 800})
    visit(page, demo.url)
    lsf = ("LSF", "Parameters", "Parameter changes", "Shared resources", "Resource pools")
    others = ("Moab", "Costs", "Invoices", "Data health", "Loads", "Home", "physics")
    for view in ("Usage", "Distributions", "Capacity", "Jobs", *lsf, *others):
        click(page, view)
        assert page.locator(".error").all_inner_texts() == [], view
        assert "synthetic" in page.locator(".warnings").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, view
        overflows = "tables => tables.some(table => table.scrollWidth > table.clientWidth)"
        assert not page.locator(".scrolls").evaluate_all(overflows), view
        for panel in page.locator(".panel").all():
            assert panel.locator("tbody tr, .js-plotly-plot").count(), (view, panel.inner_text())
            line = panel.locator(".curl").text_content()
            subprocess.run(f"{line} --fail --silent --noproxy '*'", shell=True, check=True, stdout=subprocess.DEVNULL)


def test_a_new_users_questions_take_a_few_clicks(page, demo):
    visit(page, demo.url)
    choose(page, "Period", "Last month")
    with client(demo.url) as http:
        first = http.get("/v1/usage?period=last-month&groupBy=user").json()["rows"][0]
        bill = http.get("/v1/statement?period=last-quarter&groupBy=unit").json()
    assert cells(page)[0][:2] == [first["user"], f"{first['coreHours']:,.1f}"]

    click(page, "Capacity")
    assert page.get_by_label("Cluster", exact=True).input_value() == "demo-yarn"
    assert 0 < float(figure(page, "Hours full a day")) < 24
    choose(page, "Period", "Last 7 days")
    choose(page, "History of the queue", "root.adhoc")
    assert float(figure(page, "Containers allocated a second")) > 0
    assert len(region(page, "History of root.adhoc").locator(".js-plotly-plot").all()) == 3

    click(page, "Costs")
    click(page, "Remove the filter queue root.adhoc")
    choose(page, "Period", "Last quarter")
    rows = downloaded(page, "Cost by unit")
    before_tiers = sum(float(line["amount"]) for line in bill["rows"] if line["kind"] != "TIER")
    assert len({row["unit"] for row in rows}) == len(rows) == 8
    assert sum(float(row["cost"]) for row in rows) == pytest.approx(before_tiers, abs=0.5)

    choose(page, "Period", "Last 30 days")
    click(page, "Data health")
    assert 28 <= int(figure(page, "Days that agree within 1 %")) <= int(figure(page, "Days compared"))
    assert "GAP" in [row[2] for row in cells(page.get_by_role("region", name="Findings"))]

    click(page, "LSF")
    click(page, "Parameter changes")
    assert ["MBD_SLEEP_TIME", "20", "10"] in [row[2:5] for row in cells(page)]


def test_a_click_on_a_bar_drills_down_and_back_returns(page, small):
    visit(page, small.url)
    assert [[name, times[0]] for name, times in traces(page, "name", "x")] == [
        ["user01", "2024-03-05 00:00"],
        ["user02", "2024-03-05 00:00"],
    ]
    choose(page, "Interval", "Day")
    whole = [["user01", "18.0", "1"], ["user02", "1.0", "1"]]
    assert cells(page) == whole
    page.locator(".bars .point").nth(1).click(force=True)
    page.wait_for_url(re.compile("user=user01"))
    settled(page)
    assert (address(page)["since"], address(page)["through"]) == (["2024-03-06"], ["2024-03-06"])
    assert cells(page) == [["c1", "12.0", "1"]]
    page.reload()
    settled(page)
    assert figure(page, "Core-hours") == "12.0"
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(2)
    assert cells(page) == whole


def test_capacity_costs_and_warnings_are_those_of_the_records(page, small):
    visit(page, f"{small.url}/?view=capacity")
    assert (figure(page, "Hours full a day"), figure(page, "Hours rebuilt")) == ("1.5", "48.0")
    expect(page.locator("main")).to_contain_text("These figures are rebuilt from job records")
    assert (figure(page, "Allocated, core-hours"), figure(page, "Down, core-hours")) == ("19.0", "\N{EN DASH}")
    [[week]] = traces(region(page, "When in the week it is full"), "z")
    full = [(day, hour) for day, hours in enumerate(week) for hour, share in enumerate(hours) if share]
    assert (full, week[0][0]) == ([(1, 23), (2, 0), (2, 1)], None)

    visit(page, f"{small.url}/?view=costs&period=2024-03&groupBy=user")
    assert figure(page, "Total").startswith("4.75")
    assert figure(page, "Complete") == "no"
    expect(page.locator(".gap").first).to_contain_text("2024-03-07 through 2024-03-31")
    lines = downloaded(page, "Statement")
    assert [(row["amount"], row["complete"]) for row in lines] == [("4.50", "false"), ("0.25", "false")]
    assert download(page, "Statement").suggested_filename == "statement-INCOMPLETE.csv"


def test_the_query_can_be_edited_and_run_and_a_mistake_is_explained(page, small):
    visit(page, f"{small.url}/?view=jobs&result=failed")
    assert [row[3] for row in cells(page)] == ["user02"]
    page.get_by_text("Ask this yourself").click()
    click(page, "Edit and run it in the explorer")
    editor = page.get_by_label("Query", exact=True)
    editor.fill(editor.input_value().replace("FAILED", "COMPLETED"))
    editor.press("Control+Enter")
    expect(page.locator(".response")).to_contain_text('"coreHours": 18')
    visit(page, f"{small.url}/?period=lately")
    expect(page.get_by_role("alert").first).to_contain_text("lately")


def test_jobs_come_in_pages_and_the_download_has_all(page, small):
    small.load(*(job() for _ in range(60)))
    visit(page, f"{small.url}/?view=jobs")
    first = cells(page)
    click(page, "Next page")
    assert (len(first), len({row[1] for row in first + cells(page)}), len(downloaded(page, "Jobs"))) == (50, 62, 62)
    click(page, "Previous page")
    assert cells(page) == first


def test_markup_in_names_stays_text(page, small):
    small.load(job(cores=100, name=MARKUP, user_name=MARKUP, queue=MARKUP))
    small.load(Gauges("lsf", ms("2024-03-05T12:00"), (QueueState(MARKUP),)), scheduler=Scheduler.LSF)
    visit(page, small.url)
    assert page.locator(".legendtext").first.text_content() == MARKUP
    click(page, MARKUP)
    assert figure(page, "Core-hours") == "100.0"
    for view in ("list the jobs", "Capacity", "LSF", "Home"):
        click(page, view)
        assert MARKUP in page.locator("main").inner_text(), view
        expect(page.locator("main img")).to_have_count(0)


def test_signing_in_by_keyboard_shows_what_the_token_may_see(page, embedded):
    embedded.restart(root_path="/under/here")
    secret = embedded.token(users=["user02"])["authorization"].split()[1]
    visit(page, f"{embedded.url}/under/here/?view=usage")
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.keyboard.type(f"{secret}\n")
    expect(page.locator("main")).to_contain_text("corehours import --cluster")

    embedded.load(job(cores=6), job(user_name="user02"))
    expect(page.locator("tbody tr")).to_have_count(1)
    page.reload()
    settled(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    settled(page)
    assert address(page) == {"view": ["usage"], "measure": ["gpuHours"]}
    expect(page.get_by_label("Measure")).to_be_focused()
    assert cells(page) == [["user02", "\N{EN DASH}", "1.0", "1"]]
    assert len(downloaded(page, "GPU-hours by user, over the whole period")) == 1
    assert secret not in page.content()
    click(page, "Sign out", "button")
    expect(page.get_by_label("Token")).to_be_focused()


def test_signing_out_clears_the_page_at_once_and_back_does_not_bring_it_again(page, embedded):
    embedded.load(job(user_name="user02"))
    visit(page, f"{embedded.url}/?view=jobs&period=2024")
    page.keyboard.type(f"{embedded.token()['authorization'].split()[1]}\n")
    expect(page.locator("main")).to_contain_text("user02")
    # Playwright cannot look into a page that comes from that cache, so the page itself tells.
    page.evaluate(
        """addEventListener("pageshow", () => fetch(`healthz?${document.body.innerText.includes("user02")}`))"""
    )
    visit(page, f"{embedded.url}/?view=jobs&period=2024-03")
    expect(page.locator("main")).to_contain_text("user02")
    assert "user02" not in page.evaluate("document.getElementById('account').click(), document.body.innerText")
    with page.expect_request("**/healthz?*") as told:
        page.evaluate("history.back()")
    assert told.value.url.endswith("?false")


def test_charts_follow_the_colour_scheme_and_offer_no_upload(page, small):
    visit(page, small.url)
    tick = page.locator(".ytick text").first
    light = tick.evaluate("tick => tick.style.fill")
    page.emulate_media(color_scheme="dark")
    expect(tick).not_to_have_css("fill", light)
    titles = page.locator(".modebar-btn").evaluate_all("buttons => buttons.map(button => button.dataset.title)")
    assert titles and not re.search("(?i)cloud|share|studio", " ".join(titles))


def test_swagger_ui_runs_a_request_offline(page, small):
    page.goto(f"{small.url}/docs#/reports/clusters")
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("LSF_ACCT")


def test_swaggers_example_for_graphql_runs_as_it_stands(page, small):
    page.goto(f"{small.url}/docs")
    page.locator(".opblock-post", has_text="/graphql").get_by_role("button").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"coreHours": 19')


def test_only_a_browser_gets_html_and_only_the_pages_files_are_served(embedded):
    as_browser = {"accept": "text/html,*/*"}
    with client(embedded.url) as http:
        assert "script-src 'self';" in http.get("/", headers=as_browser).headers["content-security-policy"]
        assert "/docs" in http.get("/").json()["routes"]
        assert "script-src 'self';" in http.get("/graphql", headers=as_browser).headers["content-security-policy"]
        assert http.get("/graphql?query={__typename}", headers=as_browser).status_code == 401
        script = http.get("/page/main.js")
        assert http.get("/page/main.js", headers={"if-none-match": script.headers["etag"]}).status_code == 304
        assert {http.get(f"/page/{name}").status_code for name in ("..%2fapp.py", "absent.js", "%00", "")} == {404}


def test_typed_dates_hold_once_applied_and_back_undoes_them(page, small):
    visit(page, f"{small.url}/?view=costs&groupBy=user&period=dates")
    page.get_by_label("First day").press_sequentially("03012024", delay=20)
    page.get_by_label("Last day").press_sequentially("03152024", delay=20)
    page.keyboard.press("Enter")
    settled(page)
    assert (address(page)["since"], address(page)["through"]) == (["2024-03-01"], ["2024-03-15"])
    assert cells(page.get_by_role("region", name="Statement"))[0][:3] == ["user01", "2024-03-01", "2024-03-15"]
    page.go_back()
    expect(page.get_by_label("Last day")).to_have_value("")
    assert "through" not in address(page)
