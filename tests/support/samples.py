"""Real scheduler output, which keeps its owners' licences and so lives beside the project, not in it."""

from pathlib import Path

from support.servers import unavailable

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"
# The columns of two Slurm samples that have no header.
SONAR = (
    "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS,AveVMSize,ElapsedRaw,ExitCode,"
    "Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation,Submit,Suspended,SystemCPU,TimelimitRaw,"
    "UserCPU,NodeList,Partition,AllocTRES,Priority,JobName"
)
COSTSIM = (
    "State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,End,ExitCode,"
    "DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,MaxVMSize,CPUTime,UserCPU,SystemCPU,"
    "TotalCPU"
)


def sample(name):
    """Without the samples the test is skipped, or fails under CI."""
    if not SAMPLES.is_dir():
        unavailable("the public sample files are not beside this checkout, in ../shared/samples")
    return SAMPLES / name
