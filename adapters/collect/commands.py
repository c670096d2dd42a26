"""Runs a scheduler's command, here or over ssh, within a time limit and a cap on its output."""

import os
import selectors
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, TextIO

from ...model import limits
from ...model.errors import Code, Problem, quoted
from ...model.settings.declared import ClusterSettings
from ..input.bad_record import BadRecord
from ..input.text import Text
from ..source import Poll

_CHUNK_BYTES = 1 << 16
_TAIL_BYTES = 1 << 12
_SHOWN_CHARACTERS = 300
_TICK_SECONDS = 0.05
# How long a command has to obey SIGTERM, and how long children that outlive it may hold its pipes in silence.
_GRACE_SECONDS = 1
_CONNECT_SECONDS = 20
# The status with which a shell, env and timeout say so.
_NOT_FOUND = 127
_PATH_REMEDY = 'Put it on the PATH, or set command_prefix, such as ["env", "PATH=/opt/scheduler/bin:/usr/bin"].'


@dataclass(frozen=True)
class Output:
    # The command and where it ran, for messages.
    name: str
    # Negative if a signal ended it. 255 may be from ssh or from the command: only `errors` can tell.
    status: int
    # The end of stderr.
    errors: str
    # The start of stdout, which `text` holds too.
    head: str
    text: TextIO

    def check(self) -> None:
        if self.status:
            ending = f"failed with status {self.status}" if self.status > 0 else f"was ended by signal {-self.status}"
            raise _failed(f"{self.name} {ending}. {_last_words(self.errors.strip() or self.head)}")

    def unreadable(self, cause: Exception) -> Problem:
        """Output that cannot be read is a failed poll, which the next good one clears."""
        clause = str(cause).removesuffix(".")
        return _failed(f"The output of {self.name} cannot be read: {clause}. Run it by hand to see.")

    @contextmanager
    def reading(self) -> Generator[TextIO]:
        """The text of a command that succeeded. A fault that its reader raises fails the poll."""
        self.check()
        try:
            yield self.text
        except (BadRecord, Problem) as fault:
            raise self.unreadable(fault) from None


@contextmanager
def output_of(poll: Poll, *command: str) -> Generator[TextIO]:
    with run(poll, command) as output, output.reading() as text:
        yield text


@contextmanager
def run(poll: Poll, arguments: Sequence[str]) -> Generator[Output]:
    """Run it to its end. A status other than 0 is for the caller to judge, unless it means a missing program."""
    settings = poll.settings
    name = quoted(shlex.join(arguments), 120) + (f" on {settings.ssh}" if settings.ssh else "")
    with tempfile.TemporaryFile() as file:
        printed, errors = _Pipe(file), _Pipe()
        process = _started(_command_line(settings, arguments), name)
        try:
            _watch(process, printed, errors, poll, name)
        except OSError as error:
            raise _failed(
                f"The output of {name} cannot be kept in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR."
            ) from None
        finally:
            _end(process)
        if process.returncode == _NOT_FOUND:
            raise _failed(f"{name} needs a program that was not found. {_last_words(errors.tail)} {_PATH_REMEDY}")
        file.seek(0)
        text = Text(iter(lambda: file.read(_CHUNK_BYTES), b""))
        yield Output(name, process.returncode, errors.tail, text.head, text.stream)


class _Pipe:
    def __init__(self, file: IO[bytes] | None = None) -> None:
        self.size = 0
        self._file, self._tail = file, b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        if self._file:
            self._file.write(chunk)
            self._file.flush()

    @property
    def tail(self) -> str:
        return self._tail.decode("utf-8", "replace")


def _command_line(settings: ClusterSettings, arguments: Sequence[str]) -> list[str]:
    words = [*settings.command_prefix, *arguments]
    if not settings.ssh:
        return words
    # Without a terminal, the remote command outlives a killed ssh.
    remote = ["env", "LC_ALL=C", "timeout", "-k", str(_GRACE_SECONDS), str(settings.timeout_seconds), *words]
    # ssh keeps an option's first value, so a site can change the connect timeout and cannot bring prompts back.
    options = ["-o", "BatchMode=yes", *settings.ssh_options, "-o", f"ConnectTimeout={_CONNECT_SECONDS}", "-T"]
    return ["ssh", *options, "--", settings.ssh, shlex.join(remote)]


def _started(words: list[str], name: str) -> subprocess.Popen[bytes]:
    environment = {key: value for key, value in os.environ.items() if not key.upper().startswith("COREHOURS_")}
    try:
        return subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | {"LC_ALL": "C"},
            start_new_session=True,
        )
    except FileNotFoundError:
        remedy = "Install OpenSSH's client." if words[0] == "ssh" else _PATH_REMEDY
        raise _failed(f"{name} cannot be run: the program {quoted(words[0])} was not found. {remedy}") from None
    except OSError as error:
        raise _failed(
            f"{name} cannot be run: {error.strerror}. Check that this user can run {quoted(words[0])}."
        ) from None
    except ValueError:
        raise _failed(f"{name} cannot be run: an argument holds a character that no program can be given.") from None


def _watch(process: subprocess.Popen[bytes], printed: _Pipe, errors: _Pipe, poll: Poll, name: str) -> None:
    assert process.stdout and process.stderr
    last_heard = time.monotonic()
    deadline = last_heard + poll.settings.timeout_seconds
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, printed)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        while (running := process.poll() is None) or pipes.get_map():
            if poll.stopping.is_set():
                raise _failed(f"{name} was ended because corehours is stopping. The next poll runs it again.")
            if time.monotonic() > deadline:
                raise _failed(
                    f"{name} did not finish in {poll.settings.timeout}, and was ended. "
                    f"{_last_words(errors.tail.strip() or printed.tail)} "
                    "Check that the scheduler answers, or raise the cluster's timeout."
                )
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK_SECONDS)
                continue
            ready = pipes.select(_TICK_SECONDS)
            if ready or running:
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > _GRACE_SECONDS:
                return
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, _CHUNK_BYTES):
                    pipe.data.add(chunk)
                else:
                    pipes.unregister(pipe.fileobj)
            if max(printed.size, errors.size) > limits.OUTPUT_BYTES.value:
                raise _failed(
                    f"{name} printed more than {limits.OUTPUT_BYTES.value >> 20} MiB, and was ended. "
                    "Run it by hand to see why; if the output is sound, save it and import the file."
                )


def _end(process: subprocess.Popen[bytes]) -> None:
    # SIGTERM comes first, since sudo can pass that on to a command that we may not signal.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    for pipe in filter(None, (process.stdout, process.stderr)):
        pipe.close()


def _last_words(text: str) -> str:
    words = " ".join(text.split())
    if len(words) > _SHOWN_CHARACTERS:
        words = "..." + words[3 - _SHOWN_CHARACTERS :]
    return f"It last printed {quoted(words, _SHOWN_CHARACTERS)}." if words else "It printed nothing."


def _failed(message: str) -> Problem:
    return Problem(Code.SOURCE_FAILED, message)
