"""What a job asked for. The log knows GPUs and memory only as requests."""

import re

from .message import Fields, Product, number, size_bytes

_PPN = re.compile(r":ppn=([0-9]{1,9})(?![^:#])")
_GPUS = re.compile(r":gpus?=([0-9]{1,9})(?![^:#])")
_GRES_GPUS = re.compile(r"(?<![^+,%])gpus:([0-9]{1,9})(?![^+,%])")
_VNODE_GPUS = re.compile(r":ngpus=([0-9]{1,9})(?=[:+)])")
_NODE_REQUESTS = ("Resource_List.nodes", "Resource_List.neednodes", "Resource_List.nodect")
_GPU_COUNTS = ("Resource_List.gpus", "Resource_List.gpu")


def requested_cores(fields: Fields, product: Product) -> int | None:
    # On Torque, ncpus can be a default that has nothing to do with the job.
    if product is Product.PRO:
        return number(fields.get("Resource_List.ncpus"))
    nodes, procs = fields.get("Resource_List.nodes"), number(fields.get("Resource_List.procs"))
    if not nodes:
        return procs
    return None if procs else _over_nodes(nodes, _PPN, 1)


def requested_bytes(fields: Fields, product: Product, processes: int | None) -> int | None:
    """The whole job's memory, where the record leaves no doubt."""
    per_job = size_bytes(fields.get("Resource_List.mem")) or None
    per_process = size_bytes(fields.get("Resource_List.pmem"))
    if product is Product.PRO or not per_process:
        return per_job
    # Either of the two may be a queue's default, and the log does not say which one was reserved.
    total = per_process * processes if processes else None
    return total if per_job in (None, total) else None


def requested_gpus(fields: Fields, product: Product) -> int | None:
    if (total := number(fields.get("Resource_List.ngpus"))) is not None:
        return total
    if product is Product.PRO and (counts := _VNODE_GPUS.findall(fields.get("exec_vnode", ""))):
        return sum(map(int, counts))
    stated = {number(fields[key]) for key in _GPU_COUNTS if key in fields}
    stated.update(map(int, _GRES_GPUS.findall(fields.get("Resource_List.gres", ""))))
    for key in _NODE_REQUESTS:
        if _GPUS.search(nodes := fields.get(key, "")):
            stated.add(_over_nodes(nodes, _GPUS, 0))
            break
    return stated.pop() if len(stated) == 1 else None


def _over_nodes(request: str, option: re.Pattern[str], default: int) -> int:
    """Add up an option over a request such as 2:ppn=8+node7:ppn=4. A part starts with a count, or names one node."""
    total = 0
    for part in request.split("+"):
        count, each = number(part.partition(":")[0].partition("#")[0]), option.search(part)
        total += (1 if count is None else count) * (int(each[1]) if each else default)
    return total
