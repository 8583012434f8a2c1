import json
import re
import subprocess
import sys
import unicodedata
from base64 import urlsafe_b64encode

import httpx
import pytest
from fastapi import routing
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from actiond.api.access import check_listening
from actiond.api.app import create_app
from actiond.core.errors import InvalidError
from harness.service import Actiond, environment
from tests.conftest import missing, need_program

KEY = "contraseña-voilà"
"""In UTF-8 its last byte is Latin-1's no-break space."""
FRIEND, STRANGER = "https://app.example", "https://evil.example"


@pytest.fixture(scope="module")
def locked(vtn, tmp_path_factory):
    with Actiond(
        tmp_path_factory.mktemp("locked"), env={"ACTIOND_API_KEY": KEY}, json_logs=True, cors_origins=FRIEND
    ) as server:
        server.http.headers = {"authorization": f"Bearer {KEY}".encode()}
        yield server.wait_ready()


@pytest.fixture(scope="module")
def keyless(vtn, tmp_path_factory):
    with Actiond(
        tmp_path_factory.mktemp("keyless"), cors_origins="http://localhost:5173, HTTPS://App.example:443/"
    ) as server:
        yield server.wait_ready()


def test_with_a_key_only_health_checks_and_the_page_are_open(locked, settings):
    flatten = getattr(routing, "iter_route_contexts", iter)  # older FastAPI keeps its routes flat
    routes = list(flatten(create_app(settings).routes))
    assert len(routes) > 25
    opened = set()
    for route in routes:
        path = re.sub("{.*?}", "x", route.path)
        if "live" in path:
            with pytest.raises(InvalidStatus, match="401"):
                connect(locked.ws_url + path)
        else:
            methods = getattr(route, "methods", None) or ["GET"]
            opened |= {path for m in methods if httpx.request(m, f"{locked.url}{path}").status_code != 401}
    assert {path for path in opened if not path.startswith("/static")} == {"/", "/healthz", "/readyz"}
    assert httpx.get(f"{locked.url}/models", headers={"authorization": "Bearer wrong"}).status_code == 401


def test_the_cookie_works_only_from_our_own_page(locked):
    cookie = locked.http.post("/session").headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and KEY not in cookie
    headers = {"cookie": cookie.partition(";")[0]}
    assert httpx.get(f"{locked.url}/models", headers=headers | {"origin": locked.url}).status_code == 200
    assert httpx.get(f"{locked.url}/models", headers=headers | {"origin": "http://127.0.0.1:1"}).status_code == 403


