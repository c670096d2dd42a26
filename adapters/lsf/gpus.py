"""The GPUs that a job held, from its effective resource requirement."""

import re

import polars as pl
from polars import col

from ..input.frames import with_values

_RUSAGE = re.compile(r"rusage\[([^\]]*+)")
_GPUS = re.compile(r"(?:ngpus_physical|ngpus_excl_p)=([0-9]{1,6})(?:\.0*)?(?:/(host|task|job))?")


def with_gpus(jobs: pl.DataFrame, requirement: str) -> pl.DataFrame:
    """Add `gpus`, from this column and the jobs' `cores` and `nodes`."""
    asks = col(requirement).str.contains("ngpus", literal=True) & col("nodes").is_not_null()
    asking = jobs.with_columns(pl.when(asks).then(col(requirement, "cores", "nodes")).name.prefix("asking_"))
    arguments = [f"asking_{requirement}", "asking_cores", "asking_nodes"]
    return with_values(asking, gpus_of, arguments, gpus=pl.Int64()).drop(arguments)


def gpus_of(requirement: str, slots: int, nodes: int) -> int | None:
    """None unless the count is certain."""
    # Braces enclose the parts of a compound or alternative requirement, which apply to some hosts or to none.
    if "{" in requirement:
        return None
    rusages: list[str] = _RUSAGE.findall(requirement)
    if len(rusages) != 1 or "||" in rusages[0]:
        return None
    terms = [term.strip() for term in re.split("[:,]", rusages[0]) if "ngpus" in term]
    if len(terms) != 1 or not (found := _GPUS.fullmatch(terms[0])):
        return None
    # With no unit, the site's settings say what the number is for. With one slot, all readings agree.
    times = {"job": 1, "host": nodes, "task": slots}.get(found[2], 1 if slots == 1 else 0)
    return int(found[1]) * times or None
