"""Collection from end to end, with stand-ins for YARN's ResourceManagers."""

import base64
import gzip
import json
import logging
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from corehours.model import limits
from support.certificates import authority_and_server, check_strictly
from support.resource_manager import (
    EPOCH,
    HOUR,
    Reply,
    ResourceManager,
    app,
    captured,
    collect,
    errors,
    fullness,
    poll,
    poll_at,
    watch,
)
from support.samples import sample
from support.servers import find_program, free_port, unavailable
from support.stand_ins import eventually
from support.yarn import CLUSTERS, STANDBY_BEANS, Use, root_bean

SECRET, COOKIE = "s3cret-w0rd", "c00kie-value"


@pytest.fixture
def rm():
    with ResourceManager() as manager:
        yield manager


@pytest.fixture
def rm2():
    with ResourceManager() as manager:
        manager.ha_state = "STANDBY"
        yield manager


@pytest.fixture
def lake(embedded, rm):
    return watch(embedded, rm.url)


@pytest.fixture
def secret_file(tmp_path):
    (path := tmp_path / "secret").write_text(f"{SECRET}\n")
    return path


def losses(site):
    return [row["message"] for row in site.get("findings")["rows"] if row["code"] == "POSSIBLY_LOST"]


def results(site):
    return [row["result"] for row in sorted(site.get("jobs")["rows"], key=lambda row: row["jobId"])]


def is_ended_list(request):
    return "FINISHED" in request.query.get("states", "")


def test_no_application_is_lost_or_doubled_across_a_failover_and_our_restart(site, rm, rm2):
    watch(site, rm2.url, f"{rm.url}/ws/v1/cluster/")
    rm.apps = [app(1), app(2, "RUNNING", vcoreSeconds=60), app(3, "RUNNING", vcoreSeconds=60)]
    assert poll(site)["applications"]["new"] == 3
    assert {request.name for request in rm2.requests} == {"info"}

    # Recovered applications keep their ids, and new ones count from 1 again.
    rm.ha_state, rm2.ha_state, rm2.epoch = "STANDBY", "ACTIVE", EPOCH + 4 * HOUR
    rm2.apps = [app(1), app(2), app(3, "RUNNING", vcoreSeconds=120)]
    poll(site)
    site.restart()
    rm2.apps = [app(1), app(2), app(3), app(1, epoch=rm2.epoch)]
    poll(site)
    poll(site)
    assert (site.total("jobsEnded"), site.total(), losses(site)) == (4, pytest.approx(4), [])
    windows = ["finishedTimeBegin" in request.query for request in rm2.asked("apps") if is_ended_list(request)]
    assert windows == [False, True, True]


def test_the_window_overlaps_and_short_queue_names_resolve_from_the_first_poll(lake, rm):
    rm.apps = [app(1), app(2)]
    poll(lake)
    assert lake.by_key(groupBy="queue") == {"root.team.etl": 2}
    rm.apps.append(app(3, hour=2, finishedTime=app(2)["finishedTime"] - 60_000))
    polled = poll(lake)["applications"]
    assert (polled["new"], polled["unchanged"], lake.total()) == (1, 1, 3)
    assert not any("limit" in request.query for request in rm.requests)


def test_an_application_that_ends_between_the_two_calls_is_kept(lake, rm):
    def end_it(request):
        if request.name == "apps" and len(rm.asked("apps")) == 2:
            rm.apps = [app(1)]

    rm.apps, rm.intercept = [app(1, "RUNNING")], end_it
    poll(lake)
    assert results(lake) == ["COMPLETED"]


def test_a_vanished_application_is_asked_for_and_closed_only_if_yarn_forgot_it(lake, rm):
    rm.apps = [app(1, "RUNNING"), app(2, "RUNNING"), app(3)]
    poll(lake)
    lake.restart()
    rm.apps = [app(2), app(3)]
    rm.intercept = lambda request: request.name.startswith("apps/") and Reply("<html>Gateway</html>", 404)
    assert "404" in errors(lake)["applications"]
    assert results(lake) == ["RUNNING", "RUNNING", "COMPLETED"]

    rm.intercept = lambda request: None
    poll(lake)
    poll(lake)
    assert (results(lake), lake.total()) == (["UNKNOWN", "COMPLETED", "COMPLETED"], pytest.approx(3))
    [loss] = losses(lake)
    assert app(1)["id"] in loss


