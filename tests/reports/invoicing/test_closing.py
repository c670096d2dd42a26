"""`close`, `credit` and `invoices`."""

import csv
import io
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from corehours.cli.main import main
from support.billing import close, closing, codes, credit, invoices, lines, run, statement, whole_months
from support.records import acct, job
from support.site import Site, answer, refusal

RATE = {"currency": "EUR", "site_name": "Example HPC", "rates": [{"core_hour": "0.5"}]}


def november(site, *more, **settings):
    """120 core-hours, which come to 60.00."""
    site.restart(**RATE | settings)
    site.load(run("2024-11-05", 10, cores=12), run("2024-12-05", 2, cores=1), *more)
    whole_months(site)
    return site


def with_people(site, *rows):
    (path := site.folder / "people.csv").write_text("user,person,unit,since,account\n" + "\n".join(rows))
    site.restart(people=str(path))


def test_an_invoice_never_changes_and_a_late_job_is_billed_later_at_the_rate_of_its_month(site):
    assert close(november(site), "2024-11") == {"physics": "60.00"}
    [issued] = invoices(site)
    assert lines(issued, "kind", "description", "quantity", "rate", "amount") == [
        ("USE", "Core-hours: standard rate", "120.000000", "0.5", "60.00")
    ]
    assert (issued["number"], issued["keys"], issued["issuer"], issued["start"]) == (
        "1",
        ["physics"],
        "Example HPC",
        "2024-11-01T00:00:00Z",
    )
    assert issued["people"] == [{"person": "user01", "coreHours": "120.00", "gpuHours": "0.00", "cost": "60.00"}]
    assert [statement(site, "2024-11")[key] for key in ("closed", "invoiced", "difference")] == [True, "60.00", "0.00"]

    site.load(run("2024-11-06", 22, cores=48))
    site.restart(rates=[{"core_hour": "0.75"}])
    today = statement(site, "2024-11")
    assert [today[key] for key in ("total", "closed", "invoiced", "difference")] == ["882.00", True, "60.00", "822.00"]
    assert "60.00 EUR was invoiced. Today's records and settings give 822.00 more" in today["warnings"][-1]["message"]

    assert close(site, "2024-12") == {"physics": "529.50"}
    first, second = invoices(site)
    assert first == issued
    assert lines(second, "kind", "start", "amount")[1] == ("ADJUSTMENT", "2024-11-01T00:00:00Z", "528.00")
    assert (second["use"], second["adjustments"]) == ("1.50", "528.00")
    assert statement(site, "2024-11")["invoiced"] == "588.00"


def test_reprice_brings_an_edited_rate_to_a_closed_month_and_it_stays(site):
    close(november(site, run("2024-10-05")), "2024-11")
    site.restart(rates=[{"core_hour": "0.75"}])
    assert refusal(closing(site, "2024-12", reprice="2024-10"))[1] == "INVALID_ARGUMENT"
    assert refusal(closing(site, "2024-12", reprice="2024-11-05"))[1] == "INVALID_ARGUMENT"
    assert close(site, "2024-12", reprice="2024-11") == {"physics": "31.50"}
    site.restart(rates=[{"core_hour": "9"}])
    site.load(run("2024-11-06", 4))
    assert close(site, "2024-10") == {"physics": "12.00"}


def test_a_dry_run_shows_what_is_then_issued_and_stores_nothing(site):
    close(november(site), "2024-11")
    site.load(run("2024-11-06", 4, account="late"))
    answer(credit(site, "physics", "0.25"))
    preview = answer(closing(site, "2024-12", dryRun=True))
    assert [(row["number"], row["payer"], row["total"]) for row in preview["rows"]] == [
        ("2", "late", "2.00"),
        ("3", "physics", "0.75"),
    ]
    assert len(invoices(site)) == 1
    assert answer(closing(site, "2024-12")) == preview


