import io
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.lsf.rtm import FORMATS
from corehours.model.enums import Result
from corehours.model.errors import Code, Problem
from corehours.model.findings import FindingCode
from corehours.model.records import Figure, LoadFinding, SetAside, Skipped
from corehours.model.schedulers import Origin
from support.reading import records_of
from support.samples import sample

(RTM,) = FORMATS
ROW = {
    "clustername": "north",
    "user": "user07",
    "queue": "long",
    "app": "Not Collected",
    "projectName": "optics",
    "exec_host": "N/A",
    "result": "ENDED",
    "total_jobs": "3",
    "total_slots": "12",
    "wall_time": "8000",
    "gpu_wall_time": "60",
    "system_time": "20.5",
    "user_time": "3979.5",
    "core_eff": "50",
    "interval_start": "2023-04-07",
    "interval_end": "2023-04-08",
}


def export(*changes, delimiter=",", without=()):
    names = [name for name in ROW if name not in without]
    table = [names, *([(ROW | change)[name] for name in names] for change in changes)]
    return "".join(delimiter.join(f'"{cell}"' for cell in cells) + "\n" for cells in table)


def read(text, zone="UTC", cluster="north"):
    return list(RTM.read(io.StringIO(text, newline="\n"), Hints(ZoneInfo(zone), 1, cluster=cluster)))


def dates(start, end):
    return {"interval_start": start, "interval_end": end}


def at(moment):
    return int(datetime.fromisoformat(moment).timestamp()) * 1000


def test_a_row_is_a_figure_of_its_local_day():
    assert read(export({}), "Asia/Tokyo") == [
        Figure(
            Origin.RTM_DAILY,
            "ACCOUNT,QUEUE,RESULT,USER",
            '["user07","long","optics","COMPLETED"]',
            at("2023-04-07T00:00+09:00"),
            at("2023-04-08T00:00+09:00"),
            0,
            user_name="user07",
            queue="long",
            account="optics",
            result=Result.COMPLETED,
            ended=3,
            slots=12,
            core_ms=8_000_000,
            gpu_ms=60_000,
            cpu_us=4_000_000_000,
            system_us=20_500_000,
        )
    ]


def test_an_export_gives_its_totals():
    failed = {"exec_host": "n1", "result": "EXITED", "wall_time": "70"}
    rows = {"exec_host": "n1"}, {"exec_host": "n2", "total_jobs": "0"}, failed
    figures = records_of(RTM, export(*rows))
    assert [figure.result for figure in figures] == [Result.COMPLETED, Result.COMPLETED, Result.FAILED]
    assert sum(figure.ended for figure in figures) == 6
    assert sum(figure.core_ms for figure in figures) == 16_070_000


def test_no_other_sample_is_taken_for_an_export():
    def head(path):
        with path.open("rb") as file:
            return file.read(1 << 16).decode("utf-8-sig", "replace")

    recognised = [path.name for path in sample("").rglob("*") if path.is_file() and RTM.recognises(head(path))]
    assert recognised == ["rtm-daily-stats.csv"]


def test_a_row_with_everything_rolled_up_has_an_empty_view():
    (figure,) = read(export(dict.fromkeys(("clustername", "user", "queue", "projectName", "result"), "N/A")))
    assert (figure.view, figure.result, figure.ended) == ("", None, 3)


def test_gpu_time_is_unknown_without_its_column():
    assert read(export({}, without=["gpu_wall_time", "app"]))[0].gpu_ms is None


def test_names_that_join_to_the_same_text_stay_apart():
    first, second = read(export({"user": "a,b", "queue": "c"}, {"user": "a", "queue": "b,c"}))
    assert first.key != second.key


def test_the_day_on_which_the_clocks_go_forward_starts_a_date_early_in_rtm():
    text = export(dates("2023-03-25", "2023-03-27"))
    (figure,) = read(text, "Europe/Berlin")
    assert (figure.starts_at, figure.ends_at) == (at("2023-03-26T00:00+01:00"), at("2023-03-27T00:00+02:00"))
    with pytest.raises(Problem, match="time zone is not UTC"):
        read(text)


@pytest.mark.parametrize(
    "change",
    [
        dates("07/04/2023", "08/04/2023"),
        dates("4/7/23", "4/8/23"),
        {"system_time": "20,5", "user_time": "3.979,5", "wall_time": "8.000"},
        {"system_time": "20.500", "user_time": "3979.500", "wall_time": "8,000", "result": "Done"},
    ],
)
def test_a_spreadsheets_spelling_gives_the_same_figure(change):
    assert read("April\n\n" + export(change, delimiter=";")) == read(export({}))


