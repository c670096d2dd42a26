"""A synthetic site's last three months, in its schedulers' own formats."""

from collections.abc import Iterator

from ..adapters.lsf.synthetic import acct_lines
from ..adapters.moab.synthetic import profile_xml
from ..adapters.yarn.synthetic import apps_json
from .accounting import runs
from .clusters import CLUSTERS
from .workload import DAY, HOUR

__all__ = ["CLUSTERS", "DAYS", "files"]

DAYS = 90


def files(now: int) -> Iterator[tuple[str, str, bytes]]:
    """Each file's cluster, name and content, as captured at `now`, in Unix milliseconds.

    Another `now` gives another history, so the files of two moments do not belong in one store.
    """
    until = now // 1000
    since = (until // DAY - DAYS) * DAY

    logged = [run for run in runs(CLUSTERS["demo-lsf"], since, until) if run.ended_at is not None]
    logged.sort(key=lambda run: run.ended_at or 0)
    yield "demo-lsf", "lsb.acct", "".join(acct_lines(logged)).encode()

    yield "demo-yarn", "apps.json", "".join(apps_json(runs(CLUSTERS["demo-yarn"], since, until))).encode()

    moab = CLUSTERS["demo-moab"]
    profiled = list(runs(moab, since, until))
    last_whole_hour = until // HOUR * HOUR
    for credential in ("user", "group", "acct", "class", "qos"):
        profile = profile_xml(profiled, credential, since * 1000, last_whole_hour * 1000, moab.cores)
        yield "demo-moab", f"profile-{credential}.xml", "".join(profile).encode()
