import json
import os
import sys
import threading
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.moab import sources
from corehours.adapters.source import Checkpoint, Heading, Poll
from corehours.model.errors import Code, Problem
from corehours.model.records import Fetched, Figure
from corehours.model.samples import Gauges, Size, Snapshot
from corehours.model.settings.declared import ClusterSettings

ZONE = ZoneInfo("Europe/Brussels")
# It logs its arguments, and gives a reply that was left for its first time, or else one slot: the last one asked for.
MCREDCTL = """
import pathlib, sys
here = pathlib.Path(sys.argv[0]).parent
with open(here / "calls", "a") as log:
    print(*sys.argv[1:], file=log)
first, last = map(int, sys.argv[-1].removeprefix("time:").split(","))
if (here / str(first)).exists():
    reply = (here / str(first)).read_text()
    sys.exit(reply if reply.startswith("ERROR") else print(reply))
slot = last - last % 1800
print(f'<Data><user ID="user01"><Profile SpecDuration="1800" StartTime="{slot},{slot}" IC="9" TPSD="5"/></user></Data>')
"""


def at(text):
    return int(datetime.fromisoformat(f"2026-{text}").replace(tzinfo=ZONE).timestamp())


def span(first, end):
    return at(first), at(end) - 1


class Cluster:
    def __init__(self, folder):
        self.folder, self.state, self.stopping = folder, None, threading.Event()
        self.items = []

    def install(self, name, script):
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o755)

    def reply(self, first, text):
        (self.folder / str(at(first))).write_text(text)

    def mend(self, first):
        (self.folder / str(at(first))).unlink()

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def poll(self, now, since=date(2026, 2, 10), name="profile-user", stop_early=False):
        """The times that were asked for."""
        (self.folder / "calls").write_text("")
        settings, self.items = ClusterSettings(backfill_since=since), []
        (source,) = (each for each in sources(settings) if each.name == name)
        for item in source.poll(Poll(settings, Hints(ZONE, at(now) * 1000), self.state, self.stopping)):
            self.items.append(item)
            if isinstance(item, Checkpoint):
                self.state = json.loads(json.dumps(item.state))
                if stop_early:
                    self.stopping.set()
        return [tuple(map(int, call.partition("time:")[2].split(","))) for call in self.calls() if "time:" in call]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    cluster = Cluster(tmp_path)
    cluster.install("mcredctl", f"#!{sys.executable} -IS\n{MCREDCTL}")
    return cluster


FEBRUARY, MARCH = span("02-10", "03-01"), span("03-01", "04-01")
NOW = "04-15T10:20"


def test_the_sources_and_their_pace():
    profiles = {f"profile-{kind}": 600 for kind in ("user", "group", "acct", "class", "qos")}
    assert {s.name: s.least_seconds for s in sources(ClusterSettings())} == {"showq": 0, "showstats": 900} | profiles
    assert sources(ClusterSettings(commands=False)) == []


def queue_of(nodes_up):
    """Of three nodes with 8 processors each."""
    cluster = f'<cluster LocalConfigNodes="3" LocalUpNodes="{nodes_up}" LocalUpProcs="{8 * nodes_up}"/>'
    return f'{cluster}<queue count="0" option="active"/><queue option="eligible"/>'


def polled_size(cluster, now, nodes_up, *states):
    """The cores that are up and down, and how often mdiag was run. Without states, it fails."""
    nodes = "".join(f'<node NODEID="n{n}" NODESTATE="{state}" RCPROC="8"/>' for n, state in enumerate(states))
    reply = f"echo '<Data>{nodes}</Data>'" if states else "exit 1"
    cluster.install("mdiag", f"#!/bin/sh\necho mdiag \"$@\" >> '{cluster.folder}/calls'\n{reply}\n")
    cluster.install("showq", f"#!/bin/sh\necho '<Data>{queue_of(nodes_up)}</Data>'\n")
    cluster.poll(now, name="showq")
    [size] = (item for item in cluster.items if isinstance(item, Size))
    return size.cores, size.down_cores, cluster.calls().count("mdiag -n --xml")


def test_while_nodes_are_down_mdiag_is_asked_now_and_then_how_many_processors_there_are(cluster):
    assert polled_size(cluster, "04-15T10:20", 3, "Idle", "Idle", "Idle") == (24, 0, 0)
    assert polled_size(cluster, "04-15T10:21", 2, "Idle", "Idle", "Down") == (16, 8, 1)
    assert polled_size(cluster, "04-15T10:22", 0, "Down", "Down", "Down") == (0, 24, 0)
    assert polled_size(cluster, "04-15T10:36", 0, "Down", "Down", "Down") == (0, 24, 1)


@pytest.mark.parametrize("states", [(), ("Idle", "Drained", "Down")], ids=["fails", "disagrees"])
def test_down_cores_are_unknown_without_a_fitting_list_of_nodes(cluster, states):
    assert polled_size(cluster, NOW, 2, *states) == (16, None, 1)


