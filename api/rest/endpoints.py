"""GET /v1/<report>."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...model.errors import Code, Problem
from ...reports.invoicing.answers import InvoicePage
from ...reports.moab.answers import ProfilePage, SchedulerStatistics
from ...reports.quality.answers import Reconciliation
from ...reports.query.answers import Report
from ...reports.query.context import QueryContext
from ...schema.context import Context
from ..answering import Reply, answer, identity
from ..auth.access import caller_of, service_of
from ..http.parameters import read_all
from ..http.scope_keys import CALLER
from . import focus, invoice_page
from .rendering import as_csv, as_json, as_json_in_chunks, unfolded_csv
from .routes import ReportRoute

WARNINGS_HEADER = "Corehours-Warnings"
NEXT_HEADER = "Corehours-Next"


def endpoint(report: ReportRoute) -> Callable[[Request], Awaitable[Response]]:
    async def get(request: Request) -> Response:
        caller = await caller_of(request, Role.READER, "read")
        accept = request.headers.get("accept", "").lower()
        accepts_csv = "text/csv" in accept and "application/json" not in accept.partition("text/csv")[0]
        question = f"{report.name} {accepts_csv}?".encode() + request.scope["query_string"]
        if report.name == "me":
            question = identity(request, caller) + question
        return await answer(request, caller, question, lambda query: _reply(report, request, accepts_csv, query))

    return get


def _reply(report: ReportRoute, request: Request, accepts_csv: bool, query: QueryContext) -> Reply:
    given = read_all(report.parameters, request.query_params.multi_items())
    form = given.get("format", "csv" if accepts_csv else "json")
    attributes = report.attribute_names(given)
    all_rows = form != "json" or given.get("allRows", False)
    fields, name = report.wanted_fields(given), request.scope.get(CALLER)
    result = report.resolve(given, Context(query, service_of(request).synthetic, fields, all_rows, name))

    if isinstance(result, Report):
        result.rows = query.deadline.watching(result.rows)
    warnings = result.warnings if isinstance(result, Report) else []
    gaps = [each.message for each in warnings if each.is_incomplete]
    if gaps and given.get("requireComplete"):
        raise Problem(Code.INCOMPLETE, f"The answer is not complete. {' '.join(gaps)}")
    headers = {WARNINGS_HEADER: ",".join(dict.fromkeys(each.code for each in warnings))} if warnings else {}
    if form == "json" and all_rows and isinstance(result, Report):
        return Reply("application/json", as_json_in_chunks(report.field, result, attributes), headers)
    if form == "json":
        return Reply("application/json", iter([as_json(report.field, result, attributes)]), headers)

    if isinstance(result, Report) and result.next:
        headers[NEXT_HEADER] = result.next
    if isinstance(result, InvoicePage) and form == "html":
        return Reply("text/html; charset=utf-8", invoice_page.printable(result), headers | invoice_page.HEADERS)
    if isinstance(result, InvoicePage) and form == "focus":
        return Reply("text/csv; charset=utf-8", focus.as_focus(result.rows), headers)
    if isinstance(result, Reconciliation):
        return Reply("text/csv; charset=utf-8", unfolded_csv(report.row_fields, "figures", result.rows), headers)
    if isinstance(result, Report) and result.tables is not None:
        from .table_csv import tables_as_csv  # slow to import

        return Reply("text/csv; charset=utf-8", tables_as_csv(report.row_fields, result.tables), headers)
    if attributes is None and isinstance(result, ProfilePage | SchedulerStatistics):
        attributes = result.attribute_names
    if isinstance(result, Report):
        columns, rows = result.columns, result.rows
    else:
        columns, rows = None, [] if result is None else [result]
    return Reply("text/csv; charset=utf-8", as_csv(report.row_fields, columns, rows, attributes or ()), headers)
