"""A stand-in for YARN's ResourceManager: a real HTTP server on loopback that gives the replies that a test sets.

After it come short ways to poll one.
"""

import gzip
import json
import ssl
import threading
from contextlib import suppress
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

from corehours.model.time import clock
from support.site import answer
from support.yarn import CLUSTERS

EPOCH, HOUR = 1_700_000_000_000, 3_600_000
_FILES = {
    "metrics": ("metrics.json", "cluster-metrics.json"),
    "scheduler": ("scheduler.json",),
    "nodes": ("nodes.json",),
    "QueueMetrics": ("jmx-queues.json",),
    "PartitionQueueMetrics": ("jmx-partitions.json",),
}
_FROM_BEAN = {
    "appsPending": "AppsPending",
    "appsRunning": "AppsRunning",
    "allocatedMB": "AllocatedMB",
    "reservedMB": "ReservedMB",
    "availableMB": "AvailableMB",
    "containersAllocated": "AllocatedContainers",
    "containersPending": "PendingContainers",
}
_NOT_FOUND = {"RemoteException": {"exception": "NotFoundException", "message": "no such application"}}


class Reply(NamedTuple):
    # Text, something for JSON, or an iterator of bytes. An iterator's end is told only by closing the connection.
    body: object
    status: int = 200
    headers: dict = {}  # noqa: RUF012


class Request(NamedTuple):
    # "info", "metrics", "scheduler", "nodes", "apps", "apps/<id>", "QueueMetrics" or "PartitionQueueMetrics".
    name: str
    query: dict
    headers: object


def captured(path):
    """A reply that was saved with its headers."""
    head, _, body = path.read_text().partition("\n\n")
    first, *lines = head.splitlines()
    headers = dict(line.split(": ", 1) for line in lines)
    kept = {key: value for key, value in headers.items() if key in ("Content-Type", "WWW-Authenticate")}
    return Reply(body, int(first.split()[1]), kept)


class ResourceManager:
    """It starts as an idle cluster of one node. Change its attributes, or `replay` a folder of saved replies."""

    def __init__(self, certificate=None, rest="/ws/v1/cluster"):
        self.epoch, self.ha_state, self.store = EPOCH, "ACTIVE", "ZKRMStateStore"
        self.apps, self.requests = [], []
        # Given each Request. A Reply that it returns is sent in place of the usual one.
        self.intercept = lambda request: None
        # Sent with every reply.
        self.headers = {}
        # By a request's name.
        self.documents = deepcopy(CLUSTERS["idle"])
        self.closing = threading.Event()
        self._rest = rest
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.manager = self
        self._server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def replay(self, folder):
        """Beans and nodes that the folder lacks are empty lists. Other replies stay as they were."""
        self.documents |= {"nodes": {"nodes": None}, "QueueMetrics": {"beans": []}}
        self.documents["PartitionQueueMetrics"] = {"beans": []}
        for name, files in _FILES.items():
            for path in (folder / file for file in files if (folder / file).exists()):
                self.documents[name] = path.read_text()
        if (folder / "info.json").exists():
            self.epoch = json.loads((folder / "info.json").read_text())["clusterInfo"]["id"]
        if (folder / "apps.json").exists():
            self.replay_apps(folder / "apps.json")

    def replay_apps(self, path):
        self.apps = (json.loads(path.read_text(), object_pairs_hook=_with_entries)["apps"] or {}).get("app", [])

    def replay_root_bean(self, reply):
        """A cluster of which only this reply of /jmx is given. Its metrics repeat the bean, as YARN's do."""
        [bean] = reply["beans"]
        metrics = {ours: bean[theirs] for ours, theirs in _FROM_BEAN.items()}
        metrics["totalMB"] = bean["AllocatedMB"] + bean["ReservedMB"] + bean["AvailableMB"]
        self.documents |= {"QueueMetrics": reply, "metrics": {"clusterMetrics": metrics}, "nodes": {"nodes": None}}

    def asked(self, name):
        return [request for request in self.requests if request.name == name]

    def answer(self, target, headers):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        is_jmx = url.path.endswith("/jmx")
        name = query["qry"].partition("name=")[2][:-2] if is_jmx else url.path.removeprefix(f"{self._rest}/")
        self.requests.append(request := Request(name, query, headers))
        if reply := self.intercept(request):
            return reply
        if name == "info":
            info = {"id": self.epoch, "startedOn": self.epoch, "haState": self.ha_state, "rmStateStoreName": self.store}
            return Reply({"clusterInfo": info})
        if self.ha_state != "ACTIVE" and not is_jmx:
            return Reply("This is standby RM.", 307, {"Location": f"{self.url}/elsewhere"})
        if name == "apps":
            return Reply(self.listing(query))
        if name.startswith("apps/"):
            return next((Reply({"app": app}) for app in self.apps if app["id"] == name[5:]), Reply(_NOT_FOUND, 404))
        return Reply(self.documents[name]) if name in self.documents else Reply("<html>Not found</html>", 404)

    def listing(self, query):
        states, begin = query["states"].split(","), int(query.get("finishedTimeBegin", 0))
        apps = [app for app in self.apps if app["state"] in states and app["finishedTime"] >= begin]
        return {"apps": {"app": apps} if apps else {}}


def _with_entries(pairs):
    """A dict cannot repeat `entry` as YARN does, so they become a list, as after Hadoop 3.4."""
    entries = [value for key, value in pairs if key == "entry"]
    return {"entry": entries} if len(entries) > 1 else dict(pairs)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        manager = self.server.manager
        body, status, headers = manager.answer(self.path, self.headers)
        headers = {**manager.headers, **headers}
        if isinstance(body, str | dict):
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            if "gzip" in self.headers.get("accept-encoding", ""):
                content, headers["Content-Encoding"] = gzip.compress(content), "gzip"
            body, headers["Content-Length"] = [content], str(len(content))
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            for chunk in body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


def watch(site, *urls, **more):
    site.restart(clusters={"c1": {"scheduler": "YARN", "urls": urls, **more}})
    return site


def collect(site):
    return {row["source"]: row for row in answer(site.http.post("/v1/collections"))["rows"]}


def errors(site):
    return {name: row["error"] for name, row in collect(site).items() if row["error"]}


def poll(site):
    rows = collect(site)
    assert [row["error"] for row in rows.values()] == [None, None]
    return rows


def app(number, state="FINISHED", epoch=EPOCH, hour=None, **fields):
    """It runs for ten minutes on six vcores, which is one core-hour."""
    start = epoch + (number if hour is None else hour) * HOUR
    times = {"startedTime": start, "launchTime": start, "elapsedTime": 600_000}
    times["finishedTime"] = 0 if state == "RUNNING" else start + 600_000
    names = {"id": f"application_{epoch}_{number:04}", "user": "user01", "queue": "etl", "state": state}
    return names | {"finalStatus": "SUCCEEDED", **times, "memorySeconds": 3600, "vcoreSeconds": 3600, **fields}


def poll_at(site, at, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: at)
        poll(site)


def fullness(site, partition, monkeypatch):
    """The utilization, whether it is full, and whether anything waits."""
    for at in (EPOCH, EPOCH + 30_000):
        poll_at(site, at, monkeypatch)
    total = site.get("saturation", cluster="c1", **({"partition": partition} if partition else {}))["total"]
    return pytest.approx(total["utilization"]), bool(total["hoursFull"]), bool(total["hoursWaiting"])
