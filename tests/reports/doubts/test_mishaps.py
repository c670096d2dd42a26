"""Whatever befalls a site's logs, its statement is right or says that it is not complete.

MISHAPS=10000 with -m thorough tries that many in all.
"""

import os
from collections import Counter
from fractions import Fraction
from random import Random

import pytest

from support import known_site
from support.known_site import BILLED, DAY, RATE, WRITERS, bill, cut_inside_a_record, with_unreadable_fields
from support.marks import thorough
from support.records import HOUR
from support.site import answer

SEEDS = 4
THOROUGH_MISHAPS = int(os.environ.get("MISHAPS", "1000")) // (SEEDS * len(WRITERS))


class Trial:
    def __init__(self, site, scheduler, seed):
        self.site, self.random, self.writer = site, Random(f"{scheduler} {seed}"), WRITERS[scheduler]
        self.runs = known_site.runs_of(self.random, rests_at_weekends=seed % 2)
        self.files = known_site.files_of(self.random, self.runs)
        self.tried, self.incomplete = Counter(), 0
        site.restart(**known_site.settings())
        self.loads = [self.load(runs) for runs in self.files]

    def upload(self, content, cluster="alpha", **options):
        """The load's id, or None if it is refused."""
        response = self.site.upload(content, cluster, **options)
        assert response.status_code in (200, 409, 422), response.text
        return response.json().get("load")

    def load(self, runs, cluster="alpha", **options):
        return self.upload(self.writer.write(runs), cluster, **options)

    def undo(self, *loads):
        for load in filter(None, loads):
            answer(self.site.http.delete(f"/v1/loads/{load}"))

    def statement(self, since, until, **filters):
        return self.site.get("statement", since=since // 1000, until=until // 1000, groupBy="account", **filters)

    def is_right(self, statement, since, until, more_runs=()):
        amounts = Counter()
        for row in statement["rows"]:
            amounts[row["account"]] += Fraction(row["amount"])
        used = bill([*self.runs, *more_runs], since, until)
        right = {account: core_ms * RATE / HOUR for account, core_ms in used.items()}
        return all(abs(amounts[name] - right.get(name, 0)) <= Fraction("0.00501") for name in {*amounts, *right})

    def judge(self, mishap, near, more_runs=(), **filters):
        """For all that is billed, and for the days before and after the mishap, where a doubt may fall short."""
        self.tried[mishap] += 1
        days = near[0].ended_at // DAY * DAY, near[-1].ended_at // DAY * DAY + DAY
        edges = (
            (BILLED[0], self.random.randrange(days[0] - DAY, days[1], DAY)),
            (self.random.randrange(*days, DAY) + DAY, BILLED[1]),
        )
        spans = [span for span in edges if BILLED[0] <= span[0] < span[1] <= BILLED[1]]
        for span in {BILLED, *self.random.sample(spans, min(1, len(spans)))}:
            statement = self.statement(*span, **filters)
            self.incomplete += not statement["complete"]
            assert not statement["complete"] or self.is_right(statement, *span, more_runs), (mishap, span, days)

    def answers(self):
        asked = {"since": BILLED[0] // 1000, "until": BILLED[1] // 1000}
        return [
            self.site.get("usage", interval="day", groupBy="cluster,account", **asked),
            self.site.get("findings", **asked),
            self.site.get("jobs", orderBy="coreHours", first=30),
            self.site.get("clusters"),
            {**self.statement(*BILLED), "asOf": None},
        ]

    def in_place_of_a_file(self, count):
        place = self.random.randrange(len(self.files))
        runs = self.files[place]
        self.undo(self.loads[place])
        self.judge("left out", runs)
        without = self.answers()
        for _ in range(count - 1):
            content = self.writer.write(runs)
            if is_cut := self.random.random() < 0.5:
                load = self.upload(cut_inside_a_record(self.random, content))
            else:
                load = self.upload(with_unreadable_fields(self.random, self.writer, content))
            self.judge("cut" if is_cut else "unreadable", runs)
            self.undo(load)
        assert self.answers() == without
        self.loads[place] = self.load(runs)

    def beside_the_files(self):
        runs = self.random.choice(self.files)
        one = self.random.choice(runs)
        foreign = [run._replace(job_id=str(int(run.job_id) + 50_000)) for run in runs]
        mishap = self.random.choice(
            ["twice", "other zone", "other cluster", "partly in another", "payer", "forged", "forgotten", "misspelt"]
        )
        loads, more_runs, filters = [], [], {}
        if mishap == "twice":
            loads = [self.load(runs)]
        elif mishap == "other zone":
            loads = [
                self.load(runs, timezone=self.random.choice(["Europe/Brussels", "Asia/Kolkata", "America/Denver"]))
            ]
        elif mishap == "other cluster":
            loads = [self.load(runs, "beta")]
        elif mishap == "partly in another":
            loads = [self.load(sorted([*foreign, one], key=lambda run: run.ended_at), "beta")]
            # All but the one copy are really beta's, and belong on the bill.
            more_runs = foreign if loads[0] else []
        elif mishap == "payer":
            loads = [self.load([one._replace(account="another")])]
        elif mishap == "forged":
            large = {"cores": 9000, "requested_cores": 9000, "slots_through": (9000,), "core_ms": 9000 * 5 * HOUR}
            times = {"ended_at": one.started_at + 5 * HOUR, "wall_ms": 5 * HOUR}
            loads = [self.load([one._replace(job_id="99999", **large, **times)])]
        elif mishap == "misspelt":
            filters = self.random.choice([{"account": "optcs"}, {"not_account": "Optics"}])
        else:
            return self.forget(runs, one)
        self.judge(mishap, runs, more_runs, **filters)
        return self.undo(*loads)

    def forget(self, runs, one):
        span = {"since": runs[0].ended_at // 1000, "until": runs[-1].ended_at // 1000 + 1}
        answer(self.site.http.delete("/v1/clusters/alpha", params=span))
        load = self.load([one])
        self.judge("forgotten", runs)
        self.undo(load)
        self.loads[self.files.index(runs)] = self.load(runs)


@pytest.mark.parametrize(
    ("scheduler", "seed", "mishaps"),
    [
        *((scheduler, seed, 8) for seed, scheduler in enumerate(WRITERS, SEEDS)),
        *thorough(*((scheduler, seed, THOROUGH_MISHAPS) for seed in range(SEEDS) for scheduler in WRITERS)),
    ],
)
def test_a_statement_is_right_or_not_complete(embedded, scheduler, seed, mishaps):
    trial = Trial(embedded, scheduler, seed)
    sound = trial.answers()
    assert (sound[-1]["complete"], sound[-1]["warnings"]) == (True, [])
    assert trial.is_right(sound[-1], *BILLED)

    while (left := mishaps - trial.tried.total()) > 0:
        trial.in_place_of_a_file(min(left, mishaps // 2, 12))
        for _ in range(min(mishaps - trial.tried.total(), 8)):
            trial.beside_the_files()
        assert trial.answers() == sound
    assert trial.incomplete
    assert answer(embedded.http.post("/v1/checks"))["faults"] == []
    print(dict(trial.tried))
