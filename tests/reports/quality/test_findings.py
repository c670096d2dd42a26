import pytest

from corehours.model.samples import Size, Snapshot, Statistics, Topic
from corehours.model.schedulers import Origin, Scheduler
from support.inputs import made_up
from support.records import HOUR, acct, job, ms, slot
from support.samples import sample


def found(site, code, **question):
    return [row["message"] for row in site.get("findings", **question)["rows"] if row["code"] == code]


def statistics(at, since, **attributes):
    return Snapshot(Topic.STATISTICS, "showstats", ms(at), Statistics(ms(since), attributes))


def test_sound_data_has_no_findings(site):
    site.restart(clusters={"c1": {"capacity": [{"cores": 4}]}})
    site.load(job(cores=4, cpu_us=4 * HOUR * 1000, origin=Origin.PBS_LOG))
    site.load(slot(core_hours=4, cpu_us=4 * HOUR * 1000), slot(core_hours=3.9, view="USER"))
    assert site.get("findings")["rows"] == []


def test_reconciliation_puts_origins_and_credential_types_side_by_side(site):
    site.load(job("2024-03-04T23:00", "2024-03-05T02:00", cores=4, origin=Origin.PBS_LOG))
    site.load(slot(core_hours=10, ended=1), slot(core_hours=6, view="QUEUE"))
    rows = site.get("reconciliation", cluster="c1")["rows"]
    assert [(row["start"][:10], row["spread"]) for row in rows] == [("2024-03-04", None), ("2024-03-05", 0.4)]
    assert [tuple(figure.values()) for figure in rows[1]["figures"]] == [
        ("PBS_LOG", None, 8, 1),
        ("MOAB_PROFILE", "GROUP", 10, 1),
        ("MOAB_PROFILE", "CLASS", 6, 0),
    ]
    [origins], [types] = found(site, "ORIGINS_DISAGREE"), found(site, "CREDENTIAL_TYPES_DISAGREE")
    assert "2024-03-05, core-hours differ by 20.0%: PBS_LOG 8.00, MOAB_PROFILE 10.00" in origins
    assert "40.0%: GROUP 10.00, CLASS 6.00" in types
    site.restart(tolerated_spread=0.3)
    assert found(site, "ORIGINS_DISAGREE") == []


def test_the_profile_and_the_event_log_of_one_morning(site):
    site.imported(made_up("moab/profile-user.xml"))
    site.imported(made_up("moab/events.Fri_Jun_14_2024"))
    [day] = site.get("reconciliation", cluster="c1", period="2024-06-14")["rows"]
    # The profile also has 900 core-seconds of a job that has not ended.
    assert [round(figure["coreHours"] * 3600) for figure in day["figures"]] == [18_600, 19_500]
    assert day["spread"] == pytest.approx(900 / 19_500)


def test_use_above_what_was_dedicated(site):
    site.load(slot(core_hours=2, cpu_us=3 * HOUR * 1000))
    site.load(job(job_id=77, cpu_us=8 * HOUR * 1000), cluster="lsf")
    assert "group group01 used 3.00 core-hours with 2.00" in found(site, "USED_ABOVE_DEDICATED", cluster="c1")[0]
    assert "such as 77, used 8.00 CPU-hours with 1.00" in found(site, "USED_ABOVE_DEDICATED", cluster="lsf")[0]


@pytest.mark.parametrize(
    ("find", "name", "excess"), [(made_up, "showstats.xml", "250"), (sample, "showstats-busy.xml", "153,246")]
)
def test_moabs_own_statistics_claim_more_use_than_was_dedicated(site, find, name, excess):
    site.imported(find(f"moab/{name}"))
    assert f" {excess} above GPHDed" in found(site, "USED_ABOVE_DEDICATED")[0]


def test_more_dedicated_than_the_cluster_has_by_its_scheduler_or_its_settings(site):
    site.load(job(cores=300, origin=Origin.PBS_LOG), slot(core_hours=12))
    assert found(site, "DEDICATED_ABOVE_CAPACITY") == []
    site.load(Size(ms("2024-03-01T10:00"), 8), Size(ms("2024-03-01T15:00"), 10), scheduler=Scheduler.MOAB)
    messages = " ".join(found(site, "DEDICATED_ABOVE_CAPACITY"))
    assert "12.0 cores dedicated on a cluster of 10" in messages
    assert "PBS_LOG has 300 core-hours, and the cluster had 240" in messages
    assert (site.total("capacityCoreHours"), site.get("clusters")["rows"][0]["cores"]) == (240, 10)
    site.restart(clusters={"c1": {"capacity": [{"since": "2024-03-04", "cores": 100}]}})
    assert found(site, "DEDICATED_ABOVE_CAPACITY") == []