@pytest.mark.parametrize(("kept", "alarms"), [((1, 2, 5), 0), ((2, 5), 0), ((3, 4, 5), 0), ((5, 6), 1)], ids=str)
def test_loss_to_retention_needs_both_a_turnover_and_a_hole_in_the_ids(lake, rm, kept, alarms):
    rm.apps = [app(1), app(2)]
    poll(lake)
    rm.apps = [app(number) for number in kept]
    poll(lake)
    poll(lake)
    assert len(losses(lake)) == alarms


def test_a_full_list_with_holes_is_a_possible_loss_even_if_nothing_had_ended(lake, rm):
    poll(lake)
    rm.apps = [app(number, hour=1) for number in range(8, 1008)]
    poll(lake)
    [loss] = losses(lake)
    assert "7 of their ids" in loss


@pytest.mark.parametrize(("store", "before"), [("NullRMStateStore", []), ("ZKRMStateStore", [app(1)])])
def test_a_restart_that_forgets_everything_is_one_finding(lake, rm, store, before):
    rm.store, rm.apps = store, before
    poll(lake)
    assert losses(lake) == []
    rm.epoch, rm.apps = EPOCH + 9 * HOUR, []
    poll(lake)
    poll(lake)
    [loss] = losses(lake)
    assert "recovery" in loss


@pytest.mark.parametrize("cut", ["inside", "between", "gzip", "length"])
def test_a_cut_reply_moves_no_mark_and_closes_nothing(lake, rm, cut):
    rm.apps = [app(1), app(2, "RUNNING")]
    poll(lake)
    rm.apps = [app(1), app(9), app(2), app(3)]
    whole = json.dumps({"apps": {"app": rm.apps}}).encode()
    boundary = whole.index(b', {"id": "' + app(2)["id"].encode())
    reply = {
        "inside": Reply([whole[: boundary + 70]]),
        "between": Reply([whole[:boundary]]),
        "gzip": Reply([gzip.compress(whole)[:-30]], headers={"Content-Encoding": "gzip"}),
        "length": Reply([whole[:boundary]], headers={"Content-Length": str(len(whole))}),
    }[cut]
    rm.intercept = lambda request: is_ended_list(request) and reply
    assert "cut off" in errors(lake)["applications"]
    assert results(lake)[1] == "RUNNING"
    rm.intercept = lambda request: None
    poll(lake)
    assert (results(lake), lake.get("findings")["rows"]) == (["COMPLETED"] * 4, [])


def test_applications_that_were_hidden_are_fetched_once_rights_are_given(lake, rm):
    rm.apps = [app(1, startedTime=0), app(5)]
    assert "NO_VIEW_RIGHTS" in [warning["code"] for warning in poll(lake)["applications"]["warnings"]]
    rm.apps = [app(1), app(5)]
    poll(lake)
    assert lake.total() == 2


def test_a_round_is_dropped_if_the_epoch_changes_during_it(lake, rm):
    def restart(request):
        rm.epoch += request.name != "info"

    rm.apps, rm.intercept = [app(1)], restart
    assert [(row["new"], "failed over" in row["error"]) for row in collect(lake).values()] == [(0, True)] * 2


