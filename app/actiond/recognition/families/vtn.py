"""The VTN design running X-CLIP's weights: a ViT per frame, self-attention over time, and labels as text."""

import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file, save_file

from actiond.arrays import Floats, softmax
from actiond.errors import InvalidError
from actiond.recognition.model import Encoder, Model, Recipe, Scores, Window, open_session
from actiond.video.frames import Frame
from actiond.weights.cards import Card

LOGIT_SCALE = 100
SHORTLIST = 32
"""Only this many of the best labels are adapted to the picture; the rest have no chance of winning."""
MAX_TOKENS = 77


def build(recipe: Recipe, folder: Path) -> None:
    from actiond.weights import xclip  # writing graphs needs `onnx`, which serving can do without
    from actiond.weights.graph import read_grids

    weights = xclip.Checkpoint(recipe.sources["model.safetensors"])
    grids = read_grids(recipe.weights) if recipe.weights else {}
    xclip.frame_encoder(weights, grids).save(folder / "frames.onnx")
    xclip.temporal_encoder(weights).save(folder / "time.onnx")
    xclip.prompt_generator(weights).save(folder / "prompts.onnx")
    xclip.text_tower(weights).save(folder / "text.onnx")
    shutil.copyfile(recipe.sources["tokenizer.json"], folder / "tokenizer.json")
    save_file({"labels": TextTower(folder).encode(recipe.card.labels)}, folder / "texts.safetensors")


def load(card: Card, folder: Path) -> "Vtn":
    return Vtn(card, folder)


class TextTower:
    """Turns labels into vectors, remembering them. It is loaded only if a user names labels."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._session = open_session(folder / "text.onnx")
        self._known: LRUCache[str, Floats] = LRUCache(8192)
        self._lock = threading.Lock()

    def encode(self, labels: Sequence[str]) -> Floats:
        with self._lock:
            vectors = {label: self._known[label] for label in labels if label in self._known}
            new = sorted(set(labels) - set(vectors), key=len)
            for start in range(0, len(new), 32):
                batch = new[start : start + 32]
                vectors.update(zip(batch, self._run(batch), strict=True))
            self._known.update(vectors)
        return np.stack([vectors[label] for label in labels])

    def _run(self, labels: list[str]) -> Floats:
        rows = [self._tokenizer.encode(label).ids for label in labels]
        tokens = np.zeros((len(rows), max(map(len, rows))), np.int64)
        for label, row, ids in zip(labels, tokens, rows, strict=True):
            if len(ids) > MAX_TOKENS:
                raise InvalidError(f"The label {label[:40]!r}... is too long to read. Shorten it.")
            row[: len(ids)] = ids
        ends = np.array([[len(ids) - 1] for ids in rows])
        return np.asarray(self._session.run(None, {"tokens": tokens, "ends": ends})[0])


@dataclass(frozen=True)
class Summary:
    """A window, ready to be compared with any text."""

    video: Floats
    """A unit vector."""
    patches: Floats
    """`(49, 512)`, averaged over the frames."""


class Vtn(Model):
    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._folder = folder
        self._frames = open_session(folder / "frames.onnx")
        self._time = open_session(folder / "time.onnx")
        self._prompts = open_session(folder / "prompts.onnx")
        self.texts = load_file(folder / "texts.safetensors")["labels"]

    @cached_property
    def text_tower(self) -> TextTower:
        return TextTower(self._folder)

    def encoder(self) -> Encoder:
        return self._encode

    def _encode(self, frames: Sequence[Frame]) -> list[Floats]:
        pictures = np.stack([frame.picture for frame in frames])
        return list(self._frames.run(None, {"pictures": pictures})[0])

    def summarise(self, window: Window) -> Summary:
        frames = np.stack([frame.features[0] for frame in window])
        video = self._time.run(None, {"frames": frames[None], "positions": _positions(len(window))})[0][0]
        return Summary(video, sum(frame.features[1:] for frame in window) / np.float32(len(window)))

    def logits(self, summary: Summary, texts: Floats) -> Floats:
        rough = LOGIT_SCALE * (texts @ summary.video) / np.linalg.norm(texts, axis=1)
        best = np.argsort(-rough)[:SHORTLIST]
        prompts = self._prompts.run(None, {"texts": texts[None, best], "patches": summary.patches[None]})[0][0]
        adapted = LOGIT_SCALE * prompts @ summary.video
        logits = np.minimum(rough + np.mean(adapted - rough[best]), adapted.min())
        logits[best] = adapted
        return np.asarray(logits)

    def score(self, window: Window) -> Scores:
        probabilities = softmax(self.logits(self.summarise(window), self.texts))
        return Scores(probabilities, 1.0, certainty=float(probabilities.max()))


@cache
def _positions(frames: int) -> Floats:
    """Each frame's blend of the eight trained positions, by linear interpolation."""
    places = np.clip((np.arange(frames) + 0.5) * 8 / frames - 0.5, 0, 7)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(8)), 0).astype(np.float32)[None]
