"""What has been loaded."""

from typing import Annotated
from zoneinfo import ZoneInfo

import strawberry
from msgspec import Meta

from ...model.questions import Page
from ...model.time import clock
from ...store.engines.engine import Row, Values
from ..query.context import QueryContext
from ..query.paging import Pager
from .answers import Load, LoadPage

_Place = tuple[Annotated[int, Meta(ge=0, le=2**62)]]
_COLUMNS = "id, cluster, name, loaded_at, loaded_by, timezone, since, until - 1, new, updated, unchanged, set_aside"


def loads(query: QueryContext, cluster: str | None, page: Page) -> LoadPage:
    pager, values = Pager(page, cluster, _Place), Values()
    clusters, zone = query.whole_clusters("loads", cluster), query.zone
    earlier = "true" if pager.after is None else f"id < {pager.after[0]}"
    sql = f"SELECT {_COLUMNS} FROM loads WHERE {values.any_of('cluster', clusters)} AND {earlier} ORDER BY id DESC"
    session, cursor = query.store.loads(clusters), None
    if pager.size is None:
        rows = session.stream(sql, values)
    else:
        rows = session.rows(f"{sql} LIMIT {pager.size + 1}", values)
        cursor = pager.cursor(rows[-2][:1]) if len(rows) > pager.size else None
        del rows[pager.size :]
    return LoadPage(rows=(_load(row, zone) for row in rows), next=cursor, warnings=[])


def _load(row: Row, zone: ZoneInfo) -> Load:
    load_id, cluster, name, loaded_at, loaded_by, timezone, since, until, new, updated, unchanged, set_aside = row
    return Load(
        id=strawberry.ID(str(load_id)),
        cluster=cluster,
        name=name,
        loaded_at=clock.local(loaded_at, zone),
        loaded_by=loaded_by,
        timezone=timezone,
        since=clock.local_or_none(since, zone),
        until=clock.local_or_none(until, zone),
        new=new,
        updated=updated,
        unchanged=unchanged,
        set_aside=set_aside,
    )
