"""Reads ordinary JOB_FINISH records as columns. It must agree with job_finish.py, which reads all the others."""

from typing import Any, NamedTuple

from ...model.enums import Origin
from ...model.records import Record
from ..column import Column, Lists, choice, joined, mapped, pa, pc, ranges
from ..piece import Piece, PlainReader, kept
from ..run_table import NO_RUNS, allocations, job_keys, run_table
from .entries import RECORD_START
from .gpus import gpus_of
from .outcomes import exit_code, outcome
from .stretches import Intervals
from .tail import UNLIMITED, USER_GROUP_KEY

# Each token comes with the blank before it. The names are in layout.py.
_TEXT = r'(?: (?:"[^"\x00]*")+)'
# One with no quote in it, which Intervals can read or count.
_NAME = r'(?: "[^"\x00]*")'
_INTEGER = r"(?: -?\d{1,18})"
_NUMBER = r"(?: [-.\d]+)"
_TIME = r"(?: \d{1,10})"
_SECONDS = r"(?: -?\d{1,11}\.\d{6})"
# Two strings and then a long number could be the start of a second record on the line. So such a number is short.
_SHORT = r"(?: \d{1,8})"
_COUNT = r" [1-9]\d{0,5}"
_HOST = r'(?: "(?:[1-9]\d{0,5}\*)?[!#-)+-~]+")'

_THROUGH_SHELL = (
    rf"{_TIME}{_INTEGER}{{4}}{_TIME}{_INTEGER}{{2}}{_TIME}{_NAME}{{2}}{_TEXT}{{9}}"
    rf"(?: 0|{_COUNT}{_NAME}+)(?: 0|{_COUNT}{_HOST}+){_SHORT}{_NUMBER}{_NAME}{_TEXT}"
    rf"{_SECONDS}{{2}}{_NUMBER}{{17}}{_TEXT}{_NAME}{_INTEGER}{{2}}{_TEXT}"
)
_FOOT = rf"{_SHORT}{_INTEGER}{{2}}{_TEXT}{{2}}"
_TAIL = (
    rf"{_TEXT}{_NAME}{_INTEGER}{_TEXT}{_INTEGER}"
    rf"{_TEXT}{_INTEGER}{_NAME}{{3}}"
    # Some releases write two blanks after options2.
    rf"{_TEXT}{_INTEGER}{_TEXT}{{2}}{_INTEGER} ?{_TEXT}(?:{_INTEGER}{_TEXT}{{2}})?"
    rf"(?: 0| [1-9]\d?(?: \d{{1,9}}{_NAME})+)"
    rf"{_SHORT}(?: [A-Za-z][\w.@-]*{_NUMBER}{{5}})*{_INTEGER}{{3}}{_NAME}{_TEXT}{_INTEGER}{_NAME}{_INTEGER}{{2}}"
    rf'(?: [^ "]+)*(?:{_TEXT}+(?: (?:-|\d{{1,8}}\.|[A-Za-z])[^ "]*|{_SHORT})(?: [^ "]+)*)*{_TEXT}*'
)
# LSF 9 and later, or OpenLava and volclava.
_ORDINARY = (
    rf'"JOB_FINISH" (?:"(?:[2-9]|[1-9]\d)\.\d+"{_THROUGH_SHELL}{_TEXT}{_FOOT}{_TAIL}|"\d+"{_THROUGH_SHELL}{_FOOT}) ?'
)


class Reader:
    def __init__(self, plain: PlainReader) -> None:
        self._plain = plain

    def whole(self, held: bytes) -> int:
        """A string can hold line ends, but no line that starts like a record."""
        end = held.rfind(b"\n") + 1
        while start := end and held.rfind(b"\n", 0, end - 1) + 1:
            if RECORD_START.match(held[start : min(end, start + 200)].decode("latin-1")):
                return start
            end = start
        return 0

    def __call__(self, content: bytes, first_line: int) -> tuple[Any, list[Record]]:
        piece = Piece(content, first_line)
        records, places = kept(piece.lines, piece.matching(_ORDINARY))
        table = NO_RUNS
        if len(records):
            table, is_taken = _runs(Intervals(records))
            places = places.only(is_taken)
        return table, list(piece.others(places, self._plain))


class _Tail(NamedTuple):
    is_sound: Column
    sla: Column
    exit_info: Column
    application: Column
    user_group: Column
    run_limit_ms: Column
    requirement: Column
    destination: Column


