import pytest

from corehours.model.time import clock
from support.november import RATES
from support.records import ms


@pytest.fixture
def alpha(site, monkeypatch):
    started = clock.now()
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() - started + ms("2026-12-20"))
    site.restart(rates=RATES)
    return site