def test_a_dead_or_hung_standby_is_passed_over(embedded, rm, rm2):
    rm2.intercept = lambda request: rm2.closing.wait() and None
    with ResourceManager() as dead:
        pass
    poll(watch(embedded, dead.url, rm2.url, rm.url, timeout="2s"))
    poll(embedded)
    assert len(rm2.requests) == 2
    rm.ha_state = "STANDBY"
    error = errors(embedded)["queues"]
    assert all(words in error for words in ("No active", "STANDBY", "refused", "did not arrive in 2 s"))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply("This is standby RM. See the other.", 307, {"Location": "/elsewhere"}), "standby"),
        (Reply("Can not find any active RM.", 307), "no ResourceManager is active"),
        (Reply("This is standby RM. See the other."), "standby"),
        (Reply("", 401, {"WWW-Authenticate": "PseudoAuth"}), "Set user"),
        (Reply({"RemoteException": {"exception": "BadRequestException", "message": "no such state"}}, 400), "HTTP 400"),
        (Reply("", 401, {"WWW-Authenticate": "Negotiate"}), 'auth = "kerberos"'),
        (Reply("", 403), "yarn.admin.acl"),
        (Reply("", 302, {"Location": "/elsewhere"}), "redirect"),
        (Reply("<html>Sign in</html>"), "HTML"),
        (Reply("Down for maintenance"), "plain text"),
        (Reply(""), "empty"),
        (Reply({"status": "fine"}), "/ws/v1/cluster"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_data_is_a_named_error_and_stores_nothing(lake, rm, reply, words):
    rm.intercept = lambda request: request.name != "info" and reply
    for row in collect(lake).values():
        assert words in row["error"]
        assert row["new"] == 0
    assert not rm.asked("/elsewhere")


@pytest.mark.parametrize("empty", ['{"apps":{}}', '{"apps":null}', "{}"])
def test_each_spelling_of_an_empty_list_is_no_error(lake, rm, empty):
    rm.intercept = lambda request: request.name == "apps" and Reply(empty)
    assert poll(lake)["applications"]["new"] == 0


def test_bare_inf_and_repeated_keys_give_the_right_values(lake, rm):
    entries = '"entry":{"key":"yarn.io/gpu","value":"7200"},"entry":{"key":"vcores","value":"3600"}'
    text = f'{json.dumps(app(1))[:-1]},"queueUsagePercentage":INF,"resourceSecondsMap":{{{entries}}}}}'
    rm.intercept = lambda request: is_ended_list(request) and Reply(f'{{"apps":{{"app":[{text}]}}}}')
    rm.documents["scheduler"] = json.dumps(rm.documents["scheduler"]).replace('"etl"', '"etl","usedCapacity":INF')
    poll(lake)
    assert lake.by_key("gpuHours", groupBy="queue") == {"root.team.etl": 2}


def trickle(rm):
    yield b"{"
    while not rm.closing.wait(0.05):
        yield b" "


def test_a_slow_trickle_meets_the_deadline(embedded, rm):
    rm.intercept = lambda request: request.name in ("apps", "metrics") and Reply(trickle(rm))
    found = errors(watch(embedded, rm.url, timeout="1s"))
    assert ["did not arrive in 1 s" in error for error in found.values()] == [True, True]


def test_stopping_ends_a_request_that_hangs(lake, rm):
    rm.intercept = lambda request: request.name in ("apps", "nodes") and Reply(trickle(rm))
    with ThreadPoolExecutor() as pool:
        found = pool.submit(errors, lake)
        eventually(lambda: rm.asked("apps") and rm.asked("nodes"))
        lake.service.stopping.set()
        assert ["stopping" in error for error in found.result().values()] == [True, True]


def test_the_size_limit_holds_after_decompression(lake, rm, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", limits.OUTPUT_BYTES._replace(value=1 << 20))
    rm.intercept = lambda request: request.name in ("apps", "metrics") and Reply("{" + " " * (2 << 20) + "}")
    assert ["over the limit of 1,048,576" in error for error in errors(lake).values()] == [True, True]


@pytest.mark.parametrize(
    ("beans", "words"),
    [(None, "only zeros"), ("{ }", "not a list of beans"), ('{"beans":[]}', "no QueueMetrics"), ("<html>", "HTML")],
)
def test_when_jmx_alone_fails_the_rest_is_kept(embedded, rm, rm2, beans, words):
    rm.documents |= CLUSTERS["full"]
    rm2.documents["QueueMetrics"] = beans or STANDBY_BEANS
    row = collect(watch(embedded, rm.url, jmx_urls=[f"{rm2.url}/jmx"]))["queues"]
    assert (words in row["error"], "jmx_urls" in row["error"], row["new"] > 0) == (True, True, True)
    assert embedded.get("clusters")["rows"][0]["cores"] == 4


@pytest.mark.parametrize(
    ("absent", "status", "failed"),
    [("nodes", 404, False), ("nodes", 500, True), ("QueueMetrics", 404, False), ("PartitionQueueMetrics", 404, False)],
)
def test_a_sample_is_taken_without_nodes_or_jmx(lake, rm, absent, status, failed):
    rm.documents |= CLUSTERS["full"]
    rm.intercept = lambda request: request.name == absent and Reply("<html>", status)
    assert bool(errors(lake)) == failed
    assert lake.get("saturation", cluster="c1")["total"]["utilization"] == 1


def test_a_jmx_address_that_was_set_must_answer(embedded, rm):
    rm.intercept = lambda request: request.name == "QueueMetrics" and Reply("<html>", 404)
    assert "404" in errors(watch(embedded, rm.url, jmx_urls=[rm.url]))["queues"]


def test_jmx_can_be_left_out(embedded, rm):
    poll(watch(embedded, rm.url, jmx_urls=[]))
    assert not rm.asked("QueueMetrics")


def test_simple_authentication_names_the_user_everywhere(embedded, rm):
    poll(watch(embedded, rm.url, user="user01"))
    assert {request.query.get("user.name") for request in rm.requests} == {"user01"}


def test_knox_with_a_password_and_a_private_authority(embedded, secret_file, tmp_path, monkeypatch):
    authority, both = authority_and_server(tmp_path)
    check_strictly(monkeypatch)
    root = "/gateway/default/resourcemanager"
    with ResourceManager(both, f"{root}/v1/cluster") as knox:
        knox.apps = [app(1), app(2), app(3, "RUNNING")]
        settings = {"auth": "basic", "user": "user01", "secret_file": str(secret_file)}
        assert "Set ca_file" in errors(watch(embedded, knox.url + root, **settings))["queues"]
        assert not knox.requests
        watch(embedded, knox.url + root, ca_file=str(authority), **settings)
        assert poll(embedded)["applications"]["new"] == 3
    basic = "Basic " + base64.b64encode(f"user01:{SECRET}".encode()).decode()
    assert {request.headers["authorization"] for request in knox.requests} == {basic}
    assert not knox.asked("QueueMetrics")


def test_a_renewed_token_is_used_and_no_secret_is_shown(embedded, rm, rm2, secret_file, caplog):
    caplog.set_level(logging.DEBUG)
    rm.headers["Set-Cookie"] = f"hadoop.auth={COOKIE}; Path=/"
    watch(embedded, rm2.url, rm.url, auth="bearer", secret_file=str(secret_file))
    shown = [poll(embedded)]
    assert rm.requests[-1].headers["cookie"] == f"hadoop.auth={COOKIE}"

    secret_file.write_text(f"{SECRET}-2")
    for status, headers in ((401, {}), (200, {}), (302, {"Location": f"/?token={SECRET}"}), (200, {f"a {COOKIE}": ""})):
        rm.intercept = lambda request, reply=(status, headers): Reply(str(request.headers), *reply)
        shown += [found := errors(embedded), embedded.get("clusters")]
        assert len(found) == 2
    assert rm.requests[-1].headers["authorization"] == f"Bearer {SECRET}-2"
    assert not any(request.headers["cookie"] for request in rm2.requests)

    secret_file.write_text(f"{SECRET}\nmore")
    shown.append(errors(embedded)["queues"])
    shown.append(errors(watch(embedded, rm.url.replace("//", f"//user01:{SECRET}@")))["queues"])
    assert "Address 1 of urls holds credentials" in shown[-1]
    assert not [secret for secret in (SECRET, COOKIE) if secret in f"{shown}{caplog.text}"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"auth": "kerberos"}, "pip install '.[kerberos]'"),
        ({"auth": "basic"}, "Set user"),
        ({"auth": "bearer"}, "set secret_file"),
        ({"auth": "bearer", "secret_file": "absent"}, "secret_file cannot be read"),
        ({"ca_file": __file__}, "holds no certificate"),
        ({"jmx_urls": ["rm1:8088"]}, "one address for each"),
        ({"jmx_urls": ["rm1:8088", "rm2:8088"]}, "Address 1 of jmx_urls is not a web address"),
    ],
)
def test_a_setting_that_cannot_work_is_named(embedded, rm, rm2, monkeypatch, settings, words):
    monkeypatch.setitem(sys.modules, "gssapi", None)
    assert words in errors(watch(embedded, rm.url, rm2.url, **settings))["queues"]


