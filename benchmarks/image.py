"""Build the Dockerfile with buildah, and see the image serve a clip as its own user. Run it as root.

It needs no Docker engine and no image registry: the base is a minimal Debian from debootstrap, kept between runs.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import httpx

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from actiond.models.install import folder_of
from harness.data import WORK
from harness.drawing import draw
from harness.models import load_model
from harness.processes import Process, free_port, wait_for

ROOT = Path(__file__).parents[1]
BUILDAH = ["buildah", "--storage-driver", "vfs", "--root", WORK / "images"]
BASE, IMAGE = "localhost/actiond-base", "localhost/actiond"
CERTIFICATES = "/etc/ssl/certs"


def buildah(*arguments):
    return subprocess.run([*BUILDAH, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def make_base():
    if f"{BASE}\n" in buildah("images", "--format", "{{.Name}}") + "\n":
        return
    container = buildah("from", "scratch")
    folder = Path(buildah("mount", container))
    packages = "--include=python3,python3-venv,ca-certificates"
    subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", folder], check=True)
    for download in folder.glob("var/cache/apt/archives/*.deb"):
        download.unlink()
    buildah("config", "--env", f"PIP_CERT={CERTIFICATES}/ca-certificates.crt", container)
    buildah("commit", "--rm", container, BASE)


def build():
    """pip trusts the certificates that this machine does."""
    options = ["--isolation", "chroot", "--format", "docker", "--volume", f"{CERTIFICATES}:{CERTIFICATES}:ro"]
    subprocess.run([*BUILDAH, "bud", *options, "--build-arg", f"BASE={BASE}", "--tag", IMAGE, ROOT], check=True)


def serve_a_clip(container, folder):
    """The container is given this machine's built model, which saves a download."""
    load_model("vtn")
    model = folder_of(shipped_cards()["vtn"], Settings())
    buildah("copy", "--chown", "10001", container, model, f"/models/{model.name}")
    port = free_port()
    inside = [*BUILDAH, "run", "--isolation", "chroot", container]
    user = subprocess.check_output([*inside, "id", "-un"], text=True).strip()
    with Process([*inside, "actiond", "serve", "--port", port], folder / "image.log", port=port) as server:
        processes = server.family()
        try:
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
            wait_for(lambda: client.get("/readyz").is_success, 300, "a ready worker")
            answer = client.post("/classify", content=draw(folder / "clip.mp4").read_bytes())
        finally:
            for process in reversed(processes):  # buildah does not pass a signal on
                process.terminate()
    return {"user": user, "predictions": answer.raise_for_status().json()["predictions"]}


def main():
    make_base()
    build()
    container = buildah("from", IMAGE)
    try:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(serve_a_clip(container, Path(folder))))
    finally:
        buildah("rm", container)
        buildah("rmi", IMAGE)


if __name__ == "__main__":
    main()
