"""One workload, in the words of each scheduler that can express it, gives the same usage."""

import pytest

from support.records import acct, job, ms

# The user names the case. Core-hours, GPU-hours and jobs, worked out by hand.
EXPECTED = {
    "suspended": (4 * 1, 0, 1),
    "requeued": (2 * 1 + 2 * 2, 0, 1),
    "exclusive": (32 * 1, 0, 1),
    "gpus": (8 * 3, 4 * 3, 1),
}
MEASURES = ("coreHours", "gpuHours", "jobsSubmitted", "jobsEnded")


def at(hour):
    return ms(f"2024-03-05T{hour:02}:00")


def lsf():
    def run(number, user, start, end, on, **more):
        return job(at(start), at(end), on=on, submit=at(0), job_id=number, user_name=user, **more)

    exclusive = acct(run(3, "exclusive", 1, 2, {"n1": 32})).replace(b'1 "32*n1"', b'1 "n1"', 1)
    gpus = acct(run(4, "gpus", 1, 4, {"n1": 4, "n2": 4}, gpus=4)).replace(b"/host", b"")
    others = acct(
        run(1, "suspended", 1, 11, {"n1": 4}, suspended_ms=at(9) - at(0)),
        run(2, "requeued", 1, 2, {"n1": 2}, result="REQUEUED"),
        run(2, "requeued", 3, 5, {"n1": 2}),
    )
    return others + exclusive + gpus


def pbs():
    def record(kind, number, user, start, end, hours, vnodes, attempt=1):
        hosts = "+".join(f"{name}/0*{size}" for name, (size, _) in vnodes.items())
        chunks = "+".join(f"({name}:ncpus={size}{more})" for name, (size, more) in vnodes.items())
        return (
            f"03/05/2024 {end:02}:00:00;{kind};{number}.srv;user={user} queue=q ctime={at(0) // 1000} "
            f"qtime={at(0) // 1000} start={at(start) // 1000} exec_host={hosts} exec_vnode={chunks} "
            f"end={at(end) // 1000} Exit_status=0 resources_used.walltime={hours:02}:00:00 run_count={attempt}\n"
        )

    return (
        record("R", 2, "requeued", 1, 2, 1, {"n1": (2, "")})
        + record("E", 3, "exclusive", 1, 2, 1, {"n1": (32, "")})
        + record("E", 4, "gpus", 1, 4, 3, {"n1": (4, ":ngpus=2"), "n2": (4, ":ngpus=2")})
        + record("E", 2, "requeued", 3, 5, 2, {"n1": (2, "")}, attempt=2)
        + record("E", 1, "suspended", 1, 11, 1, {"n1": (4, "")})
    ).encode()


def slurm():
    rows = [
        (1, "suspended", 0, 1, 11, 1, "COMPLETED", "cpu=4,node=1"),
        (2, "requeued", 0, 1, 2, 1, "PREEMPTED", "cpu=2,node=1"),
        (2, "requeued", 2, 3, 5, 2, "COMPLETED", "cpu=2,node=1"),
        (3, "exclusive", 0, 1, 2, 1, "COMPLETED", "cpu=32,node=1"),
        (4, "gpus", 0, 1, 4, 3, "COMPLETED", "cpu=8,gres/gpu=4,node=2"),
    ]
    lines = ["JobID|JobIDRaw|User|Submit|Start|End|ElapsedRaw|State|AllocTRES"]
    for number, user, *hours, ran, state, held in rows:
        times = "|".join(f"2024-03-05T{hour:02}:00:00" for hour in hours)
        lines.append(f"{number}|{number}|{user}|{times}|{ran * 3600}|{state}|{held}")
    return "\n".join([*lines, ""]).encode()


@pytest.mark.parametrize("log", [lsf, pbs, slurm])
def test_the_usage_is_the_same(site, log):
    assert site.imported(log())["setAside"] == 0
    answer = site.get("usage", groupBy="user", measures=",".join(MEASURES))
    found = {row["keys"][0]: tuple(row[measure] for measure in MEASURES) for row in answer["rows"]}
    assert found == {user: (cores, gpus, jobs, jobs) for user, (cores, gpus, jobs) in EXPECTED.items()}
    assert answer["warnings"] == []
