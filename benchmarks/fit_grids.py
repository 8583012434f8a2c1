"""Measure the range of every layer's inputs on training clips, and write `models/vtn-grids.safetensors`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from actiond.models.cards import SHIPPED, shipped_cards
from actiond.models.fetch import fetch
from actiond.models.onnx.sessions import open_session
from actiond.models.onnx.transformer import Checkpoint
from actiond.models.vtn import graphs
from actiond.models.vtn.named import PHRASINGS
from actiond.models.vtn.text import TextTower
from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.data import clips

SMOOTHING = 0.8
"""1 gives every channel its own full range; 0 spares the weights' precision instead."""
HEADROOM = 1.1


def measure(graph, feeds, scratch):
    """Run the fp32 graph; give its own outputs, and a grid for each of its linear layers."""
    for name, (tensor, _) in graph.linear_layers.items():
        graph.output(name, tensor)
    path = Path(tempfile.mkdtemp(dir=scratch)) / "graph.onnx"
    graph.save(path)
    session = open_session(path)
    outputs, *inputs = zip(*(session.run(None, feed) for feed in feeds), strict=True)
    layers = zip(graph.linear_layers.items(), inputs, strict=True)
    grids = {
        name: grid(np.concatenate(x).reshape(-1, x[0].shape[-1]), layer.weight) for (name, (_, layer)), x in layers
    }
    return np.concatenate(outputs), grids


def grid(x, weight):
    low, high = x.min(axis=0), x.max(axis=0)
    reach = np.maximum((high - low) / 2, 4.5 * x.std(axis=0))
    reach = np.maximum(reach, 0.7 * np.median(reach) + 1e-3) * HEADROOM  # a quiet channel may wake elsewhere
    shape = reach**SMOOTHING / np.maximum(np.abs(weight).max(axis=1), 1e-6) ** (1 - SMOOTHING)
    step = shape * (reach / shape).max() / 127
    step = np.maximum(step, np.abs(low + high) / 1e4)  # keep fp16's rounding of the centre inside the range
    return np.stack([(low + high) / 2, np.log(step), x.mean(axis=0)]).astype(np.float16)


def main():
    card = shipped_cards()["vtn"]
    training = clips("ucf18", "train")[::9] + clips("jhmdb", "train")[::9] + clips("cctv", "train")[::6]
    pictures = [VideoFile(clip.path, View(224)).refine(1, False)[0].picture for clip in training]
    pictures += [np.full_like(pictures[0], level) for level in (0, 128, 255)]
    with tempfile.TemporaryDirectory() as scratch:
        sources = fetch(card.source, folder=None, scratch=Path(scratch))
        weights = Checkpoint(sources["model.safetensors"])
        feeds = [{"pictures": picture[None]} for picture in pictures]
        features, grids = measure(graphs.frame_encoder(weights, {}), feeds, scratch)
        graphs.text_tower(weights).save(Path(scratch) / "text.onnx")
        shutil.copy(sources["tokenizer.json"], scratch)
        names = [*card.labels, *sorted({each.format(clip.label) for clip in training for each in PHRASINGS})]
        texts, random = TextTower(Path(scratch)).encode(names), np.random.default_rng(0)
        feeds = [{"texts": random.choice(texts, (1, 32)), "patches": frame[None, 1:]} for frame in features]
        grids |= measure(graphs.prompt_generator(weights, {}), feeds, scratch)[1]
    (SHIPPED / card.weights).write_bytes(save(grids))


if __name__ == "__main__":
    main()
