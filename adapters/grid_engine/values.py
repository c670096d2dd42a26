"""The kinds of value that Grid Engine writes."""

import polars as pl

from ..input.frames import positive

# In the next finer unit, each would lie in 1973. In its own, it lies after the year 5000.
_MOST_SECONDS, _MOST_MILLISECONDS = 10**11, 10**14
_NO_NAMES = ["", "NONE", "UNKNOWN", "(null)"]
_DEFAULT_ACCOUNT = "sge"


def moment(time: pl.Expr) -> pl.Expr:
    """In milliseconds, from Sun's seconds, Univa's milliseconds or JSON's microseconds. 0 is for never."""
    time = positive(time)
    finer = pl.when(time < _MOST_MILLISECONDS).then(time).otherwise(time // 1000)
    return pl.when(time < _MOST_SECONDS).then(time * 1000).otherwise(finer)


def name(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(_NO_NAMES)).then(text)


def payer(project: pl.Expr, account: pl.Expr) -> pl.Expr:
    """An admin decides who may use a project, while -A takes any word."""
    return pl.coalesce(name(project), name(account).replace(_DEFAULT_ACCOUNT, None))