@pytest.mark.parametrize(
    ("asked", "code", "words"),
    [
        ({"period": "2024-11"}, "PERIOD_CLOSED", "2024-11-01 through 2024-11-30 was closed on"),
        ({"period": "2024-Q4"}, "PERIOD_CLOSED", "no time is closed twice"),
        ({"period": "2024-12", "by": "person"}, "PERIOD_CLOSED", "closed by account"),
        ({"period": "2024-12", "by": "queue"}, "INVALID_ARGUMENT", "account, unit, person"),
        ({"period": "2025-01"}, "INCOMPLETE", "Nothing is known about c1"),
        ({"period": "8000-01"}, "INCOMPLETE", "not over"),
    ],
)
def test_what_cannot_be_closed(embedded, asked, code, words):
    close(november(embedded), "2024-11")
    _, got, message = refusal(closing(embedded, **asked))
    assert (got, words in message, len(invoices(embedded))) == (code, True, 1), message


def test_use_with_no_payer_blocks_unless_it_is_free(embedded):
    november(embedded, run("2024-11-06", account=None, user_name="root"))
    assert "0.50 EUR is for use with no account" in refusal(closing(embedded, "2024-11"))[2]
    embedded.restart(factors=[{"name": "Upkeep", "where": {"user": "root"}, "times": "0"}])
    assert close(embedded, "2024-11") == {"physics": "60.00"}


def test_a_job_that_still_runs_is_billed_as_far_as_it_was_seen_and_the_rest_later(site):
    started = {"start": "2024-11-30T20:00", "job_id": 7, "account": "long", "cores": 2}
    november(site, job(seen="2024-11-30T22:00", **started))
    assert close(site, "2024-11") == {"long": "2.00", "physics": "60.00"}
    site.load(job(end="2024-12-01T03:00", **started))
    whole_months(site)
    assert close(site, "2024-12") == {"long": "5.00", "physics": "1.00"}


def test_a_move_reaches_a_closed_month_only_by_reprice_and_a_new_login_takes_todays_row(site):
    with_people(november(site), "user01,One,Science/Physics,,")
    assert close(site, "2024-11", "unit") == {"Science/Physics": "60.00"}
    site.load(run("2024-11-06", 4, user_name="user02"))
    with_people(site, "user01,One,Science/Chemistry,,", "user02,Two,Arts,,")
    assert close(site, "2024-12", "unit", dryRun=True) == {"Arts": "2.00", "Science/Chemistry": "1.00"}
    repriced = close(site, "2024-12", "unit", reprice="2024-11")
    assert repriced == {"Arts": "2.00", "Science/Chemistry": "61.00", "Science/Physics": "-60.00"}


def test_later_closes_cut_units_as_the_first_did(embedded):
    with_people(november(embedded), "user01,One,Science/Physics,,")
    assert close(embedded, "2024-11", "unit", unitDepth=1) == {"Science": "60.00"}
    assert refusal(closing(embedded, "2024-12", "unit", unitDepth=2))[1] == "PERIOD_CLOSED"
    assert close(embedded, "2024-12", "unit") == {"Science": "1.00"}


def test_a_credit_goes_on_the_next_invoice_once(site):
    november(site, run("2024-11-07", account="idle"), run("2024-10-05"))
    close(site, "2024-11")
    for payer, amount in (("physics", "12.5"), ("IDLE", "3"), ("physics", "1250")):
        granted = answer(credit(site, payer, amount))
    answer(site.http.delete(f"/v1/credits/{granted['id']}"))
    assert close(site, "2024-12") == {"idle": "-3.00", "physics": "-11.50"}
    assert lines(invoices(site)[-1], "kind", "description", "amount")[-1] == ("CREDIT", "Outage", "-12.50")
    assert close(site, "2024-10") == {"physics": "0.50"}
    assert refusal(site.http.delete("/v1/credits/1"))[0] == 404
    assert statement(site, "2024-12")["difference"] == "0.00"


def test_a_credit_that_could_be_misread_is_refused(embedded):
    november(embedded)
    for amount in ("12,50", "1.250", "-5", "0", "1e3", "NaN", ""):
        assert refusal(credit(embedded, "physics", amount))[1] == "INVALID_ARGUMENT"
    assert refusal(credit(embedded, "phisics", "1"))[2] == 'There is no payer "phisics". Did you mean "physics"?'
    answer(credit(embedded, "user01", "1"))
    closed = answer(closing(embedded, "2024-11"))
    assert ([row["payer"] for row in closed["rows"]], closed["warnings"][-1]) == (
        ["physics"],
        'Credit 1 waits: "user01" is no account that pays.',
    )


