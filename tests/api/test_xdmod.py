"""ColdFront gets the right figure, or none."""

import subprocess
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from corehours.model.schedulers import Origin
from corehours.model.time import clock
from corehours.store.tables import sources
from support.coldfront import UNTOUCHED, ColdFront
from support.command import new_token, serving
from support.records import HOUR, acct, job, ms, slot
from support.site import answer, client, refusal

PATH = "/xdmod/controllers/user_interface.php"
# As ColdFront 1.1.10 sends them.
SENT = {
    "aggregation_unit": "Auto",
    "display_type": "bar",
    "format": "xml",
    "operation": "get_data",
    "public_user": "true",
    "query_group": "tg_usage",
    "pi_filter": '"physics"',
    "resource_filter": '"c1"',
    "start_date": "2024-03-05",
    "end_date": "2024-12-31",
    "group_by": "pi",
    "realm": "Jobs",
    "statistic": "total_cpu_hours",
}
GPU = {"statistic": "total_gpu_hours"}


def ask(site, headers=None, auth=None, **changed):
    sent = {name: value for name, value in (SENT | changed).items() if value is not None}
    return site.http.get(PATH, params=sent, headers=headers, auth=auth)


def cells(response):
    assert response.status_code == 200, response.text
    (row,) = ElementTree.fromstring(response.text).find("rows")
    return [cell.find("value").text for cell in row.findall("cell")]


def hours(site, **changed):
    return float(cells(ask(site, **changed))[1])


def doubt(site, **changed):
    status, code, message = refusal(ask(site, **changed))
    assert (status, code) == (409, "INCOMPLETE")
    return message


def on(day, cores=1, gpus=0, **fields):
    """An hour's run on a day of March 2024."""
    known = {"gpus": gpus, "gpu_ms": None if gpus is None else gpus * HOUR}
    return job(f"2024-03-{day:02}T10:00", f"2024-03-{day:02}T11:00", cores, **known, **fields)


@pytest.fixture
def set_time(monkeypatch):
    return lambda moment: monkeypatch.setattr(clock, "now", lambda: ms(moment))


@pytest.fixture
def used(embedded, set_time):
    """At noon on 7 March, physics has used 1, 2 and 4 core-hours on three days, and 3 GPU-hours on the second."""
    set_time("2024-03-07T12:00")
    embedded.load(on(5, 1), on(6, 2, gpus=3), on(7, 4), on(6, 100, account="music", user_name="user02"))
    return embedded


def test_both_dates_are_included_and_either_may_be_missing(used):
    assert (hours(used), hours(used, **GPU)) == (7, 3)
    assert hours(used, start_date="2024-03-06", end_date="2024-03-06") == 2
    assert hours(used, start_date=None, end_date="2024-03-06") == 3
    assert hours(used, end_date=None) == hours(used, end_date="9999-12-31") == 7
    assert hours(used, pi_filter='"music"', start_date="2024-03-07") == 0


def test_days_are_those_of_the_reporting_zone(embedded, set_time):
    embedded.restart(timezone="America/New_York")
    set_time("2024-03-07T12:00")
    embedded.load(job("2024-03-05T06:00", "2024-03-05T07:00"), job("2024-03-06T03:00", "2024-03-06T08:00", 10))
    assert hours(embedded, end_date="2024-03-05") == 1 + 20


def test_clusters_add_up_and_none_counts_twice(used):
    used.load(on(5, 16), on(6, 16), on(7, 16), cluster="c2")
    used.load(*(on(day, account="music") for day in (5, 6, 7)), cluster="c3")
    assert hours(used, resource_filter='"c1,c2,c1,c3"') == 7 + 48


def test_a_running_job_counts_as_far_as_it_was_seen(used, set_time):
    used.load(job("2024-03-07T08:00", cores=10, seen="2024-03-07T11:30"))
    assert hours(used) == 7 + 35
    assert ElementTree.fromstring(ask(used).text).find("warning").get("code") == "STILL_RUNNING"
    set_time("2024-04-01")
    assert "had not ended" in doubt(used, end_date="2024-03-07")


