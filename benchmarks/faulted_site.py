"""Real servers for the fault campaign, with one writer, and a reader on each replica."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

import httpx
from harness import COMMAND
from ledger import Ledger, Write

from support.records import acct, job
from support.servers import free_port
from support.site import client

JOBS_IN_A_FILE = 100
_PATIENCE_SECONDS = 120
# Past so many, the store goes back to its first backup, so that the campaign keeps its pace.
_MOST_FILES = 60


class Interrupted(Exception):
    """The request may or may not have taken effect."""


class FaultedSite:
    """Each file's jobs have the file's name as their user, so that use by user tells which files are stored."""

    def __init__(self, folder: Path, database_url: str | None, redis_url: str) -> None:
        folder.mkdir()
        self._folder, self._log, self.is_shared = folder, folder / "lsb.acct", database_url is not None
        self._log.touch()
        settings = folder / "corehours.toml"
        settings.write_text(
            f'[clusters.polled]\nscheduler = "lsf"\nlogs = ["{self._log}"]\ncommands = false\npoll = "off"'
        )
        own = {"CONFIG": settings, "DATA": folder / "0", "DATABASE_URL": database_url or "", "REDIS_URL": redis_url}
        self.environment = os.environ | {f"COREHOURS_{name}": str(value) for name, value in own.items()}
        self.ledger, self.acknowledged = Ledger(2 * JOBS_IN_A_FILE), 0
        self._ports = [free_port() for _ in range(2 if database_url else 1)]
        self._servers: dict[int, subprocess.Popen[bytes]] = {}
        self._numbers, self._logged = count(), set[str]()
        # Loads that can be undone, with their files; the first and the latest backup, with theirs.
        self._undoable: list[tuple[str, str]] = []
        self._backups: list[tuple[bytes, frozenset[str]]] = []
        self._unsettled: Callable[[], object] | None = None
        self._stopping, self._found = threading.Event(), list[BaseException]()

    def __enter__(self) -> Self:
        create = [COMMAND, "token", "create", "--name", "admin", "--role", "admin"]
        self._token = subprocess.check_output(create, env=self.environment, text=True).strip()
        self._http = self._client(0)
        self._readers = [threading.Thread(target=self._read, args=[number]) for number in range(len(self._ports))]
        for reader in self._readers:
            reader.start()
        try:
            self.recover()
            self.back_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for server in self._servers.values():
            server.kill()
            server.wait()
        for reader in self._readers:
            reader.join()
        self._http.close()
        self.raise_what_readers_found()

    def import_file(self) -> None:
        name, content = self._new_file()
        send = partial(self._send, "POST", "/v1/clusters/imported/imports?create=true", content)
        self._undoable.append((self._write(self.ledger.files | {name}, send).json()["load"], name))

    def poll(self) -> None:
        name, content = self._new_file()
        self._logged.add(name)
        with self._log.open("ab") as log:
            log.write(content)
        self._write(self.ledger.files | self._logged, self._collect)

    def undo(self) -> None:
        load, name = self._undoable.pop()
        self._write(self.ledger.files - {name}, partial(self._send, "DELETE", f"/v1/loads/{load}", also=404))

    def back_up(self) -> None:
        self._backups[1:] = [(self._send("GET", "/v1/backup").content, self.ledger.files)]

    def restore(self, which: int = -1) -> None:
        content, files = self._backups[which]
        self._undoable.clear()
        self._write(files, partial(self._send, "POST", "/v1/restorations?replace=true", content))

    def prepare(self) -> None:
        """So that there is a load to undo, and a restore has something to change."""
        if len(self.ledger.files) > _MOST_FILES:
            self._logged.clear()
            self._log.write_bytes(b"")
            del self._backups[1:]
            self.restore(0)
        if not self._undoable:
            self.import_file()

    def signal_writer(self, number: int) -> None:
        self._servers[0].send_signal(number)
        if number == signal.SIGKILL:
            self._servers[0].wait()

    def recover(self) -> None:
        """Check the store as the fault left it, do again what was interrupted, and check it once more."""
        for number, port in enumerate(self._ports):
            if number not in self._servers or self._servers[number].poll() == -signal.SIGKILL:
                with (self._folder / f"{number}.log").open("ab") as log:
                    environment = self.environment | {"COREHOURS_DATA": str(self._folder / str(number))}
                    serve = [COMMAND, "serve", "--port", str(port)]
                    self._servers[number] = subprocess.Popen(serve, env=environment, stdout=log, stderr=log)
        self._patiently(partial(self._check_use, self._http, 0))
        if self._unsettled:
            self._patiently(self._unsettled)
            self._patiently(partial(self._check_use, self._http, 0))
        faults = self._patiently(partial(self._send, "POST", "/v1/checks")).json()["faults"]
        assert not faults, faults

    def raise_what_readers_found(self) -> None:
        if self._found:
            raise self._found[0]

    def _new_file(self) -> tuple[str, bytes]:
        """Each job is 2 core-hours, across a midnight."""
        number = next(self._numbers)
        month = f"2024-{number % 12 + 1:02}"
        runs = (job(f"{month}-05T23:00", f"{month}-06T01:00", user_name=f"file{number}") for _ in range(JOBS_IN_A_FILE))
        return f"file{number}", acct(*runs)

    def _write(self, files: frozenset[str], send: Callable[[], httpx.Response]) -> httpx.Response:
        self._unsettled = partial(self._settle, self.ledger.begin(files), send)
        return self._unsettled()

    def _settle(self, write: Write, send: Callable[[], httpx.Response]) -> httpx.Response:
        response = send()
        # A 404 says that an earlier try took effect, which this replica may not have seen yet.
        write.by, write.acknowledged_at = 0 if response.is_success else None, time.monotonic()
        self._unsettled, self.acknowledged = None, self.acknowledged + 1
        return response

    def _collect(self) -> httpx.Response:
        response = self._send("POST", "/v1/collections?cluster=polled")
        for error in filter(None, (row["error"] for row in response.json()["rows"])):
            assert "PostgreSQL cannot be used" in error, error
            raise Interrupted
        return response

    def _send(self, method: str, path: str, content: bytes | None = None, also: int | None = None) -> httpx.Response:
        return _answered(self._http, method, path, content, also)

    def _check_use(self, http: httpx.Client, replica: int) -> None:
        asked_at = time.monotonic()
        rows = _answered(http, "GET", "/v1/usage?groupBy=user&measures=coreHours").json()["rows"]
        self.ledger.check({row["user"]: row["coreHours"] for row in rows}, replica, asked_at)

    def _read(self, replica: int) -> None:
        with self._client(replica) as http:
            while not self._stopping.wait(0.05):
                try:
                    self._check_use(http, replica)
                except Interrupted:
                    continue
                except BaseException as error:
                    self._found.append(error)
                    return

    def _client(self, replica: int) -> httpx.Client:
        return client(f"http://127.0.0.1:{self._ports[replica]}", self._token)

    def _patiently(self, work: Callable[[], httpx.Response]) -> httpx.Response:
        give_up_at = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return work()
            except Interrupted:
                log = (self._folder / "0.log").read_text
                assert time.monotonic() < give_up_at, f"it did not recover:\n{log()[-3000:]}"
                time.sleep(0.05)


def _answered(
    http: httpx.Client, method: str, path: str, content: bytes | None = None, also: int | None = None
) -> httpx.Response:
    try:
        response = http.request(method, path, content=content)
    except httpx.TransportError:
        raise Interrupted from None
    if response.status_code == 503:
        raise Interrupted
    assert response.is_success or response.status_code == also, f"{method} {path}: {response.text}"
    return response