def test_gaps_in_a_log_and_in_a_profile(site):
    site.load(job(), job("2024-03-20T10:00", "2024-03-20T11:00"), cluster="lsf")
    assert "nothing for 2024-03-06 through 2024-03-19, 336 hours" in found(site, "GAP")[0]
    assert found(site, "GAP", period="2024-03-20") == []
    site.load(slot("2024-03-05T10:00"), slot("2024-03-07T15:00"))
    assert "2024-03-05 11:00 to 2024-03-07 15:00, 52.00 hours" in found(site, "GAP", cluster="c1")[0]


def test_redrocks_profile_has_a_gap(site):
    site.imported(sample("moab/profile-group-redrock.xml"))
    partial, missing = found(site, "GAP", cluster="c1")
    assert ("replies about one credential" in partial, "2011-04-12 06:00, 263 hours" in missing) == (True, True)


def test_counters_that_start_again(site):
    samples = [
        statistics("2024-03-01T10:00", "2024-01-01", TJC=500),
        statistics("2024-03-02T10:00", "2024-01-01", TJC=900),
        statistics("2024-03-03T10:00", "2024-03-03", TJC=20),
    ]
    site.load(*reversed(samples), scheduler=Scheduler.MOAB)
    [message] = found(site, "COUNTER_RESET")
    assert "2024-03-02 10:00 to 2024-03-03 10:00. TJC fell from 900 to 20." in message


def test_runs_that_never_ended(site):
    lost = {"start": "2024-03-01T10:00", "time_limit_ms": HOUR}
    site.load(job(**lost, seen="2024-03-05T10:00", job_id=1), cluster="lsf")
    site.load(job(**lost, seen="2024-03-01T10:30", job_id=2, provisional=True, origin=Origin.PBS_LOG))
    assert len(found(site, "NEVER_ENDED")) == 1
    site.load(job(origin=Origin.PBS_LOG))
    assert sorted(message[:5] for message in found(site, "NEVER_ENDED")) == ["Job 1", "Job 2"]


def test_records_set_aside_are_findings_in_pages_newest_first(site):
    backwards = [job(f"2024-03-0{day}T12:00", f"2024-03-0{day}T11:00", submit="2024-03-01T00:00") for day in (2, 9)]
    content = acct(job(cpu_us=8 * HOUR * 1000), *backwards) + b"garbage\n"
    for _ in range(2):
        site.imported(content, file="lsb.acct.3")
    first = site.get("findings", first=2)
    rows = first["rows"] + site.get("findings", first=2, after=first["next"])["rows"]
    assert [(row["code"], row["at"][:13]) for row in rows] == [
        ("END_BEFORE_START", "2024-03-09T11"),
        ("RECORD_SET_ASIDE", "2024-03-05T11"),
        ("USED_ABOVE_DEDICATED", "2024-03-05T00"),
        ("END_BEFORE_START", "2024-03-02T11"),
    ]
    assert rows[0]["message"].startswith("lsb.acct.3, line 3: job ")
    assert "ends 3,600 s before it starts" in rows[0]["message"]
    assert len(site.ask("findings", format="csv").text.splitlines()) == 5


def test_a_token_limited_to_users_cannot_read_about_whole_clusters(site):
    site.load(slot(cpu_us=9 * HOUR * 1000))
    site.load(job(), cluster="c2")
    of_user, of_cluster = site.token("a", users=["user01"]), site.token("b", clusters=["c2"])
    assert [site.ask(report, of_user, cluster="c1").status_code for report in ("findings", "reconciliation")] == [
        403,
        403,
    ]
    assert (len(site.get("findings")["rows"]), site.get("findings", headers=of_cluster)["rows"]) == (1, [])


def test_a_gap_in_one_credential_type_is_found_though_another_type_covers_it(site):
    hours = [f"2024-03-05T{hour}:00" for hour in (10, 11, 12)]
    site.load(*(slot(at) for at in hours), *(slot(at, view="USER", name="user01") for at in hours[::2]))
    [gap] = [row["message"] for row in site.get("findings")["rows"] if row["code"] == "GAP"]
    assert "USER profile has nothing for 2024-03-05 11:00 to 2024-03-05 12:00" in gap


def test_a_span_that_ends_with_a_half_read_slot_warns(site):
    site.load(slot("2024-03-05T22:00"), slot("2024-03-05T23:00", quality=60))
    span = {"since": "2024-03-05T22:00", "until": "2024-03-06", "measures": "coreHours"}
    assert site.codes(**span) == ["STILL_RUNNING"]
    site.load(slot("2024-03-05T23:00"))
    assert site.codes(**span) == []


@pytest.mark.parametrize("step", [1, -1])
def test_copies_of_a_slot_that_were_asked_for_other_attributes_are_united(site, step):
    copies = [
        slot(core_hours=2, ended=None, attribute_names="IC,TPSD", attribute_values="120,7200"),
        slot(core_ms=None, ended=3, attribute_names="IC,TJC", attribute_values="120,3"),
    ]
    for copy in copies[::step]:
        site.load(copy)
    assert (site.total(), site.total("jobsEnded")) == (2, 3)
    assert site.load(*copies).unchanged == 2
