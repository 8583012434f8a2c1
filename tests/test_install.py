"""The package as users install it, run from outside the checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from websockets.sync.client import connect

from actiond.models.cards import shipped_cards
from harness.drawing import jpeg, picture
from harness.mocks import messages
from harness.service import Actiond, environment
from tests.conftest import missing, need_program

ROOT = Path(__file__).parents[1]


def install(requirement, folder):
    """A Python with only actiond installed afresh. It borrows our libraries, but cannot import PyTorch."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = folder / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", requirement], check=True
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
    assert len(predictions) == 5 and job["result"]["predictions"] == predictions
    with connect(f"{from_wheel.ws_url}/live?model={model}") as socket:
        socket.send(jpeg(picture(0)))
        assert len(messages(socket, lambda message: message["type"] == "prediction")[-1]["predictions"]) == 5


def test_the_page_is_in_the_wheel(from_wheel):
    assert "<title>" in from_wheel.http.get("/").text
