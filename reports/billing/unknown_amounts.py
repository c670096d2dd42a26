"""The findings behind a statement's doubts about what is charged."""

from collections.abc import Iterator

from ...model.dimensions import Dimension
from ...model.questions import Filter
from ...model.schedulers import Origin
from ...model.time.spans import Bounds
from ..doubts.finding import CheckFinding
from ..query.aggregate import Aggregation
from ..query.context import QueryContext
from ..query.filters import RowFilter
from ..query.plan import Plan
from .charges import charges_of, priced_by


def findings(query: QueryContext, cluster: str, bounds: Bounds) -> Iterator[CheckFinding]:
    if not query.settings.rates:
        return
    row_filter = RowFilter(query, Filter({Dimension.CLUSTER: (cluster,)}))
    plan = Plan(query, row_filter, bounds, None, priced_by(query, [cluster]), list(Origin))
    yield from (found for _, found, _ in charges_of(Aggregation(plan, (), plan.buckets)).doubts())
