"""The demo's settings: its clusters, people, rates and budgets."""

from decimal import Decimal
from pathlib import Path

from msgspec import convert

from ..model.schedulers import Scheduler
from ..model.settings.billing import Budget, Rate, Where
from ..model.settings.declared import Capacity, ClusterSettings, Settings
from .clusters import CLUSTERS
from .workload import USERS

_FACULTIES = {
    "natsci": "Natural Sciences",
    "lifesci": "Life Sciences",
    "earthsci": "Earth Sciences",
    "engineering": "Engineering",
    "socsci": "Social Sciences",
}
_PHYSICS = "Natural Sciences/Physics"
_RATES = (
    Rate(core_hour=Decimal("0.02"), gpu_hour=Decimal("0.90")),
    Rate(cluster="demo-yarn", core_hour=Decimal("0.015")),
)
_BUDGETS = (
    Budget(
        name="physics", period="this-quarter", where=convert({"unit": _PHYSICS}, Where), core_hours=Decimal(150_000)
    ),
    Budget(
        name="life sciences",
        period="this-quarter",
        where=convert({"unit": "Life Sciences"}, Where),
        cost=Decimal(6_000),
    ),
    Budget(name="GPUs", period="this-month", gpu_hours=Decimal(3_000)),
)


def demo_settings(real: Settings, folder: Path) -> Settings:
    """Only how it is reached comes from the real settings, so no real store or cache is touched."""
    rows = (
        f"{user.login},Person {user.login[-2:]},{_FACULTIES[user.group]}/{user.account.title()}\n" for user in USERS
    )
    (people := folder / "people.csv").write_text("user,person,unit\n" + "".join(rows))
    clusters = {
        name: ClusterSettings(
            scheduler=cluster.scheduler,
            capacity=(Capacity(cores=cluster.cores, memory_gib=cluster.memory_gib),),
            poll="off",
            enforces_cores=cluster.scheduler is Scheduler.YARN,
        )
        for name, cluster in CLUSTERS.items()
    }
    served = ("host", "port", "root_path", "tls_cert", "tls_key", "cors_origins", "request_log")
    return Settings(
        **{name: getattr(real, name) for name in served},
        anonymous="read",
        clusters=clusters,
        people=str(people),
        currency="EUR",
        rates=_RATES,
        budgets=_BUDGETS,
    )
