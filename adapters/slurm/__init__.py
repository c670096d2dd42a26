"""Slurm."""

from ...model.schedulers import Scheduler
from ..format import Format
from ..unended import noticing_a_cut
from . import documents, layout, nodes, parsable, queue
from .look_alikes import LOOK_ALIKES
from .sources import sources

__all__ = ["FORMATS", "LOOK_ALIKES", "sources"]

FORMATS: tuple[Format, ...] = (
    Format(
        name="slurm-json",
        scheduler=Scheduler.SLURM,
        about="The output of sacct --json from Slurm 21.08 on, or slurmrestd's reply about accounted jobs.",
        recognises=documents.recognises,
        read=documents.read,
        lists_runs=True,
    ),
    Format(
        name="slurm-sacct",
        scheduler=Scheduler.SLURM,
        about="The output of sacct --parsable2: with its header, in Open XDMoD's layout, or with --columns.",
        recognises=layout.recognises,
        read=noticing_a_cut(parsable.read),
        holds_only_runs=True,
        implied_by_columns=True,
    ),
    Format("slurm-squeue", Scheduler.SLURM, "The output of squeue.", queue.recognises, queue.read),
    Format("slurm-sinfo", Scheduler.SLURM, "The output of sinfo -N, with CPU states.", nodes.recognises, nodes.read),
)
