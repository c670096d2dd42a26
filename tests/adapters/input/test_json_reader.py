import io
import json
import re

import pytest

from corehours.adapters.input.bad_record import BadRecord
from corehours.adapters.input.json_reader import NotJson, TooLong, Window, decode

MIB = 1 << 20
OBJECT = re.compile(r"\{")


class Pipe(io.StringIO):
    """Gives less than is asked for."""

    def read(self, size):
        return super().read(min(size, 1009))


def objects_in(window):
    found = []
    while window.seek(OBJECT):
        found.append((window.line, window.take_value(MIB)))
    return found


def test_documents_are_found_among_banners_and_prompts_with_their_lines():
    window = Window(io.StringIO('Welcome\r\n$ list\r\n{"a":\n1}{"b": 2}\n$ list\n{"c": 3}\n$ '))
    assert objects_in(window) == [(3, {"a": 1}), (4, {"b": 2}), (6, {"c": 3})]


def test_the_start_may_have_been_read_already():
    window = Window(io.StringIO('1}\n{"b": 2}'), start='{"a": ', line=7)
    assert objects_in(window) == [(7, {"a": 1}), (8, {"b": 2})]


@pytest.mark.parametrize("source", [io.StringIO, Pipe])
def test_values_are_whole_wherever_a_read_ends(source):
    values = [{"name": '"}é' * size, "flags": [True, None, -1.5e-7] * size} for size in (0, 900, 20_000, 3, 7_000) * 3]
    window = Window(source("\n".join(map(json.dumps, values))))
    assert objects_in(window) == list(enumerate(values, 1))


@pytest.mark.parametrize(
    ("text", "value"),
    [('"a\tb\nc"', "a\tb\nc"), (r'"\udc00 \ud800\u0041"', "\udc00 \ud800A"), ("18446744073709551614", 2**64 - 2)],
    ids=["bare tab and line end", "half characters", "Slurm's mark for no value"],
)
def test_what_schedulers_write_is_read_unchanged(text, value):
    assert Window(io.StringIO(text)).take_value(MIB) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": oops}', "is not valid JSON"),
        ('{"a": "cut', "is not valid JSON"),
        ("", "is not valid JSON"),
        ("[" * 100_000, "is nested too deeply"),
        ('{"a": ' + "9" * 9000 + "}", "holds a number of thousands of digits"),
    ],
    ids=["word", "cut", "empty", "deep", "digits"],
)
def test_damage_gives_its_cause_and_leaves_the_window_in_place(text, cause):
    window = Window(io.StringIO(text))
    with pytest.raises(BadRecord, match=cause):
        window.take_value(MIB)
    assert window.ahead(20) == text[:20]


def test_a_fault_says_where_it_is():
    with pytest.raises(NotJson) as raised:
        decode('{\n"a": oops}', json.JSONDecoder())
    assert (raised.value.line, raised.value.column, raised.value.reached) == (2, 6, 7)


def test_a_text_that_ends_in_a_string_made_sense_to_its_end():
    with pytest.raises(NotJson) as raised:
        decode('{"a": "cut', json.JSONDecoder())
    assert raised.value.reached == 10


def test_damage_is_reported_without_reading_far_past_it():
    source = io.StringIO('{"a": oops}' + " " * 4 * MIB)
    with pytest.raises(NotJson):
        Window(source).take_value(64 * MIB)
    assert source.tell() < MIB


def test_a_value_at_the_limit_is_read():
    name = "x" * (MIB - 2)
    assert Window(io.StringIO(f'"{name}"' + " " * 4 * MIB)).take_value(MIB) == name


def test_an_endless_value_is_given_up():
    source = io.StringIO('"' + "x" * 8 * MIB)
    with pytest.raises(TooLong, match="is over 1 MiB long"):
        Window(source).take_value(MIB)
    assert source.tell() < 3 * MIB


def test_a_pattern_is_found_across_two_reads():
    for padding in range(2**17 - 8, 2**17 + 2):
        window = Window(io.StringIO("\n" * padding + '"jobs": [' + " " * MIB))
        assert window.seek(re.compile(r'"jobs": \[?'))[0] == '"jobs": ['
        assert window.line == padding + 1


def test_a_pattern_is_taken_only_if_it_comes_next():
    window = Window(io.StringIO("[\n{"))
    assert window.take(OBJECT) is None
    assert window.take(re.compile(r"\[\s*"))
    assert (window.line, window.ahead(5)) == (2, "{")


@pytest.mark.parametrize(("padding", "leave", "rest"), [(MIB, 0, ""), (MIB, 3, "end"), (0, 9, "end")])
def test_a_search_that_finds_nothing_may_leave_the_end(padding, leave, rest):
    window = Window(io.StringIO(" " * padding + "end"))
    assert window.seek(OBJECT, leave) is None
    assert window.ahead(10) == rest