def test_an_allocation_that_starts_before_the_first_record_counts_from_there_and_says_so(used):
    early = {"start_date": "2024-01-01"}
    assert hours(used, **early) == 7
    assert "begin on 2024-03-05" in ElementTree.fromstring(ask(used, **early).text).findtext("warning")
    assert "begin on 2024-03-05" in doubt(used, pi_filter='"music"', **early, **GPU)
    assert "Nothing is known" in doubt(used, **early, end_date="2024-02-01")

    used.restart(clusters={"c1": {"since": "2024-02-01"}})
    assert "2024-02-01 through 2024-03-04" in doubt(used, **early)
    used.restart(clusters={"c1": {"since": "2024-03-05"}})
    assert (hours(used, **early), hours(used, pi_filter='"music"', **early, **GPU)) == (7, 0)


def test_what_was_forgotten_before_the_first_record_is_missed(used):
    answer(used.http.delete("/v1/clusters/c1", params={"until": "2024-03-06"}))
    assert "`forget`" in doubt(used, start_date="2024-01-01")


def test_records_may_be_two_days_behind_and_no_more(used, set_time):
    set_time("2024-03-09T11:00")
    assert hours(used) == 7
    set_time("2024-03-09T13:00")
    assert "Nothing is known about c1" in doubt(used)
    assert hours(used, end_date="2024-03-06") == 3


def test_a_retired_cluster_counts_for_its_time(used, set_time):
    set_time("2024-03-20T12:00")
    used.load(on(19, 8), on(20, 8), cluster="c2")
    both = {"resource_filter": '"c1,c2"', "start_date": "2024-03-19"}
    assert "Nothing is known about c1" in doubt(used, **both)
    used.restart(clusters={"c1": {"until": "2024-03-07"}})
    assert hours(used, **both) == 16
    assert "Nothing is known" in doubt(used, start_date="2024-03-19")


def test_a_gap_is_refused_until_it_is_accepted(used, set_time):
    set_time("2024-03-25T12:00")
    used.load(on(25, 8))
    assert "2024-03-07 12:00 to 2024-03-25" in doubt(used)
    answer(used.http.post("/v1/acceptances", params={"code": "GAP", "period": "2024-03", "note": "down"}))
    assert hours(used) == 15


def test_a_record_that_was_set_aside_or_a_source_that_fails_is_refused(used):
    used.restart(clusters={"c1": {"scheduler": "LSF"}})
    with used.service.administering() as session:
        sources.note_poll(session, "c1", "logs", ms("2024-03-07"), "no such file")
    assert "logs of c1 cannot be read" in doubt(used)
    used.imported(acct(on(5), on(6)) + b'"JOB_FINISH" "10.1" 1709722800 broken\n' + acct(on(7)), "c2")
    assert "could not be read" in doubt(used, resource_filter='"c2"')


def test_a_log_may_be_below_a_profile_only_on_the_last_days(used, set_time):
    used.restart(clusters={"moab": {"origins": ["MOAB_EVENTS"]}})
    used.load(*(on(day, origin=Origin.MOAB_EVENTS) for day in (5, 6, 7)), cluster="moab")
    used.load(slot("2024-03-07T10:00", 50, "ACCOUNT", "physics"), cluster="moab")
    assert hours(used, resource_filter='"moab"') == 3
    set_time("2024-03-10T12:00")
    used.load(*(on(day, origin=Origin.MOAB_EVENTS) for day in (8, 9, 10)), cluster="moab")
    assert "shows over" in doubt(used, resource_filter='"moab"')


