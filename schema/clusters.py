"""The `clusters` field."""

from ..reports import clusters as report
from ..reports.answers import ClusterList
from .context import Asked


def clusters(context: Asked) -> ClusterList:
    """The clusters, and for which times each has data."""
    return report.clusters(context.query)
