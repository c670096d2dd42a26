"""Which product wrote a message. With none of their own keys, it is neither."""

import polars as pl
from polars import col

IS_TORQUE = col("owner").is_not_null()
# Torque first: its unquoted job names can imitate the keys of PBS Pro, but not the other way round.
IS_PRO = ~IS_TORQUE & pl.any_horizontal(col("exec_vnode", "project", "run_count").is_not_null())
