"""lsb.params, which holds a site's overrides, and bparams, which prints the values in force."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TextIO

from ...model.errors import Code, Problem
from ...model.lsf.configuration import Listing, Parameter
from ...model.lsf.parameter_guide import DESCRIPTIONS
from ...model.records import Record, Skipped
from ...model.samples import Snapshot, Topic
from ...model.schedulers import Scheduler
from ..format import Format, Hints
from .listings import cut_off, file_lines, not_from, output_lines, unreadable

_SECTION = re.compile(r"^[ \t]*(begin|end)[ \t]+(\w+)[ \t]*(?:#.*|\r)?$", re.IGNORECASE | re.MULTILINE)
_ASSIGNMENT = re.compile(r"\s*([A-Za-z_]\w*)\s*=(.*)")
_BEFORE_COMMENT = re.compile(r'(?>(?:[^#"]+|"[^"]*"|")*)')
# With a blank after the #, or with prose after the word, it is a comment.
_DIRECTIVE = re.compile(r"\s*#(?:(if|elif)\b([\s(!]*time\s*\([^#]*)|(else|endif)\s*(?:#|$))", re.IGNORECASE)
_LONGEST_CONDITION = 1_000

_TITLE = re.compile(r"^[ \t]*lsb\.params configuration at ", re.MULTILINE)
# Pasting may lose the indent. With neither that nor a blank before the =, it is a shell's variable.
_PRINTED = re.compile(r"^(?:[ \t]+|(?=\w+[ \t]+=))([A-Z][A-Z0-9_]*)[ \t]*=(.*)", re.MULTILINE)
_INDENTED = re.compile(r"^[ \t]+([A-Z][A-Z0-9_]*)[ \t]+=", re.MULTILINE)
_PROSE = re.compile(r"^(?:Default Queues|Job Checking Interval):", re.MULTILINE)
_WITH_UNIT = re.compile(r"(-?[0-9.]+) +(?:\([^()]*\)|seconds?|minutes?|hours?|days?)")


def _is_file(head: str) -> bool:
    # lsf.cluster and others have a Parameters section too, among more.
    return {name.lower() for _, name in _SECTION.findall(head)} == {"parameters"}


def _read_file(stream: TextIO, hints: Hints) -> Iterator[Record]:
    found: dict[tuple[str, str | None], Parameter] = {}
    branches, edge = _Branches(), None
    for number, line in _statements(file_lines(stream)):
        if directive := _DIRECTIVE.match(line):
            branches.follow((directive[1] or directive[3]).lower(), " ".join((directive[2] or "").split()), number)
        elif section := _SECTION.match(line):
            if section[2].lower() != "parameters":
                raise unreadable(number, "belongs to another section than Parameters, so this is not lsb.params")
            edge = section[1].lower()
        elif edge == "begin" and (assignment := _ASSIGNMENT.match(line)):
            name, value = assignment[1].upper(), " ".join(assignment[2].split())
            found[name, branches.condition] = Parameter(name, value or None, branches.condition)
        elif edge == "begin":
            yield Skipped("not NAME = value")
    if edge is None:
        raise not_from("lsb.params", 'line "Begin Parameters"')
    if edge == "begin":
        raise cut_off('it has no line "End Parameters"')
    if branches.condition:
        raise cut_off("an #if has no #endif", "Add it, or save the file again.")
    # By name, so that moving a line is no change. A name's conditions keep their order.
    content = tuple(sorted(found.values(), key=lambda parameter: parameter.name))
    yield Snapshot(Topic.PARAMETERS, Listing.LSB_PARAMS, hints.at, content)


def _statements(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Directives, and other lines without their comments and with their continuations."""
    parts: list[str] = []
    for number, line in enumerate(lines, 1):
        if _DIRECTIVE.match(line):
            yield number, line
            continue
        code = _BEFORE_COMMENT.findall(line)[0].rstrip()
        parts.append(code.removesuffix("\\"))
        if not code.endswith("\\"):
            if statement := " ".join(parts).strip():
                yield number, statement
            parts.clear()


class _Branches:
    """Where a line stands among #if, #elif and #else."""

    def __init__(self) -> None:
        # For each open #if, the tests of its branches so far. That of #else is empty.
        self._open: list[list[str]] = []
        self.condition: str | None = None

    def follow(self, word: str, test: str, line: int) -> None:
        test = f"({test})" if "||" in test or "&&" in test else test
        if word == "if":
            self._open.append([test])
        elif not self._open or (word != "endif" and not self._open[-1][-1]):
            raise unreadable(line, f"has an #{word} that belongs to no #if time(...)")
        elif word == "endif":
            self._open.pop()
        else:
            self._open[-1].append(test)
        terms = (term for *before, own in self._open for term in (own, *(f"not {other}" for other in before)))
        self.condition = " and ".join(filter(None, terms)) or None
        if len(self.condition or "") > _LONGEST_CONDITION:
            raise unreadable(line, f"makes a condition of over {_LONGEST_CONDITION:,} characters")


def _is_output(head: str) -> bool:
    if _SECTION.search(head):
        return False
    known = any(name in DESCRIPTIONS for name in _INDENTED.findall(head))
    return known or bool(_TITLE.search(head) or _PROSE.search(head))


def _read_output(stream: TextIO, hints: Hints) -> Iterator[Record]:
    lines, doubts = output_lines(stream)
    text = "\n".join(lines).rstrip()
    printed = list(_PRINTED.finditer(text))
    if not printed and _PROSE.search(text):
        raise Problem(Code.BAD_INPUT, "Plain bparams does not name its parameters. Import bparams -a or bparams -l.")
    if not printed:
        raise not_from("bparams -a or -l", "indented line NAME = value")
    # -l has a description between any two values. It prints fewer than -a, so each is a source of its own.
    adjacent = sum(one.end() + 1 == other.start() for one, other in pairwise(printed))
    long = not _TITLE.search(text) and adjacent * 2 < len(printed)
    if long and text.endswith(":"):
        raise cut_off("it ends with a description that has no value")
    values = {match[1]: _value(match[2]) for match in printed}
    content = tuple(Parameter(name, values[name]) for name in sorted(values))
    yield from doubts
    yield Snapshot(Topic.PARAMETERS, Listing.BPARAMS_LONG if long else Listing.BPARAMS_ALL, hints.at, content)


def _value(printed: str) -> str | None:
    value = " ".join(printed.split())
    if with_unit := _WITH_UNIT.fullmatch(value):
        return with_unit[1]
    return None if value in ("", "NULL", "(null)") else value


LSB_PARAMS = Format("lsf-params", Scheduler.LSF, "The file lsb.params.", _is_file, _read_file)
BPARAMS = Format("lsf-bparams", Scheduler.LSF, "The output of bparams -a or bparams -l.", _is_output, _read_output)
FORMATS = (LSB_PARAMS, BPARAMS)
