"""The `changes` subscription."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from datetime import datetime
from typing import Annotated

import strawberry

from ..reports.query.answers import about
from .inputs import argument


@strawberry.type(description="Answers about this cluster and time may have changed.")
class Change:
    cluster: str = about("The cluster.")
    since: datetime | None = about("The start of the first month that changed. Null: any time.")
    until: datetime | None = about("The end of the last. Null: any time.")


# The root value of a subscription. It gives the changes that its caller may know of.
Feed = Callable[[], AsyncIterator[Change]]


async def changes(
    feed: strawberry.Parent[Feed], cluster: Annotated[list[str] | None, argument("Only these. Default: all.")] = None
) -> AsyncGenerator[Change, None]:
    """After a load, or a correction, that can change an answer which the caller may see."""
    async for change in feed():
        if cluster is None or change.cluster in cluster:
            yield change
