"""The `parameters` and `parameterChanges` fields."""

from typing import Annotated

import strawberry

from ..reports.lsf import parameters as report
from .basics import AnswerWarning, Moment, about, argument, warnings
from .context import Info
from .inputs import During, span_of

OneCluster = Annotated[str | None, argument("Only this LSF cluster. Default: all.")]
At = Annotated[Moment | None, argument("As it was known at this moment, in the reporting zone. Default: as last seen.")]
_CONDITION = "When the value holds, from the `#if time(...)` lines of lsb.params. Null: always."


@strawberry.type(
    description="A parameter of an LSF cluster. It has a row for each condition in lsb.params, and one from bparams "
    "only if the file does not have that value."
)
class Parameter:
    cluster: str = about("The cluster that has it.")
    name: str = about("As in lsb.params.")
    value: str | None = about("As written, less the unit that bparams adds. Null if unset. 2147483647 is no limit.")
    condition: str | None = about(_CONDITION)
    default: str | None = about("What LSF uses if it is not set. Null if there is none, or it is not known for sure.")
    description: str | None = about("What it does. Null for one that corehours does not know.")
    source: str = about("`lsb.params` for a value as configured; `bparams -a` or `bparams -l` for one in force.")
    seen_at: Moment = about("The last time, up to `at`, that the source is known to have had this value.")


@strawberry.type(description="Parameters of LSF clusters.")
class ParameterList:
    rows: list[Parameter] = about("By name, then cluster, so that clusters stand side by side.")
    warnings: list[AnswerWarning] = warnings()


@strawberry.type(description="A difference between two sightings of one source. Its first sighting is no change.")
class ParameterChange:
    cluster: str = about("The cluster that has the parameter.")
    name: str = about("As in lsb.params.")
    seen_at: Moment = about("When the new value was first seen.")
    before: str | None = about("The old value. Null if the parameter was added.")
    after: str | None = about("The new value. Null if the parameter was removed.")
    condition: str | None = about(_CONDITION)
    source: str = about("Where it changed: `lsb.params`, `bparams -a` or `bparams -l`.")
    before_seen_at: Moment = about("When the old value was last seen. The change lies between this and seenAt.")


@strawberry.type(description="Changes to the parameters of LSF clusters.")
class ParameterChangeList:
    rows: list[ParameterChange] = about("Newest first.")
    warnings: list[AnswerWarning] = warnings()


def parameters(
    info: Info,
    cluster: OneCluster = None,
    search: Annotated[str | None, argument("Text to find in the name, value or description, in any case.")] = None,
    at: At = None,
) -> ParameterList:
    """LSF's parameters, from lsb.params and bparams."""
    return info.context.finish(report.parameters(info.context.query, cluster, search, at))


def parameter_changes(info: Info, cluster: OneCluster = None, during: During = None) -> ParameterChangeList:
    """Which of LSF's parameters were added, removed or changed, and when."""
    return info.context.finish(report.parameter_changes(info.context.query, cluster, span_of(during)))