def test_logs_are_json_with_the_request_id_and_no_key(locked):
    assert locked.http.get("/jobs", headers={"x-request-id": "trace-7"}).headers["x-request-id"] == "trace-7"
    lines = [json.loads(line) for line in locked.log.read_text().splitlines()]
    assert any(
        (line["request_id"], line.get("route"), line.get("status")) == ("trace-7", "/jobs", 200) for line in lines
    )
    assert "contrase" not in locked.log.read_text()


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "evil.example"},
        {"origin": "https://evil.example"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_without_a_key_other_origins_and_hosts_are_refused(server, headers):
    assert server.http.get("/models", headers=headers).status_code == 403


def test_without_a_key_a_foreign_page_cannot_open_a_socket(server):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{server.ws_url}/live", origin="https://evil.example")


def test_it_will_not_listen_widely_without_a_key(tmp_path):
    command = [sys.executable, "-m", "actiond", "serve", "--host", "0.0.0.0"]
    done = subprocess.run(command, env=environment(data_dir=tmp_path), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "ACTIOND_API_KEY" in done.stderr


def test_loopback_urls_are_refused_when_given(locked, site, videos):
    attempts = [
        locked.http.post("/classify", json={"url": f"{site.url}/refused"}),
        locked.http.post("/jobs", json={"url": f"{site.url}/refused"}),
        locked.upload("/jobs", videos.short, webhook_url=f"{site.url}/refused"),
        locked.http.put("/cameras/a", json={"url": site.url.replace("http", "rtsp")}),
    ]
    assert all(each.status_code == 403 and "ACTIOND_ALLOW_HOSTS" in each.text for each in attempts)
    assert not site.received("/refused")


@pytest.mark.parametrize("sent", [KEY.encode(), KEY.encode("latin-1"), unicodedata.normalize("NFD", KEY).encode()])
def test_a_key_may_have_any_letter(locked, sent):
    assert httpx.get(f"{locked.url}/models", headers={"authorization": b"Bearer " + sent}).status_code == 200
    assert httpx.get(f"{locked.url}/models", headers={"authorization": b"Bearer " + sent[:-1]}).status_code == 401


def test_a_browser_is_sent_to_sign_in_for_the_docs_and_can_sign_out(locked):
    with httpx.Client(base_url=locked.url, headers={"accept": "text/html"}) as browser:
        assert browser.get("/docs").next_request.url == f"{locked.url}/?next=docs"
        browser.post("/session", headers=locked.http.headers)
        assert browser.get("/docs").status_code == 200
        assert browser.delete("/session").status_code == 204
        assert browser.get("/models").status_code == 401


def test_a_listed_origin_may_call_and_no_other(keyless):
    def call(origin, **headers):
        return keyless.http.get("/models", headers={"origin": origin, "sec-fetch-site": "cross-site", **headers})

    assert call(FRIEND).status_code == 200 and call(FRIEND).headers["access-control-allow-origin"] == FRIEND
    assert "Location" in call(FRIEND).headers["access-control-expose-headers"]
    assert call(FRIEND, host="evil.example").status_code == 403
    for origin in (STRANGER, f"{FRIEND}.evil.example", "http://app.example", "null"):
        assert call(origin).status_code == 403 and "access-control-allow-origin" not in call(origin).headers
    with connect(f"{keyless.ws_url}/live", origin=FRIEND) as socket:
        assert socket.response.status_code == 101
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{keyless.ws_url}/live", origin=STRANGER)


def test_a_listed_origin_needs_the_key_but_its_preflight_does_not(locked):
    asking = {"access-control-request-method": "PUT", "access-control-request-headers": "authorization"}
    assert httpx.options(f"{locked.url}/cameras/a", headers={"origin": FRIEND, **asking}).status_code == 200
    assert httpx.options(f"{locked.url}/cameras/a", headers={"origin": STRANGER, **asking}).status_code == 400
    refused = httpx.get(f"{locked.url}/models", headers={"origin": FRIEND})
    assert refused.status_code == 401 and refused.headers["access-control-allow-origin"] == FRIEND


def test_a_page_gives_a_socket_the_key_as_a_subprotocol(locked):
    def open_socket(key):
        offer = "bearer." + urlsafe_b64encode(key.encode()).decode().rstrip("=")
        return connect(f"{locked.ws_url}/live", origin=FRIEND, subprotocols=["actiond", offer])

    with open_socket(KEY) as socket:
        assert socket.subprotocol == "actiond"
    with pytest.raises(InvalidStatus, match="401"):
        open_socket("wrong")


@pytest.mark.parametrize("origins", ["*", "app.example", "https://app.example/page"])
def test_origins_that_are_unsafe_or_would_never_match_stop_the_start(settings, origins):
    with pytest.raises(InvalidError, match="ACTIOND_CORS_ORIGINS"):
        check_listening("127.0.0.1", settings.model_copy(update={"cors_origins": origins}))


CONTAINER = """
set -e
ip link set lo up
ip link add eth0 type veth peer name bridge
ip address add 172.18.0.2/16 dev eth0
ip link set eth0 up
ip link set bridge up
ip route add default via 172.18.0.1
for caller in 172.18.0.1 172.18.0.3 172.19.0.1 192.168.1.50; do ip address add $caller/32 dev lo; done
"$0" -m actiond serve --host 0.0.0.0 --workers 1 >&2 &
trap "kill $!; wait" EXIT
ask() { curl --silent --noproxy '*' --output /dev/null --write-out '%{http_code} ' --interface "$@"; }
ask 127.0.0.1 --retry-connrefused --retry 120 --retry-delay 1 localhost:8000/models
ask 172.18.0.1 -H 'Host: localhost:8000' 172.18.0.2:8000/models
ask 172.18.0.3 172.18.0.2:8000/metrics
ask 172.19.0.1 172.18.0.2:8000/models
ask 192.168.1.50 -H 'Host: localhost:8000' -H 'X-Forwarded-For: 172.18.0.1' 172.18.0.2:8000/models
"""


def test_in_a_container_its_machine_is_answered_and_neighbours_are_not(vtn, tmp_path):
    """A network namespace with no way out stands for the container, and holds the callers' addresses too."""
    need_program("ip"), need_program("curl")
    isolated = [need_program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*isolated, "true"]).returncode:
        missing("network namespaces")
    env = environment(data_dir=tmp_path, allow_no_key="subnet")
    done = subprocess.run([*isolated, "sh", "-c", CONTAINER, sys.executable], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["200", "200", "200", "403", "403"], done.stderr
