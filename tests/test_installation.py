"""The product works outside the checkout, however it was installed."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from support.command import corehours, serving
from support.marks import thorough
from support.records import acct, job
from support.samples import ROOT
from support.site import client

NOT_SHIPPED = ("tests", "scripts", "benchmarks", "docs")


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def no_python_path(monkeypatch):
    """It would put a checkout before what was installed."""
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture
def source(tmp_path):
    """The working tree, as a repository of its own."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", "All"],
    ):
        run("git", *command, cwd=copy)
    return copy


@pytest.mark.parametrize("route", ["wheel", *thorough(("git",))])
def test_the_commands_work_when_installed(tmp_path, source, route):
    target = f"git+file://{source}"
    if route == "wheel":
        modules = {path.relative_to(source) for path in source.rglob("*.py")}
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", source)
        [target] = (tmp_path / "dist").iterdir()
        with zipfile.ZipFile(target) as wheel:
            shipped = {name for name in wheel.namelist() if name.endswith(".py")}
        assert shipped == {f"corehours/{path}" for path in modules if path.parts[0] not in NOT_SHIPPED}

    venv.create(home := tmp_path / "venv")
    python = home / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target)
    # Borrow the dependencies, to save fetching them. A .pth file does not activate the editable install among them.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(home) in run(python, "-c", "import corehours; print(corehours.__file__)", cwd=tmp_path)

    installed = {"command": home / "bin" / "corehours", "cwd": tmp_path}
    corehours("init", config=tmp_path / "new.toml", **installed)
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(cores=5)), **installed)
    with serving(anonymous="read", **installed) as server, client(server.url) as http:
        assert {http.get(f"/page/{name}").status_code for name in ("views/usage.js", "plotly.min.js")} == {200}
        printed = json.loads(corehours("usage", "--output", "json", **installed).stdout)
        assert printed["total"]["coreHours"] == http.get("/v1/usage").json()["total"]["coreHours"] == 5
