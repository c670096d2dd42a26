"""Invoices as a page to print, and as FOCUS."""

import csv
import io
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from lxml import html
from playwright.sync_api import sync_playwright

from corehours.api.rest.focus import as_focus
from corehours.api.rest.invoice_page import printable
from corehours.model.bills import Audience, IssuedInvoice, Line, LineKind, PersonsUse
from corehours.model.dimensions import Dimension
from corehours.model.errors import Problem
from corehours.model.questions import WarningCode
from corehours.model.time import clock
from corehours.reports.invoicing.answers import InvoicePage
from corehours.reports.invoicing.invoices import invoice_of
from corehours.reports.query.answers import warning
from support.billing import close, credit, run, whole_months
from support.focus_validator import FocusValidator
from support.servers import find_program
from support.site import answer, refusal

MINUS = "\N{MINUS SIGN}"
RULES = {
    "currency": "EUR",
    "site_name": "Example HPC",
    "rates": [{"core_hour": "0.5", "gpu_hour": "2.125"}],
    "factors": [{"name": "Off-peak", "where": {"queue": "night"}, "times": "0.75"}],
    "tiers": [
        {
            "name": "First 100 free",
            "each": "ACCOUNT",
            "period": "MONTH",
            "steps": [{"from": "0", "times": "0"}, {"from": "100", "times": "1"}],
        }
    ],
    "splits": [{"account": "physics", "shares": {"grant-17": "0.6", "physics": "0.4"}}],
}


@pytest.fixture
def billed(embedded):
    """Every kind of line. November comes to 1,200 + 6.38 - 300 - 100, and a late job adds 10."""
    embedded.restart(**RULES)
    embedded.load(run("2024-11-05", 10, cores=240, queue="night"), run("2024-11-06", 3, cores=0, gpus=1))
    whole_months(embedded)
    assert close(embedded, "2024-11") == {"grant-17": "483.83", "physics": "322.55"}
    embedded.load(run("2024-11-07", 20))
    answer(credit(embedded, "physics", "12.50", "=Outage"))
    assert close(embedded, "2024-12") == {"grant-17": "6.00", "physics": "-8.50"}
    return embedded


def invoice(start="2024-11-01", end="2024-12-01", zone="UTC", amount="-5.00", **fields):
    """With one credit."""
    zone, amount = ZoneInfo(zone), Decimal(amount)
    since, until = (clock.instant(datetime.fromisoformat(each).replace(tzinfo=zone)) for each in (start, end))
    lines = (Line(LineKind.CREDIT, "Outage", since, until, amount),)
    issued = IssuedInvoice(7, "physics", since, until, until, None, "XXX", amount, Audience(), (), lines)
    return invoice_of(issued._replace(**fields), Dimension.UNIT, zone)


def document(*invoices, warnings=()):
    page = InvoicePage(rows=iter(invoices), next=None, warnings=list(warnings), columns=None)
    return html.fromstring(b"".join(printable(page)))


def texts(element, path):
    return [each.text_content().replace("\N{NO-BREAK SPACE}", " ") for each in element.xpath(path)]


