import subprocess
import sys
from pathlib import Path

from harness.service import Actiond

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
