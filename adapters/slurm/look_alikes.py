"""Slurm's output that people save, and that cannot be read: how each is known, and what to save instead."""

_SACCT = "Save `sacct --allusers --duplicates --parsable2` instead, with the columns in docs/slurm.md."

LOOK_ALIKES = {
    r"^JobId=\d+ (?:ArrayJobId|HetJobId|JobName|Name)=": f"This is the output of `scontrol show job`. {_SACCT}",
    r"^NodeName=\S+ (?:Arch|CoresPerSocket)=": (
        "This is the output of `scontrol show node`. Save `sinfo --all --Node --format='%N|%R|%C|%T|%G'` instead."
    ),
    r"^(?:Cluster(?:/\w+/\w+)? Utilization|Top \d+ Users|Job Sizes|Reservation Utilization) \d{4}-": (
        f"This is the output of `sreport`, whose sums cannot be split by job or day. {_SACCT}"
    ),
}
