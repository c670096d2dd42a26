"""A year of closes, against a model that bills hour by hour and shares no code with the product."""

from collections import Counter
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from math import ceil
from random import Random

import msgspec
import pytest

from corehours.model.enums import Result
from corehours.model.settings.declared import Settings
from corehours.service.settings_watcher import SettingsWatcher
from support.billing import close, credit, invoices, run, whole_months
from support.marks import thorough
from support.records import HOUR
from support.site import answer

MONTHS = [f"{2023 + (9 + n) // 12}-{(9 + n) % 12 + 1:02}" for n in range(13)]
ACCOUNTS, UNITS = ["optics", "physics", "genomics"], ["Science/A", "Science/B", "Arts"]
FREE, VOLUME = 40, 150


def settings(by, core_cents, people):
    return {
        "fiscal_year_starts": 10,
        "currency": "EUR",
        "people": people,
        "rates": [
            {"core_hour": str(Decimal(core_cents) / 100), "gpu_hour": "0.40"},
            {"queue": "whole", "node_hour": "0.80", "until": "2024-05-15"},
            {"queue": "memory", "service_units": "max(cores, ceil(memory_gib / 2))", "service_unit": "0.04"},
        ],
        "factors": [
            {"name": "Refund", "where": {"result": "NODE_FAILURE"}, "times": "0"},
            {"name": "Large", "where": {"min_nodes": 3}, "times": "0.5"},
            {"name": "Arts", "where": {"unit": "Arts"}, "times": "0.5", "since": "2024-02-10"},
        ],
        "tiers": [
            {
                "name": "Tier",
                "each": by.upper(),
                "period": "FISCAL_YEAR",
                "steps": [{"from": 0, "times": 0}, {"from": FREE, "times": 1}, {"from": VOLUME, "times": "0.7"}],
            }
        ],
        "splits": [{"account": "optics", "shares": {"grant": "0.6", "physics": "0.4"}}],
    }


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def cost_of_an_hour(job, day, unit, core_cents):
    if job.queue == "whole" and day < date(2024, 5, 15):
        cost = job.nodes * Decimal("0.80")
    elif job.queue == "memory":
        cost = max(job.cores, ceil(job.memory_mib_ms / job.wall_ms / 2048)) * Decimal("0.04")
    else:
        cost = job.cores * Decimal(core_cents) / 100 + job.gpus * Decimal("0.40")
    halvings = (job.nodes >= 3) + (unit == "Arts" and day >= date(2024, 2, 10))
    return 0 if job.result == Result.NODE_FAILURE else cost / 2**halvings


def after_tier(spent):
    return max(0, min(spent, VOLUME) - FREE) + max(0, spent - VOLUME) * Decimal("0.7")


def bill(jobs, month, by, kept):
    """Each month's use is priced with the rate and the people that it keeps."""
    before, within = Counter(), Counter()
    for job in jobs:
        for hour in range(job.started_at, job.ended_at, HOUR):
            day = datetime.fromtimestamp(hour / 1000, UTC).date()
            if f"{day:%Y-%m}" <= month:
                core_cents, moves = kept[f"{day:%Y-%m}"]
                unit = max(move for move in moves[job.user_name] if move[0] <= day)[1]
                sums = within if f"{day:%Y-%m}" == month else before
                sums[unit if by == "unit" else job.account] += cost_of_an_hour(job, day, unit, core_cents)
    due = Counter()
    for payer, cost in within.items():
        due[payer] = cost + cents(after_tier(before[payer] + cost) - after_tier(before[payer]) - cost)
    if by == "account":
        whole = due.pop("optics", 0)
        due["grant"] += cents(whole * Decimal("0.6"))
        due["physics"] += whole - cents(whole * Decimal("0.6"))
    return due


