import polars as pl

from corehours.adapters.input.lines import Block
from corehours.adapters.lsf.acct import read_records
from corehours.adapters.lsf.entries import records_in
from corehours.model.settings.declared import ClusterSettings
from support.reading import one_by_one


def read_each_cut(line):
    """What each start of a line gives at the end of a file. They are read together, as one by one takes long."""
    cuts = (records_in(Block(length, [], line[:length])) for length in range(1, len(line)))
    return one_by_one(read_records(pl.concat(cuts), ClusterSettings()))
