"""The FinOps Foundation's real validator, in an environment of its own."""

import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest


class Release(NamedTuple):
    python: str
    # Neither runs with the newest of its dependencies.
    requirements: tuple[str, ...]
    options: tuple[str, ...]
    # It exits with 0 whatever it finds, so its report is read.
    finished: str
    failure: str


# What an export has. Without these, the rules on quantities and prices are skipped.
_CRITERIA = (
    "ACCOUNT_NAMING_SUPPORTED,MULTIPLE_BILLING_ACCOUNT_TYPES_SUPPORTED,MULTIPLE_PRICING_CATEGORIES_SUPPORTED,"
    "NEGOTIATED_PRICING_SUPPORTED,PUBLIC_PRICE_LIST_SUPPORTED,UNIT_PRICING_SUPPORTED,USAGE_MEASUREMENT_SUPPORTED"
)
# By the version of FOCUS that each checks.
RELEASES = {
    "1.0": Release(
        sys.executable,
        ("focus-validator==1.0.0", "multimethod<2"),
        (),
        finished=r"Validation (succeeded|failed)",
        failure=r"(?m)^(\w+) failed:",
    ),
    "1.2": Release(
        "python3.12",
        ("focus-validator==2.2.1", "pyarrow<22"),
        ("--block-download", "--applicability-criteria", _CRITERIA),
        finished=r"Total: \d+ \| Pass: [1-9]",
        failure=r"(\S+): FAIL\b",
    ),
}


class FocusValidator:
    def __init__(self, folder, version):
        self._home, self._version, self._release = folder, version, RELEASES[version]
        if not (python := shutil.which(self._release.python)):
            pytest.skip(f"The validator of FOCUS {version} needs {self._release.python} on the PATH")
        subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", *self._release.requirements], check=True)

    def failures(self, export):
        """The names of the rules that this text fails."""
        (path := self._home / "export.csv").write_bytes(export.encode())
        command = [self._home / "bin" / "focus-validator", "--data-file", path, "--validate-version", self._version]
        # It looks for its list of currencies from the working directory.
        [packages] = self._home.glob("lib/python*/site-packages")
        done = subprocess.run([*command, *self._release.options], cwd=packages, capture_output=True, text=True)
        assert re.search(self._release.finished, done.stdout), done.stdout + done.stderr
        return set(re.findall(self._release.failure, done.stdout))
