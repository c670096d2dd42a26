"""What a job held, from its list of trackable resources (TRES)."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ...model.errors import quoted
from ...model.plausibility import LARGEST_COUNT
from ..input.bad_record import BadRecord
from .values import count, size_kib, whole

# Shards and MPS are two ways to hold a part of a GPU. gres/gpumem and gres/gpuutil are no counts.
_GPU_KINDS = ("gres/gpu", "gres/shard", "gres/mps")
_OLD_GRES = re.compile(r"(?:^|,)(?:gres[:/])?((?:gpu|mps)(?::[^:,]+)?):([0-9]{1,9})(?=,|$)")


class Resources(NamedTuple):
    """Of the whole job, not of one node. In the order of `fields.HELD`."""

    cores: int | None = None
    nodes: int | None = None
    memory_kib: int | None = None
    billing: int | None = None
    gpus: int | None = None
    shards: int | None = None
    mps: int | None = None
    gpu_model: str | None = None


@lru_cache(4096)
def allocation(alloc_tres: str | None, cpus: str | None, node_count: str | None, gres: str | None) -> Resources:
    """From AllocTRES, NCPUS, NNodes and AllocGRES. Each is None where there is no such column."""
    held = _tres(alloc_tres or "")
    plain_cores, plain_nodes = count(cpus or ""), count(node_count or "")
    if gres is not None and not (held.gpus or held.shards or held.mps):
        held = _with_gpus(held, _old_gres(gres))
    return held._replace(cores=plain_cores or held.cores or plain_cores, nodes=held.nodes or plain_nodes)


def _tres(text: str) -> Resources:
    """From `billing=78,cpu=48,gres/gpu:a100=4,gres/gpu=4,mem=384G,node=1`."""
    if not text:
        return Resources()
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(name and value for name, _, value in pairs):
        raise BadRecord(f"{quoted(text)} is not a list of resources")
    texts = {name: value for name, _, value in pairs}
    counts = {name: count(value) for name, value in texts.items() if name in ("cpu", "node") or _is_gpu(name)}
    return resources_of(counts | {"billing": whole(texts.get("billing", ""))}, size_kib(texts.get("mem", ""), "M"))


def resources_of(counts: Mapping[str, int | None], memory_kib: int | None) -> Resources:
    """The counts go by their names in AllocTRES."""
    billing = counts.get("billing")
    # A site's weights have no bound. One that cannot be stored must not cost the job its core-hours.
    if billing and billing > LARGEST_COUNT:
        billing = None
    return _with_gpus(Resources(counts.get("cpu"), counts.get("node"), memory_kib, billing), counts)


def _is_gpu(name: str) -> bool:
    return name.partition(":")[0] in _GPU_KINDS


def _with_gpus(held: Resources, counts: Mapping[str, int | None]) -> Resources:
    typed = Counter[str]()
    models: set[str] = set()
    for name, number in counts.items():
        kind, _, model = name.partition(":")
        if number and model and kind in _GPU_KINDS:
            typed[kind] += number
            # The type of a part is that of its GPU.
            models.add(model)
    # The typed entries break the plain one down. Some sites record only those.
    gpus, shards, mps = (counts.get(kind) or typed[kind] for kind in _GPU_KINDS)
    return held._replace(gpus=gpus, shards=shards, mps=mps, gpu_model="+".join(sorted(models)) or None)


def _old_gres(text: str) -> Counter[str]:
    """From AllocGRES, which went in 20.11. There, an entry with no type is no total."""
    counts = Counter[str]()
    for name, number in _OLD_GRES.findall(text):
        for entry in {name, name.partition(":")[0]}:
            counts[f"gres/{entry}"] += int(number)
    return counts
