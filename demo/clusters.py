"""The demo's clusters: their hardware, and the work that they are given."""

from typing import NamedTuple

from ..model.enums import Result
from ..model.schedulers import Scheduler
from .workload import USERS, Kind, Workload


class Cluster(NamedTuple):
    scheduler: Scheduler
    nodes: int
    cores_per_node: int
    workload: Workload
    gpus_per_node: int = 0

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node

    @property
    def memory_gib(self) -> int:
        return 8 * self.cores


_MISHAPS = {Result.FAILED: 0.07, Result.CANCELLED: 0.03, Result.OUT_OF_MEMORY: 0.015}

# A profile has a slot for every credential and hour, so this cluster has few users, queues and QoS levels.
_MOAB = Workload(
    users=tuple(user for user in USERS if user.group in ("natsci", "earthsci"))[:12],
    kinds=(
        Kind("ensemble", "wrf", "batch", 5, (12, 24, 48), 100, 8, qos="normal"),
        Kind("lattice", "milc", "batch", 1, (48, 72), 150, 12, qos="high"),
        Kind("trial", "python", "debug", 4, (1, 4, 12), 10, 1, cpu_efficiency=0.5, qos="high"),
        Kind("relax", "cp2k", "long", 1, (12, 24), 420, 48, qos="normal"),
    ),
    jobs_per_weekday=36,
    mishaps=_MISHAPS,
)

_LSF = Workload(
    users=USERS,
    kinds=(
        Kind("events", "geant4", "normal", 24, (1, 1, 2, 4), 100, 8, cpu_efficiency=0.97),
        Kind("align", "bwa", "normal", 20, (4, 8, 16), 60, 6, mib_per_core=4096, cpu_efficiency=0.75),
        Kind("regrid", "python", "short", 26, (1, 2, 4), 10, 1, cpu_efficiency=0.55),
        Kind("dynamics", "gromacs", "parallel", 6, (32, 64), 150, 12, mib_per_core=1024),
        Kind("wing", "openfoam", "parallel", 2, (64, 96, 128), 120, 12),
        Kind("train", "pytorch", "gpu", 5, (8, 16, 32), 130, 12, 6144, cpu_efficiency=0.35, cores_per_gpu=8),
        Kind("bands", "espresso", "long", 2, (16, 32), 540, 72),
        Kind("bootstrap", "r", "short", 10, (1, 8), 20, 1, cpu_efficiency=0.8),
    ),
    jobs_per_weekday=140,
    mishaps=_MISHAPS | {Result.REQUEUED: 0.003},
)

_SLURM = Workload(
    users=USERS[4:28],
    kinds=(
        Kind("finetune", "pytorch", "gpu", 3, (8, 16), 160, 24, 6144, 0.4, cores_per_gpu=8, qos="normal"),
        Kind("sweep", "python", "cpu", 6, (2, 4, 8), 45, 4, qos="normal"),
        Kind("mesh", "fenics", "cpu", 2, (32, 64), 110, 12, qos="high"),
    ),
    jobs_per_weekday=32,
    mishaps=_MISHAPS,
)

_YARN = Workload(
    users=USERS[1:19],
    kinds=(
        Kind("feature-build", "SPARK", "root.research.{account}", 8, (9, 17, 33), 70, 24, mib_per_core=4096),
        Kind("ingest", "MAPREDUCE", "root.production.etl", 4, (8, 16, 24), 45, 24),
        Kind("hive-query", "TEZ", "root.adhoc", 7, (2, 4, 8), 8, 24),
        Kind("summaries", "SPARK", "root.production.reports", 2, (5, 9), 30, 24, mib_per_core=4096),
        Kind("replay", "Apache Flink", "root.research.{account}", 1, (8, 12), 240, 48),
    ),
    jobs_per_weekday=50,
    mishaps={Result.FAILED: 0.08, Result.CANCELLED: 0.04},
)

CLUSTERS = {
    "demo-moab": Cluster(Scheduler.MOAB, nodes=12, cores_per_node=12, workload=_MOAB),
    "demo-lsf": Cluster(Scheduler.LSF, nodes=8, cores_per_node=32, workload=_LSF, gpus_per_node=4),
    "demo-slurm": Cluster(Scheduler.SLURM, nodes=3, cores_per_node=32, workload=_SLURM, gpus_per_node=4),
    "demo-yarn": Cluster(Scheduler.YARN, nodes=4, cores_per_node=16, workload=_YARN),
}
