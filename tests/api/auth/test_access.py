import pytest

from support.records import acct, job, slot
from support.site import client, refusal


def test_reading_needs_a_token_unless_anonymous_and_writing_always_does(embedded):
    with client(embedded.url) as stranger:
        assert refusal(stranger.get("/v1/usage"))[:2] == (401, "UNAUTHENTICATED")
        assert stranger.post("/graphql", json={"query": "{ clusters { rows { name } } }"}).status_code == 401
        assert stranger.get("/healthz").status_code == 200
    embedded.restart(anonymous="read")
    with client(embedded.url) as stranger:
        assert stranger.get("/v1/usage").status_code == 200
        assert stranger.get("/v1/usage", headers={"authorization": "Bearer wrong"}).status_code == 401
        assert stranger.post("/v1/clusters/c1/imports", content=acct(job())).status_code == 401
        assert stranger.post("/v1/tokens", json={"name": "mine"}).status_code == 401


def test_each_role_does_its_own_work_alone(embedded):
    reader, importer = embedded.token(), embedded.token("feed", role="importer", clusters=["c1"])

    def upload(cluster, headers):
        return embedded.http.post(f"/v1/clusters/{cluster}/imports?create=true", content=acct(job()), headers=headers)

    assert [upload(*attempt).status_code for attempt in (("c1", reader), ("c2", importer), ("c1", importer))] == [
        403,
        403,
        200,
    ]
    assert [embedded.ask("usage", headers).status_code for headers in (reader, importer)] == [200, 403]
    assert [embedded.ask("tokens", headers).status_code for headers in (reader, importer)] == [403, 403]


def test_a_token_is_stored_as_a_digest_and_stops_when_revoked(site):
    headers = site.token("portal")
    site.restart()
    assert site.ask("usage", headers).status_code == 200
    with site.service.engine.reading() as session:
        assert headers["authorization"].split()[1] not in repr(session.rows("SELECT * FROM tokens"))
    assert refusal(site.http.post("/v1/tokens", json={"name": "portal"}))[1] == "ALREADY_EXISTS"
    assert site.http.delete("/v1/tokens/portal").status_code == 204
    assert site.ask("usage", headers).status_code == 401


def test_limits_act_as_a_filter_on_every_report_cached_or_not(site):
    site.load(job(cores=2), job(cores=30, user_name="hidden-user", account="hidden-account", queue="hidden-queue"))
    site.load(job(cores=400), cluster="hidden-cluster")
    site.load(slot(core_hours=5000), slot(view="USER", name="user01", core_hours=1), cluster="moab")
    limits = [
        ({"users": ["user01"], "clusters": ["c1", "moab"]}, 3),
        ({"accounts": ["physics"], "clusters": ["c1"]}, 2),
    ]
    questions = [("usage", {"groupBy": "cluster,user,account,queue"}), ("jobs", {"format": "csv"}), ("clusters", {})]
    for number, (limit, core_hours) in enumerate(limits):
        headers = site.token(f"limited{number}", **limit)
        for route, question in questions:
            assert "hidden" in site.ask(route, **question).text
            assert "hidden" not in site.ask(route, headers, **question).text
        assert site.total(headers=headers) == core_hours
        assert site.total(headers=headers, user="hidden-user") == 0
        assert "UNKNOWN_VALUE" in site.codes(headers=headers, queue="hidden-queue")
        assert refusal(site.ask("usage", headers, cluster="hidden-cluster"))[1] == "UNKNOWN_CLUSTER"


@pytest.mark.parametrize(
    "fields", [{"role": "admin", "users": ["a"]}, {"role": "importer", "accounts": ["a"]}, {"user": ["a"]}]
)
def test_a_limit_that_would_not_hold_is_refused(embedded, fields):
    assert embedded.http.post("/v1/tokens", json={"name": "x", **fields}).status_code == 400
