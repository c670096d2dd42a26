"""What an admin does on the page, and the explorer."""

import pytest
from playwright.sync_api import expect

from support.browsing import cells, click, column, download, figure, region, settled, sign_in, visit
from support.records import acct, job

pytestmark = pytest.mark.xdist_group("admin page")


def as_file(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content}


def test_files_are_uploaded_to_an_empty_service_and_a_load_is_undone(page, embedded):
    sign_in(page, embedded, role="admin")
    click(page, "upload a file")
    files = [as_file("one", acct(job(cores=2), job())), as_file("junk", b"no log"), as_file("two", acct(job(cores=8)))]
    page.get_by_label("Files").set_input_files(files)
    page.get_by_label("Into the cluster").fill("hpc1")
    held = []
    page.route("**/imports*", lambda route: held.append(route), times=1)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("progressbar", name="Sending one")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    settled(page)
    first, second, _ = page.locator(".upload").all()
    expect(first).to_contain_text("2 new, 0 updated, 0 unchanged, 0 set aside")
    expect(second.get_by_role("alert")).to_be_visible()
    assert (column(page, "Name"), embedded.total()) == (["two", "one"], 11)

    page.get_by_role("button", name="Undo load").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("two, of hpc1. Records to remove: 1.")
    click(page, "Cancel", "button")
    assert embedded.total() == 11
    page.get_by_role("button", name="Undo load").first.click()
    click(page, "Undo it", "button")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert embedded.total() == 3

    page.reload()
    page.get_by_label("Files").set_input_files(files[:1])
    page.get_by_label("Into the cluster").fill("hpc2")
    page.get_by_label("Load them even so").check()
    click(page, "Upload", "button")
    expect(page.get_by_role("alert")).to_contain_text("If it is a new one, tick \u201cIt is a new cluster\u201d.")
    expect(page.get_by_label("Load them even so")).not_to_be_checked()


def test_a_month_is_closed_once_its_findings_are_accepted(page, small):
    sign_in(page, small, "?view=invoices", role="admin")
    page.get_by_label("Month", exact=True).fill("2024-03")
    click(page, "Preview", "button")
    expect(region(page, "Close a month").get_by_role("alert")).to_contain_text("Nothing is known about c1")

    click(page, "See the findings of 2024-03")
    while blocking := page.get_by_role("button", name="Accept", exact=True).count():
        click(page, "Accept", "button")
        page.get_by_label("Why it need not block").fill("Checked")
        click(page, "Accept it", "button")
        expect(page.get_by_role("button", name="Accept", exact=True)).to_have_count(blocking - 1)
    expect(region(page, "Findings")).to_contain_text(": Checked")

    click(page, "Invoices")
    for label, text in (("Credit to", "physics"), ("Amount", "0.75"), ("The invoice will say", "Outage")):
        page.get_by_label(label).fill(text)
    click(page, "Grant", "button")
    assert cells(region(page, "Credits for the next invoices")) == [["physics", "0.75", "Outage", "Withdraw"]]
    expect(page.get_by_label("Amount")).to_be_empty()
    page.get_by_label("Month", exact=True).fill("2024-03")
    click(page, "Preview", "button")
    assert (cells(page.get_by_role("dialog")), small.get("invoices")["rows"]) == ([["1", "physics", "4.00"]], [])
    assert figure(page, "In all") == "4.00"
    click(page, "Issue the invoices", "button")
    expect(region(page, "Credits for the next invoices")).to_contain_text("No credit waits")
    click(page, "1")
    assert (figure(page, "Total"), column(page, "Amount")) == ("4.00", ["4.75", "-0.75"])
    assert "BilledCost" in download(page, "Invoice 1", "Download FOCUS").path().read_text()
    with page.expect_popup() as printable:
        click(page, "Open to print", "button")
    expect(printable.value.locator("body")).to_contain_text("Outage")


def test_a_reader_is_offered_nothing_that_needs_an_admin(page, small):
    for view in ("invoices", "loads", "health&period=2024-03"):
        visit(page, f"{small.url}/?view={view}")
        offered = page.locator("main button:visible:not(.modebar-btn)").all_inner_texts()
        assert set(offered) <= {"Apply", "Download CSV"}, view


def test_the_explorer_asks_for_a_token_and_runs_a_query_with_variables(page, embedded):
    embedded.restart(root_path="/under")
    embedded.load(job(cores=7))
    sign_in(page, embedded, "under/graphql")
    page.get_by_label("Variables").fill("{period: 2024}")
    click(page, "Run", "button")
    expect(page.get_by_role("alert")).to_contain_text("The variables are not JSON")
    page.get_by_label("Variables").fill('{"period": "2024"}')
    click(page, "Run", "button")
    expect(page.locator(".response")).to_contain_text('"coreHours": 7')
    page.get_by_label("Query", exact=True).fill("{\n usage { rows { hours } } }")
    click(page, "Run", "button")
    expect(page.get_by_role("alert")).to_contain_text("Line 2: Cannot query field 'hours'")


def test_the_explorers_schema_is_searched_and_each_report_has_a_valid_query_to_start_from(page, small):
    visit(page, f"{small.url}/graphql")
    for each in page.get_by_role("button", name="Try ").all():
        each.click()
        query = page.get_by_label("Query", exact=True).input_value()
        assert "data" in small.http.post("/graphql", json={"query": query}).json(), query
    page.get_by_label("Search the schema").fill("hoursfull")
    expect(page.locator(".member").first).to_contain_text("SaturationRow.hoursFull: Float")
    click(page, "SaturationRow", "button")
    expect(region(page, "Schema")).to_contain_text("hoursWaitingNotFull")
