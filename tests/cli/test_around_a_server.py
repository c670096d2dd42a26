"""Commands while a server stops, and a server that starts on a broken file."""

import json
import socket
import threading
import time

import pytest

from corehours.cli.client import connected
from corehours.cli.folder import Address, Folder
from corehours.model.settings.declared import Settings
from support.command import corehours, serving
from support.records import acct, job


def test_a_command_waits_for_a_server_that_no_longer_listens_to_let_go(tmp_path):
    (data := tmp_path / "data").mkdir()
    holding = threading.Event()

    def stopping_server():
        with socket.socket() as closed, (folder := Folder(data, Settings())).claim():
            closed.bind(("127.0.0.1", 0))
            with folder.announce(Address(f"http://127.0.0.1:{closed.getsockname()[1]}", "secret")):
                holding.set()
                threading.Event().wait(0.5)

    (thread := threading.Thread(target=stopping_server)).start()
    holding.wait()
    assert "1 new" in corehours("import", "--cluster", "c1", "-", stdin=acct(job())).stdout
    thread.join()


def test_a_command_outlives_its_server_and_the_last_good_people_file_a_restart(tmp_path):
    (people := tmp_path / "people.csv").write_text("user,unit\nuser01,Physics\n")
    corehours("import", "--cluster", "c1", "-", stdin=acct(job()), people=people)
    people.write_text("no header\n")
    with serving(people=people) as server, connected() as client:
        said = client.get("/v1/usage", params={"groupBy": "unit"}).json()
        assert said["rows"][0]["unit"] == "Physics"
        assert "STALE_SETTINGS" in json.dumps(said["warnings"])
        server.terminate()
        server.wait()
        assert client.post("/v1/clusters/c1/imports", content=iter([acct(job())])).json()["new"] == 1


@pytest.mark.thorough
def test_a_command_goes_on_while_several_workers_stop(postgres_url, monkeypatch):
    monkeypatch.setenv("COREHOURS_DATABASE_URL", postgres_url)
    with serving("--workers", "2") as server, connected() as client:
        server.terminate()
        time.sleep(1)
        for _ in range(5):
            assert client.post("/v1/clusters/c1/imports", content=iter([acct(job())])).json()["new"] == 1
