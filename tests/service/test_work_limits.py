"""No file, and no record, costs far more than its size or keeps sound records out."""

import gzip

import pytest

from corehours.model.errors import Code, Problem
from corehours.model.plausibility import LARGEST_AMOUNT, LARGEST_COUNT
from corehours.model.schedulers import Origin
from corehours.store.tables import versions
from support.clients import lower
from support.everything import PRICES, answers, fill
from support.records import HOUR, acct, job, slot
from support.site import answer, refusal

SACCT = "JobID|User|Submit|Start|End|State|AllocTRES\n"
THREE_DAYS = "2024-03-05T00:00:00|2024-03-05T00:00:00|2024-03-08T00:00:00"


def profiles(users, slots, more=""):
    times = f'StartTime="1500001200,{1500001200 + (slots - 1) * 1800}" SpecDuration="1800"'
    each = "".join(f'<user ID="u{n}"><Profile {times} IC="1*{slots}" TPSD="1*{slots}" {more}/></user>' for n in users)
    return f"<Data>{each}</Data>".encode()


def following(site, folder):
    site.restart(clusters={"c1": {"scheduler": "LSF", "logs": [str(folder)], "commands": False}})


def test_a_tiny_profile_cannot_store_a_great_many_rows(embedded):
    status, code, message = refusal(embedded.upload(profiles("ab", 110_000)))
    assert (status, code, "records for each of its bytes" in message) == (413, "TOO_LARGE", True)
    assert embedded.get("clusters")["rows"] == []


def test_long_rows_count_as_several(embedded):
    wide = " ".join(f'{"A" * 90}{n}="1*5000"' for n in range(300))
    assert refusal(embedded.upload(gzip.compress(profiles("a", 5000, wide))))[1] == "TOO_LARGE"


def test_a_file_that_is_mostly_bad_is_given_up(embedded):
    content = gzip.compress(acct(job()) + b'"JOB_FINISH" "x"\n' * 11_000)
    status, code, message = refusal(embedded.upload(content))
    assert (status, code, "Over 10,000" in message, "line 2:" in message) == (422, "BAD_INPUT", True, True)
    assert embedded.get("clusters")["rows"] == []


def test_as_many_bad_records_among_more_sound_ones_are_only_set_aside(embedded, monkeypatch):
    lower(monkeypatch, "BAD_RECORDS", 5)
    receipt = embedded.imported(acct(*(job() for _ in range(10))) + b'"JOB_FINISH" "x"\n' * 10)
    assert (receipt["new"], receipt["setAside"]) == (10, 10)


def test_a_followed_file_that_is_given_up_holds_up_no_other_and_loads_once_mended(embedded, tmp_path, monkeypatch):
    lower(monkeypatch, "BAD_RECORDS", 5)
    (logs := tmp_path / "logs").mkdir()
    (logs / "lsb.acct.1").write_bytes((first := acct(job())) + b'"JOB_FINISH" "x"\n' * 10)
    (logs / "lsb.acct").write_bytes(acct(job(cores=2)))
    following(embedded, logs)
    [polled] = answer(embedded.http.post("/v1/collections"))["rows"]
    assert ("lsb.acct.1" in polled["error"], "given up" in polled["error"], embedded.total()) == (True, True, 3)
    (logs / "lsb.acct.1").write_bytes(first + acct(job(cores=4)))
    [polled] = answer(embedded.http.post("/v1/collections"))["rows"]
    assert (polled["error"], embedded.total()) == (None, 7)


def test_memory_that_no_node_has_is_set_aside_and_the_rest_loads(site):
    absurd = [f"{n}|ann|{THREE_DAYS}|COMPLETED|cpu=1,mem=4294967294M,node=1\n" for n in range(1, 13)]
    whole_machine = f"13|ann|{THREE_DAYS}|COMPLETED|cpu=9000,mem=4294967294M,node=9000\n"
    receipt = site.imported((SACCT + "".join(absurd) + whole_machine).encode())
    assert (receipt["new"], receipt["setAside"], site.total()) == (1, 12, 9000 * 72)


def test_sums_past_64_bits_stay_exact_and_fail_no_report(site):
    site.restart(**PRICES)
    fill(site, "lsf", "moab", "own")
    amounts = ("core_ms", "gpu_ms", "node_ms", "memory_mib_ms", "cpu_us", "wait_ms", "time_limit_ms")
    largest = dict.fromkeys(amounts, LARGEST_AMOUNT) | dict.fromkeys(("jobs", "requested_cores"), LARGEST_COUNT)
    for _ in range(2):
        site.load(*(job(user_name="huge", submit="2024-03-05T09:00", **largest) for _ in range(12)), cluster="lsf")
    site.load(*(job(origin=Origin.YARN_APPS, **largest)._replace(cores=None) for _ in range(12)), cluster="yarn")
    site.load(*(slot(name=f"group{n}", core_ms=LARGEST_AMOUNT) for n in range(12)), cluster="moab")
    for span in ({"period": "2024-03"}, {"period": "2024-03-05"}, {"period": "2024-03-05", "interval": "hour"}):
        assert site.total(user="huge", cluster="lsf", **span) == 24 * LARGEST_AMOUNT / HOUR
    assert len(answers(site)) > 10
    site.get("saturation", cluster="yarn", period="2024-03")
    assert answer(site.http.post("/v1/checks"))["faults"] == []


@pytest.mark.parametrize("way", ["import", "poll"])
def test_what_was_not_committed_is_not_reported_as_new(embedded, tmp_path, monkeypatch, way):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job()))
    following(embedded, log)

    def fail(*_):
        raise Problem(Code.UNAVAILABLE, "The store failed.")

    with monkeypatch.context() as patch:
        patch.setattr(versions, "raise_months", fail)
        if way == "poll":
            [polled] = answer(embedded.http.post("/v1/collections"))["rows"]
            assert (polled["new"], polled["error"]) == (0, "The store failed.")
        else:
            assert refusal(embedded.upload(log))[0] == 503
    assert 'total{outcome="new"} 1' not in embedded.http.get("/metrics").text
    assert answer(embedded.http.post("/v1/collections"))["rows"][0]["new"] == 1
    assert 'total{outcome="new"} 1' in embedded.http.get("/metrics").text
