"""What earlier records say about later ones: the CPU time of a job's tasks, and when the log was last written."""

import polars as pl
from msgspec import Struct, json
from polars import col

from ...model.records import Carry
from ..input.frames import WIDE

_MOST_JOBS_HELD = 100_000
_MOST_JOBS_CARRIED = 2_000
# The clocks of a job's hosts may differ.
_SKEW_MS = 60_000


class _Tasks(Struct, array_like=True):
    records: int = 0
    cpu_us: int = 0
    system_us: int = 0
    last_end: int = 0


class _Carried(Struct):
    tasks: dict[str, _Tasks] = {}
    last_end: int | None = None


class LogState:
    """A tightly integrated job has a record for each task, all before its own, unless accounting_summary is set."""

    def __init__(self, carried: str | None) -> None:
        earlier = json.decode(carried, type=_Carried) if carried else _Carried()
        # By job id, until the job's own record comes.
        self._tasks = earlier.tasks
        self.last_end = earlier.last_end
        self.added_tasks = self._stray_tasks = 0

    def with_tasks_added(self, records: pl.DataFrame) -> pl.DataFrame:
        """The records of jobs, from the sound ones of a block. Give the blocks in the log's order."""
        awaited = [*self._tasks, *records.filter("is_task")["job_id"].unique()]
        if not awaited:
            return records
        added: list[tuple[int, int, int]] = []
        parallel = records.filter(col("job_id").is_in(awaited))
        numbers = col("started_at", "ended_at", "cpu_us", "system_us").fill_null(0)
        for line, job_id, is_task, start, end, cpu_us, system_us in parallel.select(
            "line", "job_id", "is_task", numbers
        ).rows():
            if is_task:
                self._hold(job_id, end, cpu_us, system_us)
            elif tasks := self._release(job_id, start):
                added.append((line, tasks.cpu_us, tasks.system_us))
        while len(self._tasks) > _MOST_JOBS_HELD:
            self._stray_tasks += self._tasks.pop(next(iter(self._tasks))).records
        sums = pl.DataFrame(added, {"line": pl.Int64, "more_cpu_us": WIDE, "more_system_us": WIDE}, orient="row")
        jobs = records.filter(~col("is_task")).join(sums, "line", how="left", maintain_order="left")
        return jobs.with_columns(col(name) + col(f"more_{name}").fill_null(0) for name in ("cpu_us", "system_us"))

    @property
    def tasks_without_job(self) -> int:
        """Records whose CPU time is in no run so far."""
        return self._stray_tasks + sum(tasks.records for tasks in self._tasks.values())

    def carry(self) -> Carry:
        latest = dict(list(self._tasks.items())[-_MOST_JOBS_CARRIED:])
        # Their records have been counted, and only their time is still to be added.
        uncounted = {job: _Tasks(0, each.cpu_us, each.system_us, each.last_end) for job, each in latest.items()}
        return Carry(json.encode(_Carried(uncounted, self.last_end)).decode())

    def _hold(self, job_id: str, ended_at: int, cpu_us: int, system_us: int) -> None:
        tasks = self._tasks.setdefault(job_id, _Tasks())
        tasks.records += 1
        tasks.cpu_us += cpu_us
        tasks.system_us += system_us
        tasks.last_end = max(tasks.last_end, ended_at)

    def _release(self, job_id: str, started_at: int) -> _Tasks | None:
        """None unless they belong to this attempt. An id is used again by a rerun, and when the numbers wrap."""
        tasks = self._tasks.pop(job_id, None)
        if tasks and started_at and tasks.last_end >= started_at - _SKEW_MS:
            self.added_tasks += tasks.records
            return tasks
        self._stray_tasks += tasks.records if tasks else 0
        return None
