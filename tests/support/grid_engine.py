"""Lines of Grid Engine's accounting file, in the order of accounting(5)."""

T = 1_709_640_000  # 2024-03-05 12:00 UTC

_USUAL = {
    "qname": "all.q",
    "hostname": "n1",
    "group": "lab",
    "owner": "ann",
    "job_name": "relax",
    "job_number": 7,
    "account": "sge",
    "priority": 0,
    "submission_time": T - 600,
    "start_time": T,
    "end_time": T + 3600,
    "failed": 0,
    "exit_status": 0,
    "rusage": "3600:0.900000:0.100000:4000.000000:0:0:0:0:282:0:0:0.000000:16:0:0:0:5:12",
    "project": "optics",
    "department": "defaultdepartment",
    "granted_pe": "NONE",
    "slots": 1,
    "task_number": 0,
    "cpu": "1.000000",
    "mem": "0.000008",
    "io": "0.000019",
    "category": "NONE",
    "iow": "0.000000",
    "pe_taskid": "NONE",
    "maxvmem": "1048576.000000",
    "rest": "0:0",
}


def record(**fields):
    assert fields.keys() <= _USUAL.keys()
    return ":".join(map(str, (_USUAL | fields).values())) + "\n"
