"""Short versions of `benchmarks/crashes.py`."""

import socket
from contextlib import suppress

import psutil
import pytest

from harness.crashes import survives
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
            assert survives(service, service.api, videos.short, jobs=10) == {"done": 10}
        assert not [child for child in family if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


def test_jobs_survive_a_killed_worker_api_or_redis(vtn, tmp_path, videos):
    need_program("redis-server")
    with deploy("redis", tmp_path) as service:
        for victim in (service.workers[0], service.api, service.redis):
            assert survives(service, victim, videos.short, jobs=8) == {"done": 8}
        assert service.api.classify(videos.short)["predictions"]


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
