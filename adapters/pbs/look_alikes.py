"""What people save from Torque or PBS, and cannot be read: how each is known, and what to import instead."""

_INSTEAD = "Import the server's accounting logs instead, from server_priv/accounting."

LOOK_ALIKES = {
    r'^Job (?:ID|id) +(?:Name|Username) |^Job Id: \S|<Job_Id>|^ *"pbs_server" *:': (
        f"This is the output of `qstat`. {_INSTEAD}"
    ),
    r"^Queue +(?:Memory +CPU Time|Max +Tot) ": f"This is what `qstat` says about queues. {_INSTEAD}",
    r"^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d(?:\.\d+)? +[SLMA] {2}": f"This is the output of `tracejob`. {_INSTEAD}",
    # Where an accounting record has its letter, these have the number of a class of events.
    r"^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d(?:\.\d+)?;[0-9a-f]{2,4};": (
        f"This is a daemon's log of Torque or PBS, from server_logs, sched_logs or mom_logs. {_INSTEAD}"
    ),
}
