"""Real scheduler output, which keeps its owners' licences and so lives beside the project, not in it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip("the public sample files are not beside this checkout, in ../shared/samples")
    return SAMPLES / name