@pytest.mark.parametrize(
    ("name", "reply", "kinds"),
    [
        ("showstats", '<stats TJC="1"/><sys UPP="8"/>', [Snapshot]),
        ("showq", queue_of(nodes_up=3), [Gauges, Size]),
    ],
)
def test_a_sample_is_taken(cluster, name, reply, kinds):
    cluster.install(name, f"#!/bin/sh\necho \"$@\" >> '{cluster.folder}/calls'\necho '<Data>{reply}</Data>'\n")
    cluster.poll(NOW, name=name)
    assert cluster.calls() == ["--xml"]
    assert [type(item) for item in cluster.items] == [Heading, *kinds]


def test_a_sample_is_dated_when_it_was_answered(cluster, monkeypatch):
    asked, a_minute_later = cluster.folder / "asked", at("04-15T10:21") * 1000
    reply = '<Data><stats TJC="1"/><sys UPP="8"/></Data>'
    cluster.install("showstats", f"#!/bin/sh\ntouch '{asked}'\necho '{reply}'\n")
    monkeypatch.setattr(Poll, "now", lambda poll: a_minute_later if asked.exists() else poll.hints.at)
    cluster.poll(NOW, name="showstats")
    assert [item.at for item in cluster.items[1:]] == [a_minute_later]


def test_a_polled_type_with_one_credential_is_whole(cluster):
    cluster.poll(NOW)
    assert {item.only_key for item in cluster.items if isinstance(item, Fetched)} == {None}


def test_profiles_are_back_filled_by_local_months(cluster):
    assert cluster.poll(NOW, name="profile-acct") == [FEBRUARY, MARCH, (at("04-01"), at(NOW))]
    assert cluster.calls()[1] == f"-q profile acct --format=xml --timeout=00:10:00 -o time:{MARCH[0]},{MARCH[1]}"
    assert [type(item) for item in cluster.items] == [Heading, Figure, Fetched, Checkpoint] * 3


def test_the_default_start_is_a_year_before_the_first_poll(cluster):
    asked = cluster.poll(NOW, since=None)
    assert (asked[0][0], len(asked)) == (datetime(2025, 4, 15, tzinfo=ZONE).timestamp(), 13)
    assert len(cluster.poll("04-15T10:30", since=None)) == 1


def test_later_polls_ask_from_the_slot_that_was_open(cluster):
    cluster.poll(NOW)
    assert cluster.poll("04-15T10:31") == [(at("04-15T10:00"), at("04-15T10:31"))]
    # That poll came so soon after a slot's end that the slot may not have been finished.
    assert cluster.poll("04-15T10:41") == [(at("04-15T10:26"), at("04-15T10:41"))]
    assert cluster.poll("04-15T10:51") == [(at("04-15T10:30"), at("04-15T10:51"))]


def test_a_failing_month_resumes_where_it_stopped(cluster):
    cluster.reply("03-01", "ERROR:    cannot reach head1")
    with pytest.raises(Problem, match="cannot reach head1") as raised:
        cluster.poll(NOW)
    assert raised.value.code is Code.SOURCE_FAILED
    cluster.mend("03-01")
    assert cluster.poll(NOW) == [MARCH, (at("04-01"), at(NOW))]


def test_a_later_start_gets_past_a_failing_month(cluster):
    cluster.reply("03-01", "ERROR:    cannot reach head1")
    with pytest.raises(Problem):
        cluster.poll(NOW)
    assert cluster.poll(NOW, since=date(2026, 4, 1)) == [(at("04-01"), at(NOW))]


def test_an_earlier_start_fetches_the_missing_part_once(cluster):
    cluster.poll(NOW)
    assert cluster.poll(NOW, since=date(2026, 1, 20))[1:] == [span("02-01", "02-10"), span("01-20", "02-01")]
    assert cluster.poll(NOW, since=date(2026, 1, 20))[1:] == []


def test_a_start_in_the_future_asks_nothing(cluster):
    assert cluster.poll(NOW, since=date(2026, 5, 1)) == []


def test_everything_is_read_once_more_a_day_later(cluster):
    cluster.poll(NOW)
    assert cluster.poll("04-16T10:20")[1:] == [FEBRUARY, MARCH, (at("04-01"), at("04-16T10:20"))]
    assert cluster.poll("04-17T10:30")[1:] == []


@pytest.mark.parametrize("reply", ["<Data></Data>", "", '<Data><user ID="user01"><Profile IC="1'])
def test_a_doubtful_month_blocks_nothing_and_is_read_until_it_is_sound(cluster, reply):
    cluster.reply("03-01", reply)
    assert len(cluster.poll(NOW)) == 3
    assert cluster.poll("04-15T11:10")[1:] == []
    assert cluster.poll("04-15T11:20")[1:] == [MARCH]
    assert cluster.poll("04-15T12:20")[1:] == []
    cluster.mend("03-01")
    assert cluster.poll("04-15T13:20")[1:] == [MARCH]
    assert cluster.poll("04-15T23:20")[1:] == []


def test_a_second_reading_that_fails_does_not_hold_up_the_others(cluster):
    cluster.poll(NOW)
    cluster.reply("02-10", "ERROR:    cannot reach head1")
    with pytest.raises(Problem):
        cluster.poll("04-16T10:20")
    assert cluster.poll("04-16T10:30")[1] == MARCH


def test_stopping_ends_the_back_fill_between_calls(cluster):
    assert cluster.poll(NOW, stop_early=True) == [FEBRUARY]