def forget(site, cluster="c1", **span):
    answer(site.http.delete(f"/v1/clusters/{cluster}", params=span))
    for code in ("GAP", "FORGOTTEN"):
        site.http.post("/v1/acceptances", params={"code": code, "period": "2024", "note": "old"})


def two_clusters(site):
    """The first has two runs of November that come to 4.00."""
    runs = [run("2024-11-07", 4, account="other"), run("2024-11-08", 4, account="other")]
    site.restart(**RATE)
    site.load(*runs)
    site.load(run("2024-11-05", 10, job_id="moved"), run("2024-12-05", 2), cluster="c2")
    for cluster in ("c1", "c2"):
        whole_months(site, cluster=cluster)
    assert close(site, "2024-11") == {"other": "4.00", "physics": "5.00"}
    return runs


@pytest.mark.parametrize("span", [{"period": "2024-11"}, {}])
def test_forget_refunds_nothing_and_other_changes_are_still_billed(site, span):
    two_clusters(site)
    issued = invoices(site)
    forget(site, **span)
    site.load(
        run("2024-11-06", 6, account="other"), run("2024-11-05", 10, job_id="moved", account="chem"), cluster="c2"
    )
    assert close(site, "2024-12") == {"chem": "5.00", "other": "3.00", "physics": "-4.00"}
    assert invoices(site, period="2024-11") == issued


@pytest.mark.parametrize("cluster", ["c1", "c2", "new"])
def test_what_comes_back_after_forget_is_not_billed_again(embedded, cluster):
    runs = two_clusters(embedded)
    forget(embedded)
    embedded.load(runs[0], cluster=cluster)
    whole_months(embedded, cluster=cluster)
    closed = answer(closing(embedded, "2024-12"))
    assert [(row["payer"], row["total"]) for row in closed["rows"]] == [("physics", "1.00")]
    assert "only some of the records that `forget` removed from c1 are back" in closed["warnings"][-1]
    embedded.load(runs[1]._replace(account="physics"), cluster=cluster)
    whole_months(embedded, cluster=cluster)
    assert close(embedded, "2024-10") == {"other": "-2.00", "physics": "2.00"}


def test_a_late_job_is_billed_whatever_older_records_are_forgotten_before_or_after_it(site):
    two_clusters(site)
    site.load(run("2024-11-20", 14, account="other"))
    forget(site, since="2024-11-01", until="2024-11-10")
    site.load(*(run("2024-11-07", 5, account="late") for _ in range(3)))
    assert close(site, "2024-12") == {"late": "7.50", "other": "7.00", "physics": "1.00"}


def test_forgetting_twice_keeps_what_was_billed_once(embedded):
    runs = two_clusters(embedded)
    for back in (runs, runs[:1], []):
        forget(embedded, period="2024-11")
        if back:
            embedded.load(*back)
    assert close(embedded, "2024-12") == {"physics": "1.00"}
    embedded.load(*runs)
    whole_months(embedded)
    assert close(embedded, "2024-10") == {}


def test_a_late_record_above_capacity_waits_and_is_never_billed_once_forgotten(embedded):
    close(november(embedded, clusters={"c1": {"capacity": [{"cores": 200}]}}), "2024-11")
    embedded.load(run("2024-11-20", 10, cores=90_000))
    whole_months(embedded)
    closed = answer(closing(embedded, "2024-12"))
    assert ([row["total"] for row in closed["rows"]], "once that is mended" in closed["warnings"][-1]) == (
        ["1.00"],
        True,
    )
    forget(embedded, period="2024-11-20")
    assert close(embedded, "2024-10") == {}


def steps(*times):
    listed = [{"from": 50 * place, "times": each} for place, each in enumerate(times)]
    return [{"name": "Tier", "each": "ACCOUNT", "period": "YEAR", "steps": listed}]