@pytest.fixture
def kdc(tmp_path, monkeypatch):
    """A real KDC, with keytabs for user01 and for the stand-in."""
    if not find_spec("gssapi"):
        unavailable("the kerberos extra is not installed; scripts/test installs it where it finds krb5-config")
    address = f"127.0.0.1:{free_port()}"
    profile = f"""
        [libdefaults]
        default_realm = TEST
        dns_lookup_kdc = false
        dns_canonicalize_hostname = false
        qualify_shortname = ""
        [realms]
        TEST = {{
            kdc = {address}
            kdc_listen = {address}
            kdc_tcp_listen = {address}
            database_name = {tmp_path}/principals
            key_stash_file = {tmp_path}/stash
        }}
        [logging]
        kdc = FILE:{tmp_path}/kdc.log
    """
    (tmp_path / "krb5.conf").write_text(textwrap.dedent(profile))
    files = {"KRB5_CONFIG": "krb5.conf", "KRB5_KDC_PROFILE": "krb5.conf", "KRB5CCNAME": "tickets", "KRB5RCACHEDIR": ""}
    for name, file in (files | {"KRB5_KTNAME": "rm.keytab", "KRB5_CLIENT_KTNAME": "client.keytab"}).items():
        monkeypatch.setenv(name, str(tmp_path / file))
    commands = [[find_program("kdb5_util"), "create", "-s", "-P", SECRET]]
    for principal, keytab in (("user01", "user01.keytab"), ("HTTP/127.0.0.1", "rm.keytab")):
        admin = find_program("kadmin.local")
        commands += [[admin, "addprinc", "-randkey", principal], [admin, "ktadd", "-k", tmp_path / keytab, principal]]
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)
    with subprocess.Popen([find_program("krb5kdc"), "-n"], stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: (log := tmp_path / "kdc.log").exists() and "commencing" in log.read_text())
            yield
        finally:
            server.terminate()


