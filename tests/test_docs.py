import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from actiond.core.settings import Settings
from harness.drawing import jpeg, picture
from tests.conftest import need_program

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


@pytest.mark.parametrize("example", sorted(path.name for path in (DOCS / "examples").glob("*.*")))
def test_the_examples_run(server, videos, tmp_path, example):
    (tmp_path / "frame.jpg").write_bytes(jpeg(picture(0)))
    if example.endswith(".sh"):
        need_program("curl")
    program = sys.executable if example.endswith(".py") else need_program("node" if example.endswith(".mjs") else "sh")
    command = [program, DOCS / "examples" / example, tmp_path / "frame.jpg" if example == "live.py" else videos.short]
    done = subprocess.run(command, env=os.environ | {"ACTIOND_URL": server.url}, capture_output=True, check=True)
    assert json.loads(done.stdout)["predictions"]


def test_every_setting_is_in_the_reference():
    listed = set(re.findall(r"^\| `ACTIOND_(\w+)`", (DOCS / "settings.md").read_text(), re.MULTILINE))
    assert listed == {name.upper() for name in Settings.model_fields}


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
