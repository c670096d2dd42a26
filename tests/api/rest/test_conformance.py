"""schemathesis asks every operation of the OpenAPI document, with sound and unsound input."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.everything import PRICES, fill
from support.marks import few_then_thorough
from support.site import Site

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
# Most generated names are unknown, so these make answers with rows.
CONFIGURATION = """
[dictionaries]
clusters = { values = ["lsf", "moab"] }
periods = { values = ["2024-03", "2024-03-05", "2024"] }
[parameters]
"query.cluster" = { dictionary = "clusters", probability = 0.8 }
"query.period" = { dictionary = "periods", probability = 0.8 }
"""


@pytest.mark.parametrize("examples", few_then_thorough(1, [6, 30]))
def test_no_request_gets_a_5xx_or_an_answer_that_the_document_does_not_describe(tmp_path, examples):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with Site(tmp_path / "site", max_queries_per_minute=1_000_000, **PRICES) as site:
        fill(site, "lsf", "moab", "own")
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {site.service.local_token}", "--no-color"]
        command += ["--checks", f"{CHECKS},response_schema_conformance", "--phases", "examples,fuzzing"]
        command += ["--seed", "1", "--max-examples", str(examples), "--generation-database", "none"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
