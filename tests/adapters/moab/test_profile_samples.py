from decimal import Decimal

import pytest

from corehours.adapters.moab import FORMATS
from corehours.model.errors import Code, Problem
from corehours.model.records import Figure, Skipped
from support.reading import records_of
from support.samples import sample

(PROFILE,) = (kind for kind in FORMATS if kind.name == "moab-profile")


def attributes(figure):
    values = map(Decimal, figure.attribute_values.split(","))
    return dict(zip(figure.attribute_names.split(","), values, strict=True))


@pytest.fixture
def redrock():
    return records_of(PROFILE, sample("moab/profile-group-redrock.xml"))


def test_redrock_has_one_day_of_data_after_a_long_gap(redrock):
    assert [figure.starts_at for figure in redrock] == list(range(1_302_588_000_000, 1_302_674_400_000, 3_600_000))
    assert {(figure.view, figure.key, figure.group_name) for figure in redrock} == {("GROUP", "RedRock", "RedRock")}
    assert {len(attributes(figure)) for figure in redrock} == {54}
    assert {figure.memory_mib_ms for figure in redrock} == {None}


def test_redrock_totals(redrock):
    expected = {
        "core_ms": 8_156_538_610,
        "cpu_us": 8_151_263_560_000,
        "submitted": 6,
        "started": 6,
        "ended": 9,
        "wait_ms": 8_315_354_000,
        "timed_run_ms": 326_170_000,
        "timed_limit_ms": 326_160_000,
        "quality": 2_779,
    }
    assert {name: sum(getattr(figure, name) for figure in redrock) for name in expected} == expected


def test_redrock_keeps_the_series_that_have_no_field(redrock):
    slots = [attributes(figure) for figure in redrock]
    sums = {"TPSE": 4_805_882, "TPSR": 4_805_760, "TNJC": 120, "TQT": 10_944_505, "TJA": 9, "TAPC": 263_917}
    sums |= {"TSubmitPH": 624, "TXF": Decimal("2881.26"), "GMetric.BWH": Decimal("952460.91")}
    assert {name: sum(slot[name] for slot in slots) for name in sums} == sums
    assert [max(slot[name] for slot in slots) for name in ("MQT", "MXF")] == [2_214_589, Decimal("2030.07")]


@pytest.mark.parametrize(
    ("start", "core_ms", "ended"),
    [(1302588000, 325_597_090, 0), (1302616800, 478_849_690, 1), (1302667200, 296_078_830, 2)],
)
def test_redrock_slots_fall_on_their_hour(redrock, start, core_ms, ended):
    assert [(each.core_ms, each.ended) for each in redrock if each.starts_at == start * 1000] == [(core_ms, ended)]


def test_user_profile_totals():
    *figures, unprofiled = records_of(PROFILE, sample("moab/written/profile-user.xml"))
    assert isinstance(unprofiled, Skipped)
    assert [type(figure) for figure in figures] == [Figure] * 6
    assert min(figure.starts_at for figure in figures) == (1_709_595_000 + 1800) * 1000
    for user, core_ms in (("user01", 14_400_000), ("user02", 18_560_000)):
        assert sum(figure.core_ms for figure in figures if figure.user_name == user) == core_ms
    assert sum(figure.ended for figure in figures) == 2
    assert sum(attributes(figure)["TPSE"] for figure in figures) == 28_960


def test_a_timeout_is_raised_in_moabs_words():
    with pytest.raises(Problem, match="client timed out after 30 seconds") as raised:
        records_of(PROFILE, sample("moab/error-timeout.txt"))
    assert raised.value.code is Code.BAD_INPUT


def test_no_other_sample_of_any_scheduler_is_taken_for_a_profile():
    files = (path for path in sample("").rglob("*") if path.is_file() and path.suffix != ".md")
    recognised = {path.name for path in files if PROFILE.recognises(path.read_bytes()[:65536].decode(errors="replace"))}
    assert recognised == {"profile-group-redrock.xml", "profile-user.xml", "error-timeout.txt"}
