"""`actiond.classify`, from programs of their own."""

import json
import subprocess
import sys

import psutil
import pytest

from harness.processes import wait_for
from harness.service import environment

UNGUARDED = """
import asyncio, json, os, shutil, signal, sys
import psutil
import actiond

with open("runs", "a") as runs:
    runs.write("run ")
short, long, url = sys.argv[1:]
seen = {}

def children():
    return [child.pid for child in psutil.Process().children()]

async def cell():
    return actiond.classify(short, top_k=2, no_cache=True)

first = asyncio.run(cell())
seen["first"], seen["typed"], engine = first.model_dump(), isinstance(first, actiond.Result), children()
os.mkdir("elsewhere")
os.chdir("elsewhere")
shutil.copy(short, "copy.mp4")
seen["relative"] = actiond.classify("copy.mp4", top_k=2).model_dump()
seen["url"] = actiond.classify(url, top_k=2, username="me", password="secret").model_dump()
seen["errors"] = []
for path, options in [("gone.mp4", {}), (short, {"topk": 2}), (short, {"model": "nameless"})]:
    try:
        actiond.classify(path, **options)
    except actiond.ActiondError as error:
        seen["errors"].append(str(error))
seen["kept"] = children() == engine

signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    actiond.classify(long, timeline=True, all_frames=True, no_cache=True)
except KeyboardInterrupt:
    seen["after_interrupt"] = actiond.classify(short, top_k=2).model_dump()
seen["heavy"] = sorted({"av", "cv2", "onnxruntime"} & set(sys.modules))
seen["processes"] = [child.pid for child in psutil.Process().children(recursive=True)]
print(json.dumps(seen))
"""


def have_ended(pids):
    return not any(p.pid in pids and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))


@pytest.fixture(scope="module")
def seen(vtn, videos, site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    (folder / "script.py").write_text(UNGUARDED)
    site.pages["/local.mp4"] = videos.short.read_bytes()
    command = [sys.executable, "script.py", videos.short, videos.long, f"{site.url}/local.mp4"]
    env = environment(data_dir=folder / "data", allow_hosts="127.0.0.1")
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout) | {"runs": (folder / "runs").read_text().split()}


def test_a_script_needs_no_main_guard_and_may_have_a_running_loop(seen):
    assert seen["runs"] == ["run"] and seen["typed"] and len(seen["first"]["predictions"]) == 2


def test_paths_and_urls_give_one_answer(seen):
    assert seen["relative"]["predictions"] == seen["url"]["predictions"] == seen["first"]["predictions"]
    assert seen["relative"]["source"] == "copy.mp4" and "secret" not in seen["url"]["source"]


def test_errors_name_their_cause_and_the_models_stay_loaded(seen):
    for error, cause in zip(seen["errors"], ["No such file", "topk", "nameless"], strict=True):
        assert cause in error
    assert seen["kept"]


def test_an_interrupted_call_does_not_answer_the_next(seen):
    assert seen["after_interrupt"]["predictions"] == seen["first"]["predictions"]


def test_nothing_is_left_in_the_caller_or_behind_it(seen):
    assert not seen["heavy"] and seen["processes"]
    assert wait_for(lambda: have_ended(seen["processes"]))


def test_a_killed_caller_leaves_no_process(vtn, videos, tmp_path):
    code = "import actiond, sys; actiond.classify(sys.argv[1], no_cache=True); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", code, videos.short], env=environment(data_dir=tmp_path), **pipes
    ) as caller:
        caller.stdout.readline()
        pids = [child.pid for child in psutil.Process(caller.pid).children(recursive=True)]
        caller.kill()
    assert pids and wait_for(lambda: have_ended(pids))


def test_importing_the_package_imports_nothing_else():
    code = "import actiond, sys; print(*(name for name in sys.modules if name.startswith(('actiond.', 'pydantic'))))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
