import pytest

from corehours.adapters.moab.events import FORMAT
from corehours.model.records import Run, SetAside
from support.reading import records_of
from support.samples import sample

LAYOUTS = ["positional", "keyvalue"]


def log(layout):
    return sample(f"moab/written/events-{layout}.Tue_Mar_05_2024")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_written_logs_give_their_four_jobs(layout):
    records = records_of(FORMAT, log(layout))
    last = {run.job_id: run for run in records if isinstance(run, Run)}
    assert not any(isinstance(record, SetAside) for record in records)
    assert {
        job: (run.user_name, run.cores, run.started_at, run.ended_at, run.core_ms, run.result, run.exit_code)
        for job, run in last.items()
    } == {
        "101": ("user01", 4, 1709597400_000, 1709601000_000, 14_400_000, "COMPLETED", 0),
        "102": ("user02", 16, 1709598600_000, 1709599510_000, 14_560_000, "CANCELLED", 271),
        "103": ("user01", None, None, 1709598900_000, 0, "CANCELLED", None),
        "104[1]": ("user02", 2, 1709599800_000, None, 2_400_000, "RUNNING", None),
    }


def test_both_layouts_give_the_same_records():
    assert records_of(FORMAT, log("positional")) == records_of(FORMAT, log("keyvalue"))


def test_no_other_sample_is_recognised():
    files = [path for path in sample("").rglob("*") if path.is_file()]
    found = {path for path in files if FORMAT.recognises(path.read_bytes()[: 1 << 16].decode(errors="replace"))}
    assert found == set(map(log, LAYOUTS))


@pytest.mark.parametrize("order", [1, -1])
def test_the_profile_and_the_logs_of_one_morning_count_once(site, order):
    for path in [sample("moab/written/profile-user.xml"), *map(log, LAYOUTS)][::order]:
        site.imported(path)
    assert site.total(period="2024-03-05") * 3600 == pytest.approx(31_360)
    assert site.total("jobsEnded", period="2024-03-05") == 3
    assert "ORIGINS_DISAGREE" in site.codes(period="2024-03-05")
