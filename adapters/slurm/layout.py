"""Which columns sacct's parsable output has, and where each lies in a line whose names hold the delimiter."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, product

from ...model.errors import Code, Problem, quoted
from ..input.bad_record import BadRecord
from .delimiters import possible_delimiters
from .states import RESULTS

XDMOD = (
    *("JobID", "JobIDRaw", "Cluster", "Partition", "QOS", "Account", "Group", "GID", "User", "UID", "Submit"),
    *("Eligible", "Start", "End", "Elapsed", "ExitCode", "State", "NNodes", "NCPUS", "ReqCPUS", "ReqMem", "ReqTRES"),
    *("AllocTRES", "Timelimit", "NodeList", "JobName"),
)
# For saved output. No user can write any of these freely, so none can forge a record. A time that is cut off cannot
# be read, so with End last, every cut inside a line shows.
_ADVISED = (
    *("JobID", "JobIDRaw", "Cluster", "Partition", "QOS", "Account", "Group", "User", "Submit", "Start", "Elapsed"),
    *("State", "ExitCode", "NCPUS", "ReqCPUS", "ReqMem", "AllocTRES", "Timelimit", "TotalCPU", "SystemCPU", "MaxRSS"),
    *("NTasks", "TRESUsageInTot", "NodeList", "End"),
)
# The columns that are read. Each is the first of its names that a layout has.
READ = {
    "JobID": ("jobid", "jobidraw"),
    "JobIDRaw": ("jobidraw", "jobid"),
    "User": ("user", "uid"),
    "Group": ("group", "gid"),
    "Elapsed": ("elapsedraw", "elapsed"),
    "Timelimit": ("timelimit", "timelimitraw"),
    "CPUTime": ("cputimeraw", "cputime"),
    "NCPUS": ("alloccpus", "ncpus"),
    "NNodes": ("allocnodes", "nnodes"),
    **{
        name: (name.lower(),)
        for name in (
            *("Cluster", "JobName", "Account", "Partition", "QOS", "State", "ExitCode", "Submit", "Start", "End"),
            *("Suspended", "AllocTRES", "AllocGRES", "NodeList", "ReqCPUS", "ReqMem", "MaxRSS"),
            *("TotalCPU", "UserCPU", "SystemCPU", "NTasks", "TRESUsageInTot"),
        )
    },
}
_STEP_NAME = r"(?:\.[\w+]{1,40})?"
_TASK_OR_PART = r"(?:_[0-9]{1,10}|\+[0-9]{1,4})?"
# It may have been cut before its closing bracket.
_FOLDED_TASKS = rf"_\[[0-9][0-9A-Fa-fx,:%.-]*(?:\]{_STEP_NAME})?"
# An array task, a part of a heterogeneous job or a fold of tasks; then perhaps a step.
JOB_ID = re.compile(rf"[0-9]{{1,12}}(?:{_TASK_OR_PART}{_STEP_NAME}|{_FOLDED_TASKS})")
STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}|[12][0-9]{9}"

# Users write these, and sacct neither quotes nor escapes them.
_FREE_TEXT = frozenset(
    {"jobname", "workdir", "comment", "admincomment", "systemcomment", "constraints", "submitline", "extra"}
    | {"container", "stdin", "stdout", "stderr", "licenses", "wckey"}
)
_TIME, _LENGTH = rf"(?:{STAMP})(?:Z|[+-][0-9:]+)?|Unknown|None|0", r"[0-9-]+:[0-9:.]+|INVALID"
_SHAPES = {
    name: re.compile(shape)
    for names, shape in (
        ("jobid jobidraw", JOB_ID.pattern),
        # sacct never leaves these empty, which tells them from the gaps between a name's bars.
        ("submit start end", _TIME),
        ("elapsed", _LENGTH),
        ("ncpus alloccpus", r"[0-9.]+K?"),
        ("eligible", f"{_TIME}|"),
        ("suspended totalcpu usercpu systemcpu cputime", f"{_LENGTH}|"),
        ("elapsedraw cputimeraw uid gid reqcpus nnodes allocnodes ntasks", r"[0-9.]*K?"),
        ("timelimit timelimitraw", r"[0-9:-]*|UNLIMITED|Partition_Limit|INVALID"),
        ("state", r"[A-Z_]+\+?(?: by -?[0-9]+)?"),
        ("exitcode derivedexitcode", r"(?:[0-9]+:[0-9]+)?"),
        ("alloctres reqtres tresusageintot", r"(?:[^=\s]+=\S+)?"),
        ("reqmem maxrss", r"(?:[0-9.]+[KMGTP]?[cn?]?)?"),
    )
    for name in names.split()
}
_ONE_LINE = re.compile(r"[^\n]*")
# The columns with no shape of their own that are read.
_NAMES = frozenset({"user", "group", "account", "partition", "qos", "cluster", "nodelist", "allocgres"})
_TIMES = frozenset({"submit", "start", "end", "elapsed", "elapsedraw"})
_LISTS = frozenset({"alloctres", "reqtres", "allocgres", "reqgres", "tresusageintot", "nodelist"})
# What --parsable adds after the last column.
_CLOSING = "<end>"
_SHAPES[_CLOSING] = re.compile("")

_HEADER = re.compile(r'\s*"?[A-Za-z]\w*(?: *("?(?:\t|[^\w \t\r\n"]+)"?) *|("? +"?))[A-Za-z]')
_STATE = re.compile(rf"(?:^|\|)(?:{'|'.join(RESULTS)})(?: by [0-9]+)?(?:\||\r?$)")
_MOMENT = re.compile(rf"(?:^|\|)(?:{STAMP})(?:\||\r?$)")
_ANY_MOMENT = re.compile(STAMP)
_XDMOD_LINE = re.compile(rf"{JOB_ID.pattern}\|[0-9]+(?:\|[^|]*){{{len(XDMOD) - 2}}}")
_HOW = "Save sacct --parsable2 as it is, with its header line"
_LONGEST_HEADER = 4096
_MOST_SPARE = 2000
_LINES_TRIED = 50


class Layout:
    def __init__(self, names: Sequence[str], delimiter: str = "|", closed: bool = False, padded: bool = False) -> None:
        """`closed` says that a delimiter ends each line, and `padded` that values may have blanks around them."""
        # --format takes a width after a name.
        self.names = [name.strip().lower().partition("%")[0] for name in names] + [_CLOSING] * closed
        self.delimiter, self.width = delimiter, len(self.names)
        self.is_padded = padded
        self._shapes = [_SHAPES.get(name, _ONE_LINE) for name in self.names]
        self._free = [place for place, name in enumerate(self.names) if name in _FREE_TEXT]
        self.starts_with_text = 0 in self._free
        self.ends_in_text = self.width - closed - 1 in self._free
        # Each stretch of columns between free texts.
        stretches = groupby(range(self.width), self._free.__contains__)
        self._blocks = [[*places] for is_free, places in stretches if not is_free]

    def split(self, line: str) -> list[str]:
        fields = line.rstrip("\r\n").split(self.delimiter)
        return [field.strip(" ") for field in fields] if self.is_padded else fields

    def place(self, *names: str) -> int | None:
        """That of the first of these that it has."""
        return next((self.names.index(name) for name in names if name in self.names), None)

    @cached_property
    def places(self) -> dict[str, int | None]:
        """Of the columns that are read."""
        return {column: self.place(*names) for column, names in READ.items()}

    def cell(self, fields: Sequence[str], column: str) -> str | None:
        """None if the layout has no such column, or the fields end before it."""
        place = self.places[column]
        return None if place is None or place >= len(fields) else fields[place]

    @property
    def lack(self) -> str | None:
        if self.place("jobid", "jobidraw") is None:
            return "JobID"
        times = [self.place("start"), self.place("end"), self.place("elapsedraw", "elapsed")]
        return "two of Start, End and Elapsed" if times.count(None) > 1 else None

    def opens(self, fields: Sequence[str]) -> bool:
        """Whether a record starts like this."""
        return bool(fits := self._leading(fields)) and all(fits)

    def may_go_on(self, fields: Sequence[str]) -> bool:
        """Whether a line break in a free text could have ended the line here."""
        return bool(self._free) and len(fields) > self._free[0] and all(self._leading(fields))

    def _leading(self, fields: Sequence[str]) -> list[bool]:
        """Which of the shaped columns before any free text fit. The last field may have been cut."""
        lead = range(min(len(fields) - 1, self._free[0] if self._free else self.width))
        return [bool(self._shapes[place].fullmatch(fields[place])) for place in lead if self.names[place] in _SHAPES]

    def fitted(self, fields: list[str]) -> list[str] | None:
        """One field for each column, or None if the record does not fit them. Free texts take what is too many."""
        spare = len(fields) - self.width
        if not 0 <= spare <= (_MOST_SPARE if self._free else 0):
            return None
        # By how many fields each block may have been pushed along. None is pushed less than one before it.
        choices: list[tuple[list[int], list[int]]] = []
        for block in self._blocks:
            if not block[0] or block[-1] == self.width - 1 or any(map(self._matters, block)):
                if not (fits := [*self._shifts(block, fields, choices[-1][1][0] if choices else 0, spare)]):
                    return None
                choices.append((block, fits))
        fitted, shifts, most = [""] * self.width, {-1: 0, self.width: spare}, spare
        for block, fits in reversed(choices):
            fits = [shift for shift in fits if shift <= most]
            if len({tuple(fields[place + shift] for place in block if self._matters(place)) for shift in fits}) > 1:
                raise BadRecord("its names hold the delimiter, so that its columns can be read in two ways")
            most = fits[-1]
            for place in block:
                fitted[place], shifts[place] = fields[place + fits[0]], fits[0]
        if (name := self.place("jobname")) is not None:
            # Beside another free text, it is not known which of the two holds the delimiter.
            before, after = max(p for p in shifts if p < name), min(p for p in shifts if p > name)
            if after - before == 2 or shifts[before] == shifts[after]:
                fitted[name] = self.delimiter.join(fields[name + shifts[before] : name + shifts[after] + 1])
        return fitted

    def _matters(self, place: int) -> bool:
        return self.names[place] in _SHAPES or self.names[place] in _NAMES

    def _shifts(self, block: list[int], fields: list[str], least: int, spare: int) -> Iterator[int]:
        first = spare if block[-1] == self.width - 1 and block[0] else least
        for shift in range(first, (spare if block[0] else 0) + 1):
            if all(self._shapes[place].fullmatch(fields[place + shift]) for place in block):
                yield shift


def from_header(line: str) -> Layout | None:
    if len(line) > _LONGEST_HEADER or not (found := _HEADER.match(line)):
        return None
    delimiter = found[1] or found[2].strip(" ") or " "
    names = line.split() if delimiter == " " else line.strip("\r\n ").split(delimiter)
    padded = any(name != name.strip(" ") for name in names)
    layout = Layout(names if names[-1] else names[:-1], delimiter, closed=not names[-1], padded=padded)
    bare = {name.strip('"') for name in layout.names}
    if "wclimit" in bare:  # Moab's `mdiag -j`
        return None
    # squeue's header has capitals alone, and none of these times.
    is_sacct = bare & {"jobid", "jobidraw"} and (bare & _TIMES or {"JobID", "State"} <= set(map(str.strip, names)))
    return layout if is_sacct else None


def recognises(head: str) -> bool:
    return any(from_header(line) or _is_record(line) for line in head.split("\n"))


def _is_record(line: str) -> bool:
    return line.count("|") > 2 and bool((_STATE.search(line) and _MOMENT.search(line)) or _XDMOD_LINE.match(line))


def first_layout(head: Sequence[str], columns: Sequence[str]) -> Layout:
    """From the first lines of a text. Its own header wins over `columns`."""
    for line in head:
        if layout := from_header(line):
            if layout.delimiter == " " or '"' in layout.delimiter:
                raise Problem(Code.BAD_INPUT, f"These columns are padded or quoted, and may be cut short. {_HOW}.")
            if "\r" in line.strip():
                raise Problem(Code.BAD_INPUT, f"These lines end in a carriage return alone. {_HOW}.")
            return _checked(layout)
        if _is_record(line):
            break
    return _without_header(head, columns)


def _without_header(head: Sequence[str], columns: Sequence[str]) -> Layout:
    names = columns or XDMOD
    plain = _checked(Layout(names))
    said = [line.rstrip("\r\n") for line in head if line.strip() and not line.startswith(("#", "sacct: "))]
    if not said:
        return plain
    # Any other line may be a banner.
    likely = [line for line in said if _is_record(line) or is_parted_otherwise(line, plain)] or said
    for padded, delimiter in product((False, True), possible_delimiters(likely[:_LINES_TRIED])):
        rows = list(map(Layout(names, delimiter, padded=padded).split, likely))
        closed = sum(len(row) > len(names) and not row[-1] for row in rows) * 2 > len(rows)
        layout = Layout(names, delimiter, closed, padded)
        if _suits(layout, rows, head):
            return _checked(layout)
    which = f"the {len(names)} that --columns names" if columns else "Open XDMoD's 26"
    raise Problem(
        Code.BAD_INPUT,
        f"This sacct output has no header, and its columns are not {which}: it starts with "
        f"{quoted(likely[0], 200)}. Name them in order, as in --columns JobID,User,Submit,Start,End,... "
        "Times must be like 2026-03-14T09:30:00, or Unix seconds, and the columns parted as by --parsable2.",
    )


def is_parted_otherwise(line: str, layout: Layout) -> bool:
    """Whether it seems to be a record, with a job's id and a time, under any delimiter or between blanks."""
    if not _ANY_MOMENT.search(line):
        return False
    for delimiter in (*possible_delimiters([line]), None):
        fields = [field.strip('" \r\n') for field in line.split(delimiter)]
        ids = [field for field in fields if JOB_ID.fullmatch(field) and not _ANY_MOMENT.fullmatch(field)]
        # Prose has blanks, numbers and times too.
        is_wide = len(fields) > 2 if delimiter else len(fields) >= layout.width
        if is_wide and ids and any(map(_ANY_MOMENT.fullmatch, fields)):
            return True
    return False


def _suits(layout: Layout, rows: list[list[str]], head: Sequence[str]) -> bool:
    # Every record of a short file may have a line break in it.
    joined = [layout.split("".join(head[first : first + more])) for first in range(3) for more in (2, 3, 4)]
    try:
        return any(map(layout.fitted, rows + joined))
    except BadRecord:
        return True


def _checked(layout: Layout) -> Layout:
    if layout.delimiter == "," and (lists := _LISTS.intersection(layout.names)):
        raise Problem(
            Code.BAD_INPUT,
            f"Commas part these columns, and also occur in {', '.join(sorted(lists))}. {_HOW} and its bars.",
        )
    if layout.lack:
        raise Problem(
            Code.BAD_INPUT,
            f"This sacct output lacks {layout.lack}. Run sacct --parsable2 with --format={','.join(_ADVISED)}.",
        )
    return layout