def _runs(found: Intervals) -> tuple[Any, Column]:
    head = found.numbers(found.first)
    submitted = head[5].integer()
    submitted_at, started_at = (submitted * 1000).positive(), (head[8].integer() * 1000).positive()
    ended_at, has_started = head[0].integer() * 1000, started_at.known()

    # The count of an empty list shares its gap with what follows.
    gap = found.first + 1
    counts = found.numbers(gap)
    asked = counts[0].integer()
    is_sound = asked.equals(0) | asked.equals(found.count_after(gap))
    gap += (asked > 0).integer()
    executing = found.numbers(gap.where(asked > 0))[0].otherwise(counts[1]).integer()
    is_sound &= executing.equals(0) | executing.equals(found.count_after(gap))
    hosts, slots_through, is_grouped = _allocation(found.strings_after(gap.where(has_started & (executing > 0))))
    gap += (executing > 0).integer()

    usage, memory = found.numbers(gap + 1, 2), found.numbers(gap + 3, 2)
    user_us, system_us = _microseconds(usage[0]), _microseconds(usage[1])
    index = memory[0].integer()
    job_id = choice(index > 0, joined(head[1], "[", index.text(), "]"), head[1])
    tail = _tail(found, (gap + 3).where(found.string_before(found.first).holds(r"\.")))

    wall_ms = (ended_at - started_at).otherwise(0)
    cores, nodes = slots_through[-1], hosts.sizes().positive()
    gpus = _gpus(tail.requirement, cores, nodes)
    status = found.numbers(gap)[-2].integer()
    result, native_state = mapped(outcome, [pa.string(), pa.string()], status, tail.exit_info.otherwise(0))
    (code,) = mapped(_exit_code, [pa.int64()], found.numbers(gap + 2)[0].integer())
    return run_table(
        is_sound & is_grouped & tail.is_sound,
        origin=Origin.LSF_ACCT,
        key=job_keys(job_id, submitted),
        attempt=started_at.otherwise(0),
        job_id=job_id,
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=(started_at - submitted_at).where(submitted_at <= started_at),
        time_limit_ms=tail.run_limit_ms,
        name=found.string_after(gap),
        user_name=found.string_after(found.first),
        group_name=tail.user_group,
        account=found.string_before(gap + 2),
        queue=found.string_after(found.first, 1),
        qos=tail.sla,
        application=tail.application,
        native_state=native_state,
        exit_code=code.where(has_started),
        cores=cores,
        nodes=nodes,
        gpus=gpus,
        hosts=hosts.column(),
        slots_through=slots_through.column(),
        requested_cores=head[4].integer().positive(),
        peak_memory_kib=memory[1].integer().positive(),
        wall_ms=wall_ms,
        core_ms=cores.times(wall_ms).where(has_started, 0),
        node_ms=nodes.times(wall_ms).where(has_started, 0),
        gpu_ms=gpus.times(wall_ms),
        cpu_us=user_us + system_us,
        system_us=system_us.where(user_us.known()),
        forwarded_to=tail.destination,
    )


def _tail(found: Intervals, index_gap: Column) -> _Tail:
    """All null where the gap is."""
    # lastResizeTime stands alone in its gap, and lsb.stream leaves it out.
    gap = index_gap + 6
    gap += found.text(gap).matches(r'" \S+ ').integer()
    pairs = found.numbers(gap, 1)[0].integer()
    last = found.within(gap + pairs)
    keys = ranges(gap, last - gap)
    texts = found.text(keys.items)
    groups = keys.only(texts.ends_with(f" {USER_GROUP_KEY} "))
    # A count that is too high leads over a gap of more than a count and a key. One too low ends at a key.
    last = last.where(keys.only(~texts.matches(r'" \d+ (?:\d+ )?')).sizes().equals(0))

    numbers, skipped = found.numbers(last), pairs.equals(0).integer()
    hosts, run_limit = numbers[skipped].integer(), numbers[-3].integer()
    return _Tail(
        is_sound=numbers.sizes().equals(skipped + hosts * 6 + 4) | ~index_gap.known(),
        sla=found.string_before(index_gap + 1),
        exit_info=found.number(index_gap + 2),
        application=found.string_after(index_gap + 3, 2),
        user_group=found.string_after(groups[-1]),
        run_limit_ms=(run_limit * 1000).where((run_limit > 0) & (run_limit < UNLIMITED)),
        requirement=found.string_after(last),
        destination=found.string_after(last + 1),
    )


def _allocation(entries: Lists) -> tuple[Lists, Lists, Column]:
    parts = entries.items.split("*")
    return allocations(entries.holding(parts[-1]), parts[-2].integer().otherwise(1))


def _gpus(requirement: Column, cores: Column, nodes: Column) -> Column:
    def count(requirement: str | None, cores: int, nodes: int) -> tuple[int | None]:
        return (gpus_of(requirement, cores, nodes) if requirement else None,)

    asks = requirement.holds("ngpus") & cores.known()
    return mapped(count, [pa.int64()], *(column.where(asks) for column in (requirement, cores, nodes)))[0]


def _exit_code(wait_status: int) -> tuple[int | None]:
    return (exit_code(wait_status),)


def _microseconds(seconds: Column) -> Column:
    return Column(pc.binary_replace_slice(seconds.array, -7, -6, "")).integer().where(~seconds.starts_with("-"))
