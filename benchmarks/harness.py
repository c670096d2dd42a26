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


class Cell(NamedTuple):
    """A figure of one store."""

    what: str
    # None for a question that is past the time limit.
    figure: float | None
    unit: str

    def __str__(self) -> str:
        if self.figure is None:
            return "over 60 s"
        if self.unit == "s" and self.figure < 1:
            return f"{self.figure * 1000:.0f} ms"
        return f"{self.figure:,.1f} {self.unit}" if self.figure < 10 else f"{self.figure:,.0f} {self.unit}"


class Row(NamedTuple):
    """A comparison."""

    what: str
    measured: str
    figure: float

    def __str__(self) -> str:
        return f"| {self.what} | {self.measured} | {self.figure:.2f} |"


def ratio(what: str, seconds: float, baseline: float) -> Row:
    return Row(what, f"{Cell('', seconds, 's')} / {Cell('', baseline, 's')}", seconds / baseline)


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


class Client(httpx.Client):
    server: subprocess.Popen[bytes]

    def peak_bytes(self) -> int:
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())[1]) << 10


@dataclass
class Store:
    folder: Path
    jobs: int
    database_url: str | None = None
    settings: Path = Path(os.devnull)
    # Another checkout, in a folder named corehours, whose code runs instead of this one's.
    checkout: Path | None = None
    days: int = 365

    @property
    def size(self) -> str:
        return f"{self.jobs / 1e6:g}M" + (" in a day" if self.days == 1 else "")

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
    def serving(self, role: str = "reader") -> Generator[Client]:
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
                with Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
                    client.server = process
                    client.get("/readyz").raise_for_status()
                    yield client
            finally:
                process.terminate()
