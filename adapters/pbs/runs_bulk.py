"""Makes runs of E records, as columns. It must agree with runs.py and placement.py, which read all the others."""

from typing import Any

from ...model.enums import Origin
from ..column import INTEGER, TEXT, Column, Lists, choice, mapped, tried
from ..pairs import Pairs
from ..run_table import allocations, job_keys, run_table
from .message import Product, Unreadable, duration_ms, size_bytes
from .outcomes import outcome
from .placement import chunk_cores, index_count
from .request import requested_bytes, requested_cores, requested_gpus
from .runs import NO_PROJECT

# All that request.py reads, but for exec_vnode.
_REQUESTS = [
    f"Resource_List.{name}"
    for name in ("ncpus", "nodes", "procs", "mem", "pmem", "ngpus", "gpus", "gpu", "gres", "neednodes", "nodect")
]
_HOST = r"[^/+]+/(?:\d{1,6}\*\d{1,6}|\d{1,6}(?:[,-]\d{1,6})*)"
_CHUNK = r"\([^()]+\)"


def runs(ids: Column, fields: Pairs) -> tuple[Any, Column]:
    is_sound = fields.has_no_key_twice() & fields["start"].known()
    times: list[Column] = []
    for text in (fields[key].otherwise("0") for key in ("ctime", "qtime", "start", "end")):
        times.append(text.number().positive())
        is_sound &= text.number().known() & (text.size() <= 10)
    submitted = times[0].otherwise(times[1])
    submitted_at, queued_at = submitted * 1000, times[1].otherwise(submitted) * 1000
    started_at, ended_at = times[2] * 1000, times[3] * 1000
    has_started, wall_ms = started_at.known(), (ended_at - started_at).otherwise(0)

    vnodes = fields["exec_vnode"]
    is_pro = ~fields["owner"].known() & (vnodes.known() | fields["project"].known() | fields["run_count"].known())
    product = choice(fields["owner"].known(), Product.TORQUE.name, choice(is_pro, "PRO", "UNKNOWN"))
    hosts, slots_through, is_placed = _placement(fields, has_started, vnodes.where(is_pro))
    cores, nodes = slots_through[-1], hosts.sizes().positive()
    is_read, asked_cores, gpus, memory = tried(
        _request,
        Unreadable,
        [INTEGER] * 3,
        product,
        vnodes.where(vnodes.holds(":ngpus=") & ~fields["Resource_List.ngpus"].number().known()),
        *(fields[key] for key in _REQUESTS),
    )
    (limit_ms,) = mapped(_duration, [INTEGER], fields["Resource_List.walltime"])
    limit_ms = limit_ms.positive()
    status = fields["Exit_status"]
    status = status.where(status.matches(r"-?\d{1,9}")).integer()
    (result,) = mapped(_result, [TEXT], status, product, has_started, wall_ms >= limit_ms)
    peak_kib, is_peak_read = _kib(fields["resources_used.mem"])
    project = _name(fields["project"])
    return run_table(
        is_sound & is_read & is_peak_read & (is_placed | ~has_started),
        origin=Origin.PBS_LOG,
        key=job_keys(ids, submitted.otherwise(0)),
        attempt=started_at.otherwise(0),
        job_id=ids.split(".", 1)[0],
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=(started_at - queued_at).where(queued_at <= started_at),
        time_limit_ms=limit_ms,
        name=_name(fields["jobname"]),
        user_name=_name(fields["user"]),
        group_name=_name(fields["group"]),
        account=_name(fields["account"]).otherwise(project.where(project.differs(NO_PROJECT))),
        queue=_name(fields["queue"]),
        qos=_name(fields["Resource_List.qos"]),
        exit_code=status.where(has_started | status.differs(0)),
        cores=cores,
        nodes=nodes,
        gpus=gpus.where(has_started),
        hosts=hosts.column(),
        slots_through=slots_through.column(),
        requested_cores=asked_cores,
        requested_memory_kib=(memory + 1023) >> 10,
        peak_memory_kib=peak_kib,
        wall_ms=wall_ms,
        core_ms=cores.times(wall_ms).where(has_started, 0),
        node_ms=nodes.times(wall_ms).where(has_started, 0),
        gpu_ms=gpus.times(wall_ms),
        memory_mib_ms=memory.times_over(wall_ms, 20),
        cpu_us=(_cpu_ms(fields["resources_used.cput"]) * 1000).where(has_started, 0),
    )


