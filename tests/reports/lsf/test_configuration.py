import csv
import io
from itertools import permutations

import pytest

from corehours.adapters.lsf.listings import empty
from corehours.model.lsf.configuration import Consumer, Instance, Listing, Parameter, Pool
from corehours.model.samples import Snapshot
from corehours.model.schedulers import Scheduler
from support.inputs import made_up
from support.records import ms, slot
from support.samples import sample
from support.site import refusal

REPORTS = ("parameters", "parameter-changes", "shared-resources", "resource-pools")
SIX = [f"node0{n}" for n in range(1, 7)]


def load(site, *names, at="2024-03-05", cluster="c1", find=made_up):
    for name in names:
        site.imported(find(f"lsf/{name}"), cluster, at=at)


def said(site, source, day, *content, cluster="c1"):
    seen = Snapshot(source.topic, source, ms(f"2024-03-0{day}"), content)
    site.load(seen, cluster=cluster, scheduler=Scheduler.LSF)


def table(site, report, fields, **parameters):
    return [tuple(row[field] for field in fields.split()) for row in site.get(report, **parameters)["rows"]]


def test_clusters_stand_side_by_side(site):
    load(site, "lsb.params", cluster="b")
    assert len(site.get("parameters")["rows"]) == 5
    load(site, "bparams-l.txt", cluster="a")
    assert table(site, "parameters", "name cluster value default", search="bd_sleep_") == [
        ("JOB_ACCEPT_INTERVAL", "a", "2", "1"),
        ("JOB_ACCEPT_INTERVAL", "b", "2", "1"),
        ("MBD_SLEEP_TIME", "a", "15", "60"),
        ("MBD_SLEEP_TIME", "b", "15", "60"),
        ("SBD_SLEEP_TIME", "b", "12", "30"),
    ]
    assert table(site, "parameters", "name cluster", search="BRIEF") == [("DEFAULT_QUEUE", "a"), ("DEFAULT_QUEUE", "b")]
    assert table(site, "parameters", "default", cluster="b", search="abs_runlimit") == [(None,)]
    assert table(site, "parameters", "name", search="%") == []


def test_the_real_parameters_have_the_expected_values(site):
    load(site, "config/lsb.params.lsf10", cluster="b", find=sample)
    assert len(site.get("parameters")["rows"]) == 13
    load(site, "config/lsb.params.volclava", cluster="a", find=sample)
    assert table(site, "parameters", "name cluster value default", search="bd_sleep_") == [
        ("JOB_ACCEPT_INTERVAL", "a", "0", "1"),
        ("JOB_ACCEPT_INTERVAL", "b", "0", "1"),
        ("MBD_SLEEP_TIME", "a", "10", "60"),
        ("MBD_SLEEP_TIME", "b", "10", "60"),
        ("SBD_SLEEP_TIME", "a", "7", "30"),
        ("SBD_SLEEP_TIME", "b", "7", "30"),
    ]
    assert table(site, "parameters", "name cluster", search="VERIF") == [("DEFAULT_QUEUE", "b")]


def test_bparams_adds_a_row_only_where_the_file_lacks_its_value(embedded):
    written = [Parameter("A", "0.7"), Parameter("B", "n"), Parameter("C", "1")]
    said(embedded, Listing.LSB_PARAMS, 1, *written, Parameter("D", "x", "time(1-2)"), Parameter("D", "y", "other"))
    said(embedded, Listing.BPARAMS_LONG, 1, Parameter("E", "old"))
    printed = {"A": "0.700000", "B": "FALSE", "C": "2", "D": "y", "E": "new"}
    said(embedded, Listing.BPARAMS_ALL, 2, *(Parameter(*pair) for pair in printed.items()))
    assert table(embedded, "parameters", "name value source") == [
        ("A", "0.7", "lsb.params"),
        ("B", "n", "lsb.params"),
        ("C", "1", "lsb.params"),
        ("C", "2", "bparams -a"),
        ("D", "x", "lsb.params"),
        ("D", "y", "lsb.params"),
        ("E", "new", "bparams -a"),
    ]
    assert embedded.get("parameter-changes") == {"rows": [], "warnings": []}


