import io
import os
import subprocess
import sys

import pytest

from corehours.adapters.input import lines
from corehours.adapters.input.frames import line_frame

BLOCKS_TAKEN_FOR_THE_FIRST_RESULT = """
from corehours.adapters.input.frames import map_ahead

blocks = iter(range(1000))
next(map_ahead(str, blocks))
print(next(blocks))
"""


@pytest.mark.parametrize("block_characters", [1, 5, 1000])
@pytest.mark.parametrize("last", [[], ["no end"]])
def test_only_a_line_feed_ends_a_line(monkeypatch, block_characters, last):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", block_characters)
    written = ["\n", "Zoë\r\n", "\n", "a\rb\fc\u2028d\n", *last]
    blocks = lines.blocks(io.StringIO("".join(written), newline="\n"))
    assert [row for block in blocks for row in line_frame(block).rows()] == list(enumerate(written, 1))


@pytest.mark.parametrize(("cores", "ahead"), [(1, 2), (4, 4), (128, 8)])
def test_a_block_is_read_ahead_for_each_core_within_bounds(cores, ahead):
    environment = os.environ | {"POLARS_MAX_THREADS": str(cores)}
    taken = subprocess.check_output([sys.executable, "-c", BLOCKS_TAKEN_FOR_THE_FIRST_RESULT], env=environment)
    assert int(taken) == 1 + ahead
