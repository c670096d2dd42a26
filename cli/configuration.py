"""Reads the settings: flags, then COREHOURS_* variables, then the TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from ..model.errors import Code, Problem, quoted, suggestion
from ..model.settings.billing import check_no_tie
from ..model.settings.budgets import span_of
from ..model.settings.declared import ClusterSettings, Settings, checked_name
from ..model.time import clock, spans

_PREFIX = "COREHOURS_"
_IN_FILE_ONLY = ("clusters", "rates", "budgets")
_LISTS = ("cors_origins", "oidc_staff_groups")
_PATHS = ("data", "people", "tls_cert", "tls_key")
VARIABLES = {_PREFIX + name.upper(): name for name in Settings.__struct_fields__ if name not in _IN_FILE_ONLY}


def file_path() -> Path:
    named = os.environ.get(_PREFIX + "CONFIG")
    return Path(named).expanduser() if named else platformdirs.user_config_path("corehours") / "corehours.toml"


def load(**flags: object) -> Settings:
    path = file_path()
    values = _file(path) if os.environ.get(_PREFIX + "CONFIG") or path.exists() else {}
    values |= _variables(os.environ) | {name: value for name, value in flags.items() if value is not None}
    try:
        settings = msgspec.convert(_upper_cased(values), Settings, strict=False)
        _check(settings)
    except msgspec.ValidationError as error:
        raise Problem(Code.INVALID_SETTINGS, _explained(str(error), path, values)) from None
    except Problem as problem:
        raise Problem(Code.INVALID_SETTINGS, f"In the settings: {problem.message}") from None
    return settings


def data_folder(settings: Settings) -> Path:
    folder = Path(settings.data).expanduser() if settings.data else platformdirs.user_data_path("corehours")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        message = f"The data folder {folder} cannot be made: {error.strerror}. Set {_PREFIX}DATA to another."
        raise Problem(Code.INVALID_SETTINGS, message) from None
    return folder


def _file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise Problem(Code.INVALID_SETTINGS, f"The settings file {path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise Problem(Code.INVALID_SETTINGS, f"The settings file {path} is not TOML in UTF-8: {error}.") from None
    for name in (name for name in _PATHS if isinstance(values.get(name), str)):  # cron runs in another folder
        values[name] = str(path.parent / Path(values[name]).expanduser())
    return values


def _variables(environment: Mapping[str, str]) -> dict[str, object]:
    known = [name.removeprefix(_PREFIX) for name in VARIABLES] + ["CONFIG"]
    for name in (name.removeprefix(_PREFIX) for name in environment if name.startswith(_PREFIX)):
        # Only a near miss is an error, as container platforms set variables with a service's name too.
        if name not in known and (nearest := get_close_matches(name, known, 1, 0.75)):
            raise Problem(
                Code.INVALID_SETTINGS, f"Unknown variable {_PREFIX}{name}. Did you mean {_PREFIX}{nearest[0]}?"
            )
    given = {name: environment[variable] for variable, name in VARIABLES.items() if environment.get(variable)}
    return {name: _items(text) if name in _LISTS else text for name, text in given.items()}


def _items(text: str) -> list[str]:
    """Joined by commas, or written as in the file."""
    return [item for part in text.strip("[] ").split(",") if (item := part.strip("\"' "))]


def _upper_cased(value: Any, key: str = "") -> Any:
    """The names of schedulers and origins take any case."""
    if isinstance(value, dict):
        return {name: _upper_cased(item, name) for name, item in value.items()}  # pyright: ignore
    if isinstance(value, list):
        return [_upper_cased(item, key) for item in value]  # pyright: ignore[reportUnknownVariableType]
    return (
        value.upper().replace("-", "_")
        if isinstance(value, str) and key in ("scheduler", "origins", "result")
        else value
    )


def _check(settings: Settings) -> None:
    for zone in (settings.timezone, *(cluster.timezone for cluster in settings.clusters.values())):
        if zone is not None:
            clock.zone_named(zone)
    for name, needed in (
        *(("oidc_issuer", "oidc_audience"), ("oidc_audience", "oidc_issuer"), ("oidc_jwks_url", "oidc_issuer")),
        ("tls_key", "tls_cert"),
    ):
        if getattr(settings, name) and not getattr(settings, needed):
            raise Problem(Code.INVALID_SETTINGS, f"{name} needs {needed} too.")
    check_no_tie(settings.rates)
    for budget in settings.budgets:
        try:
            spans.resolve(span_of(budget), clock.zone_named("UTC"), clock.now(), settings.fiscal_year_starts)
        except Problem as problem:
            raise Problem(Code.INVALID_SETTINGS, f"the budget {quoted(budget.name)}: {problem.message}") from None
    for name, cluster in settings.clusters.items():
        checked_name("cluster", name)
        if cluster.scheduler is None and (cluster.logs or cluster.ssh or cluster.urls):
            raise Problem(Code.INVALID_SETTINGS, f'{name} is to be polled, so it needs a line like scheduler = "moab".')
        if len({step.since for step in cluster.capacity}) < len(cluster.capacity):
            raise Problem(Code.INVALID_SETTINGS, f"two capacities of {name} start on the same day. Keep one.")


def _explained(error: str, path: Path, values: dict[str, Any]) -> str:
    """Add to msgspec's message what would have been right at that place."""
    cause, _, place = error.partition(" - at `$")
    place = place.rstrip("`")
    definitions: dict[str, Any] = msgspec.json.schema(Settings)["$defs"]
    node: dict[str, Any] = definitions["Settings"]
    for step in re.findall(r"\.(\w+)|\[", place):
        node = node["properties"][step] if step else node.get("items") or node["additionalProperties"]
        choices = [choice for choice in node.get("anyOf", [node]) if choice.get("type") != "null"]
        node = next((choice for choice in choices if "items" in choice), choices[0])  # one name may stand for a list
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    place = re.sub(r"^(rates|budgets)\[(\d+)]", lambda at: f"{at[1]} (number {int(at[2]) + 1})", place.lstrip("."))
    if "[...]" in place:  # msgspec does not say which table
        place = place.replace(
            "[...]", "." + next(name for name, table in values["clusters"].items() if not _fits(table))
        )
    if unknown := re.search(r"unknown field `(.*)`", cause):
        where = f"under {place} " if place else ""
        return f"Unknown setting {quoted(unknown[1])} {where}in {path}. {suggestion(unknown[1], node['properties'])}"
    choices = f" Choose from: {', '.join(node['enum']).lower()}." if "enum" in node else ""
    variable = _PREFIX + place.upper()
    return f"Bad setting {variable if os.environ.get(variable) else f'{place} in {path}'}: {cause}.{choices}"


def _fits(table: object) -> bool:
    try:
        msgspec.convert(_upper_cased(table), ClusterSettings, strict=False)
    except msgspec.ValidationError:
        return False
    return True
