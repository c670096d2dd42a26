import runpy

import jsonschema
from graphql import is_introspection_type
from openapi_spec_validator import validate

from corehours.api.rest.routes import GRAPH
from support.records import acct, job
from support.samples import ROOT


def test_the_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "generate.py"))["generated"]().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/generate.py"


def test_the_document_is_valid_and_describes_the_real_answers(embedded):
    document = embedded.http.get("/openapi.json").json()
    validate(document)
    answers = {("/v1/clusters/{name}/imports", "post"): embedded.imported(acct(job()))}
    embedded.token()
    for path in ("/v1/usage", "/v1/jobs", "/v1/clusters", "/v1/catalog", "/v1/tokens"):
        answers[path, "get"] = embedded.http.get(path).json()
    for (path, method), answer in answers.items():
        schema = document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": document["components"]})


def test_everything_in_the_schema_is_described():
    for kind in (kind for kind in GRAPH.type_map.values() if not is_introspection_type(kind)):
        members = getattr(kind, "fields", None) or getattr(kind, "values", {})
        arguments = [item for member in members.values() for item in getattr(member, "args", {}).items()]
        for name, part in [(kind.name, kind), *members.items(), *arguments]:
            assert part.description, f"{kind.name}: {name}"
