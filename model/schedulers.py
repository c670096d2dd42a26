"""The schedulers, their kinds of source, and what the rest must know of each. The values are stored and served."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self


@dataclass(frozen=True)
class SchedulerTraits:
    about: str
    # Other schedulers whose files its clusters hold too.
    runs_on: tuple[str, ...] = ()
    # Whether the queue "a.b" lies below "a", for filters and rates.
    has_dotted_queues: bool = False
    # Whether it is polled by running its commands.
    has_commands: bool = True


class Scheduler(StrEnum):
    traits: SchedulerTraits

    def __new__(cls, name: str, traits: SchedulerTraits) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.traits = name, traits
        return member

    MOAB = "MOAB", SchedulerTraits("Moab Workload Manager, with or without the logs of Torque or PBS.", ("PBS",))
    LSF = "LSF", SchedulerTraits("IBM Spectrum LSF, OpenLava or volclava.")
    YARN = "YARN", SchedulerTraits("Apache Hadoop YARN.", has_dotted_queues=True, has_commands=False)
    SLURM = "SLURM", SchedulerTraits("Slurm.")
    PBS = "PBS", SchedulerTraits("Torque, PBS Pro or OpenPBS, without Moab.", has_commands=False)
    GRID_ENGINE = "GRID_ENGINE", SchedulerTraits("Grid Engine, from Sun's to Altair's and Open Cluster Scheduler.")

    def takes(self, file: "Scheduler") -> bool:
        """Whether a cluster of this scheduler can hold that one's files."""
        return file is self or file in self.traits.runs_on


@dataclass(frozen=True)
class OriginTraits:
    about: str
    # Whether its runs say what they used over time, and neither the cores that they held nor what they asked for.
    has_usage_alone: bool = False
    # Whether its figures come slot by slot, in one view for each type of credential.
    # Two copies of such a figure may each hold other attributes, and so complete each other.
    is_profile: bool = False
    # Whether the scheduler loses usage when it restarts, and never gains any.
    loses_usage: bool = False
    # Whether a job that the scheduler puts back in the queue gets a new submit time, and so a new key.
    resubmits: bool = False
    # Whether its times name no zone, so that the same file can be read as other runs.
    has_local_times: bool = False
    # Whether the scheduler keeps only its last runs, so that a poll knows nothing of the hours before the oldest.
    forgets_soon: bool = False
    # Whether a site can leave GPUs out of its records, which then look like those of jobs with none.
    may_omit_gpus: bool = False
    # The native state of a failure with no stated reason. It was a requeue, if another attempt followed.
    unexplained_end: str | None = None
    # The native state of a job that is held, and so does not wait.
    held_state: str | None = None
    # Raise it when the same file comes to give other runs. They then replace the stored ones.
    reader_version: int = 2


class Origin(StrEnum):
    """A kind of source. The order here is the default order of preference between them."""

    traits: OriginTraits

    def __new__(cls, name: str, traits: OriginTraits) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.traits = name, traits
        return member

    LSF_ACCT = "LSF_ACCT", OriginTraits("LSF's lsb.acct.", unexplained_end="EXIT", held_state="PSUSP")
    PBS_LOG = "PBS_LOG", OriginTraits("The accounting log of Torque or PBS.")
    SLURM_SACCT = (
        "SLURM_SACCT",
        OriginTraits("Slurm's sacct.", resubmits=True, has_local_times=True, may_omit_gpus=True),
    )
    GRID_ENGINE_ACCOUNTING = (
        "GRID_ENGINE_ACCOUNTING",
        OriginTraits("Grid Engine's accounting file.", resubmits=True, held_state="hqw"),
    )
    YARN_APPS = (
        "YARN_APPS",
        OriginTraits("YARN's list of applications.", has_usage_alone=True, loses_usage=True, forgets_soon=True),
    )
    MOAB_EVENTS = "MOAB_EVENTS", OriginTraits("Moab's event log.")
    MOAB_PROFILE = "MOAB_PROFILE", OriginTraits("Moab's credential profiles.", is_profile=True)
    RTM_DAILY = "RTM_DAILY", OriginTraits("RTM's Daily Statistics.", has_local_times=True)
