import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

from corehours.cache.answers import Answers
from corehours.cache.response import CachedResponse
from corehours.model.time import clock
from corehours.model.versions import Versions
from support.records import job, ms
from support.site import Site, answer
from support.stand_ins import eventually


def asked(site, **question):
    response = site.ask("usage", **question)
    assert response.status_code == 200, response.text
    return response.headers["cache-status"].removeprefix("corehours; "), response.json()["total"]["coreHours"]


def test_an_answer_stands_until_a_load_touches_its_span(site):
    days = [f"2024-03-{day:02}" for day in range(1, 32)]
    site.load(*(job(f"{day}T10:00", f"{day}T11:00") for day in (*days, "2024-04-01")))
    site.load(job(), cluster="c2")
    march = {"period": "2024-03", "cluster": "c1"}
    assert [asked(site, **march), asked(site, **march)] == [("fwd=miss; stored", 31), ("hit; detail=memory", 31)]
    site.load(job("2024-04-02T10:00", "2024-04-02T11:00"))
    site.load(job(), cluster="c2")
    assert asked(site, **march) == ("hit; detail=memory", 31)
    site.load(job("2024-03-31T23:00", "2024-04-01T05:00"))
    assert asked(site, **march) == ("fwd=stale; stored", 32)


def test_loading_the_same_again_keeps_the_cache(site):
    site.load(run := job())
    asked(site)
    site.load(run)
    assert asked(site) == ("hit; detail=memory", 1)


def test_a_load_outside_the_span_shows_where_it_changes_the_answer(site):
    site.load(job("2024-03-29T10:00", "2024-03-29T11:00"))
    assert (asked(site, period="2024-03-31")[1], site.codes(period="2024-03-29", user="user02")) == (
        None,
        ["UNKNOWN_VALUE"],
    )
    site.load(job("2024-04-02T10:00", "2024-04-02T11:00"))
    assert (asked(site, period="2024-03-31")[1], site.codes(period="2024-03-29", user="user02")) == (
        0,
        ["UNKNOWN_VALUE"],
    )
    site.load(job("2024-09-02T10:00", "2024-09-02T11:00", user_name="user02"))
    assert site.codes(period="2024-03-29", user="user02") == []


def test_today_moves_on_at_midnight_in_the_zone_asked_for(embedded, monkeypatch):
    embedded.load(job(), job("2024-03-05T20:00", "2024-03-05T21:00", cores=7))
    for now, core_hours in (("2024-03-05T14:59", 1), ("2024-03-05T15:00", 7)):
        monkeypatch.setattr(clock, "now", lambda now=now: ms(now))
        assert asked(embedded, period="today", timezone="Asia/Tokyo")[1] == core_hours


def test_an_etag_saves_the_body_until_the_answer_changes(embedded):
    embedded.load(job())
    assert embedded.ask("usage", {"if-none-match": "*"}).status_code == 304
    headers = {"if-none-match": embedded.ask("usage").headers["etag"]}
    assert embedded.ask("usage", headers).status_code == 304
    embedded.load(job())
    assert embedded.ask("usage", headers).status_code == 200


def test_identical_misses_compute_once_and_memory_is_bounded():
    computed, versions = [], Versions({})

    async def run():
        computed.append(1)
        await asyncio.sleep(0)
        return CachedResponse(b"x" * 40_000, {}, (), 0, None)

    compute = SimpleNamespace(owner="portal", run=run)

    async def scenario():
        answers = Answers(None, memory_bytes=100_000)
        found = await asyncio.gather(*(answers.get(b"a", versions, compute) for _ in range(20)))
        assert (len(computed), [status for _, status in found].count("fwd=miss; collapsed")) == (1, 19)
        return [(await answers.get(key, versions, compute))[1][:3] for key in (b"a", b"b", b"c", b"a")]

    assert asyncio.run(scenario()) == ["hit", "fwd", "fwd", "fwd"]


def test_replicas_share_answers_and_see_each_others_loads_and_revocations(tmp_path, postgres_url, redis):
    settings = {"database_url": postgres_url, "redis_url": redis.url}
    with Site(tmp_path / "a", **settings) as first, Site(tmp_path / "b", **settings) as second:
        first.load(job())
        eventually(
            lambda: asked(first, until=(until := time.time())) and asked(second, until=until)[0] == "hit; detail=redis"
        )
        headers = first.token()
        eventually(lambda: second.ask("usage", headers).status_code == 200)
        first.load(job())
        first.http.delete("/v1/tokens/reader")
        time.sleep(0.6)
        assert (asked(second)[1], second.ask("usage", headers).status_code) == (2, 401)


def test_two_stores_on_one_redis_do_not_mix(tmp_path, redis):
    for cores in (1, 2):
        with Site(tmp_path / str(cores), redis_url=redis.url) as site:
            site.load(job(cores=cores))
            assert asked(site) == ("fwd=miss; stored", cores)


def test_a_replica_that_loses_its_store_answers_503_and_recovers(tmp_path, postgres, postgres_url):
    with Site(tmp_path, database_url=postgres_url) as site:
        site.load(job())
        asked(site)
        postgres.stop()
        try:
            time.sleep(0.6)
            assert site.ask("usage").status_code == 503
        finally:
            postgres.start()
        eventually(lambda: site.ask("usage").status_code == 200)


def test_answers_stay_right_while_redis_hangs_dies_and_returns(tmp_path, redis):
    with Site(tmp_path / "site", redis_url=redis.url) as site:
        site.load(job())
        loaded, answered, done = [1], [], Event()

        def read(reader):
            while not done.is_set():
                least = loaded[0]
                _, core_hours = asked(site, first=len(answered) % 7 + reader + 1)
                assert least <= core_hours <= loaded[0] + 1
                answered.append(reader)

        with ThreadPoolExecutor(3) as pool:
            readers = [pool.submit(read, reader) for reader in range(3)]
            try:
                for mishap in (redis.freeze, redis.thaw, redis.kill, redis.start, redis.stop, redis.start):
                    mishap()
                    site.load(job())
                    loaded[0] += 1
                    goal = len(answered) + 30
                    eventually(lambda goal=goal: len(answered) >= goal or any(reader.done() for reader in readers))
            finally:
                done.set()
        assert [reader.result() for reader in readers] == [None] * 3

        def redis_is_used_again():
            asked(site, until=(until := time.time()))
            site.service.answers._memory.clear()
            return asked(site, until=until) == ("hit; detail=redis", 7)

        eventually(redis_is_used_again)


def test_a_cached_statement_follows_the_first_poll_of_its_cluster(embedded, tmp_path):
    cluster = {"scheduler": "LSF", "commands": False, "poll": "1h", "logs": [str(tmp_path / "absent" / "lsb.acct")]}
    embedded.restart(rates=[{"core_hour": 1}], clusters={"c1": cluster})
    embedded.load(job())
    question = {"period": "2024-03-05", "groupBy": "user"}
    assert "never polled" in embedded.get("statement", **question)["warnings"][0]["message"]
    assert embedded.ask("statement", **question).headers["cache-status"] == "corehours; hit; detail=memory"

    [source] = answer(embedded.http.post("/v1/collections"))["rows"]
    assert source["error"]
    assert "has not been read" in embedded.get("statement", **question)["warnings"][0]["message"]
