import io
import tracemalloc
from itertools import islice

import pytest

from corehours.adapters.moab import FORMATS, elements
from corehours.model.errors import Code, Problem
from corehours.model.records import Figure, SetAside, Skipped
from corehours.model.schedulers import Origin
from support.reading import records_of

(PROFILE,) = (kind for kind in FORMATS if kind.name == "moab-profile")

FIRST = 1_767_225_600  # 2026-01-01 00:00 UTC
AXIS = {"Count": "77", "MaxCount": "600", "SpecDuration": "1800", "StartTime": f"{FIRST},{FIRST + 3600}"}
ERROR = "ERROR:    cannot reach the server on head1"


def credential(name="user01", tag="user", **series):
    """Three half-hour slots, with 60 core-seconds in all. A series of None is left out."""
    attributes = AXIS | {"IC": "60*3", "TPSD": "10.00,20.00,30.00"} | series
    written = " ".join(f'{key}="{text}"' for key, text in attributes.items() if text is not None)
    return f'<{tag} ID="{name}"><Profile {written}></Profile></{tag}>'


def document(*parts):
    return f"<Data>{''.join(parts)}</Data>"


def read(text):
    assert PROFILE.recognises(text[:65536])
    return records_of(PROFILE, text)


def column(field, **series):
    return [getattr(figure, field) for figure in read(document(credential(**series)))]


def outcome(text):
    """Core-seconds by name, and what was set aside."""
    seconds, set_aside = {}, []
    for record in read(text):
        if isinstance(record, Figure):
            seconds[record.key] = seconds.get(record.key, 0) + record.core_ms / 1000
        elif isinstance(record, SetAside):
            set_aside.append(record)
    return seconds, set_aside


ONE, TWO, THREE = (credential(f"user0{number}") for number in (1, 2, 3))


def test_a_slot_becomes_a_figure():
    series = {"TPSU": "9.5*3", "TMSD": "2048.00*3", "TSubmitJC": "1*3", "TStartJC": "2*3", "TJC": "3.00*3"}
    series |= {"TStartQT": "40*3", "TET": "50.00*3", "TRT": "70.00*3", "GMetric.watts": "-1.50*3"}
    assert read(document(credential(**series)))[1] == Figure(
        Origin.MOAB_PROFILE,
        view="USER",
        key="user01",
        starts_at=1_767_227_400_000,
        ends_at=1_767_229_200_000,
        quality=60,
        user_name="user01",
        core_ms=20_000,
        cpu_us=9_500_000,
        memory_mib_ms=2_048_000,
        submitted=1,
        started=2,
        ended=3,
        wait_ms=40_000,
        timed_run_ms=50_000,
        timed_limit_ms=70_000,
        attribute_names="GMetric.watts,IC,TET,TJC,TMSD,TPSD,TPSU,TRT,TStartJC,TStartQT,TSubmitJC",
        attribute_values="-1.50,60,50.00,3.00,2048.00,20.00,9.5,70.00,2,40,1",
    )


NAME_FIELDS = {"user": "user_name", "group": "group_name", "acct": "account", "class": "queue", "qos": "qos"}


@pytest.mark.parametrize(
    ("tag", "view"), list(zip(NAME_FIELDS, ["USER", "GROUP", "ACCOUNT", "QUEUE", "QOS"], strict=True))
)
def test_each_credential_type_is_a_view(tag, view):
    figure = read(document(credential("r&amp;d é", tag)))[0]
    assert (figure.view, figure.key) == (view, "r&d é")
    assert [field for field in NAME_FIELDS.values() if getattr(figure, field) == "r&d é"] == [NAME_FIELDS[tag]]


def test_series_may_be_child_elements():
    envelope = " ".join(f'{key}="{text}"' for key, text in AXIS.items())
    children = "<IC>60*3</IC>\n<TPSD>\n  10.00,20.00,\n  30.00\n</TPSD>"
    assert read(document(f'<user ID="user01"><Profile {envelope}>{children}</Profile></user>')) == read(document(ONE))


def test_a_day_file_holds_every_type_beside_the_scheduler_and_nodes():
    sched = credential(tag="sched").replace(' ID="user01"', "")
    nodes = [credential(f"node{number}", "node") for number in range(600)]
    records = read(document(sched, *nodes, ONE, credential("batch", "class")))
    assert records[:601] == [Skipped("sched")] + [Skipped("node")] * 600
    assert [figure.view for figure in records[601:]] == ["USER"] * 3 + ["QUEUE"] * 3


