"""Reads ordinary events of jobs as columns. It must agree with event_payload.py and event_jobs.py."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.enums import Origin
from ..column import TEXT, Column, Lists, choice, mapped, pc, tried
from ..pairs import Pairs
from ..piece import Piece, kept
from ..run_table import allocations, job_keys, run_table
from .event_jobs import QUEUED, result_of
from .event_payload import LONGEST_NAME, NO_NAME, POSITIONS, Unreadable, qos_in, queue_in

SUBMIT, START, END = 1, 2, 3

_HEAD = r"\d\d:\d\d:\d\d +[1-3]\d{9}(?::\d+)? +job +[!-~]+ +JOB(?:SUBMIT|START|END)"
# It opens no message, and does not end like the time of another event.
_WORD = r" +(?:[!-&(-9;-~]+(?::[!-&(-9;-~]*)?|[!-&(-~]*[!-&(-/:-~])"
_POSITIONAL = (
    rf"{_HEAD}(?: +\d+){{2}}(?:{_WORD}){{11}} +(?:[<>=]=?|!=|<>)(?:{_WORD}){{12}}"
    rf" +\d+ +[\d.]+{_WORD} +\d+(?: +\d+M?){{3}}(?:{_WORD}){{14}}(?:{_WORD})*(?: +MSG='[^\r\n]*| *)"
)
# No word inside quotes starts like a key.
_QUOTED = r'(?:COMMAND|RMXSTRING|MESSAGE)="[!#-~]*(?: [!#-@\[-~][!#-~]*)*"'
_KEYED = rf"{_HEAD} +[!#-<>-~]+(?: (?:[A-Z]+=[!#-~]*|{_QUOTED}))+ *"
_HOSTS = r"\w[\w.-]*(?:,\w[\w.-]*)*"
_LONGEST_ID, _LONGEST_HOST = 79, 255
_NUMBERS = ("REQUESTEDTC", "TASKS", "DPROCS", "DMEM", "WCLIMIT")
_TIMES = ("SUBMITTIME", "DISPATCHTIME", "STARTTIME", "COMPLETETIME")


class Events(NamedTuple):
    """A row for each line, which is null unless the line is ordinary."""

    stage: Column
    at: Column
    job_id: Column
    key: Column
    # A bit for each of the Details that it has.
    details: Column


def events_in(piece: Piece) -> tuple[Any, Events]:
    """The table has a run for each END."""
    is_keyed = piece.lines.holds("SUBMITTIME=").count() * 2 > piece.lines.holds("JOB").count()
    lines, places = kept(piece.lines, piece.matching(_KEYED if is_keyed else _POSITIONAL))
    words = lines.trimmed(" \r\n").words(6 if is_keyed else POSITIONS["EXITCODE"])
    if is_keyed:
        pairs = Pairs(words[6].split(" "))
        is_sound = pairs.has_no_key_twice() & pairs["SUBMITTIME"].known() & ~pairs["TASKS"].known()
        table, is_sound, events = _events(words, pairs.__getitem__, is_sound, is_keyed)
    else:
        table, is_sound, events = _events(words, lambda key: words[POSITIONS[key] - 1], lines.known(), is_keyed)
    rows = is_sound.places().placed(places.only(is_sound), len(piece.lines))
    return table, Events(*(column[rows] for column in events))


def _events(
    head: Lists, field: Callable[[str], Column], is_sound: Column, is_keyed: bool
) -> tuple[Any, Column, Events]:
    numbers: list[Column] = []
    for key in (*_NUMBERS, *_TIMES):
        text = field(key).otherwise("0")
        text = choice(text.ends_with("M"), text.part(0, -1), text) if key == "DMEM" else text
        numbers.append(text.number())
        is_sound &= numbers[-1].known() & (text.size() <= (10 if key in _TIMES else 9))
    requested, tasks, dedicated, memory_mib, limit, submitted, dispatched, started, completed = numbers
    tasks = tasks.positive().otherwise(requested)
    if is_keyed:
        cores = requested_cores = dedicated.at_least(tasks).positive()
    else:
        cores, requested_cores = tasks.positive().times(dedicated), requested.times(dedicated).positive()
        memory_mib = memory_mib.times(tasks)

    names: list[Column] = []
    for text in map(field, ("UNAME", "GNAME", "ACCOUNT", "STATE")):
        names.append(text.where(~text.among(NO_NAME)))
        is_sound &= (text.size() <= LONGEST_NAME).otherwise(True)
    user, group, account, state = names
    is_read, queue, qos = tried(_queue_and_qos, Unreadable, [TEXT, TEXT], field("RCLASS"), field("QOS"))
    task_map = field("TASKMAP")
    entries = Column(pc.count_substring(task_map.array, ",")).integer() + 1
    each = (cores // entries).positive()
    has_hosts = (entries.equals(tasks) | entries.equals(cores)) & each.times(entries).equals(cores)
    task_map = task_map.where(has_hosts & task_map.matches(_HOSTS))
    limit_ms, memory_mib = (limit * 1000).positive(), memory_mib.positive()
    details = task_map.known().integer()
    for detail in (*names, queue, qos, limit_ms, requested_cores, cores, memory_mib):
        details = details * 2 + detail.known().integer()

    at, job_id, name = head[1].part(0, 10).integer() * 1000, head[3], head[4]
    is_end, is_start, key = name.equals("JOBEND"), name.equals("JOBSTART"), job_keys(job_id, submitted)
    is_parent = job_id.ends_with("[]") | field("FLAGS").holds("(?i)ARRAYMASTER").otherwise(False)
    is_sound &= is_read & ~is_parent & (job_id.size() <= _LONGEST_ID)

    listed = task_map.where(is_end).split(",")
    hosts, slots_through, is_grouped = allocations(listed, each[listed.rows()])
    is_grouped &= hosts.holding(hosts.items.size() > _LONGEST_HOST).sums().equals(0)
    submitted_at, started_at = (submitted * 1000).positive(), started.at_least(dispatched) * 1000
    ended_at = (completed * 1000).positive().otherwise(at)
    wall_ms, nodes = ended_at - started_at, hosts.sizes().positive()
    code = field("EXITCODE").otherwise("0").where(is_end).split(",", 1)[0]
    code = code.where(code.matches(r"-?\d{1,15}")).integer()
    cpu_us, is_cpu_read = _microseconds(field("PSUTILIZED").where(is_end))
    table, is_run = run_table(
        is_sound & is_end & (started > 0) & is_grouped & is_cpu_read,
        origin=Origin.MOAB_EVENTS,
        key=key,
        attempt=started_at,
        job_id=job_id,
        result=mapped(_result, [TEXT], state, code)[0],
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=(started_at - submitted_at).where(submitted_at <= started_at),
        time_limit_ms=limit_ms,
        user_name=user,
        group_name=group,
        account=account,
        queue=queue,
        qos=qos,
        native_state=state,
        exit_code=code,
        cores=cores,
        nodes=nodes,
        hosts=hosts.column(),
        slots_through=slots_through.column(),
        requested_cores=requested_cores,
        wall_ms=wall_ms,
        core_ms=cores.times(wall_ms),
        node_ms=nodes.times(wall_ms),
        memory_mib_ms=memory_mib.times(wall_ms),
        cpu_us=cpu_us.where(dispatched <= started),
    )
    is_queued = Column(pc.ascii_lower(state.array)).among([*QUEUED])
    is_sound = choice(is_end, is_run, is_sound & (is_start | is_queued)).otherwise(False)
    return table, is_sound, Events(choice(is_end, END, choice(is_start, START, SUBMIT)), at, job_id, key, details)


def _queue_and_qos(queue: str | None, qos: str | None) -> tuple[str | None, str | None]:
    return queue_in(queue), qos_in(qos)


def _result(state: str | None, exit_code: int | None) -> tuple[str]:
    return (result_of((state or "").lower(), exit_code),)


def _microseconds(seconds: Column) -> tuple[Column, Column]:
    """And where they could be read."""
    is_read = seconds.matches(r"\d{1,11}\.\d\d")
    return (seconds.where(is_read).replace(".", "").integer() * 10_000).positive(), is_read.otherwise(True)
