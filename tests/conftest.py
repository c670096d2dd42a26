import gc
import os
import shutil
from collections import defaultdict
from importlib import import_module
from inspect import signature
from itertools import cycle
from pathlib import Path

import duckdb
import pytest

from support.citus import CITUS_URL, Citus
from support.command import serving
from support.servers import Postgres, Redis
from support.site import Site

ENGINES = ("duckdb", "postgresql")


def pytest_configure():
    """The tests run side by side, so more threads would only wait for each other. Commands that they start have all."""
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("POLARS_MAX_THREADS", "1")
        import_module("corehours.adapters.input.frames")


@pytest.fixture(scope="session", autouse=True)
def one_duckdb_thread():
    """For the same reason."""
    connect = duckdb.connect
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(duckdb, "connect", lambda *path, config=(): connect(*path, config={"threads": 1, **dict(config)}))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The cases of one file take the engines in turn, and `-m thorough` runs each on the other."""
    files = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for item in items:
        if (call := getattr(item, "callspec", None)) and (engine := call.params.get("database_url")) in ENGINES:
            case = tuple(part for part in call.id.split("-") if part != engine)
            if not item.get_closest_marker("thorough"):
                files[item.path][item.function][case][engine] = item
    for path, tests in files.items():
        turns = cycle(ENGINES)
        for test, cases in tests.items():
            pairs = [pair for pair in cases.values() if len(pair) == 2]
            if len(pairs) > 1 or not _is_about_engines(path, test):
                for pair in pairs:
                    pair[next(turns)].add_marker(pytest.mark.thorough)


def _is_about_engines(path, test):
    return path.is_relative_to(Path(__file__).with_name("store")) or "database_url" in signature(test).parameters


def pytest_collection_finish():
    """Else each collection of garbage walks all that pytest has loaded."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def no_real_settings(monkeypatch, tmp_path):
    """No test may find the developer's own settings or data."""
    for name in [name for name in os.environ if name.startswith("COREHOURS_")]:
        monkeypatch.delenv(name)
    (tmp_path / "corehours.toml").touch()
    monkeypatch.setenv("COREHOURS_CONFIG", str(tmp_path / "corehours.toml"))
    monkeypatch.setenv("COREHOURS_DATA", str(tmp_path / "data"))


@pytest.fixture(autouse=True)
def usual_umask():
    """A command that runs in this process narrows it."""
    os.umask(0o022)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="session")
def template_folder(tmp_path_factory):
    """Holds a new store on DuckDB. Copying one is quicker than making its tables."""
    with Site(tmp_path_factory.mktemp("template")) as new:
        return new.folder


@pytest.fixture(scope="session")
def template_url(tmp_path_factory, postgres):
    """The same on PostgreSQL."""
    url = postgres.new_database()
    with Site(tmp_path_factory.mktemp("template"), database_url=url):
        return url


@pytest.fixture
def postgres_store_url(postgres, template_url):
    url = postgres.new_database(template_url)
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="session")
def citus():
    if not CITUS_URL:
        pytest.skip("CITUS_URL does not name the coordinator of a Citus cluster")
    with Citus(CITUS_URL) as cluster:
        yield cluster


@pytest.fixture
def citus_url(citus):
    return citus.emptied()


@pytest.fixture(params=[*ENGINES, "citus"] if CITUS_URL else ENGINES)
def database_url(request):
    """For `site` the database holds a new store. A test that starts its own service gets it without tables."""
    if request.param == "duckdb":
        return None
    if request.param == "citus":
        return request.getfixturevalue("citus_url")
    return request.getfixturevalue("postgres_store_url" if "site" in request.fixturenames else "postgres_url")


@pytest.fixture
def site(tmp_path, database_url, template_folder):
    """A service behind a real HTTP server, on each engine in turn."""
    if not database_url:
        shutil.copytree(template_folder, tmp_path / "site")
    with Site(tmp_path / "site", database_url=database_url) as running:
        yield running


@pytest.fixture
def embedded(tmp_path, template_folder):
    """The same on DuckDB alone, for what does not depend on the engine."""
    with Site(shutil.copytree(template_folder, tmp_path / "site")) as running:
        yield running


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """`serve --demo`, with settings that it must leave alone. Its tests are in the group "demo", to start it once."""
    (config := (folder := tmp_path_factory.mktemp("demo")) / "corehours.toml").touch()
    with serving("--demo", config=config, data=folder / "real", database_url="not a URL") as server:
        server.real_folder = folder / "real"
        yield server
