"""What LSF's parameters mean."""

# Only those that the manuals of IBM or volclava confirm. Installers override several.
DEFAULTS = {
    "CLEAN_PERIOD": "3600",
    "CPU_TIME_FACTOR": "0.7",
    "DEFAULT_PROJECT": "default",
    "HIST_HOURS": "5",
    "JOB_ACCEPT_INTERVAL": "1",
    "JOB_TERMINATE_INTERVAL": "10",
    "MAX_JOBID": "999999",
    "MAX_JOB_ARRAY_SIZE": "1000",
    "MAX_JOB_NUM": "1000",
    "MAX_PEND_JOBS": "2147483647",
    "MAX_PEND_SLOTS": "2147483647",
    "MAX_SBD_FAIL": "3",
    "MBD_SLEEP_TIME": "60",
    "PG_SUSP_IT": "180",
    "RUN_JOB_FACTOR": "3.0",
    "RUN_TIME_FACTOR": "0.7",
    "SBD_SLEEP_TIME": "30",
    "SUB_TRY_INTERVAL": "60",
}

DESCRIPTIONS = {
    "DEFAULT_QUEUE": "",
    "MBD_SLEEP_TIME": "",
}
