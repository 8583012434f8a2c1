"""Short versions of `benchmarks/crashes.py`."""

import socket
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from harness.crashes import restart, survives
from harness.deployments import deploy
from harness.processes import wait_for
from harness.service import Actiond
from tests.conftest import need_program


def test_jobs_survive_a_killed_embedded_server(vtn, tmp_path, videos):
    with deploy("embedded", tmp_path) as service:
        unfinished_request = socket.create_connection(("127.0.0.1", service.api.port))
        unfinished_request.sendall(b"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nhalf")
        family = service.api.family()
        with unfinished_request:
            assert survives(service, partial(restart, service.api), videos.short, jobs=10) == {"done": 10}
        assert not [child for child in family if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


def test_jobs_survive_a_killed_worker_api_or_redis(vtn, tmp_path, videos):
    need_program("redis-server")
    with deploy("redis", tmp_path) as service:
        for victim in (service.workers[0], service.api, service.redis):
            assert survives(service, partial(restart, victim), videos.short, jobs=8) == {"done": 8}
        assert service.api.classify(videos.short)["predictions"]


def test_jobs_wait_for_a_full_disk_and_then_finish(vtn, tmp_path, videos):
    def fill():
        with service.api.unable_to_write():
            refused = service.api.upload("/jobs", videos.short)
            assert refused.status_code == 503 and "disk" in refused.text
            time.sleep(6)
            assert service.api.http.get("/jobs").json()["items"][0]["error"] is None

    with deploy("embedded", tmp_path, workers=1) as service:
        assert survives(service, fill, videos.short, jobs=8) == {"done": 8}


def test_a_url_that_can_never_fit_fails_its_job(vtn, tmp_path, site, videos):
    site.pages["/too-large.mp4"] = videos.short.read_bytes()
    with Actiond(tmp_path, allow_hosts="127.0.0.1", min_free_disk="1000PB") as server:
        job = server.finished(server.http.post("/jobs", json={"url": f"{site.url}/too-large.mp4"}).json()["id"])
    assert job["status"] == "failed" and "no room" in job["error"]


@pytest.mark.parametrize(("harm", "message"), [("kill", "crashed"), ("suspend", "hung")])
def test_a_job_that_loses_its_decoder_fails_alone(vtn, tmp_path, videos, harm, message):
    with Actiond(tmp_path, decoder_patience_s=1.5) as server:
        id, harmed = server.upload("/jobs", videos.long, timeline=True).json()["id"], set()

        def sabotage():
            for child in server.family()[1:]:
                with suppress(psutil.Error):
                    if any(file.path.endswith(id) for file in child.open_files()):
                        getattr(child, harm)()
                        harmed.add(child.pid)
            return server.http.get(f"/jobs/{id}").json()["error"]

        assert message in wait_for(sabotage, 60) and len(harmed) == 3
        assert server.finished(server.upload("/jobs", videos.short).json()["id"])["status"] == "done"