@pytest.mark.parametrize(("tiers", "totals"), [(steps(0, 1), ("60.00", "3.00")), (steps(1, "0.5"), ("30.00", "1.50"))])
def test_forgetting_a_closed_month_moves_no_tier(embedded, tiers, totals):
    november(embedded, run("2024-10-05", 10, cores=10), tiers=tiers)
    close(embedded, "2024-10")
    assert close(embedded, "2024-11") == {"physics": totals[0]}
    forget(embedded, since="2024-10-01", until="2024-11-10")
    embedded.load(run("2024-11-20", 4))
    whole_months(embedded)
    assert close(embedded, "2024-12") == {"physics": totals[1]}


def test_a_forgotten_closed_month_is_no_doubt_for_a_later_months_tier(embedded):
    embedded.restart(**RATE, tiers=steps(0, 1), clusters={"c1": {"since": "2024-11-05"}})
    embedded.load(run("2024-11-05", 10, cores=12), run("2024-11-06", 2))
    assert close(embedded, "2024-11-05") == {"physics": "10.00"}
    answer(embedded.http.delete("/v1/clusters/c1", params={"period": "2024-11-05"}))
    assert close(embedded, "2024-11-06") == {"physics": "1.00"}


def test_a_tier_counts_closed_months_as_they_were_priced_until_they_are_repriced(site):
    november(site, run("2024-10-05", 6, cores=10), tiers=steps(0, 1))
    assert close(site, "2024-10") == {"physics": "0.00"}
    site.restart(rates=[{"core_hour": "1"}])
    assert statement(site, "2024-11")["total"] == close(site, "2024-11")["physics"] == "100.00"
    # October is now 60, of which 10 is above the allowance, and November has none of it left.
    assert close(site, "2024-12", reprice="2024-10") == {"physics": "32.00"}


def test_use_that_cannot_be_billed_and_time_left_out_are_told_at_every_close(embedded):
    close(november(embedded), "2024-11")
    embedded.load(run("2024-11-06", account=None))
    for month in ("2024-12", "2024-09"):
        told = " ".join(answer(closing(embedded, month))["warnings"])
        assert "0.50 EUR is for use with no account" in told
    assert "2024-10-01 through 2024-10-31 lies between closed periods" in told


def test_nothing_is_closed_before_there_are_records_and_rates(embedded):
    assert refusal(closing(embedded, "2024-11"))[2].endswith("No records are stored.")
    november(embedded, rates=[])
    assert refusal(closing(embedded, "2024-10"))[2].endswith("The settings have no rates.")
    assert refusal(closing(embedded, "0001"))[1] == "INVALID_ARGUMENT"


def test_an_undone_load_is_refunded(site):
    november(site)
    site.imported(acct(job("2024-11-06T10:00", "2024-11-06T14:00", account="wrong")))
    assert close(site, "2024-11") == {"physics": "60.00", "wrong": "2.00"}
    answer(site.http.delete(f"/v1/loads/{site.get('loads')['rows'][0]['id']}"))
    assert close(site, "2024-12") == {"physics": "1.00", "wrong": "-2.00"}


def test_a_renamed_cluster_keeps_the_rates_and_factors_of_its_closed_months(site):
    def rules(name):
        half = {"name": "Half", "where": {"cluster": name}, "times": "0.5"}
        return {"rates": [{"core_hour": "9"}, {"cluster": name, "core_hour": "0.5"}], "factors": [half]}

    assert close(november(site, **rules("c1")), "2024-11") == {"physics": "30.00"}
    answer(site.http.post("/v1/clusters/c1/renamings", params={"to": "aurora"}))
    site.restart(**rules("aurora"))
    assert close(site, "2024-12") == {"physics": "0.50"}


