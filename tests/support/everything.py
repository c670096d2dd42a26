"""A little of every kind of data, and a question for every report."""

import re
from hashlib import sha256

from corehours.api.rest.routes import REPORTS
from corehours.model.lsf.configuration import Instance, Listing, Parameter, Pool
from corehours.model.samples import Gauges, QueueState, Snapshot, Statistics, Topic
from corehours.model.schedulers import Scheduler
from corehours.store.tables.findings import Finding
from support.records import HOUR, job, ms, slot

NOON = ms("2024-03-05T12:00")
DOUBTED = ms("2024-03-05T10:00"), ms("2024-03-05T11:00") + 1
PRICES = {
    "rates": [{"core_hour": "0.5"}],
    "budgets": [
        {"name": "physics", "core_hours": 100, "period": "2024-03", "where": {"account": ["physics"]}},
        {"name": "hidden", "core_hours": 100, "period": "2024-03", "where": {"account": ["hidden-account"]}},
    ],
}
_MARCH = {"period": "2024-03"}
_MOAB_ONLY = ("profiles", "schedulerStatistics")
_ARGUMENTS = {
    "usage": {**_MARCH, "groupBy": "cluster,user,account,queue"},
    "statement": {**_MARCH, "groupBy": "account"},
    "profiles": {"type": "user"},
    "saturation": _MARCH,
    "availability": _MARCH,
    "queueHistory": _MARCH,
    "values": {"dimension": "queue"},
}


def fill(site, lsf, moab, word, cores=1):
    """Every name holds the word. Each of the two clusters gets that many core-hours."""
    names = {field: f"{word}-{field}" for field in ("account", "queue", "name", "group_name")}
    site.load(job(job_id=f"{cores}07", on={f"{word}-host": cores}, user_name=f"{word}-user", **names), cluster=lsf)
    site.load(slot(view="USER", name=f"{word}-user", core_hours=cores), cluster=moab)
    queues = (QueueState(total_cores=64, allocated_cores=64, waiting_jobs=1), QueueState(word, waiting_jobs=cores))
    lists = {
        Listing.BPARAMS_ALL: Parameter("DEFAULT_QUEUE", word),
        Listing.BHOSTS: Instance(f"{word}-licence", (f"{word}-host",), 1, 2),
        Listing.POOLS_LONG: Pool(f"{word}-pool"),
    }
    for at in (NOON + cores * HOUR, NOON + cores * HOUR + 60_000):
        snapshots = [Snapshot(listing.topic, listing, at, (item,)) for listing, item in lists.items()]
        site.load(Gauges("lsf", at, queues), *snapshots, cluster=lsf, scheduler=Scheduler.LSF)
        lists[Listing.BPARAMS_ALL] = Parameter("DEFAULT_QUEUE", f"{word}-changed")
    statistics = Snapshot(Topic.STATISTICS, "showstats", NOON + cores, Statistics(None, {word: cores}))
    site.load(statistics, cluster=moab, scheduler=Scheduler.MOAB)
    set_aside = Finding("RECORD_SET_ASIDE", f"{word}.acct, line 3: {word}-user is no number.", None, *DOUBTED)
    site.load(set_aside, cluster=lsf, scheduler=Scheduler.LSF)


def job_id(cluster, number, start="2024-03-05T10:00"):
    """As the release made it."""
    return sha256(f"{cluster}\nLSF_ACCT\n{ms(start) // 1000}:{number}\n{ms(start)}".encode()).hexdigest()[:24]


def questions(lsf, moab):
    """Each report with its arguments. A new one is asked too, and fails until `fill` gives it something to say."""
    for report in REPORTS:
        cluster = moab if report.name in _MOAB_ONLY else lsf
        named = any(each.name == "cluster" and each.required for each in report.parameters)
        if report.name == "job":  # the one that `fill` stores with two cores
            yield report, {"id": job_id(lsf, "207")}
            continue
        yield report, _ARGUMENTS.get(report.name, {}) | ({"cluster": cluster} if named else {})


def timeless(response):
    """Its text, less the moment at which a statement was drawn up."""
    return re.sub(r'"(asOf|loadedAt)":"[^"]*"', "", response.text) + response.headers.get("corehours-warnings", "")


def answers(site, **more):
    """Of all reports but that of the loads, which tells how the store came to be."""
    asked = {
        report.name: site.http.get(report.path, params=given, **more)
        for report, given in questions("lsf", "moab")
        if report.name != "loads"
    }
    return {name: timeless(response.raise_for_status()) for name, response in asked.items()}
