"""What a job asked for. The log knows GPUs and memory only as requests."""

import re

import polars as pl
from polars import col

from ...model.plausibility import LARGEST_COUNT
from ..input.frames import WIDE, positive, with_values
from .products import IS_PRO
from .values import name, number, number_in, size_bytes

_PPN = re.compile(r":ppn=([0-9]{1,9})(?![^:#])")
_GPUS = re.compile(r":gpus?=([0-9]{1,9})(?![^:#+])")
_GRES_GPUS = re.compile(r"(?<![^+,%])gpus:([0-9]{1,9})(?![^+,%])")
_VNODE_GPUS = re.compile(r":ngpus=([0-9]{1,9})(?=[:+)])")
_SELECT_GPUS = re.compile(r"(?<![^:])ngpus=([0-9]{1,9})(?![^:])")
# Sites name this resource themselves.
_MODEL = re.compile(r"\bgpu_?(?:type|model)=([\w.-]{1,100})")
# The arguments of `_stated_gpus`.
_GPU_KEYS = [f"Resource_List.{name}" for name in ("gpus", "gpu", "gres", "nodes", "neednodes", "nodect")]
# More is set aside just the same, and this times a count or a run's length cannot overflow.
_TOO_MANY_BYTES = 1 << 80

_PROCS = number(col("Resource_List.procs"))
_CORES = (
    # On Torque, ncpus can be a default that has nothing to do with the job.
    pl.when(IS_PRO)
    .then(number(col("Resource_List.ncpus")))
    .when(col("Resource_List.nodes").fill_null("") == "")
    .then(_PROCS)
    .when(_PROCS.fill_null(0) == 0)
    .then("node_cores")
)
# In any of the ways that sites have, such as Torque's -L or a node feature.
_ASKS_FOR_GPUS = col("message").str.contains(r"(?::|Resource_List\.|gres=\S*)n?gpus?(?:[ =:+#]|$)| exec_gpus=")


def with_request(fields: pl.DataFrame) -> pl.DataFrame:
    """Add `requested_cores`, `gpus`, `gpu_model` and `memory_bytes`."""
    total_gpus = number(col("Resource_List.ngpus"))
    vnodes_decide = IS_PRO & total_gpus.is_null() & col("exec_vnode").str.contains(":ngpus=", literal=True)
    fields = fields.with_columns(
        gpu_vnodes=pl.when(vnodes_decide).then("exec_vnode"),
        gpu_select=pl.when(col("Resource_List.select").str.contains("gpu", literal=True)).then("Resource_List.select"),
        job_bytes=size_bytes(col("Resource_List.mem")),
        process_bytes=size_bytes(col("Resource_List.pmem")),
    )
    fields = with_values(fields, _node_cores, ["Resource_List.nodes"], node_cores=WIDE)
    fields = with_values(fields, _vnode_gpus, ["gpu_vnodes"], vnode_gpus=WIDE)
    fields = with_values(fields, _stated_gpus, _GPU_KEYS, stated_gpus=WIDE)
    fields = with_values(fields, _selected_gpus, ["gpu_select"], selected_gpus=WIDE, selected_model=pl.String())
    gpus = pl.coalesce(total_gpus, "vnode_gpus", "stated_gpus", "selected_gpus", pl.when(~_ASKS_FOR_GPUS).then(0))
    fields = fields.with_columns(requested_cores=_CORES, gpus=gpus)
    model = pl.coalesce("selected_model", *(name(col(f"Resource_List.gpu_{word}")) for word in ("type", "model")))
    fields = fields.with_columns(gpu_model=pl.when(col("gpus") > 0).then(model))
    return fields.with_columns(memory_bytes=_memory_bytes())


def _memory_bytes() -> pl.Expr:
    """The whole job's memory, where the record leaves no doubt."""
    per_job, per_process = positive(col("job_bytes")), col("process_bytes")
    processes = positive(col("requested_cores"))
    total = per_process.clip(upper_bound=_TOO_MANY_BYTES) * processes.clip(upper_bound=LARGEST_COUNT)
    # Either of the two may be a queue's default, and the log does not say which one was reserved.
    # Dividing cannot overflow.
    agree = (per_job // processes == per_process) & (per_job % processes == 0)
    is_per_job = IS_PRO | (per_process.fill_null(0) == 0)
    memory = pl.when(is_per_job).then(per_job).when(per_job.is_null() | agree).then(total)
    return memory.clip(upper_bound=_TOO_MANY_BYTES)


def _node_cores(request: str) -> int:
    return _over_nodes(request, _PPN, 1)


def _vnode_gpus(exec_vnode: str) -> int | None:
    counts = _VNODE_GPUS.findall(exec_vnode)
    return sum(map(int, counts)) if counts else None


def _selected_gpus(select: str) -> tuple[int | None, str | None]:
    """From PBS Pro's chunks, such as 2:ncpus=4:ngpus=1:gpu_type=a100+1:ncpus=8."""
    count = _over_nodes(select, _SELECT_GPUS, 0) if "ngpus=" in select else None
    return count, "+".join(sorted(set(_MODEL.findall(select)))) or None


def _stated_gpus(gpus: str | None, gpu: str | None, gres: str | None, *node_requests: str | None) -> int | None:
    """Sites ask for GPUs in several ways. None unless all that a job uses agree."""
    stated = {number_in(count) for count in (gpus, gpu) if count is not None}
    stated.update(map(int, _GRES_GPUS.findall(gres or "")))
    for request in node_requests:
        if request and _GPUS.search(request):
            stated.add(_over_nodes(request, _GPUS, 0))
            break
    return stated.pop() if len(stated) == 1 else None


def _over_nodes(request: str, option: re.Pattern[str], default: int) -> int:
    """Add up an option over a request such as 2:ppn=8+node7:ppn=4. A part starts with a count, or names one node."""
    total = 0
    for part in request.split("+"):
        count = number_in(part.partition(":")[0].partition("#")[0])
        each = option.search(part)
        total += (1 if count is None else count) * (int(each[1]) if each else default)
    return total
