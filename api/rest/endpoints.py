"""GET /v1/<report>."""

from collections.abc import Awaitable, Callable, Iterable

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...model.errors import Code, Problem
from ...model.questions import WarningCode
from ...reports.query.context import Answer, QueryContext
from ...schema.context import Context
from ..answering import Reply, answer
from ..auth.access import caller_of, service_of
from .parameters import read_all
from .rendering import as_csv, as_json, with_attributes
from .routes import Report

WARNINGS_HEADER = "Corehours-Warnings"
NEXT_HEADER = "Corehours-Next"


def endpoint(report: Report) -> Callable[[Request], Awaitable[Response]]:
    async def get(request: Request) -> Response:
        caller = await caller_of(request, Role.READER, "read")
        accept = request.headers.get("accept", "").lower()
        accepts_csv = "text/csv" in accept and "application/json" not in accept.partition("text/csv")[0]
        question = f"{report.name} {accepts_csv}?".encode() + request.scope["query_string"]
        return await answer(request, caller, question, lambda query: _reply(report, request, accepts_csv, query))

    return get


def _reply(report: Report, request: Request, accepts_csv: bool, query: QueryContext) -> Reply:
    given = read_all(report.parameters, request.query_params.multi_items())
    in_csv = given.get("format", "csv" if accepts_csv else "json") == "csv"
    attributes = report.attribute_names(given)
    result = report.resolve(given, Context(query, service_of(request).synthetic, report.costly_fields(given), in_csv))

    warnings = (result or {}).get("warnings", [])
    if given.get("requireComplete") and (gaps := [w["message"] for w in warnings if WarningCode[w["code"]].incomplete]):
        raise Problem(Code.INCOMPLETE, f"The answer is not complete. {' '.join(gaps)}")
    headers = {WARNINGS_HEADER: ",".join(dict.fromkeys(w["code"] for w in warnings))} if warnings else {}
    if not in_csv:
        if result and report.has_attributes:
            result = with_attributes(result, attributes)
        return Reply("application/json", iter([as_json(report.field, result)]), headers)
    if result and result.get("next"):
        headers[NEXT_HEADER] = result["next"]
    rows: Iterable[Answer] = result.get("rows", [result]) if result else []
    if report.has_attributes and attributes is None:
        attributes = result["attribute_names"] if result else list[str]()
    lines = as_csv(report.row_fields, (result or {}).get("columns"), rows, attributes)
    return Reply("text/csv; charset=utf-8", lines, headers)
