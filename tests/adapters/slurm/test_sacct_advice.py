"""The sacct line that the docs and the messages give, and the cluster that its output names."""

import io
import re
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.registry import named
from corehours.model.errors import Problem
from corehours.model.records import ClusterName, Run, Runs, SetAside
from support.reading import records_of
from support.samples import ROOT

SACCT = named("slurm-sacct")
[COLUMNS] = re.findall(r"--format=(JobID\S+)", (ROOT / "docs" / "slurm.md").read_text())
# From sacct's manual: those that Slurm, or the site's configuration, gives their values.
JOB = {
    "JobID": "51",
    "JobIDRaw": "51",
    "Cluster": "Alpha",
    "Partition": "cpu",
    "QOS": "normal",
    "Account": "music",
    "Group": "g",
    "User": "eve",
    "State": "COMPLETED",
    "ExitCode": "0:0",
    "NCPUS": "2",
    "ReqCPUS": "2",
    "Submit": "2026-11-05T00:00:00",
    "Start": "2026-11-05T00:00:00",
    "End": "2026-11-05T01:00:00",
    "Elapsed": "01:00:00",
    "ReqMem": "1G",
    "AllocTRES": "cpu=2,mem=1G,node=1",
    "Timelimit": "02:00:00",
    "TotalCPU": "30:00",
    "SystemCPU": "00:01",
    "MaxRSS": "",
    "NTasks": "",
    "TRESUsageInTot": "",
    "NodeList": "n1",
}


def printed(*jobs, columns=COLUMNS):
    """Any other column is taken to be the user's, who fills it with a record that bills optics."""
    names = columns.split(",")
    forged = "|".join((JOB | {"JobID": "52", "JobIDRaw": "52", "Account": "optics"}).get(name, "x") for name in names)
    rows = ("|".join(job.get(name, f"x\n{forged}") for name in names) for job in jobs)
    return "\n".join(["|".join(names), *rows, ""])


def payers(text):
    return [(run.account, run.core_ms) for run in records_of(SACCT, text) if isinstance(run, Run)]


def test_the_line_in_the_docs_has_no_column_in_which_a_user_can_forge_a_record():
    assert payers(printed(JOB)) == [("music", 7_200_000)]
    assert ("optics", 7_200_000) in payers(printed(JOB, columns=f"{COLUMNS},JobName"))


def test_a_refusal_advises_the_same_columns():
    with pytest.raises(Problem, match=f"--format={COLUMNS}\\.$"):
        records_of(SACCT, "JobID|State|End\n1|COMPLETED|2026-11-05T01:00:00\n")


@pytest.mark.parametrize("lost", [1, 3, 9, 19, 20, 60])
def test_a_cut_inside_one_of_its_lines_shows(lost):
    [record] = records_of(SACCT, printed(JOB).rstrip()[:-lost])
    assert isinstance(record, SetAside) and record.is_cut


@pytest.mark.parametrize(
    ("clusters", "ours", "expected"),
    [(["Alpha"], "hpc1", ["alpha"]), (["alpha", "Beta"], "beta", ["beta"]), ([""], "hpc1", [])],
)
def test_the_cluster_whose_runs_are_loaded_is_named_once_before_them(clusters, ours, expected):
    text = printed(*(JOB | {"Cluster": cluster} for cluster in clusters))
    records = list(SACCT.read(io.StringIO(text), Hints(ZoneInfo("UTC"), 1, cluster=ours)))
    assert [each.name for each in records if isinstance(each, ClusterName)] == expected
    assert [type(each) for each in records if isinstance(each, ClusterName | Runs)][-1] is Runs
