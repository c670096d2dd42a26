"""A portal's users, with tokens from an issuer that the test runs."""

import json
import ssl
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from corehours.api.auth import oidc
from support.certificates import authority_and_server, install
from support.records import acct, job
from support.servers import free_port, use_proxy
from support.site import Site, refusal

ODD_KEYS = [
    {"kty": "AKP", "pub": "AA"},
    {"kty": "EC", "crv": "brainpoolP256r1", "x": "AA", "y": "AA"},
    {"kty": "RSA"},
    7,
]


class Issuer(ThreadingHTTPServer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            keys = {"keys": [*ODD_KEYS, self.server.key.as_dict(private=False)]}
            found = {"/.well-known/openid-configuration": {"jwks_uri": f"{self.server.url}/keys"}, "/keys": keys}
            self.send_response(503 if self.server.away else 200)
            self.end_headers()
            self.wfile.write(json.dumps(found[self.path]).encode())

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url, self.key, self.away = f"http://127.0.0.1:{self.server_port}", new_key("first"), False

    def headers(self, key=None, algorithm="ES256", kind="JWT", **claims):
        usual = {"iss": self.url, "aud": "corehours", "exp": int(time.time()) + 600, "preferred_username": "user01"}
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        token = jwt.encode({"alg": algorithm, "kid": self.key.kid, "typ": kind}, claims, key or self.key)
        return {"authorization": f"Bearer {token}"}


def new_key(name):
    return ECKey.generate_key("P-256", {"kid": name})


@pytest.fixture
def issuer():
    with Issuer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def portal(tmp_path, issuer):
    (people := tmp_path / "people.csv").write_text("user,unit\nuser03,science/chemistry\n")
    claims = {"oidc_accounts_claim": "hpc.projects", "oidc_units_claim": "heads", "oidc_staff_groups": ["staff"]}
    settings = {"oidc_issuer": issuer.url, "oidc_audience": "corehours", "people": str(people), **claims}
    with Site(tmp_path / "site", **settings) as site:
        site.load(job(), job(cores=20, user_name="user02"), job(cores=300, user_name="user03", account="chemistry"))
        site.load(job(cores=4000), cluster="c2")
        yield site


def test_claims_become_limits(portal, issuer):
    def seen(**claims):
        return portal.total(headers=issuer.headers(**claims))

    assert seen() == 4001
    assert seen(preferred_username=["user02", "user03"]) == 320
    assert seen(hpc={"projects": ["physics"]}) == 4021
    assert seen(heads="science") == 300
    assert seen(groups=["students", "staff"]) == 4321
    assert seen(groups="staffers") == 4001
    portal.restart(oidc_clusters_claim="clusters")
    assert (seen(clusters=["c1"]), seen(groups="staff", clusters="c1")) == (1, 321)
    assert not seen()


def test_a_token_that_fails_any_check_is_refused(portal, issuer):
    wrong = [
        issuer.headers(iss="https://elsewhere.example"),
        issuer.headers(aud="another-service"),
        issuer.headers(aud=None),
        issuer.headers(exp=int(time.time()) - 1),
        issuer.headers(exp=None),
        issuer.headers(nbf=int(time.time()) + 600),
        issuer.headers(new_key("first")),
        issuer.headers(OctKey.generate_key(256), "HS256"),
        {"authorization": "Bearer not.a.token"},
        {"authorization": f"Bearer {urlsafe_b64encode(b'[' * 6000).decode()}.e30.e30"},
        issuer.headers(exp=1e308),
        issuer.headers(exp=10**400),
        issuer.headers(events={"http://schemas.openid.net/event/backchannel-logout": {}}),
        issuer.headers(kind="logout+jwt"),
    ]
    assert [refusal(portal.ask("usage", headers))[:2] for headers in wrong] == [(401, "UNAUTHENTICATED")] * len(wrong)
    assert "preferred_username" in refusal(portal.ask("usage", issuer.headers(preferred_username=None)))[2]


def test_staff_may_only_read(portal, issuer):
    staff = issuer.headers(groups="staff")
    assert portal.http.post("/v1/clusters/c1/imports", content=acct(job()), headers=staff).status_code == 403
    assert portal.ask("tokens", staff).status_code == 403


def test_keys_are_renewed_and_outlast_the_issuer(portal, issuer, monkeypatch):
    monkeypatch.setattr(oidc, "_RETRY_SECONDS", 0)
    assert portal.ask("usage", old := issuer.headers()).status_code == 200
    issuer.key = new_key("second")
    assert [portal.ask("usage", headers).status_code for headers in (issuer.headers(), old)] == [200, 401]
    monkeypatch.setattr(oidc, "_KEEP_SECONDS", 0)
    issuer.away = True
    assert portal.ask("usage", issuer.headers()).status_code == 200
    portal.restart()
    assert refusal(portal.ask("usage", issuer.headers()))[:2] == (503, "UNAVAILABLE")


def test_the_issuer_may_have_a_certificate_of_the_sites_own_authority(tmp_path, monkeypatch, request):
    authority, both = authority_and_server(tmp_path)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(both)
    with Issuer() as issuer:
        issuer.socket, issuer.url = context.wrap_socket(issuer.socket, True), issuer.url.replace("http", "https")
        threading.Thread(target=issuer.serve_forever, args=(0.01,), daemon=True).start()
        with Site(tmp_path / "site", oidc_issuer=issuer.url, oidc_audience="corehours") as site:
            assert site.ask("usage", issuer.headers()).status_code == 503
            install(monkeypatch, request, authority)
            site.restart()
            assert site.ask("usage", issuer.headers()).status_code == 200
        issuer.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks4"])
def test_a_proxy_that_cannot_be_used_is_no_fault_of_ours(portal, issuer, monkeypatch, scheme):
    use_proxy(monkeypatch, f"{scheme}://127.0.0.1:{free_port()}")
    assert refusal(portal.ask("usage", issuer.headers()))[:2] == (503, "UNAVAILABLE")
