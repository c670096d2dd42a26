"""What is declared once reaches every place that needs it."""

import pytest
from strawberry.utils.str_converters import to_camel_case

from corehours.adapters import registry
from corehours.model.amounts import AMOUNTS
from corehours.model.dimensions import ValueSource, dimensions_from
from corehours.model.schedulers import Scheduler
from corehours.reports.query.measures import MEASURES
from support.records import job


@pytest.mark.parametrize("scheduler", Scheduler)
def test_each_scheduler_has_a_folder_with_formats_of_its_own(scheduler):
    assert scheduler in {kind.scheduler for kind in registry.formats().values()}


def test_each_amount_is_stored_rolled_up_and_served(site):
    units = {column: number for number, column in enumerate(AMOUNTS, 2)}
    site.load(job()._replace(**{column: units[column] * amount.per_unit for column, amount in AMOUNTS.items()}))
    for period in ("2024-03", "2024-03-05"):
        served = {
            column: site.total(MEASURES[amount.measure].public_name, period=period)
            for column, amount in AMOUNTS.items()
        }
        assert served == units


def test_each_name_of_a_run_groups_filters_and_shows(site):
    names = dimensions_from(ValueSource.NAME)
    site.load(job()._replace(**{each.traits.column: f"my-{each.lower()}" for each in names}), job(cores=7))
    for dimension in names:
        field, value = to_camel_case(dimension.lower()), f"my-{dimension.lower()}"
        assert site.by_key(groupBy=field, period="2024-03")[value] == 1
        assert [row[field] for row in site.get("jobs", **{field: value})["rows"]] == [value]
