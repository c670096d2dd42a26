import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from support.records import acct, job
from support.site import refusal

APPS = b"""{"apps":{"app":[{"id":"application_1700000000000_0001","user":"user01","queue":"default","state":"FINISHED",
"finalStatus":"SUCCEEDED","startedTime":1700000100000,"finishedTime":1700000200000,"vcoreSeconds":7200}]}}"""


def profile(series):
    return f"""<Data><user ID="user01"><Profile SpecDuration="3600" StartTime="1709632800,1709719200" IC="120*25"
        TPSD="{series}"/></user></Data>""".encode()


def damaged():
    """Three records, of which the second is cut short; and the whole of them."""
    lines = [acct(job()) for _ in range(3)]
    return lines[0] + lines[1][:150] + b"\n" + lines[2], b"".join(lines)


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, lambda text: b"\xef\xbb\xbf" + text]
)
def test_a_file_is_known_by_its_content(embedded, pack):
    assert embedded.imported(pack(acct(job(cores=5))), "lsf")["format"] == "lsf-acct"
    assert embedded.imported(pack(APPS), "yarn")["format"] == "yarn-apps"
    assert embedded.imported(pack(profile("3600*25")), "moab")["format"] == "moab-profile"
    assert embedded.by_key(groupBy="cluster") == {"moab": 25, "lsf": 5, "yarn": 2}


def test_a_damaged_record_is_set_aside_and_answers_warn_until_it_is_loaded(site):
    broken, whole = damaged()
    receipt = site.imported(broken, file="lsb.acct.3")
    assert (receipt["new"], receipt["setAside"]) == (2, 1)
    assert receipt["warnings"][0]["message"].startswith("lsb.acct.3, line 2: ")
    assert (site.total(), site.codes()) == (2, ["RECORDS_SET_ASIDE"])
    site.imported(whole)
    site.imported(broken)
    assert (site.total(), site.codes()) == (3, [])


def test_a_damaged_profile_warns_over_its_whole_span_until_it_is_loaded(site):
    assert site.imported(profile("3600*24"))["setAside"] == 1
    assert "RECORDS_SET_ASIDE" in site.codes(period="2024-03-06")
    site.imported(profile("3600*25"))
    assert "RECORDS_SET_ASIDE" not in site.codes(period="2024-03-06")


def test_a_lost_run_warns_from_its_submission_on(site):
    site.imported(acct(job("2024-02-20T10:00", "2024-02-20T11:00")))
    assert site.codes(period="2024-02-20") == []
    site.imported(acct(job("2024-02-20T10:00", "2024-03-01T01:00"))[:200] + b"\n")
    assert site.codes(period="2024-02-20") == ["RECORDS_SET_ASIDE"]


def test_a_profile_cut_between_credentials_warns_until_one_is_read_whole(site):
    whole = profile("3600*25").replace(b"</Data>", b'<user ID="user02"/></Data>')
    for content, warns in ((whole[:-7], True), (whole.replace(b"user", b"group"), True), (whole, False)):
        site.imported(content)
        assert ("RECORDS_SET_ASIDE" in site.codes(period="2024-03-06")) is warns


def test_a_group_does_not_stand_in_for_the_lost_user_of_its_name(site):
    site.imported(profile("3600*24"))
    site.imported(profile("3600*25").replace(b"<user", b"<group").replace(b"</user", b"</group"))
    assert "RECORDS_SET_ASIDE" in site.codes(period="2024-03-06")


def test_strict_loads_all_of_a_file_or_nothing(embedded):
    broken, whole = damaged()
    status, code, message = refusal(embedded.upload(broken, strict=True))
    assert (status, code, "line 2" in message) == (422, "BAD_INPUT", True)
    assert embedded.get("clusters")["rows"] == []
    assert embedded.imported(gzip.compress(whole), strict=True)["new"] == 3


def test_a_compressed_file_that_is_cut_off_loads_what_is_whole_and_says_so(embedded):
    packed = gzip.compress(acct(*(job() for _ in range(2000))))
    receipt = embedded.imported(packed[: len(packed) // 2])
    assert 500 < receipt["new"] == embedded.total() < 1500
    assert "cut off" in receipt["warnings"][-1]["message"]


def test_only_the_very_first_cluster_needs_no_create(embedded):
    embedded.imported(acct(job()), "redrock", create=False)
    _, code, message = refusal(embedded.upload(acct(job()), "redrok", create=False))
    assert (code, '"redrock"' in message, "--create" in message) == ("UNKNOWN_CLUSTER", True, True)
    embedded.restart(clusters={"configured": {}})
    assert embedded.imported(acct(job()), "configured", create=False)["new"] == 1


def test_another_schedulers_file_is_refused(site):
    site.imported(acct(job()))
    assert refusal(site.upload(APPS))[:2] == (422, "WRONG_SCHEDULER")
    site.restart(clusters={"lake": {"scheduler": "YARN"}})
    assert refusal(site.upload(acct(job()), "lake"))[:2] == (422, "WRONG_SCHEDULER")
    assert site.total() == 1


def tar_of(content):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as file:
        (member := tarfile.TarInfo("lsb.acct")).size = len(content)
        file.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"name,hours\nuser01,3\n", {}, 'starts with "name,hours'),
        (b"name,hours\nuser01,3\n", {"format": "lsf-acct"}, "Nothing here reads as lsf-acct"),
        (APPS, {"format": "lsf-acct"}, "This is yarn-apps"),
        (tar_of(acct(job())), {}, "Unpack it"),
    ],
    ids=["unknown", "forced", "mistaken", "archive"],
)
def test_a_file_of_no_known_kind_creates_nothing(embedded, content, options, cause):
    _, code, message = refusal(embedded.upload(content, **options))
    assert (code, cause in message, embedded.get("clusters")["rows"]) == ("UNKNOWN_FORMAT", True, [])


def test_an_empty_file_is_a_warning(embedded):
    assert [warning["code"] for warning in embedded.imported(b"\n")["warnings"]] == ["EMPTY_FILE"]