def test_at_is_read_in_the_reporting_zone(site):
    site.restart(timezone="Asia/Tokyo")
    said(site, Listing.LSB_PARAMS, 1, Parameter("A", "1"))
    said(site, Listing.LSB_PARAMS, 3, Parameter("A", "2"))
    assert table(site, "parameters", "value seenAt", at="2024-03-03T08:59") == [("1", "2024-03-01T09:00:00+09:00")]
    assert table(site, "parameters", "value", at="2024-03-03T09:00") == [("2",)]
    assert site.codes("parameters", at="2024-02-01") == ["NO_DATA"]
    assert refusal(site.ask("parameters", at="soon"))[1] == "INVALID_ARGUMENT"


def test_changes_do_not_depend_on_the_order_of_loading(site):
    first = [Parameter("A", "1"), Parameter("B", "1")]
    days = {1: first, 2: first, 3: [Parameter("A", "2"), Parameter("C", "1", "time(1-2)")], 4: first}
    for number, order in enumerate(list(permutations(days))[::4]):
        for day in order:
            said(site, Listing.LSB_PARAMS, day, *days[day], cluster=f"c{number}")
        rows = table(site, "parameter-changes", "seenAt name before after", cluster=f"c{number}")
        assert [(at[:10], *rest) for at, *rest in rows] == [
            ("2024-03-04", "A", "2", "1"),
            ("2024-03-04", "B", None, "1"),
            ("2024-03-04", "C", "1", None),
            ("2024-03-03", "A", "1", "2"),
            ("2024-03-03", "B", "1", None),
            ("2024-03-03", "C", None, "1"),
        ], order
    within = table(site, "parameter-changes", "condition beforeSeenAt", cluster="c0", period="2024-03-03")
    assert within == [(condition, "2024-03-02T00:00:00Z") for condition in (None, None, "time(1-2)")]


def test_the_real_resources_have_the_expected_figures_in_any_order(site):
    files = ("volclava/bhosts-s.txt", "volclava/lshosts-s.txt", "volclava/lsload-s.txt")
    for number, order in enumerate(permutations(files)):
        for minute, name in enumerate(order):
            load(site, name, at=f"2024-03-05T10:0{minute}", cluster=f"c{number}", find=sample)
        assert table(site, "shared-resources", "name total available reserved value hosts", cluster=f"c{number}") == [
            ("dyn_lic", 7, 7, 0, None, SIX),
            ("fabric", None, None, None, "ib", SIX),
            ("scratch_gb", 500, 500, 0, None, SIX[:2]),
            ("scratch_gb", 800, 800, 0, None, SIX[2:4]),
            ("sim_lic", 10, 6, 4, None, SIX),
        ]


def test_three_commands_tell_of_the_same_resources_in_any_order(site):
    for number, order in enumerate(permutations(("bhosts-s.txt", "lshosts-s.txt", "lsload-s.txt"))):
        for minute, name in enumerate(order):
            load(site, name, at=f"2024-03-05T10:0{minute}", cluster=f"c{number}")
        assert table(site, "shared-resources", "name total available reserved value hosts", cluster=f"c{number}") == [
            ("cad_seats", 14, 9, 3, None, ["east1", "east2", "east3", "east4", "east5"]),
            ("cad_seats", 2, 0, 2, None, ["west1"]),
            ("cooling", None, None, None, "water", ["west1"]),
            ("mesher", 0.75, 0.25, 0.5, None, ["east5"]),
            ("tape_drives", 2, None, 1, None, ["vault"]),
        ]


def test_without_a_value_the_total_is_available_plus_reserved(embedded):
    load(embedded, "bhosts-s.txt")
    assert table(embedded, "shared-resources", "total") == [(12,), (2,), (0.75,), (None,)]


def test_a_value_is_the_total_until_it_is_much_older_than_bhosts(embedded):
    said(embedded, Listing.LSHOSTS, 1, Instance("a", ("h1", "h2"), total=9), Instance("gone", ("h1",), total=1))
    for day in (1, 2):
        said(embedded, Listing.BHOSTS, day, Instance("a", ("ALL",), available=0.1, reserved=0.2))
    assert table(embedded, "shared-resources", "name total", at="2024-03-01") == [("a", 9), ("gone", 1)]
    assert table(embedded, "shared-resources", "name total") == [("a", 0.3)]


