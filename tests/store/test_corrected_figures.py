"""What release 003168f made of some files is kept in formats/1-miscounted.*. Importing them again corrects it."""

import gzip
from pathlib import Path

from support.inputs import made_up
from support.site import Site, answer

KEPT = Path(__file__).with_name("formats")
# Each file has a cluster of its own. A measure, what the release gave, and what is right.
FILES = {
    "lsf/suspended.acct": ("coreHours", 40, 4),
    "lsf/exclusive.acct": ("coreHours", 1, 32),
    "lsf/gpus-without-unit.acct": ("gpuHours", 2, 4),
    "lsf/volclava/requeue.acct": ("jobsEnded", 3, 2),
    "pbs/suspended.log": ("coreHours", 40, 4),
    "pbs/released-nodes.log": ("coreHours", 1280, 416),
    "pbs/checkpointed.log": ("coreHours", 4, 40),
    "slurm/requeued.sacct": ("jobsSubmitted", 7, 3),
    "slurm/gpu-shards.sacct": ("gpuHours", 0, None),
}


def cluster_of(name):
    return name.partition(".")[0].replace("/", "-")


def figures(site):
    return [site.total(measure, cluster=cluster_of(name)) for name, (measure, _, _) in FILES.items()]


def kept(suffix):
    return gzip.decompress((KEPT / f"1-miscounted.{suffix}.gz").read_bytes())


def check_correction(site):
    assert figures(site) == [before for _, before, _ in FILES.values()]
    receipts = [site.imported(made_up(name), cluster_of(name)) for name in FILES]
    assert figures(site) == [right for _, _, right in FILES.values()]
    assert {receipt["new"] for receipt in receipts} == {0}
    assert [row for row in site.get("findings")["rows"] if row["code"] == "COPIES_DISAGREE"] == []
    assert answer(site.http.post("/v1/checks"))["faults"] == []


def test_a_store(tmp_path):
    (tmp_path / "corehours.duckdb").write_bytes(kept("duckdb"))
    with Site(tmp_path) as site:
        check_correction(site)


def test_a_backup(site):
    answer(site.http.post("/v1/restorations", content=kept("zip")))
    check_correction(site)