def test_gpus_that_are_not_recorded_are_not_zero(used):
    used.load(*(on(day, gpus=None) for day in (5, 6, 7)), cluster="none")
    assert "do not say their GPU-hours" in doubt(used, resource_filter='"c1,none"', **GPU)
    used.load(on(5, gpus=1), cluster="none")
    assert "Only some records" in doubt(used, resource_filter='"none"', **GPU)
    assert hours(used, resource_filter='"none"') == 4

    used.load(*(on(day, origin=Origin.SLURM_SACCT) for day in (5, 6, 7)), cluster="slurm")
    assert "may not be recorded" in doubt(used, resource_filter='"slurm"', **GPU)
    used.restart(clusters={"slurm": {"capacity": [{"cores": 10, "gpus": 0}]}})
    assert hours(used, resource_filter='"slurm"', **GPU) == 0


def test_a_cluster_that_knows_no_accounts_or_has_no_records_is_not_left_out(used):
    used.restart(clusters={"new": {"scheduler": "LSF"}})
    used.load(*(on(day, account=None) for day in (5, 6, 7)), cluster="bare")
    assert "cannot be filtered by account" in doubt(used, resource_filter='"c1,bare"')
    assert "Nothing is known about new" in doubt(used, resource_filter='"c1,new"')


def test_what_is_not_known_or_not_understood_is_refused_by_name(used):
    cloud = {"realm": "Cloud", "statistic": "cloud_core_time", "project_filter": "physics", "pi_filter": None}
    for changed, status, words in [
        ({"pi_filter": '"phisics"'}, 404, '"phisics"'),
        ({"pi_filter": '"physics,music"'}, 404, '"physics,music"'),
        ({"pi_filter": '""'}, 404, "No record has the account"),
        ({"pi_filter": "a\0"}, 400, "no name can have"),
        ({"pi_filter": None}, 400, "pi_filter is required"),
        ({"resource_filter": '"c1,c9"'}, 400, 'Unknown cluster "c9"'),
        ({"resource_filter": '""'}, 400, "Unknown cluster"),
        ({"queue_filter": "gpu"}, 400, 'Unknown parameter "queue_filter"'),
        ({"statistic": "total_su"}, 400, 'Unknown statistic "total_su"'),
        ({"group_by": "person"}, 400, "Unknown group_by"),
        (cloud, 400, "Only the realm Jobs"),
        ({"realm": "Storage", "statistic": "avg_physical_usage"}, 400, "Only the realm Jobs"),
        ({"end_date": "2024-02-30"}, 400, "end_date must be a date"),
        ({"end_date": "2024-03-04"}, 400, "end_date is before start_date"),
        ({"start_date": "2024-03-08"}, 409, "has not begun"),
    ]:
        found, _, message = refusal(ask(used, **changed))
        assert (found, words in message) == (status, True), (changed, message)


def test_names_stay_text(used):
    name = '</value></cell><cell>&"é\x01'
    used.load(on(6, 9, account=name))
    assert cells(ask(used, pi_filter=f'"{name}"')) == [name.replace("\x01", "\ufffd"), "9.000000"]


def test_the_token_may_be_a_password_on_this_route_alone(used):
    login = ("coldfront", used.token()["authorization"].removeprefix("Bearer "))
    with client(used.url) as http:
        assert cells(http.get(PATH, params=SENT, auth=login)) == ["physics", "7.000000"]
        assert http.get("/v1/usage", auth=login).status_code == 401
        for headers in ({}, {"authorization": "Basic"}, {"authorization": b"Basic \xe9!"}):
            assert refusal(http.get(PATH, params=SENT, headers=headers))[0] == 401
        wrong = http.get(PATH, params=SENT, auth=("coldfront", login[1] + "x"))
        assert (wrong.status_code, login[1] in wrong.text) == (401, False)
        used.http.delete("/v1/tokens/reader")
        assert http.get(PATH, params=SENT, auth=login).status_code == 401


