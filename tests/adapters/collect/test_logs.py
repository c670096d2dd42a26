import bz2
import gzip
import io
import json
import lzma
import os
import random
import threading
from collections import Counter
from zoneinfo import ZoneInfo

import pytest
from xopen import xopen

from corehours.adapters import registry
from corehours.adapters.collect import log_file, logs
from corehours.adapters.format import Format, Hints, whole_lines
from corehours.adapters.source import Checkpoint, Heading, Poll
from corehours.demo.writers.lsf import acct_lines
from corehours.model.enums import Result
from corehours.model.errors import Code, Problem
from corehours.model.records import Carry, LoadFinding, Run, SetAside, Skipped
from corehours.model.schedulers import Origin, Scheduler
from corehours.model.settings.declared import ClusterSettings
from support.marks import thorough
from support.reading import one_by_one

DAY = 86_400


def jobs(*numbers, name="solve"):
    times = {"submitted_at": 1_700_000_000_000, "started_at": 1_700_000_100_000, "ended_at": 1_700_000_200_000}
    runs = (Run(Origin.LSF_ACCT, "", 0, str(n), Result.COMPLETED, cores=1, name=name, **times) for n in numbers)
    return "".join(acct_lines(runs)).encode()


class Follower:
    """A folder of logs with a clock of its own. Between polls, only the state's JSON is kept."""

    def __init__(self, folder):
        self.folder, self.patterns = folder, (str(folder),)
        self.now, self.saved, self.stopping = 1_800_000_000, "null", threading.Event()
        folder.mkdir()

    def write(self, name, content, mode="ab"):
        with (self.folder / name).open(mode) as file:
            file.write(content)
        self.now += 1
        os.utime(self.folder / name, (self.now, self.now))

    def take(self, name):
        content = (self.folder / name).read_bytes()
        (self.folder / name).unlink()
        return content

    def rename(self, old, new):
        (self.folder / old).rename(self.folder / new)

    def items(self):
        hints = Hints(ZoneInfo("UTC"), self.now * 1000)
        poll = Poll(ClusterSettings(logs=self.patterns), hints, json.loads(self.saved), self.stopping)
        for item in logs.SOURCE.poll(poll):
            if isinstance(item, Checkpoint):
                self.saved = json.dumps(item.state)
            yield from one_by_one([item])

    def poll(self):
        """Runs as their job numbers, and other records as they are. `failure` is what the poll raised."""
        got, self.failure = [], None
        try:
            for item in self.items():
                if not isinstance(item, Heading | Checkpoint):
                    got.append(int(item.job_id) if isinstance(item, Run) else item)
        except Problem as problem:
            assert problem.code is Code.SOURCE_FAILED
            self.failure = problem.message
        return got


@pytest.fixture
def log(tmp_path):
    return Follower(tmp_path / "logs")


def compressed(content, suffix, tmp_path):
    with xopen(tmp_path / f"packed.{suffix}", "wb", threads=0) as file:
        file.write(content)
    return (tmp_path / f"packed.{suffix}").read_bytes()


def test_files_come_oldest_first_under_a_heading_and_end_with_a_checkpoint(log):
    log.write("b", jobs(1))
    log.write("a", jobs(2))
    items = list(log.items())
    assert [type(item) for item in items] == [Heading, Run, Checkpoint] * 2
    assert items[::3] == [Heading(str(log.folder / name), Scheduler.LSF, True, "lsf-acct") for name in "ba"]


def test_an_unchanged_file_is_not_opened_even_under_a_new_name(log, monkeypatch):
    log.write("acct", jobs(1))
    log.poll()
    log.rename("acct", "acct.1")
    monkeypatch.setattr(logs, "open", None, raising=False)
    assert list(log.items()) == []


def test_renumbering_keeps_the_lines_written_just_before_it(log):
    log.write("acct.1", jobs(1))
    log.write("acct", jobs(2))
    assert log.poll() == [1, 2]
    log.write("acct", jobs(3))
    log.rename("acct.1", "acct.2")
    log.rename("acct", "acct.1")
    log.write("acct", jobs(4))
    assert log.poll() == [3, 4]


