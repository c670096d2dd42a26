"""What a job asked for with -l, from its category: `-U lab -l gpu=1,h_rt=600,h_vmem=2G -pe smp 4`."""

import re
from fractions import Fraction
from typing import NamedTuple

import polars as pl
from polars import col

from ...model.settings.declared import ClusterSettings
from ..input.frames import WIDE, with_values

# Each site names its own resources. These are the usual names of a count of GPUs.
GPU_NAMES = ("gpu", "gpus", "ngpu", "ngpus", "num_gpu", "num_gpus", "gpu_card", "nvidia_gpu")
_GPU_MODEL_NAMES = ("gpu_type", "gpu_model")
# The first that a job names counts. With each, whether it is virtual memory.
_MEMORY_NAMES = {
    **dict.fromkeys(("m_mem_free", "mem_free", "h_rss"), False),
    **dict.fromkeys(("virtual_free", "h_vmem", "h_data"), True),
}
_UNITS = {
    "": 1,
    **{unit: 1000**power for power, unit in enumerate("kmgt", 1)},
    **{unit: 1024**power for power, unit in enumerate("KMGT", 1)},
}
_AMOUNT = r"[0-9]{1,15}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}"
_SIZE = re.compile(rf"({_AMOUNT})([kmgtKMGT]?)")
_TIME = re.compile(r"(?:([0-9]{0,6}):([0-9]{0,6}):)?([0-9]{0,10})(?:\.0*)?")
# Univa's may go on to say which ones: gpu=2(V100).
_COUNT = re.compile(rf"({_AMOUNT})(?:\(.*)?")
_NO = ("false", "0", "0.000000")


class _Request(NamedTuple):
    time_limit_ms: int | None
    slot_memory_bytes: int | None
    is_virtual: bool | None
    # As asked for, in thousandths. None if the job seems to want GPUs, and does not count them.
    milli_gpus: int | None
    gpu_model: str | None


_COLUMNS = dict(zip(_Request._fields, (pl.Int64(), WIDE, pl.Boolean(), WIDE, pl.String()), strict=True))


def with_request(jobs: pl.DataFrame, settings: ClusterSettings) -> pl.DataFrame:
    """From `category` and `slots`. Adds the columns of _Request, `memory_bytes` and `gpus`."""
    jobs = with_values(jobs.with_columns(col("category").fill_null("")), _request, ["category"], **_COLUMNS)
    # Nobody gets part of a GPU, so a fraction can only be meant for each slot.
    is_per_slot = pl.lit(bool(settings.gpus_per_task)) | (col("milli_gpus") % 1000 != 0)
    milli_gpus = col("milli_gpus") * pl.when(is_per_slot).then("slots").otherwise(1)
    # Three slots ask for one GPU as 0.333 each, or 0.334.
    gpus = (milli_gpus + 500) // 1000
    is_whole = (gpus * 1000 - milli_gpus).abs() <= gpus * 50
    # The record does not say whether a parallel job asked for each slot.
    is_known = pl.lit(settings.gpus_per_task is not None) | is_per_slot | (col("slots") <= 1) | (gpus == 0)
    memory_bytes = col("slot_memory_bytes") * col("slots")
    return jobs.with_columns(memory_bytes=memory_bytes, gpus=pl.when(is_whole & is_known).then(gpus))


def _request(category: str) -> _Request:
    hard, scoped = _resources(category)
    memory = next((name for name in _MEMORY_NAMES if _bytes(hard.get(name, ""))), None)
    if not scoped.keys().isdisjoint(_MEMORY_NAMES):
        memory = None
    return _Request(
        time_limit_ms=_milliseconds(hard.get("h_rt", "")),
        slot_memory_bytes=_bytes(hard[memory]) if memory else None,
        is_virtual=_MEMORY_NAMES[memory] if memory else None,
        milli_gpus=None if _mentions_gpus(scoped) else _milli_gpus(hard),
        gpu_model=next((hard[name] for name in _GPU_MODEL_NAMES if hard.get(name)), None),
    )


def _resources(category: str) -> tuple[dict[str, str], dict[str, str]]:
    """The hard requests of the whole job, and those of only its master or its other tasks."""
    hard: dict[str, str] = {}
    scoped: dict[str, str] = {}
    is_soft, scope = False, "global"
    for option in re.split(r"\s+(?=-)", category):
        flag, _, value = option.partition(" ")
        if flag in ("-soft", "-hard"):
            is_soft = flag == "-soft"
        elif flag == "-scope":
            scope = value
        elif flag in ("-l", "-masterl") and not is_soft:
            resources = hard if flag == "-l" and scope == "global" else scoped
            for resource in value.split(","):
                name, _, amount = resource.partition("=")
                resources[name.lower()] = amount
    return hard, scoped


def _bytes(size: str) -> int | None:
    found = _SIZE.fullmatch(size)
    return min(int(Fraction(found[1]) * _UNITS[found[2]]), 2**62) if found else None


def _milliseconds(time: str) -> int | None:
    found = _TIME.fullmatch(time)
    if not found:
        return None
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return (hours * 3600 + minutes * 60 + seconds) * 1000 or None


def _milli_gpus(resources: dict[str, str]) -> int | None:
    counts = {resources[name] for name in GPU_NAMES if name in resources}
    if not counts:
        return None if _mentions_gpus(resources) else 0
    if len(counts) > 1:
        return None
    count = counts.pop()
    if found := _COUNT.fullmatch(count):
        return round(Fraction(found[1]) * 1000)
    return 0 if count.lower() in _NO else None


def _mentions_gpus(resources: dict[str, str]) -> bool:
    return any(("gpu" in name or "cuda" in name) and value.lower() not in _NO for name, value in resources.items())
