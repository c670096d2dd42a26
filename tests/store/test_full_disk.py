"""A real disk of a few megabytes, which only this test's processes can see."""

import os
import shutil
import subprocess

import pytest

from support.command import COMMAND
from support.records import acct, job

OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
STEPS = """set -e
mount -t tmpfs -o size=24m tmpfs "$COREHOURS_DATA"
corehours import --cluster c1 lsb.acct
cat /dev/zero > "$COREHOURS_DATA/filler" || true
mkfifo greeting
corehours serve --port 0 --host 127.0.0.1 > greeting &
trap "kill $!" EXIT
exec 3< greeting
head -n 1 <&3
corehours import --cluster c2 --create --allow-copies lsb.acct 2>&1 || true
corehours forget --cluster c1 --period 2024-03-05 --yes
rm "$COREHOURS_DATA/filler"
corehours import --cluster c1 lsb.acct
corehours check
"""


def test_serve_starts_and_forget_works_on_a_full_disk(tmp_path):
    (data := tmp_path / "data").mkdir()
    trial = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", data]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("This system lets no process mount a disk of its own")
    (tmp_path / "lsb.acct").write_bytes(acct(job(), job("2024-03-06T10:00", "2024-03-06T11:00")))
    path = {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [*OWN_MOUNTS, "sh", "-c", STEPS], cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for said in ("corehours is at", "is full. Make room", "Removed.", "1 new, 0 updated, 1 unchanged", "sound: 2 runs"):
        assert said in done.stdout