def test_copy_then_truncate_reads_nothing_twice_even_while_the_copy_is_written(log):
    log.write("acct", jobs(1, 2, 3, 4))
    log.poll()
    log.write("acct.1", jobs(1, 2, 3))
    assert log.poll() == []
    log.write("acct.1", jobs(4, 5))
    log.write("acct", jobs(*range(6, 12)), "wb")
    assert log.poll() == list(range(5, 12))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_reads_nothing_twice_even_while_it_is_written(log, tmp_path, suffix):
    log.write("acct", jobs(*range(1, 900)))
    log.poll()
    log.write("acct", jobs(900))
    packed = compressed(log.take("acct"), suffix, tmp_path)
    got, step = [], len(packed) // 4
    for part in (packed[:1], packed[1:step], packed[step : 3 * step], packed[3 * step :]):
        log.write("acct.1", part)
        got += log.poll()
    assert got == [900]


def test_a_compressed_file_that_stays_cut_off_is_reported_once(log):
    log.write("acct.gz", gzip.compress(jobs(*range(1, 900)))[:-400])
    assert log.poll()[:2] == [1, 2]
    log.now += DAY
    assert "cut off" in log.poll()[-1].cause
    assert log.poll() == []


def test_a_file_that_was_changed_in_the_middle_is_read_again(log):
    log.write("acct", jobs(1, 2, 3, 4, 5, 6, 7))
    log.poll()
    log.write("acct", jobs(1, 2, 3, 9, 5, 6, 7), "wb")
    assert told(log.poll()) == ["LOG_EDITED", 1, 2, 3, 9, 5, 6, 7]


def test_a_record_of_several_lines_waits_until_it_is_whole(log):
    content = b"\xef\xbb\xbf" + jobs(1, name='a\n"b"\né') + jobs(2, name="c\n")
    got = []
    for byte in content:
        log.write("acct", bytes([byte]))
        got += log.poll()
    assert got == [1, 2]


def test_an_open_quote_holds_up_nothing_and_is_set_aside_at_its_line_in_the_file(log):
    log.write("acct", jobs(1, name="a\nb") + b'"JOB_FINISH" "10.1\n')
    assert log.poll() == [1]
    log.write("acct", jobs(2))
    assert log.poll() == [2, SetAside(3, "a quote is never closed", around=(1_700_000_200_000,) * 2)]


def test_an_unfinished_record_is_read_after_a_day_and_again_if_it_goes_on(log):
    log.write("acct", jobs(1) + jobs(2)[:50])
    assert log.poll() == [1]
    log.now += DAY
    assert [record.line for record in log.poll()] == [2]
    log.write("acct", jobs(2)[50:] + jobs(3)[:-1])
    assert log.poll() == [2]
    log.now += DAY
    run, cut = log.poll()
    assert (run, cut.is_cut) == (3, True)
    log.write("acct.gz", gzip.compress(log.take("acct")))
    log.now += DAY
    assert log.poll() == []


def test_an_endless_line_is_not_held(log):
    log.write("acct", jobs(1) + b"x" * (20 << 20))
    assert [getattr(record, "line", record) for record in log.poll()] == [1, 2, None]
    log.write("acct", b"\n" + jobs(2))
    assert log.poll()[-1] == 2


def stand_in(monkeypatch, whole):
    def read(text, hints):
        for line in text:
            if line == "bad\n":
                raise Problem(Code.BAD_INPUT, "It is useless.")
            yield Skipped(f"{hints.carried}>{line.strip()}")
        yield Carry(f"after {line.strip()}")

    kind = Format("toy", Scheduler.LSF, "", lambda head: head.startswith("toy"), read, whole)
    monkeypatch.setitem(registry.formats(), "toy", kind)


def test_a_carry_is_given_back_until_the_file_has_been_still_for_days(log, monkeypatch):
    stand_in(monkeypatch, whole_lines)
    log.write("a", b"toy\n")
    assert log.poll() == [Skipped("None>toy")]
    log.write("a", b"two\n")
    assert log.poll() == [Skipped("after toy>two")]
    log.now += 4 * DAY
    log.poll()
    assert "after" not in log.saved


def test_a_format_that_does_not_grow_is_read_whole_when_its_content_changes(log, monkeypatch):
    stand_in(monkeypatch, None)
    log.write("a", b"toy\n")
    log.poll()
    log.write("a", b"two\n")
    assert log.poll() == [Skipped("None>toy"), Skipped("None>two")]
    log.write("a.gz", gzip.compress(log.take("a")))
    assert log.poll() == []


