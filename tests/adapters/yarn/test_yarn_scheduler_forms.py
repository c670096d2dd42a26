"""The scheduler's reply as XML, and as an old Capacity scheduler gives it."""

import json

import pytest

from corehours.adapters.registry import recognised
from corehours.model.errors import Problem
from support.inputs import made_up
from support.reading import records_of
from support.samples import sample
from support.yarn import CLUSTERS, as_xml, row

XML = made_up("yarn/scheduler.xml").read_text()


def saved(text):
    return records_of(recognised(text[:65536]), text)


@pytest.mark.parametrize("queue", ["root.load", "root", None])
def test_what_an_old_capacity_scheduler_uses_is_allocated(queue):
    records = saved(made_up("yarn/old-capacity-resources-used.json").read_text())
    assert row(records, "allocated_memory_mib allocated_cores reserved_memory_mib", queue) == (4096, 2, None)


def test_a_short_queue_name_is_resolved_against_a_saved_tree(embedded):
    for name in ("scheduler.json", "apps.json"):
        embedded.imported(made_up(f"yarn/short-queue-name/{name}"))
    assert embedded.by_key(groupBy="queue") == {"root.ops.load": 2}


def test_the_schedulers_xml_loads(embedded):
    assert embedded.imported(XML.encode())["format"] == "yarn-scheduler"
    assert [queue["name"] for queue in embedded.get("queues")["rows"]] == ["root", "root.load"]


@pytest.mark.parametrize("cluster", ["idle", "full", "label only", "all labelled", "fragmented", "fair"])
@pytest.mark.parametrize("kind", ["scheduler", "nodes", "metrics"])
def test_xml_gives_the_same_as_json(cluster, kind):
    reply = CLUSTERS[cluster][kind]
    assert saved(as_xml(reply)) == saved(as_xml(reply).replace("><", ">\n<")) == saved(json.dumps(reply))


@pytest.mark.parametrize(
    "name",
    [
        *("2.4-knox/scheduler.json", "2.9-pai/scheduler.json", "3.4.1-capacity/3-label-only/scheduler.json"),
        *("3.4.1-fair/scheduler.json", "3.4.1-fifo/scheduler.json", "written/scheduler-fair-2.7.json"),
    ],
)
def test_real_replies_give_the_same_when_written_as_xml(name):
    text = sample(f"yarn/{name}").read_text()
    assert saved(as_xml(json.loads(text))) == saved(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XML[:-30], "cut off"),
        (XML * 2, "several"),
        (XML.replace("load", "&load;"), "not well-formed"),
        (XML.replace("load", "<a>" * 2000 + "</a>" * 2000), "not well-formed"),
        (XML.replace("capacityScheduler", "other"), "not Capacity, Fair or FIFO"),
    ],
    ids=lambda value: value[-20:],
)
def test_xml_that_cannot_be_used_is_refused_with_its_cause(text, cause):
    with pytest.raises(Problem, match=cause):
        saved(text)
