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
from ..query.owners import NOBODY
from ..query.plan import Plan
from .charges import Charges
from .service_units import ServiceUnits
from .use import priced_by, use_by_owner


def findings(query: QueryContext, cluster: str, bounds: Bounds) -> Iterator[CheckFinding]:
    if not query.settings.rates:
        return
    wanted = priced_by(query, [cluster])
    row_filter = RowFilter(query, Filter({Dimension.CLUSTER: (cluster,)}), wanted)
    plan = Plan(query, row_filter, bounds, None, wanted, list(Origin))
    use = use_by_owner(Aggregation(plan, (), plan.buckets))[NOBODY]
    doubts = (*Charges(plan, use).doubts(), *ServiceUnits(plan, use).doubts())
    yield from {(found.code, found.subject): found for _, found, _ in doubts}.values()
