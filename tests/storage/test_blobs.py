import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.storage.blobs import Blobs, dated, part_bytes
from harness.processes import free_port
from harness.service import environment


@pytest.fixture
def no_bucket(monkeypatch):
    """An S3 service that has no bucket, and takes any single delete. Gives the methods that it was asked."""
    methods = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            methods.append(self.command)
            self.send_response(204 if self.command == "DELETE" else 404)
            self.end_headers()
            self.wfile.write(b"" if self.command == "DELETE" else b"<Error><Code>NoSuchBucket</Code></Error>")

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "actiond")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-only")
        yield methods
        server.shutdown()


def refusal(**settings):
    command = [sys.executable, "-m", "actiond", "serve", "--port", str(free_port())]
    done = subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_a_server_that_could_keep_nothing_refuses_to_start(tmp_path, no_bucket):
    (tmp_path / "file").touch()
    assert "cannot be written to (Not a directory)" in refusal(data_dir=tmp_path / "file/data")
    bucket = {"data_dir": tmp_path, "store_url": "s3://typo"}
    assert "set ACTIOND_DATABASE_URL" in refusal(**bucket) and not no_bucket
    assert "s3://typo cannot be used (NoSuchBucket)" in refusal(**bucket, database_url=f"sqlite:///{tmp_path}/a.db")


@pytest.mark.anyio
async def test_deleting_needs_no_bulk_call(settings, no_bucket):
    await Blobs(settings.model_copy(update={"store_url": "s3://actiond"})).delete("a", "b")
    assert no_bucket == ["DELETE", "DELETE"]


@given(st.integers(0, 5 << 40))
def test_any_upload_fits_in_the_parts_that_s3_allows(size):
    assert 5 << 20 <= part_bytes(size) <= 5 << 30 and size <= 10_000 * part_bytes(size)


@pytest.mark.anyio
async def test_only_wholly_old_subfolders_are_cleared(settings):
    blobs = Blobs(settings)
    for name in ("01AAA0", "01AAB0", "01AAC0"):
        await blobs.put(dated("things", name), b"x")
    await blobs.clear_dated("things", before="01AAB5")
    assert await blobs.subfolders("things") == ["things/01AAB", "things/01AAC"]
