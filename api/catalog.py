"""GET /v1/catalog: the product's vocabulary, for clients that build menus or explain codes."""

from msgspec import Struct
from strawberry.utils.str_converters import to_camel_case

from ..adapters.formats import FORMATS
from ..model import limits
from ..model.errors import Code
from ..model.flaws import Flaw
from ..model.questions import Caveat
from ..model.settings import Settings
from ..reports.dimensions import DIMENSIONS
from ..reports.measures import MEASURES


class Term(Struct):
    name: str
    description: str


class MeasureTerm(Term):
    unit: str


class LimitTerm(Term):
    value: int


class WarningTerm(Term):
    incomplete: bool


class ErrorTerm(Term):
    status: int


class Catalog(Struct):
    measures: list[MeasureTerm]
    dimensions: list[Term]
    formats: list[Term]
    limits: list[LimitTerm]
    warnings: list[WarningTerm]
    findings: list[Term]
    errors: list[ErrorTerm]


def catalog(settings: Settings) -> Catalog:
    return Catalog(
        measures=[MeasureTerm(measure.public_name, measure.about, measure.unit) for measure in MEASURES.values()],
        dimensions=[Term(to_camel_case(name.lower()), entry.about) for name, entry in DIMENSIONS.items()],
        formats=[Term(kind.name, kind.about) for kind in FORMATS.values()],
        limits=[LimitTerm(limit.name, limit.about, limit.value) for limit in limits.in_force(settings)],
        warnings=[WarningTerm(caveat.name, caveat.meaning, caveat.incomplete) for caveat in Caveat],
        findings=[Term(flaw.name, flaw.value) for flaw in Flaw],
        errors=[ErrorTerm(code.name, code.meaning, code.status) for code in Code],
    )
