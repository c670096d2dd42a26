"""A real sshd on a free loopback port. Its keys are thrown away, and neither side reads the user's own files."""

import os
import pwd
import signal
import subprocess
from pathlib import Path

from corehours.tests.support.servers import _Server, find_program


class Sshd(_Server):
    """`settings` holds a cluster's `ssh` and `ssh_options`. Commands run as this user, with `path` first on PATH."""

    def __init__(self, folder, path=None):
        self._program = find_program("sshd")
        find_program("ssh")
        super().__init__(Path(folder).resolve())
        self._path = os.pathsep.join([*([str(path)] if path else []), *os.get_exec_path()])
        for name in ("host", "user"):
            command = [find_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name]
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")

        self.ssh = f"{pwd.getpwuid(os.geteuid()).pw_name}@127.0.0.1"
        self.ssh_options = (
            *("-F", "/dev/null", "-p", str(self.port), "-i", str(self.folder / "user")),
            *("-o", f'UserKnownHostsFile="{self.folder}/known_hosts"', "-o", "GlobalKnownHostsFile=/dev/null"),
            *("-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", "StrictHostKeyChecking=yes"),
        )
        self.settings = {"ssh": self.ssh, "ssh_options": self.ssh_options}

    def start(self):
        if self._process is not None:
            return
        if os.geteuid() == 0:
            # As root, Debian's sshd needs this empty folder, which its service would make.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        lines = (
            f"ListenAddress 127.0.0.1:{self.port}",
            f'HostKey "{self.folder}/host"',
            f'AuthorizedKeysFile "{self.folder}/user.pub"',
            f'SetEnv "PATH={self._path}" "HOME={self.folder}"',
            *("PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "DisableForwarding yes"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no"),
        )
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
        command = [self._program, "-D", "-e", "-f", self.folder / "sshd_config"]
        self._launch(command, b"Server listening on", signal.SIGTERM)
