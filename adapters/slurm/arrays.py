"""Array tasks that have not started are folded into one record: `123_[1,5-9:2%4]`."""

import re

from ...model.errors import quoted
from ..input.bad_record import BadRecord

_SPAN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?")
_MASK = re.compile(r"0x[0-9A-Fa-f]+")


def is_cut(job_id: str) -> bool:
    """Slurm cuts the list at 64 bytes, unless SLURM_BITSTR_LEN says otherwise."""
    return "[" in job_id and ("..." in job_id or not job_id.endswith("]"))


def tasks_in(job_id: str) -> int:
    """Of a list that was cut, those that can still be seen."""
    listed = job_id.partition("[")[2].removesuffix("]").partition("%")[0]
    if _MASK.fullmatch(listed):
        return int(listed, 16).bit_count()
    tasks = 0
    for span in listed.split(",")[: -1 if is_cut(job_id) else None]:
        if not (found := _SPAN.fullmatch(span)):
            raise BadRecord(f"{quoted(job_id)} is not a list of array tasks")
        tasks += len(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    return tasks or 1