def _placement(fields: Pairs, has_started: Column, vnodes: Column) -> tuple[Lists, Lists, Column]:
    """`hosts` and `slots_through`, and where the record's accounts of its cores agree."""
    listed = fields["exec_host"]
    entries = listed.where(has_started & listed.matches(rf"{_HOST}(?:\+{_HOST})*")).split("+")
    halves = entries.items.split("/")
    (slots,) = mapped(_slots, [INTEGER], halves[1])
    is_sound = entries.holding(~slots.known()).sums().equals(0)

    chunks = vnodes.where(vnodes.matches(rf"{_CHUNK}(?:\+{_CHUNK})*")).split(")+(")
    (stated,) = mapped(_chunk_cores, [INTEGER], chunks.items.split(":", 1)[1])
    is_matched = chunks.sizes().equals(entries.sizes()) & chunks.holding(~stated.known()).sums().equals(0)
    rows = entries.rows()
    places = chunks.edges[rows] + entries.places()
    slots = stated[places.where(is_matched[rows])].otherwise(slots).otherwise(0)

    hosts, slots_through, is_grouped = allocations(entries.holding(halves[0]), slots)
    cores, total = slots_through[-1], fields["total_execution_slots"].number().positive()
    is_sound &= is_grouped & (cores > 0) & (is_matched | ~vnodes.known()) & total.equals(cores).otherwise(True)
    return hosts, slots_through, is_sound


def _slots(text: str) -> tuple[int | None]:
    _, star, stated = text.partition("*")
    return (int(stated) if star else index_count(text),)


def _chunk_cores(resources: str | None) -> tuple[int | None]:
    """Without the first host's name, most chunks are alike."""
    counts = chunk_cores(f"(:{(resources or '').removesuffix(')')})")
    return (counts[0] if counts and counts[0] < 1 << 30 else None,)


def _request(product_name: str, *values: str | None) -> tuple[int | None, ...]:
    fields = {key: value for key, value in zip(("exec_vnode", *_REQUESTS), values, strict=True) if value is not None}
    product = Product[product_name]
    cores = requested_cores(fields, product)
    return cores, requested_gpus(fields, product), requested_bytes(fields, product, cores)


def _result(status: int | None, product_name: str, started: bool, out_of_time: bool | None) -> tuple[str]:
    return (outcome(status, Product[product_name], started=started, out_of_time=bool(out_of_time)),)


def _duration(text: str | None) -> tuple[int | None]:
    return (duration_ms(text),)


def _cpu_ms(text: Column) -> Column:
    is_usual = text.matches(r"\d{1,7}(?::\d\d:\d\d)?")
    parts = text.where(is_usual).split(":")
    seconds = parts[-3].integer().otherwise(0) * 3600 + parts[-2].integer().otherwise(0) * 60 + parts[-1].integer()
    return (seconds * 1000).otherwise(mapped(_duration, [INTEGER], text.where(~is_usual))[0])


def _kib(text: Column) -> tuple[Column, Column]:
    """And where it could be read."""

    def size(text: str | None) -> tuple[int | None]:
        return (size_bytes(text),)

    kib = text.where(text.ends_with("kb")).part(0, -2).number()
    is_read, others = tried(size, Unreadable, [INTEGER], text.where(~kib.known()))
    return kib.otherwise((others + 1023) >> 10), is_read


def _name(text: Column) -> Column:
    is_quoted = text.starts_with('"')
    return (choice(is_quoted, text.where(is_quoted).part(1, -1), text) if is_quoted.count() else text).filled()
