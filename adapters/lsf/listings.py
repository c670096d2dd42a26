"""What the readers of parameters, resources and pools share. Each list replaces the last, so half of one is refused."""

import re
from typing import TextIO

from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.limits import SNAPSHOT_BYTES, SNAPSHOT_LINES
from ...model.lsf.configuration import Listing
from ...model.records import LoadFinding
from ...model.samples import Snapshot

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,15}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?")
_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[[^\]]*\] ?|[\w.-]+@\S+?|[\w:~/.-]*)[$#%>](?: |$)|Script done|(?:exit|logout)$")
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")


def empty(source: Listing, at: int) -> Snapshot:
    """Says that a command found none."""
    return Snapshot(source.topic, source, at, ())


def file_lines(stream: TextIO) -> list[str]:
    """The last is what follows the last line end."""
    text = stream.read(SNAPSHOT_BYTES.value + 1)
    if len(text) > SNAPSHOT_BYTES.value or text.count("\n") > SNAPSHOT_LINES.value:
        raise Problem(
            Code.BAD_INPUT,
            f"This is over {SNAPSHOT_BYTES.value >> 20} MiB or {SNAPSHOT_LINES.value:,} lines, which is the limit for "
            "a list of parameters, resources or pools. Import one command's output at a time.",
        )
    return _CONTROLS.sub("", text).split("\n")


def output_lines(stream: TextIO) -> tuple[list[str], list[LoadFinding]]:
    """The lines, and a doubt if the last has no end: pasted text has none, and nor has a file that was cut off."""
    *lines, rest = file_lines(stream)
    lines = [line.rstrip() for line in lines]
    if not rest or is_prompt(rest):
        return lines, []
    doubt = (
        f"A list of parameters, resources or pools ends in {quoted(rest.strip())} with no line end. It was loaded, "
        "and if it was cut off there, the rest shows as removed: save it again and import that."
    )
    return [*lines, rest.rstrip()], [LoadFinding(FindingCode.POSSIBLY_LOST, doubt)]


def is_prompt(line: str) -> bool:
    return _PROMPT.match(line[:200]) is not None


def number(word: str) -> float | None:
    return float(word) if _NUMBER.fullmatch(word) and abs(float(word)) < 1e15 else None


def figure(word: str, line: int) -> float | None:
    """A number, or None for LSF's dash."""
    if (found := number(word)) is None and word != "-":
        raise unreadable(line, f"has {quoted(word)} where a number belongs")
    return found


def cut_off(sign: str, remedy: str = "Save it again.") -> Problem:
    return Problem(Code.BAD_INPUT, f"This seems to be cut off: {sign}. Nothing of it was loaded. {remedy}")


def unreadable(line: int, cause: str) -> Problem:
    return Problem(Code.BAD_INPUT, f"Line {line} {cause}. Nothing was loaded, as a part would replace the whole list.")


def not_from(command: str, lacks: str) -> Problem:
    return Problem(Code.BAD_INPUT, f"This is not what {command} gives: it has no {lacks}.")
