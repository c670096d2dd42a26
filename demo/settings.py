"""The demo's settings: its clusters, people, charging rules and budgets."""

from decimal import Decimal
from pathlib import Path

from msgspec import convert

from ..model.schedulers import Scheduler
from ..model.settings.billing import Budget, Factor, FactorWhere, Holder, Rate, Split, Step, Tier, TierPeriod, Where
from ..model.settings.declared import Capacity, ClusterSettings, Settings
from .clusters import CLUSTERS
from .workload import USERS
from .writers.yarn import ACCOUNT_TAG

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
    Rate(cluster="demo-lsf", queue="parallel", node_hour=Decimal("0.55")),
    Rate(
        cluster="demo-slurm",
        service_units="max(cores, ceil(memory_gib / 4)) + 40 * gpus",
        service_unit=Decimal("0.02"),
    ),
)
_FACTORS = (
    Factor(name="High priority", where=convert({"qos": "high"}, FactorWhere), times=Decimal("1.5")),
    Factor(
        name="Large job discount",
        where=convert({"cluster": "demo-lsf", "min_nodes": 4}, FactorWhere),
        times=Decimal("0.8"),
    ),
)
_STEPS = (Step(from_=Decimal(0), times=Decimal(0)), Step(from_=Decimal(250), times=Decimal(1)))
_TIERS = (Tier(name="First 250 a quarter free", each=Holder.ACCOUNT, period=TierPeriod.QUARTER, steps=_STEPS),)
_SPLITS = (Split(account="genomics", shares={"genomics": Decimal("0.4"), "grant-17": Decimal("0.6")}),)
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
            capacity=(
                Capacity(
                    cores=cluster.cores, gpus=cluster.nodes * cluster.gpus_per_node, memory_gib=cluster.memory_gib
                ),
            ),
            poll="off",
            enforces_cores=cluster.scheduler is Scheduler.YARN,
            account_tag=ACCOUNT_TAG if cluster.scheduler is Scheduler.YARN else None,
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
        site_name="Demo Research Computing",
        rates=_RATES,
        factors=_FACTORS,
        tiers=_TIERS,
        splits=_SPLITS,
        budgets=_BUDGETS,
    )
