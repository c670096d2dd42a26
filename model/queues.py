"""Names of queues that lie below one another, like root.ops.load."""

from collections.abc import Collection


def full_name(leaves: Collection[str], queue: str) -> str:
    """YARN's Capacity scheduler gives short names up to 3.3, and two leaves may share one."""
    if queue in leaves or queue.partition(".")[0] == "root":
        return queue
    ending = f".{queue}"
    matches = {leaf for leaf in leaves if leaf.endswith(ending)}
    return matches.pop() if len(matches) == 1 else queue
