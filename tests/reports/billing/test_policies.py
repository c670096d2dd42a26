"""The policies that sites publish, as the manual has them. Each sum was worked out by hand."""

import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from corehours.cli import configuration
from corehours.model.enums import Result
from support.billing import due, lines, run, statement

MANUAL = (Path(__file__).parents[3] / "docs" / "policies.md").read_text()
RECIPES = dict(re.findall(r"^## (.*)\n(?:(?!## ).*\n)*?```toml\n((?:.*\n)*?)```", MANUAL, re.MULTILINE))


@pytest.fixture
def follow(site, tmp_path):
    def restart(title):
        (tmp_path / "corehours.toml").write_text(RECIPES[title])
        settings = configuration.load()
        site.restart(**{name: msgspec.to_builtins(getattr(settings, name)) for name in tomllib.loads(RECIPES[title])})

    return restart


def test_nodes_times_a_queues_rate_and_a_qos_factor_and_less_for_large_jobs(site, follow):
    follow("Whole nodes, with a QoS factor and a discount for large jobs")
    site.load(
        run(hours=3, nodes=4, cores=512, gib=2000, account="plain"),
        run(hours=2, nodes=2, gpus=8, queue="gpu", account="gpu"),
        run(hours=3, nodes=4, qos="premium", account="premium"),
        run(hours=1, nodes=1023, account="nearly"),
        run(hours=1, nodes=1024, account="large"),
        run(hours=1, nodes=2000, qos="premium", account="both"),
    )
    expected = {"plain": 6, "gpu": 6, "premium": 12, "nearly": 511.5, "large": 256, "both": 1000}
    assert due(site) == {name: f"{amount:.2f}" for name, amount in expected.items()}
    assert site.by_key("cost", groupBy="account") == expected
    assert {row["account"]: row["cost"] for row in site.get("jobs")["rows"]} == expected
    assert lines(statement(site, account="both"), "kind", "description", "quantity", "rate", "amount") == [
        ("USE", "Node-hours: standard rate", "2000.000000", "0.50", "1000.00"),
        ("FACTOR", "Premium QoS", "1000.000000", "1", "1000.00"),
        ("FACTOR", "Large job discount", "2000.000000", "-0.5", "-1000.00"),
    ]


def test_the_largest_of_cores_memory_and_gpus(site, follow):
    follow("Whichever a job takes most of")
    site.load(
        run(hours=10, cores=4, gib=4, account="cores"),
        run(hours=10, cores=4, gib=33, account="memory"),
        run(hours=10, cores=4, gib=8, account="edge"),
        run(hours=2, cores=8, gpus=2, gib=64, queue="gpu", account="gpus"),
        run(hours=2, cores=20, gpus=1, gib=64, queue="gpu", account="gpu-cores"),
        run(hours=2, cores=8, gpus=1, gib=200, queue="gpu", account="gpu-memory"),
    )
    units = {"cores": 40, "memory": 170, "edge": 40, "gpus": 4, "gpu-cores": 6, "gpu-memory": 8}
    assert site.by_key("serviceUnits", groupBy="account") == units
    assert {row["account"]: row["serviceUnits"] for row in site.get("jobs")["rows"]} == units
    amounts = {"cores": "0.40", "memory": "1.70", "edge": "0.40", "gpus": "2.00", "gpu-cores": "3.00"}
    assert due(site) == {**amounts, "gpu-memory": "4.00"}
    assert statement(site)["complete"]


def test_slurms_billing_weight(site, follow):
    follow("Slurm's billing weight")
    site.load(run(hours=2.5, cores=48, gpus=4, billing=78), run(hours=1, cores=1, billing=3))
    assert (site.total("serviceUnits"), due(site)) == (198, {"physics": "3.11"})


def test_gpus_by_model(site, follow):
    follow("GPUs by model")
    site.load(
        run(hours=10, cores=4, gpus=2, gpu_model="h100"),
        run(hours=10, cores=4, gpus=1, gpu_model="a100"),
        run(hours=10, cores=4, gpus=1, gpu_model="v100"),
    )
    assert lines(statement(site), "description", "amount") == [
        ("Core-hours: standard rate", "2.40"),
        ("GPU-hours: standard rate", "6.00"),
        ("GPU-hours: GPU model a100", "12.00"),
        ("GPU-hours: GPU model h100", "42.00"),
    ]
    assert site.by_key("gpuHours", groupBy="gpuModel") == {"h100": 20, "a100": 10, "v100": 10}


def test_less_for_each_unit_as_the_years_spending_grows(site, follow):
    follow("Less as the year's spending grows")
    month_and_cost = {"2024-09": 9000, "2024-10": 4000, "2024-11": 4000, "2024-12": 20000}
    site.load(*(run(f"{month}-05", 10, cores=cost * 5) for month, cost in month_and_cost.items()))
    # September is of the year before. November: 2,000 + 2,000 x 0.8. December: 16,000 x 0.8 + 4,000 x 0.5.
    amounts = [due(site, month)["physics"] for month in month_and_cost]
    assert amounts == ["8400.00", "4000.00", "3600.00", "14800.00"]
    assert due(site, "2024") == {"physics": "30800.00"}
    assert site.total("cost") == 37000


def test_nothing_for_the_first_thousand_for_classes_or_for_node_failures(site, follow):
    follow("A free allowance, free classes and refunds")
    site.load(
        run("2024-03-05", 10, cores=3000),
        run("2024-03-06", 10, cores=9000, result=Result.NODE_FAILURE),
        run("2024-04-05", 10, cores=3000),
        run("2024-04-05", 10, cores=9000, account="class-101"),
        run("2024-04-05", 10, cores=50, account="small"),
    )
    assert due(site, "2024-03") == {"physics": "0.00"}
    assert due(site, "2024-04") == {"class-101": "0.00", "physics": "200.00", "small": "0.00"}
    assert lines(statement(site, "2024-03"), "description", "amount") == [
        ("Core-hours: standard rate", "2400.00"),
        ("Node failure refund", "-1800.00"),
        ("First 1,000 free", "-600.00"),
    ]


def test_one_account_to_two_funds(site, follow):
    follow("One account, two funds")
    site.load(run(hours=1, cores=5001, account="optics"), run(hours=1, cores=500))
    assert due(site) == {"grant-17": "60.01", "optics": "0.00", "physics": "50.01"}
    assert statement(site)["total"] == "110.02"
