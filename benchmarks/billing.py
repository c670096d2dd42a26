"""The time that closing a month takes."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from asking import uncached
from harness import Row, Store, ratio, timed
from loading import load_anew, log_of

_PLAIN = """
currency = "EUR"
clusters.big = { since = 2025-01-01, until = 2025-02-01, poll = "off" }
rates = [{ core_hour = "0.02", gpu_hour = "0.90" }]
"""
_EVERY_RULE = """
currency = "EUR"
clusters.big = { since = 2025-01-01, until = 2025-02-01, poll = "off" }
rates = [
    { service_units = "max(cores, ceil(memory_gib / 2)) + 40 * gpus", service_unit = "0.02" },
    { queue = "mpi", node_hour = "0.50" },
]
factors = [
    { name = "Large", where = { min_nodes = 4 }, times = "0.5" },
    { name = "Refund", where = { result = "failed" }, times = "0" },
]
tiers = [{ name = "Volume", each = "account", period = "year", steps = [{ from = "1000", times = "0.8" }] }]
splits = [{ account = "proj042", shares = { grant = "0.6", proj001 = "0.4" } }]
"""
_MONTH = "period=2025-01&groupBy=account"


def _close(client: httpx.Client) -> None:
    response = client.post(f"/v1/closings?{_MONTH}")
    if not response.is_success or len(response.json()["rows"]) < 100:
        raise SystemExit(f"The month was not closed: {response.text[:2000]}")


def closing(folder: Path, jobs: int) -> Iterator[Row]:
    """A month is closed once, so each turn has a copy of the store."""
    month, settings = Store(folder / "month", jobs), folder / "billing.toml"
    load_anew(month, log_of(folder, "lsf-acct", jobs, days=31))
    for what, text in (("at one rate", _PLAIN), ("under every kind of rule", _EVERY_RULE)):
        settings.write_text(text)
        turns = []
        for _ in range(3):
            shutil.rmtree(folder / "copy", ignore_errors=True)
            copy = Store(shutil.copytree(month.folder, folder / "copy"), jobs, settings=settings)
            with copy.serving("admin") as client:
                statement = timed(partial(uncached, client, f"/v1/statement?{_MONTH}"), 5)
                turns.append((timed(partial(_close, client)), statement))
        name = f"Closing a month of {month.size} jobs {what} / its `statement`"
        yield ratio(name, *map(median, zip(*turns, strict=True)))
