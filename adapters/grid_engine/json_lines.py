"""A record as one line of JSON, which Open Cluster Scheduler writes from release 9.0 on."""

from typing import Annotated

import polars as pl
from msgspec import DecodeError, Meta, Struct, ValidationError, json

_Whole = Annotated[int, Meta(ge=-(10**18), le=10**18)]

_TEXTS = ("qname", "hostname", "group", "owner", "job_name", "account", "project", "category", "deleted_by")
_WHOLES = ("job_number", "task_number", "submission_time", "start_time", "end_time", "failed", "exit_status", "slots")
# The fields of a record, in either form.
COLUMNS: dict[str, pl.DataType] = {
    **dict.fromkeys(_TEXTS, pl.String()),
    **dict.fromkeys(_WHOLES, pl.Int64()),
    "pe_taskid": pl.String(),
    **dict.fromkeys(("ru_stime", "cpu", "maxvmem", "maxrss"), pl.Float64()),
}


class _Amounts(Struct, frozen=True):
    ru_stime: float | None = None
    cpu: float | None = None
    maxvmem: float | None = None
    maxrss: float | None = None


class _Usage(Struct, frozen=True):
    rusage: _Amounts = _Amounts()
    eusage: _Amounts | None = None
    # The name of eusage before 9.0.6.
    usage: _Amounts = _Amounts()


class _Record(Struct):
    job_number: _Whole
    task_number: _Whole
    submission_time: _Whole
    start_time: _Whole
    end_time: _Whole
    slots: _Whole
    owner: str
    failed: _Whole = 0
    exit_status: _Whole | None = None
    qname: str | None = None
    hostname: str | None = None
    group: str | None = None
    job_name: str | None = None
    account: str | None = None
    project: str | None = None
    category: str | None = None
    deleted_by: str | None = None
    # The program writes the first, and its manual names the second.
    pe_taskid: str | None = None
    pe_task_id: str | None = None
    usage: _Usage = _Usage()


_DECODER = json.Decoder(_Record)


def recognises(line: str) -> bool:
    return line.startswith("{") and all(f'"{key}"' in line for key in ("job_number", "task_number", "qname"))


def fields_of(line: str) -> tuple[str | float | None, ...]:
    """The values of COLUMNS, and then why the record is lost."""
    try:
        record = _DECODER.decode(line)
    except ValidationError as error:
        return *[None] * len(COLUMNS), f"the record is not one of accounting ({error})"
    except (DecodeError, RecursionError):
        return *[None] * len(COLUMNS), "the line is not whole JSON"
    used = record.usage.eusage or record.usage.usage
    amounts = record.usage.rusage.ru_stime, used.cpu, used.maxvmem, used.maxrss
    task = record.pe_taskid or record.pe_task_id
    return *(getattr(record, name) for name in (*_TEXTS, *_WHOLES)), task, *amounts, None
