"""Real PostgreSQL and Redis servers, run as children of the tests on free loopback ports.

Entering one as a context manager starts it. Leaving stops it and removes what it keeps outside its folder.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import weakref
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg import sql

# Where scripts/test puts what it installs with micromamba, one environment for each package.
_INSTALLED = Path(__file__).resolve().parents[2] / ".venv" / "servers"
_PATIENCE_SECONDS = 60


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def use_proxy(monkeypatch, url):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", url)


def find_program(name):
    """The path of a server's program. Without it the test is skipped, or fails under CI."""
    debian = Path("/usr/lib/postgresql").glob("[0-9]*/bin")
    newest_first = sorted(debian, key=lambda folder: float(folder.parent.name), reverse=True)
    folders = [*os.get_exec_path(), "/usr/sbin", *newest_first, *sorted(_INSTALLED.glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if found is None:
        unavailable(f"{name} is not installed; scripts/test installs it where it has apt or micromamba")
    return Path(found)


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


class _Server:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self._process is not None:
            self._end()
            self._process = None

    def _launch(self, command, ready, stop_signal, **options):
        log = self.folder / f"{Path(command[0]).name}-{self.port}.log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
        # Also runs when Python exits, so that a test which forgets to stop a server leaves none behind.
        self._end = weakref.finalize(self, _end, self._process, stop_signal)

        # The log tells, and not the port, which someone else may have taken in the meantime.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while ready not in log.read_bytes():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.01)


def _end(process, stop_signal):
    process.send_signal(stop_signal)
    process.send_signal(signal.SIGCONT)
    try:
        process.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Redis(_Server):
    """Keeps nothing on disk, so it is empty after a restart."""

    def __init__(self, folder):
        self._program = find_program("redis-server")
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        if self._process is None:
            command = [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
            self._launch(command, b"Ready to accept connections", signal.SIGTERM, cwd=self.folder)

    def freeze(self):
        """Hang: connections are still accepted, and never answered."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self.stop()


class Postgres(_Server):
    """Keeps its databases over a restart."""

    # Under C, text sorts by bytes as it does in DuckDB, which would hide a missing COLLATE.
    _LOCALES = (
        ("--locale=C", "--locale-provider=icu", "--icu-locale=en-US"),
        ("--locale=en_US.UTF-8",),
        ("--locale=C",),
    )
    _SETTINGS = (
        *("listen_addresses=127.0.0.1", "unix_socket_directories=", "lc_messages=C"),
        *("fsync=off", "synchronous_commit=off", "full_page_writes=off", "shared_buffers=64MB"),
    )

    def __init__(self, folder):
        self._programs = find_program("initdb").resolve().parent
        super().__init__(folder)
        # On a shared machine, loopback is open to every user, and a superuser can run programs as us.
        self._password = secrets.token_hex(12)
        self.url = self._url_of("postgres")
        self._numbers = count(1)
        self._user = _unprivileged_user()
        self._home = None

    def __exit__(self, *_):
        self.stop()
        self._remove_home()
        self._home = None

    def start(self):
        if self._process is not None:
            return
        if self._home is None:
            self._initialise()
        settings = (f"--{setting}" for setting in self._SETTINGS)
        command = [self._programs / "postgres", "-D", "data", "-p", str(self.port), *settings]
        # SIGTERM would wait for every client to leave.
        self._launch(command, b"is ready to accept connections", signal.SIGINT, cwd=self._home, **self._user)

    def new_database(self, template_url=None):
        """An empty one, or a copy."""
        name = f"test_{next(self._numbers)}"
        self._execute("CREATE DATABASE {} TEMPLATE {}", name, _name_in(template_url) if template_url else "template1")
        return self._url_of(name)

    def drop_database(self, url):
        self._execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", _name_in(url))

    def _url_of(self, database):
        return f"postgresql://corehours:{self._password}@127.0.0.1:{self.port}/{database}"

    def _execute(self, statement, *databases):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(*map(sql.Identifier, databases)))

    def _initialise(self):
        # pytest's folders, and often TMPDIR, are closed to other users.
        home = Path(tempfile.mkdtemp(prefix="corehours-postgres-", dir="/tmp" if self._user else self.folder))
        self._remove_home = weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
        (home / "password").write_text(self._password)
        if self._user:
            for path in (home, home / "password"):
                os.chown(path, self._user["user"], self._user["group"])

        command = [self._programs / "initdb", "-D", "data", "--no-sync", "--encoding=UTF8"]
        command += ["--username=corehours", "--pwfile=password", "--auth=scram-sha-256"]
        for locale in self._LOCALES:
            try:
                done = subprocess.run([*command, *locale], cwd=home, capture_output=True, text=True, **self._user)
            except PermissionError:
                unavailable(f"PostgreSQL does not run as root, and other users cannot reach {self._programs}")
            if done.returncode == 0:
                self._home = home
                return
        raise RuntimeError(f"initdb failed:\n{done.stderr}")


def _name_in(url):
    return urlsplit(url).path.lstrip("/")


def _unprivileged_user():
    """Arguments for subprocess, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
