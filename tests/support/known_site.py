"""A site whose bill is known, with its log in each scheduler's format, and the mishaps that can befall that."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from fractions import Fraction
from typing import NamedTuple

from corehours.demo.writers.moab_log import event_lines
from corehours.demo.writers.slurm import sacct_lines
from corehours.demo.writers.yarn import apps_json
from support.records import HOUR, acct, job, ms

DAY = 24 * HOUR
# The log begins and ends a few days outside the time that is billed.
FIRST, BILLED, LAST = ms("2024-10-28"), (ms("2024-11-01"), ms("2024-11-22")), ms("2024-11-27")
ACCOUNTS = ("optics", "zoology", "music")
RATE = Fraction("0.02")
CORES = 400


def settings(**cluster):
    capacity = {"capacity": [{"cores": CORES, "gpus": 0}], "account_tag": "project:", "enforces_cores": True}
    return {"rates": [{"core_hour": str(float(RATE))}], "clusters": {"alpha": capacity | cluster}}


def runs_of(random, rests_at_weekends):
    """Twenty to thirty jobs a day. One in five runs overnight, unless the site then rests."""
    runs = []
    for day in range(FIRST, LAST, DAY):
        weekday = datetime.fromtimestamp(day / 1000, UTC).weekday()
        if rests_at_weekends and weekday > 4:
            continue
        for submit in sorted(day + random.randrange(12 * 3600) * 1000 for _ in range(random.randint(20, 30))):
            start = submit + random.randrange(1, 3600) * 1000
            is_long = random.random() < 0.2 and not (rests_at_weekends and weekday == 4)
            end = start + random.randrange(600, (30 if is_long else 8) * 3600) * 1000
            cores, account = random.randint(1, 16), random.choice(ACCOUNTS)
            names = {"user_name": f"{account}{random.randint(1, 3)}", "account": account, "group_name": "staff"}
            run = job(start, end, cores, submit=submit, job_id=1000 + len(runs), name="case", **names)
            runs.append(run._replace(requested_cores=cores, time_limit_ms=2 * DAY, cpu_us=1000, exit_code=0))
    return [run for run in runs if run.ended_at < LAST]


def bill(runs, since, until):
    """Core-milliseconds by account."""
    used = defaultdict(int)
    for run in runs:
        used[run.account] += run.cores * max(0, min(run.ended_at, until) - max(run.started_at, since))
    return {account: amount for account, amount in used.items() if amount}


def files_of(random, runs):
    """Runs by their end, cut every one to five days.

    The last file has no billed run: without it the log would merely stop earlier, which nothing can show.
    """
    files, since = [], FIRST
    while since < LAST:
        until = LAST if since >= LAST - DAY else min(since + random.randint(1, 5) * DAY, LAST - DAY)
        files += filter(
            None, [sorted((run for run in runs if since <= run.ended_at < until), key=lambda run: run.ended_at)]
        )
        since = until
    return files


def _pbs(runs):
    def line(run):
        submit, start, end = (at // 1000 for at in (run.submitted_at, run.started_at, run.ended_at))
        return (
            f"{datetime.fromtimestamp(end, UTC):%m/%d/%Y %H:%M:%S};E;{run.job_id}.head;user={run.user_name} "
            f"group=staff account={run.account} jobname=case queue=normal ctime={submit} qtime={submit} start={start} "
            f"owner={run.user_name}@login exec_host=node01/0-{run.cores - 1} Resource_List.walltime=48:00:00 "
            f"total_execution_slots={run.cores} end={end} Exit_status=0 resources_used.cput=00:00:01 "
            f"resources_used.mem=100kb resources_used.walltime={end - start}\n"
        )

    return "".join(map(line, runs)).encode()


def _slurm(runs):
    return "".join(sacct_lines(sorted(runs, key=lambda run: run.job_id))).encode()


def _yarn(runs):
    apps = [run._replace(job_id=f"application_1700000000000_{run.job_id}", memory_mib_ms=run.core_ms) for run in runs]
    tags = iter(f'"applicationTags":"project:{run.account}"' for run in runs)
    return re.sub('"applicationTags":""', lambda _: next(tags), "".join(apps_json(apps))).encode()


def _moab(runs):
    lines = event_lines(runs, runs[-1].ended_at)
    return "".join(line for line in lines if " JOBEND " in line).encode()


class Writer(NamedTuple):
    write: object
    # Each has a group for the text of a number or time that an amount rests on.
    fields: tuple


WRITERS = {
    "lsf": Writer(
        lambda runs: acct(*runs),
        (rb'"10.1" (\d+)', rb"33816594 (\d+)", rb' 0 0 (17\d+) "', rb' 0 1 "(\d+\*)node01" 64'),
    ),
    "pbs": Writer(_pbs, (rb" start=(\d+)", rb" end=(\d+)", rb" ctime=(\d+)", rb" total_execution_slots=(\d+)")),
    "slurm": Writer(_slurm, (rb"\|(2024-[\dT:-]+)(?=\|)", rb"\|([\d:-]{8,10})\|0:0", rb"COMPLETED\|1\|(\d+)\|")),
    "yarn": Writer(_yarn, (rb'"vcoreSeconds":(\d+)', rb'"finishedTime":(\d+)', rb'"startedTime":(\d+)')),
    "moab": Writer(_moab, (rb" STARTTIME=(\d+)", rb" COMPLETETIME=(\d+)", rb" SUBMITTIME=(\d+)", rb" DPROCS=(\d+)")),
}


def cut_inside_a_record(random, content):
    while b"\n" in content[(place := random.randrange(len(content) // 20, len(content) - 1)) - 1 : place + 1]:
        pass
    return content[:place]


def with_unreadable_fields(random, writer, content):
    for _ in range(random.choice([1, 1, 3])):
        found = random.choice(list(re.finditer(random.choice(writer.fields), content)))
        content = content[: found.start(1)] + b"6x" + content[found.end(1) :]
    return content
