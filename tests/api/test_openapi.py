import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from actiond.api.app import create_app
from harness.processes import free_port
from harness.service import Actiond
from tests.conftest import need_module, need_program

HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    # Generated requests must not send the server anywhere: every URL becomes a loopback one, which it refuses.
    for place in (case.body, case.query):
        for name in ("url", "webhook_url"):
            if isinstance(place, dict) and "://" in str(place.get(name)):
                place[name] = "rtsp://127.0.0.1/x" if "rtsp" in str(place[name]) else "http://127.0.0.1/x"
"""


def test_generated_requests_meet_no_server_error(vtn, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    with Actiond(tmp_path) as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.wait_ready().url}/openapi.json"]
        command += ["--checks", "not_a_server_error", "--max-examples", "12", "--seed", "1"]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        env = server.env | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:]
        assert "Traceback" not in server.log.read_text()


def test_the_document_has_the_key_the_webhooks_and_readable_names(settings):
    document = create_app(settings).openapi()
    names = [operation["operationId"] for path in document["paths"].values() for operation in path.values()]
    assert len(set(names)) == len(names) and {"classify", "get_job", "put_camera"} <= set(names)
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    assert set(document["webhooks"]) == {"job", "camera"}
    assert set(re.findall(r'"\$ref": "[^"]*?([^/"]+)"', json.dumps(document))) <= set(document["components"]["schemas"])


@pytest.fixture(scope="module")
def generated(server, tmp_path_factory):
    """The client that openapi-python-client makes, with all of its modules imported."""
    need_module("openapi_python_client")
    folder = tmp_path_factory.mktemp("client")
    (folder / "openapi.json").write_text(server.http.get("/openapi.json").text)
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--path", "openapi.json", "--meta", "none"]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}  # it runs ruff
    done = subprocess.run([*command, "--fail-on-warning"], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        package = importlib.import_module("actiond_client")
        api = {
            path.stem: importlib.import_module(f"actiond_client.api.{path.parent.name}.{path.stem}")
            for path in folder.glob("actiond_client/api/*/[a-z]*.py")
        }
        with package.AuthenticatedClient(server.url, token="unused") as client:
            yield SimpleNamespace(client=client, models=package.models, File=package.types.File, **api)


OPTIONS = {"region": [0, 0.25, 0.75, 1], "labels": ["a ball, rolling", "an empty room"]}


def test_a_generated_client_classifies_a_file_a_url_and_a_raw_body(generated, server, site, videos):
    expected = server.classify(videos.short, region="0,0.25,0.75,1", labels=OPTIONS["labels"])["predictions"]
    assert expected != server.classify(videos.short, labels=OPTIONS["labels"])["predictions"]
    content = site.pages["/generated.mp4"] = videos.short.read_bytes()
    calls = [
        {"body": generated.models.ClassifyUpload(file=generated.File(content, "clip.mp4"), **OPTIONS)},
        {"body": generated.models.ClassifyRequest(url=f"{site.url}/generated.mp4", **OPTIONS)},
        {"body": generated.File(content), **OPTIONS},
    ]
    for call in calls:
        assert generated.classify.sync(client=generated.client, **call).to_dict().get("predictions") == expected
    problem = generated.classify.sync(client=generated.client, body=generated.File(b"not a video"))
    assert problem.status == 422


def test_a_generated_client_runs_a_job(generated, server, videos):
    body = generated.models.JobUpload(file=generated.File(videos.short.read_bytes(), "clip.mp4"), **OPTIONS)
    job = generated.submit_job.sync(client=generated.client, body=body)
    server.finished(job.id)
    result = generated.get_job.sync(job.id, client=generated.client).result
    assert {prediction.label for prediction in result.predictions} == set(OPTIONS["labels"])
    assert job.id in [each.id for each in generated.list_jobs.sync(client=generated.client).items]


def test_a_generated_client_changes_only_what_it_mentions_of_a_camera(generated):
    client, models = generated.client, generated.models
    body = models.CameraSettings(url=f"rtsp://127.0.0.1:{free_port()}/absent", top_k=2, **OPTIONS)
    assert generated.put_camera.sync("made", client=client, body=body).name == "made"
    try:
        camera = generated.patch_camera.sync("made", client=client, body=models.WatchChanges(sensitivity=0.9))
        assert (camera.sensitivity, camera.top_k, camera.region) == (0.9, 2, OPTIONS["region"])
        assert "made" in [each.name for each in generated.list_cameras.sync(client=client).items]
    finally:
        assert generated.delete_camera.sync_detailed("made", client=client).status_code == 204


def test_trying_it_out_with_only_a_file_gives_the_default_answer(server, videos):
    with need_module("playwright.sync_api").sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=need_program("chromium"), args=["--disable-gpu"]).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{server.url}/docs#/classify/classify")
        page.get_by_role("button", name="Try it out").click()
        page.locator("input[type=file]").set_input_files(videos.short)
        with page.expect_response(f"{server.url}/classify*") as response:
            page.get_by_role("button", name="Execute").click()
        answer = response.value.json()
    expected = server.classify(videos.short)
    assert (answer.get("predictions"), answer.get("end_s")) == (expected["predictions"], expected["end_s"]), answer
    assert "segments" not in answer
