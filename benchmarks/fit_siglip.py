"""Measure the range of SigLIP's layers' inputs, and write `models/siglip/grids.safetensors`."""

import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from actiond.models.base import Recipe
from actiond.models.cards import SHIPPED, shipped_cards, shipped_encoders
from actiond.models.fetch import fetch
from actiond.models.onnx.transformer import Checkpoint
from actiond.models.siglip import graphs
from actiond.models.siglip.build import build
from actiond.models.siglip.model import Siglip
from actiond.video.file import VideoFile
from actiond.video.frames import View
from benchmarks.fit_grids import measure
from harness.data import clips

TEXTS = [
    "",
    "a",
    "42",
    "🔥",
    "an empty room",
    "a person lying on the floor",
    "this is a photo of two people fighting.",
    "a red car turning left at a junction at night, seen from a security camera",
    "a man in a blue shirt walks into the kitchen, opens the fridge, takes out a bottle of milk, pours a glass, "
    "drinks it, wipes his mouth, puts the bottle back, closes the door, turns off the light and leaves the room again",
    "una mujer abre la puerta",
    "cocinar",
    "ein hund läuft über die straße",
    "tanzen",
    "un enfant qui tombe",
    "persone che ballano",
    "человек бежит",
    "一个人在做饭",
    "打架",
    "猫が寝ている",
    "춤추는 사람",
    "رجل يركض",
    "बच्चा खेल रहा है",
    "người đang bơi",
]
ONE_TOKEN_LAYERS = ("head.attention.out_proj", "head.mlp", "text_model.head", "text_model.encoder.layers.11.mlp")
"""These see one token and cost little, so they stay in fp32."""


def sample_pictures():
    training = clips("ucf18", "train")[::35] + clips("jhmdb", "train")[::40] + clips("cctv", "train")[::9]
    pictures = [VideoFile(clip.path, View(224)).refine(1, False)[0].picture for clip in training]
    close_ups = [picture[80:130, 90:140] for picture in pictures[::8]]
    return pictures + close_ups + [np.full_like(pictures[0], level) for level in (0, 128, 255)]


def sample_texts():
    actions = shipped_cards()["vtn"].labels
    return [*TEXTS, *actions[::16], *(f"a photo of a person {action}." for action in actions[5::20])]


def main():
    card = shipped_encoders()["siglip"]
    with tempfile.TemporaryDirectory() as scratch:
        sources = fetch(card.source, folder=None, scratch=Path(scratch))
        build(Recipe(card, sources, None), Path(scratch))
        exact = Siglip(card, Path(scratch))
        weights = Checkpoint(sources["model.safetensors"])
        feeds = [exact.picture_inputs(picture, 224) for picture in sample_pictures()]
        grids = measure(graphs.picture_tower(weights, {}), feeds, scratch)[1]
        feeds = [exact.text_inputs(text) for text in sample_texts()]
        grids |= measure(graphs.text_tower(weights, {}), feeds, scratch)[1]
    kept = {name: grid for name, grid in grids.items() if not any(part in name for part in ONE_TOKEN_LAYERS)}
    (SHIPPED / card.weights).write_bytes(save(kept))


if __name__ == "__main__":
    main()
