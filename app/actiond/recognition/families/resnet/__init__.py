"""Networks on an ImageNet ResNet: I3D with its context blocks, VTN's decoder, the LSTM and the pooling designs.

The frozen units are the frame encoder; whatever was trained after them is the window scorer.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from actiond.arrays import softmax
from actiond.labels import BACKGROUND
from actiond.recognition.families.resnet.frames import FrameEncoder, scorer_inputs
from actiond.recognition.families.resnet.presence import FLOORS, picture_signs, presence
from actiond.recognition.model import Encoder, Model, Recipe, Scores, Window
from actiond.recognition.sessions import open_session
from actiond.weights.cards import Card
from actiond.weights.resnet.design import Design
from actiond.weights.resnet.imagenet import FILE, read_imagenet


def build(recipe: Recipe, folder: Path) -> None:
    from actiond.weights.resnet.encoder import frame_encoder  # writing graphs needs `onnx`; serving does not
    from actiond.weights.resnet.scorer import window_scorer

    design = Design(**recipe.card.network)
    weights = read_imagenet(recipe.sources[FILE], design) if recipe.sources else {}
    weights |= {name: tensor.astype(np.float32) for name, tensor in load_file(str(recipe.weights)).items()}
    if design.frozen_units:
        frame_encoder(design, weights).save(folder / "frames.onnx")
    window_scorer(design, weights).save(folder / "window.onnx")
    save_file({FLOORS: weights[FLOORS]}, folder / "presence.safetensors")


def load(card: Card, folder: Path) -> "ResNet":
    return ResNet(card, folder)


class ResNet(Model):
    def __init__(self, card: Card, folder: Path) -> None:
        super().__init__(card)
        self._design = Design(**card.network)
        self.stateful = self._design.pictures != "rgb"
        self._frames = open_session(folder / "frames.onnx") if self._design.frozen_units else None
        self._window = open_session(folder / "window.onnx")
        self._floors = load_file(folder / "presence.safetensors")[FLOORS]

    def encoder(self) -> Encoder:
        return FrameEncoder(self._design.pictures, self._frames)

    def score(self, window: Window) -> Scores:
        frames = [frame.features for frame in window]
        inputs = {name: array[None] for name, array in scorer_inputs(frames).items()}
        probabilities = softmax(self._window.run(None, inputs)[0][0])
        if self.card.labels[probabilities.argmax()] == BACKGROUND:
            return Scores(probabilities, 0.0)
        signs = picture_signs(np.stack([frame.thumbnail for frame in frames]))
        return Scores(probabilities, presence(signs, probabilities, self._floors))
