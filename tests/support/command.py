"""The real command."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

from corehours.cli.main import main

COMMAND = Path(sys.executable).with_name("corehours")


def corehours(*arguments, command=None, stdin=b"", status=0, cwd=None, **variables):
    """In this process, which saves a start of seconds; or, given the `command`, in one of its own."""
    arguments, variables = [*map(str, arguments)], environment(variables)
    if command:
        done = subprocess.run([command, *arguments], input=stdin, capture_output=True, env=variables, cwd=cwd)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    else:
        result = CliRunner().invoke(main, arguments, stdin, variables, catch_exceptions=False, prog_name="corehours")
        done = subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def new_token(name, *options, **variables):
    return corehours("token", "create", "--name", name, *options, **variables).stdout.strip()


def environment(variables):
    return os.environ | {f"COREHOURS_{name.upper()}": str(value) for name, value in variables.items() if value}


@contextmanager
def serving(*arguments, command=COMMAND, cwd=None, stderr=None, **variables):
    """Gives the process, with the `url` that it printed."""
    arguments = [command, "serve", "--port", "0", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True, "env": environment(variables), "cwd": cwd}
    with subprocess.Popen(arguments, **options) as process:
        try:
            process.greeting = process.stdout.readline()
            process.url = re.search(r"https?://127\.0\.0\.1:\d+", process.greeting)[0]
            yield process
        finally:
            process.terminate()
