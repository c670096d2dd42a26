"""Records for tests, from times as a person writes them, in UTC."""

from datetime import UTC, datetime
from itertools import count

from corehours.demo.writers.lsf import acct_lines
from corehours.model.enums import Result
from corehours.model.records import Figure, Run, allocation, job_key
from corehours.model.schedulers import Origin

HOUR = 3_600_000
_ids = count(1)
_NAME_FIELDS = {"USER": "user_name", "GROUP": "group_name", "ACCOUNT": "account", "QUEUE": "queue", "QOS": "qos"}


def ms(moment):
    if moment is None or isinstance(moment, int):
        return moment
    return round(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() * 1000)


def job(start="2024-03-05T10:00", end="2024-03-05T11:00", cores=1, *, submit=None, seen=None, on=None, **fields):
    """An LSF run. With `seen` it has not ended; with start=None it never started."""
    start, seen = ms(start), ms(seen)
    end = None if seen else ms(end)
    submit = ms(submit) or start or end or seen
    job_id = str(fields.pop("job_id", None) or next(_ids))
    wall = (end or seen) - start if start else 0
    hosts, slots_through = allocation((on or {"node01": cores}).items() if start else ())
    cores = slots_through[-1] if slots_through else None
    result = Result.COMPLETED if end else Result.RUNNING if start else Result.WAITING
    return Run(
        *(Origin.LSF_ACCT, job_key(job_id, submit), start or 0, job_id, result, submit, start, end, seen),
        wait_ms=start and start - submit,
        user_name="user01",
        queue="normal",
        account="physics",
        cores=cores,
        hosts=hosts,
        slots_through=slots_through,
        wall_ms=wall,
        core_ms=wall * (cores or 0),
    )._replace(**fields)


def slot(start="2024-03-05T10:00", core_hours=1, view="GROUP", name="group01", hours=1, **fields):
    """One credential's slot of a Moab profile."""
    times = ms(start), ms(start) + round(hours * HOUR)
    known = {_NAME_FIELDS[view]: name, "core_ms": round(core_hours * HOUR), "ended": 0}
    return Figure(Origin.MOAB_PROFILE, view, name, *times, 120, **known)._replace(**fields)


def acct(*runs):
    return "".join(acct_lines(runs)).encode()
