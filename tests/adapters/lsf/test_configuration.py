import io
import random
from contextlib import suppress

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.lsf.listings import empty
from corehours.adapters.lsf.parameters import BPARAMS, LSB_PARAMS
from corehours.adapters.lsf.pools import BSLA, POOLS
from corehours.adapters.lsf.resources import BHOSTS, VALUES, read_values
from corehours.model.errors import Problem
from corehours.model.limits import SNAPSHOT_BYTES, SNAPSHOT_LINES
from corehours.model.lsf.configuration import Consumer, Instance, Listing
from corehours.model.lsf.parameter_guide import DEFAULTS, DESCRIPTIONS
from corehours.model.records import LoadFinding, Skipped
from corehours.model.samples import Snapshot, Topic
from support.inputs import made_up
from support.reading import records_of
from support.samples import sample

KINDS = (LSB_PARAMS, BPARAMS, BHOSTS, VALUES, POOLS, BSLA)
MADE_UP = {
    "lsb.params": LSB_PARAMS,
    "lsb.params.timed": LSB_PARAMS,
    "bparams-a.txt": BPARAMS,
    "bparams-l.txt": BPARAMS,
    "bhosts-s.txt": BHOSTS,
    "lshosts-s.txt": VALUES,
    "lsload-s.txt": VALUES,
    "bresources-g.txt": POOLS,
    "bresources-g-l.txt": POOLS,
    "bsla.txt": BSLA,
}
REAL = {
    "config/lsb.params.lsf10": LSB_PARAMS,
    "config/lsb.params.volclava": LSB_PARAMS,
    "volclava/bparams-l.txt": BPARAMS,
    "volclava/bhosts-s.txt": BHOSTS,
    "volclava/bhosts-s-idle.txt": BHOSTS,
    "volclava/lshosts-s.txt": VALUES,
    "volclava/lsload-s.txt": VALUES,
}
OTHER_SAMPLES = {
    "volclava/bparams.txt": BPARAMS,
    "written/lsb.params.time-based": LSB_PARAMS,
    "written/bparams-a.txt": BPARAMS,
    "written/bhosts-s.txt": BHOSTS,
    "written/bresources-g.txt": POOLS,
    "written/bresources-g-l.txt": POOLS,
    "written/bsla.txt": BSLA,
}
FILES = MADE_UP | REAL


def text_of(name):
    return (sample if name in REAL else made_up)(f"lsf/{name}").read_text()


def snapshot(name):
    [found] = records_of(FILES[name], text_of(name))
    return found


def values(name):
    return {parameter.name: parameter.value for parameter in snapshot(name).content}


def section(*lines):
    return "\n".join(("Begin Parameters", *lines, "End Parameters"))


def settings(*lines):
    return [(p.name, p.value, p.condition) for p in records_of(LSB_PARAMS, section(*lines))[-1].content]


def test_each_format_recognises_its_own_samples_and_no_others():
    found = {
        (str(path.relative_to(sample(""))), kind)
        for path in sample("").rglob("*")
        for kind in KINDS
        if path.is_file() and kind.recognises(path.read_bytes()[:65_536].decode(errors="replace"))
    }
    assert found == {(f"lsf/{name}", kind) for name, kind in (REAL | OTHER_SAMPLES).items()}


@pytest.mark.parametrize("name", MADE_UP)
def test_one_format_alone_recognises_a_file(name):
    assert [kind for kind in KINDS if kind.recognises(text_of(name))] == [MADE_UP[name]]


@pytest.mark.parametrize("name", FILES)
def test_a_terminal_capture_reads_like_the_clean_file(name):
    saved = f"Welcome\n\n[user01@login ~]$ show\n{text_of(name)}\nuser01@login:~$ ".replace("\n", "\r\n")
    assert FILES[name].recognises(saved)
    assert records_of(FILES[name], saved) == [snapshot(name)]


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_inside_a_line_is_refused_or_doubted_or_loses_nothing(name):
    text, whole = text_of(name), snapshot(name)
    for end in range(1, len(text)):
        if text[end - 1] != "\n" or FILES[name] is LSB_PARAMS:
            with suppress(Problem):
                *doubts, found = records_of(FILES[name], text[:end])
                assert found == whole or [type(doubt) for doubt in doubts] == [LoadFinding], end


