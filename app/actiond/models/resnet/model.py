"""Networks on an ImageNet ResNet: I3D with its context blocks, VTN's decoder, the LSTM and the pooling designs.

The frozen units are the frame encoder; whatever was trained after them is the window scorer.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from actiond.core.arrays import softmax
from actiond.models.background import against_background, best_action
from actiond.models.base import Encoder, Model, Window
from actiond.models.cards import Card, shipped_cards
from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.frames import FrameEncoder, FrameFeatures, scorer_inputs, signs_of
from actiond.models.resnet.presence import SHIPPED_EXAMPLES, Presence, space_name
from actiond.models.scores import Scores
from actiond.models.shots import shot_of


def load(card: Card, folder: Path) -> "ResNet":
    return ResNet(card, folder)


class ResNet(Model[FrameFeatures]):
    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._design = ResNetDesign(**card.network)
        self.stateful = self._design.pictures != "rgb"
        self._frames = open_session(folder / "frames.onnx") if self._design.frozen_units else None
        self._window = open_session(folder / "window.onnx")
        tensors = load_file(folder / "presence.safetensors")
        if card.name in shipped_cards():
            tensors = _shipped_examples(self._design) | tensors
        self._presence = Presence(self._design, tensors)

    def encoder(self) -> Encoder[FrameFeatures]:
        return FrameEncoder(self._design.pictures, self._frames)

    def score(self, window: Window[FrameFeatures]) -> Scores:
        frames = [frame.features for frame in window]
        inputs = scorer_inputs(frames)
        logits = self._window.run(None, {name: array[None] for name, array in inputs.items()})[0][0]
        probabilities = softmax(logits)
        signs = signs_of(self._design, frames, inputs, shot_of(window))
        presence = self._presence.of(signs, probabilities, best_action(probabilities, self.card.labels))
        return against_background(Scores.among(probabilities, presence), self.card.labels)


def _shipped_examples(design: ResNetDesign) -> dict[str, np.ndarray]:
    prefix = f"{space_name(design)}."
    tensors = load_file(SHIPPED_EXAMPLES)
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