def test_kerberos_signs_in_once_and_then_uses_the_cookie(kdc, embedded, rm, tmp_path, caplog):
    import gssapi

    def guard(request):
        if request.headers["cookie"] == f"hadoop.auth={COOKIE}":
            return None
        if not request.headers["authorization"]:
            return Reply("", 401, {"WWW-Authenticate": "Negotiate"})
        tokens.append(request.headers["authorization"].split()[1])
        context = gssapi.SecurityContext(usage="accept")
        context.step(base64.b64decode(tokens[-1]))
        assert str(context.initiator_name) == "user01@TEST"
        info = {"clusterInfo": {"id": rm.epoch, "haState": "ACTIVE", "rmStateStoreName": rm.store}}
        return Reply(info, headers={"Set-Cookie": f"hadoop.auth={COOKIE}; Path=/"})

    caplog.set_level(logging.DEBUG)
    tokens, rm.intercept = [], guard
    assert "KRB5_CLIENT_KTNAME" in errors(watch(embedded, rm.url, auth="kerberos"))["queues"]
    (tmp_path / "user01.keytab").rename(tmp_path / "client.keytab")
    poll(embedded)
    poll(embedded)
    assert len(tokens) == 2
    assert not [secret for secret in (*tokens, COOKIE, "Traceback") if secret in caplog.text]


def test_containers_are_counted_once_across_a_failover(embedded, rm, rm2, monkeypatch):
    watch(embedded, rm.url, rm2.url)
    rm2.epoch += 1
    # The second counts the six that it recovers as its own allocations. Then it gives out two more.
    polls = [(rm, 0, 0), (rm, 6, 4), (rm2, 6, 0), (rm2, 3, 5)]
    for number, (active, held, released) in enumerate(polls):
        rm.ha_state = rm2.ha_state = "STANDBY"
        active.ha_state = "ACTIVE"
        active.replay_root_bean(root_bean(Use(memory_mib=held * 1024, containers=held, released=released)))
        poll_at(embedded, EPOCH + number * 30_000, monkeypatch)
    total = embedded.get("queue-history", cluster="c1")["total"]
    assert (total["containerAllocations"], total["containerReleases"]) == (12, 9)


@pytest.mark.parametrize(
    ("cluster", "partition", "expected"),
    [
        ("no nodes", None, (None, False, False)),
        ("full", None, (1, True, True)),
        ("label only", "gpu", (0.75, False, False)),
        ("fragmented", None, (0.75, False, True)),
        ("fair", None, (1, True, True)),
    ],
)
def test_fullness(lake, rm, monkeypatch, cluster, partition, expected):
    rm.documents |= CLUSTERS[cluster]
    assert fullness(lake, partition, monkeypatch) == expected


# The rest replay what real ResourceManagers answered.


