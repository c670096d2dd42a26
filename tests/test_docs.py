"""Every command, query and settings file of the manual, and every example in --help, is run."""

import json
import os
import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from corehours.adapters.registry import formats
from corehours.api.rest.routes import GRAPH, REPORTS
from corehours.cli import configuration
from corehours.cli.main import main
from support import billing
from support.records import acct, job
from support.samples import ROOT
from support.site import Site, client

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
QUESTIONS = {"query", *(report.path.removeprefix("/v1/") for report in REPORTS)}
MENDING = ("undo", "rename-cluster", "accept")
INVOICING = ("close", "credit")
# These install, start or measure it, or need a scheduler or an id.
NOT_RUN = re.compile(
    r"scripts/run$|.*scripts/(test|check)|\.venv/|python3 |useradd|install |cp |export |TZ=|corehours serve|.* ID$"
)


def blocks(language):
    return [block for text in PAGES.values() for kind, block in FENCED.findall(text) if kind == language]


def examples(command):
    yield from re.findall(r"^  (corehours (?!completion).*)", command.epilog or "", re.MULTILINE)
    for each in getattr(command, "commands", {}).values():
        yield from examples(each)


def lines():
    written = [
        line
        for text in PAGES.values()
        for line in re.findall(r"^ {4}(\S.*|.*corehours import.*)", FENCED.sub("", text), re.M)
    ]
    typed = (re.sub(r" +# .*", "", line.strip()).replace("scripts/run ", "corehours ") for line in written)
    return [line for line in dict.fromkeys([*typed, *examples(main)]) if not NOT_RUN.match(line)]


def is_question(line):
    return "Authorization" not in line if line.startswith("curl") else line.split()[1] in QUESTIONS


def run(line, url, **variables):
    """The command runs in this process, as starting it sixty times would take minutes."""
    if line.startswith("curl"):
        line = line.replace("localhost:8642", url) + " --fail-with-body --silent --noproxy '*'"
        done = subprocess.run(line, shell=True, capture_output=True, text=True, env=os.environ | variables)
        assert done.returncode == 0, (line, done.stdout)
        return done.stdout
    done = CliRunner().invoke(main, shlex.split(line)[1:], env={"COREHOURS_URL": url} | variables)
    assert done.exit_code == 0, (line, done.output)
    return done.stdout


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize("line", list(filter(is_question, lines())))
def test_a_question_has_an_answer_in_the_demo(demo, line):
    if "--require-complete" in line:  # in a quarter's first days, jobs of the last still run
        line = line.replace("last-quarter", f"{datetime.now(UTC) - timedelta(days=45):%Y-%m}")
    printed = run(line, demo.url)
    assert json.loads(printed).get("rows", printed) if printed.startswith("{") else len(printed.splitlines()) > 1


@pytest.mark.xdist_group("demo")
def test_the_queries_have_answers_and_the_readme_shows_one_in_its_true_shape(demo):
    with client(demo.url) as http:
        for query in blocks("graphql"):
            answers = http.post("/graphql", json={"query": query}).json()["data"].values()
            assert all(answer["rows"] for answer in answers), query
    printed = run(next(line for line in lines() if line.startswith("curl")), demo.url)
    assert re.sub(r"[\d.]+", "", printed) == re.sub(r"[\d.]+", "", blocks("csv")[0])
    assert not demo.real_folder.exists()


