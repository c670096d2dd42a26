"""Real logs, against totals that independent scripts gave."""

from collections import Counter

import pytest

from corehours.adapters.registry import named, recognised
from corehours.model.enums import Result
from corehours.model.history.copies import one_run, worth_keeping
from corehours.model.records import Run, SetAside
from support.reading import records_of
from support.samples import sample
from support.site import Site

PBS = named("pbs-log")
# Jobs, those that never ran, those with no allocation, users; then seconds of cores, CPU and waiting.
TOTALS = {
    "torque5-2016-06/20160604": (182, 8, 0, 27, 329391694, 138985629, 8817),
    "torque5-2016-06/20160613": (144, 94, 0, 37, 267580444, 103773018, 7855),
    "torque5-2016-06/20160616": (8, 8, 0, 3, 0, 0, 0),
    "torque5-2016-06/20160617": (146, 12, 0, 46, 54043286, 46243727, 31525840),
    "torque5-2016-06/20160618": (138, 1, 0, 25, 108078194, 65716002, 19893977),
    "torque5-2016-06/20160619": (263, 8, 0, 26, 125011692, 65239823, 5653944),
    "torque5-2016-06/20160629": (339, 52, 0, 49, 39613931, 14211670, 7867159),
    "mixed-gpu-edited.log": (9, 0, 1, 4, 7521476, 49189, 297670),
    "pbspro-2025-rerun.log": (4, 0, 0, 2, 2353, 55, 40),
    "torque-assorted-lines.log": (4, 0, 0, 4, 1731728, 1727947, 21273),
    "torque2-and-pbspro-mixed.log": (22, 0, 0, 3, 97127, 13718, 4177),
    "torque61-L-syntax.log": (2, 0, 0, 1, 2902, 253, 50),
}
DAYS = [name for name in TOTALS if name.startswith("torque5")]
BY_QUEUE = {"q72h": 554_690_254, "q24h": 175_274_093, "q7d": 148_689_598, "q1h": 37_593_368, "q21d": 7_471_928}
BY_USER = {"user011": 307_524_672, "user010": 122_707_710, "user031": 69_893_760}


def ended(*names):
    copies = {}
    for name in names:
        for record in records_of(PBS, sample(f"pbs/{name}")):
            assert not isinstance(record, SetAside)
            if isinstance(record, Run) and record.result not in (Result.RUNNING, Result.REQUEUED):
                copies.setdefault(record.key, []).append(record)
    return [one_run(run) for job in copies.values() for run in worth_keeping(job)]


def totals(runs):
    return (
        len(runs),
        sum(run.started_at is None for run in runs),
        sum(run.started_at is not None and run.cores is None for run in runs),
        len({run.user_name for run in runs}),
        sum(run.core_ms or 0 for run in runs) / 1000,
        sum(run.cpu_us or 0 for run in runs) / 1_000_000,
        sum(run.wait_ms or 0 for run in runs) / 1000,
    )


def seconds(site, **parameters):
    return {key: round((hours or 0) * 3600) for key, hours in site.by_key(**parameters).items()}


@pytest.mark.parametrize("name", TOTALS)
def test_the_totals_of_each_file(name):
    assert totals(ended(name)) == TOTALS[name]


def test_the_seven_days_together():
    runs = ended(*DAYS)
    assert totals(runs) == (1220, 183, 0, 106, 923_719_241, 434_169_869, 64_957_592)
    statuses = Counter(run.exit_code for run in runs if run.started_at)
    assert [statuses.pop(status) for status in (0, 271, 265, -11, -3, -1)] == [677, 65, 15, 49, 4, 1]
    assert statuses.total() == 226
    assert {run.result for run in runs if not run.started_at} == {Result.CANCELLED}
    assert [run.queue for run in runs if run.job_id == "20326789"] == ["q24h"]


def test_every_line_gives_one_record():
    counts = [len(records_of(PBS, sample(f"pbs/{day}"))[:-1]) for day in DAYS]
    assert counts == [1664, 651, 34, 565, 412, 1356, 1393]


def test_cores_nodes_and_gpus_of_several_sites():
    assert [(run.job_id, run.cores, run.nodes, run.gpus) for run in ended("mixed-gpu-edited.log")] == [
        ("6", 32, 4, 0),
        ("6", 32, 4, 0),
        ("6464684", 4, 1, 0),
        ("2994", 65, 5, 0),
        ("2995", 12, 2, 0),
        ("7904", None, None, 1),
        ("10711", 28, 1, 4),
        ("10712", 28, 1, None),
        ("3073070", 48, 1, 4),
    ]


def test_only_pbs_logs_are_recognised():
    for path in filter(lambda path: path.is_file(), sample("").rglob("*")):
        with path.open("rb") as file:
            head = file.read(1 << 16).decode(errors="replace")
        if path.is_relative_to(sample("pbs")) and path.suffix != ".md":
            assert recognised(head) is PBS, path
        else:
            assert not PBS.recognises(head), path


def test_usage_of_the_seven_days(site):
    for day in DAYS:
        site.imported(sample(f"pbs/{day}"))
    assert (round(site.total() * 3600), site.total("jobsEnded"), site.total("jobsNeverStarted")) == (
        923_719_241,
        1220,
        183,
    )
    assert {queue: used for queue, used in seconds(site, groupBy="queue").items() if used} == BY_QUEUE
    assert seconds(site, groupBy="user").items() >= BY_USER.items()
    assert round(sum(filter(None, site.by_key(groupBy="host").values())) * 3600) == 923_719_241
    day = {"period": "2016-06-18", "timezone": "Europe/Brussels"}
    assert round(site.total(**day) * 3600) == 108_326_814
    assert "STILL_RUNNING" in site.codes(**day)


@pytest.mark.thorough
def test_order_and_repetition_change_no_answer(tmp_path, database_url):
    with Site(tmp_path / "site", database_url=database_url, timezone="Europe/Brussels") as site:
        for cluster, days in {"once": DAYS, "back": DAYS[::-1], "twice": DAYS * 2}.items():
            for day in days:
                site.imported(sample(f"pbs/{day}"), cluster)
        question = {"interval": "day", "groupBy": "queue,result", "measures": "coreHours,jobsEnded,waitHours"}
        once, back, twice = (site.get("usage", cluster=name, **question) for name in ("once", "back", "twice"))
        assert once["rows"] == back["rows"] == twice["rows"]
        assert str(once["warnings"]) == str(back["warnings"]).replace("back", "once")
        assert round(site.total(cluster="back", period="2016-06-18") * 3600) == 108_326_814


def test_a_rerun_adds_usage_but_no_job(site):
    site.imported(sample("pbs/pbspro-2025-rerun.log"))
    assert (round(site.total() * 3600), site.total("jobsStarted"), site.total("jobsEnded")) == (2358, 5, 4)


@pytest.mark.parametrize("order", [1, -1])
def test_a_moab_profile_and_a_pbs_log_share_a_cluster(site, order):
    for name in ["moab/profile-group-redrock.xml", "pbs/pbspro-2025-rerun.log"][::order]:
        site.imported(sample(name))
    assert site.total() * 3600 == pytest.approx(8_156_538.61 + 2358)
    assert list(site.by_key(groupBy="scheduler")) == ["MOAB"]