def table(sheet, name):
    return [texts(row, "*") for row in sheet.xpath(f"table[@class='{name}']/tbody/tr")]


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_page_and_the_export_show_every_kind_of_line(billed):
    _, november, _, december = html.fromstring(billed.ask("invoices", format="html").content).xpath("//article")
    assert texts(november, "header/*") == ["Invoice 2", "Example HPC"]
    payer, kind, _, period, total = texts(november, ".//dd")
    assert (payer, kind, period, total) == ("physics", "Account", "2024-11-01 through 2024-11-30", "322.55 EUR")
    assert table(november, "lines") == [
        ["Use"],
        ["Core-hours: standard rate", "2,400", "0.5", "1,200.00"],
        ["GPU-hours: standard rate", "3", "2.125", "6.38"],
        ["Subtotal", "1,206.38"],
        ["Discounts and surcharges"],
        ["Off-peak", "on 1,200.00", f"{MINUS}25 %", f"{MINUS}300.00"],
        ["Subtotal", f"{MINUS}300.00"],
        ["Tiers"],
        ["First 100 free", "on 906.38", "", f"{MINUS}100.00"],
        ["Subtotal", f"{MINUS}100.00"],
        ["Shared costs"],
        ["60 % to grant-17", "on 806.38", f"{MINUS}60 %", f"{MINUS}483.83"],
        ["Subtotal", f"{MINUS}483.83"],
        ["Total", "322.55 EUR"],
    ]
    assert table(november, "people") == [["user01", "2,400.00", "3.00", "906.38"]]
    assert table(december, "lines") == [
        ["Adjustments to earlier periods"],
        ["2024-11-01 through 2024-11-30 now comes to 326.55, and 322.55 was billed", "", "", "4.00"],
        ["Subtotal", "4.00"],
        ["Credits"],
        ["=Outage", "", "", f"{MINUS}12.50"],
        ["Subtotal", f"{MINUS}12.50"],
        ["Total, in your favor", f"{MINUS}8.50 EUR"],
    ]
    assert "Use by person" not in december.text_content()

    rows = records(billed.ask("invoices", format="focus").text)
    columns = "InvoiceId", "ChargeCategory", "ChargeClass", "BilledCost", "ListCost", "PricingUnit", "x_LineKind"
    assert [tuple(row[column] for column in columns) for row in rows] == [
        ("invoice-1", "Adjustment", "", "483.83", "483.83", "", "SPLIT"),
        ("invoice-2", "Usage", "", "1200.00", "1200.0", "Core-Hours", "USE"),
        ("invoice-2", "Usage", "", "6.38", "6.375", "GPU-Hours", "USE"),
        ("invoice-2", "Adjustment", "", "-300.00", "-300.00", "", "FACTOR"),
        ("invoice-2", "Adjustment", "", "-100.00", "-100.00", "", "TIER"),
        ("invoice-2", "Adjustment", "", "-483.83", "-483.83", "", "SPLIT"),
        ("invoice-3", "Usage", "Correction", "6.00", "6.00", "", "ADJUSTMENT"),
        ("invoice-4", "Usage", "Correction", "4.00", "4.00", "", "ADJUSTMENT"),
        ("invoice-4", "Credit", "", "-12.50", "-12.50", "", "CREDIT"),
    ]
    assert sum(Decimal(row["BilledCost"]) for row in rows) == Decimal("803.88")
    assert (rows[-2]["BillingPeriodStart"], rows[-2]["ChargePeriodStart"], rows[-1]["ChargeDescription"]) == (
        "2024-12-01T00:00:00Z",
        "2024-11-01T00:00:00Z",
        "'=Outage",
    )


@pytest.mark.parametrize(
    ("start", "end", "zone", "shown"),
    [
        ("2024-03-31", "2024-04-01", "Europe/Berlin", "2024-03-31"),
        ("2024-11-01", "2024-11-15T12:30", "UTC", "2024-11-01 00:00 to 2024-11-15 12:30"),
        # That October had no first midnight.
        ("2023-09-01", "2023-10-01T01:00", "America/Asuncion", "2023-09-01 through 2023-09-30"),
    ],
)
def test_a_period_shows_its_last_day_or_else_its_times(start, end, zone, shown):
    assert shown in texts(document(invoice(start, end, zone)), "//dd")


def test_a_site_without_a_name_or_a_currency_shows_neither():
    page = document(invoice())
    assert texts(page, "//header/*") == ["Invoice 7", ""]
    assert texts(page, "//dd") == ["physics", "Unit", "2024-12-01", "2024-11-01 through 2024-11-30", f"{MINUS}5.00"]


def test_odd_names_are_shown():
    people = [PersonsUse(name, Decimal(1), Decimal(0), Decimal(2)) for name in ("Zoë\x00\x1b\u202e\uffff", None)]
    [sheet] = document(invoice(people=people)).xpath("//article")
    assert [row[0] for row in table(sheet, "people")] == ["Zoë" + "\ufffd" * 4, "Not recorded"]


