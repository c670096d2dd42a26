"""Every kind of output that can be read. A new scheduler is one folder, and one entry here."""

from ..model.errors import Code, Problem, quoted, suggestion
from . import lsf, moab, pbs, slurm, yarn
from .format import Format

FORMATS = {kind.name: kind for kind in (*lsf.FORMATS, *moab.FORMATS, *pbs.FORMATS, *slurm.FORMATS, *yarn.FORMATS)}


def named(name: str) -> Format:
    if kind := FORMATS.get(name.lower().replace("_", "-")):
        return kind
    raise Problem(Code.INVALID_ARGUMENT, f"Unknown format {quoted(name)}. {suggestion(name, FORMATS)}")


def recognised(head: str) -> Format | None:
    return next((kind for kind in FORMATS.values() if kind.recognises(head)), None)


def unrecognised(head: str) -> Problem:
    return Problem(
        Code.UNKNOWN_FORMAT,
        f"This is no known kind of scheduler output: it starts with {quoted(head.lstrip(), 40)}. "
        f"corehours reads {', '.join(FORMATS)}, as UTF-8 text, plain or compressed with gzip, bzip2, xz or zstd.",
    )
