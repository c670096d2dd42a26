"""The size of the cluster: the XML of `mdiag -n`."""

from collections.abc import Iterator
from typing import NamedTuple, TextIO

from ...model.errors import Code, Problem, quoted
from ...model.plausibility import LARGEST_COUNT
from ...model.records import Record, SetAside
from ...model.samples import Size
from ..format import Hints
from .elements import Element, Lost, Whole, outline
from .readings import count, set_aside, tag_pattern

_OWN_TAG = tag_pattern(r"""node\s[^<>]*?\bNODESTATE=["']""")
# A draining node still runs jobs. Down, drained and unknown ones run none.
_USABLE = frozenset({"idle", "running", "active", "busy", "draining", "reserved", "up"})
_MOST_NODES = 500_000
_LONGEST_NAME = 255


class _Cores(NamedTuple):
    up: int
    down: int


def recognises(head: str) -> bool:
    return bool(_OWN_TAG.search(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    """The output has no time of its own, so of several documents only the last whole one counts."""
    size: Size | None = None
    # By name, since outputs saved without their roots repeat their nodes.
    cores: dict[str, _Cores] = {}
    damaged = ever_damaged = False
    for part in outline(text, ("node",)):
        if isinstance(part, Lost | Whole):
            if fault := set_aside(part) if isinstance(part, Lost) else _add(part.element, part.line, cores):
                damaged, ever_damaged = True, True
                yield fault
            continue
        if cores and not damaged:
            size = _size(cores, hints.at)
        cores, damaged = {}, False
    if cores and not damaged:
        size = _size(cores, hints.at)
    if size is not None and (size.cores or 0) + (size.down_cores or 0) > LARGEST_COUNT:
        yield SetAside(None, "the nodes add up to an impossible number of processors")
    elif size is not None:
        yield size
    elif not ever_damaged:
        raise Problem(Code.BAD_INPUT, "This holds no nodes. Import the output of `mdiag -n --xml`.")


def _size(cores: dict[str, _Cores], at: int) -> Size:
    return Size(at, sum(node.up for node in cores.values()), down_cores=sum(node.down for node in cores.values()))


def _add(node: Element, line: int, cores: dict[str, _Cores]) -> SetAside | None:
    name, state = node.get("NODEID", ""), node.get("NODESTATE")
    if not 0 < len(name) <= _LONGEST_NAME or not state:
        return SetAside(line, "one node element has no usable NODEID or NODESTATE")
    if len(cores) >= _MOST_NODES:
        raise Problem(Code.BAD_INPUT, f"This lists over {_MOST_NODES:,} nodes. Set the cluster's `capacity` instead.")
    # A node that only holds licences has no processors.
    if (configured := count(node.get("RCPROC", "0"))) is None:
        return SetAside(line, f"node {quoted(name)} has {quoted(node.get('RCPROC'))} for RCPROC, which is no count")
    cores[name] = _Cores(configured, 0) if state.lower() in _USABLE else _Cores(0, configured)
    return None
