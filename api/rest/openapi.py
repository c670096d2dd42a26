"""The OpenAPI 3.1 document, worked out from the GraphQL schema and the other routes' own types."""

from typing import Any

import msgspec
from graphql import GraphQLEnumType, GraphQLList, GraphQLNonNull, GraphQLScalarType

from ... import __version__
from ...service.collection import Round
from ...service.imports import Receipt
from ...service.maintenance import Removal, Verdict
from ...store.maintenance.backup import Manifest
from ..admin import collections, imports, maintenance
from ..admin.tokens import NewToken, TokenList, TokenRequest
from ..graphql import GraphQLRequest
from ..http.problems import ProblemDetails
from .catalog import Catalog
from .endpoints import NEXT_HEADER, WARNINGS_HEADER
from .parameters import Parameter
from .routes import JSON_TYPES, REPORTS, Report, fields_of

Json = dict[str, Any]
_STRUCTS = (
    *(Catalog, GraphQLRequest, Manifest, NewToken, ProblemDetails, Receipt, Removal),
    *(Round, TokenList, TokenRequest, Verdict),
)
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_TEXT = {"schema": {"type": "string"}}


def document() -> Json:
    schemas: Json = msgspec.json.schema_components(_STRUCTS, ref_template="#/components/schemas/{name}")[1]
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "corehours",
            "version": __version__,
            "description": "Accounting data from cluster schedulers. Each report is also a root field at /graphql.",
        },
        "security": [{"token": []}],
        "paths": {**{report.path: {"get": _report(report, schemas)} for report in REPORTS}, **_other_paths()},
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _report(report: Report, schemas: Json) -> Json:
    answer = {
        "description": "The answer.",
        "headers": {
            WARNINGS_HEADER: {"description": "The codes of the answer's warnings, joined by commas.", **_TEXT},
            NEXT_HEADER: {"description": "For CSV that `first` cut short: the next page's `after`.", **_TEXT},
            "ETag": {"description": "For If-None-Match.", **_TEXT},
            "Cache-Status": {"description": "RFC 9211.", **_TEXT},
        },
        "content": {"application/json": {"schema": _schema(report.field.type, schemas)}, "text/csv": _TEXT},
    }
    responses = {"200": answer, "304": {"description": "The answer is still the one in If-None-Match."}}
    parameters = [_parameter(parameter) for parameter in report.parameters]
    return _operation(report.name, report.field.description or "", responses, parameters=parameters, tags=["reports"])


def _other_paths() -> Json:
    graphql = _json("The GraphQL response: data, errors or both.", {"type": "object"})
    in_url = (
        Parameter("query", "The GraphQL document.", required=True),
        Parameter("variables", "A JSON object."),
        Parameter("operationName", "Which operation of the document to run."),
    )
    file = {"required": True, "content": {"application/octet-stream": _BYTES}}
    return {
        "/graphql": {
            "get": _operation(
                "graphqlByUrl",
                "Run a GraphQL query.",
                {"200": graphql, "default": graphql},
                parameters=[*map(_parameter, in_url)],
            ),
            "post": _operation(
                "graphql",
                "Run a GraphQL query.",
                {"200": graphql, "default": graphql},
                requestBody=_body(GraphQLRequest),
            ),
        },
        "/v1/clusters/{name}/imports": {
            "post": _operation(
                "importFile",
                "Load one file of scheduler output, plain or compressed. Loading it again changes nothing.",
                {"200": _json("What became of its records.", _reference(Receipt.__name__))},
                parameters=[_name("The cluster."), *map(_parameter, imports.PARAMETERS)],
                requestBody=file,
            )
        },
        "/v1/collections": {
            "post": _operation(
                "collect",
                "Poll each configured source once. A source that fails is a row with an error.",
                {"200": _json("What each source gave.", _reference(Round.__name__))},
                parameters=[*map(_parameter, collections.PARAMETERS)],
            )
        },
        "/v1/clusters/{name}": {
            "delete": _operation(
                "forget",
                "Remove a cluster, or what it holds of a span.",
                {"200": _json("What went.", _reference(Removal.__name__))},
                parameters=[_name("The cluster."), *map(_parameter, maintenance.FORGET)],
            )
        },
        "/v1/checks": {
            "post": _operation(
                "check",
                "Verify that no record is stored twice, and that the roll-up matches the records.",
                {"200": _json("The faults, if any.", _reference(Verdict.__name__))},
                parameters=[*map(_parameter, maintenance.CHECK)],
            )
        },
        "/v1/backup": {
            "get": _operation(
                "backup",
                "The whole store at one moment.",
                {"200": {"description": "A Parquet file for each table.", "content": {"application/zip": _BYTES}}},
            )
        },
        "/v1/restorations": {
            "post": _operation(
                "restore",
                "Load a backup, whole or not at all.",
                {"200": _json("What the backup held.", _reference(Manifest.__name__))},
                parameters=[*map(_parameter, maintenance.RESTORE)],
                requestBody=file,
            )
        },
        "/v1/tokens": {
            "get": _operation(
                "listTokens", "List the tokens.", {"200": _json("By name.", _reference(TokenList.__name__))}
            ),
            "post": _operation(
                "createToken",
                "Make a token.",
                {"201": _json("The new token.", _reference(NewToken.__name__))},
                requestBody=_body(TokenRequest),
            ),
        },
        "/v1/tokens/{name}": {
            "delete": _operation(
                "revokeToken", "Revoke a token.", {"204": {"description": "Revoked."}}, parameters=[_name("The token.")]
            )
        },
        "/v1/catalog": _open(
            "catalog", "Measures, dimensions, formats, limits and codes.", _reference(Catalog.__name__)
        ),
        "/openapi.json": _open("openapi", "This document.", {"type": "object"}),
        "/healthz": _open("health", "Whether the process answers.", {"type": "object"}),
        "/readyz": _open("readiness", "Whether it can reach its store. If not, 503.", {"type": "object"}),
        "/metrics": {
            "get": _operation(
                "metrics",
                "Figures for Prometheus. Those of clusters and queues need a reader's token.",
                {"200": {"description": "Prometheus's text format.", "content": {"text/plain": _TEXT}}},
                security=[{}, {"token": []}],
            )
        },
    }


def _operation(name: str, summary: str, responses: Json, **more: Any) -> Json:
    problem = {"application/problem+json": {"schema": _reference(ProblemDetails.__name__)}}
    failure = {"default": {"description": "An error.", "content": problem}}
    return {"operationId": name, "summary": summary, **more, "responses": {**responses, **failure, **responses}}


def _open(name: str, summary: str, schema: Json) -> Json:
    return {"get": _operation(name, summary, {"200": _json("The answer.", schema)}, security=[])}


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _body(shape: type) -> Json:
    return {"required": True, "content": {"application/json": {"schema": _reference(shape.__name__)}}}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _name(description: str) -> Json:
    return {"name": "name", "in": "path", "required": True, "description": description, **_TEXT}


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