def test_each_invoice_of_the_demo_says_so_and_other_warnings_are_on_none():
    warnings = [warning(WarningCode.SYNTHETIC, "Made up."), warning(WarningCode.UNKNOWN_VALUE, "Odd.")]
    page = document(invoice(), invoice(), warnings=warnings)
    assert texts(page, "//article/p[@class='warning']") == ["SYNTHETIC Made up."] * 2
    assert texts(page, "//aside/p") == ["UNKNOWN_VALUE Odd."]


def test_with_no_invoice_the_page_says_why_and_the_export_has_only_its_header(embedded):
    page = html.fromstring(embedded.ask("invoices", format="html").content)
    assert texts(page, "//article/*") == [
        "No invoices",
        "NO_DATA No period is closed yet. `corehours close` issues invoices.",
    ]
    [header] = embedded.ask("invoices", format="focus").text.splitlines()
    assert header.startswith("InvoiceId,")


def test_the_export_has_utc_and_a_currency_code_and_decimals_and_no_formulas():
    exported = as_focus([invoice(zone="Asia/Tokyo", amount="-500", currency="jpy", payer="@physics"), invoice()])
    yen, bare = records(b"".join(exported).decode())
    columns = "BillingPeriodEnd", "BillingCurrency", "BilledCost", "BillingAccountId", "ProviderName"
    assert [yen[column] for column in columns] == ["2024-11-30T15:00:00Z", "JPY", "-500.0", "'@physics", "corehours"]
    assert bare["BillingCurrency"] == "XXX"


def test_a_later_invoice_in_a_sites_own_unit_refuses_the_export_before_it_begins():
    with pytest.raises(Problem, match='ISO 4217 currency, like EUR, and invoice 8 is in "credits"'):
        as_focus(iter([invoice(currency="EUR"), invoice(number=8, currency="credits")]))


def test_markup_is_text_in_a_browser_both_served_and_saved(embedded, tmp_path):
    payer, note = "<img src=x onerror=alert(1)>", "</td><script>alert(2)</script> &amp; é"
    embedded.restart(currency="<u>SU</u>", site_name="<s>HPC</s>", rates=[{"core_hour": "3"}])
    embedded.load(run("2024-11-05", account=payer))
    whole_months(embedded)
    answer(credit(embedded, payer, "1", note))
    close(embedded, "2024-11")
    assert refusal(embedded.ask("invoices", format="focus"))[:2] == (400, "INVALID_ARGUMENT")
    served = embedded.ask("invoices", format="html")
    (saved := tmp_path / "invoices.html").write_bytes(served.content)

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=quiet)
        page = browser.new_page(extra_http_headers={"authorization": embedded.http.headers["authorization"]})
        for url in (str(served.url), saved.as_uri()):
            page.goto(url)
            shown = page.inner_text("body")
            assert [text for text in (payer, note, "2.00 <u>SU</u>", "<s>HPC</s>") if text not in shown] == []
            assert page.locator("img, script, u, s").count() == 0
            # The policy lets the page's own style through, and no script.
            assert page.evaluate("getComputedStyle(document.querySelector('header')).display") == "flex"
            page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
            assert page.evaluate("window.ran") is None
    assert served.headers["content-security-policy"].startswith("default-src 'none';")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("version", "always", "of_currency"),
    [
        ("1.0", set(), "BillingCurrency_IsCurrencyCode"),
        # That rule has InvoiceId be null, and the next has it not be. Their parent, which passes, wants either.
        ("1.2", {"InvoiceId-C-004-C"}, "BillingCurrency-C-003-M"),
    ],
)
def test_the_real_validator_passes_an_export_and_fails_a_broken_one(billed, tmp_path, version, always, of_currency):
    validator, export = FocusValidator(tmp_path / "validator", version), billed.ask("invoices", format="focus").text
    assert validator.failures(export) == always
    assert of_currency in validator.failures(export.replace(",EUR,", ",credits,"))
