"""The jobs that run or wait: `qstat -xml`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import unescape
from typing import NamedTuple, TextIO

from ...model.errors import quoted
from ...model.samples import QueueState
from ..input.bad_record import BadRecord
from ..input.lines import lines
from .commands import Element, count, elements

_RANGE = re.compile(r"([0-9]{1,10})(?:-([0-9]{1,10})(?::([1-9][0-9]{0,9}))?)?")
_ONE_QUEUE = re.compile(r"([\w.-]+)(?:@.*)?")
_DETAIL = re.compile(r"\s*<JB_(job_number|submission_time|group|account)>([^<]*)</")


class Job(NamedTuple):
    """Under the names of accounting(5), where that has the same."""

    job_number: int
    job_id: str
    # How many tasks of an array it stands for.
    jobs: int
    state: str
    job_name: str | None
    owner: str | None
    project: str | None
    qname: str | None
    hostname: str | None
    slots: int
    category: str
    started_at: int | None
    # The list gives this only for a job that waits, and the rest never.
    submitted_at: int | None
    group: str | None = None
    account: str | None = None

    @property
    def is_suspended(self) -> bool:
        return not set(self.state).isdisjoint("sST")

    @property
    def is_held(self) -> bool:
        return self.started_at is None and "h" in self.state


class Details(NamedTuple):
    submitted_at: int
    group: str | None
    account: str | None


def listed(text: TextIO) -> list[Job]:
    """From `qstat -xml -ext -pri -r`, in UTC. A job in the error state neither runs nor waits, and is left out."""
    jobs = map(_job, elements(text, "job_info", "job_list"))
    return [job for job in jobs if job.started_at or "E" not in job.state]


def _job(element: Element) -> Job:
    number = count(element.findtext("JB_job_number"), "a job's number")
    tasks = element.findtext("tasks")
    is_running = element.get("state") == "running"
    queue, _, host = (element.findtext("queue_name") or "").partition("@")
    requests = ",".join(f"{each.get('name')}={each.text}" for each in element.iterfind("hard_request"))
    return Job(
        job_number=number,
        job_id=f"{number}[{tasks}]" if tasks else str(number),
        jobs=_tasks_in(tasks) if tasks else 1,
        state=element.findtext("state") or "",
        job_name=element.findtext("full_job_name") or element.findtext("JB_name"),
        owner=element.findtext("JB_owner"),
        project=element.findtext("JB_project"),
        qname=queue or _requested_queue(element),
        hostname=host or None,
        slots=count(element.findtext("slots"), f"the slots of job {number}"),
        category=f"-l {requests}",
        started_at=_moment(element.findtext("JAT_start_time")) if is_running else None,
        submitted_at=None if is_running else _moment(element.findtext("JB_submission_time")),
    )


def _requested_queue(element: Element) -> str | None:
    """None unless the job can run in only one."""
    found = [_ONE_QUEUE.fullmatch(each.text or "") for each in element.iterfind("hard_req_queue")]
    names = {each[1] if each else None for each in found}
    return names.pop() if len(names) == 1 else None


def _tasks_in(ranges: str) -> int:
    """`1,3-9:2` is five."""
    total = 0
    for part in ranges.split(","):
        if not (found := _RANGE.fullmatch(part)):
            raise BadRecord(f"{quoted(ranges)} is not a list of tasks")
        total += len(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    return total


def _moment(text: str | None) -> int:
    """To the second, since only that is the same in every command."""
    text = text or ""
    if text.isascii() and text.isdigit():
        return int(text[:10]) * 1000
    try:
        return int(datetime.fromisoformat(text[:19]).replace(tzinfo=UTC).timestamp()) * 1000
    except ValueError:
        raise BadRecord(f"{quoted(text)} is not a time") from None


def details(text: TextIO) -> dict[int, Details]:
    """From `qstat -xml -j`, by job number. It is read by line, as what jobs put in their environment can spoil it."""
    jobs: list[dict[str, str]] = []
    are_gone = False
    for line in lines(text):
        are_gone |= "<unknown_jobs" in line
        if found := _DETAIL.match(line):
            if found[1] == "job_number":
                jobs.append({})
            if jobs:
                jobs[-1].setdefault(found[1], unescape(found[2]))
    if not jobs and not are_gone:
        raise BadRecord("it describes no job")
    return {
        count(job["job_number"], "a job's number"): Details(
            _moment(job.get("submission_time")), job.get("group"), job.get("account")
        )
        for job in jobs
    }


def states(jobs: Iterable[Job], queues: Sequence[str]) -> list[QueueState]:
    """The whole cluster first."""
    sums: dict[str | None, Counter[str]] = {name: Counter() for name in (None, *queues)}
    for job in jobs:
        for name in {None, job.qname} & sums.keys():
            sums[name].update(_amounts(job))
    return [
        QueueState(
            name,
            running_jobs=total["running_jobs"],
            waiting_jobs=total["waiting_jobs"],
            allocated_cores=total["allocated_cores"],
            pending_cores=total["pending_cores"],
            blocked_cores=total["blocked_cores"],
        )
        for name, total in sums.items()
    ]


def _amounts(job: Job) -> dict[str, int]:
    if job.started_at is None:
        return {} if job.is_held else {"waiting_jobs": job.jobs, "pending_cores": job.jobs * job.slots}
    return {"blocked_cores": job.slots} if job.is_suspended else {"running_jobs": 1, "allocated_cores": job.slots}
