"""Short ways to use the page, and to read it."""

import csv
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def visit(page, url):
    page.goto(url)
    settled(page)


def sign_in(page, site, path="", **token):
    visit(page, f"{site.url}/{path}")
    if not page.get_by_label("Token").count():
        click(page, "Sign in", "button")
    page.keyboard.type(f"{site.token(**token)['authorization'].split()[1]}\n")
    expect(page.get_by_label("Token")).to_have_count(0)
    settled(page)


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()
    settled(page)


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)
    settled(page)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cells(place, part="tbody"):
    texts = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    return [[cell for cell in row if cell] for row in place.locator(f"{part} tr").evaluate_all(texts)]


def column(place, title):
    return place.locator(f'tbody td[data-title="{title}"]').all_inner_texts()


def figure(page, title):
    return page.locator(f"dt:text-is('{title}') + dd").first.inner_text()


def traces(place, *parts):
    """Of its first chart."""
    script = "(plot, parts) => plot.data.map(trace => parts.map(part => trace[part]))"
    return place.locator(".js-plotly-plot").first.evaluate(script, parts)


def address(page):
    return parse_qs(urlsplit(page.url).query)


def download(page, panel, button="Download CSV"):
    with page.expect_download() as started:
        region(page, panel).get_by_role("button", name=button).click()
    return started.value


def downloaded(page, panel):
    return list(csv.DictReader(download(page, panel).path().read_text().splitlines()))
