"""What the attributes of a Profile element mean."""

# These describe the time axis, and are no series.
ENVELOPE = frozenset({"Count", "MaxCount", "SpecDuration", "StartTime"})

ITERATIONS = "IC"

# The series behind a Figure's amounts, in the Figure's order, and the decimal places from Moab's unit to ours.
MEASURES = {
    "TPSD": 3,  # core_ms
    "TPSU": 6,  # cpu_us
    "TMSD": 3,  # memory_mib_ms
    "TSubmitJC": 0,  # submitted
    "TStartJC": 0,  # started
    "TJC": 0,  # ended
    "TStartQT": 3,  # wait_ms
    "TET": 3,  # timed_run_ms
    "TRT": 3,  # timed_limit_ms
}

COUNTS = frozenset({ITERATIONS, *(name for name, places in MEASURES.items() if places == 0)})

# Not zero only where the credential's jobs did something, which shows that Moab recorded the slot.
ACTIVITY = frozenset(
    {
        *MEASURES,
        *("TMSU", "TAPC", "TANC", "TQPH", "TQJC"),
        *("TNJC", "TPSE", "TPSR", "TQT", "MQT", "TXF", "MXF", "TNXF", "TJA", "TNJA", "TBP", "MBP", "TQM", "QOSCredits"),
        *("TSubmitPH", "TStartPC", "TStartXF"),
    }
)

# These can be filler, or carried over, in a slot that Moab did not record.
_BACKGROUND = ("Duration", "TPC", "TNC", "TNL", "TNM", "TMSA", "TDSA", "TDSU", "IDSU")

KNOWN_SERIES = frozenset({ITERATIONS, *ACTIVITY, *_BACKGROUND})
