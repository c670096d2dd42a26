import csv
import io

import pytest
from pytest import approx

from corehours.model.moab.glossary import entry_of
from support.inputs import made_up
from support.records import ms, slot
from support.samples import sample
from support.site import refusal


def sent(start="2024-03-05T10:00", name="group01", view="GROUP", hours=1, **attributes):
    texts = {"attribute_names": ",".join(attributes), "attribute_values": ",".join(map(str, attributes.values()))}
    return slot(start, view=view, name=name, hours=hours, quality=attributes.get("IC", 0), **texts)


def rows(site, **parameters):
    return site.get("profiles", **{"cluster": "c1", "type": "group", **parameters})["rows"]


def codes(site, **parameters):
    return site.codes("profiles", **{"cluster": "c1", "type": "group", **parameters})


def values(row, field="value"):
    return {attribute["name"]: attribute[field] for attribute in row["attributes"]}


def table(site, **parameters):
    return list(csv.DictReader(io.StringIO(site.ask("profiles", cluster="c1", format="csv", **parameters).text)))


def test_redrock_adds_up_to_its_known_totals(site):
    site.imported(sample("moab/profile-group-redrock.xml"))
    [row] = rows(site, interval="month")
    expected = {
        "TPSD": 8_156_538.61,
        "TPSU": 8_151_263.56,
        "TPSE": 4_805_882,
        "TPSR": 4_805_760,
        "TET": 326_170,
        "TRT": 326_160,
        "TJC": 9,
        "TNJC": 120,
        "TQT": 10_944_505,
        "TXF": 2_881.26,
        "TJA": 9,
        "TAPC": 263_917,
        "TStartJC": 6,
        "TStartQT": 8_315_354,
        "TSubmitJC": 6,
        "TSubmitPH": 624,
        "IC": 2_779,
        "GMetric.BWH": 952_460.91,
        "MQT": 2_214_589,
        "MXF": 2_030.07,
    }
    assert {name: values(row)[name] for name in expected} == expected
    assert len(row["attributes"]) == 54
    assert all(attribute["unit"] and attribute["description"] for attribute in row["attributes"])
    assert (row["name"], row["start"], row["end"]) == ("RedRock", "2011-04-01T00:00:00Z", "2011-05-01T00:00:00Z")
    assert (row["hoursObserved"], row["jobsEnded"], row["waitSecondsMax"]) == (24, 9, 2_214_589)
    assert round(row["dedicatedCoreHours"], 3) == 2_265.705
    assert round(row["waitSecondsMean"], 1) == 1_216_056.1
    assert round(row["cpuEfficiency"], 5) == 0.99935
    assert (row["jobCoresMean"], row["walltimeAccuracyMean"], row["coreHoursPerSubmit"]) == (120 / 9, 1, 104)
    assert (row["waitSecondsPerStart"], row["busyCoresMean"]) == approx((8_315_354 / 6, 8_156_538.61 / 86_400))


