"""How much memory DuckDB is given."""

import os
from contextlib import closing

from corehours.store.engines.duck import Duck


def limit_in(session):
    return session.rows("SELECT parse_formatted_bytes(current_setting('memory_limit')) >> 20")[0][0]


def test_questions_get_a_share_of_the_machine_and_a_load_alone_gets_little(tmp_path):
    machine_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    with closing(Duck(tmp_path / "store.duckdb", None)) as engine:
        with engine.reading() as question, engine.writing("c1"):
            assert 384 < limit_in(question) < machine_mib / 2
        with engine.writing("c1") as load:
            assert limit_in(load) == 384


def test_the_setting_holds_for_both(tmp_path):
    with closing(Duck(tmp_path / "store.duckdb", 200)) as engine:
        for transaction in (engine.reading(), engine.writing("c1")):
            with transaction as session:
                assert limit_in(session) == 200