def test_an_adjustment_stays_in_the_currency_of_its_month(embedded):
    close(november(embedded), "2024-11")
    embedded.load(run("2024-11-06", 1))
    embedded.restart(currency="JPY", rates=[{"core_hour": "80.4"}])
    assert refusal(closing(embedded, "2024-12", reprice="2024-11"))[1] == "PERIOD_CLOSED"
    close(embedded, "2024-12")
    assert [(row["currency"], row["total"]) for row in invoices(embedded, period="2024-12")] == [
        ("EUR", "0.50"),
        ("JPY", "161"),
    ]


def test_the_zone_stays_once_a_period_is_closed(embedded):
    close(november(embedded), "2024-11")
    assert refusal(embedded.http.put("/v1/timezone", params={"to": "Asia/Tokyo"}))[1] == "PERIOD_CLOSED"
    embedded.restart(timezone="Asia/Tokyo")
    assert "ZONE_DIFFERS" in codes(statement(embedded, "2024-11"))
    assert close(embedded, "2024-12") == {"physics": "1.00"}


def test_a_backup_holds_invoices_and_an_older_one_cannot_drop_them(site, tmp_path):
    before = november(site).http.get("/v1/backup").content
    close(site, "2024-11")
    answer(credit(site, "physics", "0.25"))
    issued, after = invoices(site), site.http.get("/v1/backup").content
    assert refusal(site.http.post("/v1/restorations", params={"replace": True}, content=before))[1] == "PERIOD_CLOSED"
    assert invoices(site) == issued
    with Site(tmp_path / "other", currency="EUR", rates=[{"core_hour": "2"}]) as other:
        answer(other.http.post("/v1/restorations", content=after))
        other.load(run("2024-11-06", 1))
        assert invoices(other) == issued
        assert close(other, "2024-12") == {"physics": "4.25"}
        assert answer(other.http.post("/v1/checks"))["faults"] == []


def test_check_finds_a_missing_invoice_and_a_changed_line(embedded):
    close(november(embedded, run("2024-11-06", account="other")), "2024-11")
    with embedded.service.administering() as session:
        session.run("DELETE FROM invoices WHERE number = 1")
        session.run("UPDATE invoice_lines SET amount = '6.00'")
    faults = answer(embedded.http.post("/v1/checks"))["faults"]
    assert [fault.split(".")[0] for fault in faults] == [
        "The invoices' numbers have a gap, or one is there twice",
        "The lines of invoice 2 do not add up to its total",
    ]


def test_of_two_replicas_that_close_at_once_one_issues_the_invoices(tmp_path, postgres_store_url):
    with (
        Site(tmp_path / "a", database_url=postgres_store_url) as one,
        Site(tmp_path / "b", database_url=postgres_store_url, **RATE) as two,
    ):
        november(one, *(run("2024-11-06", account=f"account{number}") for number in range(20)))
        asked = [(one, "2024-11"), (two, "2024-11"), (two, "2024-12"), (one, "2024-12")]
        with ThreadPoolExecutor(4) as pool:
            statuses = list(pool.map(lambda each: closing(*each).status_code, asked))
        assert sorted(statuses[:2]) == sorted(statuses[2:]) == [200, 409]
        one.service.store_state.take()
        assert [row["number"] for row in invoices(one)] == [str(number) for number in range(1, 23)]


def test_a_token_sees_its_own_invoices_and_no_others(site):
    november(site, run("2024-11-06", 2, account="optics", user_name="user02"))
    with_people(site, ",,Science/Optics,,optics")
    close(site, "2024-11")

    def seen(**limits):
        headers = site.token(str(len(site.get("tokens")["rows"])), **limits)
        query = (
            '{ optics: node(id: "invoice-1") { ... on Invoice { payer } } invoices(number: "1") { rows { payer } } }'
        )
        found = answer(site.http.post("/graphql", json={"query": query}, headers=headers))["data"]
        payers = [row["payer"] for row in invoices(site, headers)]
        assert bool(found["optics"]) == bool(found["invoices"]["rows"]) == ("optics" in payers)
        return payers

    assert seen() == ["optics", "physics"]
    assert seen(accounts=["physics"]) == ["physics"]
    assert seen(units=["science"]) == ["optics"]
    assert seen(users=["user02"]) == seen(accounts=["optics"], users=["user02"]) == seen(clusters=["c1"]) == []
    own = statement(site, "2024-11", "user", site.token("pi", accounts=["optics"]))
    assert (own["invoiced"], own["difference"]) == ("1.00", "0.00")
    member = statement(site, "2024-11", headers=site.token("member", users=["user02"]))
    assert (member["closed"], member["invoiced"], "1.00" in str(member["warnings"])) == (True, None, False)
    assert refusal(closing(site, "2024-12", headers=site.token("reader")))[0] == 403