@pytest.mark.parametrize("name", FILES)
def test_pasted_text_needs_no_last_line_end(name):
    assert records_of(FILES[name], text_of(name).rstrip())[-1] == snapshot(name)


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("volclava/bparams-l.txt", "MAX_JOBID"),
        ("bparams-l.txt", "MAX_JOBID"),
        ("bresources-g-l.txt", "TYPE: resource"),
        ("bresources-g-l.txt", "CONSUMERS"),
        ("bsla.txt", "GOAL"),
    ],
)
def test_a_block_cut_between_lines_is_refused(name, last):
    text = text_of(name)
    with pytest.raises(Problem, match="cut off"):
        records_of(FILES[name], text[: text.rindex("\n", 0, text.rindex(last)) + 1])


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_snapshot_or_a_message(name):
    rng, text = random.Random(4), text_of(name)
    for _ in range(200):
        start = rng.randrange(len(text))
        damaged = (
            text[:start] + rng.choice(["", "\n", " ", '"', "\\", "\0", "1e999"]) + text[start + rng.randrange(40) :]
        )
        with suppress(Problem):
            assert isinstance(records_of(FILES[name], damaged)[-1], Snapshot)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_oversized_and_foreign_files_are_refused(kind):
    for text in ("x" * (SNAPSHOT_BYTES.value + 1), "\n" * (SNAPSHOT_LINES.value + 1)):
        with pytest.raises(Problem, match="limit"):
            records_of(kind, text)
    with pytest.raises(Problem, match="This is not"):
        records_of(kind, "LSF is down. Please wait ...\n")


def test_the_real_files_have_the_expected_parameters():
    found = values("config/lsb.params.lsf10")
    assert (len(found), found["DEFAULT_QUEUE"], "RC_MAX_REQUESTS" in found) == (13, "verif", False)
    found = values("config/lsb.params.volclava")
    assert (len(found), found["JOB_ACCEPT_INTERVAL"]) == (5, "0")


def test_each_branch_keeps_its_value_and_all_that_must_hold():
    found = snapshot("lsb.params.timed").content
    assert [(p.name, p.value, p.condition) for p in found] == [
        ("DEFAULT_QUEUE", "brief bulk teaching", None),
        ("HIST_HOURS", "8", None),
        ("MAX_JOB_NUM", "200", "time(1:00-3:00)"),
        ("MBD_SLEEP_TIME", "120", "time(1:00-3:00)"),
        ("MBD_SLEEP_TIME", "5", "time(3:13:00-3:16:00) and not time(1:00-3:00)"),
        ("MBD_SLEEP_TIME", "25", "not time(1:00-3:00) and not time(3:13:00-3:16:00)"),
    ]


def test_conditions_nest():
    lines = ("#if time(1-2) || time(3-4) # why", "#if time(1-3)", "A=1", "#endif", "#else", "A=2", "#endif")
    assert settings(*lines) == [
        ("A", "1", "(time(1-2) || time(3-4)) and time(1-3)"),
        ("A", "2", "not (time(1-2) || time(3-4))"),
    ]


def test_comments_quotes_and_repeats():
    lines = ("#if in doubt, ask", "#else nothing", "# if time(1-2)", 'a = "x # y" z=1 # no', "B=1", "B=2", "C=")
    assert settings(*lines) == [("A", '"x # y" z=1', None), ("B", "2", None), ("C", None, None)]
    assert records_of(LSB_PARAMS, section("stray words"))[0] == Skipped("not NAME = value")


@pytest.mark.parametrize(
    "lines",
    [["#endif"], ["#if time(1-2)"], ["#if time(1-2)", "#else", "#else", "#endif"], ["#if time(1-2)"] * 500],
)
def test_directives_that_do_not_pair_are_refused(lines):
    with pytest.raises(Problem, match=r"#if|condition"):
        settings(*lines)


def test_another_file_with_a_parameters_section_is_not_lsb_params():
    text = "Begin Host\nEnd Host\n" + section("A=1")
    assert not LSB_PARAMS.recognises(text)
    with pytest.raises(Problem, match="another section"):
        records_of(LSB_PARAMS, text)


def test_bparams_loses_its_units_and_its_nulls():
    long, every = values("bparams-l.txt"), values("bparams-a.txt")
    assert [long[name] for name in ("MBD_SLEEP_TIME", "JOB_ACCEPT_INTERVAL", "CLEAN_PERIOD")] == ["15", "2", "900"]
    assert (len(long), len(every), every["DEFAULT_PROJECT"], every["JOB_SPOOL_DIR"]) == (5, 6, None, None)
    assert snapshot("bparams-l.txt").source == "bparams -l"
    assert snapshot("bparams-a.txt").source == "bparams -a"