def test_files_that_are_no_logs_are_skipped_once_or_passed_over(log):
    log.write("empty", b"")
    log.write("notes", b"hello\n")
    log.write("old.zip", b"PK\x03\x04")
    log.write("acct", jobs(1))
    os.mkfifo(log.folder / "pipe")
    skipped = [Skipped(f"{log.folder / name}, a file of no known kind") for name in ("notes", "old.zip")]
    assert log.poll() == [*skipped, 1]
    log.write("notes", b"again\n")
    assert (log.poll(), log.failure) == ([], None)


def test_failures_are_raised_after_the_other_files_are_read(log, monkeypatch):
    def refusing(path, *arguments, **options):
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return io.FileIO(path)

    stand_in(monkeypatch, None)
    monkeypatch.setenv("HOME", str(log.folder))
    log.patterns = ("~/missing*", "~/*")
    log.write("locked", jobs(1))
    log.write("useless", b"toy\nbad\n")
    log.write("acct", jobs(2))
    with monkeypatch.context() as patch:
        patch.setattr(logs, "open", refusing, raising=False)
        assert log.poll()[-1] == 2
    assert all(words in log.failure for words in ('matches "~/missing*"', "Permission denied", "It is useless"))
    assert log.poll()[0] == 1


def test_files_are_forgotten_when_gone_but_not_when_their_folder_is_unreachable(log, tmp_path):
    log.write("old", jobs(1))
    log.write("acct", jobs(2))
    log.poll()
    log.folder.rename(tmp_path / "away")
    for _ in range(2):
        log.now += 2 * DAY
        log.poll()
    (tmp_path / "away").rename(log.folder)
    assert log.poll() == []
    log.take("old")
    for _ in range(2):
        log.now += 2 * DAY
        log.poll()
    assert len(json.loads(log.saved)["visits"]) == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("orderly", [True, False])
def test_a_poll_that_is_cut_short_goes_on_from_its_checkpoint(log, monkeypatch, pack, orderly):
    monkeypatch.setattr(log_file, "_CHUNK_BYTES", 4096)
    monkeypatch.setattr(log_file, "_PIECE_BYTES", 4096)
    monkeypatch.setattr(log_file, "_CHECKPOINT_BYTES", 20_000)
    log.write("acct", pack(jobs(*range(1, 200))))
    got = []
    for item in log.items():
        if isinstance(item, Run):
            got.append(int(item.job_id))
        elif isinstance(item, Checkpoint):
            log.stopping.set()
            if not orderly:
                break
    assert 0 < len(got) < 100
    log.stopping.clear()
    assert got + log.poll() == list(range(1, 200))


def test_the_state_stays_small_and_is_not_saved_after_each_of_many_files(log, monkeypatch):
    monkeypatch.setattr(logs, "_FILES_PER_CHANGE", 5)
    for number in range(1, 41):
        log.write(f"acct.{number}", jobs(number))
    assert sum(isinstance(item, Checkpoint) for item in log.items()) < 24
    for number in range(41, 45):
        log.write("acct.40", jobs(number))
        assert log.poll() == [number]
    assert len(json.loads(log.saved)["visits"]) == 40
    assert len(log.saved) < 6_500