def test_whole_columns_and_core_eff_settle_a_separator():
    plain = {"system_time": "0", "user_time": "4"}
    assert read(export(plain | {"wall_time": "8.250"} | {"core_eff": ""}))[0].core_ms == 8_250_000
    assert read(export(plain | {"user_time": "4.000"}))[0].cpu_us == 4_000_000_000
    assert read(export(plain | {"user_time": "4.000", "wall_time": "8"}))[0].cpu_us == 4_000_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dates("N/A", "N/A"), "summarized.*turn Summarize off"),
        (dates("2023-04-01", "2023-04-08"), "Line 2 covers several days"),
        ({"system_time": "0", "user_time": "4.000", "core_eff": ""}, 'line 2, "4.000" may be'),
    ],
)
def test_an_export_that_cannot_be_placed_or_read_is_refused(change, message):
    with pytest.raises(Problem, match=message) as refusal:
        read(export(change))
    assert refusal.value.code is Code.BAD_INPUT


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"wall_time": "1.23E+11"}, "dropped its last digits"),
        ({"wall_time": "####"}, "no number"),
        ({"wall_time": "9" * 25}, "impossibly large"),
        ({"system_time": "-1"}, "negative"),
        ({"total_jobs": "1.5"}, "no whole number"),
        ({"user_time": "3,979,125"}, "disagrees with core_eff"),
        ({"user": ""}, "user is empty"),
        ({"result": "LOST"}, "LOST"),
        ({"projectName": 'a"b'}, "quote"),
        (dates("2023-04-07", "2023-04-07"), "the day after"),
        (dates("0001-01-01", "0001-01-02"), "between 1971"),
        (dates("", ""), "no date"),
    ],
)
def test_a_bad_row_is_set_aside_and_the_rest_loads(change, cause):
    aside, figure = read(export(change, {"user": "user08"}))
    assert (aside.line, figure.user_name) == (2, "user08")
    assert cause in aside.cause


def test_an_export_pasted_twice_counts_once():
    assert read(export({}) * 2) == [Skipped("repeated row"), *read(export({}))]


def test_of_two_copies_that_differ_the_larger_counts_in_either_order():
    for changes in ([{}, {"wall_time": "9000"}], [{"wall_time": "9000"}, {}]):
        aside, figure = read(export(*changes))
        assert (type(aside), figure.core_ms) == (SetAside, 9_000_000)


def test_totals_and_started_rows_are_not_counted():
    total = dict.fromkeys(ROW, "") | {"clustername": "Summe", "wall_time": "8000"}
    assert [type(record) for record in read(export({}, {"result": "STARTED"}, total))] == [Skipped, Skipped, Figure]


def test_a_user_may_be_called_total():
    assert read(export({"user": "total"}))[0].user_name == "total"


def test_of_several_clusters_only_the_one_named_loads():
    text = export({}, {"clustername": "south", "total_jobs": "5"})
    skipped, figure = read(text, cluster="south")
    assert (skipped, figure.ended) == (Skipped("another cluster"), 5)
    with pytest.raises(Problem, match='"north", "south", and none is "west"'):
        read(text, cluster="west")
    assert read(export({}), cluster="west") == read(export({}))


@pytest.mark.parametrize(("count", "copies", "warned"), [(999, 1, 0), (1000, 1, 1), (1000, 2, 1), (1001, 1, 0)])
def test_an_export_as_long_as_rtms_limit_may_be_cut(count, copies, warned):
    records = read(export(*({"user": f"user{n}"} for n in range(count))) * copies)
    assert [record.code for record in records if isinstance(record, LoadFinding)] == [
        FindingCode.POSSIBLY_LOST
    ] * warned


def test_serial_day_numbers_are_refused_as_such():
    with pytest.raises(Problem, match=r'line 2, "45023" is a spreadsheet.s day number'):
        read(export(dates("45023", "45024")))


def test_rows_of_one_day_that_are_not_added_up_are_pointed_out():
    def doubts(text):
        return [record.message for record in read(text) if isinstance(record, LoadFinding)]

    named_so = {"projectName": "N/A", "total_jobs": "1"}
    [message] = doubts(export({}, named_so))
    assert "Lines 2 and 3" in message
    assert doubts(export({}) + export(named_so)) == doubts(export({}, {"projectName": "N/A"})) == []


def test_a_cut_export_puts_all_its_days_in_doubt_and_mixed_groupings_their_own():
    def stretches(*rows):
        return [record.stretch for record in read(export(*rows)) if isinstance(record, LoadFinding)]

    april_7, day, ninth = 1_680_825_600_000, 86_400_000, dates("2023-04-09", "2023-04-10")
    assert stretches(ninth, *({"user": f"user{n}"} for n in range(999))) == [(april_7, april_7 + 3 * day)]
    assert stretches({}, ninth, ninth | {"projectName": "N/A", "wall_time": "4000", "core_eff": "100"}) == [
        (april_7 + 2 * day, april_7 + 3 * day)
    ]