def test_volclavas_bparams_has_the_expected_parameters():
    long = values("volclava/bparams-l.txt")
    assert [long[name] for name in ("CLEAN_PERIOD", "JOB_ACCEPT_INTERVAL", "SUB_TRY_INTERVAL")] == ["3600", "0", "60"]
    assert (len(long), snapshot("volclava/bparams-l.txt").source) == (20, "bparams -l")


def test_bparams_may_lose_its_indent_or_its_blanks():
    text = "LSF_ENVDIR=/etc\nlsb.params configuration at noon\nMAX_JOBID = 5000\n\tHIST_HOURS=2\n\tCLEAN_PERIOD = 9\n"
    found = {parameter.name: parameter.value for parameter in records_of(BPARAMS, text)[0].content}
    assert found == {"MAX_JOBID": "5000", "HIST_HOURS": "2", "CLEAN_PERIOD": "9"}


@pytest.mark.parametrize(("find", "name"), [(made_up, "lsf/bparams.txt"), (sample, "lsf/volclava/bparams.txt")])
def test_plain_bparams_is_told_what_to_run(find, name):
    with pytest.raises(Problem, match="bparams -a or bparams -l"):
        records_of(BPARAMS, find(name))


def test_every_default_has_a_description():
    assert DEFAULTS.keys() <= {name for name, text in DESCRIPTIONS.items() if text}


def test_the_total_column_of_bhosts_is_what_is_available():
    unknown, wrapped, *_ = snapshot("bhosts-s.txt").content
    assert unknown == Instance("tape_drives", ("vault",), reserved=1)
    assert wrapped == Instance("cad_seats", tuple(f"east{n}" for n in range(1, 6)), available=9, reserved=3)


@pytest.mark.parametrize("row", ["a nan 0 h1", "a 1e99 0 h1", "a 1", "RESOURCE VALUE LOCATION"])
def test_a_bad_row_is_named(row):
    with pytest.raises(Problem, match="Line 2"):
        records_of(BHOSTS, f"RESOURCE TOTAL RESERVED LOCATION\n{row}\n")


def test_a_poll_names_its_command_or_says_that_there_is_none():
    [found] = read_values(io.StringIO("RESOURCE VALUE LOCATION\na - h1\n"), Hints(None, 5), Listing.LSLOAD)
    assert found == Snapshot(Topic.SHARED_RESOURCES, "lsload -s", 5, (Instance("a", ("h1",)),))
    assert empty(Listing.BSLA, 5) == Snapshot(Topic.RESOURCE_POOLS, "bsla", 5, ())


def test_pools_are_read_by_their_labels():
    text = """GUARANTEED RESOURCE POOL: p
For the mornings
STATUS : close_loans
TYPE: resource[lic]
  FREE 2
  ALLOCATED 9
  TOTAL 7
           TOTAL  LOAN  GUARANTEE   GUARANTEE
CONSUMERS   USED  USED  CONFIGURED       USED
---------------------------------------------
 s1            5     1           4          3

HOSTS IN POOL 2 of 2
"""
    [pool] = records_of(POOLS, text)[0].content
    assert (pool.type, pool.unit, pool.status, pool.total, pool.free) == ("resource", "lic", "close_loans", 7, 2)
    assert (pool.guaranteed, pool.consumers) == (None, (Consumer("s1", 4, 3, 5),))


def test_a_heading_may_be_on_one_line():
    heading = "CONSUMERS  TOTAL USED  GUARANTEE CONFIGURED  GUARANTEE_USED"
    [pool] = records_of(POOLS, f"GUARANTEED RESOURCE POOL: p\nSTATUS: ok\n\n{heading}\ns1 5 4 3\n")[0].content
    assert pool.consumers == (Consumer("s1", guaranteed=4, used=3, total_used=5),)


def test_an_sla_with_another_goal_is_in_no_pool():
    other = "\nSERVICE CLASS NAME: quick\nGOAL: VELOCITY 8\nNJOBS PEND RUN\n 3 1 2\n"
    assert records_of(BSLA, text_of("bsla.txt") + other) == [snapshot("bsla.txt")]
