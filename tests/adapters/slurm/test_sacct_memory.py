"""The memory of all of a job's tasks together, from sacct's columns and from its JSON."""

import json

from corehours.adapters.registry import named
from corehours.model.records import Run
from support.reading import records_of

# A job's nodes; each step's largest task, tasks and total, in KiB; and what the job used.
JOBS = [
    (2, [(100, 1, 100), (300, 4, 900), (500, 1, 500)], 900),
    (2, [(100, 1, None), (300, 4, None), (500, 2, None)], 1200),
    (2, [(300, 4, 0), (500, 2, 700)], 1200),
    (1, [(100, None, None), (300, None, None)], 300),
    (2, [(100, None, None), (300, None, None)], None),
    (1, [(0, 1, 0)], None),
    (1, [], None),
    # No machine has that much, and the job's hours still count.
    (2, [(300, 1, 2**49 * 3)], None),
]
EXPECTED = [(max((step[0] for step in steps), default=0) or None, used) for _, steps, used in JOBS]
START, END = 1_709_632_800, 1_709_636_400


def memory(kind, text):
    runs = (record for record in records_of(named(kind), text) if isinstance(record, Run))
    return [(run.peak_memory_kib, run.used_memory_kib) for run in runs]


def printed(jobs):
    lines = ["JobID|Start|End|State|NCPUS|NNodes|MaxRSS|NTasks|TRESUsageInTot"]
    for number, (nodes, steps, _) in enumerate(jobs, 1):
        shared = f"{START}|{END}|COMPLETED|4|{nodes}"
        lines.append(f"{number}|{shared}|||")
        for step, (peak, tasks, total) in enumerate(steps):
            usage = "" if total is None else f"cpu=00:00:01,gres/gpumem=7G,mem={total}K,vmem=9G"
            lines.append(f"{number}.{step}|{shared}|{peak}K|{tasks or ''}|{usage}")
    return "\n".join([*lines, ""])


def test_columns_give_the_step_that_used_most():
    assert memory("slurm-sacct", printed(JOBS)) == EXPECTED


def test_converted_sizes_and_counts_are_read():
    text = printed([(2, [(1, "2K", None)], None), (2, [(1, 2, 5)], None)]).replace("mem=5K", "mem=1.50G")
    assert memory("slurm-sacct", text) == [(1, 2048), (1, 1_572_864)]


def test_a_size_with_no_letter_is_in_bytes():
    # As Slurm 22.05 printed them under --noconvert. Without that, it gave 315680K and 426696K.
    text = printed([(2, [(1, 2, 5)], None)]).replace("|1K|", "|323256320|").replace("mem=5K", "mem=436936704")
    assert memory("slurm-sacct", text) == [(315_680, 426_696)]


def test_json_gives_the_same():
    def step(peak, tasks, total):
        usage = {"max": peak, "total": total}
        requested = {kind: [{"type": "mem", "count": kib << 10}] for kind, kib in usage.items() if kib is not None}
        return {"tasks": {"count": tasks}, "tres": {"requested": requested}}

    jobs = [
        {
            "job_id": number,
            "state": {"current": "COMPLETED"},
            "time": {"submission": START, "start": START, "end": END, "elapsed": END - START},
            "tres": {"allocated": [{"type": "cpu", "count": 4}, {"type": "node", "count": nodes}]},
            "steps": [step(*each) for each in steps],
        }
        for number, (nodes, steps, _) in enumerate(JOBS[:-1], 1)
    ]
    assert memory("slurm-json", json.dumps({"meta": {}, "jobs": jobs})) == EXPECTED[:-1]
