import csv
import io

from corehours.model.samples import Snapshot, Statistics, Topic
from corehours.model.schedulers import Scheduler
from support.inputs import made_up
from support.records import ms, slot
from support.samples import sample
from support.site import refusal


def statistics(site, **parameters):
    return site.get("scheduler-statistics", cluster="c1", **parameters)


def values(answer):
    return {attribute["name"]: attribute["value"] for attribute in answer["attributes"]}


def test_a_busy_cluster_has_the_figures_that_moab_printed(site):
    site.imported(sample("moab/showstats-busy.xml"))
    found = statistics(site)
    counts = {"jobsEnded": 742_474, "jobsSuccessful": 742_474, "eligibleJobs": 2159, "idleJobs": 5473}
    counts |= {"runningJobs": 5, "busyCores": 280, "totalCores": 1240}
    assert {name: found[name] for name in counts} == counts
    shares = {"utilization": 78.986, "walltimeAccuracyMean": 34.190, "cpuEfficiency": 53.589}
    shares |= {"eligibleShare": 39.448, "successfulShare": 100, "busyShare": 22.581}
    assert {name: round(found[name] * 100, 3) for name in shares} == shares
    assert [round(found[name] / 3600, 2) for name in ("waitSecondsMean", "waitSecondsMax")] == [8.27, 435.18]
    assert (found["expansionFactorWeighted"], found["expansionFactorMax"]) == (0.01, 33_072.70)
    assert [round(found[name] / 1e6, 2) for name in ("dedicatedCoreHours", "availableCoreHours")] == [7.63, 9.66]
    assert int(found["uptimeSeconds"]) == 135_500
    assert int(found["backlogSeconds"]) == ((2 * 24 + 7) * 60 + 20) * 60 + 4
    assert int(found["backlogSecondsMean"]) == ((5 * 24 + 4) * 60 + 3) * 60 + 37
    assert (ms(found["since"]), ms(found["seenAt"])) == (1337163945_000, 1363212082_000)
    assert all(attribute["unit"] and attribute["description"] for attribute in found["attributes"])


def test_a_fresh_cluster_has_zero_counts_and_no_averages(site):
    site.imported(sample("moab/showstats-fresh.xml"))
    found = statistics(site, attributes="TJC,TPSD,AQT,TQT")
    assert values(found) == {"TJC": 0, "TPSD": 0, "AQT": None, "TQT": None}
    assert (found["jobsEnded"], found["utilization"], found["availableCoreHours"]) == (0, 0, 4_900.22)
    assert (found["busyCores"], found["totalCores"]) == (0, 512)
    assert {found[name] for name in ("waitSecondsMean", "walltimeAccuracyMean", "cpuEfficiency")} == {None}


def test_graphql_rest_and_csv_agree(site):
    site.imported(made_up("moab/showstats.xml"))
    graph = site.graphql("""{ schedulerStatistics(cluster: "c1") {
        seenAt utilization attributes { name value mean unit description } } }""")["schedulerStatistics"]
    found = statistics(site)
    assert {key: found[key] for key in graph} == graph
    [line] = csv.DictReader(io.StringIO(site.ask("scheduler-statistics", cluster="c1", format="csv").text))
    assert {name: float(line[name]) for name in values(graph)} == values(graph)
    assert float(line["utilization"]) == graph["utilization"] == 5000 / 8000


def test_the_answer_is_null_until_statistics_arrive_and_then_the_latest(site):
    site.load(slot())
    assert statistics(site) is None
    assert len(site.ask("scheduler-statistics", cluster="c1", format="csv").text.splitlines()) == 1
    for source, day, ended, expected in (("b", 2, 20, 20), ("b", 1, 10, 20), ("a", 3, 30, 30)):
        seen = Snapshot(Topic.STATISTICS, source, ms(f"2024-03-0{day}"), Statistics(None, {"TJC": ended}))
        site.load(seen, scheduler=Scheduler.MOAB)
        assert statistics(site)["jobsEnded"] == expected
    assert statistics(site)["totalCores"] is None


def test_a_limited_caller_is_refused(site):
    site.load(slot())
    for name, limit in {"one": {"users": ["user01"]}, "two": {"accounts": ["physics"]}}.items():
        assert refusal(site.ask("scheduler-statistics", site.token(name, **limit), cluster="c1"))[1] == "FORBIDDEN"
    assert refusal(site.ask("scheduler-statistics", cluster="c2"))[1] == "UNKNOWN_CLUSTER"
