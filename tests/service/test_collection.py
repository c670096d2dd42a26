"""Collection from end to end, with stand-ins for Moab's commands."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from corehours.adapters.collect.polling import pause
from corehours.adapters.source import Source
from support.command import corehours, serving
from support.records import acct, job
from support.site import answer, client, refusal
from support.sshd import Sshd
from support.stand_ins import Commands, eventually

LAST_HOUR = int(time.time()) // 3600 * 3600 - 3600
YESTERDAY = (datetime.now(UTC) - timedelta(days=1)).date()
SHOWQ = f"""<Data><Object>queue</Object><cluster LocalUpProcs="64" LocalAllocProcs="0" time="{LAST_HOUR}"/>
<queue count="0" option="active"/><queue count="0" option="eligible"/><queue count="0" option="blocked"/></Data>"""
PROFILE = f"""<Data><user ID="user01"><Profile SpecDuration="3600" StartTime="{LAST_HOUR},{LAST_HOUR}" IC="120"
TPSD="7200"/></user></Data>"""


@pytest.fixture
def moab(tmp_path):
    commands = Commands(tmp_path / "bin")
    commands.prints("showq", SHOWQ)
    commands.prints("showstats", f'<Data><stats TJC="5"/><sys time="{LAST_HOUR}" UPP="64"/></Data>')
    commands.script("mcredctl", f"[ \"$3\" = user ] && echo '{PROFILE}' || echo '<Data></Data>'")
    return commands


def settings_of(commands, **more):
    return {"scheduler": "MOAB", "command_prefix": commands.prefix, "backfill_since": str(YESTERDAY), **more}


def collect(site, **parameters):
    rows = answer(site.http.post("/v1/collections", params=parameters))["rows"]
    return {row["source"]: row for row in rows}


def configure(**cluster):
    lines = ["[clusters.c1]", *(f"{key} = {json.dumps(value)}" for key, value in cluster.items())]
    Path(os.environ["COREHOURS_CONFIG"]).write_text("\n".join(lines))


def test_a_failing_or_hanging_source_shows_and_stops_no_other(site, moab):
    moab.script("showq", "echo 'ERROR:  cannot connect to the server' >&2; exit 1")
    moab.script("showstats", "sleep 600")
    site.restart(clusters={"c1": settings_of(moab, timeout="3s")})
    assert {name for name, row in collect(site).items() if row["error"]} == {"showq", "showstats"}
    [cluster] = site.get("clusters")["rows"]
    assert "cannot connect to the server" in cluster["lastError"]
    assert (site.total(), bool(cluster["lastCollectedAt"])) == (2, True)

    moab.prints("showq", SHOWQ)
    moab.prints("showstats", f'<Data><stats TJC="5"/><sys time="{LAST_HOUR}"/></Data>')
    collect(site)
    [cluster] = site.get("clusters")["rows"]
    assert (cluster["lastError"], cluster["cores"], site.total()) == (None, 64, 2)


def test_collection_over_ssh(embedded, moab, tmp_path):
    with Sshd(tmp_path / "sshd") as sshd:
        embedded.restart(clusters={"c1": settings_of(moab, **sshd.settings)})
        assert [row["error"] for row in collect(embedded).values()] == [None] * 7
    assert (embedded.total(), embedded.get("scheduler-statistics", cluster="c1")["jobsEnded"]) == (2, 5)
    assert "refused" in collect(embedded)["showq"]["error"]


def test_a_logs_position_survives_a_restart_and_a_rotation(site, tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job(), job()) + (third := acct(job()))[:100])
    site.restart(clusters={"c1": {"scheduler": "LSF", "logs": [f"{log}*"], "commands": False}})
    assert collect(site)["logs"]["new"] == 2
    site.restart()
    with log.open("ab") as file:
        file.write(third[100:])
    log.rename(tmp_path / "lsb.acct.1")
    log.write_bytes(acct(job()))
    polled = collect(site)["logs"]
    assert (polled["new"], polled["unchanged"], polled["setAside"], site.total()) == (2, 0, 0, 4)


def test_only_an_importer_of_the_cluster_may_collect(embedded, moab):
    embedded.restart(clusters={"c1": settings_of(moab)})
    for name, fields, status in (("a", {}, 403), ("b", {"role": "importer", "clusters": ["c2"]}, 400)):
        assert refusal(embedded.http.post("/v1/collections", headers=embedded.token(name, **fields)))[0] == status


def test_the_command_says_what_it_got_and_exits_1_on_a_failure(moab):
    assert "Nothing is set up for polling" in corehours("collect", status=1).stderr
    configure(**settings_of(moab))
    assert "c1, profile-user: 1 new" in corehours("collect").stdout
    (moab.folder / "showq").unlink()
    assert corehours("collect", "--cluster", "c1", status=1).stderr.count("Error: c1, showq") == 1


def test_the_server_polls_in_the_background_retries_and_stops_a_hanging_command(moab, tmp_path):
    moab.script("showq", "exit 3")
    moab.script("showstats", f"echo $$ > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/pid; exec sleep 600")
    configure(**settings_of(moab, poll="1s"))
    with serving(anonymous="read") as server, client(server.url) as http:

        def cluster():
            return http.get("/v1/clusters").json()["rows"][0]

        eventually(lambda: cluster()["lastError"] and cluster()["coverage"] and (tmp_path / "pid").exists())
        moab.prints("showq", SHOWQ)
        eventually(lambda: cluster()["cores"] == 64 and not cluster()["lastError"])
        server.terminate()
        assert server.wait(60) == 0
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_back_off_doubles_up_to_a_quarter_of_an_hour():
    slow = Source("slow", iter, least_seconds=600)
    assert [pause(60, slow, failures) for failures in (0, 1, 2, 3, 4, 5, 10**6)] == [600, 60, 120, 240, 480, 900, 900]
