"""A log that is not UTF-8 loads, and never stores a garbled name in silence."""

import pytest

from support.inputs import made_up
from support.records import acct, job
from support.site import answer
from support.stand_ins import Commands

SHOWQ = b"""<Data><Object>queue</Object><cluster LocalUpProcs="8"/><queue count="0" option="eligible"/>
<queue count="1" option="active"><job Class="caf\xe9" ReqProcs="1"/></queue></Data>"""


def latin1(*runs):
    return acct(*runs).decode().encode("latin-1")


def found(site):
    return [row["message"] for row in site.get("findings")["rows"] if row["code"] == "GARBLED_NAME"]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("user", {"user_name": "rosé"}),
        ("account", {"account": "rosé"}),
        ("queue", {"queue": "rosé"}),
        ("host", {"on": {"n1": 1, "rosé": 1}}),
    ],
)
def test_a_garbled_name_loads_with_a_finding(embedded, kind, fields):
    receipt = embedded.imported(latin1(job(**fields), job(**fields)), file="lsb.acct.2")
    [warning] = receipt["warnings"]
    assert (receipt["new"], warning["code"], found(embedded)) == (2, "GARBLED_NAME", [warning["message"]])
    assert warning["message"].startswith(f'lsb.acct.2 is not UTF-8, so the {kind} "ros\ufffd"')


def test_the_finding_goes_with_the_records(embedded):
    embedded.imported(latin1(job("2024-02-05T10:00", "2024-02-05T11:00", on={"a": 1, "b": 1}), job(on={"é": 1})))
    assert len(found(embedded)) == 1
    answer(embedded.http.delete("/v1/clusters/c1?period=2024-03"))
    assert found(embedded) == []


def test_a_jobs_own_name_and_sound_accents_are_no_finding(embedded):
    assert embedded.imported(latin1(job(name="rosé")) + acct(job(account="rosé")))["warnings"] == []


def test_they_are_few_however_many_names_are_garbled(site):
    receipt = site.imported(latin1(*(job(account=f"é{number}") for number in range(500))))
    assert (receipt["new"], len(receipt["warnings"]), len(found(site))) == (500, 21, 21)


def test_a_moab_credential_is_a_name(embedded):
    embedded.imported(made_up("moab/profile-user.xml").read_bytes().replace(b"ines", b"in\xe9s"))
    assert ['user "in\ufffds"' in message for message in found(embedded)] == [True]


def test_a_followed_log_has_the_same_finding(embedded, tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(latin1(job(account="rosé", cores=3)))
    embedded.restart(clusters={"c1": {"scheduler": "LSF", "commands": False, "logs": [str(log)]}})
    [row] = answer(embedded.http.post("/v1/collections"))["rows"]
    assert ([each["code"] for each in row["warnings"]], embedded.total()) == (["GARBLED_NAME"], 3)
    assert ['account "ros\ufffd"' in message for message in found(embedded)] == [True]


def test_polls_note_a_sampled_queue_once(embedded, tmp_path):
    (tmp_path / "showq.xml").write_bytes(SHOWQ)
    commands = Commands(tmp_path / "bin")
    commands.script("showq", f"cat '{tmp_path}/showq.xml'")
    commands.prints("mcredctl", "<Data></Data>")
    commands.prints("showstats", '<Data><stats TJC="5"/><sys UPP="8"/></Data>')
    cluster = {"scheduler": "MOAB", "command_prefix": commands.prefix, "backfill_since": "2099-01-01"}
    embedded.restart(clusters={"c1": cluster})
    for _ in range(2):
        rows = answer(embedded.http.post("/v1/collections"))["rows"]
        assert [each["code"] for row in rows for each in row["warnings"]] == ["GARBLED_NAME"]
    assert ['queue "caf\ufffd"' in message for message in found(embedded)] == [True]
