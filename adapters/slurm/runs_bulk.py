"""Makes runs of finished jobs, as columns. It must agree with columns.py and runs.py, which read all the others."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from typing import Any

from ...model.enums import Origin, Result
from ..column import INTEGER, TEXT, Column, Lists, choice, counting, mapped, pa, tried
from ..run_table import job_keys, run_table
from . import values
from .columns import CPU, HELD, IDS, NAMES, REST, TIMES, allocation
from .hosts import placement
from .runs import NO_NODES, total_kib
from .states import RESULTS, REVOKED, state_in
from .values import Unreadable

# Gives the first of the named columns that the layout has, or else nulls.
Cells = Callable[[str], Column]

_CLOCK = r"(?:\d{1,4}-)?\d\d:\d\d:[0-5]\d"
# Of the columns that no plain function checks.
SHAPES = {
    name: shape
    for names, shape in (
        ("jobid jobidraw", r"\d{1,12}(?:_\d{1,10}|\+\d{1,4})?(?:\.\w{1,20})?"),
        ("submit start end", r"2\d{3}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d|[12]\d{9}|Unknown|None|"),
        ("elapsed elapsedraw suspended", rf"{_CLOCK}|\d{{0,9}}"),
        ("totalcpu usercpu systemcpu", rf"{_CLOCK}|\d\d:[0-5]\d\.\d{{3}}|"),
    )
    for name in names.split()
}
# A short list can name many hosts, so wider jobs would make a table of any size.
_MOST_HOSTS = 256


def runs(cells: Cells, is_sound: Column, peaks: Column, zone: tzinfo) -> tuple[Any, Column]:
    moments: list[Column] = []
    for name in TIMES[:3]:
        seconds, is_certain = _seconds(cells(name), zone)
        moments.append(seconds)
        is_sound &= is_certain
    submit, start, end = (seconds * 1000 for seconds in moments)
    state, limit, node_list, asked_cores, asked, code = map(cells, REST)
    is_finished, state, result, code = tried(_outcome, Unreadable, [TEXT, TEXT, INTEGER], state, code)
    is_limit_read, limit_ms = tried(_limit, Unreadable, [INTEGER], limit)
    is_read, cores, nodes, gpus, memory_kib, asked_cores, asked_kib = tried(
        _resources, Unreadable, [INTEGER] * 6, *map(cells, HELD), asked_cores, asked
    )
    wall_ms = _duration_ms(cells(TIMES[3]))
    is_sound &= is_finished & is_limit_read & is_read & wall_ms.known() & (cores.known() | wall_ms.equals(0))

    has_started = ~(~start.known() | node_list.equals(NO_NODES) | cores.equals(0) & start.equals(end)).otherwise(False)
    start, wall_ms, cores = start.where(has_started), wall_ms.where(has_started, 0), cores.where(has_started)
    is_sound &= (submit <= start).otherwise(True)  # else it may have been resized
    is_narrow, hosts, slots_through, listed = _placements(node_list.where(has_started), cores)
    nodes = nodes.positive().otherwise(listed).where(has_started)

    total, user, system = map(cells, CPU)
    total_ms, system_ms = _duration_ms(total), _duration_ms(system)
    cpu_ms = total_ms.otherwise(_duration_ms(user.where(~total_ms.known())) + system_ms).where(has_started).positive()
    name, user, group, account, queue, qos = (cells(name).filled() for name in NAMES)
    return run_table(
        is_sound & is_narrow,
        origin=Origin.SLURM_SACCT,
        key=job_keys(cells(IDS[1]), moments[0].otherwise(moments[1]).otherwise(moments[2])),
        attempt=0,
        job_id=cells(IDS[0]),
        result=result,
        submitted_at=submit,
        started_at=start,
        ended_at=end,
        wait_ms=start - submit,
        time_limit_ms=limit_ms,
        name=name,
        user_name=user,
        group_name=group,
        account=account,
        queue=queue,
        qos=qos,
        native_state=state,
        exit_code=code.where(has_started),
        cores=cores,
        nodes=nodes,
        gpus=gpus.where(has_started),
        hosts=hosts,
        slots_through=slots_through,
        requested_cores=asked_cores.positive(),
        requested_memory_kib=asked_kib,
        peak_memory_kib=peaks,
        wall_ms=wall_ms,
        core_ms=cores.times(wall_ms).where(has_started, 0),
        node_ms=nodes.times(wall_ms).where(has_started, 0),
        gpu_ms=gpus.times(wall_ms),
        memory_mib_ms=memory_kib.times_over(wall_ms, 10),
        cpu_us=cpu_ms * 1000,
        system_us=(system_ms * 1000).where(cpu_ms.known()),
    )


def _seconds(text: Column, zone: tzinfo) -> tuple[Column, Column]:
    """Unix seconds, and where they are certain."""
    stamp = text.where(text.size() > 10)
    (offset,) = mapped(partial(_steady_offset, zone), [INTEGER], stamp.part(0, 10))
    local = Column(stamp.where(offset.known()).array.cast(pa.timestamp("s"))).integer()
    return (local - offset).otherwise(text.number()), offset.known() | ~stamp.known()


@lru_cache(8192)
def _steady_offset(zone: tzinfo, day: str | None) -> tuple[int | None]:
    """In seconds. None for a day on which the clocks change, or that does not exist."""
    try:
        noon = datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=UTC)
    except ValueError:
        return (None,)
    ends = noon.replace(hour=0), noon, noon.replace(hour=23, minute=59, second=59)
    offset, *others = {zone.utcoffset(at.replace(tzinfo=zone, fold=fold)) for at in ends for fold in (0, 1)}
    return (None if others or offset is None else int(offset.total_seconds()),)


def _duration_ms(text: Column) -> Column:
    """Of seconds, [D-]HH:MM:SS or MM:SS.mmm."""
    seconds, is_brief = text.number(), text.size().equals(len("MM:SS.mmm"))
    clock, brief = text.filled().where(~seconds.known() & ~is_brief), text.where(~seconds.known() & is_brief)
    hours = clock.part(0, -9).number().otherwise(0) * 24 + clock.part(-8, -6).integer()
    seconds = seconds.otherwise((hours * 60 + clock.part(-5, -3).integer()) * 60 + clock.part(-2).integer())
    brief_seconds = brief.part(0, 2).integer() * 60 + brief.part(3, 5).integer()
    return (seconds * 1000).otherwise(brief_seconds * 1000 + brief.part(6).integer())


def _placements(node_list: Column, cores: Column) -> tuple[Column, Column, Column, Column]:
    """Where they were read; `hosts`, `slots_through` and their count. Most jobs have one host, and no list."""
    is_one = (node_list.matches(r"[\w.-]+") & (node_list.size() < 200) & (cores > 0)).otherwise(False)
    lists, types = node_list.where(~is_one), [pa.list_(TEXT), pa.list_(INTEGER), INTEGER]
    is_read, hosts, slots_through, count = tried(_placement, Unreadable, types, lists, cores.where(~is_one))
    edges = counting(len(cores) + 1)
    return (
        is_read,
        choice(is_one, Lists(edges, node_list).column(), hosts),
        choice(is_one, Lists(edges, cores).column(), slots_through),
        choice(is_one, 1, count),
    )


def _placement(node_list: str | None, cores: int | None) -> tuple[object, ...]:
    hosts, slots_through = placement(node_list or "", cores)
    if hosts and len(hosts) > _MOST_HOSTS:
        raise Unreadable
    return hosts, slots_through, len(hosts) if hosts else None


def _outcome(state: str | None, code: str | None) -> tuple[object, ...]:
    state = state_in(state or "")
    result = RESULTS.get(state, Result.UNKNOWN)
    if state == REVOKED or result in (Result.WAITING, Result.RUNNING):
        raise Unreadable
    return state or None, result, values.exit_code(code or "")


def _limit(text: str | None) -> tuple[int | None]:
    return (values.limit_ms(text or ""),)


@lru_cache(4096)
def _resources(*texts: str | None) -> tuple[int | None, ...]:
    tres, cpus, node_count, _, asked_cpus, asked_memory = (text or "" for text in texts)
    cores, nodes, gpus, memory_kib = allocation(tres, cpus, node_count, gres=texts[3])
    asked_cores, asked = values.count(asked_cpus), values.request(asked_memory)
    asked_kib = asked and total_kib(asked, cores or asked_cores, nodes)
    return cores, nodes, gpus, memory_kib or asked_kib, asked_cores, asked_kib
