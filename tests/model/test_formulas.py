"""Formulas for service units, and the settings of other charging rules."""

from fractions import Fraction

import pytest

from corehours.cli import configuration
from corehours.model.errors import Problem
from corehours.model.money import apportioned, decimals_of
from corehours.model.settings.formulas import parse

SIZE = {"cores": Fraction(30), "nodes": Fraction(2), "gpus": Fraction(0), "memory_gib": Fraction(9, 2)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ceil(cores * 0.1)", 3),
        ("1 + nodes * 3 - 4 / 8", Fraction(13, 2)),
        ("  MAX(Cores,\n floor(memory_gib), 31) ", 31),
        ("min(cores, (nodes + 1) * -(-2))", 6),
        ("cores / gpus", None),
        ("nodes - cores", None),
        ("0", 0),
    ],
)
def test_a_formula_is_worked_out_exactly(text, value):
    assert parse(text).units_per_hour(SIZE) == value


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "cores.real", "cores ** 9", "cores // 2", "cores; 1", "cores # note", "1e999999", "0x10"),
        *(
            "",
            "max(cores)",
            "ceil(1, 2)",
            "max(*cores, 1)",
            "abs(cores)",
            "cores if 1 else 2",
            "true",
            "1,5",
            "1_0",
            "...",
        ),
        *("(cores", "(" * 199 + "1" + ")" * 198, "1+" * 300 + "1", "\0", "max", "not cores"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="formula"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[[rates]]\nservice_units = "max(cores, memory_gb)"', 'no name "memory_gb". Did you mean "memory_gib"?'),
        ('[[rates]]\ncore_hour = "1"\nnode_hour = "1"', "core_hour and node_hour each price a whole run"),
        ('[[rates]]\ncore_hour = "1"\n[[rates]]\nnode_hour = "1"', "rates 1 and 2 both set the price of a run"),
        ('[[rates]]\ncore_hour = "1"\nsince = 2024-01-02\nuntil = 2024-01-02', "until must be after since"),
        ('[[factors]]\nname = "a"\ntimes = "-1"', "factors (number 1)"),
        ('[[factors]]\nname = "a"\ntimes = 1\nwhere = { min_node = 2 }', 'Did you mean "min_nodes"?'),
        ('[[tiers]]\nname = "a"\neach = "queue"', "Choose from: account, group, person, unit, user"),
        ('[[tiers]]\nname = "a"\neach = "user"\nperiod = "year"\nsteps = []', "it needs steps"),
        ('[[splits]]\naccount = "a"\nshares = { b = 60, c = 40 }', "must add up to 1, and add up to 100"),
        ('[[splits]]\naccount = "a"\nshares = { b = 1 }\n' * 2, 'splits 1 and 2 are both for "a"'),
    ],
)
def test_a_rule_that_cannot_hold_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "corehours.toml").write_text(text)
    with pytest.raises(Problem) as refused:
        configuration.load()
    assert words in refused.value.message


def test_amounts_have_their_currencys_decimals():
    assert list(map(decimals_of, ["EUR", "jpy", "KWD", "XXX", "credits"])) == [2, 0, 3, 2, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_shares_lose_no_cent(sign):
    thirds = [Fraction(sign, 3)] * 3
    assert [share * 100 * sign for share in apportioned(thirds, 2)] == [34, 33, 33]
