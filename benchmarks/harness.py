"""Runs the real command on a store of its own, and times things."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx

COMMAND = str(Path(sys.executable).with_name("corehours"))


class Row(NamedTuple):
    what: str
    measured: str
    figure: float
    most: float | None = None
    least: float | None = None

    def __str__(self) -> str:
        target = f"≤ {self.most:g}" if self.most else f"≥ {self.least:g}" if self.least else ""
        met = (self.least or 0) <= self.figure <= (self.most or self.figure)
        figure = f"{self.figure:.{0 if self.figure >= 50 else 2 if self.figure >= 0.2 else 3}f}"
        return f"| {self.what} | {self.measured} | {figure} | {target} | {target and ('yes' if met else '**no**')} |"


def ratio(what: str, seconds: float, baseline: float, most: float) -> Row:
    unit, size = ("s", 1) if max(seconds, baseline) >= 10 else ("ms", 1000)
    digits = 1 if unit == "s" else 0
    return Row(what, f"{seconds * size:,.{digits}f} / {baseline * size:,.{digits}f} {unit}", seconds / baseline, most)


def timed(work: Callable[[], object], times: int = 1) -> float:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return median(seconds)


class Done(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


@dataclass
class Store:
    folder: Path
    jobs: int
    database_url: str | None = None
    settings: Path = Path(os.devnull)
    # Another checkout, in a folder named corehours, whose code runs instead of this one's.
    checkout: Path | None = None

    @property
    def size(self) -> str:
        return f"{self.jobs / 1e6:g}M"

    @property
    def _environment(self) -> dict[str, str]:
        own = {"CONFIG": str(self.settings), "DATA": str(self.folder), "DATABASE_URL": self.database_url}
        others = {name: value for name, value in os.environ.items() if not name.startswith("COREHOURS_")}
        if self.checkout:
            others["PYTHONPATH"] = str(self.checkout.parent)
        return others | {f"COREHOURS_{name}": value for name, value in own.items() if value}

    def run(self, *arguments: str | Path) -> Done:
        began = time.perf_counter()
        with subprocess.Popen([COMMAND, *arguments], env=self._environment, stdout=subprocess.PIPE) as process:
            output = process.stdout.read().decode()
            _, status, used = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"corehours {arguments[0]} failed")
        return Done(output, time.perf_counter() - began, used.ru_maxrss << 10)

    @contextmanager
    def serving(self, role: str = "reader") -> Generator[httpx.Client]:
        """With its defaults, the request log included, but for the rates that a benchmark exceeds."""
        token = self.run("token", "create", "--role", role, "--name", f"benchmark-{time.time_ns()}").output.strip()
        rates = {f"COREHOURS_MAX_{what}_PER_MINUTE": str(10**8) for what in ("QUERIES", "REQUESTS")}
        with (
            (self.folder / "log").open("w") as log,
            subprocess.Popen(
                [COMMAND, "serve", "--port", "0"], env=self._environment | rates, stdout=subprocess.PIPE, stderr=log
            ) as process,
        ):
            try:
                url = re.search(r"http://[\d.]+:\d+", process.stdout.readline().decode())[0]
                headers = {"authorization": f"Bearer {token}"}
                with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
                    client.get("/readyz").raise_for_status()
                    yield client
            finally:
                process.terminate()
