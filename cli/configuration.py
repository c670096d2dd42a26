"""Reads the settings: flags, then COREHOURS_* variables, then the TOML file."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

import msgspec
import platformdirs

from ..model.enums import bare
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.settings.budgets import span_of
from ..model.settings.declared import Settings, checked_name
from ..model.settings.table import Table
from ..model.time import clock, spans

_PREFIX = "COREHOURS_"
_NUMBERED = ("rates", "factors", "tiers", "splits", "budgets")
_IN_FILE_ONLY = ("clusters", *_NUMBERED)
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
    settings = _converted(values, Settings, "")
    try:
        _check(settings)
    except Problem as problem:
        raise Problem(Code.INVALID_SETTINGS, f"In the settings: {problem.message}") from None
    return settings


def data_folder(settings: Settings) -> Path:
    """What we keep there is private, whoever else may enter the folder."""
    folder = Path(settings.data).expanduser() if settings.data else platformdirs.user_data_path("corehours")
    # DuckDB makes files of its own as it goes, and takes no mode for them.
    os.umask(0o077)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for path in folder.glob("corehours.duckdb*"):
            with suppress(FileNotFoundError):  # a running server's log comes and goes
                if (mode := path.stat().st_mode) & 0o077:
                    path.chmod(mode & 0o700)
    except OSError as error:
        message = (
            f"The data folder {folder} cannot be made, or its store made private: {error.strerror}. "
            f"Run this as its owner, or set {_PREFIX}DATA to another."
        )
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
    settings.rules.check()
    for budget in settings.budgets:
        try:
            spans.resolve(span_of(budget), clock.zone_named("UTC"), clock.now(), settings.fiscal_year_starts)
        except Problem as problem:
            raise Problem(Code.INVALID_SETTINGS, f"the budget {quoted(budget.name)}: {problem.message}") from None
    for name, cluster in settings.clusters.items():
        checked_name("cluster", name)
        if cluster.scheduler is None and (cluster.logs or cluster.ssh or cluster.urls):
            raise Problem(Code.INVALID_SETTINGS, f'{name} is to be polled, so it needs a line like scheduler = "moab".')
        if len({(step.since, step.queue) for step in cluster.capacity}) < len(cluster.capacity):
            raise Problem(Code.INVALID_SETTINGS, f"two capacities of {name} start on the same day. Keep one.")


def _converted(value: Any, kind: Any, place: str) -> Any:
    """From the inside out, so that a mistake knows its place, like `clusters.a.capacity[0].cores`."""
    choices: list[str] = []
    for option in _options(kind):
        origin = get_origin(option) or option
        if origin is Literal:
            choices = list(get_args(option))
        elif issubclass(origin, Enum):
            choices = [member.name.lower() for member in origin]
            value = _member_named(value, origin) if isinstance(value, str) else value
        elif origin is tuple and isinstance(value, list):
            return _converted_list(cast(list[Any], value), get_args(option)[0], place)
        elif issubclass(origin, (dict, Table)) and isinstance(value, dict):
            value = _converted_entries(cast(dict[str, Any], value), option, place)
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        variable = _PREFIX + place.upper()
        source = variable if os.environ.get(variable) else f"{place} in {file_path()}"
        remedy = f" Choose from: {', '.join(sorted(choices))}." if choices else ""
        raise Problem(Code.INVALID_SETTINGS, f"Bad setting {source}: {error}.{remedy}") from None


def _member_named(text: str, kind: type[Enum]) -> str:
    """As the command takes it: nodeFailure, node-failure or NODE_FAILURE."""
    return next((member.name for member in kind if bare(member.name) == bare(text)), text)


def _converted_list(items: list[Any], kind: Any, place: str) -> tuple[Any, ...]:
    def place_of(index: int) -> str:
        return f"{place} (number {index + 1})" if place in _NUMBERED else f"{place}[{index}]"

    return tuple(_converted(item, kind, place_of(index)) for index, item in enumerate(items))


def _converted_entries(entries: dict[str, Any], kind: Any, place: str) -> dict[str, Any]:
    kinds = dict.fromkeys(entries, get_args(kind)[1]) if get_origin(kind) is dict else _kinds_by_key(kind)
    for key in entries:
        if key not in kinds:
            under = f"under {place} " if place else ""
            message = f"Unknown setting {quoted(key)} {under}in {file_path()}. {suggestion(key, kinds)}"
            raise Problem(Code.INVALID_SETTINGS, message)
    return {key: _converted(item, kinds[key], f"{place}.{key}".lstrip(".")) for key, item in entries.items()}


@cache
def _kinds_by_key(table: type[Table]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(table)}


def _options(kind: Any) -> list[Any]:
    """The bare types that it allows."""
    if get_origin(kind) is Annotated:
        return _options(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [option for member in get_args(kind) for option in _options(member)]
    return [kind]
