"""Prints every record that the files in a folder give. Run as a program, by any Python."""

import sys
from pathlib import Path

from corehours.adapters import registry
from corehours.model.errors import Problem
from support.reading import records_of

for path in sorted(filter(Path.is_file, Path(sys.argv[1]).rglob("*"))):
    kind = registry.recognised(path.read_bytes()[: 1 << 16].decode("utf-8-sig", "replace"))
    try:
        print(path.name, *(records_of(kind, path) if kind else ()), sep="\n")
    except Problem as problem:
        print(path.name, problem.message)
