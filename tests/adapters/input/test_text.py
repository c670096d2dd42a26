import gzip
import io
import random
import zipfile

import pytest

from corehours.adapters.input.text import Text
from corehours.model.errors import Problem


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_text_is_the_same_when_it_arrives_byte_by_byte(pack):
    content = pack(b"\xef\xbb\xbfcaf\xc3\xa9\r\n\xff\n")
    text = Text(bytes([byte]) for byte in content)
    assert text.head == text.stream.read() == "caf\u00e9\r\n\ufffd\n"


def test_a_zip_is_refused_and_not_read_as_one_log():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("lsb.acct", "a line\n")
    with pytest.raises(Problem, match="Unpack it"):
        Text(iter([archive.getvalue()]))


def test_damage_costs_only_what_is_near_it_or_after_it():
    whole = random.Random(1).randbytes(100_000).hex()
    packed = gzip.compress(whole.encode())
    text = Text(iter([packed[: len(packed) // 2]]))
    assert text.stream.read().startswith(whole[:80_000])
    assert "cut off" in text.damage
