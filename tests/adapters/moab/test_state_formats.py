import io
import tracemalloc
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.model.errors import Code, Problem
from corehours.model.records import SetAside
from corehours.model.samples import Gauges, QueueState, Size, Snapshot, Statistics, Topic
from support.reading import records_of
from support.samples import sample

STATISTICS, QUEUE, NODES = (registry.named(f"moab-{name}") for name in ("statistics", "queue", "nodes"))
NOW = 1_800_000_000_000
TIME = 1_767_225_600


def read(kind, text):
    assert registry.recognised(text[:65536]) is kind
    return records_of(kind, text, at=NOW)


def only(wanted, records):
    return [record for record in records if isinstance(record, wanted)]


def refusal(kind, content):
    with pytest.raises(Problem) as raised:
        records_of(kind, content)
    assert raised.value.code is Code.BAD_INPUT
    return raised.value.message


def showstats(time=TIME, more=""):
    system = f'<sys UPP="64" statInitTime="1700000000" time="{time}"></sys>'
    return f'<Data><stats TJC="7" TPSD="12.50" Note="x"></stats>{more}{system}</Data>'


def job(cores=4, queue="short"):
    return f'<job Class="{queue}" JobID="1" ReqProcs="{cores}"><par ID="p1"/></job>'


def listing(option, jobs, count=None):
    return f'<queue count="{len(jobs) if count is None else count}" option="{option}">{"".join(jobs)}</queue>'


CLUSTER = f'<Object>queue</Object><cluster LocalAllocProcs="12" LocalUpProcs="64" time="{TIME}"></cluster>'
ACTIVE = listing("active", [job(4), job(8, "long")])


def showq(eligible=(job(2), job(3)), count=None):  # noqa: B008
    return f"<Data>{CLUSTER}{ACTIVE}{listing('eligible', eligible, count)}{listing('blocked', [job(99)])}</Data>"


def mdiag(*states):
    nodes = (f'<node NODEID="n{i}" NODESTATE="{state}" RCPROC="16"></node>' for i, state in enumerate(states))
    return f"<Data>{''.join(nodes)}</Data>"


CLEAN = [(STATISTICS, showstats()), (QUEUE, showq()), (NODES, mdiag("Idle", "Busy"))]
each_format = pytest.mark.parametrize(("kind", "text"), CLEAN, ids=["statistics", "queue", "nodes"])


def test_busy_statistics_give_the_figures_that_moab_printed():
    snapshot, size = records_of(STATISTICS, sample("moab/showstats-busy.xml"))
    found = snapshot.content.attributes
    assert (snapshot.at, snapshot.content.since) == (1_363_212_082_000, 1_337_163_945_000)
    assert (found["TJC"], found["UPP"] - found["IPC"], size.cores) == (742_474, 280, 1_240)
    assert round(100 * found["GPHDed"] / found["GPHAvl"], 3) == 78.986
    assert round(100 * found["TJA"] / found["TJC"], 3) == 34.190
    assert round(100 * found["TPSU"] / found["TPSD"], 3) == 53.589
    assert (round(found["AQT"] / 3600, 2), round(found["MQT"] / 3600, 2)) == (8.27, 435.18)
    assert found["TSchedDuration"] // 100 == 135_500


def test_fresh_statistics_have_no_jobs():
    snapshot, size = records_of(STATISTICS, sample("moab/showstats-fresh.xml"))
    assert "TJC" not in snapshot.content.attributes
    assert (snapshot.content.attributes["GPHAvl"], size.cores) == (4_900.22, 512)


def test_a_real_queue_that_lists_fewer_jobs_than_it_counts_has_unknown_pending_cores():
    state = QueueState(running_jobs=68, waiting_jobs=20, allocated_cores=1_360, total_cores=18_432)
    at = 1_553_503_935_000
    assert records_of(QUEUE, sample("moab/showq.xml")) == [Gauges("showq", at, (state,)), Size(at, 18_432)]


@pytest.mark.parametrize("name", ["showq-completed.xml", "written/showq-completed-cancelled.xml"])
def test_completed_jobs_are_refused_with_what_to_import(name):
    message = refusal(QUEUE, sample(f"moab/{name}"))
    assert "showq -c" in message
    assert "event logs" in message


def test_real_nodes_count_only_where_usable():
    assert records_of(NODES, sample("moab/mdiag-n.xml"), at=NOW) == [Size(NOW, 376, down_cores=448 - 376)]


def test_each_format_recognises_its_own_samples_and_no_other():
    heads = {p.name: p.read_bytes()[:65536].decode(errors="replace") for p in sample("").rglob("*") if p.is_file()}
    assert [{name for name, head in heads.items() if kind.recognises(head)} for kind, _ in CLEAN] == [
        {"showstats-busy.xml", "showstats-fresh.xml"},
        {"showq.xml", "showq-completed.xml", "showq-completed-cancelled.xml"},
        {"mdiag-n.xml"},
    ]


@each_format
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: f"Log in with ssh <user>@head1\n$ command --xml\n{text}\n$ ",
        lambda text: text.replace("><", ">\r\n  <").replace('" ', '"\r\n    '),
        lambda text: text.removeprefix("<Data>").removesuffix("</Data>"),
        lambda text: text.replace("></cluster>", "/>").replace("></sys>", "/>").replace("></node>", "/>"),
    ],
)
def test_output_as_people_save_it_reads_like_clean_output(kind, text, saved):
    assert read(kind, saved(text)) == read(kind, text)


@each_format
def test_an_error_in_place_of_xml_is_reported_as_that_error(kind, text):
    assert "cannot reach head1" in refusal(kind, "ERROR:    cannot reach head1\n")


