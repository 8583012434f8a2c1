"""The VTN design running X-CLIP's weights: a ViT per frame, self-attention over time, and labels as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from actiond.core.arrays import Floats, softmax, unit
from actiond.models.base import Encoder, Part, ReadsText, Teachable, TellsScenes, Window
from actiond.models.cards import Card
from actiond.models.onnx.sessions import open_session
from actiond.models.scores import Scores
from actiond.models.vtn.flow import MEASURES, WindowFlow
from actiond.models.vtn.named import NameReader
from actiond.models.vtn.presence import own_presence
from actiond.video.frames import Frame

LOGIT_SCALE = 100
SHORTLIST = 32
"""Only this many of the best labels are adapted to the picture; the rest have no chance of winning."""
VOTES = 0.3
"""The share of a window's probabilities that its frames give one by one, so that a title card cannot drown the rest."""
LEADS, CERTAINTIES = (0, 0.05, 0.3, 0.6, 1), (0, 0.3, 0.5, 0.8, 1)
"""The best label's lead as a certainty. By the card's steps 0.6 stops at two frames, 0.3 at four, 0.05 at eight."""


def load(card: Card, folder: Path) -> "Vtn":
    return Vtn(card, folder)


@dataclass(frozen=True)
class Features:
    tokens: Floats
    """`(50, 512)`: the whole frame, then its patches."""
    alone: Floats
    """The unit vector of a window of this frame only."""
    frame: Frame
    opinions: dict[str, Floats] = field(default_factory=dict, compare=False)
    """What other encoders made of the frame, by their name, so that overlapping windows ask them once."""


@dataclass(frozen=True)
class Summary:
    """A window, ready to be compared with any text."""

    video: Floats
    """A unit vector."""
    patches: Floats
    """`(49, 512)`, averaged over the frames."""


class Vtn(Teachable[Features], ReadsText[Features], TellsScenes[Features]):
    parts = (
        Part(512, "look"),
        Part(512, "look", 0.5),
        Part(512, "look", 0.2),
        Part(512, "change", 0.25),
        Part(MEASURES, "measures"),
        Part(1, "activity"),
    )

    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._frames = open_session(folder / "frames.onnx")
        self._time = open_session(folder / "time.onnx")
        self._prompts = open_session(folder / "prompts.onnx")
        texts = load_file(folder / "texts.safetensors")
        self.texts = texts["labels"]
        self.names = NameReader(folder, card.labels, self.texts)
        self._directions, self._empty_directions = unit(self.texts), unit(texts["empty"])

    def encoder(self) -> Encoder[Features]:
        return self._encode

    def score(self, window: Window[Features]) -> Scores:
        summary = self.summarise(window)
        logits = self.logits(summary, self.texts)
        known = LOGIT_SCALE * self._directions @ summary.video
        empty = LOGIT_SCALE * self._empty_directions @ summary.video
        presence = own_presence(logits, known, empty, window, summary.video)
        votes = softmax(LOGIT_SCALE * self.looks(window) @ self._directions.T).mean(axis=0)
        probabilities = (1 - VOTES) * softmax(logits) + VOTES * votes
        certainty = min(_certainty_of_ranking(probabilities), 0.5 + 2 * abs(presence - 0.5))
        return Scores.among(probabilities, presence, certainty=certainty)

    def looks(self, window: Window[Features]) -> Floats:
        return np.stack([each.features.alone for each in window])

    def describe(self, window: Window[Features]) -> Floats:
        """The whole window; its patches where things move; how its frames vary and drift; and its motion."""
        summary, motion = (
            self.summarise(window),
            WindowFlow([replace(e.features.frame, time_s=e.time_s) for e in window]),
        )
        frames = unit(np.stack([each.features.tokens[0] for each in window]))
        drift = np.linspace(-1, 1, len(frames)) @ frames / len(frames) * (len(frames) > 1)
        moving = unit(motion.attention(math.isqrt(len(summary.patches))) @ summary.patches)
        vectors = summary.video, moving, frames.std(axis=0), drift, motion.measures(), [motion.activity]
        return np.concatenate(vectors, dtype=np.float32)

    def name_directions(self, labels: Sequence[str]) -> Floats:
        return LOGIT_SCALE * self.names.directions(labels)

    def summarise(self, window: Window[Features]) -> Summary:
        frames = np.stack([each.features.tokens[0] for each in window])
        video = self._attend(frames[None])[0]
        return Summary(video, np.asarray(sum(each.features.tokens[1:] for each in window)) / len(window))

    def logits(self, summary: Summary, texts: Floats) -> Floats:
        rough = LOGIT_SCALE * (texts @ summary.video) / np.linalg.norm(texts, axis=1)
        best = np.argsort(-rough)[:SHORTLIST]
        prompts = self._prompts.run(None, {"texts": texts[None, best], "patches": summary.patches[None]})[0][0]
        adapted = LOGIT_SCALE * prompts @ summary.video
        logits = np.minimum(rough + np.mean(adapted - rough[best]), adapted.min())
        logits[best] = adapted
        return np.asarray(logits)

    def _encode(self, frames: Sequence[Frame]) -> list[Features]:
        tokens = self._frames.run(None, {"pictures": np.stack([frame.picture for frame in frames])})[0]
        return [Features(*each) for each in zip(tokens, self._attend(tokens[:, :1]), frames, strict=True)]

    def _attend(self, windows: Floats) -> Floats:
        return np.asarray(self._time.run(None, {"frames": windows, "positions": _positions(windows.shape[1])})[0])


def _certainty_of_ranking(probabilities: Floats) -> float:
    """More frames seldom overturn a wide lead, however much probability is spread over the other labels."""
    second, best = np.sort(np.append(probabilities, 0))[-2:]
    return float(np.interp(best - second, LEADS, CERTAINTIES))


@cache
def _positions(frames: int) -> Floats:
    """Each frame's blend of the eight trained positions, by linear interpolation."""
    places = np.clip((np.arange(frames) + 0.5) * 8 / frames - 0.5, 0, 7)
    return np.asarray(np.maximum(1 - np.abs(places[None, :, None] - np.arange(8)), 0), np.float32)
