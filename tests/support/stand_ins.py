"""Stand-ins for a scheduler's commands."""

import os
import time


class Commands:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        # For a cluster's settings.
        self.prefix = ["env", f"PATH={folder}{os.pathsep}{os.environ['PATH']}"]

    def script(self, name, body):
        (draft := self.folder / f"{name}.draft").write_text(f"#!/bin/sh\n{body}\n")
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def prints(self, name, text):
        self.script(name, f"cat <<'END-OF-OUTPUT'\n{text}\nEND-OF-OUTPUT")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not come true in a minute"
        time.sleep(0.02)
    return result
