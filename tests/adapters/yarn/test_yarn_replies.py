import io
import json
import tracemalloc
from itertools import chain
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corehours.adapters.format import Hints
from corehours.adapters.yarn import FORMATS
from corehours.demo.writers.yarn import apps_json
from corehours.model.enums import Result
from corehours.model.errors import Code, Problem
from corehours.model.findings import FindingCode
from corehours.model.limits import RECORD_BYTES
from corehours.model.records import Run, SetAside
from corehours.model.schedulers import Origin
from support.reading import one_by_one, records_of
from support.yarn import read_each

APPS = FORMATS[0]
T = 1_700_000_000_000
HINTS = Hints(ZoneInfo("UTC"), T)
HEADERS = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>'


def key(number):
    return f"application_1690000000000_{number:04}"


def fields(number, **changes):
    """An application whose vcore-seconds are its number, so that a mix of two shows."""
    return {
        "id": key(number),
        "user": "user01",
        "name": "etl",
        "state": "FINISHED",
        "finalStatus": "SUCCEEDED",
        "diagnostics": "",
        "startedTime": T,
        "launchTime": T + 1000,
        "finishedTime": T + 9000,
        "allocatedMB": -1,
        "vcoreSeconds": number,
        "memorySeconds": 2048,
        **changes,
    }


def json_app(number, more="", **changes):
    return json.dumps(fields(number, **changes), separators=(",", ":"))[:-1] + (more and f",{more}") + "}"


def sorted_app(number, **changes):
    return json.dumps(fields(number, **changes), indent=2, sort_keys=True)


def xml_app(number, more="", **changes):
    members = (f"<{name}>{escape(str(value))}</{name}>" for name, value in fields(number, **changes).items())
    return f"<app>{''.join(members)}{more}</app>"


def json_reply(*apps):
    return '{"apps":{"app":[' + ",".join(apps) + "]}}"


def xml_reply(*apps):
    return f"{DECLARATION}<apps>{''.join(apps)}</apps>"


in_each_syntax = pytest.mark.parametrize(
    ("app", "reply"),
    [(json_app, json_reply), (sorted_app, json_reply), (xml_app, xml_reply)],
    ids=["json", "sorted", "xml"],
)


def by_key(records):
    return sorted(one_by_one(records), key=lambda record: record.key or "")


