"""Which findings of loads still hold. What mends one is looked up when it is asked for, so an undo opens it again."""

from collections.abc import Iterable

from ...model.findings import FindingCode
from ...model.history.attempts import SAME_START_MS
from ..engines.engine import PAST_ELEMENTS, Row, Session, Values
from . import forgotten
from .coverage import UNSURE

OF_REMOVAL = f"code = '{FindingCode.FORGOTTEN.name}'"
_OF_A_RUN = "record_key IS NOT NULL AND view IS NULL"
# A reply about one credential does not bring back the others that a file lost.
_NO_FIGURE_MENDS = f"""NOT EXISTS (SELECT 1 FROM figures WHERE figures.cluster = findings.cluster
        AND figures.view = findings.view AND figures.key = findings.record_key
        AND figures.starts_at = findings.until - 1)
    AND NOT EXISTS (SELECT 1 FROM fetched WHERE fetched.cluster = findings.cluster AND fetched.view = findings.view
        AND findings.record_key IS NULL AND fetched.since < findings.until AND fetched.until >= findings.until
        AND (fetched.only_key IS NULL OR fetched.only_key = '{UNSURE}'))"""


def still_open(session: Session, chosen: str, values: Values) -> str:
    """Narrows a condition for rows of `findings`. The runs are asked apart, as they may lie on other machines."""
    [(count, has_removal, has_missed_poll, has_lost_run)] = session.rows(
        f"""SELECT count(*), bool_or({OF_REMOVAL}), bool_or(mended_by IS NOT NULL), bool_or({_OF_A_RUN})
        FROM findings WHERE {chosen}""",
        values,
    )
    if not count:
        return "false"
    missing = forgotten.still_missing(session, chosen, values) if has_removal else []
    mended = _mended_by_a_log(session, chosen, values) if has_missed_poll else []
    mended += _mended_by_their_run(session, chosen, values) if has_lost_run else []
    return f"""{chosen} AND (NOT {OF_REMOVAL} OR {_among(missing, values)}) AND NOT {_among(mended, values)}
        AND {_NO_FIGURE_MENDS}"""


def _among(found: Iterable[Row], values: Values) -> str:
    return f"(cluster, id) IN (SELECT * FROM {values.table('cluster text, id text', list(found))} AS found)"


def _mended_by_a_log(session: Session, chosen: str, values: Values) -> list[Row]:
    """What a poll missed is mended by a log that was read afterwards: once all the runs that should be there are,
    or where their number is not known, if the log brings any or reaches over all of that time.
    """
    later_logs = f"""(SELECT cluster, id, missed.since, missed.until, expected_runs, vouched.load_id,
            vouched.since <= missed.since AND vouched.until >= missed.until AS reaches_over
        FROM (SELECT * FROM findings WHERE {chosen}) AS missed JOIN vouched USING (cluster)
        WHERE format = mended_by AND vouched.since < missed.until AND vouched.until > missed.happened_at
            AND read_at >= missed.until)"""
    mended: list[Row] = []
    ended: dict[Row, dict[int, int]] = {}
    for cluster, identity, since, until, expected, load_id, reaches_over in session.rows(later_logs, values):
        if (cluster, identity) not in ended:
            sql = """SELECT load_id, count(*) FROM runs
                WHERE cluster = $cluster AND ended_at BETWEEN $since AND $until GROUP BY load_id"""
            ended[cluster, identity] = dict(session.rows(sql, {"cluster": cluster, "since": since, "until": until}))
        by_load = ended[cluster, identity]
        is_back = (reaches_over or load_id in by_load) if expected is None else expected <= sum(by_load.values())
        if is_back:
            mended.append((cluster, identity))
    return mended


def _mended_by_their_run(session: Session, chosen: str, values: Values) -> list[Row]:
    """A record that was set aside stops mattering once a whole copy of it is loaded, and an attempt once its end is.

    An array element that was cut before its index has only the array's key, and a record that was cut before its end
    is dated by when it was written.
    """
    lost = f"""(SELECT cluster, id, code, happened_at, since, record_key AS key FROM findings
        WHERE {chosen} AND {_OF_A_RUN}) AS lost"""
    # DuckDB joins by the equality, and PostgreSQL finds the range in its index.
    return session.rows(
        f"""SELECT DISTINCT lost.cluster, id FROM {lost}
        JOIN (SELECT * FROM runs WHERE {session.near_keys(lost, values)}) AS run
            ON run.cluster = lost.cluster AND split_part(run.key, '[', 1) = split_part(lost.key, '[', 1)
            AND run.key >= lost.key AND run.key < lost.key || '{PAST_ELEMENTS}'
        WHERE (run.key = lost.key OR starts_with(run.key, lost.key || '['))
            AND ended_at >= coalesce(since, happened_at) - 2000
            AND CASE WHEN code = '{FindingCode.AMOUNT_UNKNOWN.name}' THEN started_at <= happened_at + {SAME_START_MS}
                ELSE abs(ended_at - happened_at) <= 2000 OR attempt = 0 END""",
        values,
    )
