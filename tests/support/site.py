"""A running service, and short ways to load it and ask it."""

from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import msgspec

from corehours.model.arrow import runs_of
from corehours.model.records import Run, Unfinished
from corehours.model.schedulers import Origin, Scheduler
from corehours.model.settings.declared import Settings
from corehours.service import zone
from corehours.service.service import Service
from corehours.store import batches
from corehours.store.tables.loads import Load
from corehours.store.tables.outcome import Outcome
from support.shared_server import served

SCHEDULERS = {
    Origin.LSF_ACCT: Scheduler.LSF,
    Origin.YARN_APPS: Scheduler.YARN,
    Origin.SLURM_SACCT: Scheduler.SLURM,
    Origin.PBS_LOG: Scheduler.PBS,
    Origin.GRID_ENGINE_ACCOUNTING: Scheduler.GRID_ENGINE,
    Origin.MOAB_EVENTS: Scheduler.MOAB,
    Origin.MOAB_PROFILE: Scheduler.MOAB,
}


class Site:
    def __init__(self, folder, **settings):
        self.folder, self.settings = folder, settings
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        with ExitStack() as stack:
            self.service = stack.enter_context(closing(Service(msgspec.convert(self.settings, Settings), self.folder)))
            zone.follow_setting(self.service, is_server=True)
            self.url = stack.enter_context(served(self.service))
            self.http = stack.enter_context(client(self.url, self.service.local_token))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def restart(self, **settings):
        self.__exit__()
        self.settings |= settings
        self.__enter__()

    def load(self, *records, cluster="c1", scheduler=None):
        """Store records as one batch, with no parser in between. Samples need their scheduler named."""
        outcome = Outcome()
        scheduler = scheduler or SCHEDULERS[records[0].origin]
        load = Load(cluster, "records", allows_copies=True)
        for batch in as_batches(records):
            outcome.add(batches.store(self.service.engine, load, batches.Batch(batch, scheduler)))
        self.service.store_state.take()
        return outcome

    def upload(self, content, cluster="c1", **options):
        content = content.read_bytes() if isinstance(content, Path) else content
        return self.http.post(f"/v1/clusters/{cluster}/imports", params={"create": True, **options}, content=content)

    def imported(self, content, cluster="c1", **options):
        return answer(self.upload(content, cluster, **options))

    def get(self, report, **parameters):
        return answer(self.ask(report, **parameters))

    def ask(self, report, headers=None, **parameters):
        query = {name.replace("not_", "not."): value for name, value in parameters.items()}
        return self.http.get(f"/v1/{report}", params=query, headers=headers)

    def graphql(self, query, **variables):
        response = answer(self.http.post("/graphql", json={"query": query, "variables": variables}))
        assert "errors" not in response, response
        return response["data"]

    def token(self, name="reader", **fields):
        """The headers of a new token."""
        secret = answer(self.http.post("/v1/tokens", json={"name": name, **fields}))["token"]
        return {"authorization": f"Bearer {secret}"}

    def by_key(self, measure="coreHours", **parameters):
        rows = self.get("usage", measures=measure, **parameters)["rows"]
        return {row["keys"][0] if len(row["keys"]) == 1 else tuple(row["keys"]): row[measure] for row in rows}

    def by_day(self, measure="coreHours", **parameters):
        rows = self.get("usage", interval="day", measures=measure, **parameters)["rows"]
        return {row["start"][:10]: row[measure] for row in rows}

    def total(self, measure="coreHours", **parameters):
        return self.get("usage", measures=measure, **parameters)["total"][measure]

    def codes(self, report="usage", **parameters):
        return [warning["code"] for warning in self.get(report, **parameters)["warnings"]]


def as_batches(records):
    """With the runs as tables. A batch holds those of one origin."""
    runs, others = defaultdict(list), []
    for record in records:
        if isinstance(record, Run):
            runs[record.origin].append(record)
        elif isinstance(record, Unfinished):
            others.append(record._replace(runs=runs_of(record.runs) if record.runs else None))
        else:
            others.append(record)
    tables = [[runs_of(same)] for same in runs.values()] or [[]]
    tables[-1] += others
    return tables


def client(url, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)


def answer(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response):
    """The status, code and message of a REST error."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"], response.json()["detail"]
