"""The GPUs and the memory that a job reserved, from its resource requirement."""

import re
from fractions import Fraction
from functools import partial

import polars as pl
from polars import col

from ...model.settings.declared import ClusterSettings
from ..input.frames import WIDE, with_values

_RUSAGE = re.compile(r"rusage\[([^\]]*+)")
_PER = r"(?:/(?P<per>host|task|job))?"
_GPUS = re.compile(rf"ngpus_(?:physical|excl_p|excl_t)=(?P<count>[0-9]{{1,6}})(?:\.0*)?{_PER}")
_MEMORY = re.compile(rf"mem=(?P<size>[0-9]{{1,15}}(?:\.[0-9]{{0,9}})?)(?:(?P<unit>[KMGTP])B?)?{_PER}", re.IGNORECASE)
_MODEL = re.compile(r"""\bgpu_model0?\s*==\s*['"]?([\w.-]{1,100})""")
_KIB = {unit: 1024**power for power, unit in enumerate("KMGTP")}

_READ = {
    "gpus_each": WIDE,
    "gpus_per": pl.String(),
    "gpu_model": pl.String(),
    "kib_each": WIDE,
    "memory_per": pl.String(),
}
_Amount = tuple[int | None, str | None]


def with_reserved(jobs: pl.DataFrame, settings: ClusterSettings) -> pl.DataFrame:
    """Add the fields of a run that come from `requirement`, `tasks` and `nodes`. A null requirement is unknown."""
    jobs = with_values(jobs, partial(_reserved, settings), ["requirement"], **_READ)
    jobs = jobs.with_columns(
        gpus=_in_all("gpus_each", "gpus_per"), requested_memory_kib=_in_all("kib_each", "memory_per")
    )
    return jobs.with_columns(
        memory_bytes=col("requested_memory_kib") * 1024,
        uncounted_gpus=col("requirement").is_not_null() & col("gpus").is_null(),
        gpus_per=pl.when((col("gpus") > 0) & (col("gpus_per") != "host")).then("gpus_per"),
        memory_per=pl.when(col("memory_per") != "host").then("memory_per"),
    ).drop("requirement", "tasks", "gpus_each", "kib_each")


def _in_all(each: str, per: str) -> pl.Expr:
    # One task has one host, even before it starts.
    hosts = pl.coalesce("nodes", pl.when(col("tasks") == 1).then(1))
    return col(each) * pl.when(col(per) == "host").then(hosts).when(col(per) == "task").then("tasks").otherwise(1)


def _reserved(settings: ClusterSettings, requirement: str) -> tuple[int | str | None, ...]:
    rusage = ":".join(_RUSAGE.findall(requirement)).replace(" ", "")
    terms = re.split(r"[:,]|\|\|", rusage)
    # Braces enclose the parts of a compound requirement, which apply to some hosts, and "||" parts alternatives.
    is_certain = "{" not in requirement and "||" not in rusage
    gpus, gpus_per = _gpus(terms, is_certain, settings)
    models = set(_MODEL.findall(requirement)) if gpus and "||" not in requirement else set[str]()
    memory = _memory(terms, settings) if is_certain else (None, None)
    return gpus, gpus_per, models.pop() if len(models) == 1 else None, *memory


def _gpus(terms: list[str], is_certain: bool, settings: ClusterSettings) -> _Amount:
    """A shared GPU, or a site's own resource such as `gpu`, cannot be counted."""
    about_gpus = [term for term in terms if "gpu" in term.lower()]
    if not about_gpus:
        return 0, "job"
    counts = [term for term in about_gpus if term.startswith("ngpus")]
    if not is_certain or len(counts) != 1 or not (found := _GPUS.fullmatch(counts[0])):
        return None, None
    return int(found["count"]), found["per"] or ("task" if settings.gpus_per_task else "host")


def _memory(terms: list[str], settings: ClusterSettings) -> _Amount:
    sizes = [term for term in terms if term.startswith("mem=")]
    if len(sizes) != 1 or not (found := _MEMORY.fullmatch(sizes[0])):
        return None, None
    kib = round(Fraction(found["size"]) * _KIB[(found["unit"] or settings.memory_unit)[0].upper()])
    return kib or None, (found["per"] or ("task" if settings.memory_per_task else "host")).lower()
