"""What PBS Pro really allocated, wherever the files of its log are cut."""

from itertools import permutations

import pytest

from support.inputs import made_up

CORE_HOURS = {"suspended.log": 4, "released-nodes.log": 128 + 32 * 9, "checkpointed.log": 40}


def lines(name):
    return made_up(f"pbs/{name}").read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize("name", CORE_HOURS)
def test_one_file(site, name):
    assert site.imported(b"".join(lines(name)))["setAside"] == 0
    assert (site.total(), site.total("jobsEnded")) == (CORE_HOURS[name], 1)
    assert sum(site.by_day().values()) == pytest.approx(CORE_HOURS[name])
    again = site.imported(b"".join(lines(name)))
    assert (again["new"], again["updated"], site.total()) == (0, 0, CORE_HOURS[name])


@pytest.mark.parametrize("name", CORE_HOURS)
def test_a_file_for_each_record_in_every_order(embedded, name):
    _start, *others = (line for line in lines(name) if b";c;" not in line)
    orders = list(permutations(others))
    for number, order in enumerate(orders):
        for line in order:
            embedded.imported(line, f"c{number}", allowCopies=True)
    assert embedded.by_key(groupBy="cluster") == {f"c{number}": CORE_HOURS[name] for number in range(len(orders))}
    assert embedded.http.post("/v1/checks").json()["faults"] == []


@pytest.mark.parametrize("name", ["suspended.log", "checkpointed.log"])
def test_the_end_record_alone_tells_the_run_time(embedded, name):
    embedded.imported(lines(name)[-1])
    assert embedded.total() == CORE_HOURS[name]


def test_released_nodes_stop_counting_on_their_hosts(site):
    site.imported(b"".join(lines("released-nodes.log")))
    assert site.by_key(groupBy="host") == pytest.approx({"n1": 320, "n2": 32, "n3": 32, "n4": 32})
    assert site.total("nodeHours") == 4 + 9


def test_a_short_suspension_counts_only_where_the_log_shows_it(embedded):
    """Copying files makes the same difference between the two times, and holds the cores."""
    start, suspend, resume, end = lines("suspended.log")
    end = end.replace(b"resources_used.walltime=01:00:00", b"resources_used.walltime=09:57:00")
    embedded.imported(start + end)
    assert embedded.total() == 40
    embedded.imported(suspend + resume)
    assert embedded.total() == pytest.approx(39.8)


def test_a_job_that_was_suspended_at_once_used_nothing(embedded):
    embedded.imported(b"".join(lines("suspended.log")).replace(b"walltime=01:00:00", b"walltime=00:00:00"))
    assert embedded.total() == 0


def test_torque_stays_at_end_minus_start(embedded):
    end = lines("suspended.log")[-1].replace(b"project=_pbs_project_default", b"owner=suspended@login")
    embedded.imported(end)
    assert embedded.total() == 40


@pytest.mark.parametrize(
    ("request_", "gpus", "model"),
    [
        ("Resource_List.place=free", 0, None),
        ("Resource_List.select=2:ncpus=1:ngpus=2:gpu_type=a100+ncpus=2", 4, "a100"),
        ("Resource_List.ngpus=1 Resource_List.gpu_model=l40", 1, "l40"),
        ("Resource_List.nodes=1:ppn=4:gpu", None, None),
    ],
)
def test_a_job_that_asks_for_no_gpu_has_none(embedded, request_, gpus, model):
    embedded.imported(lines("suspended.log")[-1].replace(b"session=1", request_.encode()))
    [row] = embedded.get("jobs")["rows"]
    assert (row["gpus"], row["gpuModel"], embedded.total("gpuHours")) == (gpus, model, gpus)