class Year:
    def __init__(self, site, by, seed):
        self.site, self.by, self.random = site, by, Random(seed)
        self.jobs, self.moves, self.core_cents, self.credits = [], {}, 4, Counter()
        self.edits = 0
        # For each closed month: its rate and its people.
        self.kept = {}
        for _ in range(3):
            self.hire()

    def hire(self):
        self.moves[f"user{len(self.moves)}"] = [(date(2020, 1, 1), self.random.choice(UNITS))]

    def move(self):
        """Dated back or ahead."""
        moves, day = self.random.choice(list(self.moves.values())), self.some_day(MONTHS[:12])
        if day not in dict(moves):
            moves.append((day, self.random.choice(UNITS)))

    def some_day(self, months):
        return date.fromisoformat(f"{self.random.choice(months)}-{self.random.randint(1, 28):02}")

    def save_settings(self):
        """Without a restart, which would take most of the test's time."""
        self.edits += 1
        rows = (f"{user},{unit},{day}\n" for user, moves in self.moves.items() for day, unit in moves)
        (people := self.site.folder / f"people{self.edits}.csv").write_text("user,unit,since\n" + "".join(rows))
        new = msgspec.convert(settings(self.by, self.core_cents, str(people)), Settings)
        self.site.service.settings_watcher = SettingsWatcher(new, None, self.site.folder)

    def new_job(self, months):
        choose, between = self.random.choice, self.random.randint
        size = between(1, 100), between(1, 16), between(1, 4), choose([0, 0, 1]), between(1, 60)
        names = {"account": choose(ACCOUNTS), "user_name": choose(list(self.moves))}
        result = choose([Result.COMPLETED] * 5 + [Result.NODE_FAILURE])
        self.jobs.append(
            run(str(self.some_day(months)), *size, **names, queue=choose(["normal", "whole", "memory"]), result=result)
        )
        return self.jobs[-1]

    def correction(self):
        """Another payer, or a new reading with less time."""
        place = self.random.randrange(len(self.jobs))
        old = self.jobs[place]
        if self.random.random() < 0.5:
            self.jobs[place] = old._replace(
                account=self.random.choice(ACCOUNTS), user_name=self.random.choice(list(self.moves))
            )
        elif old.wall_ms > HOUR:
            amounts = ("wall_ms", "core_ms", "node_ms", "gpu_ms", "memory_mib_ms")
            shorter = {name: getattr(old, name) // old.wall_ms * HOUR for name in amounts}
            self.jobs[place] = old._replace(ended_at=old.started_at + HOUR, reader="newer", **shorter)
        return self.jobs[place]

    def live_through(self, number):
        site, chance = self.site, self.random.random
        for happen, likelihood in ((self.hire, 0.3), (self.move, 0.6)):
            if chance() < likelihood:
                happen()
        if chance() < 0.3:
            self.core_cents = self.random.choice([4, 8, 12])
        self.save_settings()
        site.load(
            *(self.new_job(MONTHS[number : number + 1]) for _ in range(4)),
            *(self.new_job(MONTHS[: number + 1]) for _ in range(self.random.randrange(3))),
        )
        if chance() < 0.6:
            site.load(self.correction())
            site.http.post("/v1/acceptances", params={"code": "PAYER_CHANGED", "period": "FY2024", "note": "corrected"})
        if self.kept and chance() < 0.4:
            payer, amount = self.random.choice(invoices(site))["payer"], Decimal(self.random.randint(1, 999)) / 100
            answer(credit(site, payer, str(amount)))
            self.credits[payer] += amount
        whole_months(site, "2023-10-01", "2024-10-01")

        again = [self.random.choice(list(self.kept))] if self.kept and chance() < 0.15 else []
        close(site, MONTHS[number], self.by, reprice=again)
        for month in (MONTHS[number], *again):
            self.kept[month] = self.core_cents, {user: list(moves) for user, moves in self.moves.items()}

    def owed(self):
        totals = Counter()
        kept = {month: (core_cents, self.moves | moves) for month, (core_cents, moves) in self.kept.items()}
        for month in kept:
            totals.update(bill(self.jobs, month, self.by, kept))
        totals.subtract(self.credits)
        return totals


@pytest.mark.parametrize(
    ("by", "seed", "database_url"),
    [
        ("account", 1, "postgresql"),
        ("unit", 2, "postgresql"),
        *thorough(
            *((by, seed, ["duckdb", "postgresql"][seed % 2]) for by in ("account", "unit") for seed in range(3, 13))
        ),
    ],
    indirect=["database_url"],
)
def test_a_years_invoices_never_change_and_add_up_to_what_the_rules_bill(site, by, seed):
    year, issued = Year(site, by, seed), []
    for number in range(12):
        year.live_through(number)
        now = invoices(site)
        assert now[: len(issued)] == issued
        issued = now
        assert [each["number"] for each in issued] == [str(n + 1) for n in range(len(issued))]
        totals = Counter()
        for each in issued:
            assert Decimal(each["total"]) == sum(Decimal(line["amount"]) for line in each["lines"])
            totals[each["payer"]] += Decimal(each["total"])
        assert totals == year.owed(), MONTHS[number]
    assert {line["kind"] for each in issued for line in each["lines"]} >= {"USE", "FACTOR", "TIER", "ADJUSTMENT"}
