"""What an operator relies on: probes, metrics, the log, TLS, proxies, workers and a clean stop."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from corehours.model.samples import Gauges, QueueState
from corehours.model.schedulers import Scheduler
from support.certificates import authority_and_server, install
from support.command import corehours, new_token, serving
from support.records import acct, job, ms
from support.samples import ROOT
from support.servers import free_port, use_proxy
from support.site import answer, client
from support.stand_ins import eventually


def metrics(http, **options):
    families = text_string_to_metric_families(http.get("/metrics", **options).text)
    samples = (sample for family in families for sample in family.samples)
    return {(s.name.removeprefix("corehours_"), *(s.labels[key] for key in sorted(s.labels))): s.value for s in samples}


def test_metrics_count_work_and_name_clusters_to_readers_alone(embedded):
    embedded.imported(acct(job(), job()) + b"not a record\n")
    embedded.load(Gauges("lsf", ms("2024-03-05"), (QueueState("brief", waiting_jobs=7),)), scheduler=Scheduler.LSF)
    for _ in range(3):
        embedded.get("usage")
    expected = {
        ("requests_total", "/v1/usage", "200"): 3,
        ("cache_answers_total", "miss"): 1,
        ("loads_total",): 1,
        ("loaded_records_total", "new"): 2,
        ("loaded_records_total", "set_aside"): 1,
        ("cluster_covered_until_timestamp_seconds", "c1"): ms("2024-03-06") / 1000,
        ("queue_waiting_jobs", "c1", "", "brief"): 7,
    }
    found = metrics(embedded.http)
    assert {key: found.get(key) for key in expected} == expected
    with client(embedded.url) as stranger:
        assert ("loads_total",) in metrics(stranger)
        assert not any("c1" in key for key in metrics(stranger))


def test_budgets_that_hold_now_are_series_and_the_alert_rules_name_only_those(embedded):
    always = {"since": "2024-01-01", "through": "2099-12-31", "core_hours": 4}
    own = {"name": "lab", "where": {"account": ["physics"]}}
    embedded.restart(
        budgets=[always | own, always | {"name": "lab", "core_hours": 50}, {**own, "period": "2024", "cost": 1}]
    )
    embedded.load(job(cores=5), job(account="other"))
    found = {key: value for key, value in metrics(embedded.http).items() if key[0].startswith("budget")}
    assert {key[1:]: value for key, value in found.items() if key[0] == "budget_used"} == {
        ("lab", "coreHours"): 5,
        ("lab (2)", "coreHours"): 6,
    }
    assert (found["budget_limit", "lab", "coreHours"], found["budget_complete", "lab", "coreHours"]) == (4, 0)
    named = set(re.findall(r"corehours_(\w+)", (ROOT / "deploy" / "budget-alerts.yml").read_text()))
    assert named
    assert named <= {key[0] for key in found}
    limited = embedded.http.get("/metrics", headers=embedded.token(accounts=["physics"])).text
    assert ('budget="lab"' in limited, "lab (2)" in limited) == (True, False)


def test_each_request_is_one_line_with_no_secret(tmp_path):
    token = new_token("portal")
    with (tmp_path / "log").open("w") as log, serving(stderr=log) as server, client(server.url, token) as http:
        http.get("/v1/usage", params={"user": "private-name", "access_token": token})
        http.get("/v1/usage", headers={"authorization": "Bearer mistyped-secret"})
        http.get("/private-path%0Aforged")
    lines = (tmp_path / "log").read_text().splitlines()
    assert [line.split()[4:8] for line in lines] == [
        ["portal", "GET", "/v1/usage", "400"],
        ["-", "GET", "/v1/usage", "401"],
        ["-", "GET", "(unknown)", "404"],
    ]
    assert not any(word in line for line in lines for word in (token, "private", "mistyped"))


def test_only_the_named_origins_may_call_from_a_browser(embedded):
    def allowed(origin):
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        return embedded.http.options("/graphql", headers={"origin": origin, **asking}).headers.get(header)

    header, portal = "access-control-allow-origin", "https://portal.example.org"
    assert allowed(portal) is None
    embedded.restart(cors_origins=[portal + "/"])
    assert (allowed(portal), allowed("https://other.example.org")) == (portal, None)
    refused = embedded.ask("usage", {"origin": portal, "authorization": "Bearer wrong"})
    assert (refused.status_code, refused.headers[header]) == (401, portal)


def test_a_path_prefix_works_whether_or_not_the_proxy_takes_it_off(embedded):
    embedded.load(job(), job())
    embedded.restart(root_path="/hpc/usage")
    for prefix in ("", "/hpc/usage"):
        assert answer(embedded.http.get(f"{prefix}/v1/usage"))["total"]["coreHours"] == 2
        assert answer(embedded.http.get(f"{prefix}/openapi.json"))["servers"] == [{"url": "/hpc/usage"}]
        assert "/hpc/usage/graphql" in answer(embedded.http.get(f"{prefix}/"))["routes"]
    assert embedded.http.get("/hpc/usage").headers["location"] == "/hpc/usage/"


def test_it_serves_https_and_commands_still_reach_it(tmp_path, monkeypatch, request):
    authority, _ = authority_and_server(tmp_path)
    certificate, key, token = tmp_path / "server.pem", tmp_path / "server.key", new_token("remote")
    with serving("--tls-cert", certificate, "--tls-key", key) as server:
        assert server.url.startswith("https://")
        assert "1 new" in corehours("import", "--cluster", "c1", "-", stdin=acct(job())).stdout
        assert "CERTIFICATE_VERIFY_FAILED" in corehours("clusters", url=server.url, token=token, status=1).stderr
        install(monkeypatch, request, authority)
        assert "c1" in corehours("clusters", url=server.url, token=token).stdout
    assert "tls_cert" in corehours("serve", "--port", 0, "--tls-cert", key, status=1).stderr


@pytest.mark.parametrize(("scheme", "said"), [("socks5", "did not answer"), ("socks4", "ALL_PROXY")])
def test_a_command_says_that_its_proxy_cannot_be_used(embedded, monkeypatch, scheme, said):
    use_proxy(monkeypatch, f"{scheme}://user:secret@127.0.0.1:{free_port()}")
    message = corehours("clusters", url=embedded.url, status=1).stderr
    assert (said in message, "secret" in message) == (True, False)


def test_workers_share_one_store_and_one_set_of_metrics(postgres_url):
    assert "database_url" in corehours("serve", "--port", 0, "--workers", 2, status=1).stderr
    token = new_token("admin", "--role", "admin", database_url=postgres_url)
    with serving("--workers", "2", database_url=postgres_url) as server, client(server.url, token) as http:
        http.headers["connection"] = "close"

        def upload(_):
            return answer(http.post("/v1/clusters/c1/imports", content=acct(job())))["new"]

        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(upload, range(20))) == 20
        eventually(lambda: answer(http.get("/v1/usage"))["total"]["coreHours"] == 20)
        assert metrics(http)["loads_total",] == 20
        eventually(lambda: sum(key[0] == "process_resident_memory_bytes" for key in metrics(http)) == 3)
    assert server.returncode == 0


def test_sigterm_lets_a_request_finish():
    token, begun, stopping = new_token("admin", "--role", "admin"), Event(), Event()

    def slowly():
        yield acct(job())
        begun.set()
        stopping.wait(60)
        yield acct(job())

    def refuses():
        try:
            httpx.get(f"{server.url}/healthz", trust_env=False)
        except httpx.TransportError:
            return True

    with serving() as server, client(server.url, token) as http, ThreadPoolExecutor(1) as pool:
        answer(http.get("/readyz"))
        upload = pool.submit(http.post, "/v1/clusters/c1/imports", content=slowly())
        begun.wait(60)
        httpx.get(f"{server.url}/readyz", trust_env=False)
        server.terminate()
        eventually(refuses)
        stopping.set()
        assert answer(upload.result())["new"] == 2
        assert server.wait(60) == 0