def test_no_real_application_is_lost_or_doubled_across_a_failover_and_our_restart(site, rm, rm2):
    watch(site, rm2.url, f"{rm.url}/ws/v1/cluster/")
    rm.replay(sample("yarn/3.4.1-capacity/1-full"))
    assert poll(site)["applications"]["new"] == 9
    assert {request.name for request in rm2.requests} == {"info"}

    rm.ha_state, rm2.ha_state = "STANDBY", "ACTIVE"
    rm2.replay(sample("yarn/3.4.1-capacity/1-full"))
    rm2.replay(sample("yarn/3.4.1-capacity/2-after-failover"))
    poll(site)
    site.restart()
    rm2.replay_apps(sample("yarn/3.4.1-capacity/history/rm-apps-at-end.json"))
    # No /metrics was saved with that list. Since the last one that was, its three live applications were killed.
    metrics = json.loads(sample("yarn/3.4.1-capacity/4-fragmented/metrics.json").read_text())
    metrics["clusterMetrics"] |= {"appsPending": 0, "appsRunning": 0, "appsKilled": 4}
    rm2.documents["metrics"] = metrics
    poll(site)
    poll(site)
    assert site.total("jobsEnded") == 12
    assert site.total("memoryGibHours") * 1024 * 3600 == pytest.approx(1_651_147, abs=5)
    assert losses(site) == []
    windows = ["finishedTimeBegin" in request.query for request in rm2.asked("apps") if is_ended_list(request)]
    assert windows == [False, True, True]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("3.4.1-capacity/standby/apps-307.http", "standby"),
        ("3.4.1-capacity/standby/no-active-307.http", "no ResourceManager is active"),
        ("written/standby-2.6-200.http", "standby"),
        ("3.4.1-fifo/no-user-401.http", "Set user"),
        ("3.4.1-fair/bad-state-400.http", "HTTP 400"),
    ],
)
def test_a_real_refusal_is_a_named_error(lake, rm, name, words):
    reply = captured(sample(f"yarn/{name}"))
    rm.intercept = lambda request: request.name != "info" and reply
    assert [(words in row["error"], row["new"]) for row in collect(lake).values()] == [(True, 0)] * 2


def test_real_replies_of_an_old_release_are_collected(embedded, rm):
    rm.replay(sample("yarn/2.4-knox"))
    assert poll(watch(embedded, rm.url, jmx_urls=[]))["applications"]["new"] == 3


def test_real_containers_are_counted_once_across_the_failover(embedded, rm, rm2, monkeypatch):
    watch(embedded, rm.url, rm2.url)
    lines = [json.loads(line) for line in sample("yarn/3.4.1-capacity/jmx-root-polls.jsonl").read_text().splitlines()]
    rm2.epoch += 1
    counts = []
    for number, (first, second) in enumerate(zip(lines[::2], lines[1::2], strict=True)):
        if number == 10:
            rm.ha_state, rm2.ha_state = "STANDBY", "ACTIVE"
        rm.replay_root_bean(first["response"])
        rm2.replay_root_bean(second["response"])
        poll_at(embedded, first["polledAt"], monkeypatch)
        total = embedded.get("queue-history", cluster="c1")["total"]
        counts.append((total["containerAllocations"], total["containerReleases"]))
    # The last two containers are released between the last two polls.
    assert counts[-2:] == [(31, 29), (31, 31)]


@pytest.mark.parametrize(
    ("capture", "partition", "utilization", "is_full", "is_waiting"),
    [
        ("3.4.1-capacity/0-no-nodes", None, None, False, False),
        ("3.4.1-capacity/1-full", None, 1, True, True),
        ("3.4.1-capacity/3-label-only", "gpu", 0.875, False, False),
        ("3.4.1-capacity/4-fragmented", None, 0.875, False, True),
        ("3.4.1-fair", None, 1, True, True),
    ],
)
def test_fullness_of_real_clusters(embedded, rm, monkeypatch, capture, partition, utilization, is_full, is_waiting):
    watch(embedded, rm.url, **({} if sample(f"yarn/{capture}/jmx-queues.json").exists() else {"jmx_urls": []}))
    rm.documents |= CLUSTERS["no nodes"]
    rm.replay(sample(f"yarn/{capture}"))
    rm.apps = []
    assert fullness(embedded, partition, monkeypatch) == (utilization, is_full, is_waiting)
