"""The OpenAPI 3.1 document, worked out from the GraphQL schema and the other routes' declarations."""

from typing import Any

import msgspec
from graphql import GraphQLEnumType, GraphQLList, GraphQLNonNull, GraphQLScalarType
from starlette.requests import Request
from starlette.responses import Response

from ... import __version__
from .. import graphql, xdmod
from ..admin import collections, imports, invoicing, loads, maintenance, metrics, notices, status, tokens
from ..http.bodies import json_response
from ..http.operations import Content, Endpoints, Operation, Returns
from ..http.parameters import Parameter
from ..http.problems import ProblemDetails
from . import catalog
from .endpoints import NEXT_HEADER, WARNINGS_HEADER
from .routes import JSON_TYPES, REPORTS, ReportRoute, fields_of

Json = dict[str, Any]
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_TEXT = {"schema": {"type": "string"}}
_SECURITY: dict[str, list[Json]] = {"optional": [{}, {"token": []}], "none": []}

_OWN = Endpoints()


@_OWN.serving(
    Operation("GET", "/openapi.json", "openapi", "This document.", Returns("The answer.", dict), token="none")
)
async def serve_document(request: Request) -> Response:
    prefix = request.scope["root_path"]
    return json_response(document() | ({"servers": [{"url": prefix}]} if prefix else {}))


# Every route that is no report and no page. What is not in the document is not served.
ENDPOINTS = [
    *graphql.ENDPOINTS,
    *imports.ENDPOINTS,
    *collections.ENDPOINTS,
    *maintenance.ENDPOINTS,
    *loads.ENDPOINTS,
    *invoicing.ENDPOINTS,
    *notices.ENDPOINTS,
    *tokens.ENDPOINTS,
    *catalog.ENDPOINTS,
    *xdmod.ENDPOINTS,
    *_OWN,
    *status.ENDPOINTS,
    *metrics.ENDPOINTS,
]


def document() -> Json:
    schemas: Json = msgspec.json.schema_components(_shapes(), ref_template="#/components/schemas/{name}")[1]
    paths: Json = {report.path: {"get": _report(report, schemas)} for report in REPORTS}
    for operation, _ in ENDPOINTS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _declared(operation)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "corehours",
            "version": __version__,
            "description": "Accounting data from cluster schedulers. Each report is also a root field at /graphql.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _report(report: ReportRoute, schemas: Json) -> Json:
    answer: Json = {
        "description": "The answer.",
        "headers": {
            WARNINGS_HEADER: {"description": "The codes of the answer's warnings, joined by commas.", **_TEXT},
            NEXT_HEADER: {"description": "For CSV that `first` cut short: the next page's `after`.", **_TEXT},
            "ETag": {"description": "For If-None-Match.", **_TEXT},
            "Cache-Status": {"description": "RFC 9211.", **_TEXT},
        },
        "content": {"application/json": {"schema": _schema(report.field.type, schemas)}, "text/csv": _TEXT},
    }
    if report.has_documents:
        answer["content"]["text/html"] = _TEXT
    responses = {"200": answer, "304": {"description": "The answer is still the one in If-None-Match."}}
    parameters = [_parameter(parameter) for parameter in report.parameters]
    return _operation(report.name, report.field.description or "", responses, parameters=parameters, tags=["reports"])


def _shapes() -> list[type]:
    contents = [content for operation, _ in ENDPOINTS for content in (operation.body, operation.returns.content)]
    shapes = {content for content in contents if isinstance(content, type) and issubclass(content, msgspec.Struct)}
    return sorted([ProblemDetails, *shapes], key=lambda shape: shape.__name__)


def _declared(operation: Operation) -> Json:
    returns = operation.returns
    success: Json = {"description": returns.about}
    if returns.content:
        success["content"] = _content(returns.content)
    responses = {str(returns.status): success, **({"default": success} if returns.also_on_failure else {})}

    more: Json = {}
    in_path = [_in_path(name, description) for name, description in operation.in_path.items()]
    if in_path or operation.parameters:
        more["parameters"] = [*in_path, *map(_parameter, operation.parameters)]
    if operation.body:
        content = _content(operation.body)
        if operation.example:
            content["application/json"]["example"] = operation.example
        more["requestBody"] = {"required": True, "content": content}
    if operation.token in _SECURITY:
        more["security"] = _SECURITY[operation.token]
    return _operation(operation.name, operation.summary, responses, **more)


def _content(content: Content) -> Json:
    if isinstance(content, str):
        return {content: _TEXT if content.startswith("text/") else _BYTES}
    return {"application/json": {"schema": {"type": "object"} if content is dict else _reference(content.__name__)}}


def _operation(name: str, summary: str, responses: Json, **more: Any) -> Json:
    problem = {"application/problem+json": {"schema": _reference(ProblemDetails.__name__)}}
    failure = {"default": {"description": "An error.", "content": problem}}
    return {"operationId": name, "summary": summary, **more, "responses": {**responses, **failure, **responses}}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _in_path(name: str, description: str) -> Json:
    return {"name": name, "in": "path", "required": True, "description": description, **_TEXT}


def _parameter(parameter: Parameter) -> Json:
    one: Json = {"type": parameter.kind, **({"enum": list(parameter.choices)} if parameter.choices else {})}
    return {
        "name": parameter.name,
        "in": "query",
        "description": parameter.about,
        **({"required": True} if parameter.required else {}),
        "schema": {"type": "array", "items": one} if parameter.many else one,
    }


def _schema(kind: Any, schemas: Json) -> Json:
    if isinstance(kind, GraphQLNonNull):
        return _present(kind.of_type, schemas)  # pyright: ignore[reportUnknownMemberType]
    present = _present(kind, schemas)
    return (
        {"anyOf": [present, {"type": "null"}]} if "$ref" in present else present | {"type": [present["type"], "null"]}
    )


def _present(kind: Any, schemas: Json) -> Json:
    if isinstance(kind, GraphQLList):
        return {"type": "array", "items": _schema(kind.of_type, schemas)}  # pyright: ignore[reportUnknownMemberType]
    if isinstance(kind, GraphQLScalarType):
        return {
            "type": JSON_TYPES.get(kind.name, "string"),
            **({"format": "date-time"} if kind.name == "Moment" else {}),
        }
    if isinstance(kind, GraphQLEnumType):
        schemas[kind.name] = {"type": "string", "description": kind.description, "enum": list(kind.values)}
    elif kind.name not in schemas:
        fields = fields_of(kind)
        schemas[kind.name] = {
            "type": "object",
            "description": kind.description,
            "required": [name for name, field in fields.items() if isinstance(field.type, GraphQLNonNull)],
            "properties": {
                name: _schema(field.type, schemas) | {"description": field.description}
                for name, field in fields.items()
            },
        }
    return _reference(kind.name)
