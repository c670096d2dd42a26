"""Writes parameters, shared resources and pools as LSF would, for the demo."""

from collections.abc import Iterable, Iterator, Mapping

from ...model.lsf.configuration import Instance, Pool


def lsb_params(values: Mapping[str, object]) -> Iterator[str]:
    yield "Begin Parameters\n"
    yield from (f"{name} = {value}\n" for name, value in values.items())
    yield "End Parameters\n"


def shared_resources(instances: Iterable[Instance]) -> Iterator[str]:
    """The output of `bhosts -s`."""
    yield f"{'RESOURCE':<20}{'TOTAL':>10}{'RESERVED':>15}       LOCATION\n"
    for each in instances:
        yield f"{each.name:<20}{each.available:>10.1f}{each.reserved:>15.1f}       {' '.join(each.hosts)}\n"


def resource_pools(pools: Iterable[Pool]) -> Iterator[str]:
    """The output of `bresources -g -l`."""
    for pool in pools:
        yield f"GUARANTEED RESOURCE POOL: {pool.name}\n\nTYPE: {pool.type}\nDISTRIBUTION: {pool.distribution}\n"
        yield f"HOSTS: {pool.host_selection}\n\nSTATUS: {pool.status}\n\nRESOURCE SUMMARY:\n"
        yield f"  TOTAL {pool.total:>27}\n  FREE {pool.free:>28}\n\n"
        yield f"  GUARANTEE CONFIGURED {pool.guaranteed:>12}\n  GUARANTEE USED {pool.used:>18}\n\n"
        yield f"{'GUAR':>41}{'GUAR':>11}{'TOTAL':>11}\nCONSUMERS{'CONFIG':>32}{'USED':>11}{'USED':>11}\n"
        for each in pool.consumers:
            yield f"{each.name:<30}{each.guaranteed:>11}{each.used:>11}{each.total_used:>11}\n"
        yield "\n"
