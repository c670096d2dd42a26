"""The size of the cluster: the XML of `mdiag -n`."""

from collections.abc import Iterator
from typing import TextIO

from ...model.errors import Code, Problem, quoted
from ...model.records import Record, SetAside
from ...model.samples import Size
from ..format import Hints
from .elements import Element, Lost, Whole, outline
from .readings import count, set_aside, tag_pattern

_OWN_TAG = tag_pattern(r"""node\s[^<>]*?\bNODESTATE=["']""")
# A draining node still runs jobs. Down, drained and unknown ones run none.
_USABLE = frozenset({"idle", "running", "active", "busy", "draining", "reserved", "up"})
_MOST_NODES = 500_000
_MOST_CORES = 2**31 - 1
_LONGEST_NAME = 255


def recognises(head: str) -> bool:
    return bool(_OWN_TAG.search(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    """The output has no time of its own, so of several documents only the last whole one counts."""
    size: int | None = None
    # By name, since outputs saved without their roots repeat their nodes.
    cores: dict[str, int] = {}
    damaged = ever_damaged = False
    for part in outline(text, ("node",)):
        if isinstance(part, Lost | Whole):
            if fault := set_aside(part) if isinstance(part, Lost) else _add(part.element, part.line, cores):
                damaged, ever_damaged = True, True
                yield fault
            continue
        if cores and not damaged:
            size = sum(cores.values())
        cores, damaged = {}, False
    if cores and not damaged:
        size = sum(cores.values())
    if size is not None and size > _MOST_CORES:
        yield SetAside(None, "the nodes add up to an impossible number of processors")
    elif size is not None:
        yield Size(hints.at, size)
    elif not ever_damaged:
        raise Problem(Code.BAD_INPUT, "This holds no nodes. Import the output of `mdiag -n --xml`.")


def _add(node: Element, line: int, cores: dict[str, int]) -> SetAside | None:
    name, state = node.get("NODEID", ""), node.get("NODESTATE")
    if not 0 < len(name) <= _LONGEST_NAME or not state:
        return SetAside(line, "one node element has no usable NODEID or NODESTATE")
    if len(cores) >= _MOST_NODES:
        raise Problem(Code.BAD_INPUT, f"This lists over {_MOST_NODES:,} nodes. Set the cluster's `capacity` instead.")
    # A node that only holds licences has no processors.
    if (configured := count(node.get("RCPROC", "0"))) is None:
        return SetAside(line, f"node {quoted(name)} has {quoted(node.get('RCPROC'))} for RCPROC, which is no count")
    cores[name] = configured if state.lower() in _USABLE else 0
    return None