def test_a_gap_gives_nothing_and_an_idle_slot_gives_zeros():
    figures = read(document(credential(IC="0,60*2", TPSD="0*2,5.00", Duration="911,1800*2")))
    assert [(each.starts_at // 1000 - FIRST, each.core_ms) for each in figures] == [(1800, 0), (3600, 5000)]


def test_without_iterations_only_activity_shows_that_a_slot_has_data():
    series = {"TPSD": "0,0.00,5.00", "TQT": "0,8,0", "Duration": "911*3", "TPC": "64*3", "GMetric.watts": "3*3"}
    figures = read(document(credential(IC=None, **series)))
    assert [(each.starts_at // 1000 - FIRST, each.quality) for each in figures] == [(1800, 0), (3600, 0)]
    assert read(document(credential(IC=None, TPSD=None, TPC="64*3"))) == []


def test_an_absent_series_is_unknown():
    assert column("cpu_us") == column("ended") == column("memory_mib_ms") == column("core_ms", TPSD=None) == [None] * 3


def test_no_dedicated_memory_beside_running_jobs_is_unknown():
    assert column("memory_mib_ms", TPSD="0,1.00*2", TMSD="0*2,7.00") == [0, None, 7000]


def test_amounts_are_exact_where_a_float_is_not():
    assert column("cpu_us", TPSU="90071992547.409931,1.5e+02,0.0000016") == [90_071_992_547_409_931, 150_000_000, 2]


@pytest.mark.parametrize("times", [f"{FIRST},{FIRST}", f"{FIRST}*2", f"{FIRST}"])
def test_a_profile_may_have_one_slot(times):
    assert column("core_ms", StartTime=times, IC="9", TPSD="4.00") == [4000]


@pytest.mark.parametrize("text", ["blue", "", "7", "9.1.3", "nan*3", "1,inf,2", "1e999*3"])
def test_an_unknown_attribute_that_is_no_series_is_left_out(text):
    assert read(document(credential(Novelty=text))) == read(document(ONE))


def test_a_credential_with_profiling_off_is_skipped():
    assert [type(each) for each in read(document(credential(IC=None, TPSD=None, StartTime=None)))] == [Skipped]


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        ({"TPSD": "1,2"}, "TPSD has 2 values for the 3 slots"),
        ({"IC": "60*4"}, "IC has 4 values for the 3 slots"),
        ({"GMetric.watts": "1*2"}, "GMetric.watts has 2 values"),
        ({"TPSD": "0*110001"}, "TPSD has more than 110,000 slots"),
        ({"TPSD": "0*" + "9" * 5000}, "TPSD has more than 110,000 slots"),
        ({"TPSD": "1,nan,2"}, 'TPSD holds "nan"'),
        ({"TXF": "1,2,inf"}, 'TXF holds "inf"'),
        ({"TPSD": "1,2 5,3"}, 'TPSD holds "2 5"'),
        ({"TPSD": "1,,3"}, 'TPSD holds ""'),
        ({"TPSD": "1*0,2*3"}, 'TPSD holds "1*0"'),
        ({"TPSD": "1*-1,2*4"}, 'TPSD holds "1*-1"'),
        ({"TPSD": "1_0*3"}, 'TPSD holds "1_0*3"'),
        ({"TJC": "0,1.5,0"}, 'TJC holds "1.5", which is not a whole number'),
        ({"StartTime": None}, "StartTime is missing"),
        ({"StartTime": "soon"}, 'StartTime is "soon"'),
        ({"StartTime": f"{FIRST},{FIRST - 3600}"}, "StartTime"),
        ({"StartTime": f"{FIRST},{FIRST + 3601}"}, "whole number of slots"),
        ({"StartTime": f"{FIRST},{FIRST + 1800 * 110_000}"}, "StartTime spans more than 110,000 slots"),
        ({"StartTime": "0,3600"}, "impossible times"),
        ({"SpecDuration": "0"}, 'SpecDuration is "0"'),
        ({f"GMetric.m{number}": "0*3" for number in range(1000)}, "over 1,000 series"),
    ],
)
def test_a_bad_profile_is_set_aside_whole_and_its_neighbours_load(series, cause):
    seconds, (fault,) = outcome(document(ONE, "\n", credential("user02", **series), THREE))
    assert seconds == {"user01": 60, "user03": 60}
    assert (fault.line, fault.key, fault.at) == (2, "user02", FIRST * 1000)
    assert cause in fault.cause
    assert 'user "user02"' in fault.cause


def test_a_series_given_twice_is_set_aside():
    seconds, (fault,) = outcome(document(ONE.replace("</Profile>", "<TPSD>0*3</TPSD></Profile>")))
    assert not seconds
    assert "TPSD is given twice" in fault.cause


def test_a_negative_amount_sets_its_slot_aside():
    seconds, (fault,) = outcome(document(credential(TPSD="1.00,-0.50,2.00")))
    assert (seconds, fault.at) == ({"user01": 3}, (FIRST + 1800) * 1000)


def test_a_credential_needs_a_name():
    seconds, (fault,) = outcome(document(credential(""), TWO))
    assert seconds == {"user02": 60}
    assert "no ID" in fault.cause


def test_the_longest_profile_is_expanded_lazily():
    series = {f"GMetric.m{number}": "0*110000" for number in range(50)} | {"IC": "1*110000", "TPSD": "1.00*110000"}
    text = io.StringIO(document(credential(StartTime=f"{FIRST},{FIRST + 1800 * 109_999}", **series)))
    tracemalloc.start()
    try:
        figures = list(islice(PROFILE.read(text, None), 5))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [figure.core_ms for figure in figures] == [1000] * 5
    assert peak < 1_000_000


def test_one_huge_line_is_not_read_whole():
    text = io.StringIO(document(ONE * 20_000))
    assert next(PROFILE.read(text, None)).core_ms == 10_000
    assert text.tell() < len(text.getvalue()) / 4


def test_an_oversized_credential_is_set_aside(monkeypatch):
    monkeypatch.setattr(elements, "LARGEST_ELEMENT", 1 << 20)
    seconds, (fault,) = outcome(document(ONE, credential("user02", Novelty="x" * (2 << 20)), THREE))
    assert seconds == {"user01": 60, "user03": 60}
    assert fault.cause == 'user "user02" is larger than 1 MiB'


PROMPT = "[acct@head1 ~]$ mcredctl -q profile user --format=xml 2>&1\n"
TIDIED = document(ONE, TWO).replace("><", ">\n<").replace('" ', '"\n') + "\n"
SAVED = {
    "tidied": TIDIED,
    "crlf": TIDIED.replace("\n", "\r\n"),
    "declaration": '<?xml version="1.0" encoding="ISO-8859-1"?>\n' + TIDIED,
    "single quotes": TIDIED.replace('"', "'"),
    "empty tags": document(ONE, '<user ID="user09"/>', TWO).replace("></Profile>", " />"),
    "no root": ONE + "\n" + TWO,
    "two documents": document(ONE) + "<Data/>" + document(TWO),
    "two declarations": "".join(f'<?xml version="1.0"?>\n{document(each)}\n' for each in (ONE, TWO)),
    "prompts": PROMPT + document(ONE) + PROMPT + document(TWO) + PROMPT,
    "banner": "<<< Q&A: <help@example.org> >>>\n\x1b[1mssh <user>@head1 --> login\x1b[0m\n" + document(ONE, TWO),
    "comment": document(ONE, f"<!-- {THREE} -->", TWO),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_output_loads_as_people_save_it(text):
    assert outcome(text) == ({"user01": 60, "user02": 60}, [])


@pytest.mark.parametrize("text", [document(ONE, TWO), TIDIED, ONE + TWO])
def test_wherever_the_text_is_cut_whole_credentials_load_and_the_cut_is_reported(text):
    after_one, after_two = text.index("</user>") + 7, text.rindex("</user>") + 7
    for cut in range(text.index("Count"), len(text.rstrip())):
        seconds, faults = outcome(text[:cut])
        assert seconds == {name: 60 for name, end in (("user01", after_one), ("user02", after_two)) if cut >= end}
        # With no root, nothing shows a cut between two credentials.
        assert len(faults) == (0 if text[:cut] == ONE else 1), text[:cut]


def test_a_document_that_is_cut_off_does_not_cost_the_next():
    seconds, (fault,) = outcome(f"<Data>{ONE}\n{TWO[:-30]}^C\n{PROMPT}{document(THREE)}")
    assert seconds == {"user01": 60, "user03": 60}
    assert (fault.line, fault.key, fault.at) == (2, "user02", FIRST * 1000)
    assert "cut off" in fault.cause


@pytest.mark.parametrize("rest", [ONE[40:] + TWO, TWO])
def test_a_document_that_lost_its_beginning_says_so(rest):
    seconds, faults = outcome(rest + "</Data>")
    assert (seconds, len(faults)) == ({"user02": 60}, 1)


@pytest.mark.parametrize(
    "damaged",
    [
        TWO.replace('IC="', "IC="),
        TWO.replace("20.00", "2\0\0"),
        TWO.replace("20.00", "&twenty;"),
        TWO.replace("</user>", ""),
        TWO.replace("</user>", "</group>"),
        TWO.replace("</Profile>", ""),
        TWO.replace("<user", "<usr"),
        TWO.replace("<Profile ", "<Profile>"),
        TWO.replace("></Profile>", "/>").replace("<Profile", "Profile"),
        TWO.replace("20.00", f"2{ERROR}\r\n0.00"),
        TWO.replace("</Profile>", "<x/>" * 30_000 + "</Profile>"),
    ],
    ids=range(11),
)
def test_one_damaged_credential_does_not_cost_the_others(damaged):
    seconds, (fault,) = outcome("\r\n".join(["<Data>", ONE, damaged, THREE, "</Data>"]))
    assert (seconds, fault.line, fault.at) == ({"user01": 60, "user03": 60}, 3, FIRST * 1000)


def test_a_comment_that_never_ends_is_reported():
    seconds, (fault,) = outcome(document(ONE, "\n<!--", TWO))
    assert (seconds, fault.line) == ({"user01": 60}, 2)


@pytest.mark.parametrize(("gap", "line"), [("\n", 2), ("", 1)])
def test_an_error_among_documents_is_reported(gap, line):
    seconds, (fault,) = outcome(f"{document(ONE)}{gap}{ERROR}\n{document(TWO)}")
    assert (seconds, fault.line) == ({"user01": 60, "user02": 60}, line)
    assert "cannot reach the server on head1" in fault.cause


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_it_does_not_matter_how_the_text_arrives(chunk):
    class Trickle(io.StringIO):
        def read(self, size=-1):
            return super().read(chunk)

    text = f"{TIDIED}{ERROR}\n<!-- {THREE} -->{PROMPT}<Data>{THREE[:90]}\n" * 9
    records = list(PROFILE.read(Trickle(text, newline="\n"), None))
    assert records == read(text)
    error_lines = [number for number, line in enumerate(text.split("\n"), 1) if line == ERROR]
    assert [each.line for each in records if isinstance(each, SetAside) and "head1" in each.cause] == error_lines


@pytest.mark.parametrize("text", ["<Data></Data>", "<Data/>\n", f"{PROMPT}<Data>\r\n</Data>\r\n"])
def test_an_empty_document_gives_nothing(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{PROMPT}{ERROR}\r\n", '"cannot reach the server on head1"'),
        ('<!DOCTYPE Data [<!ENTITY n "user01">]>' + document(credential("&n;")), "DOCTYPE"),
    ],
)
def test_useless_input_is_refused(text, message):
    with pytest.raises(Problem, match=message) as raised:
        read(text)
    assert raised.value.code is Code.BAD_INPUT


def test_text_with_no_xml_is_refused_when_the_format_is_forced():
    with pytest.raises(Problem, match="none of Moab's XML"):
        records_of(PROFILE, "mcredctl: command not found\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        '<Data><stats TJC="4" SpecDuration="1800"/><sys IC="9"/></Data>',
        '<Data><user ID="user01"><stats TJC="4"><Profile TPSD="0*3"/></stats></user></Data>',
        '<Data></Data>\n<Data><Object>queue</Object><queue count="0" option="active"/></Data>',
        '<Data><node NODEID="node1" NODESTATE="Idle"><Profile Count="2"/></node></Data>',
        f'{ERROR}\n<Data><stats TJC="4"/></Data>',
        "ERROR: JAVA_HOME is not set\n",
        '{"apps": {"app": [{"name": "<Data/>"}]}}',
    ],
)
def test_other_output_is_not_taken_for_a_profile(text):
    assert not PROFILE.recognises(text)
