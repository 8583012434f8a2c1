"""The package as users install it, run from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from websockets.sync.client import connect

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from harness.drawing import jpeg, picture
from harness.mocks import messages
from harness.service import Actiond, environment
from tests.conftest import missing, need_program

ROOT = Path(__file__).parents[1]


def install(requirement, folder, *flags):
    """A Python with only actiond installed afresh. It borrows our libraries, but cannot import PyTorch."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = folder / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", *flags, requirement], check=True
    )
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "torch.py").write_text("raise SystemExit('serving imported PyTorch')")
    return python


def test_an_install_from_git_classifies(vtn, videos, tmp_path):
    need_program("git")
    if not (ROOT / ".git").exists():
        missing("a git checkout")
    command = [
        install(f"git+file://{ROOT}", tmp_path / "venv").with_name("actiond"),
        "classify",
        videos.short,
        "--json",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=environment(data_dir=tmp_path), capture_output=True, check=True)
    assert len(json.loads(done.stdout)["predictions"]) == 5


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    with Actiond(folder, python=install(next(folder.glob("*.whl")), folder / "venv")) as server:
        yield server.wait_ready()


@pytest.mark.parametrize("model", shipped_cards())
def test_every_model_serves_from_a_wheel(from_wheel, videos, model):
    predictions = from_wheel.classify(videos.short, model=model)["predictions"]
    job = from_wheel.finished(from_wheel.upload("/jobs", videos.short, model=model).json()["id"])
    count = min(len(shipped_cards()[model].labels), 5)
    assert len(predictions) == count and job["result"]["predictions"] == predictions
    with connect(f"{from_wheel.ws_url}/live?model={model}") as socket:
        socket.send(jpeg(picture(0)))
        assert len(messages(socket, lambda message: message["type"] == "prediction")[-1]["predictions"]) == count


def test_the_page_is_in_the_wheel(from_wheel):
    assert "<title>" in from_wheel.http.get("/").text


def test_the_wheel_says_that_it_is_typed(from_wheel):
    assert list(from_wheel.log.parent.glob("venv/lib/*/site-packages/actiond/py.typed"))


def test_an_editable_install_reads_the_models_where_they_lie(tmp_path):
    python = install(ROOT, tmp_path, "--editable")
    code = "from actiond.models.cards import SHIPPED; print(SHIPPED)"
    assert subprocess.check_output([python, "-I", "-c", code], text=True).strip() == str(ROOT / "models")
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_python_that_is_too_old_gets_a_message_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 10, 13)")
    command = [need_program("make"), "serve", f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": tmp_path}, capture_output=True)
    assert done.returncode and b"needs Python 3.11" in done.stderr and not (tmp_path / ".venv").exists()


def test_every_dependency_has_a_floor_and_a_pin():
    floors = subprocess.check_output([sys.executable, ROOT / ".ci/floors.py"], text=True)
    floors = dict(line.split("==") for line in floors.split())
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert set(floors) <= set(pinned)
    assert int(floors["onnxruntime"].split(".")[1]) <= 23, "Intel Macs have no later one"


def compose_services(folder):
    """The services as each Compose on the PATH reads them."""
    need_program("docker-compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    for program in {shutil.which("docker-compose", path=place) for place in os.get_exec_path()} - {None}:
        config = subprocess.check_output([program, "config"], cwd=folder, env={"PATH": os.environ["PATH"]})
        yield yaml.safe_load(config)["services"]


def test_compose_needs_no_env_file_and_answers_only_its_own_networks(tmp_path):
    for services in compose_services(tmp_path):
        for name in ("api", "worker"):
            assert services[name]["environment"]["ACTIOND_ALLOW_NO_KEY"] == "subnet"
            assert name in services[name]["environment"]["ACTIOND_SERVER_NAMES"].split(",")
            assert "host-gateway" in str(services[name]["extra_hosts"])
        assert "0.0.0.0" in services["worker"]["command"] and "ports" not in services["worker"]


def test_compose_passes_on_every_setting_in_the_env_file(tmp_path):
    fixed = {"data_dir", "cache_dir", "redis_url", "allow_no_key"}
    names = {f"ACTIOND_{name.upper()}" for name in Settings.model_fields.keys() - fixed}
    (tmp_path / ".env").write_text("".join(f"{name}=mine\n" for name in names))
    for services in compose_services(tmp_path):
        for service in ("api", "worker"):
            given = {name for name, value in services[service]["environment"].items() if "mine" in (value or "")}
            assert given == names, "list each setting in docker-compose.yml"