def test_a_token_gets_an_account_whole_or_not_at_all(used, tmp_path):
    (people := tmp_path / "people.csv").write_text("user,unit\nuser01,science\n")
    used.restart(people=str(people))
    # The admin asks first, so that the cache holds the whole answers.
    assert (hours(used), hours(used, pi_filter='"music"')) == (7, 100)
    own = used.token("own", accounts=["physics"], clusters=["c1"])
    assert hours(used, headers=own) == 7
    assert [refusal(ask(used, own, pi_filter=name))[0] for name in ("music", "nothing")] == [403, 403]
    for limit in ({"users": ["user01"]}, {"units": ["science"]}, {"role": "importer"}):
        assert refusal(ask(used, used.token(*limit, **limit)))[0] == 403

    before = ask(used, own, resource_filter='"c1,c2"')
    used.load(on(6), cluster="c2")
    assert refusal(ask(used, own, resource_filter='"c1,c2"')) == refusal(before)


def test_an_answer_is_cached_until_a_load_changes_it(site, set_time):
    set_time("2024-03-05T12:00")
    site.load(on(5, 2))
    assert hours(site) == 2
    assert "hit" in ask(site).headers["cache-status"]
    set_time("2024-03-05T12:30")
    site.load(job("2024-03-05T12:00", "2024-03-05T12:15", 4))
    assert hours(site) == 3


@pytest.mark.thorough
def test_the_real_coldfront_syncs_what_is_known_and_keeps_the_rest(tmp_path):
    def day(offset):
        return str(today + timedelta(days=offset))

    def run(offset, cores, gpus=0):
        return job(f"{day(offset)}T10:00", f"{day(offset)}T11:30", cores, gpus=gpus, gpu_ms=gpus * HOUR * 3 // 2)

    today, coldfront = datetime.now(UTC).date(), ColdFront(tmp_path / "coldfront")
    coldfront.allocate(
        {
            "under way": ("physics", ["c1"], day(-100), day(265)),
            "two clusters": ("physics", ["c1", "c2", "c1"], day(-3), day(265)),
            "one day": ("physics", ["c1"], day(-2), day(-2)),
            "no dates": ("physics", ["c2"], None, None),
            "unknown account": ("phisics", ["c1"], day(-3), day(265)),
            "unknown cluster": ("physics", ["c1", "c9"], day(-3), day(265)),
            "unknown time": ("physics", ["c1"], day(-100), day(-50)),
        }
    )
    logs = {"c1": acct(run(-3, 1), run(-2, 2, gpus=2), run(-1, 4)), "c2": acct(*(run(-n, 8, 1) for n in (3, 2, 1)))}
    with serving(stderr=subprocess.PIPE, timezone="UTC") as server:
        with client(server.url, new_token("loader", "--role", "importer")) as http:
            for cluster, log in logs.items():
                answer(http.post(f"/v1/clusters/{cluster}/imports", params={"create": True}, content=log))
        token = new_token("coldfront")

        def sync(statistic, password=token, **options):
            url = server.url.replace("//", f"//coldfront:{password}@" if password else "//") + "/xdmod"
            arguments = ("--sync", "--statistic", statistic, "--verbosity", "2")
            return coldfront.run("xdmod_usage", *arguments, XDMOD_API_URL=url, **options).stderr

        assert "unknown or revoked" in sync("total_cpu_hours", "wrong")
        assert "Only the realm Jobs" in sync("cloud_core_time")
        assert "Only the realm Jobs" in sync("total_storage", check=False)
        assert set(coldfront.used().values()) == {(UNTOUCHED, UNTOUCHED)}
        sync("total_cpu_hours")
        (coldfront.folder / ".netrc").write_text(f"machine 127.0.0.1 login coldfront password {token}\n")
        assert token not in sync("total_acc_hours", password=None)
        server.terminate()
        served = server.stderr.read()

    assert coldfront.used() == {
        "under way": (10.5, 3),
        "two clusters": (10.5 + 36, 3 + 4.5),
        "one day": (3, 3),
        "no dates": (36, 4.5),
        **dict.fromkeys(["unknown account", "unknown cluster", "unknown time"], (UNTOUCHED, UNTOUCHED)),
    }
    assert (f"coldfront GET {PATH} 200" in served, token in served) == (True, False)