def test_the_commands_that_change_things_work(tmp_path, monkeypatch):
    """Each on a store of one job, where every path leads to a file that suits the command."""
    monkeypatch.chdir(tmp_path)
    (log := tmp_path / "lsb.acct").write_bytes(acct(job()))
    (other := tmp_path / "other.acct").write_bytes(acct(job()))
    lsf = {"scheduler": "LSF", "commands": False, "poll": "1h"}
    clusters = {"hpc1": lsf | {"logs": [str(log)]}, "hpc2": lsf | {"logs": [str(other)]}, "lake": lsf}
    changing = [line.removeprefix(re.match(r"(\w+=\S+ )?", line)[0]) for line in lines()]
    changing = [line for line in changing if not is_question(line) and line.split()[1] not in MENDING + INVOICING]
    assert len(changing) > 15
    with Site(tmp_path / "site", clusters=clusters) as site:
        site.imported(log, "hpc1")
        for number, line in enumerate(changing):
            command, secret = line.split()[1], site.service.local_token
            if command == "import":
                line = f"{line.rpartition(' ')[0]} {log} --allow-copies"
            elif command in ("backup", "restore"):  # each restores the backup before it
                line = f"{line.partition(' /')[0].removesuffix(' moving')} {number - (command == 'restore')}"
            elif "token create" in line:
                site.http.delete(f"/v1/tokens/{line.split()[4]}")
            line += {"restore": " --replace", "forget": " --yes", "set-timezone": " --yes"}.get(command, "")
            run(line, site.url, COREHOURS_TOKEN=secret, TOKEN=secret)
        assert site.total(cluster="hpc1") == 1


@pytest.mark.parametrize("line", [line for line in lines() if line.split()[1] in MENDING])
def test_the_commands_that_put_things_right_work(embedded, line):
    """On a store of twelve loads, which knows nothing of 2026."""
    for _ in range(12):
        embedded.load(job(), cluster="hpc1")
    before = embedded.get("findings", period="2026-11"), embedded.total()
    run(line + " --yes" * ("undo" in line), embedded.url, COREHOURS_TOKEN=embedded.service.local_token)
    assert (embedded.get("findings", period="2026-11"), embedded.total()) != before


def test_the_commands_that_invoice_work(embedded):
    first = datetime.now(UTC).date().replace(day=1)
    embedded.restart(rates=[{"core_hour": "20"}])
    embedded.load(billing.run(str(first - timedelta(days=15))))
    billing.whole_months(embedded, str(first - timedelta(days=62)), str(first + timedelta(days=1)))
    typed = [line for line in lines() if line.split()[1] in INVOICING]
    for line in sorted(typed, key=lambda line: ("close" in line, "--dry-run" not in line)):
        run(f"{line} --yes", embedded.url, COREHOURS_TOKEN=embedded.service.local_token)
    assert [row["total"] for row in billing.invoices(embedded)] == ["7.50"]


@pytest.mark.parametrize("text", blocks("toml"))
def test_the_settings_are_accepted(tmp_path, text):
    (tmp_path / "corehours.toml").write_text(text)
    assert configuration.load() != configuration.Settings()


def test_links_lead_to_files_and_headings():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"]\(([^)#]*)#?([^)]*)\)", text):
            linked = (path.parent / target).resolve() if target else path
            assert linked.exists(), (path, target)
            titles = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
            assert not heading or heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_manual_says_how_each_format_was_checked():
    assert [name for name in formats() if f"`{name}`" not in PAGES[ROOT / "docs" / "formats.md"]] == []


def test_every_type_field_argument_and_command_is_explained():
    unexplained = [name for name, command in main.commands.items() if not command.epilog and name != "token"]
    for name, kind in GRAPH.type_map.items():
        members = getattr(kind, "fields", None) or getattr(kind, "values", {})
        parts = {"": kind, **members} | {k: v for own in members.values() for k, v in getattr(own, "args", {}).items()}
        unexplained += [f"{name}.{key}" for key, part in parts.items() if not part.description and name[0] != "_"]
    assert unexplained == []


def test_every_type_field_parameter_and_route_of_rest_is_explained():
    document = json.loads((ROOT / "openapi" / "openapi.json").read_text())
    parts = dict(document["components"]["schemas"])
    parts |= {(name, key): own for name, kind in parts.items() for key, own in kind.get("properties", {}).items()}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parts[path, method] = {"description": operation["summary"]}
            parts |= {(path, method, each["name"]): each for each in operation.get("parameters", ())}
    assert [name for name, part in parts.items() if not part.get("description")] == []
