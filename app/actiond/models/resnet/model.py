"""Networks on an ImageNet ResNet: I3D with its context blocks, VTN's decoder, the LSTM and the pooling designs.

The frozen units are the frame encoder; whatever was trained after them is the window scorer.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from actiond.core.arrays import softmax
from actiond.core.labels import BACKGROUND
from actiond.models.base import Encoder, Model, Window
from actiond.models.cards import Card
from actiond.models.onnx.sessions import open_session
from actiond.models.resnet.design import ResNetDesign
from actiond.models.resnet.frames import FrameEncoder, FrameFeatures, scorer_inputs
from actiond.models.resnet.presence import FLOORS, picture_signs, presence
from actiond.models.scores import Scores


def load(card: Card, folder: Path) -> "ResNet":
    return ResNet(card, folder)


class ResNet(Model[FrameFeatures]):
    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._design = ResNetDesign(**card.network)
        self.stateful = self._design.pictures != "rgb"
        self._frames = open_session(folder / "frames.onnx") if self._design.frozen_units else None
        self._window = open_session(folder / "window.onnx")
        self._floors = load_file(folder / "presence.safetensors")[FLOORS]

    def encoder(self) -> Encoder[FrameFeatures]:
        return FrameEncoder(self._design.pictures, self._frames)

    def score(self, window: Window[FrameFeatures]) -> Scores:
        frames = [frame.features for frame in window]
        inputs = {name: array[None] for name, array in scorer_inputs(frames).items()}
        probabilities = softmax(self._window.run(None, inputs)[0][0])
        if self.card.labels[probabilities.argmax()] == BACKGROUND:
            return Scores.among(probabilities, 0.0)
        signs = picture_signs(np.stack([frame.thumbnail for frame in frames]))
        return Scores.among(probabilities, presence(signs, probabilities, self._floors))