def test_redrock_keeps_its_own_slots(site):
    site.imported(sample("moab/profile-group-redrock.xml"))
    slots = {ms(row["start"]) // 1000: row for row in rows(site)}
    assert list(slots) == list(range(1302588000, 1302674400, 3600))
    for start, dedicated, active, ended, executed in [
        (1302588000, 325_597.09, 91.0, 0, 0),
        (1302616800, 478_849.69, 132.8, 1, 72_020),
        (1302667200, 296_078.83, 81.9, 2, 4_147_232),
        (1302670800, 176_702.85, 57.0, 0, 0),
    ]:
        row = slots[start]
        assert (values(row)["TPSD"], row["jobsEnded"], values(row)["TPSE"]) == (dedicated, ended, executed)
        assert round(row["activeCoresMean"], 1) == active
    assert slots[1302588000]["waitSecondsMean"] is None
    assert [row["hoursObserved"] for row in rows(site, interval="day")] == [18, 6]
    assert [row["hoursObserved"] for row in rows(site, interval="day", timezone="America/Denver")] == [24]
    # The sample holds this group alone, so the other groups are unknown.
    assert (codes(site), codes(site, name="RedRock")) == (["NOT_COVERED"], [])
    assert codes(site, period="2011-04", name="RedRock") == codes(site, period="2012") == ["NOT_COVERED"]


def test_graphql_rest_and_csv_agree_on_the_users(site):
    site.imported(made_up("moab/profile-user.xml"))
    graph = site.graphql("""{ profiles(cluster: "c1", type: USER, interval: DAY) { rows {
        name jobsEnded attributes(names: ["TPSD", "TPSE", "TBP"]) { name value mean unit description } } } }""")
    graph = graph["profiles"]["rows"]
    assert {row["name"]: (row["jobsEnded"], values(row)) for row in graph} == {
        "ines": (1, {"TPSD": 16_200, "TPSE": 16_200, "TBP": None}),
        "omar": (1, {"TPSD": 3300, "TPSE": 2400, "TBP": None}),
    }
    asked = {"type": "user", "interval": "day", "attributes": ["TPSD,TPSE", "TBP"]}
    assert [{key: row[key] for key in graph[0]} for row in rows(site, **asked)] == graph
    assert [list(line.items())[-3:] for line in table(site, **asked)] == [
        [("TPSD", "16200.0"), ("TPSE", "16200.0"), ("TBP", "")],
        [("TPSD", "3300.0"), ("TPSE", "2400.0"), ("TBP", "")],
    ]
    for row, line in zip(rows(site, type="user"), table(site, type="user"), strict=True):
        flat = values(row) | {key: value for key, value in row.items() if key != "attributes"}
        assert line == {key: "" if value is None else str(value) for key, value in flat.items()}


def test_each_type_reads_its_own_view(site):
    views = {"user": "USER", "group": "GROUP", "account": "ACCOUNT", "class": "QUEUE", "qos": "QOS"}
    site.load(*(sent(name=kind, view=view, TPSD=1) for kind, view in views.items()))
    for kind in views:
        assert [(row["type"], row["name"]) for row in rows(site, type=kind)] == [(kind.upper(), kind)]


def test_each_attribute_is_combined_by_its_own_rule(site):
    same = {"IC": 10, "TAPC": 100, "TQJC": 7, "MQT": 5, "Novel": 0.1}
    last = {"IC": 100, "TAPC": 4000, "TQJC": 2, "MQT": 3, "Novel": 0.1}
    site.load(sent("2024-03-05T08:00", **same), sent("2024-03-05T09:00", **same), sent(hours=2, **last))
    [row] = rows(site, interval="day")
    assert values(row) == {"IC": 120, "TAPC": 4200, "TQJC": 2, "MQT": 5, "Novel": 0.3}
    assert values(row, "mean") == {"IC": None, "TAPC": 25, "TQJC": None, "MQT": None, "Novel": None}
    assert values(row, "unit")["Novel"] is values(row, "description")["Novel"] is row["dedicatedCoreHours"] is None


def test_a_ratio_divides_sums_over_the_same_slots(site):
    site.load(sent(TPSD=100, TPSU=50), sent("2024-03-05T11:00", TPSD=900))
    [row] = rows(site, interval="day")
    assert (values(row), row["cpuEfficiency"]) == ({"TPSD": 1000, "TPSU": 50}, 0.5)
    assert (codes(site, interval="day"), codes(site, interval="hour")) == (["PARTIAL_MEASURE"], [])


def test_of_overlapping_slots_the_longer_counts(site):
    halves = [sent(f"2024-03-05T{time}", hours=0.5, TPSD=1) for time in ("10:00", "10:30", "11:00")]
    site.load(sent(TPSD=10), *halves)
    assert [values(row)["TPSD"] for row in rows(site)] == [10, 1]
    assert [values(row)["TPSD"] for row in rows(site, interval="day")] == [11]
    assert [values(row)["TPSD"] for row in rows(site, since="2024-03-05T10:30")] == [1]


def test_a_slot_that_an_edge_cuts_counts_where_it_starts_and_warns(site):
    site.load(sent("2024-03-05T18:00", TPSD=1), sent("2024-03-05T19:00", TPSD=2))
    india = {"interval": "day", "timezone": "Asia/Kolkata"}
    assert {row["start"][:10]: values(row)["TPSD"] for row in rows(site, **india)} == {"2024-03-05": 1, "2024-03-06": 2}
    for cutting in (india, {"since": "2024-03-05T18:30"}, {"until": "2024-03-05T18:30"}):
        assert codes(site, **cutting) == ["SLOT_CUT"]
    assert codes(site, interval="hour") == []


@pytest.mark.parametrize(("interval", "count"), [({}, 36), ({"interval": "day"}, 9), ({"interval": "year"}, 3)])
def test_pages_hold_every_row_once_by_start_then_name(site, interval, count):
    times = [f"2024-03-0{day}T0{hour}:00" for day in (1, 2, 4) for hour in range(4)]
    site.load(*(sent(time, name, TPSD=1) for time in times for name in ("b", "a", "C")))
    whole = rows(site, **interval)
    places = [(row["start"], row["name"]) for row in whole]
    assert (places, len(places)) == (sorted(set(places)), count)
    paged, after = [], {}
    while after is not None:
        page = site.get("profiles", cluster="c1", type="group", first=2, **interval, **after)
        paged += page["rows"]
        after = page["next"] and {"after": page["next"]}
    assert paged == whole


def test_csv_holds_more_rows_than_a_page(site):
    site.load(*(sent(ms("2024-01-01") + hour * 3_600_000, TPSD=hour) for hour in range(1100)))
    assert len(rows(site)) == 1000
    assert [float(line["TPSD"]) for line in table(site, type="group")] == list(range(1100))


def test_what_is_missing_is_said_until_it_is_loaded(site):
    site.load(sent(TPSD=1))
    assert codes(site, type="qos") == codes(site, type="qos", period="2024") == ["NO_DATA"]
    hour = {"since": "2024-03-05T10:00", "until": "2024-03-05T11:00", "name": ["group01", "group02"]}
    assert codes(site, **hour) == ["UNKNOWN_VALUE"]
    site.load(sent("2023-01-01", "group02", TPSD=1))
    assert (codes(site, **hour), codes(site)) == ([], ["NOT_COVERED"])
    assert (
        site.graphql('{ profiles(cluster: "c1", type: GROUP, name: []) { rows { name } } }')["profiles"]["rows"] == []
    )
    assert refusal(site.ask("profiles", cluster="c1", type="group", name="a\0"))[1] == "INVALID_ARGUMENT"


def test_a_profile_that_was_set_aside_warns(site):
    profile = '<Profile SpecDuration="3600" StartTime="1709632800,1709636400" IC="5*2" TPSD="{}"/>'
    groups = "".join(f'<group ID="g{count}">{profile.format(f"1*{count}")}</group>' for count in (2, 3))
    site.imported(f"<Data>{groups}</Data>".encode())
    assert codes(site) == ["RECORDS_SET_ASIDE"]


def test_a_limited_caller_sees_only_profiles_that_are_wholly_theirs(site):
    site.load(*(sent(name=name, view=view, TPSD=1) for name in "ab" for view in ("USER", "ACCOUNT", "GROUP")))
    callers = {
        "user": site.token("one", users=["a"]),
        "account": site.token("two", accounts=["a"]),
        None: site.token("both", users=["a"], accounts=["a"]),
    }
    for own, headers in callers.items():
        for kind in ("user", "account", "group"):
            if kind == own:
                assert [row["name"] for row in rows(site, type=kind, headers=headers)] == ["a"]
                assert rows(site, type=kind, name="b", headers=headers) == []
                assert codes(site, type=kind, name="b", headers=headers) == ["UNKNOWN_VALUE"]
            else:
                assert refusal(site.ask("profiles", headers, cluster="c1", type=kind))[:2] == (403, "FORBIDDEN")
    site.load(sent(TPSD=1), cluster="c2")
    elsewhere = site.token("three", clusters=["c2"])
    assert refusal(site.ask("profiles", elsewhere, cluster="c1", type="user"))[1] == "UNKNOWN_CLUSTER"


def test_the_attributes_that_the_vendor_documents_are_explained():
    names = """ABP APS AQT ATAPH ATQPH AXF GCAJobs GPHAvl GPHDed GPHSuc GPHUtl IC IMEM INC IPC MBP MinEffIteration MQT
        MXF RMPI SCJC StartTime statInitTime TJA TJC TMSA TMSD TMSU TNJA TNJC TPSD TPSE TPSR TPSU TStartJC TStartPC
        TStartQT TStartXF TSubmitJC TSubmitPH UPN GMetric.watts AppLoad"""
    assert [name for name in names.split() if not (entry_of(name).unit and entry_of(name).description)] == []
