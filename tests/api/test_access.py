import json
import re
import subprocess
import sys

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from actiond.api.app import create_app
from harness.service import Actiond, environment

KEY = "correct-horse-battery"


@pytest.fixture(scope="module")
def locked(vtn, tmp_path_factory):
    with Actiond(tmp_path_factory.mktemp("locked"), api_key=KEY, json_logs=True) as server:
        yield server.wait_ready()


def test_with_a_key_only_health_checks_and_the_page_are_open(locked, settings):
    routes = list(iter_route_contexts(create_app(settings).routes))
    assert len(routes) > 25
    opened = set()
    for route in routes:
        path = re.sub("{.*?}", "x", route.path)
        if "live" in path:
            with pytest.raises(InvalidStatus, match="401"):
                connect(locked.ws_url + path)
        else:
            methods = route.methods or ["GET"]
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
    assert KEY not in locked.log.read_text()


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
