"""GET /v1/catalog: the product's vocabulary, for clients that build menus or explain codes."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response
from strawberry.utils.str_converters import to_camel_case

from ...adapters import registry
from ...model import limits
from ...model.dimensions import Dimension
from ...model.errors import Code
from ...model.findings import FindingCode
from ...model.moab.glossary import GLOSSARY
from ...model.questions import WarningCode
from ...model.settings.declared import Settings
from ...reports.query.measures import MEASURES
from ..auth.access import service_of
from ..http.bodies import json_response
from ..http.operations import Endpoints, Operation, Returns

ENDPOINTS = Endpoints()


class Term(Struct):
    """A word of the API."""

    name: Annotated[str, Meta(description="As it is spelt in requests and answers.")]
    description: Annotated[str, Meta(description="What it means.")]


class MeasureTerm(Term):
    """Something that usage can count."""

    unit: Annotated[str, Meta(description="What it is counted in.")]


class LimitTerm(Term):
    """A bound on requests or input."""

    value: Annotated[int, Meta(description="The most that is allowed, in the unit that its description names.")]


class WarningTerm(Term):
    """A code of warnings."""

    incomplete: Annotated[bool, Meta(description="Whether requireComplete refuses an answer that has it.")]


class FindingTerm(Term):
    """A code of findings."""

    blocks: Annotated[bool, Meta(description="Whether it can keep answers about its time from being complete.")]


class ErrorTerm(Term):
    """A code of errors."""

    status: Annotated[int, Meta(description="Its HTTP status in REST.")]


class AttributeTerm(Term):
    """One of Moab's attributes. A star in its name stands for any text."""

    unit: Annotated[str | None, Meta(description="That of its value.")]
    rule: Annotated[str, Meta(description="How slots are combined.")]


class Catalog(Struct):
    """The words of the API."""

    measures: Annotated[list[MeasureTerm], Meta(description="What usage can count.")]
    dimensions: Annotated[list[Term], Meta(description="What usage can be grouped by.")]
    formats: Annotated[list[Term], Meta(description="The kinds of file that load.")]
    limits: Annotated[list[LimitTerm], Meta(description="As they are in force.")]
    warnings: Annotated[list[WarningTerm], Meta(description="The codes that answers can carry.")]
    findings: Annotated[list[FindingTerm], Meta(description="The codes of findings.")]
    errors: Annotated[list[ErrorTerm], Meta(description="The codes of refusals and failures.")]
    attributes: Annotated[list[AttributeTerm], Meta(description="Moab's glossary.")]


def catalog(settings: Settings) -> Catalog:
    return Catalog(
        measures=[MeasureTerm(measure.public_name, measure.about, measure.unit) for measure in MEASURES.values()],
        dimensions=[Term(to_camel_case(name.lower()), name.traits.about) for name in Dimension],
        formats=[Term(kind.name, kind.about) for kind in registry.formats().values()],
        limits=[LimitTerm(limit.name, limit.about, limit.value) for limit in limits.in_force(settings)],
        warnings=[WarningTerm(code.name, code.meaning, code.incomplete) for code in WarningCode],
        findings=[FindingTerm(code.name, code.meaning, code.blocks) for code in FindingCode],
        errors=[ErrorTerm(code.name, code.meaning, code.status) for code in Code],
        attributes=[
            AttributeTerm(name, entry.description or "", entry.unit, entry.rule.value)
            for name, entry in GLOSSARY.items()
        ],
    )


@ENDPOINTS.serving(
    Operation(
        "GET",
        "/v1/catalog",
        "catalog",
        "Measures, dimensions, formats, limits, codes and Moab's attributes.",
        Returns("The answer.", Catalog),
        token="none",
    )
)
async def serve_catalog(request: Request) -> Response:
    return json_response(catalog(service_of(request).settings))