@each_format
def test_an_empty_document_is_refused(kind, text):
    assert "Import the output of" in refusal(kind, "<Data></Data>")


@each_format
def test_a_cut_anywhere_is_told_and_gives_no_wrong_sample(kind, text):
    whole = read(kind, text)
    for end in range(len("<Data>"), len(text)):
        records = records_of(kind, text[:end], at=NOW)
        assert only(SetAside, records), end
        samples = only(Gauges | Size | Snapshot, records)
        assert samples == (whole if kind is STATISTICS and "</sys>" in text[:end] else []), end
        followed = records_of(kind, f"{text[:end]}\n{text}", at=NOW)
        assert only(Gauges | Size | Snapshot, followed) == samples + whole, end


def test_several_statistics_are_several_samples():
    records = read(STATISTICS, showstats() + showstats(TIME + 900))
    attributes = {"TJC": 7, "TPSD": 12.5, "UPP": 64, "statInitTime": 1_700_000_000, "time": TIME}
    assert records[0] == Snapshot(Topic.STATISTICS, "showstats", TIME * 1000, Statistics(1_700_000_000_000, attributes))
    assert only(Size, records) == [Size(TIME * 1000, 64), Size((TIME + 900) * 1000, 64)]


def test_statistics_without_a_time_take_that_of_the_capture():
    (snapshot,) = read(STATISTICS, '<Data><stats TJC="7"/></Data>')
    assert (snapshot.at, snapshot.content.since) == (NOW, None)


USER = '<user ID="user01"><stats TJC="1"><Profile TJC="1"/></stats><limits/></user>'


def test_a_credentials_statistics_are_never_the_clusters():
    assert only(Snapshot, read(STATISTICS, showstats(more=USER))) == only(Snapshot, read(STATISTICS, showstats()))
    assert "mcredctl" in refusal(STATISTICS, f'<Data>{USER}<sys UPP="64"/></Data>')
    assert not only(Snapshot, read(STATISTICS, USER[USER.index("<stats") :] + '<sys UPP="64"/></Data>'))


@pytest.mark.parametrize(
    ("text", "cause"), [(showstats(9**12), "time"), (showstats().replace("12.50", "1e999"), "TPSD")]
)
def test_impossible_statistics_are_set_aside(text, cause):
    (record,) = read(STATISTICS, text)
    assert cause in record.cause


def test_a_complete_queue_is_split_by_class_and_blocked_jobs_do_not_wait():
    gauges, size = read(QUEUE, showq())
    assert size == Size(TIME * 1000, 64)
    assert gauges.queues == (
        QueueState(running_jobs=2, waiting_jobs=2, allocated_cores=12, pending_cores=5, total_cores=64),
        QueueState("long", running_jobs=1, waiting_jobs=0, allocated_cores=8, pending_cores=0),
        QueueState("short", running_jobs=1, waiting_jobs=2, allocated_cores=4, pending_cores=5),
    )


@pytest.mark.parametrize(
    ("text", "pending", "states"),
    [
        (showq([job(2)], count=2), None, 1),
        (showq([job(2), job(3, queue="a&b")]), None, 1),
        (showq([job(2), job(3, queue="")]), 5, 1),
        (showq([job(2), job("many")]), None, 3),
    ],
    ids=["unlisted job", "malformed job", "no class", "no size"],
)
def test_what_the_listing_does_not_tell_is_unknown(text, pending, states):
    (gauges,) = only(Gauges, read(QUEUE, text))
    assert (gauges.queues[0].waiting_jobs, gauges.queues[0].pending_cores, len(gauges.queues)) == (2, pending, states)


def test_a_listing_of_running_jobs_alone_is_no_sample():
    (record,) = read(QUEUE, f"<Data>{CLUSTER}{ACTIVE}</Data>")
    assert "only part of the queue" in record.cause


def test_queues_saved_without_their_roots_are_not_added_up():
    bare = showq().removeprefix("<Data>").removesuffix("</Data>")
    assert read(QUEUE, bare * 2) == read(QUEUE, showq()) * 2


def test_a_large_queue_is_read_in_little_memory():
    text = io.StringIO(showq([job(2)] * 20_000))
    tracemalloc.start()
    try:
        gauges, _ = QUEUE.read(text, Hints(ZoneInfo("UTC"), NOW))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert gauges.queues[0].pending_cores == 40_000
    assert peak < 2 << 20


def test_the_last_list_of_nodes_counts():
    text = mdiag("Idle") + mdiag("Draining", "Running", "Drained", "Down", "Unknown")
    assert read(NODES, text) == [Size(NOW, 32, down_cores=48)]


def test_a_cluster_that_is_wholly_down_has_a_size_of_0():
    assert read(NODES, mdiag("Down", "Drained")) == [Size(NOW, 0, down_cores=32)]
    assert only(Size, read(QUEUE, showq().replace('UpProcs="64"', 'UpProcs="0"'))) == [Size(TIME * 1000, 0)]


@pytest.mark.parametrize(("up", "down_cores"), [(4, 0), (3, None)])
def test_the_queue_tells_down_cores_only_if_every_node_is_up(up, down_cores):
    text = showq().replace("<cluster", f'<cluster LocalConfigNodes="4" LocalUpNodes="{up}"')
    assert only(Size, read(QUEUE, text)) == [Size(TIME * 1000, 64, down_cores=down_cores)]


def test_a_node_that_cannot_be_read_leaves_the_size_unknown():
    (record,) = read(NODES, mdiag("Idle", "Busy").replace('"16"', '"-1"', 1))
    assert "RCPROC" in record.cause
