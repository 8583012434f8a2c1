import hashlib
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from actiond.core.errors import UnavailableError
from actiond.models.cards import Source, shipped_cards, shipped_encoders
from actiond.models.install import install
from harness.service import environment

CONTENT = bytes(3 * 10**6)
REVISION = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Has one file, at one revision."""

    def do_HEAD(self):
        self.send_response(200 if self.path == f"/some/model/resolve/{REVISION}/weights.bin" else 404)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield
        server.shutdown()


def test_a_download_takes_the_pinned_revision_logs_its_progress_and_is_checked(hub, settings, tmp_path, caplog):
    source = Source(repo="some/model", revision=REVISION, files={"weights.bin": hashlib.sha256(b"other").hexdigest()})
    card = shipped_encoders()["siglip"].model_copy(update={"source": source})
    settings.cache_dir = tmp_path / "cache"
    with caplog.at_level(logging.INFO), pytest.raises(UnavailableError, match="checksum differs"):
        install(card, None, settings)
    assert "Downloading weights.bin: 3 of 3 MB" in caplog.messages


def test_every_hub_source_is_pinned_and_pinning_rebuilds_nothing():
    for card in (shipped_cards() | shipped_encoders()).values():
        if card.source and card.source.kind == "hub":
            assert len(card.source.revision) == 40
            unpinned = card.source.model_copy(update={"revision": None})
            assert card.model_copy(update={"source": unpinned}).digest == card.digest


def test_a_plain_request_never_loads_siglip(vtn, videos, tmp_path):
    (tmp_path / "sentencepiece.py").write_text("raise SystemExit('SigLIP was loaded')")
    env = environment(data_dir=tmp_path / "data")
    env["PYTHONPATH"] = f"{tmp_path}:{env.get('PYTHONPATH', '')}"
    command = [sys.executable, "-m", "actiond", "classify", videos.short]
    assert subprocess.run(command, env=env, capture_output=True).returncode == 0
    assert b"SigLIP was loaded" in subprocess.run([*command, "--labels", "a"], env=env, capture_output=True).stderr
