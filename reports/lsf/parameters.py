"""LSF's parameters, and their changes."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from ...model.lsf.configuration import Listing, Parameter
from ...model.lsf.parameter_guide import DEFAULTS, DESCRIPTIONS
from ...model.samples import Topic
from ...model.time import clock, spans
from ...store.reader import Seen
from ..query.context import QueryContext
from .answers import ParameterChange, ParameterChangeList, ParameterList, ParameterRow
from .listings import Subject, last_said, missing

_Parameters = tuple[Parameter, ...]
_PARAMETERS = Subject("parameters", Topic.PARAMETERS, "parameters", "lsb.params or the output of bparams -a")
_CHANGES = _PARAMETERS._replace(report="parameterChanges")
_SWITCHES = {"y": "y", "yes": "y", "true": "y", "n": "n", "no": "n", "false": "n"}


def parameters(query: QueryContext, cluster: str | None, search: str | None, at: str | None) -> ParameterList:
    found, warnings = last_said(query, _PARAMETERS, cluster, at, _Parameters)
    wanted = (search or "").strip().casefold()
    rows = [
        ParameterRow(
            cluster=seen.cluster,
            name=parameter.name,
            value=parameter.value,
            condition=parameter.condition,
            default=DEFAULTS.get(parameter.name),
            description=DESCRIPTIONS.get(parameter.name),
            source=seen.source,
            seen_at=clock.local(seen.seen_at, query.zone),
        )
        for sources in found.values()
        for seen, parameter in _merged(sources)
        if any(wanted in (text or "").casefold() for text in _searched(parameter))
    ]
    return ParameterList(rows=sorted(rows, key=lambda row: (row.name, row.cluster)), warnings=warnings)


def _searched(parameter: Parameter) -> tuple[str | None, ...]:
    return parameter.name, parameter.value, DESCRIPTIONS.get(parameter.name)


def _merged(sources: list[Seen[_Parameters]]) -> Iterator[tuple[Seen[_Parameters], Parameter]]:
    """All of the file, then what bparams last printed where the file does not have that value."""
    written: set[tuple[str, object]] = set()
    printed: dict[str, tuple[Seen[_Parameters], Parameter]] = {}
    for seen in sources:
        for parameter in seen.content:
            if seen.source == Listing.LSB_PARAMS:
                written.add((parameter.name, _meaning(parameter.value)))
                yield seen, parameter
            else:
                printed.setdefault(parameter.name, (seen, parameter))
    for name, (seen, parameter) in printed.items():
        if (name, _meaning(parameter.value)) not in written:
            yield seen, parameter


def _meaning(value: str | None) -> object:
    """bparams has spellings of its own: 0.700000 for 0.7, FALSE for N."""
    if value is None:
        return None
    text = value.strip('"')
    return Decimal(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", text) else _SWITCHES.get(text.lower(), text)


def parameter_changes(query: QueryContext, cluster: str | None, span: spans.Span) -> ParameterChangeList:
    names = query.whole_clusters(_CHANGES.report, cluster)
    bounds = query.bounds(span)
    since, until = bounds.stretch
    history = query.store.snapshot_history(names, Topic.PARAMETERS, _Parameters)
    pairs = [
        (old, new)
        for old, new in pairwise(history)
        if (old.cluster, old.source) == (new.cluster, new.source) and since <= new.since < until
    ]
    rows = [
        ParameterChange(
            cluster=new.cluster,
            seen_at=clock.local(new.since, bounds.zone),
            before_seen_at=clock.local(old.seen_at, bounds.zone),
            source=new.source,
            name=name,
            condition=condition,
            before=before,
            after=after,
        )
        for old, new in sorted(pairs, key=lambda pair: -pair[1].since)
        for name, condition, before, after in _differences(old.content, new.content)
    ]
    return ParameterChangeList(rows=rows, warnings=missing(query, _CHANGES, names, (seen.cluster for seen in history)))


def _differences(old: _Parameters, new: _Parameters) -> Iterator[tuple[str, str | None, str | None, str | None]]:
    """The name, the condition, and the value before and after."""
    before, after = ({(entry.name, entry.condition): entry.value for entry in content} for content in (old, new))
    for key in sorted(before | after, key=lambda key: key[0]):
        if before.get(key) != after.get(key):
            yield *key, before.get(key), after.get(key)
