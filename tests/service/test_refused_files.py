"""Files that cannot be read say what they are, and what to do."""

import gzip

import pytest

from corehours.adapters import registry
from support.inputs import made_up
from support.records import acct, job
from support.samples import sample
from support.site import answer, refusal

EXPORT = made_up("lsf/rtm-windows-1252.csv").read_bytes()
# The start of each, what it must be called, and what must be asked for instead.
LOOK_ALIKES = [
    (made_up("lsf/bqueues-long.txt").read_text(), "`bqueues -l`", "`bqueues -w`"),
    (made_up("lsf/lsb.events").read_text(), "lsb.events", "lsb.acct"),
    (made_up("lsf/bjobs-bar-delimited.txt").read_text(), "table from `bjobs`", "-json"),
    (made_up("moab/showq-plain.txt").read_text(), "plain output of `showq`", "`showq --xml`"),
    ("HOST  n1\nSTATUS           CPUF  JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV\n", "`bhosts -l`", "`bhosts -w"),
    ("\nJob <7>, User <ann>, Project <default>, Status <RUN>, Queue <normal>\n", "`bjobs -l`", "-json"),
    (
        "\nAccounting information about jobs that are: \n  - submitted by all\n\nJob <7>, User <a>",
        "`bacct`",
        "lsb.acct",
    ),
    ("Summary of time in seconds spent in various states:\nJOBID   USER    JOB_NAME  PEND\n", "`bhist`", "lsb.acct"),
    ("Job ID                    Name             User            Time Use S Queue\n", "`qstat`", "server_priv"),
    ("\nhead:\nJob ID          Username Queue    Jobname    SessID NDS TSK\n", "`qstat`", "server_priv"),
    ("Job Id: 7.head\n    Job_Name = relax\n    job_state = R\n", "`qstat`", "server_priv"),
    ("<Data><Job><Job_Id>7.head</Job_Id><job_state>R</job_state></Job></Data>\n", "`qstat`", "server_priv"),
    ('{\n    "pbs_version":"22.05",\n    "pbs_server":"head",\n    "Jobs":{}\n}\n', "`qstat`", "server_priv"),
    ("Queue              Max    Tot   Ena   Str   Que   Run\n", "`qstat`", "server_priv"),
    ("\nJob: 7.head\n\n03/05/2024 10:00:00  S    enqueuing into batch, state 1 hop 1\n", "`tracejob`", "server_priv"),
    ("03/05/2024 10:00:00;0008;Server@head;Job;7.head;Job Queued\n", "server_logs", "server_priv"),
    ("03/05/2024 10:00:00.123;08;PBS_Server.812;Job;7.head;Job Run\n", "server_logs", "server_priv"),
    ("\nmoab active for    2:00:00:00  stats initialized on Fri Mar  1\n", "`showstats`", "`showstats --xml`"),
    ("\ncompleted jobs---------------------\nJOBID    STATUS  CCODE\n", "`showq -c`", "stats/events"),
    ("job 7\n\nAName: relax\nState: Running\nCreds:  user:ann  group:lab\n", "`checkjob`", "stats/events"),
    ("compute node summary\nName     State   Procs      Memory   Opsys\n", "`mdiag -n`", "`mdiag -n --xml`"),
    ("FairShare Information\n\nDepth: 8 intervals\n", "`mdiag`", "mcredctl"),
    ("JobId=7 JobName=relax\n   UserId=ann(1001) GroupId=lab(100)\n", "`scontrol show job`", "`sacct"),
    ("NodeName=n1 Arch=x86_64 CoresPerSocket=8\n", "`scontrol show node`", "`sinfo"),
    ("-----\nCluster/Account/User Utilization 2024-03-01T00:00:00 - 2024-03-31T23:59:59\n", "`sreport`", "`sacct"),
]


