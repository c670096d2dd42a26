from lxml import etree

from corehours.adapters.moab import FORMATS
from corehours.demo.writers.moab_profiles import profile_xml
from corehours.model.enums import Result
from corehours.model.records import Run
from corehours.model.schedulers import Origin
from support.reading import records_of

(PROFILE,) = (kind for kind in FORMATS if kind.name == "moab-profile")

SINCE = 1_767_225_600_000  # 2026-01-01 00:00 UTC
UNTIL = SINCE + 4 * 3_600_000


def run(result=Result.COMPLETED, user_name="user01", cores=2, **fields):
    """Its moments are given in minutes from SINCE."""
    fields = {name: SINCE + value * 60_000 if name.endswith("_at") else value for name, value in fields.items()}
    return Run(Origin.PBS_LOG, "1", 0, "1", result, user_name=user_name, cores=cores, **fields)


def series(*runs):
    return dict(etree.fromstring("".join(profile_xml(runs, "user", SINCE, UNTIL, 64))).find("user/Profile").attrib)


def test_a_run_accrues_while_it_runs_and_is_booked_at_its_moments():
    assert series(
        run(submitted_at=30, started_at=90, ended_at=195, time_limit_ms=12_600_000, cpu_us=6_300_000_000)
    ) == {
        "Count": "4",
        "MaxCount": "4",
        "SpecDuration": "3600",
        "StartTime": "1767225600,1767236400",
        "Duration": "3600*4",
        "IC": "120*4",
        "TPC": "7680*4",
        "TPSD": "0,3600.00,7200.00,1800.00",
        "TPSU": "0,1800.00,3600.00,900.00",
        "TAPC": "0,120,240,60",
        "TQJC": "1,0*3",
        "TSubmitJC": "1,0*3",
        "TSubmitPH": "7.00,0*3",
        "TStartJC": "0,1,0*2",
        "TStartQT": "0,3600,0*2",
        "TJC": "0*3,1",
        "TNJC": "0*3,2",
        "TET": "0*3,6300.00",
        "TRT": "0*3,12600.00",
        "TPSE": "0*3,12600.00",
        "TPSR": "0*3,25200.00",
        "TQT": "0*3,3600",
        "MQT": "0*3,3600",
        "TXF": "0*3,0.79",
        "MXF": "0*3,0.79",
        "TJA": "0*3,0.50",
    }


def test_runs_are_cut_at_the_edges():
    found = series(run(submitted_at=-90, started_at=-30, ended_at=500), run(started_at=-60, ended_at=-1))
    assert (found["TPSD"], found["TStartJC"], found["TJC"], found["TQJC"]) == ("7200.00*4", "0*4", "0*4", "0*4")


def test_a_running_job_accrues_until_it_was_seen():
    found = series(run(Result.RUNNING, submitted_at=0, started_at=0, seen_at=70))
    assert (found["TPSD"], found["TJC"]) == ("7200.00,1200.00,0*2", "0*4")


def test_a_job_that_never_started_only_queues():
    found = series(
        run(Result.CANCELLED, cores=None, submitted_at=10, ended_at=130),
        run(Result.WAITING, cores=None, submitted_at=70, seen_at=240),
    )
    assert (found["TQJC"], found["TSubmitJC"], found["TJC"], found["TPSD"]) == ("1,2,1*2", "1*2,0*2", "0*4", "0*4")


def test_a_requeued_run_is_a_start_but_no_submit_or_end():
    found = series(run(Result.REQUEUED, submitted_at=0, started_at=0, ended_at=30))
    assert (found["TStartJC"], found["TSubmitJC"], found["TJC"]) == ("1,0*3", "0*4", "0*4")


def test_the_reader_takes_what_is_written():
    runs = [run(queue=queue, started_at=10, ended_at=40) for queue in ('a&"b"', "long", "long", None)]
    figures = records_of(PROFILE, "".join(profile_xml(runs, "class", SINCE, SINCE + 3_600_000, 64, 1800)))
    assert [(figure.queue, figure.core_ms) for figure in figures] == [
        ('a&"b"', 2_400_000),
        ('a&"b"', 1_200_000),
        ("long", 4_800_000),
        ("long", 2_400_000),
    ]


def test_no_runs_give_an_empty_document():
    assert "".join(profile_xml([], "qos", SINCE, UNTIL, 64)) == "<Data></Data>\n"
