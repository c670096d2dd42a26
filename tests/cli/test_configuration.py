import os
from pathlib import Path

import pytest

from corehours.cli import configuration
from corehours.model.errors import Problem


def loaded(text, **flags):
    Path(os.environ["COREHOURS_CONFIG"]).write_text(text, encoding="utf-8")
    return configuration.load(**flags)


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    monkeypatch.setenv("COREHOURS_PORT", "2")
    monkeypatch.setenv("COREHOURS_HOST", "variable")
    monkeypatch.setenv("COREHOURS_SERVICE_PORT_HTTP", "set by a container platform")
    settings = loaded('\ufeffport = 1\nhost = "file"\ntimezone = "Asia/Tokyo"', host="flag", port=None)
    assert (settings.host, settings.port, settings.timezone) == ("flag", 2, "Asia/Tokyo")


def test_a_cluster_takes_names_in_any_case():
    text = (
        '[clusters.a]\nscheduler = "moab"\norigins = ["moab-profile"]\ncapacity = [{since = 2011-01-01, cores = 288}]'
    )
    cluster = loaded(text).clusters["a"]
    assert (cluster.scheduler, cluster.origins, cluster.capacity[0].cores) == ("MOAB", ("MOAB_PROFILE",), 288)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('timezon = "UTC"', 'Did you mean "timezone"'),
        ('[clusters.a]\nschedular = "lsf"', 'Did you mean "scheduler"'),
        ("[clusters.a]\ncapacity = [{core = 1}]", 'Did you mean "cores"'),
        ('[clusters.a]\nscheduler = "sge"', "Choose from: .*lsf"),
        ('timezone = "Mars/Olympus"', "Unknown timezone"),
        ('anonymous = "yes"', "none, read"),
        ("[clusters.a]\ncapacity = [{cores = 1}, {cores = 2}]", "same day"),
        ('[[rates]]\ncore_hour = "1"\n[[rates]]\ncore_hour = "2"', "rates 1 and 2 both set core_hour"),
        ('[[rates]]\ncore_hour = "1"\n[[rates]]\ncore_hours = "2"', r'rates \(number 2\).*Did you mean "core_hour"'),
        ('[[rates]]\ncore_hour = "0,02"', r"rates \(number 1\).core_hour"),
        ('[[rates]]\ncore_hour = "-1"', "0 or more"),
        ('[[rates]]\ncore_hour = "NaN"', "0 or more"),
        ('[[rates]]\nqueue = "free"', "needs one of core_hour"),
        ('[[budgets]]\nname = "a"\ncost = 1', "either period, or since and through"),
        ('[[budgets]]\nname = "a"\ncost = 1\nperiod = "FY26"', 'budget "a".*Unknown period'),
        ('[[budgets]]\nname = "a"\ncost = 1\nperiod = "2026"\nwhere = {units = ["x"]}', 'Did you mean "unit"'),
        ('[[budgets]]\nname = "a"\ncost = 1\nperiod = "2026"\nwhere = {unit = [1]}', "where.unit"),
        (
            '[[budgets]]\nname = "a"\nwhere = {not = {scheduler = "sge"}}',
            "where.not.scheduler.*Choose from: grid_engine, lsf",
        ),
        ("[clusters.a]\n[clusters.b]\ncapacity = [{cores = -1}]", r"clusters.b.capacity\[0].cores in .*corehours.toml"),
        ("port = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(text, told):
    with pytest.raises(Problem, match=told):
        loaded(text)


def test_a_misspelt_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("COREHOURS_DATABASE_URI", "postgresql://")
    with pytest.raises(Problem, match="Did you mean COREHOURS_DATABASE_URL"):
        configuration.load()


def test_a_bad_variable_is_named_in_place_of_the_file(monkeypatch):
    monkeypatch.setenv("COREHOURS_PORT", "70000")
    with pytest.raises(Problem, match=r"Bad setting COREHOURS_PORT: .*65535"):
        loaded("port = 1")


@pytest.mark.parametrize("text", ["a, b", '["a", "b"]'])
def test_a_variable_gives_a_list_with_commas_or_as_in_the_file(monkeypatch, text):
    monkeypatch.setenv("COREHOURS_OIDC_STAFF_GROUPS", text)
    assert loaded("").oidc_staff_groups == ("a", "b")


@pytest.mark.parametrize(
    "text", ['token = ["s3cret"]', 'tokn = "s3cret"', "token = s3cret", 'database_url = {password = "s3cret"}']
)
def test_a_mistake_never_shows_a_secret(text):
    with pytest.raises(Problem) as raised:
        loaded(text)
    assert "s3cret" not in raised.value.message


@pytest.mark.parametrize("spelling", ["nodeFailure", "node-failure", "NODE_FAILURE", "node failure"])
def test_a_value_in_the_settings_may_be_spelt_as_for_the_command(tmp_path, spelling):
    where = f'where = {{ result = ["{spelling}"], not = {{ result = "{spelling}" }} }}'
    (tmp_path / "corehours.toml").write_text(f'[[budgets]]\nname = "b"\nperiod = "2026"\ncore_hours = 1\n{where}')
    where = configuration.load().budgets[0].where
    assert (where.result, where.not_.result) == (("NODE_FAILURE",), "NODE_FAILURE")