def test_a_look_alike_is_named_with_what_to_save_instead(embedded):
    for text, what, instead in LOOK_ALIKES:
        _, code, message = refusal(embedded.upload(text.encode()))
        assert (code, what in message, instead in message) == ("UNKNOWN_FORMAT", True, True), (text, message)
    assert embedded.get("clusters")["rows"] == []


@pytest.mark.parametrize(("name", "what"), [("lsf/volclava/bhist.txt", "bhist"), ("moab/showstats-busy.txt", "stats")])
def test_real_look_alikes_are_named(embedded, name, what):
    assert f"{what}`" in refusal(embedded.upload(sample(name)))[2]


@pytest.mark.parametrize("options", [{}, {"format": "zzz"}])
def test_no_refusal_lists_the_formats(embedded, options):
    message = refusal(embedded.upload(b"Dear all,\n", **options))[2]
    assert not [name for name in registry.formats() if name in message]


def test_a_followed_folder_skips_them_once(embedded, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for number, (text, _, _) in enumerate(LOOK_ALIKES):
        (folder / f"saved-{number}").write_text(text)
    (folder / "lsb.acct").write_bytes(acct(job(cores=3)))
    (folder / "wide").write_bytes(acct(job()).decode().encode("utf-16"))
    embedded.restart(clusters={"c1": {"scheduler": "LSF", "commands": False, "logs": [str(folder)]}})
    [first], [second] = (answer(embedded.http.post("/v1/collections"))["rows"] for _ in range(2))
    assert (first["error"], len(first["skipped"]), embedded.total()) == (None, len(LOOK_ALIKES) + 1, 3)
    assert [kind for kind in first["skipped"] if "wide, which is not UTF-8" in kind]
    assert (second["error"], second["skipped"]) == (None, {})


def test_an_export_that_is_not_utf8_loads_nothing(embedded):
    header, row, _ = EXPORT.splitlines(keepends=True)
    sound = b"".join(row.replace(b"\xe9", b"%d" % number) for number in range(2000))
    for content, line in ((EXPORT, 2), (gzip.compress(EXPORT), 2), (header + sound + row, 2002)):
        _, code, message = refusal(embedded.upload(content))
        assert (code, f"line {line}, the file is not UTF-8" in message, "CSV UTF-8" in message) == ("BAD_INPUT", 1, 1)
    assert embedded.get("clusters")["rows"] == []
    embedded.imported(EXPORT.decode("cp1252").encode())
    assert embedded.by_key(groupBy="account") == {"rosè": 2, "rosé": 1}


def test_such_an_export_in_a_followed_folder_stops_no_other_file(embedded, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "export.csv").write_bytes(EXPORT)
    (folder / "lsb.acct").write_bytes(acct(job(cores=5)))
    embedded.restart(clusters={"c1": {"scheduler": "LSF", "commands": False, "logs": [str(folder)]}})
    [row] = answer(embedded.http.post("/v1/collections"))["rows"]
    assert ("export.csv" in str(row), "not UTF-8" in str(row), embedded.total()) == (True, True, 5)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_utf16_is_refused_as_such(embedded, encoding):
    for text, options in (
        (EXPORT.decode("cp1252"), {}),
        (acct(job()).decode(), {}),
        (acct(job()).decode(), {"format": "lsf-acct"}),
    ):
        assert "not UTF-8" in refusal(embedded.upload(text.encode(encoding), **options))[2]


@pytest.mark.parametrize(
    "content",
    [made_up("people/people-utf16.csv").read_bytes(), b"user,unit,note\nann,Arts,\nbob,Arts,caf\xe9\n"],
    ids=["UTF-16", "in a column that is ignored"],
)
def test_a_people_file_that_is_not_utf8_is_refused(embedded, content):
    (path := embedded.folder / "people.csv").write_bytes(content)
    embedded.restart(people=str(path))
    message = refusal(embedded.ask("usage", groupBy="unit"))[2]
    assert ("not UTF-8" in message, "CSV UTF-8" in message) == (True, True)
