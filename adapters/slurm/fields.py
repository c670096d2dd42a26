"""What sacct says, whether in columns or in JSON, as a frame with a row for each entry of its output."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl
from polars import col

from ...model.records import SetAside, Skipped
from ..input.frames import WIDE

_TEXT = pl.String()

# What the whole job held, as AllocTRES names it. Memory is in KiB, here and below.
HELD = {
    **dict.fromkeys(("cpu", "node", "mem", "billing", "gres/gpu", "gres/shard", "gres/mps"), WIDE),
    "gpu_model": _TEXT,
}
# Of a job, under sacct's names. Text that is unknown is empty or null.
JOB = {
    **dict.fromkeys(("JobID", "JobIDRaw", "JobName", "User", "Group", "Account", "Partition", "QOS"), _TEXT),
    "NodeList": _TEXT,
    # Its first word.
    "State": _TEXT,
    "ExitCode": WIDE,
    # Unix milliseconds.
    **dict.fromkeys(("Submit", "Start", "End"), WIDE),
    # Milliseconds.
    **dict.fromkeys(("Elapsed", "Suspended", "Timelimit"), WIDE),
    # Microseconds.
    **dict.fromkeys(("TotalCPU", "SystemCPU"), WIDE),
    **HELD,
    **dict.fromkeys(("ReqCPUS", "ReqMem", "MaxRSS"), WIDE),
    # The memory of all tasks together, in the step that used most.
    "TRESUsageInTot": WIDE,
    # "c" if ReqMem is for each CPU, "n" if it is for each node.
    "ReqMemPer": _TEXT,
}
# Of every entry. One that is neither skipped nor set aside is a job.
ENTRY = {
    "line": pl.Int64(),
    "Cluster": _TEXT,
    # The kind under which it is skipped.
    "skipped": _TEXT,
    # Those of its SetAside.
    "cause": _TEXT,
    "lost_key": _TEXT,
    "lost_at": WIDE,
    # Its `around`, `is_cut` and `holds_usage`.
    "lost_bounds": pl.Struct({"since": pl.Int64, "until": pl.Int64, "is_cut": pl.Boolean, "holds_usage": pl.Boolean}),
}
IS_JOB = col("skipped").is_null() & col("cause").is_null()


class Job(NamedTuple):
    fields: dict[str, Any]
    # What stands for it if its fields contradict each other. The cause is still to be finished.
    if_lost: SetAside


# The line, Slurm's name for the cluster or "", and what was read there.
Entry = tuple[int, str, Job | SetAside | Skipped]


def frame_of(entries: Iterable[Entry]) -> pl.DataFrame:
    return pl.DataFrame([_row(*entry) for entry in entries], ENTRY | JOB)


def set_aside_in(row: dict[str, Any]) -> SetAside:
    """For a row with a cause."""
    record = SetAside(row["line"], row["cause"], row["lost_key"], row["lost_at"])
    if not (bounds := row["lost_bounds"]):
        return record
    around = bounds["since"] and (bounds["since"], bounds["until"])
    return record._replace(around=around, is_cut=bounds["is_cut"], holds_usage=bounds["holds_usage"])


def _row(line: int, cluster: str, entry: Job | SetAside | Skipped) -> dict[str, Any]:
    if isinstance(entry, SetAside):
        since, until = entry.around or (None, None)
        return {
            "line": entry.line,
            "Cluster": cluster,
            "cause": entry.cause,
            "lost_key": entry.key,
            "lost_at": entry.at,
            "lost_bounds": {"since": since, "until": until, "is_cut": entry.is_cut, "holds_usage": entry.holds_usage},
        }
    if isinstance(entry, Skipped):
        return {"line": line, "Cluster": cluster, "skipped": entry.kind}
    return {"line": line, "Cluster": cluster, **entry.fields}