@pytest.mark.parametrize("seed", [*range(2), *thorough(*((seed,) for seed in range(2, 40)))])
def test_every_record_is_seen_exactly_once_whatever_happens_to_the_files(log, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(log_file, "_CHUNK_BYTES", chance.choice([700, 5000, 1 << 20]))
    monkeypatch.setattr(log_file, "_PIECE_BYTES", 2000)
    seen, written, unwritten, older = Counter(), 0, b"", []

    def perhaps_poll():
        if chance.random() < 0.5:
            seen.update(log.poll())

    def write_in_two(name, content):
        cut = chance.randrange(len(content) + 1)
        log.write(name, content[:cut])
        perhaps_poll()
        log.write(name, content[cut:])

    log.write("acct", b"")
    for step in range(60):
        action = chance.choice(["append", "append", "append", "rename", "copy", "compress", "renumber"])
        if action == "append":
            count = chance.choice([1, 2, 30])
            unwritten += jobs(*range(written + 1, written + count + 1), name=chance.choice(["a", 'é\n"b"\n']))
            written += count
            cut = chance.choice([len(unwritten), chance.randrange(len(unwritten))])
            log.write("acct", unwritten[:cut])
            unwritten = unwritten[cut:]
        elif action in ("rename", "copy"):
            log.write("acct", unwritten)
            unwritten = b""
            older.append(f"acct.{step}")
            if action == "rename":
                log.rename("acct", older[-1])
            else:
                log.write(older[-1], (log.folder / "acct").read_bytes())
            perhaps_poll()
            log.write("acct", b"", "wb")
        elif action == "compress" and older:
            name = older.pop(chance.randrange(len(older)))
            pack = chance.choice([gzip.compress, bz2.compress, lzma.compress])
            write_in_two(f"{name}.packed", pack((log.folder / name).read_bytes()))
            perhaps_poll()
            log.take(name)
        elif action == "renumber":
            for name in older:
                log.rename(name, f"{name}+")
            older = [f"{name}+" for name in older]
        perhaps_poll()
    log.write("acct", unwritten)
    for _ in range(2):
        seen.update(log.poll())
        log.now += 2 * DAY
    assert (seen, log.failure) == (Counter(range(1, written + 1)), None)


def told(items):
    return [item.code.name if isinstance(item, LoadFinding) else item for item in items]


@pytest.mark.parametrize("saved_as_a_new_file", [False, True])
@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (jobs(*range(10, 15), 99, *range(16, 21)), [*range(10, 15), 99, *range(16, 21)]),
        (jobs(99, *range(11, 21)), [99, *range(11, 21)]),
        (jobs(*range(10, 15), *range(16, 20)), [*range(10, 15), *range(16, 20)]),
    ],
    ids=["same length, and grown", "first record", "a line deleted"],
)
def test_an_edited_log_is_read_again_with_one_finding(log, tmp_path, edited, expected, saved_as_a_new_file):
    log.write("acct", jobs(*range(10, 20)))
    log.poll()
    if saved_as_a_new_file:
        log.write("new", edited)
        log.rename("new", "acct")
    else:
        log.write("acct", edited, "wb")
    log.now += 61
    assert told(log.poll()) == ["LOG_EDITED", *expected]
    log.write("acct", jobs(30))
    assert log.poll() == [30]
    log.write("acct.1.gz", compressed(log.take("acct"), "gz", tmp_path))
    log.write("acct", jobs(31))
    log.now += 61
    assert log.poll() == [31]


def test_a_rotated_copy_that_gets_the_inode_of_the_log_before_an_edit_is_no_second_edit(log, tmp_path):
    log.write("acct", jobs(*range(10, 20)))
    log.poll()
    os.link(log.folder / "acct", first := tmp_path / "first")
    log.write("new", jobs(*range(10, 15), *range(16, 20)))
    log.rename("new", "acct")
    log.now += 61
    assert told(log.poll())[0] == "LOG_EDITED"
    log.write("acct", jobs(30))
    assert log.poll() == [30]
    first.rename(log.folder / "acct.1.gz")
    log.write("acct.1.gz", compressed(log.take("acct"), "gz", tmp_path), "wb")
    log.now += 61
    assert log.poll() == []


def test_a_large_log_is_checked_at_a_pace_that_suits_its_size_also_once_it_has_stopped_growing(log, monkeypatch):
    monkeypatch.setattr(log_file, "_CHECKED_BYTES", len(jobs(10, 11)))
    log.write("acct", jobs(*range(10, 30)))
    log.poll()
    log.write("acct", jobs(*range(10, 20), 99, *range(21, 31)), "wb")
    assert log.poll() == [30]
    log.now += 9 * 60
    assert log.poll() == []
    log.now += 2 * 60
    assert told(log.poll()) == ["LOG_EDITED", *range(10, 20), 99, *range(21, 31)]
    log.now += DAY
    assert log.poll() == []


def test_a_copy_that_lacks_the_last_lines_before_a_truncation_is_no_edit(log):
    log.write("acct", jobs(*range(10, 20)))
    log.poll()
    log.write("acct.1", jobs(*range(10, 19)))
    log.write("acct", jobs(*range(20, 40)), "wb")
    log.now += 61
    assert "LOG_EDITED" not in told(log.poll())