def test_an_imported_list_of_values_replaces_only_that_of_its_own_command(embedded):
    for day, names in enumerate(("ab", "x", "ac"), 1):
        rows = "".join(f"{name} v{day} h1\n" for name in names)
        embedded.imported(f"RESOURCE VALUE LOCATION\n{rows}".encode(), at=f"2024-03-0{day}")
    assert table(embedded, "shared-resources", "name value") == [("a", "v3"), ("c", "v3"), ("x", "v2")]
    embedded.load(*(empty(s, ms("2024-03-04")) for s in (Listing.LSHOSTS, Listing.LSLOAD)), scheduler=Scheduler.LSF)
    assert embedded.get("shared-resources") == {"rows": [], "warnings": []}


@pytest.mark.parametrize("files", [["bresources-g-l"], ["bresources-g", "bsla"], ["bsla", "bresources-g-l"], ["bsla"]])
def test_consumers_come_from_either_command(embedded, files):
    load(embedded, *(f"{name}.txt" for name in files))
    pool = embedded.get("resource-pools")["rows"][-1]
    state = [pool[field] for field in ("status", "total", "free", "guaranteed", "used")]
    assert (pool["name"], pool["type"]) == ("render", "hosts")
    assert state == ([None] * 5 if files == ["bsla"] else ["ok", 30, 7, 21, 15])
    assert [(c["name"], c["guaranteed"], c["used"], c["totalUsed"]) for c in pool["consumers"]] == [
        ("geology", 6, 3, 3),
        ("optics", 12, 12, 20),
        ("teaching", 3, 0, 0),
    ]


def test_an_old_list_does_not_keep_a_removed_pool_or_consumer(embedded):
    said(embedded, Listing.BSLA, 1, *(Pool(name, consumers=(Consumer("old"),)) for name in "pq"))
    said(embedded, Listing.POOLS_LONG, 2, Pool("p", total=4, consumers=(Consumer("new"),)))
    [pool] = embedded.get("resource-pools")["rows"]
    assert (pool["name"], [consumer["name"] for consumer in pool["consumers"]]) == ("p", ["new"])
    said(embedded, Listing.POOLS_SHORT, 3)
    assert embedded.get("resource-pools") == {"rows": [], "warnings": []}
    assert table(embedded, "resource-pools", "name", at="2024-03-01") == [("p",), ("q",)]


def test_graphql_rest_and_csv_agree(site):
    load(site, "lsb.params", at="2024-03-01")
    load(site, "lsb.params.timed", "bhosts-s.txt", "bresources-g-l.txt")
    selections = {
        "parameters": "value condition default description source",
        "parameterChanges": "before after condition source",
        "sharedResources": "hosts total available reserved value",
        "resourcePools": "type status total free guaranteed used consumers { name guaranteed used totalUsed seenAt }",
    }
    for route, (field, selection) in zip(REPORTS, selections.items(), strict=True):
        graph = site.graphql(f"{{ {field} {{ rows {{ cluster name seenAt {selection} }} }} }}")[field]["rows"]
        lines = csv.DictReader(io.StringIO(site.ask(route, format="csv").text))
        assert graph
        for row, rest, line in zip(graph, site.get(route)["rows"], lines, strict=True):
            assert row.items() <= rest.items()
            plain = {key: "" if value is None else str(value) for key, value in row.items() if type(value) is not list}
            assert plain.items() <= line.items()


def test_an_answer_without_data_says_what_to_import(embedded):
    embedded.load(slot(), cluster="moab")
    for report in REPORTS:
        assert embedded.codes(report) == embedded.codes(report, cluster="moab") == ["NO_DATA"]
    said(embedded, Listing.LSB_PARAMS, 1, Parameter("A", "1"))
    assert embedded.codes("parameters") == []
    [warning] = embedded.get("shared-resources")["warnings"]
    assert (warning["code"], warning["cluster"], "bhosts -s" in warning["message"]) == ("NO_DATA", "c1", True)
    said(embedded, Listing.BHOSTS, 1, cluster="c2")
    assert embedded.codes("parameters") == ["NOT_COVERED"]


def test_a_caller_sees_only_whole_clusters_of_its_own(embedded):
    for cluster in ("c1", "c2"):
        said(embedded, Listing.LSB_PARAMS, 1, Parameter("A", "1"), cluster=cluster)
    of_user, of_cluster = embedded.token("one", users=["user01"]), embedded.token("two", clusters=["c2"])
    assert table(embedded, "parameters", "cluster", headers=of_cluster) == [("c2",)]
    for report in REPORTS:
        assert refusal(embedded.ask(report, of_user))[1] == "FORBIDDEN"
        assert refusal(embedded.ask(report, of_cluster, cluster="c1"))[1] == "UNKNOWN_CLUSTER"
