import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from actiond.core.arrays import unit
from actiond.models.base import Encoded, Recipe
from actiond.models.vtn import model as family
from actiond.models.vtn.build import build
from actiond.models.vtn.graphs import DEVIATION, MEAN
from actiond.video.frames import Frame
from harness.data import ROOM
from harness.drawing import picture
from harness.media import blank_videos, join
from harness.service import environment
from tests.conftest import need_module, need_program

FRAME = Frame(0, picture(1, size=(224, 224)))


@pytest.fixture(scope="module")
def published(vtn):
    return Path(snapshot_download(vtn.card.source.repo, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


@pytest.fixture(scope="module")
def fp32(vtn, published, tmp_path_factory):
    card, folder = vtn.card.model_copy(update={"labels": vtn.card.labels[:12]}), tmp_path_factory.mktemp("fp32")
    build(Recipe(card, {name: published / name for name in card.source.files}, None), folder)
    return family.load(card, folder)


def test_fp32_graphs_match_transformers_on_identical_frames(fp32, published):
    torch, transformers = need_module("torch"), need_module("transformers")
    tokens = transformers.AutoTokenizer.from_pretrained(published)(fp32.card.labels, padding=True, return_tensors="pt")
    pixels = torch.tensor((FRAME.picture - MEAN) / DEVIATION).permute(2, 0, 1).expand(1, 8, -1, -1, -1)
    with torch.no_grad():
        theirs = transformers.XCLIPModel.from_pretrained(published)(**tokens, pixel_values=pixels)
    summary = fp32.summarise([Encoded(0, features) for features in fp32.encoder()([FRAME] * 8)])
    np.testing.assert_allclose(summary.video, theirs.video_embeds[0], atol=1e-3)
    np.testing.assert_allclose(fp32.logits(summary, fp32.texts), theirs.logits_per_video[0], atol=1e-3)


def test_int8_features_are_close_to_fp32_and_ignore_their_batch(vtn, fp32):
    alone, exact = (model.encoder()([FRAME])[0].tokens for model in (vtn, fp32))
    assert unit(alone[0]) @ unit(exact[0]) > 0.97
    assert np.array_equal(vtn.encoder()([Frame(0, 255 - FRAME.picture), FRAME])[1].tokens, alone)


def test_racing_processes_build_once_from_a_folder_with_no_network_and_no_torch(published, tmp_path):
    env = environment(cache_dir=tmp_path, data_dir=tmp_path / "data") | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
    }
    (tmp_path / "torch.py").write_text("raise SystemExit('serving imported PyTorch')")

    def pull(*flags):
        command = [sys.executable, "-m", "actiond", "models", "pull", "vtn", *flags]
        return subprocess.run(command, env=env | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)

    assert "ACTIOND_WEIGHTS_DIR" in pull().stderr
    (tmp_path / "model.safetensors").write_text("tampered")
    (tmp_path / "tokenizer.json").write_text("tampered")
    assert "checksum" in pull("--from", tmp_path).stderr
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: pull("--from", published), range(2)))
    assert [run.returncode for run in runs] == [0, 0] and sum("Building" in run.stderr for run in runs) == 1
    assert pull().returncode == 0


def test_nothing_is_named_in_blank_video_or_an_empty_room(server, data, tmp_path):
    need_program("ffmpeg")
    for path in [*blank_videos(tmp_path), ROOM]:
        for options in ({}, {"labels": "walking"}, {"model": "everyday"}):
            result = server.classify(path, duration_s=3, timeline=True, **options)
            assert (result["action"], result["segments"]) == (None, []), (path.name, options)


def test_a_timeline_says_what_happens_when(server, known, tmp_path):
    need_program("ffmpeg")
    video = join(known.values(), tmp_path / "joined.mp4", seconds=8, size=(340, 256))
    result = server.classify(video, timeline=True)
    assert {tag["label"] for tag in result["tags"][: len(known)]} == set(known)
    for number, label in enumerate(known):
        assert [s["label"] for s in result["segments"] if s["start_s"] < 8 * number + 5 < s["end_s"]] == [label]
    assert set(known) <= {each["label"] for each in server.classify(video)["predictions"]}
    assert server.classify(video, start_s=8, duration_s=8)["action"] == list(known)[1]