def test_a_persons_invoice_needs_all_of_their_logins(embedded):
    with_people(november(embedded, run("2024-11-06", user_name="solo")), "user01,One,,,", "one,One,,,")
    assert close(embedded, "2024-11", "person") == {"One": "60.00", "solo": "0.50"}
    for logins, payers in ((["user01"], []), (["user01", "one"], ["One"]), (["solo"], ["solo"]), (["One"], [])):
        assert [row["payer"] for row in invoices(embedded, embedded.token("-".join(logins), users=logins))] == payers


def test_invoices_page_and_csv_has_a_row_for_each_payer_with_numbers_as_numbers(site):
    november(site, run("2024-11-06", account="=cmd()"))
    answer(credit(site, "=cmd()", "2"))
    close(site, "2024-11")
    first = site.get("invoices", first=1)
    assert [row["number"] for row in (*first["rows"], *invoices(site, after=first["next"]))] == ["1", "2"]
    rows = list(csv.DictReader(io.StringIO(site.ask("invoices", format="csv").text)))
    assert [(row["payer"], row["use"], row["credits"], row["total"]) for row in rows] == [
        ("'=cmd()", "0.50", "-2.00", "-1.50"),
        ("physics", "60.00", "0.00", "60.00"),
    ]
    assert invoices(site, period="2024-11-05") == invoices(site, number="x") == []


KILLED_CLOSE = """
import os, signal, sys
from corehours.cli.main import main
from corehours.store.tables import credits
credits.settle = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(["close", "--period", "2024-11", "--group-by", "account", "--yes"])
"""


def test_a_close_that_is_killed_at_its_last_step_leaves_nothing(site, tmp_path):
    answer(credit(november(site), "physics", "1"))
    site.__exit__()
    (tmp_path / "corehours.toml").write_text('currency = "EUR"\n[[rates]]\ncore_hour = "0.5"\n')
    where = {"COREHOURS_DATA": str(site.folder), "COREHOURS_DATABASE_URL": site.settings["database_url"] or ""}
    assert subprocess.run([sys.executable, "-c", KILLED_CLOSE], env=os.environ | where).returncode == -signal.SIGKILL
    site.__enter__()
    assert invoices(site) == []
    assert (close(site, "2024-11"), invoices(site)[0]["number"]) == ({"physics": "59.00"}, "1")


def test_the_commands_ask_first_and_show_what_they_issue(embedded):
    def command(line):
        variables = {"COREHOURS_URL": november_site.url, "COREHOURS_TOKEN": november_site.service.local_token}
        done = CliRunner().invoke(main, shlex.split(line), env=variables)
        return done.exit_code, " ".join(done.output.split())

    november_site = november(embedded)
    assert command("credit --to physics --amount 7 --note Outage") == (
        0,
        'Credit 1: 7.00 EUR to physics, "Outage". It goes on the next invoice.',
    )
    command("credit --to physics --amount 700 --note Typo")
    assert command("credit --withdraw 2")[0] == 1
    assert command("credit --withdraw 2 --yes")[0] == 0
    assert command("credit") == (0, 'Credit 1: 7.00 EUR to physics, "Outage".')
    for more, status in (("--dry-run", 0), ("", 1)):
        code, printed = command(f"close --period 2024-11 --group-by account {more}")
        assert (code, "Outage -7.00" in printed, "Nothing was issued" in printed) == (status, True, True), printed
    assert command("close --period 2024-11 --group-by account --yes")[1].count("Total: 53.00 EUR") == 1
    assert "1 physics 60.00 -7.00 53.00 EUR" in command("invoices --period 2024-11")[1]
