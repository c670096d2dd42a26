"""Each amount that a run uses over its time, declared once. Its roll-up, measure and bound follow from this."""

from typing import NamedTuple

from .time.clock import HOUR


class Amount(NamedTuple):
    # The field of Run, and the column of the runs and the roll-ups.
    column: str
    measure: str
    unit: str
    # How many of the stored integers make one unit.
    per_unit: int
    # Its bit in the roll-up's `lacking`. Those are stored, so none may change. slices.py has 6 to 13.
    lacking_bit: int
    about: str


AMOUNTS = {
    amount.column: amount
    for amount in (
        Amount("core_ms", "core_hours", "core-hours", HOUR, 0, "Allocated cores times run time."),
        Amount("gpu_ms", "gpu_hours", "GPU-hours", HOUR, 1, "Allocated GPUs times run time."),
        Amount(
            "node_ms", "node_hours", "node-hours", HOUR, 2, "Hosts times run time. A shared host counts for each job."
        ),
        Amount("memory_mib_ms", "memory_gib_hours", "GiB-hours", 1024 * HOUR, 4, "Allocated memory times run time."),
        Amount("wall_ms", "wall_hours", "hours", HOUR, 3, "Run time, whatever the job's size."),
        Amount("cpu_us", "cpu_hours", "hours", 1000 * HOUR, 5, "CPU time consumed, user plus system."),
    )
}
