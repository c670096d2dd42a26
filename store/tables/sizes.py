"""How much a cluster had up, and each queue that has hosts of its own."""

from collections.abc import Sequence

from ...model.samples import Size
from ...model.time.clock import HOUR
from ...model.time.intervals import Intervals
from ..engines.engine import Values
from ..engines.staging import storable
from .writer import Writer

# A size that stays the same is stored once in so long.
REPEATED_EVERY = HOUR // 4
_COLUMNS = "sampled_at bigint, cores bigint, memory_mib bigint, down_cores bigint, gpus bigint, queue text"


def load(writer: Writer, batch: Sequence[Size], is_poll: bool) -> Intervals:
    """Only a poll's size is left out for being like the one before: files may come in any order."""
    values = Values(cluster=writer.cluster)
    quarters = sorted({size.at // REPEATED_EVERY for size in batch})
    near = f"""cluster = $cluster AND sampled_at >= {quarters[0] * REPEATED_EVERY}
        AND sampled_at / {REPEATED_EVERY} = ANY({values.bind(quarters)}::bigint[])"""
    writer.rest_on("sizes", near, values)
    sql = f"SELECT sampled_at, {', '.join(Size._fields[1:])} FROM sizes WHERE {near} ORDER BY sampled_at"
    stored = [Size._make(row) for row in writer.session.rows(sql, values)]
    known, last = set(stored), {(size.queue, size.at // REPEATED_EVERY): size for size in stored}

    added: list[Size] = []
    for size in sorted(map(storable, batch), key=lambda size: size.at):
        before = last.get(key := (size.queue, size.at // REPEATED_EVERY))
        if size not in known and not (is_poll and before and before.at <= size.at and before[1:] == size[1:]):
            added.append(size)
            known.add(size)
            last[key] = size
    writer.insert_rows("sizes", _COLUMNS, added)
    return [(size.at, size.at + 1) for size in added]
