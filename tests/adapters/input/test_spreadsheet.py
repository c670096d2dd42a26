import io
from datetime import date
from decimal import Decimal

import pytest

from corehours.adapters.input import spreadsheet
from corehours.adapters.input.spreadsheet import Row
from corehours.model.errors import Problem
from corehours.model.records import SetAside

COLUMNS = ("user", "person", "valid_from")


def rows(text):
    return list(spreadsheet.rows(io.StringIO(text, newline="\n"), COLUMNS, ["unit"]))


def settled(spelling, *cells):
    read = spelling([Row(line, {"value": cell}, 1) for line, cell in enumerate(cells, 2)], ["value"])
    return [read(cell) for cell in cells]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("user,person,valid_from\nuser01,P 1,x", 2),
        ("Staff; all\r\n\r\nValid From;PERSON ;User;;\r\n;;;;\r\nx;P 1;user01;;\r\n", 5),
        ("user\tperson\tvalid_from\ruser\tperson\tvalid_from\r user01 \tP 1\tx\r", 3),
        ("sep=|\nuser|person|valid_from\nuser01|P 1|x\n", 3),
        ('"user" , "person" , "valid_from"\n "user01" , "P 1" , "x" \n', 2),
        ("user,person,valid_from\n\ufeffperson;user;valid_from\nP 1;user01;x\n", 3),
    ],
)
def test_a_table_gives_the_same_row_however_it_is_saved(text, line):
    assert spreadsheet.has_header(text, COLUMNS)
    assert [row[:2] for row in rows(text)] == [(line, {"user": "user01", "person": "P 1", "valid_from": "x"})]


def test_a_cell_may_span_lines_and_an_unbalanced_quote_costs_one_row():
    found = rows('user,person,valid_from\na,"two\nlines",x\nb,"open,x\nc,"P",x\nd,P,x,more\n')
    assert [(type(row), row.line) for row in found] == [(Row, 2), (SetAside, 4), (Row, 5), (SetAside, 6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nothing\n", "No line is a header"),
        ("\nuser,person\n", "line 2 lacks valid_from"),
        ("user,person,valid_from,User\n", "repeats user"),
        ("x\n" * 100_001, "100,000 lines"),
    ],
    ids=["no header", "missing", "repeated", "long"],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(text, message):
    with pytest.raises(Problem, match=message):
        rows(text)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "0.5"], ["1.234", "0.5"]),
        (["1.234", "0,5"], ["1234", "0.5"]),
        (["1,234", "1,234,567.5", "12,34,567"], ["1234", "1234567.5", "1234567"]),
        (["1\u00a0234,5", "1'000", "1,5E+01"], ["1234.5", "1000", "15"]),
        (["0.125"], ["0.125"]),
        (["7", "NaN", "", "1_0", "1.2.3"], ["7", None, None, None, None]),
    ],
)
def test_one_cell_settles_the_numbers_of_the_whole_file(cells, numbers):
    assert settled(spreadsheet.number_spelling, *cells) == [number and Decimal(number) for number in numbers]


@pytest.mark.parametrize(
    "cells",
    [
        ["2023-04-07"],
        ["2023/4/7 0:00"],
        ["2023-04-07T00:00:00Z"],
        ["20230407"],
        ["7.4.23"],
        ["07-Apr-23"],
        ["Friday, April 7, 2023"],
        ["07/04/2023", "13/04/2023"],
        ["4/7/23 12:00:00 AM", "4/13/23"],
    ],
)
def test_dates_are_read_in_the_spelling_that_the_file_shows(cells):
    assert settled(spreadsheet.date_spelling, *cells)[0] == date(2023, 4, 7)


def test_a_date_that_shows_its_own_order_keeps_it_among_others():
    assert settled(spreadsheet.date_spelling, "13/01/2024", "2024-03-05")[1] == date(2024, 3, 5)
    assert settled(spreadsheet.date_spelling, "01/13/2024", "5.3.2024")[1] == date(2024, 3, 5)


def test_two_digit_years_are_1970_to_2069():
    assert settled(spreadsheet.date_spelling, "1.1.70", "1.1.69") == [date(1970, 1, 1), date(2069, 1, 1)]


@pytest.mark.parametrize("cell", ["2023-04-07 10:00", "2023-02-30", "April 2023", "45000", "May May May", ""])
def test_what_is_not_a_whole_day_is_no_date(cell):
    assert settled(spreadsheet.date_spelling, cell) == [None]


@pytest.mark.parametrize(
    ("spelling", "cells", "message"),
    [
        (spreadsheet.number_spelling, ["7", "1.234"], 'line 3, "1.234" may be 1.234 or 1234.*thousands separators'),
        (spreadsheet.number_spelling, ["1.5", "2.5", "1,5"], '"1.5" on line 2 and "1,5" on line 4'),
        (spreadsheet.date_spelling, ["01/02/2024"], 'line 2, "01/02/2024" may be 2024-02-01 or 2024-01-02.*YYYY'),
        (spreadsheet.date_spelling, ["13/01/2024", "01/14/2024"], "mixes two spellings"),
    ],
)
def test_a_spelling_that_the_file_leaves_open_is_never_guessed(spelling, cells, message):
    with pytest.raises(Problem, match=message):
        settled(spelling, *cells)


def test_an_accent_saved_as_its_own_character_gives_the_same_name():
    assert rows("user,person,valid_from\ncafe\u0301,P,x")[0].cells["user"] == "caf\u00e9"
