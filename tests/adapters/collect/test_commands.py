import json
import subprocess
import sys
import threading
import time
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.collect.commands import run
from corehours.adapters.format import Hints
from corehours.adapters.source import Poll
from corehours.model import limits
from corehours.model.errors import Code, Problem
from corehours.model.settings.declared import ClusterSettings
from support.sshd import Sshd


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(params=["here", "ssh"])
def where(request):
    return request.getfixturevalue("sshd").settings if request.param == "ssh" else {}


def polling(**settings):
    return Poll(ClusterSettings(**settings), Hints(ZoneInfo("UTC"), 0), None, threading.Event())


def printed(poll, *arguments):
    with run(poll, arguments) as output:
        output.check()
        return output.text.read()


def failure(poll, *arguments):
    with pytest.raises(Problem) as raised:
        printed(poll, *arguments)
    assert raised.value.code is Code.SOURCE_FAILED
    assert raised.value.message.isprintable()
    return raised.value.message


def dies(pid_file):
    command = ["ps", "-o", "stat=", "-p", str(int(pid_file.read_text()))]
    for _ in range(400):
        if subprocess.run(command, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_a_slow_command_gives_all_that_it_printed(where):
    script = "seq 30000; sleep 0.3; printf 'caf\\303\\251 \\377\\r\\n'; echo note >&2"
    expected = "".join(f"{n}\n" for n in range(1, 30001)) + "café \ufffd\r\n"
    with run(polling(**where), ["sh", "-c", script]) as output:
        assert (output.status, output.errors) == (0, "note\n")
        assert (output.head, output.text.read()) == (expected[:65536], expected)


def test_arguments_arrive_as_they_are(where, tmp_path):
    touch = f"touch {tmp_path}/touched"
    words = ["", "a b", f"$({touch})", f"`{touch}`", f"'; {touch}; '", '"', "*", "~", "-x", "a\nb", "\\", "é", "$HOME"]
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(printed(polling(**where), sys.executable, "-c", script, *words)) == words
    assert not (tmp_path / "touched").exists()


def test_a_command_gets_the_prefix_the_c_locale_no_input_and_none_of_our_variables(where, monkeypatch):
    monkeypatch.setenv("COREHOURS_TOKEN", "secret")
    poll = polling(command_prefix=("env", "SITE=a b"), **where)
    script = 'cat; test -t 1 && echo tty; echo "$SITE,$LC_ALL,$COREHOURS_TOKEN"'
    assert printed(poll, "sh", "-c", script) == "a b,C,\n"


def test_a_failing_command_is_the_callers_to_judge(where):
    command = ["sh", "-c", "printf 'No job\\n\\033found\\n' >&2; exit 255"]
    with run(polling(**where), command) as output:
        assert (output.status, output.errors) == (255, "No job\n\033found\n")
    assert 'failed with status 255. It last printed "No job \\x1bfound".' in failure(polling(**where), *command)


def test_a_missing_program_is_named_with_the_remedy(where):
    with pytest.raises(Problem, match=r"no-showq.*not found.*command_prefix"), run(polling(**where), ["no-showq"]):
        pass


def test_what_cannot_be_started_says_why(tmp_path):
    assert "Permission denied" in failure(polling(), str(tmp_path))
    assert "holds a character" in failure(polling(), "echo", "a\0b")


def test_a_hanging_command_dies_with_its_grandchild_at_the_time_limit(where, tmp_path):
    script = f"printf 'Please %s\\n' wait >&2; sleep 100 & echo $! > {tmp_path}/pid; wait"
    message = failure(polling(timeout="3s" if where else "1s", **where), "sh", "-c", script)
    assert "did not finish in" in message
    assert '"Please wait"' in message
    assert dies(tmp_path / "pid")


def test_a_command_that_closes_its_pipes_and_ignores_sigterm_dies_too(tmp_path):
    script = f"trap '' TERM; echo $$ > {tmp_path}/pid; exec sleep 100 >&- 2>&-"
    assert "did not finish" in failure(polling(timeout="1s"), "sh", "-c", script)
    assert dies(tmp_path / "pid")


def test_a_child_that_keeps_the_pipes_open_is_killed_and_the_output_kept(tmp_path):
    assert printed(polling(), "sh", "-c", f"sleep 100 & echo $! > {tmp_path}/pid; echo done") == "done\n"
    assert dies(tmp_path / "pid")


@pytest.mark.parametrize("script", ["yes", "yes >&2"])
def test_a_flood_is_cut_off(script, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", limits.OUTPUT_BYTES._replace(value=2 << 20))
    assert "more than 2 MiB" in failure(polling(), "sh", "-c", script)


def test_stopping_ends_a_command():
    poll = polling()
    threading.Timer(0.1, poll.stopping.set).start()
    assert "is stopping" in failure(poll, "sleep", "100")


def test_a_refused_login_is_reported_in_the_words_of_ssh(tmp_path):
    with Sshd(tmp_path / "sshd") as server:
        (server.folder / "user.pub").write_text("")
        assert "Permission denied" in failure(polling(**server.settings), "true")
