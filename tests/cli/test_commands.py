import json
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from harness.drawing import draw, jpeg, picture
from harness.service import environment


@pytest.fixture
def actiond(vtn, tmp_path):
    def run(*arguments, **settings):
        env = environment(data_dir=tmp_path / "data", **settings)
        command = [sys.executable, "-m", "actiond", *map(str, arguments)]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_folder_is_classified_past_a_bad_file_and_resumed(actiond, videos, tmp_path):
    (tmp_path / "tapes/old").mkdir(parents=True)
    shutil.copy(videos.short, tmp_path / "tapes/old/a: 50%d.MP4")
    (tmp_path / "tapes/broken.mp4").write_text("broken")
    (tmp_path / "tapes/notes.txt").write_text("notes")

    def run():
        done = actiond("classify", "tapes", "--json", "--top-k", 2)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return {line["source"]: line for line in map(json.loads, done.stdout.splitlines())}

    first = run()
    assert "not a video" in first["tapes/broken.mp4"]["error"] and len(first) == 2
    assert len(first["tapes/old/a: 50%d.MP4"]["predictions"]) == 2
    draw(tmp_path / "tapes/new.mp4")
    assert {name: line.get("cached") for name, line in run().items()} == {
        "tapes/broken.mp4": None,
        "tapes/new.mp4": False,
        "tapes/old/a: 50%d.MP4": True,
    }


def test_a_url_is_classified(actiond, videos, site):
    site.pages["/cli.mp4"] = videos.short.read_bytes()
    done = actiond("classify", f"{site.url}/cli.mp4", "--labels", "a ball", "--csv", allow_hosts="127.0.0.1")
    assert done.returncode == 0 and f"\n{site.url}/cli.mp4," in done.stdout


def test_teach_then_eval(actiond, tmp_path):
    for split, colours in {"train": [(230, 60, 40), (40, 200, 60)], "test": [(220, 160, 40)]}.items():
        for label, speed in {"across": (0.3, 0), "down": (0, 0.3)}.items():
            (tmp_path / "set" / split / label).mkdir(parents=True)
            for colour in colours:
                draw(tmp_path / "set" / split / label / f"{colour[0]}.mp4", colour=colour, speed=speed)
    assert json.loads(actiond("teach", "mine", "set", "--json").stdout)["examples"] == {"across": 2, "down": 2}
    report = json.loads(actiond("eval", "mine", "set", "--json").stdout)
    assert (report["clips"], report["top1"], report["recall"]) == (2, 1, {"across": 1, "down": 1})
    assert "across" in (tmp_path / "confusion.svg").read_text() and "mine" in actiond("models", "list").stdout
    assert "--by-name" in actiond("eval", "vtn", "set").stderr


def test_bad_settings_are_named(actiond):
    assert "ACTIOND_REDIS_URL" in actiond("worker").stderr
    assert "ACTIOND_MAX_UPLOAD" in actiond("serve", max_upload="lots").stderr


def test_the_version_is_printed(actiond):
    assert actiond("--version").stdout == f"actiond {version('actiond')}\n"


def test_the_same_bytes_give_the_same_answer_whatever_the_file_is_called(actiond, server, videos, tmp_path):
    contents = {"photo": jpeg(picture(0)), "clip": videos.short.read_bytes()}
    files = {f"{stem}{suffix}": stem for stem in contents for suffix in ("", ".jpg", ".mp4", ".m3u8", "%d.png")}
    for name, stem in files.items():
        (tmp_path / name).write_bytes(contents[stem])
    expected = {stem: server.classify(tmp_path / f"{stem}.jpg")["predictions"] for stem in contents}
    lines = map(json.loads, actiond("classify", *files, "--json").stdout.splitlines())
    assert {line["source"]: line.get("predictions") for line in lines} == {n: expected[s] for n, s in files.items()}
