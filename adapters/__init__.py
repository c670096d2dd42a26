"""Scheduler output in, records out."""

import os

# Polars reads this when it is imported. By default it gives memory back between two blocks of a log, and asks again.
os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
