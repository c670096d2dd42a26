"""What people save from Grid Engine, and cannot be read: how each is known, and what to import instead."""

_INSTEAD = "Import $SGE_ROOT/$SGE_CELL/common/accounting instead, or accounting.jsonl beside it."

# Every line of the reporting file starts with its time and its type.
REPORTING = (
    r"^[0-9]{9,16}:(?:acct|new_job|job_log|job_done|(?:queue|host)(?:_consumable)?|sharelog|new_ar|ar_\w+):"
    r'|^\{ ?"time": ?[0-9]+, ?"type":'
)
_QSTAT = r"^job-ID +prior |^queuename +qtype |^CLUSTER QUEUE +CQLOAD |^job_number: +[0-9]|^<(?:detailed_)?job_info[ >]"
_QACCT = r"^qname {2,}\S+\s+^hostname {2,}|^[A-Z ]*WALLCLOCK +UTIME +STIME +CPU "

LOOK_ALIKES = {
    REPORTING: f"This is Grid Engine's `reporting` file, which can hold one job's usage in several parts. {_INSTEAD}",
    _QACCT: f"This is the output of `qacct`. {_INSTEAD}",
    _QSTAT: (
        f"This is the output of Grid Engine's `qstat`. {_INSTEAD} "
        "For running jobs, queues and size, have the cluster polled: see docs/grid-engine.md."
    ),
}
