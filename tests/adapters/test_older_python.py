"""Before Python 3.11.5, `re` does not step back when a possessive group fails midway. Debian 12 has 3.11.2."""

import importlib
import os
import pkgutil
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import corehours.adapters
from support.samples import ROOT, sample
from support.servers import unavailable

SYSTEM_PYTHON = Path("/usr/bin/python3")
ONE_CHARACTER = {"LITERAL", "NOT_LITERAL", "IN", "ANY"}


def has_possessive_group(parsed):
    if not isinstance(parsed, list | tuple | re._parser.SubPattern):
        return False
    if len(parsed) == 2 and parsed[0] is re._parser.POSSESSIVE_REPEAT:
        repeated = parsed[1][2]
        return len(repeated) > 1 or repeated[0][0].name not in ONE_CHARACTER
    return any(map(has_possessive_group, parsed))


def test_no_pattern_has_a_possessive_group():
    """Write `(?>(?:ab)*)` for `(?:ab)*+`."""
    assert has_possessive_group(re._parser.parse("x|(y(?:ab)*+)"))
    modules = pkgutil.walk_packages(corehours.adapters.__path__, "corehours.adapters.")
    patterns = {
        f"{module.name}.{name}": value
        for module in modules
        for name, value in vars(importlib.import_module(module.name)).items()
        if isinstance(value, re.Pattern)
    }
    assert patterns
    assert [name for name, each in patterns.items() if has_possessive_group(re._parser.parse(each.pattern))] == []


def printed_samples(python):
    """It borrows the packages that are installed here."""
    start = f"import runpy, site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    command = [python, "-P", "-c", f"{start}; runpy.run_module('support.print_samples')", sample("")]
    search_path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path, "PYTHONNOUSERSITE": "1"}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout.splitlines()


def test_the_samples_read_the_same_under_the_system_python():
    release = f"Python {sys.version_info.major}.{sys.version_info.minor}."
    if not SYSTEM_PYTHON.exists() or release not in subprocess.check_output([SYSTEM_PYTHON, "-V"], text=True):
        unavailable(f"{SYSTEM_PYTHON} is not {release}x, so it cannot use the packages that are installed here")
    ours, theirs = printed_samples(sys.executable), printed_samples(SYSTEM_PYTHON)
    assert len(ours) > 5_000
    assert theirs == ours