def outline(text):
    """The number of each run, and the key of each record that was set aside."""
    records = by_key(records_of(APPS, text))
    assert all(run.key == key(run.core_ms // 1000) for run in records if isinstance(run, Run))
    return [record.core_ms // 1000 if isinstance(record, Run) else record.key for record in records]


class Pieces(io.TextIOBase):
    """A stream that gives one piece for each read, as a pipe may."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read(self, size):
        return next(self.pieces, "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"apps":{}}', []),
        ('{"apps":null}', []),
        ('{"apps":""}', []),
        ('{ "apps": { "app": [ ] } }', []),
        ('{"apps":{"app":null}}', []),
        (f"{DECLARATION}<apps/>", []),
        ("<apps>\n</apps>", []),
        ('{"app":' + json_app(1) + "}", [1]),
        ('{"apps":{"app":' + json_app(1) + "}}", [1]),
        (DECLARATION + xml_app(1), [1]),
        (json.dumps({"apps": {"app": [fields(1), fields(2)]}}, indent=4, sort_keys=True).replace("\n", "\r\n"), [1, 2]),
        (json_reply(*(json.dumps(dict(reversed(fields(n).items()))) for n in (1, 2))), [1, 2]),
        (xml_reply(xml_app(1), xml_app(2)).replace("><", ">\r\n  <"), [1, 2]),
        (xml_reply(xml_app(1), f"<!-- {xml_app(2)} -->", xml_app(3)), [1, 3]),
        (json_reply(json_app(1)) + '{"apps":{}}' + json_reply(json_app(2)), [1, 2]),
        (HEADERS + json_reply(json_app(1)) + HEADERS + xml_reply(xml_app(2)) + xml_reply(xml_app(3)), [1, 2, 3]),
        ("*** {Authorised} <use> only ***\n" + json_reply(json_app(1)) + "\nConnection closed.\n", [1]),
        ("HTTP/1.1 307 Moved\r\n\r\nHTTP/1.1 401 Who\r\n\r\n" + HEADERS + json_reply(json_app(1)), [1]),
        (json_reply(sorted_app(1, diagnostics="x" * 200_000)), [1]),
        (json_reply(json_app(1, diagnostics="x" * 200_000)), [1]),
    ],
    ids=lambda value: "reply" if isinstance(value, str) else None,
)
def test_the_forms_of_a_reply(text, expected):
    assert APPS.recognises(text[:65536])
    assert outline(text) == expected


def test_an_empty_object_is_an_empty_list_but_could_be_anything():
    assert outline("{}\n") == []
    assert not APPS.recognises("{}\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"clusterMetrics":{"allocatedMB":0}}',
        '{"app":[{"appId":"com.example.shop"}]}',
        "<apps><app><appId>com.example.shop</appId></app></apps>",
        '{"apps":{"app":[{"id":"application_1_0001","containerids":["container_1_0001_01_000001"]}]}}',
        '{"apps":[{"id":"/web"}]}',
        '{"appAttempts":{"appAttempt":[{"id":1}]}}',
        'HTTP/1.1 401 Who\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{"nodes":null}',
        '812|user01|{"apps":{}}|This is standby RM.\n',
    ],
)
def test_other_text_is_not_recognised(text):
    assert not APPS.recognises(text)


@pytest.mark.parametrize("text", ["", '{"nodes":null}'])
def test_other_text_is_refused_when_the_format_is_forced(text):
    with pytest.raises(Problem, match="not a reply"):
        records_of(APPS, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"RemoteException":{"message":"no {such} app"}}', "no {such} app"),
        (f"{DECLARATION}<RemoteException><message>bad limit</message></RemoteException>", "bad limit"),
        ("This is standby RM. See the other one.", "standby"),
        ("There is no active RM right now.", "no ResourceManager was active"),
        ("<!DOCTYPE html>\n<html><head><title>Error 401 Who</title></head></html>", "authentication"),
        ("HTTP/2 401\r\nwww-authenticate: Negotiate\r\n\r\n", "--negotiate"),
        ("HTTP/1.1 403 Forbidden\r\n\r\n", "403"),
        (f'{DECLARATION}\n<!DOCTYPE apps [<!ENTITY e "x">]>\n<apps>{xml_app(1)}</apps>', "DOCTYPE"),
    ],
)
def test_a_useless_file_is_recognised_and_refused_with_its_cause(text, cause):
    assert APPS.recognises(text)
    with pytest.raises(Problem) as raised:
        records_of(APPS, text)
    assert raised.value.code is Code.BAD_INPUT
    assert cause in raised.value.message


def test_errors_among_good_replies_are_findings():
    error = "This is standby RM. See the other one.\n"
    run, first, last = records_of(APPS, f"{error}{json_reply(json_app(1))}\n{error}")
    assert (first.line, run.key, last.line) == (1, key(1), 3)
    assert "standby" in first.cause


GPU, CORES = '{"key":"yarn.io/gpu","value":"20"}', '{"key":"vcores","value":"1"}'


@pytest.mark.parametrize(
    ("entries", "gpu_ms"),
    [
        (f'{{"entry":{GPU},"entry":{CORES}}}', 20_000),
        (f'{{"entry":{CORES},"entry":{GPU}}}', 20_000),
        (f'{{"entry":[{GPU},{CORES}]}}', 20_000),
        (f'{{"entry":{CORES}}}', None),
        ("{}", None),
        ('""', None),
        ("null", None),
    ],
)
def test_gpu_seconds_come_from_their_own_entry(entries, gpu_ms):
    more = f'"resourceSecondsMap":{entries},"preemptedResourceSecondsMap":{{"entry":{GPU}}}'
    assert records_of(APPS, json_reply(json_app(1, more)))[0].gpu_ms == gpu_ms


def test_gpu_seconds_in_xml():
    entries = "<entry><key>yarn.io/gpu</key><value>20</value></entry><entry><key>vcores</key><value>1</value></entry>"
    text = xml_reply(xml_app(1, f"<resourceSecondsMap>{entries}</resourceSecondsMap>"))
    assert records_of(APPS, text)[0].gpu_ms == 20_000


def test_infinities_are_repaired_outside_strings_only():
    name = 'a":INF,\\"-INF'
    first, second = records_of(APPS, json_reply(json_app(1, '"a":INF,"b":-INF,"c":NaN', name=name), json_app(2)))
    assert (first.name, second.key) == (name, key(2))


def test_a_lone_surrogate_is_replaced_and_a_pair_is_kept():
    assert records_of(APPS, json_reply(json_app(1, name="\udc00 \U0001f600")))[0].name == "\ufffd \U0001f600"


def test_control_characters_do_not_spoil_xml():
    text = xml_reply(xml_app(1, "<note>&#27;&#x0;&#xD800;</note>", name="a\x07<", diagnostics="\x1b[31m\x00\ud800"))
    assert records_of(APPS, text)[0].name == "a\ufffd<"


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (json_app(2, '"x":oops'), "not valid JSON"),
        (json_app(2, '"x":"unclosed'), "not valid JSON"),
        (json_app(2)[:-1], "not valid JSON"),
        (json_app(2)[1:], "not a JSON object"),
        (json_app(2).replace(',"memory', '},"memory'), "closed before its last field"),
        (json_app(2).replace("2048", "20}48"), "closed before its last field"),
        (json_app(2, '"vcoreSeconds":9'), "two values for vcoreSeconds"),
        (json_app(2, '"resourceSecondsMap":7'), "resourceSecondsMap"),
        (json_app(2, vcoreSeconds={"a": [1]}), "vcoreSeconds"),
        (json_app(2).replace("2048", "INF"), "memorySeconds"),
        (json_app(2, '"x":' + "[" * 200_000 + "]" * 200_000), "nested too deeply"),
        (json_app(2, '"x":' + "9" * 9000), "digits"),
        (xml_app(2, "<x>"), "not well-formed"),
        (xml_app(2, "<x>&undefined;</x>"), "not well-formed"),
        (xml_app(2, "<x>" * 9000 + "</x>" * 9000), "nested too deeply"),
        (xml_app(2).removesuffix("</app>"), "not well-formed"),
        (xml_app(2).removeprefix("<app>"), "does not start with <app>"),
        (xml_app(2, "<vcoreSeconds>9</vcoreSeconds>"), "two values for vcoreSeconds"),
        (xml_app(2).replace("2048", "20<x/>48"), "memorySeconds"),
    ],
    ids=lambda value: value[-25:],
)
@pytest.mark.parametrize("is_last", [False, True])
def test_a_damaged_application_costs_only_itself(damaged, cause, is_last):
    app, reply = (xml_app, xml_reply) if damaged.startswith("<") else (json_app, json_reply)
    after = [] if is_last else [app(3)]
    first, *rest, aside = records_of(APPS, reply(app(1), f"\r\n\r\n{damaged}", *after))
    assert [run.core_ms for run in (first, *rest)] == ([1000] if is_last else [1000, 3000])
    assert (aside.line, aside.key, aside.at) == (3, key(2), T + 9000)
    assert is_last or cause in aside.cause


def test_damage_is_survived_when_the_keys_are_sorted():
    damaged = sorted_app(2).replace('"etl"', '"etl')
    assert outline(json_reply(sorted_app(1), damaged, sorted_app(3))) == [1, key(2), 3]


@pytest.mark.parametrize("stranger", ["null", "7", '"text"', "[]", "{}"])
def test_something_else_in_the_list_is_set_aside(stranger):
    assert outline(json_reply(json_app(1), stranger, json_app(2))) == [None, 1, 2]


def test_two_applications_that_ran_together_are_both_reported():
    joined = json_app(1)[:-1] + "," + json_app(2)[1:]
    assert outline(json_reply(joined, json_app(3))) == [key(1), key(2), 3]


@in_each_syntax
def test_a_damaged_opening_loses_nothing(app, reply):
    assert outline(reply(app(1)) + reply(app(2), app(3)).replace("apps", "ap?s", 1)) == [1, 2, 3]


@in_each_syntax
@pytest.mark.parametrize("is_followed", [False, True])
def test_a_reply_cut_anywhere_loads_what_is_whole_and_says_so(app, reply, is_followed):
    apps = [app(1), app(2)]
    text = reply(*apps)
    ends = [text.index(one) + len(one) for one in apps]
    cuts = range(text.index(apps[0]), ends[-1] + 1)
    after = f"\n{HEADERS}{reply(app(3))}" if is_followed else ""
    for cut, records in zip(cuts, read_each([text[:cut] + after for cut in cuts]), strict=True):
        whole = [number for number, end in enumerate(ends, 1) if end <= cut] + [3] * is_followed
        assert [run.core_ms // 1000 for run in records if isinstance(run, Run)] == whole
        assert ["cut off" in aside.cause for aside in records if isinstance(aside, SetAside)] == [True]


@in_each_syntax
def test_no_lost_character_loses_an_application_in_silence(app, reply):
    text = reply(app(1), app(2), app(3))
    start = text.index(app(2))
    for records in read_each([text[:at] + text[at + 1 :] for at in range(start, start + len(app(2)))]):
        runs = [record.key for record in records if isinstance(record, Run)]
        assert len(records) >= 3
        assert key(1) in {record.key for record in records}
        assert runs[-1] == key(3)


@in_each_syntax
def test_the_size_limit(app, reply):
    room = RECORD_BYTES.value - len(app(1))
    text = reply(app(1, diagnostics="x" * room), app(2, diagnostics="x" * (room + 1)), app(3))
    assert outline(text) == [1, key(2), 3]
    assert "over the limit" in records_of(APPS, text)[-1].cause


def test_the_size_limit_counts_bytes():
    assert outline(xml_reply(xml_app(1, diagnostics="é" * (RECORD_BYTES.value // 2)), xml_app(2))) == [key(1), 2]


def test_an_endless_application_is_not_held_in_memory():
    start, end = json_reply(json_app(1, diagnostics="@"), json_app(2)).split("@")
    pieces = chain([start], ("x" * 65536 for _ in range(640)), [end])
    tracemalloc.start()
    try:
        run, aside = one_by_one(APPS.read(Pieces(pieces), HINTS))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (aside.key, run.core_ms) == (key(1), 2000)
    assert peak < 5 * RECORD_BYTES.value


@pytest.mark.parametrize(("name", "count"), [("etl", 25_000), ("x" * 100_000, 200)], ids=["many", "large"])
def test_the_first_runs_come_before_the_reply_has_been_read(name, count):
    text = json_reply(*[json_app(1, name=name)] * count)
    source = io.StringIO(text)
    next(APPS.read(source, HINTS))
    assert source.tell() < len(text) / 2


def test_what_is_set_aside_on_one_line_keeps_its_order():
    apps = json_app(1, vcoreSeconds=-2), json_app(2, state="PAUSED"), json_app(3, finishedTime=T), json_app(4)[:-9]
    assert [aside.key for aside in records_of(APPS, json_reply(*apps))] == [key(1), key(2), key(3), key(4)]


def test_applications_before_a_refused_part_are_still_given():
    records = APPS.read(io.StringIO(xml_reply(xml_app(1)) + "<!DOCTYPE apps>"), HINTS)
    assert [run.key for run in one_by_one([next(records)])] == [key(1)]
    with pytest.raises(Problem, match="DOCTYPE"):
        next(records)


def test_hidden_times_give_no_usage_and_one_finding():
    hidden = (json_app(number, startedTime=0, launchTime=0, finishedTime=0) for number in (1, 2))
    *records, finding = records_of(APPS, json_reply(*hidden))
    assert [(type(record), record.key, record.at) for record in records] == [
        (SetAside, key(1), None),
        (SetAside, key(2), None),
    ]
    assert finding.code is FindingCode.NO_VIEW_RIGHTS


FRAGMENTS = [
    *('"', "\\", "},{", "]}}", ":INF,", "\n", "é\U0001f600", "<!--", "]]>", "&#0;", "</app>", "<!DOCTYPE apps>"),
    *("This is standby RM.", json_reply(json_app(99)), xml_reply(xml_app(99))),
]
names = st.lists(st.sampled_from(FRAGMENTS) | st.text("ab {}<>", max_size=4), max_size=6).map("".join)
repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@in_each_syntax
@repeatable
@given(
    drawn=st.lists(st.tuples(names, st.sampled_from([0, 900, 8000, 33_000, 65_000]), st.booleans()), max_size=6),
    size=st.integers(7, 70_000),
)
def test_no_name_or_buffer_boundary_changes_what_is_read(app, reply, drawn, size):
    def written(number, name, padding, is_damaged):
        text = app(number, name=name, diagnostics="x" * padding + name)
        return text.replace("finalStatus", '"<', 1) if is_damaged else text

    text = reply(*(written(number, *one) for number, one in enumerate(drawn)))
    records = by_key(APPS.read(Pieces(text[at : at + size] for at in range(0, len(text), size)), HINTS))
    assert [(one.key, one.name, one.core_ms) if isinstance(one, Run) else one.key for one in records] == [
        key(number) if is_damaged else (key(number), name or None, number * 1000)
        for number, (name, _, is_damaged) in enumerate(drawn)
    ]


@pytest.mark.parametrize(
    ("result", "state", "times"),
    [
        (Result.WAITING, "ACCEPTED/UNDEFINED", {"seen_at": T + 500, "wall_ms": 0}),
        (Result.CANCELLED, "KILLED/KILLED", {"ended_at": T + 500, "wall_ms": 0}),
        (Result.RUNNING, "RUNNING/UNDEFINED", {"started_at": T + 5, "seen_at": T + 65, "wait_ms": 5, "wall_ms": 60}),
        *(
            (result, state, {"started_at": T + 5, "ended_at": T + 65, "wait_ms": 5, "wall_ms": 60, "gpu_ms": 7000})
            for result, state in [
                (Result.COMPLETED, "FINISHED/SUCCEEDED"),
                (Result.FAILED, "FAILED/FAILED"),
                (Result.UNKNOWN, "FINISHED/UNDEFINED"),
            ]
        ),
    ],
)
def test_a_synthetic_reply_reads_back_as_written(result, state, times):
    times = times | {"restarted_at": 1_690_000_000_000}
    shared = {"submitted_at": T, "native_state": state, "core_ms": 3000, "memory_mib_ms": 9000, **times}
    runs = [
        Run(Origin.YARN_APPS, key(number), 0, key(number), result, name=name, user_name="user01", **shared)
        for number, name in enumerate(FRAGMENTS)
    ]
    text = "".join(apps_json(runs))
    assert len(json.loads(text)["apps"]["app"]) == len(runs)
    assert [run._replace(live=None) for run in records_of(APPS, text)] == runs


def test_a_synthetic_reply_can_be_empty():
    assert "".join(apps_json([])) == '{"apps":{}}'
