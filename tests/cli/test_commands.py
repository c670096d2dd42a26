import gzip
import json
import os
import pty
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from corehours.cli import configuration
from support.command import COMMAND, corehours, environment, serving
from support.records import acct, job
from support.site import client

# The command, with batches of a thousand. It stops after the first.
IN_SMALL_BATCHES = """
import time
from corehours.cli.main import main
from corehours.service import loading

def store(*arguments, plain=loading.batches.store):
    plain(*arguments)
    print("stored", flush=True)
    time.sleep(600)

loading._BATCH_RECORDS = loading._BATCH_ROWS = 1_000
loading.batches.store = store
main()
"""


def total(**variables):
    return json.loads(corehours("usage", "--output", "json", **variables).stdout)["total"]


@pytest.mark.parametrize("with_server", [False, True])
def test_commands_work_the_same_with_and_without_a_server(tmp_path, database_url, with_server):
    (logs := tmp_path / "logs").mkdir()
    (logs / "lsb.acct").write_bytes(acct(job(cores=2), job(cores=3, user_name="user02")))
    (logs / "lsb.acct.1.gz").write_bytes(gzip.compress(acct(job(cores=4))))
    on = {"database_url": database_url}
    with serving(**on) if with_server else nullcontext():
        assert (
            "lsb.acct: 2 new, 0 updated, 0 unchanged, 0 set aside"
            in corehours("import", "--cluster", "c1", logs, **on).stdout
        )
        corehours("import", "--cluster", "c1", "-", stdin=acct(job(cores=10)), **on)
        table = corehours("usage", "--group-by", "user", "--measures", "coreHours", "--output", "csv", **on).stdout
        assert [line.split(",")[2:] for line in table.split()] == [
            ["user", "coreHours"],
            ["user01", "16.0"],
            ["user02", "3.0"],
        ]
        printed = corehours("query", "-", stdin=b"{ jobs { count } }", **on).stdout
        assert json.loads(printed) == {"data": {"jobs": {"count": 4}}}


def test_the_first_start_prints_a_curl_line_that_works_and_later_ones_no_secret():
    with serving() as server:
        _, curl = server.stdout.readline(), shlex.split(server.stdout.readline())
        assert curl[:2] == ["curl", "-H"]
        with client(server.url) as http:
            assert http.get(curl[3], headers=[curl[2].split(": ")]).status_code == 200
        assert (Path(os.environ["COREHOURS_DATA"]) / "server.json").stat().st_mode & 0o777 == 0o600
        assert "already runs" in corehours("serve", "--port", "0", status=1).stderr
        server.kill()
    assert "first-start" in corehours("token", "list").stdout
    with serving() as server:
        assert "Bearer" not in server.stdout.readline()
        server.terminate()
        assert server.wait() == 0


def test_a_token_works_on_a_remote_service_until_it_is_revoked(tmp_path):
    corehours("import", "--cluster", "c1", "-", stdin=acct(job(cores=2), job(cores=3, user_name="user02")))
    [secret] = corehours("token", "create", "--name", "own", "--user", "user02").stdout.split()
    with serving() as server:
        remote = {"url": server.url, "token": secret, "data": tmp_path / "elsewhere"}
        assert total(**remote)["coreHours"] == 3
        corehours("token", "revoke", "own")
        assert "revoked" in corehours("usage", status=1, **remote).stderr
    assert "did not answer" in corehours("usage", status=1, **remote).stderr


def test_exit_codes(tmp_path):
    (damaged := tmp_path / "damaged").write_bytes(acct(job()) + b'"JOB_FINISH" "10.1" oops\n')
    (prose := tmp_path / "prose").write_text("Dear all")
    assert "damaged, line 2" in corehours("import", "--cluster", "c1", "--strict", damaged, status=1).stderr
    assert "no such file" in corehours("import", "--cluster", "c1", tmp_path / "absent", status=1).stderr
    assert "prose: This is no known kind" in corehours("import", "--cluster", "c1", prose, damaged, status=1).stderr
    again = corehours("import", "--cluster", "c1", damaged)
    assert ("1 unchanged" in again.stdout, "warning: " in again.stderr) == (True, True)
    corehours("usage", "--period", "2024", "--require-complete", status=1)
    corehours("usage", "--group-by", "colour", status=2)
    corehours("query", "{ nothing }", status=1)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    (log := tmp_path / "lsb.acct").write_bytes(acct(job()))
    ours, theirs = pty.openpty()
    command = [COMMAND, "import", "--cluster", "c1", log]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", 0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
        assert b"1 new" in process.stdout.read()
    assert "━".encode() in shown


def test_an_import_that_is_killed_half_way_is_completed_by_the_next(tmp_path, database_url):
    content, on = acct(*(job() for _ in range(3_000))), {"database_url": database_url}
    arguments = [sys.executable, "-c", IN_SMALL_BATCHES, "import", "--cluster", "c1", "-"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(on)) as process:
        process.stdin.write(content)
        process.stdin.close()
        assert process.stdout.readline() == b"stored\n"
        process.kill()
    half = total(**on)
    assert 0 < half["coreHours"] == half["jobsEnded"] < 3_000
    corehours("import", "--cluster", "c1", "-", stdin=content, **on)
    assert total(**on)["coreHours"] == 3_000


def test_init_writes_settings_that_change_nothing_and_are_sound_once_uncommented(tmp_path, monkeypatch):
    monkeypatch.setenv("COREHOURS_CONFIG", str(path := tmp_path / "new" / "corehours.toml"))
    assert str(path) in corehours("init").stdout
    assert (tomllib.loads(path.read_text()), path.stat().st_mode & 0o777) == ({}, 0o600)
    path.write_text(edited := re.sub("(?m)^# ", "", path.read_text()))
    assert {cluster.scheduler for cluster in configuration.load().clusters.values()} == {"LSF", "MOAB", "SLURM", "YARN"}
    assert "left as it is" in corehours("init", status=1).stderr
    assert path.read_text() == edited


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sat", "saturation"), ("usage --gro", "--group --group-by"), ("usage --group-by cluster,us", "cluster,user")],
)
def test_bash_completes_commands_options_and_values(typed, offered):
    script = f"""eval "$(corehours completion bash)"; COMP_WORDS=(corehours {typed}); COMP_CWORD={len(typed.split())}
        _corehours_completion corehours; echo "${{COMPREPLY[@]}}" """
    variables = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    assert set(subprocess.check_output(["bash", "-c", script], env=variables, text=True).split()) == {*offered.split()}


def test_on_a_terminal_the_ranked_figure_has_bars_and_in_a_pipe_nothing_has():
    corehours(
        "import", "--cluster", "c1", "-", stdin=acct(job(cores=9), job(user_name="user02"), job(user_name="user02"))
    )
    arguments = ["usage", "--group-by", "user", "--measures", "coreHours,jobsEnded", "--order-by", "jobsEnded"]
    assert corehours(*arguments).stdout.splitlines() == [
        "From 2024-03-05 up to 2024-03-06",
        "user    coreHours  jobsEnded",
        "user02      2.000          2",
        "user01      9.000          1",
        "total      11.000          3",
    ]
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, *arguments], stdout=theirs, check=True, env=os.environ | {"COLUMNS": "80"})
    os.close(theirs)
    with open(ours, encoding="utf-8") as terminal:  # noqa: PTH123
        assert [terminal.readline().count("█") for _ in range(5)] == [0, 0, 24, 12, 0]
